"""A disposable process that runs one call at a time.

Ready-made process pools fail every pending call when one worker dies, and cannot end a call that hangs. Here a
death belongs to the one call that caused it. The process never imports the user's `__main__`, so scripts need no guard.
"""

import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from workbench.errors import WorkbenchError
from workbench.execution.folders import new_folder_name
from workbench.trial.serve import kill_family

TIMEOUT = 120.0  # Seconds for one call, unless the caller says otherwise.
_CALLS_PER_PROCESS = 250  # LLVM never gives memory back.
_LAST_WORDS = 1500  # Characters of a dead process's output that are kept.


class WorkerLost(WorkbenchError):
    """The process died during a call."""


class WorkerTimeout(WorkerLost):
    """The call ran out of time, and its process was killed."""


class _Process:
    def __init__(self) -> None:
        self.calls = 0
        self._folder = new_folder_name()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "workbench.trial.serve", self._folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._output,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), "OMP_NUM_THREADS": "1"},
            start_new_session=True,  # Ctrl-C is the parent's to handle.
        )

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def exchange(self, call: bytes, timeout: float) -> bytes:
        assert self._child.stdin and self._child.stdout
        self.calls += 1
        printed = os.fstat(self._output.fileno()).st_size
        alarm = threading.Timer(timeout, self.kill)
        alarm.daemon = True
        alarm.start()
        try:
            pickle.dump(call, self._child.stdin)
            self._child.stdin.flush()
            return pickle.load(self._child.stdout)
        except EOFError, BrokenPipeError, pickle.UnpicklingError:
            status = self._child.wait()
            alarm.join(0.01)
            if alarm.finished.is_set():
                raise WorkerTimeout(f"No result after {timeout:g} s, so the worker was stopped.") from None
            raise WorkerLost(self._obituary(status, printed)) from None
        finally:
            alarm.cancel()

    def _obituary(self, status: int, since: int) -> str:
        self._output.seek(since)
        printed = self._output.read().decode(errors="replace").strip()
        words = printed[max(printed.find("LLVM ERROR"), 0) :][:_LAST_WORDS]
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return f"The worker died ({cause}). {words}".strip()

    def kill(self) -> None:
        if self.alive:
            kill_family(self._child.pid)

    def dispose(self) -> None:
        kill_family(self._child.pid)
        with suppress(BrokenPipeError), self._output, self._child:
            pass
        shutil.rmtree(self._folder, ignore_errors=True)


class Worker:
    """Starts its process on the first call, and again after each death."""

    def __init__(self) -> None:
        self._process: _Process | None = None
        self._closed = False
        self._calling = threading.Lock()
        self._changing = threading.Lock()

    def call[T](self, function: Callable[..., T], *arguments: Any, timeout: float = TIMEOUT) -> T:
        """`function(*arguments)` in the process. Raises what it raises, or `WorkerLost`."""
        call = pickle.dumps((function, arguments))
        with self._calling:
            process = self._ready()
            try:
                answer = process.exchange(call, timeout)
            except BaseException:
                self._retire()
                raise
        result, error = pickle.loads(answer)
        if error:
            raise error
        return result

    def close(self) -> None:
        """Ends the process at once, from any thread. A call under way raises `WorkerLost`."""
        with self._changing:
            self._closed = True
            if self._process:
                self._process.kill()
        with self._calling:
            self._retire()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _ready(self) -> _Process:
        if self._process and (self._process.calls >= _CALLS_PER_PROCESS or not self._process.alive):
            self._retire()
        with self._changing:
            if self._closed:
                raise WorkerLost("The worker was closed.")
            self._process = self._process or _Process()
            return self._process

    def _retire(self) -> None:
        with self._changing:
            process, self._process = self._process, None
        if process:
            process.dispose()


def isolated[T](function: Callable[..., T], *arguments: Any, timeout: float = TIMEOUT) -> T:
    """`function(*arguments)` in a process of its own, so that an LLVM abort is an exception here."""
    with Worker() as worker:
        return worker.call(function, *arguments, timeout=timeout)
