"""Figures and failures in words, the same in every view."""

import textwrap
from collections.abc import Callable

import pandas as pd

from workbench.errors import WorkbenchError

NO_TRIALS = "No trials yet."


def amount(column: str) -> Callable[[float], str]:
    """How to write a value of a column."""
    return duration if column == "seconds" else count


def count(value: float) -> str:
    return f"{value:,.0f}"


def brief(value: float) -> str:
    scale, prefix = next(((s, p) for s, p in ((1e9, " G"), (1e6, " M"), (1e3, " k")) if value >= s), (1, ""))
    return f"{value / scale:.4g}{prefix}"


def duration(seconds: float) -> str:
    scale, unit = next(((s, u) for s, u in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if seconds >= s), (1e-9, "ns"))
    return f"{seconds / scale:.4g} {unit}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def value_text(value: object) -> str:
    """A choice's value. A column with gaps turns whole numbers into floats."""
    if pd.isna(value):
        return "–"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def none_valid(failed: pd.DataFrame) -> str:
    statuses = ", ".join(f"{number:,} × {status}" for status, number in failed["status"].value_counts().items())
    return f"No valid trial: {statuses}." if statuses else "No schedule has a cost to show."


def shortened(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def wrapped(text: str, width: int, lines: int = 3) -> str:
    return textwrap.fill(text, width, max_lines=lines, placeholder=" …", break_on_hyphens=False)


def sentence(error: BaseException) -> str:
    return str(error) if isinstance(error, WorkbenchError) else f"That failed with {type(error).__name__}: {error}"
