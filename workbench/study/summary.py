"""A study in plain text."""

import pandas as pd

from workbench.compiler.schedule import Schedule
from workbench.study import ranking
from workbench.targets.paths import Path
from workbench.trial.toolchain import toolchain

_SEARCH = ["kernel", "params", "workload", "target", "source", "toolchain"]


def summary(trials: pd.DataFrame) -> str:
    """For each search, every path's best with the winner marked, and why trials failed."""
    return "\n\n".join(_search(own) for _, own in trials.groupby(_SEARCH, sort=False)) or "No trials yet."


def _search(trials: pd.DataFrame) -> str:
    first, ranked = trials.iloc[0], ranking.ranked(trials)
    stale = "" if first["toolchain"] in ("", toolchain()) else f", with another toolchain: {first['toolchain']}"
    lines = [
        f"{first['kernel']}({first['params']}) on {first['target']}: {len(trials)} trials ({first['source']}{stale})"
    ]
    cost = ranking.figure(trials)
    leaders = ranked.drop_duplicates("path")
    standard = leaders.loc[leaders["path"] == Path.STANDARD.name, cost].min()
    for at, row in leaders.iterrows():
        figures = f"{row[cost] * 1e6:>14,.2f} µs" if cost == "seconds" else f"{row[cost]:>14,.0f} cycles"
        if pd.notna(row["packets"]):
            figures += f"{row['packets']:>14,.0f} packets"
        if pd.notna(row["spread"]):
            figures += f" ± {row['spread']:>5.1%}"
        if pd.notna(standard):
            figures += f"{standard / row[cost]:>8.2f}× STANDARD"
        lines.append(f"  {'*' if at == ranked.index[0] else ' '} {row['path']:<13}{figures}")
    if not ranked.empty:
        winner = ranked.iloc[0]
        lines.append(f"  * The winner is trial {winner['trial']}: {Schedule.from_json(winner['schedule'])}")
    return "\n".join(lines) + ranking.reasons(trials)
