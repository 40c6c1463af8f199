"""The workbench as a contender: the winner of a search from an empty log, with default settings."""

import time

import workbench as wb
from workbench.execution.verification import verify

from .figures import measure

NAME = "workbench"


def contenders(case, target, options):
    def tuned():
        started = time.perf_counter()
        best = wb.tune(case.workload, target, options.trials, baselines=False, progress=False).best()
        elapsed = time.perf_counter() - started
        verify(best.code)
        return measure(best.code), f"tuned in {elapsed:.0f} s: {best.path.name}, {best.schedule}"

    yield NAME, tuned
