"""The program that a worker runs: pickled calls come in on standard input, and answers go out on standard output."""

import gc
import os
import pickle
import queue
import shutil
import signal
import sys
import tempfile
import threading
import traceback
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

# A compile keeps most of what it allocates until it ends, so frequent collections would walk its graphs for nothing.
_COLLECTION_THRESHOLDS = (200_000, 2, 2)


def kill_family(leader: int) -> None:
    """Ends a worker, and with it the simulators and linkers that it started."""
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            os.kill(leader, signal.SIGTERM)
        else:
            os.killpg(leader, signal.SIGKILL)


def _leave(folder: Path) -> None:
    # Renamed first, so that a trial still under way can add nothing to it.
    with suppress(OSError):
        shutil.rmtree(folder.rename(folder.with_suffix(".gone")), ignore_errors=True)
    kill_family(os.getpid())


def _listen(requests: int, calls: queue.SimpleQueue[bytes], folder: Path) -> None:
    """Input ends when the parent does, even by SIGKILL. Reading it on a thread notices that in mid-trial."""
    with suppress(EOFError, pickle.UnpicklingError), os.fdopen(requests, "rb") as stream:
        while True:
            calls.put(pickle.load(stream))
    _leave(folder)


def _answer(call: bytes) -> bytes:
    try:
        function, arguments = pickle.loads(call)
        return pickle.dumps((function(*arguments), None))
    except Exception as error:
        error.add_note(traceback.format_exc())
        return pickle.dumps((None, error))


def serve(folder: Path) -> NoReturn:
    # The pipes move to private descriptors, where nothing that a library or a tool prints or reads can touch them.
    requests, answers = os.dup(0), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    gc.set_threshold(*_COLLECTION_THRESHOLDS)
    folder.mkdir(mode=0o700)
    tempfile.tempdir = os.environ["TMPDIR"] = str(folder)
    calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, calls, folder)).start()
    while True:
        answer = _answer(calls.get())
        with suppress(BrokenPipeError):
            pickle.dump(answer, answers)
            answers.flush()


if __name__ == "__main__":
    serve(Path(sys.argv[1]))
