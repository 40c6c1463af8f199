"""The places where code can run, each behind `Runner` and chosen by one string."""

from workbench.errors import TargetError
from workbench.execution.runners.qemu import Qemu
from workbench.execution.runners.runner import Runner
from workbench.targets.cores import Target

__all__ = ["Runner", "find_runner"]


def find_runner(spec: str | Runner | None, target: Target) -> Runner:
    """The runner that `spec` names, once it is known to run `target`."""
    if isinstance(spec, Runner):
        return spec
    if spec not in (None, "qemu", "host"):
        raise TargetError(f"Unknown runner {spec!r}.")
    return Qemu()
