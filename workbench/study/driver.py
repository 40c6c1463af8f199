"""Keeps a pool busy, and hands back outcomes in the order that they were asked for.

That order is what makes a seed give the same trials, whichever worker finishes first.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

from workbench.compiler.code import Code
from workbench.study.job import Job, Outcome
from workbench.trial.attempt import Result, in_worker, measure
from workbench.trial.bench import Bench
from workbench.trial.pool import Pool
from workbench.trial.worker import Worker

_ATTENTION = 0.05  # Seconds between looks at the stop signal.


class Stopped(Exception):
    """The user asked the run to stop."""


class Lane(Protocol):
    """A stream of jobs, each of which may depend on the outcomes told so far."""

    def ask(self) -> Job | None: ...

    def tell(self, job: Job, outcome: Outcome) -> None: ...


@dataclass
class _Flight:
    lane: Lane
    job: Job
    future: Future[Outcome]

    @property
    def is_complete(self) -> bool:
        future = self.future
        return future.done() and not (future.cancelled() or future.exception() or future.result().result.untimed)

    def land(self) -> None:
        self.lane.tell(self.job, self.future.result())


@dataclass(frozen=True)
class Driver:
    pool: Pool
    timeout: float
    stop: threading.Event

    def run(self, lanes: Iterable[Lane]) -> None:
        """However a run ends, by a stop or a lost device too, each outcome that is complete reaches its lane."""
        flights: deque[_Flight] = deque()
        try:
            self._fly(deque(lanes), flights)
        finally:
            for flight in flights:
                if flight.is_complete:
                    flight.land()

    def call[T](self, function: Callable[..., T], *arguments: Any, device: str | None = None, trials: int = 1) -> T:
        """`function(*arguments)` in a worker, with the time allowed for that many trials."""
        return self._result(self.submit(function, *arguments, device=device, trials=trials))

    def submit[T](
        self, function: Callable[..., T], *arguments: Any, device: str | None = None, trials: int = 1
    ) -> Future[T]:
        """As `call`, without waiting."""
        return self.pool.submit(partial(_call, function, arguments, self.timeout * trials), device)

    def _fly(self, waiting: deque[Lane], flights: deque[_Flight]) -> None:
        at_once = max(2, self.pool.size // 2)  # Few, so that each worker's caches stay warm.
        while waiting or flights:
            if waiting and len({flight.lane for flight in flights}) < at_once:
                self._launch(waiting.popleft(), flights)
                continue
            if self._result(flights[0].future).result.untimed:
                self._time(flights)
            flight = flights.popleft()
            flight.land()
            self._launch(flight.lane, flights)

    def _launch(self, lane: Lane, flights: deque[_Flight]) -> None:
        while not self.stop.is_set() and (job := lane.ask()):
            flights.append(_Flight(lane, job, self.pool.submit(partial(job.run, timeout=self.timeout))))
        self._heed()

    def _time(self, flights: Iterable[_Flight]) -> None:
        """Lets all other work finish, then times what was compiled, one at a time."""
        outcomes = [(flight, self._result(flight.future)) for flight in flights]
        for flight, outcome in outcomes:
            if code := outcome.result.untimed:
                bench = flight.job.bench
                timed = self._result(self.pool.submit(partial(_measure, code, bench, self.timeout), bench.device))
                outcome.result = replace(timed, duration=outcome.result.duration + timed.duration)

    def _result[T](self, future: Future[T]) -> T:
        while not wait([future], _ATTENTION).done:
            self._heed()
        return future.result()

    def _heed(self) -> None:
        if self.stop.is_set():
            raise Stopped


def _call[T](function: Callable[..., T], arguments: tuple[Any, ...], timeout: float, worker: Worker) -> T:
    return worker.call(function, *arguments, timeout=timeout)


def _measure(code: Code, bench: Bench, timeout: float, worker: Worker) -> Result:
    return in_worker(worker, measure, code, bench, timeout=timeout)
