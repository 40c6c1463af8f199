"""Trials on a Dask cluster. Each of its threads keeps a disposable worker, so an LLVM abort spares Dask's own."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar
from weakref import WeakSet

from workbench.errors import WorkbenchError
from workbench.trial.pool import Pool
from workbench.trial.worker import Worker

T = TypeVar("T")

_CONNECT_TIMEOUT = 10  # Seconds.
_own = threading.local()


class ClusterError(WorkbenchError):
    """A cluster that cannot be reached, or lacks what a study needs."""


class ClusterPool(Pool):
    def __init__(self, cluster: Any) -> None:
        """`cluster` is a client, which stays open, or anything that a client connects to."""
        try:
            from distributed import Client
        except ImportError:
            raise ClusterError("A cluster needs Dask: run `pip install distributed`.") from None
        self._is_borrowed = isinstance(cluster, Client)
        try:
            self._client = (
                cluster if self._is_borrowed else Client(cluster, timeout=_CONNECT_TIMEOUT, set_as_default=False)
            )
            self._client.wait_for_workers(1, _CONNECT_TIMEOUT)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise ClusterError(f"There is no Dask scheduler with a worker at {cluster}: {error}") from error
        workers = self._client.scheduler_info(n_workers=-1)["workers"].values()
        self.size = sum(worker["nthreads"] for worker in workers)
        self._holders: dict[str, list[float]] = {}
        for worker in workers:
            for device, count in worker["resources"].items():
                self._holders.setdefault(device, []).append(count)
        self._futures: WeakSet[Future[Any]] = WeakSet()

    def holds(self, device: str) -> bool:
        return self._holders.get(device) == [1]

    def submit(self, task: Callable[[Worker], T], device: str | None = None) -> Future[T]:
        if device and not self.holds(device):
            raise ClusterError(
                f"Exactly one of the cluster's workers must hold {device}, so that it runs one timing at a time. "
                f'Start that one with --resources "{device}=1".'
            )
        executor = self._client.get_executor(pure=False, resources={device: 1} if device else None)
        future = executor.submit(_lend, task)
        self._futures.add(future)
        return future

    def close(self) -> None:
        for future in list(self._futures):
            future.cancel()
        if not self._is_borrowed:
            self._client.close()


def _lend(task: Callable[[Worker], T]) -> T:
    if not hasattr(_own, "worker"):
        _own.worker = Worker()
    return task(_own.worker)
