"""The Hexagon SDK's two ways to run code: its cycle-level simulator, and a phone's compute DSP."""

import os
import re
import shutil
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path as FilePath

from workbench.errors import TargetError
from workbench.execution.failures import DeviceError, LinkFailure, MissingTool
from workbench.execution.folders import working_folder
from workbench.execution.harness.hexagon_sdk import main_source, read_status
from workbench.execution.harness.job import Job
from workbench.execution.harness.program import Program, empty_program, harness_object
from workbench.execution.process import TIMEOUT, Finished, run_program
from workbench.execution.runners.runner import Runner
from workbench.execution.runners.shells import AndroidShell
from workbench.targets.cores import HEXAGON, Target
from workbench.targets.paths import Path

_COMPUTE_DSP = 3  # Its FastRPC domain.
_LAST_WITH_64_BYTE_VECTORS = 66
_UNFINISHED = 1
_KILLED, _ALARM = 137, 142  # A shell's statuses for SIGKILL and SIGALRM.


@dataclass(frozen=True)
class Sdk:
    root: FilePath
    tools: FilePath

    @staticmethod
    def find() -> Sdk:
        root = os.environ.get("HEXAGON_SDK_ROOT")
        found = list(FilePath(root).glob("tools/HEXAGON_Tools/*/Tools/bin/hexagon-clang")) if root else []
        if not root or not found:
            raise MissingTool(
                "This runner needs Qualcomm's Hexagon SDK. Set HEXAGON_SDK_ROOT to the folder that holds "
                "tools/HEXAGON_Tools."
            )
        return Sdk(FilePath(root).resolve(), max(found, key=lambda tool: _numbers(tool.parts[-4])).parent.resolve())

    def launcher(self, version: int) -> dict[str, bytes]:
        """The SDK's program that runs a `main` on the DSP, and its half there for the nearest version that fits."""
        ship = self.root / "libs/run_main_on_hexagon/ship"
        programs = sorted(ship.glob("android*aarch64/run_main_on_hexagon"))
        halves = {_numbers(file.parent.name): file for file in ship.glob("hexagon_*_v*/librun_main_on_hexagon_skel.so")}
        fitting = sorted((key for key in halves if key[-1] >= version), key=lambda key: key[-1])
        if not programs or not fitting:
            raise MissingTool(f"{ship} has no run_main_on_hexagon for Android and Hexagon v{version}.")
        return {file.name: file.read_bytes() for file in (programs[0], halves[fitting[0]])}


@dataclass(frozen=True)
class Simulator(Runner):
    sdk: Sdk

    unit = "cycles"
    guarded = False

    @staticmethod
    def open(target: Target) -> Simulator:
        simulator = Simulator(Sdk.find())
        if not shutil.which(simulator.sdk.tools / "hexagon-sim"):
            raise MissingTool(f"hexagon-sim is not in {simulator.sdk.tools}.")
        simulator.try_out(target)
        return simulator

    @property
    def source(self) -> str:
        return f"hexagon-sim {self.sdk.tools.parts[-3]}"

    def require(self, target: Target, path: Path) -> None:
        _require_hexagon(self.source, target, path)

    def _launch(self, program: Program, job: Job, timeout: float) -> Finished:
        # Without --timing the simulator is faster, and its cycles are only a multiple of the packets.
        options = [f"-mv{program.target.version}", "--simulated_returnval", *["--timing"] * job.timed]
        files = {"harness.exe": _build(self.sdk, program, "harness.exe"), "job": b"".join(job.encode())}
        files |= {"reply": b"", "status": b""}
        with working_folder(files) as folder:
            command = [str(self.sdk.tools / "hexagon-sim"), *options, "--", *files]
            ran = run_program(command, timeout=timeout, cwd=folder)
            transcript = Finished(_UNFINISHED, b"", ran.output + ran.errors)
            version, status = read_status((folder / "status").read_bytes())
            if version is None:
                raise DeviceError(f"{self.source} did not start the program. {transcript.complaint}".strip())
            return Finished(
                _UNFINISHED if status is None else status, (folder / "reply").read_bytes(), transcript.errors
            )


@dataclass(frozen=True)
class ComputeDsp(Runner):
    sdk: Sdk
    shell: AndroidShell
    version: int

    unit = "seconds"
    guarded = False

    @staticmethod
    def open(shell: AndroidShell, target: Target) -> ComputeDsp:
        _require_hexagon("A compute DSP", target, Path.REFERENCE)
        dsp = ComputeDsp(Sdk.find(), shell, target.version)
        try:
            version, _ = dsp._exchange(empty_program(target), Job(), TIMEOUT)
        except LinkFailure as failure:
            raise DeviceError(f"The SDK cannot build for {target.name}. {failure}") from failure
        return replace(dsp, version=version)

    @property
    def source(self) -> str:
        return f"{self.shell.name} compute DSP (hexagon-v{self.version})"

    def require(self, target: Target, path: Path) -> None:
        _require_hexagon(self.source, target, path)
        if target.version > self.version or (target.hvx_bytes == 64 and self.version > _LAST_WITH_64_BYTE_VECTORS):
            raise TargetError(f"{self.source} cannot run code for {target.name}.")

    def _launch(self, program: Program, job: Job, timeout: float) -> Finished:
        return self._exchange(program, job, timeout)[1]

    def _exchange(self, program: Program, job: Job, timeout: float) -> tuple[int, Finished]:
        files = {"libharness.so": _build(self.sdk, program, "libharness.so"), "job": b"".join(job.encode())}
        paths = " ".join(f'{kind}_LIBRARY_PATH="$PWD"' for kind in ("DSP", "ADSP", "LD"))
        launch = f'./run_main_on_hexagon {_COMPUTE_DSP} libharness.so "$PWD/job" "$PWD/reply" "$PWD/status"'
        command = (
            f": > status; : > reply; {paths} timeout -s KILL {max(1, round(timeout))} {launch} >&2; "
            f"s=$?; cat status; echo; cat reply; [ $s != {_KILLED} ] || exit {_ALARM}"
        )
        ran = self.shell.exchange(files | self.sdk.launcher(self.version), command, timeout)
        report, _, reply = ran.output.partition(b"\n\n")
        version, status = read_status(report)
        if version is None:
            raise DeviceError(
                f"The compute DSP of {self.shell.name} did not start the program. It may be older than "
                f"{program.target.name}, or refuse unsigned code; `adb logcat -s adsprpc` says why. {ran.complaint}"
            )
        return version, Finished(ran.status or (_UNFINISHED if status is None else status), reply, ran.errors)


@lru_cache(maxsize=16)
def _build(sdk: Sdk, program: Program, output: str) -> bytes:
    """An executable for the simulator or, if `output` is named so, a shared object for a phone."""
    target, shared = program.target, output.endswith(".so")
    flags = ["-O2", f"-mv{target.version}", "-mhvx", f"-mhvx-length={target.hvx_bytes}B"]
    flags += ["-G0", "-fPIC", "-shared"] if shared else []
    files = {
        "main.c": main_source(target.version, simulated=not shared).encode(),
        "harness.o": harness_object(target, program.symbols, program.arity, freestanding=False),
        "kernel.o": program.object,
    }
    with working_folder(files) as folder:
        built = run_program([str(sdk.tools / "hexagon-clang"), *flags, "-o", output, *files], cwd=folder)
        if built.status:
            raise LinkFailure(f"hexagon-clang failed: {built.complaint}")
        return (folder / output).read_bytes()


def _require_hexagon(runner: str, target: Target, path: Path) -> None:
    target.require(path)
    if target.arch != HEXAGON:
        raise TargetError(f"{runner} runs Hexagon code, not code for {target.name}.")


def _numbers(name: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", name)))
