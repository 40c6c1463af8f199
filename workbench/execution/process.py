"""Starts other programs so that nothing outlives the caller: no process, no temporary file, no core dump."""

import ctypes
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import IO

from workbench.execution.failures import DeviceError, Timeout
from workbench.execution.tools import find_tool

TIMEOUT = 120.0  # Seconds that a program gets unless its caller says otherwise.

_MFD_CLOEXEC = 1
_DID_NOT_START = re.compile(
    r"^(setpriv|prlimit): |^qemu.*(reserve|allocate|address space)|error while loading shared libraries", re.MULTILINE
)


@dataclass(frozen=True)
class Finished:
    status: int  # Negative for a signal.
    output: bytes
    errors: bytes

    @property
    def complaint(self) -> str:
        """The end of what the program wrote to its error stream."""
        return self.errors[-1500:].decode(errors="replace").strip()


def run_program(
    command: Sequence[str | Path | bytes],
    given: Iterable[bytes | memoryview] = (),
    timeout: float = TIMEOUT,
    cwd: Path | None = None,
    file_limit: int | None = None,
) -> Finished:
    """Runs `command` with `given` as its input. An argument of type `bytes` becomes the name of a file that holds it.

    A program that writes more than `file_limit` bytes to one stream is ended by SIGXFSZ.
    """
    with ExitStack() as stack:
        stdin, stdout, stderr = (stack.enter_context(_nameless_file(parts)) for parts in (given, (), ()))
        files = {item: stack.enter_context(_nameless_file([item])).fileno() for item in command if type(item) is bytes}
        arguments = [f"/dev/fd/{files[item]}" if type(item) is bytes else str(item) for item in command]
        line, passed = [*_confinement(file_limit), *arguments], list(files.values())
        # QEMU takes options from these, which would change its core or redirect its log.
        env = {name: value for name, value in os.environ.items() if not name.startswith("QEMU_")}
        child = subprocess.Popen(line, stdin=stdin, stdout=stdout, stderr=stderr, cwd=cwd, env=env, pass_fds=passed)
        _wait(child, timeout)
        stdout.seek(0)
        stderr.seek(0)
        finished = Finished(child.returncode, stdout.read(), stderr.read())
    _blame_machine(finished)
    return finished


def own_limit(name: str) -> float:
    """One of this process's resource limits, such as "FSIZE", which the programs that it starts inherit."""
    if sys.platform == "win32":
        return inf
    import resource

    limit = resource.getrlimit(getattr(resource, f"RLIMIT_{name}"))[0]
    return inf if limit == resource.RLIM_INFINITY else limit


def _blame_machine(finished: Finished) -> None:
    """A program that the machine would not let run says nothing about the variant, and must not become its row."""
    if max(len(finished.output), len(finished.errors)) >= (limit := own_limit("FSIZE")):
        raise DeviceError(f"A run's output outgrew the limit of {limit:,} bytes on files. Raise it with `ulimit -f`.")
    if finished.status > 0 and not finished.output and _DID_NOT_START.search(finished.complaint):
        raise DeviceError(f"A program did not start on this machine. {finished.complaint}")


def _wait(child: subprocess.Popen[bytes], timeout: float) -> None:
    # `Popen.wait(timeout)` polls, which would add half as much again to a short run.
    started, alarm = time.monotonic(), threading.Timer(timeout, child.kill)
    try:
        alarm.start()
        child.wait()
    finally:
        alarm.cancel()
        child.kill()
        child.wait()
    if child.returncode < 0 and time.monotonic() - started >= timeout:
        raise Timeout(f"The run did not finish within {timeout:g} s.")


def _nameless_file(parts: Iterable[bytes | memoryview]) -> IO[bytes]:
    if sys.platform == "linux":  # Through libc, as conda's Python is built without os.memfd_create.
        file: IO[bytes] = open(ctypes.CDLL(None).memfd_create(b"workbench", _MFD_CLOEXEC), "w+b")  # noqa: SIM115
    else:
        file = tempfile.TemporaryFile()  # noqa: SIM115
    file.writelines(parts)
    file.seek(0)
    return file


def _confinement(file_limit: int | None) -> list[str]:
    """A prefix for the command. Doing the same in `preexec_fn` would need a full fork, at four times the cost."""
    if sys.platform != "linux":
        return []
    orphan_guard = [find_tool("setpriv"), "--pdeathsig", "KILL"]
    limits = ["--core=0"] if own_limit("CORE") else []
    if file_limit:
        limits.append(f"--fsize={min(file_limit, own_limit('FSIZE'))}")
    return [*orphan_guard, find_tool("prlimit"), *limits, "--"] if limits else [*orphan_guard, "--"]
