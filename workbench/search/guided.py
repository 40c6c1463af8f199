"""The default strategy: start from good guesses, then vary the best trials in the ways that a learned model favours."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from math import log

import numpy as np

from workbench.compiler.code import Estimate
from workbench.compiler.schedule import Schedule
from workbench.log.row import Row
from workbench.search.model import Encoder, Regression
from workbench.search.shortlist import Candidate, Point, Shortlist, signals
from workbench.search.strategy import RandomSearch, Setting
from workbench.targets.paths import Path

_WARM_STARTS = 2
_VARIATIONS = 96  # Scored by the model for each trial.
_SHORTLIST = 4  # Of those, estimated by the compiler.
_PARENTS = 5
_MEMORY = 128  # Observations that a model is fitted to.
_OPTIMISM = 0.7  # Standard deviations by which an unknown schedule is given the benefit of the doubt.
_OTHER_PATHS = 6  # One trial in this many goes to a path that is behind.
_TIE_BREAK = 0.15  # The weight of the core's own work, which settles a tie between kernels that wait for memory.
_SIGNAL_WEIGHTS, _SIGNAL_DOUBT = (0.8, 0.1), (0.3, 0.1)


def log_cost(row: Row) -> float:
    if row.seconds:
        return log(row.seconds)
    cycles = row.cycles or 1
    return (1 - _TIE_BREAK) * log(cycles) + _TIE_BREAK * log(row.packets or row.issue_cycles or cycles)


class Guided(RandomSearch):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._encode = Encoder(self.regions)
        self._rows: dict[Point, Row] = {}
        self._estimates: dict[Point, Estimate] = {}
        self._parents: dict[int, Point] = {}  # By trial, so that a duplicate does not count twice.
        self._turns = cycle(range(_OTHER_PATHS))

    def starts(self) -> Iterator[Candidate]:
        yield from super().starts()
        relatives = ((Path[row.path], row) for row in self.setting.relatives if row.path in Path.__members__)
        for path, row in islice(((path, row) for path, row in relatives if path in self.regions), _WARM_STARTS):
            yield Candidate(Point(path, self.regions[path].nearest(Schedule.from_json(row.schedule))), "warm start")
        yield from self.in_turn({path: map(own.nearest, own.space.seeds) for path, own in self.regions.items()}, "seed")

    def tell(self, point: Point, row: Row | None) -> None:
        super().tell(point, row)
        if row and point.path in self.regions:
            self._rows[point] = row
            if row.ok and point.schedule in self.regions[point.path]:
                self._parents.setdefault(row.trial, point)

    def estimated(self, point: Point, estimate: Estimate) -> None:
        super().estimated(point, estimate)
        self._estimates[point] = estimate

    def propose(self) -> Shortlist | None:
        ranked = sorted(self._parents.values(), key=lambda point: log_cost(self._rows[point]))
        if not self.told:
            return None  # The starts are still out, and a blind guess would waste a trial.
        candidates = self._variations(self._path(ranked), ranked) if ranked else []
        if candidates:
            return self._shortlist(candidates)
        return super().propose() or self.first_untaken(Candidate(point, "random") for point in self._estimates)

    def _path(self, ranked: list[Point]) -> Path:
        paths = list(dict.fromkeys(point.path for point in ranked))
        return self.rng.choice(paths[1:]) if next(self._turns) == _OTHER_PATHS - 1 and paths[1:] else paths[0]

    def _variations(self, path: Path, ranked: list[Point]) -> list[Candidate]:
        region, rng = self.regions[path], self.rng
        parents = [point for point in ranked if point.path == path][:_PARENTS]
        found: dict[Point, Candidate] = {}
        for parent in rng.choices(parents, [1 / (1 + rank) for rank in range(len(parents))], k=_VARIATIONS):
            schedule, changes = parent.schedule, rng.choice((1, 1, 2, 2, 3))
            if rng.random() < 0.2:
                mate = region.nearest(rng.choice(ranked[: 2 * _PARENTS]).schedule)
                schedule = Schedule({name: rng.choice((value, mate[name])) for name, value in schedule.items()})
                changes -= 1
            point = Point(path, region.mutate(schedule, changes, rng))
            if point not in self.taken and point not in found:
                found[point] = Candidate(point, "search", self._rows[parent].trial, estimate=self._estimates.get(point))
        return list(found.values())

    def _shortlist(self, candidates: list[Candidate]) -> Shortlist:
        vectors = self._encode([candidate.point for candidate in candidates])
        model = self._cost_model()
        mean, deviation = model.effect(vectors)
        outlook = mean - _OPTIMISM * deviation
        weights = np.maximum(model.weights, 0)
        guessed = self._guess_signals(vectors, weights)
        expected = [
            weights @ signals(c.estimate) if c.estimate else g for c, g in zip(candidates, guessed, strict=True)
        ]
        best = np.argsort(outlook + expected, kind="stable")[:_SHORTLIST]
        return Shortlist(tuple(replace(candidates[at], outlook=outlook[at]) for at in best), tuple(weights))

    def _cost_model(self) -> Regression:
        worst = max(log_cost(row) for row in self._rows.values() if row.ok)
        costs = {point: log_cost(row) if row.ok else worst + 0.1 for point, row in self._rows.items()}
        points = list(costs)
        if len(points) > _MEMORY:
            points = list(
                dict.fromkeys(sorted(points, key=costs.__getitem__)[: _MEMORY // 2] + points[-_MEMORY // 2 :])
            )
        typical = np.mean([signals(bound) for bound in self._estimates.values()] or [(0, 0)], 0)
        inputs = np.array([signals(self._estimates[p]) if p in self._estimates else typical for p in points])
        observed = np.array([costs[point] for point in points])
        return Regression(self._encode(points), observed, inputs, _SIGNAL_WEIGHTS, _SIGNAL_DOUBT)

    def _guess_signals(self, vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Stands in for the compiler's estimates, which take too long to make for every variation."""
        points = list(self._estimates)[-_MEMORY:]
        if not points:
            return np.zeros(len(vectors))
        observed = np.array([signals(self._estimates[point]) for point in points]) @ weights
        mean, deviation = Regression(self._encode(points), observed, np.empty((len(points), 0))).effect(vectors)
        return mean - deviation
