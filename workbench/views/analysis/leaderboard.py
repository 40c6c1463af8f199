"""A search's trials, filtered and sorted. A filter is matched, never evaluated."""

import operator
import re

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.views.analysis.searches import Search

_COMPARISONS = {
    "<=": operator.le, ">=": operator.ge, "!=": operator.ne, "==": operator.eq,
    "=": operator.eq, "<": operator.lt, ">": operator.gt,
}  # fmt: skip
_CONDITION = re.compile(rf"(\w+)\s*({'|'.join(_COMPARISONS)})\s*(\S*)|(\S+)")
_WORDED = ("path", "status", "origin", "message", "label")
_FIGURES = ("seconds", "cycles", "issue_cycles", "packets", "stall_cycles", "memory_cycles", "spills", "code_bytes")


def sort_keys(search: Search) -> list[str]:
    figures = [name for name in _FIGURES if name in search.trials and search.trials[name].notna().any()]
    return list(dict.fromkeys(["rank", "trial", "path", "status", *figures, *search.choices]))


def standings(search: Search, conditions: str = "", by: str = "rank", descending: bool = False) -> pd.Series:
    """The rank of each trial that meets every condition. A condition is like `rows>=4`, or a word to look for."""
    trials = search.trials.assign(rank=pd.Series(range(1, len(search.ranked) + 1), search.ranked.index, "Int64"))
    keep = pd.Series(True, trials.index)
    for name, sign, value, word in _CONDITION.findall(conditions):
        keep &= _mentions(trials, word) if word else _meets(trials, name, sign, value)
    keys = trials.loc[keep, by]
    keys = keys.astype("string") if keys.dtype == object else keys
    return trials["rank"].loc[keys.sort_values(ascending=not descending, kind="stable").index]


def _mentions(trials: pd.DataFrame, word: str) -> pd.Series:
    found = [trials[name].str.contains(word, case=False, regex=False) for name in _WORDED]
    return pd.concat(found, axis=1).any(axis=1)


def _meets(trials: pd.DataFrame, name: str, sign: str, value: str) -> pd.Series:
    if name not in trials:
        raise WorkbenchError(f"There is no column {name!r} to filter on. Use a choice, or a column of study.df.")
    column, compare = trials[name], _COMPARISONS[sign]
    if pd.api.types.is_bool_dtype(column) or not pd.api.types.is_numeric_dtype(column):
        return compare(column.astype("string").str.lower(), value.lower()).fillna(False).astype(bool)
    try:
        return compare(column.astype(float), float(value))
    except ValueError:
        raise WorkbenchError(f"{name} holds numbers, and {value!r} is not one.") from None
