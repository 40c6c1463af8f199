"""The choices that a schedule makes."""

from workbench.compiler.schedule import Schedule, Space
from workbench.language.workload import Workload
from workbench.targets.cores import Target
from workbench.targets.paths import Path


def space(workload: Workload, target: Target, path: Path) -> Space:
    return Space({}, Schedule())
