"""A few candidates for one trial. A worker estimates them in turn, and compiles the first that is not hopeless."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf, log, sqrt
from typing import NamedTuple

import orjson

from workbench.compiler.code import Estimate
from workbench.compiler.schedule import Schedule
from workbench.log.row import Row
from workbench.targets.paths import Path

_SPILLS = 0.07  # The weight of the registers that a loop lacks, against its resource bound.
_NEAR_MISS = 0.2  # In log bound, above a ceiling.


class Point(NamedTuple):
    path: Path
    schedule: Schedule


@dataclass(frozen=True)
class Candidate:
    point: Point
    origin: str
    parent: int | None = None


def log_bound(estimate: Estimate) -> float:
    """An estimate as one number, on the scale of log cost."""
    return log(max(estimate.cycles, 1)) + _SPILLS * sqrt(max(-estimate.spare_registers, 0))


def as_details(estimate: Estimate) -> dict[str, float]:
    """What a row keeps of its estimate."""
    return {"estimate": estimate.cycles, "spare_registers": estimate.spare_registers}


def logged_bound(row: Row) -> float | None:
    details = orjson.loads(row.details)
    cycles, spare = details.get("estimate"), details.get("spare_registers")
    return None if cycles is None or spare is None else log_bound(Estimate(cycles, 0, spare))


@dataclass(frozen=True)
class Shortlist:
    candidates: tuple[Candidate, ...]  # On one path, the most promising first.
    ceiling: float = inf  # A candidate whose `log_bound` is above this is pruned.

    def accepts(self, estimate: Estimate) -> bool:
        return log_bound(estimate) <= self.ceiling

    def pick(self, estimates: Mapping[Point, Estimate]) -> Candidate | None:
        """The candidate with the least bound. If all were pruned, a near miss will do, since estimates take time."""
        bounds = {each: log_bound(estimates[each.point]) for each in self.candidates if each.point in estimates}
        hopeful = (each for each, bound in bounds.items() if bound <= self.ceiling + _NEAR_MISS)
        return min(hopeful, key=bounds.__getitem__, default=None)
