"""A few candidates for one trial. A worker estimates them all, and compiles only the most promising."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import log, log1p
from operator import mul
from typing import NamedTuple

from workbench.compiler.code import Estimate
from workbench.compiler.schedule import Schedule
from workbench.targets.paths import Path


class Point(NamedTuple):
    path: Path
    schedule: Schedule


@dataclass(frozen=True)
class Candidate:
    point: Point
    origin: str
    parent: int | None = None
    outlook: float = 0.0  # The part of its predicted log cost that does not depend on its estimate.
    estimate: Estimate | None = None  # Where an earlier shortlist has worked it out.


def signals(bound: Estimate) -> tuple[float, float]:
    """What a cost model reads from an estimate: the resource bound, and how badly the loop will spill."""
    return log(max(bound.cycles, 1)), log1p(max(-bound.spare_registers, 0))


@dataclass(frozen=True)
class Shortlist:
    candidates: tuple[Candidate, ...]
    weights: tuple[float, ...] = (1.0, 0.0)  # Of each signal in the predicted log cost.

    def pick(self, estimates: Mapping[Point, Estimate]) -> Candidate | None:
        """The most promising of the candidates that have an estimate."""

        def predicted(candidate: Candidate) -> float:
            return candidate.outlook + sum(map(mul, self.weights, signals(estimates[candidate.point])))

        return min((each for each in self.candidates if each.point in estimates), key=predicted, default=None)
