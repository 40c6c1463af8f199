"""The default strategy: start from good guesses, then vary the best trials in the ways that a learned model favours."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import count, islice
from math import inf, log

import numpy as np
from threadpoolctl import ThreadpoolController

from workbench.compiler.code import Estimate
from workbench.compiler.schedule import Schedule
from workbench.log.row import Row
from workbench.search.encoding import Encoding
from workbench.search.model import CostModel
from workbench.search.shortlist import Candidate, Point, Shortlist, log_bound, logged_bound
from workbench.search.standings import Trial, best_first, mirrors, paths_in_turn
from workbench.search.strategy import RandomSearch, Setting
from workbench.search.twins import novelty
from workbench.search.variations import Variations
from workbench.search.winner import shortfall, winner, work
from workbench.targets.paths import Path

_WARM_STARTS = 2
_PARENTS = 6
_SHORTLIST = 3  # Candidates that one trial estimates at most. Each takes a third as long as a whole trial.
_SLACK = 0.12  # How far a candidate's log bound may lie above its path's best trial's.
_MEMORY = 128  # Observations that the model is fitted to.
_LONG = 64  # Valid trials, after which a search is long.
_ATTEMPTS = 1.5  # For each trial of a long search, with those that are pruned or give known code.
_FAILURE = 1.0  # The shortfall that a failure or a refusal is taken to have.

# On matrices this small, more threads only spin, on the cores that the workers need.
_one_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


class Guided(RandomSearch):
    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        encoding = self._encoding = Encoding(self.regions)
        self._code = cache(encoding.code)
        self._model = CostModel(encoding)
        self._variations = {path: Variations(encoding, region) for path, region in self.regions.items()}
        self._generator = np.random.default_rng(self.rng.getrandbits(64))
        self._seeds = {
            path: self.in_turn({path: map(region.nearest, region.space.seeds)}, "seed")
            for path, region in self.regions.items()
        }
        self._rows: dict[Point, Row | None] = {}  # None for what failed.
        self._trials: dict[int, Trial] = {}  # The valid ones within the limits, without their duplicates.
        self._bounds: dict[Point, float] = {}
        self._under_way: list[Point] = []
        self._passed_over: list[Candidate] = []  # The last resort, when the rest of a small space is used up.
        self._misses = 0  # Shortlists in a row that were pruned whole.
        self._overdraft = 0.0  # Attempts beyond what `_ATTEMPTS` allows.
        self._turns = count(1)

    def starts(self) -> Iterator[Candidate]:
        yield from super().starts()
        paths = {path.name: path for path in self.regions}
        for row in islice((row for row in self.setting.relatives if row.path in paths), _WARM_STARTS):
            path = paths[row.path]
            yield Candidate(Point(path, self.regions[path].nearest(Schedule.from_json(row.schedule))), "warm start")

    def ask(self) -> Shortlist | None:
        if shortlist := super().ask():
            self._under_way.append(shortlist.candidates[0].point)
        return shortlist

    def tell(self, point: Point, row: Row | None) -> None:
        super().tell(point, row)
        if row and row.trial not in self._trials:
            self._overdraft = max(0, self._overdraft - _ATTEMPTS)
        if point.path in self.regions:
            self._rows[point] = row if row and row.ok else None
            if row and row.ok and point.schedule in self.regions[point.path]:
                self._trials.setdefault(row.trial, Trial(point, row))
                if point not in self._bounds and (bound := logged_bound(row)) is not None:  # From an earlier run.
                    self._bounds[point] = bound

    def screened(self, shortlist: Shortlist, estimates: Mapping[Point, Estimate]) -> None:
        super().screened(shortlist, estimates)
        self._overdraft += len(self._trials) > _LONG
        self._passed_over += shortlist.candidates
        self._misses = 0 if shortlist.pick(estimates) else self._misses + 1
        self._under_way.remove(shortlist.candidates[0].point)
        self._bounds |= {point: log_bound(estimate) for point, estimate in estimates.items()}

    def propose(self) -> Shortlist | None:
        ranked = best_first(list(self._trials.values()))
        paths = paths_in_turn(self.regions, ranked, next(self._turns), self.rng)
        proposals = (self._on_path(path, ranked) for path in paths)
        if (shortlist := next(filter(None, proposals), None)) or not self.told:
            return shortlist  # Until the first result is in, a blind guess would waste a trial.
        return super().propose() or self.first_untaken(iter(self._passed_over))

    def _on_path(self, path: Path, ranked: list[Trial]) -> Shortlist | None:
        # What works on one path is a good guess for another.
        fitted = ((self.regions[path].nearest(point.schedule), row.trial) for point, row in ranked[:1])
        transplant = self.first_untaken(Candidate(Point(path, own), "search", parent) for own, parent in fitted)
        if transplant or mirrors(path, ranked):
            return transplant
        parents = best_first([trial for trial in ranked if trial.point.path == path])[:_PARENTS]
        ceiling = self._ceiling(*parents[0]) + self._misses * _SLACK if parents else inf
        if seed := self.first_untaken(self._seeds[path]):
            return replace(seed, ceiling=ceiling)
        return self._vary(parents, ceiling) if parents else None

    @_one_thread
    def _vary(self, parents: list[Trial], ceiling: float) -> Shortlist | None:
        best = parents[0].point
        codes, places = self._variations[best.path].around(self._codes([p for p, _ in parents]), self._generator)
        # Once the best schedules' neighbours are used up, only bolder changes give new code at the usual price.
        is_bold = self._overdraft > 0
        ceiling = inf if is_bold else ceiling
        chosen, changed = list[Candidate](), set[int]()
        for at in np.argsort(-self._promise(codes, best, is_bold), kind="stable"):
            # A candidate is estimated only if those before it were pruned, so it must share none of their changes.
            changes = set(codes[at].tolist()).difference(self._code(best).tolist())
            if changed.isdisjoint(changes):
                point = self._encoding.point(best.path, codes[at])
                if point not in self.taken and self._bounds.get(point, 0) <= ceiling:
                    chosen.append(Candidate(point, "search", parents[places[at]].row.trial))
                    changed |= changes
            if len(chosen) == _SHORTLIST:
                break
        return Shortlist(tuple(chosen), ceiling) if chosen else None

    def _ceiling(self, best: Point, row: Row) -> float:
        """The looser the bound proved for the best trial, the less it is trusted to prune."""
        bound = self._bounds.get(best, inf)
        return bound + (max(_SLACK, (log(work(row)) - bound) / 2) if row.packets or row.issue_cycles else 2 * _SLACK)

    def _promise(self, codes: np.ndarray, best: Point, is_bold: bool) -> np.ndarray:
        """The gain to be expected from compiling each of `codes`."""
        observed = self._observations(best)
        self._model.learn(self._codes(list(observed)), np.array(list(observed.values())), self._code(best))
        tried = [*observed, *self._under_way]
        rows = [self._rows.get(point) for point in tried]
        is_new = novelty(self._encoding, codes, self._codes(tried), rows, self._code(best))
        return self._model.gains(codes, self._codes(self._under_way)) * is_new ** (16 if is_bold else 2)

    def _observations(self, best: Point) -> dict[Point, float]:
        """How far each point is behind its path's winner: measured, or for what was pruned, going by the bounds."""
        trials = self._trials.values()
        leaders = {path: winner([row for p, row in trials if p.path == path]) for path in {p.path for p, _ in trials}}
        least = self._bounds.get(best)
        behind = {
            point: max(0.0, bound - least)
            for point, bound in self._bounds.items()
            if least is not None and point.path == best.path
        }
        for point, row in self._rows.items():
            behind[point] = max(0.0, shortfall(row, leaders.get(point.path, row))) if row else _FAILURE
        if len(behind) <= _MEMORY:
            return behind
        # The latest failures and pruned points are kept too, or the model would go back to them.
        leading = dict.fromkeys([best, *sorted(behind, key=behind.__getitem__)[: _MEMORY // 2]])
        latest = [point for point in behind if point not in leading][-_MEMORY // 2 :]
        return {point: behind[point] for point in (*leading, *latest)}

    def _codes(self, points: list[Point]) -> np.ndarray:
        return np.array([self._code(point) for point in points], int).reshape(-1, len(self._encoding.names))
