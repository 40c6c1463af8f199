"""The compiler's entry points."""

from dataclasses import replace

from workbench.compiler.baseline import build_baseline
from workbench.compiler.code import Code, Estimate
from workbench.compiler.schedule import Schedule
from workbench.language.workload import Workload
from workbench.targets.cores import Target, host
from workbench.targets.paths import Path


def build(
    workload: Workload, target: Target, path: Path, schedule: Schedule | None = None, symbol: str = "kernel"
) -> Code:
    target.require(path)
    return build_baseline(workload, target, path, symbol)


def emulate(code: Code) -> Code:
    return replace(build(code.workload, host(), Path.REFERENCE, None, code.symbol))


def estimate(workload: Workload, target: Target, path: Path, schedule: Schedule) -> Estimate:
    return Estimate(1.0, 0, 0)
