"""How a search got to its winner."""

import json

import pandas as pd

from workbench.views.analysis.searches import Search


def best_so_far(search: Search) -> pd.Series:
    """The least cost after each valid trial, by trial number."""
    return search.explored[["trial", search.cost]].set_index("trial")[search.cost].sort_index().cummin()


def ancestry(search: Search) -> pd.DataFrame:
    """The best schedule and the trials that it descends from, oldest first, with the `change` that made each."""
    columns = ["trial", "parent", "path", "origin", "schedule", search.cost]
    by_trial = search.explored[columns].set_index("trial", drop=False)
    line = list(by_trial.index[:1])
    while line and (parent := by_trial.at[line[0], "parent"]) in by_trial.index and parent not in line:
        line.insert(0, parent)
    steps = by_trial.loc[line].reset_index(drop=True)
    points = [{"path": step.path} | json.loads(step.schedule) for step in steps.itertuples()]
    return steps.assign(change=[*steps["origin"][:1], *map(changes, points[:-1], points[1:], strict=True)])


def changes(before: dict[str, object], after: dict[str, object]) -> str:
    differing = [name for name in before | after if before.get(name) != after.get(name)]
    return ", ".join(f"{name} {before.get(name, '–')}→{after.get(name, '–')}" for name in differing) or "no change"
