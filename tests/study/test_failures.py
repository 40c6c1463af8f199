import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
from saboteurs import AbortsAndHangs, Miscompiles, Unplugged

import workbench as wb
from workbench.execution.failures import DeviceError
from workbench.study.job import Job, Outcome
from workbench.trial.attempt import REFUSED, Result

# It has no __main__ guard, on purpose.
SCRIPT = """
import signal
import sys
import workbench as wb
from workbench.kernels import matmul

signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
report = lambda row: print(row.trial, flush=True)
study = wb.tune(matmul(8, 32, 16), "hexagon-v66", int(sys.argv[1]), log="log.db", on_row=report, baselines=False)
print("winner", study.best().status)
"""


def test_an_abort_and_a_hang_are_one_failed_row_each(product):
    trials = wb.tune(product(), "cortex-a55", trials=2, runner=AbortsAndHangs(), timeout=6).df.set_index("path")
    assert trials["status"].to_dict() == {
        "NEON_DOTPROD": "ok",
        "NEON": "compile error",
        "REFERENCE": "timeout",
        "STANDARD": "ok",
    }
    assert "LLVM ERROR: Cannot select" in trials.loc["NEON", "message"]
    assert trials["cycles"].notna().equals(trials["status"] == "ok")


def test_where_everything_fails_nothing_ranks_and_the_reasons_are_listed(product):
    study = wb.tune(product(), "cortex-a53", trials=1, runner=Miscompiles(product(offset=1)))
    assert study.winners().empty
    with pytest.raises(wb.NoValidVariant, match=r"None valid among 3 trials.*\n  3 × wrong result: Output 0 is wrong"):
        study.best()


def test_a_lost_device_stops_the_run_with_the_log_intact(product, tmp_path):
    with pytest.raises(DeviceError, match="unplugged"):
        wb.tune(product(), "cortex-a53", trials=1, runner=Unplugged(), log=tmp_path / "log.db")
    trials = wb.load(tmp_path / "log.db").df
    assert set(trials["status"]) == {"ok"} and set(trials["path"]) - {"STANDARD"} == {"NEON"}


def test_an_interrupt_then_a_kill_lose_nothing_and_leave_nothing(tmp_path, has_ended):
    (tmp_path / "script.py").write_text(SCRIPT)
    (temporary := tmp_path / "tmp").mkdir()

    def start(trials):
        command, environment = [sys.executable, "script.py", str(trials)], os.environ | {"TMPDIR": str(temporary)}
        return subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True)

    rows = []
    for how in (signal.SIGINT, signal.SIGKILL):
        with start(1000) as script:
            reported = int(script.stdout.readline())
            family = psutil.Process(script.pid).children(recursive=True)
            script.send_signal(how)
            assert script.stdout.read().endswith("winner ok\n") == (how == signal.SIGINT)
        assert family and all(has_ended(process.pid) for process in family)
        before, rows = rows, wb.load(tmp_path / "log.db").log.rows()
        assert rows[: len(before)] == before and len(rows) > reported == len(before)
        assert not list(temporary.iterdir())
    for _ in range(2):
        with start(len(rows) + 1) as script:
            assert script.stdout.read().endswith("winner ok\n")
    assert wb.load(tmp_path / "log.db").df["status"].tolist() == ["ok"] * (len(rows) + 1)


def test_two_runs_into_one_log_meet_one_budget(product, tmp_path):
    options = {"trials": 5, "log": tmp_path / "log.db", "workers": 1, "background": True}
    first, second = [wb.tune(product(), "hexagon-v66", seed=seed, **options) for seed in (0, 1)]
    first.wait()
    trials = second.wait().df
    assert trials["trial"].tolist() == list(range(7))
    assert not trials.duplicated(["path", "schedule"]).any()


def test_a_changed_definition_is_tuned_afresh_and_supersedes_the_old_one(tmp_path):
    def define(step):
        @wb.kernel
        def brighten():
            x = wb.input("x", (64,), "uint8")
            return wb.compute((64,), lambda i: wb.saturate(x[i] + step, "uint8"))

        return brighten()

    for step in (1, 2):
        assert len(wb.tune(define(step), "hexagon-v66", 1, log=tmp_path / "log.db", baselines=False).df) == 1
    study = wb.load(tmp_path / "log.db")
    assert len(study.df) == 2 and study.best().workload == define(2)
    with pytest.raises(wb.NoValidVariant, match="definition has changed"):
        study.best(workload=define(3))


def test_another_toolchains_figures_are_flagged_and_never_reused(product, copied_log):
    with closing(sqlite3.connect(copied_log)) as db, db:
        db.execute("UPDATE trials SET toolchain = 'LLVM 1', cycles = 1")
    with pytest.warns(UserWarning, match="another toolchain"):
        assert not wb.load(copied_log).best("hexagon-v66").is_current
    assert len(wb.tune(product(), "hexagon-v66", trials=1, log=copied_log, baselines=False).df) == 1
    best = wb.load(copied_log).best("hexagon-v66")
    assert best.is_current and best.cycles > 1


def test_where_every_schedule_is_refused_one_row_says_why_and_a_baseline_wins(product, monkeypatch):
    asked = []

    def refuse(job, worker, timeout, run=Job.run):
        if not job.screened:
            return run(job, worker, timeout)
        asked.append(job)
        return Outcome(job.shortlist.candidates[0], Result(REFUSED, "Too deep."))

    monkeypatch.setattr(Job, "run", refuse)
    study = wb.tune(product(), "cortex-a53")
    assert study.df[["status", "message"]].values.tolist() == [["compile error", "Too deep."], ["ok", ""], ["ok", ""]]
    assert study.best().origin == "baseline" and len(asked) < 30
    with pytest.raises(wb.ScheduleError, match="within the given choices applies: Too deep"):
        wb.tune(product(), "cortex-a53", choices={"rows": 2})


LIMITED = """
import resource
import sys
import workbench as wb
from workbench.kernels import matmul

resource.setrlimit(getattr(resource, sys.argv[1]), (int(sys.argv[2]),) * 2)
rows = []
try:
    wb.tune(matmul(8, 32, 16), "hexagon-v66", 1, on_row=rows.append, baselines=False)
except wb.WorkbenchError as error:
    print(error)
print([row.status for row in rows])
"""


@pytest.mark.parametrize(
    ("limit", "size", "ending"),
    [
        ("RLIMIT_AS", 3 << 30, "['ok']"),
        ("RLIMIT_FSIZE", 4 << 20, "['ok']"),
        ("RLIMIT_FSIZE", 1 << 15, "`ulimit -f`.\n[]"),
        ("RLIMIT_FSIZE", 1 << 8, "File too large. The trials so far are safe.\n[]"),
    ],
)
def test_a_limit_of_the_machine_is_lived_with_or_stops_the_run_and_is_never_a_row(limit, size, ending):
    environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    command = [sys.executable, "-c", LIMITED, limit, str(size)]
    assert subprocess.run(command, env=environment, capture_output=True, text=True).stdout.strip().endswith(ending)
