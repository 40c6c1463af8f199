import time
from pathlib import Path

import psutil
import pytest

CHECKOUT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def checkout():
    return CHECKOUT


@pytest.fixture(scope="session")
def shared():
    """Outside reference material, which is not part of the repository."""
    folder = CHECKOUT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference material in ../shared")
    return folder


@pytest.fixture(scope="session")
def eventually():
    """Waits for a condition to hold, and says whether it did."""

    def wait(condition, patience=60):
        deadline = time.monotonic() + patience
        while not (held := condition()) and time.monotonic() < deadline:
            time.sleep(0.02)
        return held

    return wait


@pytest.fixture(scope="session")
def has_ended(eventually):
    def ended(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    return lambda pid: eventually(lambda: ended(pid))
