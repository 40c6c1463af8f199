"""What running code costs, and how well a real timing repeats. Every figure is timed on this machine.

python benchmarks/execution.py [overheads] [call] [repeatability]
"""

import resource
import sys
import timeit
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import median

import workbench as wb
from workbench import kernels
from workbench.compiler.build import build
from workbench.compiler.space import space
from workbench.execution.calling import as_function
from workbench.execution.harness.program import link
from workbench.execution.samples import samples, typical_operands
from workbench.execution.timing import compare
from workbench.execution.trace import executable_of, trace
from workbench.execution.verification import verify
from workbench.targets.cores import find_target, host

WORKLOADS = ("gaussian5x5", "sobel3x3", "matmul", "dense", "depthwise3x3")
RUNS = 10


def milliseconds(action: Callable[[], object]) -> float:
    """Processor time, with that of child processes, which other load changes less than it does the clock's."""

    def used() -> float:
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    before = used()
    action()
    return (used() - before) * 1e3


def overheads() -> None:
    """Each default schedule at full size. The oracle runs once for a workload; the rest, once for a trial."""
    print(f"{'Processor ms':28}{'oracle':>8}{'link':>8}{'trace':>8}{'verify':>8}")
    for name in WORKLOADS:
        workload = getattr(kernels, name)()
        oracle = milliseconds(partial(samples, workload))
        for target in map(find_target, ("hexagon-v66", "cortex-a76")):
            code, readings = build(workload, target, target.paths[-1]), []
            for _ in range(5):
                link.cache_clear()
                linking = milliseconds(partial(executable_of, code))
                tracing = milliseconds(partial(trace, code)) if target.hvx_bytes else 0  # Arm's model records its own.
                readings.append((oracle, linking, tracing, milliseconds(partial(verify, code))))
            figures = "".join(f"{median(column):8.0f}" for column in zip(*readings, strict=True))
            print(f"{name:14}{target.name:14}{figures}")


def call() -> None:
    """Whole calls from Python of kernels too small to take any time of their own."""
    for workload in (kernels.gaussian5x5(h=2, w=2), kernels.dense(m=1, n=4, k=4)):
        function = as_function(build(workload, host(), wb.Path.STANDARD))
        seconds = min(timeit.repeat(partial(function, *typical_operands(workload).values()), number=100, repeat=200))
        print(f"{workload.name}: {seconds / 100 * 1e6:.1f} µs a call")


def repeatability() -> None:
    """Picks a winner among four close variants, then times all of them again, in new processes."""
    workload, path = kernels.matmul(m=64, n=64, k=256), host().paths[-1]
    choices = space(workload, host(), path)
    codes = [build(workload, host(), path, schedule) for schedule in (choices.default, *choices.seeds)[:3]]
    codes.append(replace(codes[0]))  # An exact tie is the hardest case.
    gaps = []
    for _ in range(RUNS):
        first, again = ([timing.value for timing in compare(codes)] for _ in range(2))
        gaps.append(again[first.index(min(first))] / min(again) - 1)
    print(f"The winner was within 5% of the fastest on {sum(gap <= 0.05 for gap in gaps)} runs of {RUNS}.")
    print("Gaps:", " ".join(f"{gap:.1%}" for gap in gaps))


if __name__ == "__main__":
    for benchmark in (overheads, call, repeatability):
        if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
            benchmark()
