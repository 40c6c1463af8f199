"""Times code on a runner that has a clock."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from workbench.compiler.code import Code
from workbench.errors import TargetError
from workbench.execution.buffers import Placement
from workbench.execution.harness.job import Called, Job
from workbench.execution.invocation import Invocation, program_of
from workbench.execution.process import TIMEOUT
from workbench.execution.runners import Runner, find_runner
from workbench.execution.samples import typical_sample
from workbench.execution.verification import compare_outputs
from workbench.targets.paths import BASELINES

ROUNDS = 9
_WARM_UP_NS = 4_000_000  # The last batch of the warm-up lasts this long,
_BATCH_NS = 400_000  # and each timed batch this long: far above the cost of reading the clock.
_BATCHES, _BASELINE_BATCHES = 9, 3


@dataclass(frozen=True)
class Timing:
    """Readings of one call, in the runner's unit."""

    samples: tuple[float, ...]

    @property
    def value(self) -> float:
        """The lower quartile. Other load only ever adds time, and one freak low reading cannot move it."""
        return float(np.percentile(self.samples, 25, method="higher"))

    @property
    def spread(self) -> float:
        """From the 10th to the 90th percentile, as a share of `value`."""
        low, high = np.percentile(self.samples, (10, 90))
        return float(high - low) / self.value if self.value else 0.0


def measure(code: Code, runner: Runner | str | None = None, timeout: float = TIMEOUT) -> Timing:
    """Times calls after a warm-up, in a process of their own, and checks what they computed."""
    runner = find_runner(runner, code.target)
    if runner.unit is None:
        raise TargetError(f"{runner.source} cannot time code. Choose a runner with a real clock.")
    job, sample, placement = Job(timed=True), typical_sample(code.workload), Placement(staggered=True)
    invocation = Invocation(job, code, sample.operands, placement, sample.name)
    invocation.pack()
    if runner.unit == "cycles":  # A simulator gives the same figure every time.
        warm_up, batch, batches, scale = 0, 0, 1, 1.0
    else:
        warm_up, batch, scale = _WARM_UP_NS, _BATCH_NS, 1e-9
        batches = _BASELINE_BATCHES if code.path in BASELINES else _BATCHES
    invocation.call(least_ticks=warm_up)
    answers = [invocation.call(least_ticks=batch) for _ in range(batches)]
    invocation.send_results()
    reply = runner.execute(program_of(code), job, timeout)
    compare_outputs(invocation.outputs(reply), sample, placement.poison)
    readings = (Called.parse(reply[answer]) for answer in answers)
    return Timing(tuple(reading.ticks * scale / reading.repeats for reading in readings))


def compare(
    codes: Sequence[Code], runner: Runner | str | None = None, rounds: int = ROUNDS, timeout: float = TIMEOUT
) -> list[Timing]:
    """Times finalists in turn, round after round, so that heat and other load fall on all alike.

    Each sample of the result is the quietest batch of one round.
    """
    if not codes:
        return []
    runner = find_runner(runner, codes[0].target)
    readings: list[list[float]] = [[] for _ in codes]
    for round_ in range(1 if runner.unit == "cycles" else rounds):
        for number in np.roll(range(len(codes)), round_):
            readings[number].append(min(measure(codes[number], runner, timeout).samples))
    return [Timing(tuple(values)) for values in readings]
