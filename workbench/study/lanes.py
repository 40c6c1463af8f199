"""The streams of jobs: a search, a list that is known in advance, and code from elsewhere."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from workbench.compiler.code import Code
from workbench.errors import ScheduleError
from workbench.log.row import EXTERNAL, EXTRA, Row
from workbench.search.shortlist import Candidate, Point, Shortlist
from workbench.search.strategy import Strategy
from workbench.study.job import Job, Outcome
from workbench.study.ledger import Ledger, point_of
from workbench.targets.paths import Path
from workbench.trial.attempt import DUPLICATE, PRUNED, REFUSED, digest
from workbench.trial.external import encode

_KNOWN = 512  # Digests sent with a job, to save it measuring a duplicate. Older duplicates are dropped afterwards.
_FIRST_PATIENCE = 24  # Refusals in a row while nothing is valid, when the workload itself is the likely cause.


class Search:
    """Fills a ledger up to `budget` trials, with `window` of them under way at once.

    It learns from the log and not from its own outcomes, so it takes in an earlier run or another writer alike.
    """

    def __init__(self, ledger: Ledger, strategy: Strategy, budget: int, window: int) -> None:
        self.ledger, self.budget = ledger, budget
        self.spent = 0
        self.refusal: Outcome | None = None  # The first.
        self._patience: float = _FIRST_PATIENCE
        self._strategy, self._window = strategy, window
        self._by_binary: defaultdict[Path, dict[str, Row]] = defaultdict(dict)
        self._mark = self._in_flight = self._fruitless = 0
        self._catch_up()

    def ask(self) -> Job | None:
        if self._in_flight >= min(self._window, self.budget - self.spent) or self._fruitless >= self._patience:
            return None
        if not (shortlist := self._strategy.ask()):
            return None
        self._in_flight += 1
        known = frozenset(islice(reversed(self._by_binary[shortlist.candidates[0].point.path]), _KNOWN))
        return Job(self.ledger.workload, self.ledger.bench, shortlist, screened=True, known=known)

    def tell(self, job: Job, outcome: Outcome) -> None:
        self._in_flight -= 1
        candidate, result = outcome.candidate, outcome.result
        self._strategy.screened(job.shortlist, outcome.estimates)
        for point in outcome.refused:
            self._strategy.tell(point, None)
        self._catch_up()
        twin = self._by_binary[candidate.point.path].get(result.binary)
        if result.status == PRUNED:
            return
        if twin or result.status in (REFUSED, DUPLICATE):
            self._fruitless += 1
            self.refusal = self.refusal or outcome
            self._strategy.tell(candidate.point, twin)
        else:
            self._fruitless = 0
            self.ledger.record(outcome, self.budget)
            self._catch_up()

    def conclude(self, is_limited: bool) -> None:
        """If every schedule was refused, blames the user's limits, or without any leaves a row that says why."""
        if self.refusal and not self.spent:
            result = self.refusal.result
            if is_limited:
                raise ScheduleError(f"No schedule within the given choices applies: {result.message}")
            self.ledger.record(replace(self.refusal, result=replace(result, status="compile error")), self.budget)

    def _catch_up(self) -> None:
        seen, self._mark = self._mark, self.ledger.log.mark()
        for row in map(Row._make, self.ledger.log.read(seen, self._mark, **self.ledger.key)):
            self.spent += row.origin not in EXTRA
            if row.ok and row.origin not in EXTRA:
                self._patience = self._strategy.patience
            if row.origin != EXTERNAL:
                self._strategy.tell(point_of(row), row)
            if row.binary and row.origin not in EXTRA:
                self._by_binary[Path[row.path]].setdefault(row.binary, row)


class Listed:
    """Measures each candidate that the ledger lacks."""

    def __init__(self, ledger: Ledger, candidates: Iterable[Candidate]) -> None:
        self._ledger = ledger
        done = {point_of(row) for row in ledger.rows() if row.origin != EXTERNAL}
        self._rest = (candidate for candidate in candidates if candidate.point not in done)

    def ask(self) -> Job | None:
        candidate = next(self._rest, None)
        return Job(self._ledger.workload, self._ledger.bench, Shortlist((candidate,))) if candidate else None

    def tell(self, job: Job, outcome: Outcome) -> None:
        if outcome.result.status == REFUSED:
            raise ScheduleError(outcome.result.message)
        self._ledger.record(outcome)


class External:
    """Measures one piece of code from elsewhere."""

    def __init__(self, ledger: Ledger, code: Code, label: str) -> None:
        self._ledger, self._code, self._label = ledger, code, label
        shortlist = Shortlist((Candidate(Point(code.path, code.schedule), EXTERNAL),))
        self._jobs = iter([Job(ledger.workload, ledger.bench, shortlist, code=code)])

    def ask(self) -> Job | None:
        return next(self._jobs, None)

    def tell(self, job: Job, outcome: Outcome) -> None:
        outcome.result = replace(outcome.result, binary=digest(self._code))
        self._ledger.record(outcome, label=self._label, external=encode(self._code))
