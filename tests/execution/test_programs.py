"""Finding tools, and starting them so that nothing is left behind."""

import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from workbench.execution.failures import DeviceError, MissingTool
from workbench.execution.folders import working_folder
from workbench.execution.process import run_program
from workbench.execution.tools import find_tool


@pytest.fixture
def only_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))

    def install(name, version=0):
        (tmp_path / name).write_text(f"#!/bin/sh\necho LLVM version {version}.1.0\n")
        (tmp_path / name).chmod(0o755)
        return str(tmp_path / name)

    return install


@pytest.mark.parametrize(
    "tool, advice",
    [("qemu-hexagon", "apt install qemu-user"), ("ld.lld", "apt install lld-22"), ("llvm-mca", "llvm-tools=22")],
)
def test_a_missing_tool_says_how_to_install_it(only_folder, tool, advice):
    with pytest.raises(MissingTool, match=advice):
        find_tool(tool)


def test_other_systems_are_told_where_to_get_a_simulator(only_folder, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(MissingTool, match="Linux container"):
        find_tool("qemu-aarch64")


def test_any_linker_will_do_but_only_one_llvm_mca(only_folder):
    linker = only_folder("ld.lld-17", 17)
    assert find_tool("ld.lld") == linker
    only_folder("llvm-mca-19", 19)
    with pytest.raises(MissingTool, match="llvm-mca 22"):
        find_tool("llvm-mca")
    from_conda = only_folder("llvm-mca", 22)
    assert find_tool("llvm-mca") == from_conda


def test_bytes_reach_a_program_as_files():
    finished = run_program(["cat", b"first ", "-"], [b"sec", b"ond"])
    assert (finished.status, finished.output) == (0, b"first second")


def test_a_killed_worker_leaves_no_process_and_its_folder_goes_on_the_next_run(
    tmp_path, monkeypatch, eventually, has_ended
):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", None)
    script = """
from handmade import offset_code
from workbench.execution.folders import working_folder
from workbench.execution.verification import verify
with working_folder({}):
    verify(offset_code("hexagon-v66", extra="br label %spin\\nspin:\\n br label %spin\\nnever:"))"""
    with subprocess.Popen([sys.executable, "-c", script], cwd=Path(__file__).parent) as worker:
        qemu = eventually(lambda: _emulators(worker.pid))
        worker.kill()
    assert has_ended(qemu[0])
    assert len(list(tmp_path.iterdir())) == 1
    with working_folder({}):
        pass
    assert not list(tmp_path.iterdir())


def _emulators(parent):
    processes = psutil.process_iter(["ppid", "name"])
    return [each.pid for each in processes if each.info["ppid"] == parent and each.info["name"] == "qemu-hexagon"]


def test_a_program_that_cannot_start_is_the_machines_fault():
    with pytest.raises(DeviceError, match=r"did not start.*no-such-program"):
        run_program(["no-such-program"])
