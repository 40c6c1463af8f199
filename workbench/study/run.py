"""A tuning call under way, in the caller's thread or in the background."""

import sys
import threading
from collections.abc import Callable

from workbench.study.driver import Stopped


class Run:
    """Starts `work`, which must raise `Stopped` soon after `stop` is set."""

    def __init__(self, work: Callable[[], None], stop: threading.Event, background: bool) -> None:
        self.error: Exception | None = None
        self.finished = threading.Event()
        self._stop = stop
        self._thread = threading.current_thread()
        if background:
            self._thread = threading.Thread(target=self._perform, args=(work,), name="workbench tuning", daemon=True)
            self._thread.start()
        else:
            self._perform(work)
            self.wait()

    def stop(self) -> None:
        self._stop.set()
        if threading.current_thread() is not self._thread:  # A callback would wait for itself.
            self.finished.wait()

    def wait(self, timeout: float | None = None) -> None:
        self.finished.wait(timeout)
        if self.error:
            raise self.error

    def _perform(self, work: Callable[[], None]) -> None:
        try:
            work()
        except Stopped:
            pass
        except KeyboardInterrupt:
            self._stop.set()
            print("Interrupted. The finished trials are kept; with a log, the same call resumes.", file=sys.stderr)
        except Exception as error:
            self.error = error
        finally:
            self.finished.set()
