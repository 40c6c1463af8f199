"""Compiles, verifies and costs one variant. A fault of the variant is a result; a fault of the set-up is raised."""

import hashlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from workbench.compiler.build import build
from workbench.compiler.code import Code
from workbench.compiler.schedule import Schedule
from workbench.cost.model import cost
from workbench.errors import ScheduleError, TargetError
from workbench.execution import timing
from workbench.execution.failures import DeviceError, MissingTool, VariantFailure
from workbench.execution.quiet import busy
from workbench.execution.samples import samples
from workbench.execution.verification import verify
from workbench.language.workload import Workload
from workbench.targets.paths import Path
from workbench.trial.bench import Bench
from workbench.trial.worker import Worker, WorkerLost, WorkerTimeout

OK = "ok"
REFUSED = "refused"  # The schedule does not apply.
PRUNED = "pruned"  # No candidate's bound was good enough to compile it.
DUPLICATE = "duplicate"  # The machine code is that of an earlier trial.

_SET_UP_FAULTS = (MissingTool, DeviceError, TargetError)


@dataclass(frozen=True)
class Request:
    workload: Workload
    bench: Bench
    path: Path
    schedule: Schedule
    known: frozenset[str] = frozenset()  # Digests of machine code that need not be measured again.
    code: Code | None = None  # Code from elsewhere, in place of the compiler's.


@dataclass(frozen=True)
class Result:
    status: str
    message: str = ""
    binary: str = ""
    figures: Mapping[str, Any] = field(default_factory=dict)
    duration: float = 0.0
    untimed: Code | None = None  # Compiled code that waits for `measure`, until the machine is quiet.


@busy()
def prepare(workload: Workload) -> None:
    """What a worker's first trial would otherwise wait for: its imports, and the oracle's results."""
    samples(workload)


@busy()
def attempt(request: Request) -> Result:
    try:
        code = request.code or build(request.workload, request.bench.target, request.path, request.schedule)
    except Exception as error:
        return failure(error, "compile error")
    if digest(code) in request.known:
        return Result(DUPLICATE, binary=digest(code))
    if request.bench.is_timed:
        return Result(OK, binary=digest(code), untimed=replace(code, accesses=None, llvm_ir="", loop_nest=""))
    return measure(code, request.bench)


@busy()
def measure(code: Code, bench: Bench) -> Result:
    try:
        return Result(OK, binary=digest(code), figures=_verified_figures(code, bench))
    except Exception as error:
        return replace(failure(error, "crash"), binary=digest(code))


def in_worker(worker: Worker, step: Callable[..., Result], *arguments: Any, timeout: float) -> Result:
    """`attempt` or `measure`, where an abort or a hang is one more failed result."""
    started = time.monotonic()
    try:
        result = worker.call(step, *arguments, timeout=timeout)
    except WorkerLost as loss:
        result = failure(loss)
    return replace(result, duration=time.monotonic() - started)


def failure(error: Exception, status: str = "compile error") -> Result:
    """The result that `error` stands for, with `status` if it is of no known kind."""
    if isinstance(error, _SET_UP_FAULTS):
        raise error
    if isinstance(error, OSError):
        raise DeviceError(f"A trial cannot run on this machine: {error}. The trials so far are safe.") from error
    if isinstance(error, ScheduleError):
        return Result(REFUSED, str(error))
    if isinstance(error, VariantFailure):
        return Result(error.status, str(error))
    if isinstance(error, WorkerTimeout):
        return Result("timeout", str(error))
    if isinstance(error, WorkerLost):
        return Result("compile error" if "LLVM ERROR" in str(error) else "crash", str(error))
    return Result(status, f"{type(error).__name__}: {error}")


def digest(code: Code) -> str:
    return "b" + hashlib.sha256(code.object).hexdigest()[:15]  # The letter keeps it text in a spreadsheet.


def _verified_figures(code: Code, bench: Bench) -> dict[str, Any]:
    if bench.runner.unit:
        verify(code, bench.runner)
        timed = timing.measure(code, bench.runner)
        figures = {bench.runner.unit: timed.value, "spread": timed.spread}
    else:
        modelled = cost(code)
        verify(code, bench.runner)  # Afterwards, so that the traced run serves as one of its data sets.
        figures = {each.name: getattr(modelled, each.name) for each in fields(modelled) if each.name != "source"}
    scalars = {name: value for name, value in figures.items() if isinstance(value, int | float | str)}
    return scalars | {"fallbacks": len(code.fallbacks), "code_bytes": len(code.object)}
