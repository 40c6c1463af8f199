"""The places where code can run, each behind `Runner` and chosen by one string."""

from workbench.execution.runners.addresses import find_runner
from workbench.execution.runners.runner import Runner

__all__ = ["Runner", "find_runner"]
