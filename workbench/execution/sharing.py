"""Lets the workers on one machine compute a value once between them.

Whoever first binds a socket named after the value computes it, and hands it out for as long as it keeps it. Linux's
abstract sockets have no file, so a killed worker leaves nothing behind, and the others carry on without it.
"""

import os
import pickle
import socket
import struct
import sys
import threading
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any

_PATIENCE = 60.0  # Seconds to wait for another process, before computing the value after all.
_CREDENTIALS = struct.Struct("iII")  # Process, user and group.
_listeners: weakref.WeakSet[socket.socket] = weakref.WeakSet()


class Shared:
    """Values by name. Other processes can fetch them until this object is dropped."""

    def __init__(self, recipes: Mapping[str, Callable[[], Any]]) -> None:
        self.values: dict[str, Any] = dict.fromkeys(recipes)
        # Taking what nobody else has started comes first, so that workers split the list between them.
        for name, compute in recipes.items():
            if listener := _claim(name):
                self._provide(name, compute, listener)
        for name, compute in recipes.items():
            if self.values[name] is None:
                fetched = _fetch(name)
                self.values[name] = compute() if fetched is None else fetched

    def _provide(self, name: str, compute: Callable[[], Any], listener: socket.socket) -> None:
        try:
            value = self.values[name] = compute()
        except BaseException:
            listener.close()
            raise
        weakref.finalize(self, _stop, listener)
        threading.Thread(target=_serve, args=(listener, value), daemon=True).start()


def _address(name: str) -> str:
    # Two installations may differ in what they compute.
    return "\0workbench-" + sha256(f"{os.getuid()} {__file__} {name}".encode()).hexdigest()


def _claim(name: str) -> socket.socket | None:
    if sys.platform == "linux":
        with suppress(OSError):
            listener = socket.create_server(_address(name), family=socket.AF_UNIX)  # type: ignore[arg-type]
            _listeners.add(listener)
            return listener
    return None


def _fetch(name: str) -> Any:
    if sys.platform == "linux":
        with suppress(OSError, EOFError, pickle.UnpicklingError), socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_PATIENCE)
            connection.connect(_address(name))
            if _is_own_user(connection):
                with connection.makefile("rb") as stream:
                    return pickle.load(stream)
    return None


def _serve(listener: socket.socket, value: Any) -> None:
    with suppress(OSError), listener:
        while True:
            connection, _ = listener.accept()
            with suppress(OSError), connection, connection.makefile("wb") as stream:
                if _is_own_user(connection):
                    pickle.dump(value, stream, pickle.HIGHEST_PROTOCOL)


def _stop(listener: socket.socket) -> None:
    with suppress(OSError):
        listener.shutdown(socket.SHUT_RDWR)


def _is_own_user(connection: socket.socket) -> bool:
    """Anybody can bind or connect to an abstract socket, and a pickle must be trusted."""
    peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    return bool(_CREDENTIALS.unpack(peer)[1] == os.getuid())


def _forget_listeners() -> None:
    """A forked child has its parent's sockets, but not the threads that answer them."""
    for listener in list(_listeners):
        listener.close()


if sys.platform == "linux":
    os.register_at_fork(after_in_child=_forget_listeners)
