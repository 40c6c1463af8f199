"""Locks between processes, so that nothing is timed while other work competes with it."""

import struct
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from zlib import crc32

# A lock is one byte of a file that every Linux system has and nobody locks. The kernel frees it when its holder dies,
# so there is never a stale lock, or a lock file to clear away.
_FILE = "/dev/full"
_FLOCK = struct.Struct("hhqqi4x")
_held = threading.local()


class _Lock:
    def __init__(self, name: str) -> None:
        self._offset = crc32(f"workbench {name}".encode())

    def __enter__(self) -> _Lock:
        self._file = open(_FILE, "r+b", buffering=0) if sys.platform == "linux" else None
        return self

    def __exit__(self, *_: object) -> None:
        if self._file:
            self.set("F_UNLCK")  # Closing would not be enough while a forked child has the file too.
            self._file.close()

    def set(self, kind: str) -> None:
        if self._file:
            import fcntl

            fcntl.fcntl(self._file, fcntl.F_OFD_SETLKW, _FLOCK.pack(getattr(fcntl, kind), 0, self._offset, 1, 0))


@contextmanager
def exclusive(name: str) -> Iterator[None]:
    """Keeps out every other thread and process on this machine that asks for `name`."""
    with _Lock(name) as lock:
        lock.set("F_WRLCK")
        yield


@contextmanager
def busy() -> Iterator[None]:
    """Marks work that would disturb a timing on this machine. Any number can be busy at once."""
    if getattr(_held, "lock", None):
        yield
        return
    with _Lock("machine") as lock:
        _share(lock)
        _held.lock = lock
        try:
            yield
        finally:
            _held.lock = None


@contextmanager
def alone() -> Iterator[None]:
    """Waits until nobody else is busy, and keeps it so. It may be used inside `busy`."""
    own = getattr(_held, "lock", None)
    if own:
        own.set("F_UNLCK")  # Two that waited while busy would wait for each other.
    try:
        with exclusive("queue"), exclusive("machine"):
            yield
    finally:
        if own:
            _share(own)


def _share(lock: _Lock) -> None:
    with exclusive("queue"):  # New work waits behind a timing, which could otherwise wait for ever.
        lock.set("F_RDLCK")
