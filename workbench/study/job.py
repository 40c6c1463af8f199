"""The work that a pool is given for one trial."""

import time
from dataclasses import dataclass, field, replace

from workbench.compiler.build import estimate
from workbench.compiler.code import Code, Estimate
from workbench.language.workload import Workload
from workbench.search.shortlist import Candidate, Point, Shortlist
from workbench.trial.attempt import PRUNED, REFUSED, Request, Result, attempt, failure, in_worker
from workbench.trial.bench import Bench
from workbench.trial.worker import Worker


@dataclass
class Outcome:
    candidate: Candidate
    result: Result
    estimates: dict[Point, Estimate] = field(default_factory=dict)
    refused: list[Point] = field(default_factory=list)


@dataclass(frozen=True)
class Job:
    workload: Workload
    bench: Bench
    shortlist: Shortlist
    screened: bool = False  # Whether to estimate the candidates first. If not, there is only one.
    known: frozenset[str] = frozenset()
    code: Code | None = None

    def run(self, worker: Worker, timeout: float) -> Outcome:
        started, outcome = time.monotonic(), Outcome(self.shortlist.candidates[0], Result(PRUNED))
        if not self.screened or self._screen(outcome, worker, timeout):
            request = Request(self.workload, self.bench, *outcome.candidate.point, self.known, self.code)
            outcome.result = in_worker(worker, attempt, request, timeout=timeout)
        outcome.result = replace(outcome.result, duration=time.monotonic() - started)
        return outcome

    def _screen(self, outcome: Outcome, worker: Worker, timeout: float) -> bool:
        """Picks a candidate, and says whether it is worth compiling. One that breaks the compiler is the outcome."""
        for candidate in self.shortlist.candidates:
            try:
                outcome.estimates[candidate.point] = worker.call(
                    estimate, self.workload, self.bench.target, *candidate.point, timeout=timeout
                )
            except Exception as error:
                outcome.candidate, outcome.result = candidate, failure(error)
                if outcome.result.status != REFUSED:
                    return False
                outcome.refused.append(candidate.point)
            else:
                if self.shortlist.accepts(outcome.estimates[candidate.point]):
                    break
        picked = self.shortlist.pick(outcome.estimates)
        outcome.candidate = picked or outcome.candidate
        return picked is not None
