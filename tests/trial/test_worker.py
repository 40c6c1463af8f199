import os
import signal
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest

from workbench.compiler.llvm import compile_object
from workbench.targets.cores import find_target
from workbench.targets.paths import Path as VectorPath
from workbench.trial.pool import LocalPool
from workbench.trial.worker import Worker, WorkerLost, WorkerTimeout

TOO_NEW = """
declare <4 x i32> @llvm.aarch64.neon.smmla.v4i32.v16i8(<4 x i32>, <16 x i8>, <16 x i8>)
define <4 x i32> @f(<4 x i32> %a, <16 x i8> %b) {
  %c = call <4 x i32> @llvm.aarch64.neon.smmla.v4i32.v16i8(<4 x i32> %a, <16 x i8> %b, <16 x i8> %b)
  ret <4 x i32> %c
}
"""


def test_an_llvm_abort_is_an_exception_with_llvms_message_and_the_worker_goes_on():
    with Worker() as worker:
        with pytest.raises(WorkerLost, match=r"Aborted.*LLVM ERROR: "):
            worker.call(compile_object, TOO_NEW, find_target("cortex-a53"), VectorPath.NEON)
        assert worker.call(pow, 2, 10) == 1024


def test_a_hang_is_killed_with_its_children_and_its_temporary_files(tmp_path, has_ended):
    with Worker() as worker:
        folder = Path(worker.call(tempfile.mkdtemp))
        hang = ["sh", "-c", 'echo $$ > "$0"; exec sleep 600', tmp_path / "pid"]
        with pytest.raises(WorkerTimeout, match=r"after 0\.5 s"):
            worker.call(subprocess.run, hang, timeout=0.5)
        assert not folder.parent.exists()
    assert has_ended(int((tmp_path / "pid").read_text()))


def test_exceptions_come_back_and_printing_does_not_disturb_the_answer():
    with Worker() as worker:
        pid = worker.call(os.getpid)
        assert worker.call(os.write, 1, b"noise") == 5
        with pytest.raises(ZeroDivisionError):
            worker.call(divmod, 1, 0)
        assert worker.call(os.getpid) == pid


def test_a_death_is_blamed_on_its_own_task_alone(tmp_path):
    os.mkfifo(tmp_path / "gate")
    with LocalPool(2) as pool:
        waiting = pool.submit(lambda worker: worker.call((tmp_path / "gate").read_text))
        dying = pool.submit(lambda worker: worker.call(partial(signal.raise_signal, signal.SIGKILL)))
        assert isinstance(dying.exception(), WorkerLost)
        (tmp_path / "gate").write_text("unharmed")
        assert waiting.result() == "unharmed"


def test_a_busy_worker_cleans_up_and_leaves_when_its_parent_is_killed(has_ended):
    script = """
import os, subprocess, tempfile
from workbench.trial.worker import Worker
worker = Worker()
print(worker.call(os.getpid), worker.call(tempfile.mkdtemp), flush=True)
worker.call(subprocess.run, ["sh", "-c", f"kill -9 {os.getpid()}; sleep 600"])
"""
    pid, folder = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    assert has_ended(int(pid))
    assert not Path(folder).parent.exists()


def test_the_folder_of_a_worker_that_was_killed_with_its_parent_goes_when_the_next_starts():
    script = """
import os, tempfile
from workbench.trial.worker import Worker
worker = Worker()
print(worker.call(tempfile.gettempdir), flush=True)
os.kill(worker.call(os.getpid), 9)
os.kill(os.getpid(), 9)
"""
    folder = Path(subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.strip())
    assert folder.name.startswith("workbench")
    with Worker() as worker:
        assert worker.call(pow, 2, 10) == 1024
    assert not folder.exists()
