"""What the schedule choices do to the cost."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.views.analysis.searches import Search
from workbench.views.wording import value_text

_RIDGE = 0.5  # In trials: a value that was seen only once gets two thirds of its apparent effect.
_MOST_VALUES = 32  # Numbers with more than this are fitted in that many bands.


def varied(search: Search) -> list[str]:
    """The choices, `path` among them, that differ between valid trials."""
    return [name for name in ("path", *search.choices) if search.explored[name].nunique() > 1]


def importance(search: Search) -> pd.DataFrame:
    """For each choice, its `share` of the variance in log cost and its value in the `best` trial, greatest first.

    The effects are fitted together, so a choice gets no credit for the company that a guided search gave it.
    What the shares leave over is due to choices acting together, or to noise.
    """
    names, costs = varied(search), np.log(search.explored[search.cost].to_numpy(float))
    if not names or np.ptp(costs) == 0:
        return pd.DataFrame({"share": [], "best": []})
    costs -= costs.mean()
    parts = _effects([_codes(search.explored[name]) for name in names], costs)
    effects, explained = parts.var(1), 1 - np.var(costs - parts.sum(0)) / np.var(costs)
    best = [value_text(search.explored[name].iloc[0]) for name in names]
    shares = explained * effects / (effects.sum() or 1)
    return pd.DataFrame({"share": shares, "best": best}, names).sort_values("share", ascending=False, kind="stable")


def least_costs(search: Search, x: str | None = None, y: str | None = None) -> pd.DataFrame:
    """The least cost at each pair of values, with `x` as columns. A choice left out is the next most important."""
    known = ["path", *search.choices]
    for name in (x, y):
        if name is not None and name not in known:
            raise WorkbenchError(f"{search.title} has no choice {name!r}. Its choices are {', '.join(known)}.")
    if x is not None and x == y:
        raise WorkbenchError(f"A heat map needs two different choices, not {x} twice.")
    by_importance = [] if x and y else list(importance(search).index) or varied(search)
    rest = (name for name in by_importance if name not in (x, y))
    if (x := x or next(rest, None)) is None or (y := y or next(rest, None)) is None:
        return pd.DataFrame()
    table = search.explored.groupby([y, x], dropna=False, sort=False)[search.cost].min().unstack()
    return table.iloc[_in_order(table.index), _in_order(table.columns)]


def _codes(values: pd.Series) -> np.ndarray:
    """A number from 1 for each value or band of values, and 0 where a path lacks the choice."""
    codes, distinct = pd.factorize(values, sort=pd.api.types.is_numeric_dtype(values))
    return codes * min(len(distinct), _MOST_VALUES) // len(distinct) + 1


def _effects(choices: Sequence[np.ndarray], costs: np.ndarray) -> np.ndarray:
    """A ridge regression on each choice's values, solved from tables of counts. Gives each one's part of each cost."""
    sizes = [codes.max() + 1 for codes in choices]
    sized = list(zip(choices, sizes, strict=True))
    together = np.block([[np.bincount(a * n + b, None, m * n).reshape(m, n) for b, n in sized] for a, m in sized])
    totals = np.concatenate([np.bincount(codes, costs) for codes in choices])
    # Effects are taken about each choice's mean, so one that a path lacks takes no credit for the path.
    centring = np.zeros(together.shape)
    for start, (codes, size) in zip(np.cumsum([0, *sizes]), sized, strict=False):
        counts, own = np.bincount(codes)[1:], slice(start + 1, start + size)
        centring[own, own] = np.eye(size - 1) - counts / counts.sum()
    normal = centring.T @ together @ centring + _RIDGE * np.eye(len(totals))
    weights = np.split(centring @ np.linalg.solve(normal, centring.T @ totals), np.cumsum(sizes[:-1], dtype=int))
    return np.array([own[codes] for own, codes in zip(weights, choices, strict=True)])


def _in_order(values: Sequence[object]) -> list[int]:
    def rank(at: int) -> tuple[bool, bool, object]:
        value = values[at]
        return pd.isna(value), isinstance(value, str), 0 if pd.isna(value) else value

    return sorted(range(len(values)), key=rank)
