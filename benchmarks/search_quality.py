"""How near a short guided search comes to a long one, and how it fares against random search. Costs are modelled."""

import hashlib
import pickle
import threading
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import exp, inf
from pathlib import Path
from typing import Any

import numpy as np

import workbench as wb
from workbench import kernels
from workbench.log.row import Row
from workbench.log.store import Log
from workbench.search.winner import shortfall, winner
from workbench.study.driver import Driver
from workbench.study.machinery import Machinery
from workbench.study.plan import STRATEGIES, Plan
from workbench.trial.attempt import Request
from workbench.trial.bench import set_up
from workbench.trial.pool import LocalPool
from workbench.trial.toolchain import toolchain
from workbench.trial.worker import TIMEOUT, Worker

# Moderate shapes. The image outgrows Hexagon's L2, so there the winner waits for memory and packets decide.
CASES = {"sobel3x3": (288, 1920), "dense": (49, 128, 128), "depthwise3x3": (28, 128), "hamming": (48, 48, 32)}
SHORT = 32


@dataclass
class Remembering:
    """A worker that does nothing twice. On a model, a schedule always gives the same result."""

    worker: Worker
    folder: Path

    def call(self, function: Callable[..., Any], *arguments: Any, timeout: float) -> Any:
        subject = arguments
        if isinstance(request := arguments[0], Request):
            subject = (request.workload, request.bench.target, request.path, request.schedule)
            arguments = (replace(request, known=frozenset()),)  # The search itself drops a duplicate.
        workload, target, path, schedule = subject
        key = f"{toolchain()} {function.__name__} {workload.fingerprint} {target.name} {path} {schedule.to_json()}"
        file = self.folder / hashlib.sha256(key.encode()).hexdigest()
        if not file.exists():
            draft = file.with_suffix(f".{threading.get_native_id()}")
            draft.write_bytes(pickle.dumps(self.worker.call(function, *arguments, timeout=timeout)))
            draft.replace(file)
        return pickle.loads(file.read_bytes())


class RememberingPool(LocalPool):
    def __init__(self, size: int, folder: Path) -> None:
        super().__init__(size)
        self._folder = folder

    def submit(self, task: Callable[[Any], Any], device: str | None = None) -> Future[Any]:
        return super().submit(lambda worker: task(Remembering(worker, self._folder)))


def search(driver: Driver, workload: wb.Workload, target: str, strategy: str, trials: int, seed: int) -> list[Row]:
    """The rows of a search from an empty log."""
    plan, log = Plan([workload], trials, seed, STRATEGIES[strategy], {}, None, False, False, None, Machinery()), Log()
    plan.carry_out(plan.spaces([set_up(target, None)]), log, driver)
    return log.rows()


def gaps(rows: list[Row], trials: int, best: Row) -> list[float]:
    """The factor by which the winner is behind `best`, after each trial."""
    so_far = ([row for row in rows[: done + 1] if row.ok] for done in range(trials))
    return [exp(max(0, shortfall(winner(valid), best))) if valid else inf for valid in so_far]


def report(cases: list[str], targets: list[str], options: Namespace, folder: Path) -> None:
    seeds, long, random = range(options.seeds), options.long, options.random
    print(f"Medians over {len(seeds)} seeds of the gap to the winner of {options.long_seeds} × {long} guided trials.")
    print(
        f"`share` is the most trials needed to reach what random search has after 8 to {random}, as a share of those."
    )
    titles = ("default", f"{SHORT} trials", "worst seed", f"{random} random", "share", "failed")
    print(" " * 28 + "".join(f"{title:>11}" for title in titles))
    folder.mkdir(parents=True, exist_ok=True)
    for case, target in product(cases, targets):
        with RememberingPool(options.workers, folder) as pool:
            workload = getattr(kernels, case)(*CASES.get(case, ()))
            run = partial(search, Driver(pool, TIMEOUT, threading.Event()), workload, target)
            rows = [row for seed in range(options.long_seeds) for row in run("guided", long, seed)]
            best = winner([row for row in rows if row.ok])
            guided = np.array([gaps(run("guided", SHORT, seed), SHORT, best) for seed in seeds])
            drawn = np.array([gaps(run("random", random, seed), random, best) for seed in seeds])
        ours, theirs = np.median(guided, 0), np.median(drawn, 0)
        share = max((np.sum(ours > theirs[trials - 1]) + 1) / trials for trials in range(8, random + 1))
        print(
            f"{case:14}{target:14}{ours[0]:11.3f}{ours[-1]:11.3f}{guided[:, -1].max():11.3f}{theirs[-1]:11.3f}"
            f"{share:11.2f}{np.mean([not row.ok for row in rows]):11.1%}",
            flush=True,
        )
