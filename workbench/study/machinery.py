"""Starts the workers for a run, and finds its benches."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from workbench.execution.runners import Runner
from workbench.study.driver import Driver
from workbench.targets.cores import Target
from workbench.trial.bench import Bench, device_name, set_up
from workbench.trial.cluster import ClusterError, ClusterPool
from workbench.trial.pool import LocalPool
from workbench.trial.toolchain import toolchain
from workbench.trial.worker import TIMEOUT

_MOST_WORKERS = 8  # By default. Each takes up to a few hundred megabytes.


@dataclass(frozen=True)
class Machinery:
    runner: str | Runner | None = None
    workers: int | None = None
    cluster: Any = None
    timeout: float = TIMEOUT
    stop: threading.Event = field(default_factory=threading.Event)

    @contextmanager
    def driver(self) -> Iterator[Driver]:
        local = self.cluster is None
        with LocalPool(self.workers or _default_workers()) if local else ClusterPool(self.cluster) as pool:
            yield Driver(pool, self.timeout, self.stop)

    def bench(self, target: Target, driver: Driver) -> Bench:
        if not isinstance(driver.pool, ClusterPool):
            return set_up(target, self.runner)
        device = device_name(target, self.runner)
        bench = driver.call(set_up, target.name, self.runner, device=device if driver.pool.holds(device) else None)
        if bench.toolchain != toolchain():
            raise ClusterError(
                f"The cluster has {bench.toolchain}, and this machine {toolchain()}. Install the same on both."
            )
        return bench


def _default_workers() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_WORKERS)
