"""What every way of running code has in common."""

import signal
from abc import ABC, abstractmethod

from workbench.compiler.code import Code
from workbench.execution.failures import Crash, DeviceError, Timeout, VariantFailure
from workbench.execution.harness.interpreter import Exit
from workbench.execution.harness.job import Job
from workbench.execution.harness.program import Program, empty_program
from workbench.execution.process import TIMEOUT, Finished
from workbench.targets.cores import Target
from workbench.targets.paths import Path

_SIGNALS = {
    4: "ran an instruction that the core lacks (SIGILL)",
    7: "made a misaligned or invalid access (SIGBUS)",
    11: "touched memory outside its arrays, or wrote to a read-only one (SIGSEGV)",
}
_SIGALRM = 14
_GAVE_UP = {
    Exit.BROKEN_STREAM: "could not read its job or write its reply",
    Exit.NO_MEMORY: "has too little memory for this workload",
    Exit.NO_SUCH_CORE: "would not pin the run to the chosen core",
}


class Runner(ABC):
    """Somewhere that code runs. Runners pickle, and hold no connection between calls."""

    #: What its clock counts: "seconds", "cycles", or None where timing it would mean nothing.
    unit: str | None = None
    #: Whether a stray access faults, and the stack can be inspected.
    guarded = True

    @property
    @abstractmethod
    def source(self) -> str:
        """Where its figures come from, for the log."""

    @abstractmethod
    def require(self, target: Target, path: Path) -> None:
        """Raises TargetError unless code for `path` of `target` can run here."""

    @abstractmethod
    def _launch(self, program: Program, job: Job, timeout: float) -> Finished:
        """Runs the harness to its end, however that comes."""

    def runnable(self, code: Code) -> Code:
        """`code`, or what stands in for it here."""
        return code

    def execute(self, program: Program, job: Job, timeout: float = TIMEOUT) -> memoryview:
        """The harness's whole reply to `job`."""
        self.require(program.target, program.path)
        return self.reply_of(self._launch(program, job, timeout), job)

    def try_out(self, target: Target) -> None:
        """Runs the harness alone, so that a fault in the set-up is not later blamed on every variant."""
        try:
            self.execute(empty_program(target), Job())
        except VariantFailure as failure:
            raise DeviceError(f"{self.source} cannot run programs for {target.name}. {failure}") from failure

    def reply_of(self, finished: Finished, job: Job) -> memoryview:
        if finished.status == 0 and len(finished.output) == job.reply_size:
            return memoryview(finished.output)
        if finished.status in _GAVE_UP:
            raise DeviceError(f"{self.source} {_GAVE_UP[Exit(finished.status)]}.")
        purpose = job.purpose_at(len(finished.output)) or "the harness"
        if finished.status == -_SIGALRM:
            raise Timeout(f"The run did not finish in time, in {purpose}.")
        if -finished.status in _SIGNALS:
            raise Crash(f"The code {_SIGNALS[-finished.status]}, in {purpose}.")
        ending = signal.strsignal(-finished.status) if finished.status < 0 else f"status {finished.status}"
        raise Crash(f"The run ended early ({ending}), in {purpose}. {finished.complaint}".strip())
