"""Where trials run: disposable workers on this machine, unless a cluster is given."""

import queue
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self

from workbench.trial.worker import Worker


class Pool(ABC):
    size: int  # Tasks that can run at once.

    @abstractmethod
    def submit[T](self, task: Callable[[Worker], T], device: str | None = None) -> Future[T]:
        """Lends `task` a worker, on a machine that holds `device`. The task does its risky steps through it."""

    @abstractmethod
    def close(self) -> None:
        """Abandons unfinished tasks, without waiting for them."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class LocalPool(Pool):
    def __init__(self, size: int) -> None:
        self.size = size
        self._threads = ThreadPoolExecutor(size, "workbench")
        self._workers = [Worker() for _ in range(size)]
        self._idle: queue.LifoQueue[Worker] = queue.LifoQueue()  # The last one used has the warmest caches.
        for worker in self._workers:
            self._idle.put(worker)

    def submit[T](self, task: Callable[[Worker], T], device: str | None = None) -> Future[T]:
        return self._threads.submit(self._lend, task)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        with ThreadPoolExecutor(self.size) as closers:  # On threads, where Ctrl-C cannot leave the job half done.
            list(closers.map(Worker.close, self._workers))

    def _lend[T](self, task: Callable[[Worker], T]) -> T:
        worker = self._idle.get()
        try:
            return task(worker)
        finally:
            self._idle.put(worker)
