"""Reports a mistake in a definition at the user's own line."""

import linecache
import sys
from types import FrameType

from workbench.errors import KernelError

_NOT_THE_USERS = ("workbench.language", "workbench.kernels", "numpy.")


def user_line() -> str:
    """Where the code outside the language and its library stands that is running now."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").startswith(_NOT_THE_USERS):
        frame = frame.f_back
    if frame is None:
        return ""
    file, line = frame.f_code.co_filename, frame.f_lineno
    return f"\n  at {file}:{line}: {linecache.getline(file, line).strip()}"


def number_text(value: int) -> str:
    """Python refuses to print an integer of thousands of digits."""
    return str(value) if value.bit_length() <= 128 else f"about {'-' * (value < 0)}2^{value.bit_length() - 1}"


def mistake(message: str, place: str | None = None) -> KernelError:
    return KernelError(message + (user_line() if place is None else place))
