"""The default strategy: start from good guesses, then vary the best trials in the ways that a learned model favours."""

from collections.abc import Iterator, Mapping
from itertools import cycle, islice
from math import inf, log

import numpy as np

from workbench.compiler.code import Estimate
from workbench.compiler.schedule import Schedule, Value
from workbench.log.row import Row
from workbench.search.model import CostModel, Encoder
from workbench.search.shortlist import Candidate, Point, Shortlist, log_bound
from workbench.search.strategy import RandomSearch, Setting
from workbench.targets.paths import Path

_WARM_STARTS = 2
_PARENTS = 4
_VARIATIONS = 96  # Scored by the model for each trial.
_SHORTLIST = 3  # Of those, estimated at most. An estimate takes half as long as a whole trial.
_SLACK = 0.12  # How far a candidate's log bound may lie above its path's best trial's.
_MEMORY = 128  # Observations that the model is fitted to.
_OTHER_PATHS = 6  # One trial in this many goes to a path that is behind.
_TIE_BREAK = 0.15  # The weight of the core's own work, which settles a tie between kernels that wait for memory.
_PROGRESS = 0.02  # A gain in log cost after which choices that made no difference are tried again.
_FAILURE = 1.0  # The log cost, above the best, that a failure or a refusal is taken to have.


def log_cost(row: Row) -> float:
    if row.seconds:
        return log(row.seconds)
    cycles = row.cycles or 1
    return (1 - _TIE_BREAK) * log(cycles) + _TIE_BREAK * log(row.packets or row.issue_cycles or cycles)


class Guided(RandomSearch):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._encoder = Encoder(self.regions)
        self._seeds = {
            path: self.in_turn({path: map(region.nearest, region.space.seeds)}, "seed")
            for path, region in self.regions.items()
        }
        self._costs: dict[Point, float] = {}  # Infinite for what failed.
        self._rows: dict[Point, Row] = {}
        self._least = inf
        self._idle: dict[str, set[Value]] = {}  # Values that gave the same code as each other, since the last advance.
        self._bounds: dict[Point, float] = {}
        self._expected: dict[Point, float] = {}  # The model's own guesses for the trials under way.
        self._trials: dict[int, Point] = {}  # The valid ones, each once however many duplicates it has.
        self._passed_over: list[Candidate] = []  # The last resort, when the rest of a small space is used up.
        self._turns = cycle(range(_OTHER_PATHS))

    def starts(self) -> Iterator[Candidate]:
        yield from super().starts()
        paths = {path.name: path for path in self.regions}
        for row in islice((row for row in self.setting.relatives if row.path in paths), _WARM_STARTS):
            path = paths[row.path]
            yield Candidate(Point(path, self.regions[path].nearest(Schedule.from_json(row.schedule))), "warm start")

    def tell(self, point: Point, row: Row | None) -> None:
        super().tell(point, row)
        if point.path not in self.regions:
            return
        self._costs[point] = cost = log_cost(row) if row and row.ok else inf
        if row and row.ok and point.schedule in self.regions[point.path]:
            self._rows[point] = row
            twin = self._trials.setdefault(row.trial, point).schedule
            for name, value in point.schedule.items() - twin.items():
                self._idle.setdefault(name, set()).update((value, twin[name]))
            if cost < self._least - _PROGRESS:
                self._least, self._idle = cost, {}

    def screened(self, shortlist: Shortlist, estimates: Mapping[Point, Estimate]) -> None:
        super().screened(shortlist, estimates)
        self._passed_over += shortlist.candidates
        self._expected.pop(shortlist.candidates[0].point, None)
        self._bounds |= {point: log_bound(estimate) for point, estimate in estimates.items()}

    def propose(self) -> Shortlist | None:
        ranked = sorted(self._trials, key=lambda trial: self._costs[self._trials[trial]])
        paths = list(dict.fromkeys([*(self._trials[trial].path for trial in ranked), *self.regions]))
        if not paths:
            return None
        path = self.rng.choice(paths[1:]) if next(self._turns) == _OTHER_PATHS - 1 and paths[1:] else paths[0]
        guess = self.first_untaken(self._transplant(ranked[:1], path)) or self.first_untaken(self._seeds[path])
        if guess or not self.told:  # Until the first result is in, a blind guess would waste a trial.
            return guess
        return self._vary(path, ranked) or super().propose() or self.first_untaken(iter(self._passed_over))

    def _transplant(self, trials: list[int], path: Path) -> Iterator[Candidate]:
        """What works on one path is a good guess for another."""
        for trial in trials:
            yield Candidate(Point(path, self.regions[path].nearest(self._trials[trial].schedule)), "search", trial)

    def _vary(self, path: Path, ranked: list[int]) -> Shortlist | None:
        parents = [trial for trial in ranked if self._trials[trial].path == path][:_PARENTS]
        if not parents:
            return None
        best = self._trials[parents[0]]
        ceiling = self._ceiling(best)
        candidates = [
            Candidate(point, "search", parent)
            for point, parent in self._variations(path, parents).items()
            if point not in self.taken and self._bounds.get(point, 0) <= ceiling
        ]
        if not candidates:
            return None
        model = CostModel(self._encoder, self._observations(best))
        expected, hoped = model.predict([candidate.point for candidate in candidates])
        order = np.argsort(hoped, kind="stable")[:_SHORTLIST]
        self._expected[candidates[order[0]].point] = expected[order[0]]
        return Shortlist(tuple(candidates[at] for at in order), ceiling)

    def _ceiling(self, best: Point) -> float:
        """The looser the bound proved for the best trial, the less it is trusted to prune."""
        bound, row = self._bounds.get(best, inf), self._rows[best]
        work = row.packets or row.issue_cycles
        return bound + (max(_SLACK, (log(work) - bound) / 2) if work else 2 * _SLACK)

    def _variations(self, path: Path, parents: list[int]) -> dict[Point, int]:
        """Mostly small changes to one parent; sometimes a mix of two."""
        region, rng, found = self.regions[path], self.rng, dict[Point, int]()
        for parent in rng.choices(parents, [0.4**rank for rank in range(len(parents))], k=_VARIATIONS):
            schedule = own = self._trials[parent].schedule
            changes = rng.choice((1, 1, 2, 2, 3))
            if rng.random() < 0.25:
                mate = self._trials[rng.choice(parents)].schedule
                schedule = Schedule({name: rng.choice((value, mate[name])) for name, value in schedule.items()})
                changes -= 1
            schedule = region.mutate(schedule, changes, rng)
            idle = (name for name, alike in self._idle.items() if {own.get(name), schedule.get(name)} <= alike)
            found.setdefault(Point(path, schedule.replace(**{name: own[name] for name in idle})), parent)
        return found

    def _observations(self, best: Point) -> dict[Point, float]:
        """Log costs: measured, scaled from the bound for what was pruned, and guessed for what is under way.

        The guesses make the model sure of those points, so that it does not propose their neighbours too.
        """
        least = self._costs[best]
        shift = least - self._bounds[best] if best in self._bounds else None
        costs = {} if shift is None else {point: max(least, bound + shift) for point, bound in self._bounds.items()}
        costs |= {point: least + _FAILURE if cost == inf else cost for point, cost in self._costs.items()}
        kept = sorted(costs, key=costs.__getitem__)[: _MEMORY // 2] + list(self._costs)[-_MEMORY // 2 :]
        return self._expected | {point: costs[point] for point in (kept if len(costs) > _MEMORY else costs)}
