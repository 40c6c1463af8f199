"""Real processors under Linux or Android: this machine's, or a device's through a remote shell."""

import math
import os
import platform
import sys
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path as FilePath

from workbench.errors import TargetError
from workbench.execution import quiet
from workbench.execution.failures import DeviceError
from workbench.execution.harness.job import Job
from workbench.execution.harness.program import Program, link
from workbench.execution.process import TIMEOUT, Finished, run_program
from workbench.execution.runners import cpuinfo
from workbench.execution.runners.cpuinfo import Core
from workbench.execution.runners.runner import Runner
from workbench.execution.runners.shells import Shell
from workbench.targets.cores import Target
from workbench.targets.paths import Path


@dataclass(frozen=True)
class _Processor(Runner):
    device: str
    core: Core

    unit = "seconds"

    @property
    def source(self) -> str:
        return f"{self.device} core {self.core.number} ({self.core.name})"

    def require(self, target: Target, path: Path) -> None:
        target.require(path)
        if reason := self.core.lacks(target, path):
            raise TargetError(f"{self.source} cannot run the {path.name} path of {target.name}: {reason}.")


@dataclass(frozen=True)
class ThisMachine(_Processor):
    @staticmethod
    def open(target: Target, core: int | None = None) -> ThisMachine:
        if sys.platform != "linux":
            raise DeviceError("Timing on this machine needs Linux. Use a Linux container, virtual machine or WSL 2.")
        cores = cpuinfo.read_cores(f"{platform.machine()}\n{FilePath('/proc/cpuinfo').read_text()}")
        allowed = sorted(os.sched_getaffinity(0), key=lambda number: (_top_speed(number), number))
        # A container may list its cores under other numbers than the scheduler's.
        usable = {number: replace(cores.get(number, cores[min(cores)]), number=number) for number in allowed}
        return ThisMachine(f"host {platform.node()}", _choose(usable, core, target, "This machine"))

    def _launch(self, program: Program, job: Job, timeout: float) -> Finished:
        executable = link(program)
        with quiet.alone() if job.timed else nullcontext():
            return run_program([executable], job.encode(self.core.number if job.timed else None), timeout)


@dataclass(frozen=True)
class RemoteDevice(_Processor):
    shell: Shell

    @staticmethod
    def open(shell: Shell, target: Target, core: int | None = None) -> RemoteDevice:
        answer = shell.exchange({"empty": b""}, cpuinfo.QUESTION, TIMEOUT)
        cores = cpuinfo.read_cores(answer.output.decode(errors="replace"))
        if not cores:
            raise DeviceError(f"{shell.name} does not describe its cores as Linux does. {answer.complaint}".strip())
        device = RemoteDevice(shell.name, _choose(cores, core, target, shell.name), shell)
        device.try_out(target)
        return device

    def _launch(self, program: Program, job: Job, timeout: float) -> Finished:
        files = {"harness": link(program), "job": b"".join(job.encode(self.core.number, math.ceil(timeout)))}
        return self.shell.exchange(files, "ulimit -c 0; ./harness < job", timeout)


def _choose(cores: dict[int, Core], wanted: int | None, target: Target, device: str) -> Core:
    """By default the last core of the target's kind, or else the last of all, which on a phone is the biggest."""
    if wanted is None:
        return ([core for core in cores.values() if core.name == target.name] or list(cores.values()))[-1]
    if wanted not in cores:
        raise DeviceError(f"{device} has no core {wanted} to use. It has {', '.join(map(str, sorted(cores)))}.")
    return cores[wanted]


def _top_speed(core: int) -> int:
    file = FilePath(f"/sys/devices/system/cpu/cpu{core}/cpufreq/cpuinfo_max_freq")
    return int(file.read_text()) if os.access(file, os.R_OK) else 0
