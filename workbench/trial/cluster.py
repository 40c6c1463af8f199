"""Trials on a Dask cluster. Each of its threads keeps a disposable worker, so an LLVM abort spares Dask's own."""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any

from workbench.errors import WorkbenchError
from workbench.trial.pool import Pool
from workbench.trial.worker import Worker

_CONNECT_TIMEOUT = 10  # Seconds.
_COLLECTORS = 4  # Threads that fetch results, oldest first.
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
        self._pending: set[Any] = set()
        self._collectors = ThreadPoolExecutor(_COLLECTORS, "workbench")

    def holds(self, device: str) -> bool:
        return self._holders.get(device) == [1]

    def submit[T](self, task: Callable[[Worker], T], device: str | None = None) -> Future[T]:
        if device and not self.holds(device):
            raise ClusterError(
                f"Exactly one of the cluster's workers must hold {device}, so that it runs one timing at a time. "
                f'Start that one with --resources "{device}=1".'
            )
        remote = self._client.submit(_lend, task, pure=False, resources={device: 1} if device else None)
        self._pending.add(remote)
        return self._collectors.submit(self._collect, remote)

    def close(self) -> None:
        self._collectors.shutdown(wait=False, cancel_futures=True)
        if self._client.status == "running":
            self._client.cancel(list(self._pending))
        if not self._is_borrowed:
            self._client.close()

    def _collect(self, remote: Any) -> Any:
        from distributed import KilledWorker

        try:
            return remote.result()
        except (CancelledError, KilledWorker) as error:
            raise ClusterError(f"The cluster was lost. The trials recorded so far are safe. ({error})") from error
        finally:
            self._pending.discard(remote)


def _lend[T](task: Callable[[Worker], T]) -> T:
    if not hasattr(_own, "worker"):
        _own.worker = Worker()
    return task(_own.worker)
