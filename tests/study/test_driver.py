"""The driver's bookkeeping, with jobs whose ends are scripted."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest

from workbench.execution.failures import DeviceError
from workbench.study.driver import Driver, Stopped
from workbench.study.job import Outcome
from workbench.trial.attempt import OK, Result
from workbench.trial.pool import Pool

DONE, UNTIMED, HANGS = Result(OK), Result(OK, untimed="code"), None


@dataclass
class ScriptedPool(Pool):
    ends: list  # Of each task in turn. One that hangs also stops the run, once all are submitted.
    stop: threading.Event = field(default_factory=threading.Event)
    size = 2
    hangs = False

    def submit(self, task, device=None):
        future, end = Future(), self.ends.pop(0)
        if isinstance(end, BaseException):
            future.set_exception(end)
        elif end is not HANGS:
            future.set_result(end if device else Outcome(None, end))
        self.hangs |= end is HANGS
        if self.hangs and not self.ends:
            self.stop.set()
        return future

    def close(self):
        pass


class ThreeJobs:
    def __init__(self):
        self.jobs = (SimpleNamespace(number=n, run=print, bench=SimpleNamespace(device="board")) for n in range(3))
        self.told = []

    def ask(self):
        return next(self.jobs, None)

    def tell(self, job, outcome):
        self.told.append(job.number)


@pytest.mark.parametrize(
    ("ends", "ending", "told"),
    [
        ([HANGS, DONE, DONE], Stopped, [1, 2]),
        ([DONE, DeviceError(), DONE], DeviceError, [0, 2]),
        ([KeyboardInterrupt(), DONE, UNTIMED], KeyboardInterrupt, [1]),
        ([UNTIMED, UNTIMED, UNTIMED, DONE, DeviceError()], DeviceError, [0]),
        ([UNTIMED, UNTIMED, DONE, DONE, HANGS], Stopped, [0, 2]),
    ],
)
def test_however_a_run_ends_each_complete_outcome_is_told_once(ends, ending, told):
    pool, lane = ScriptedPool(ends), ThreeJobs()
    with pytest.raises(ending):
        Driver(pool, 1, pool.stop).run([lane])
    assert lane.told == told
