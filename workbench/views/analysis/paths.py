"""Which instruction-set path does best."""

from collections.abc import Iterable

import pandas as pd

from workbench.views.analysis.searches import Search


def leaders(search: Search) -> pd.DataFrame:
    """Each path's best trial, the winner first."""
    return search.ranked.drop_duplicates("path")


def contenders(search: Search) -> pd.DataFrame:
    """The leaders and any code from elsewhere, as `name`, `path` and `cost`.

    Where such code has no cost with memory, all are compared on `issue_cycles`. `attrs["unit"]` says which.
    """
    own, others = leaders(search), search.yardsticks
    is_partial = others[search.cost].isna().any()
    rows = pd.concat([own.assign(name=own["path"]), others.assign(name=others["label"], path="")])
    table = rows[["name", "path"]].assign(cost=rows["issue_cycles" if is_partial else search.cost]).dropna()
    table.attrs["unit"] = "modelled cycles with ideal memory" if is_partial else search.unit
    return table


def hardware_floor(search: Search) -> tuple[float, str] | None:
    """The fewest cycles that any schedule could take, and what sets them. Only models state it."""
    if "floor_cycles" not in search.ranked or search.ranked["floor_cycles"].isna().all():
        return None
    winner = search.ranked.iloc[0]
    return (winner["floor_cycles"], winner["floor_limit"]) if winner["floor_cycles"] > 0 else None


def winning_paths(searches: Iterable[Search]) -> pd.DataFrame:
    """For each search, the `path` that wins, and its `margin`: the `runner_up` path's cost over its own."""
    rows = []
    for search in searches:
        best = leaders(search)
        paths, costs = list(best["path"]), list(best[search.cost])
        outcome = {"path": paths[0]} if paths else {}
        if len(paths) > 1:
            outcome |= {"runner_up": paths[1], "margin": costs[1] / costs[0]}
        place = {"workload": search.name, "target": search.first["target"], "source": search.source}
        place["recorded"] = search.trials["recorded"].iloc[-1]
        rows.append(place | outcome)
    return pd.DataFrame(rows, columns=["workload", "target", "source", "recorded", "path", "runner_up", "margin"])
