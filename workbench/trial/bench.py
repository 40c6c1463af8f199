"""Where one target's variants are measured."""

from dataclasses import dataclass

from workbench.cost import model
from workbench.errors import TargetError
from workbench.execution.runners import Runner, find_runner
from workbench.targets.cores import Target, find_target
from workbench.targets.paths import Path
from workbench.trial.toolchain import toolchain


@dataclass(frozen=True, eq=False)
class Bench:
    target: Target
    runner: Runner
    device: str  # The name under which a cluster's worker declares that it holds the runner.
    source: str
    toolchain: str
    paths: tuple[Path, ...]  # Those of the target's that the runner can run.

    @property
    def is_timed(self) -> bool:
        """Whether figures come from a real clock, which other work on the machine would disturb."""
        return self.runner.unit == "seconds"


def device_name(target: Target, runner: str | Runner | None) -> str:
    """A runner's string without its options, so that all the cores of a board are one device."""
    return runner.source if isinstance(runner, Runner) else (runner or target.name).partition("?")[0]


def set_up(target: str | Target, runner: str | Runner | None) -> Bench:
    """Finds the tools or the device. Call it on the machine that will use them."""
    target = find_target(target)
    device, runner = device_name(target, runner), find_runner(runner, target)
    paths, refusal = [], None
    for path in target.paths:
        try:
            runner.require(target, path)
            paths.append(path)
        except TargetError as error:
            refusal = refusal or error
    if refusal and not set(paths) & set(target.vector_paths):
        raise refusal
    source = runner.source if runner.unit else model.source(target)
    return Bench(target, runner, device, source, toolchain(), tuple(paths))
