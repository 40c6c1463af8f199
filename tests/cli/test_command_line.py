import os
import subprocess
import sys

import pytest

import workbench as wb
from workbench.cli import main

KERNELS = """
import workbench as wb
from steps import STEP

@wb.kernel
def brighten(n=64, window=(1, 1), dtype="uint8"):
    x = wb.input("x", (n,), dtype)
    return wb.compute((n,), lambda i: wb.saturate(x[i] * window[1] + STEP, dtype))

@wb.kernel
def broken():
    return 1 / 0

if __name__ == "__main__":
    raise SystemExit("The file's own main must not run.")
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "my kernels.py").write_text(KERNELS)
    (tmp_path / "steps.py").write_text("STEP = 3")
    (tmp_path / "script.py").write_text("import sys; sys.exit(len(sys.argv) - 1)")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return tmp_path


def test_a_users_file_is_tuned_and_its_log_is_enough_afterwards(folder, capsys):
    tune = ["tune", "my kernels.py:brighten", "--params", "n=200,window=(1,2)", "--params=dtype=int16", "--trials=1"]
    assert main([*tune, "--target", "hexagon-v66,cortex-a53"]) == 0
    assert wb.load("data/tuning.db").best("cortex-a53").workload.params == {
        "n": 200,
        "window": [1, 2],
        "dtype": "int16",
    }
    (folder / "my kernels.py").unlink()
    assert main(["merge", "data/tuning.db", "data/tuning.db", "--out", "log.csv"]) == 0
    assert "now holds 6 trials" in capsys.readouterr().out
    assert main(["show", "log.csv"]) == 0
    assert capsys.readouterr().out.count("The winner is trial") == 2
    assert main(["export", "log.csv", "--target", "hexagon-v66", "--out", "build"]) == 0
    assert "int brighten(" in (folder / "build" / "brighten.h").read_text()
    assert (folder / "build" / "libbrighten.a").read_bytes().startswith(b"!<arch>")


def test_finding_nothing_valid_is_a_failure(capsys):
    assert main(["tune", "matmul", "--params=m=8,n=16", "--target=cortex-a53", "--trials=1", "--timeout=0.001"]) == 1
    assert "None valid among 3 trials" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tune", "nothing"], "no kernel named 'nothing'"),
        (["tune", "gone.py:blur"], "There is no file gone.py"),
        (["tune", "my kernels.py"], "has: brighten, broken"),
        (["tune", "my kernels.py:broken"], "ZeroDivisionError: division by zero (my kernels.py, line 12)"),
        (["tune", "script.py:blur"], "script.py failed with SystemExit: 0"),
        (["tune", "matmul", "--params", "q=1"], "unexpected keyword argument 'q'"),
        (["tune", "matmul", "--choices", "nothing=1|2"], "no choice named 'nothing'"),
        (["tune", "matmul", "--log", "steps.py"], "not a tuning log"),
        (["tune", "matmul", "--log", "steps.py/log.db"], "cannot be written"),
        (["export", "gone.db", "--out", "build"], "no log at gone.db"),
    ],
)
def test_refused_input_gets_a_sentence_and_a_failing_status(capsys, arguments, message):
    assert main([*arguments, "--target", "cortex-a53"]) == 1
    assert message in capsys.readouterr().err


def test_list_names_kernels_and_targets(capsys):
    assert main(["list"]) == 0
    assert {"matmul(m=256,", "cortex-x2", "NEON_I8MM"} <= set(capsys.readouterr().out.split())


def test_a_plain_terminal_gets_the_summary(checkout):
    command = [sys.executable, "-m", "workbench", "show", checkout / "data" / "example.csv"]
    assert rb"1.00\xd7 STANDARD" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})


def test_a_closed_pipe_is_no_error_to_report():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as closed:
        ended = subprocess.run([sys.executable, "-m", "workbench", "list"], stdout=closed, stderr=subprocess.PIPE)
    assert (ended.returncode, ended.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("module", "heavy"),
    [("workbench.cli", {"numpy", "llvmlite", "pandas"}), ("workbench.study.finalists", {"pandas", "matplotlib"})],
)
def test_help_and_workers_import_nothing_heavy(module, heavy):
    script = f"import sys, {module}; print(*sys.modules)"
    assert not heavy & set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
