"""A cycle model against a device."""

from math import isnan

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from workbench.errors import WorkbenchError
from workbench.study.selection import Which
from workbench.views.analysis.agreement import pairs, rank_correlation
from workbench.views.analysis.searches import Trials, select
from workbench.views.plots import style
from workbench.views.plots.canvas import Drawn, single
from workbench.views.wording import counted

_MOST_NUMBERED = 12


def agreement(
    study: Trials, target: str | None = None, workload: Which = None, source: str | None = None, ax: Axes | None = None
) -> Drawn:
    """Modelled against measured cost, with their rank correlation, for a study or a table from `Study.remeasure`."""
    if isinstance(study, pd.DataFrame) and "modelled" in study:
        tables = [study.dropna(subset=["modelled", "measured"])]
    else:
        tables = pairs(select(study, target, workload))
    tables = [table for table in tables if len(table) and source in (None, table["source"].iloc[0])]
    if len(tables) > 1:
        listed = "; ".join(f"{table.attrs['title']} ({table['source'].iloc[0]})" for table in tables)
        raise WorkbenchError(f"Name a target, workload or source from: {listed}.")
    drawn, ax = single(ax)
    if tables:
        _agreement(tables[0], ax)
    else:
        style.notice(ax, "No schedule has both a modelled and a measured cost. study.remeasure(runner) adds them.")
    return drawn


def _agreement(table: pd.DataFrame, ax: Axes) -> None:
    first, modelled, measured = table.iloc[0], table["modelled"].astype(float), table["measured"].astype(float)
    style.heading(ax, table.attrs.get("title", "Model against measurement"), f"{first['model']}; {first['source']}")
    correlation = rank_correlation(table)
    verdict = "undefined" if isnan(correlation) else f"{correlation:.2f}"
    keys: list[Artist] = [
        style.remark(f"Spearman's rank correlation:\n{verdict}, on {counted(len(table), 'schedule')}")
    ]
    for path, own in table.groupby("path", sort=False):
        keys += ax.plot(
            own["modelled"], own["measured"], markersize=5, label=style.path_label(path), **style.dots(path)
        )
    spread = measured * table["spread"].astype(float).fillna(0).clip(upper=0.9)
    if spread.any():
        keys += ax.plot([], [], "|", color=style.GREY, markersize=12, label="spread of the timings")
        ax.vlines(modelled, measured - spread, measured + spread, style.GREY, linewidth=1, zorder=3)
    if len(table) <= _MOST_NUMBERED:
        keys.append(style.remark("Numbers are trials."))
        for trial, *place in zip(table["trial"], modelled, measured, strict=True):
            ax.annotate(str(trial), tuple(place), (5, 3), textcoords="offset points", fontsize=style.SMALL)
    label = "measured time" if first["unit"] == "seconds" else "measured cycles"
    style.ratio_axis(ax.xaxis, modelled.min(), modelled.max(), "modelled cycles")
    style.ratio_axis(ax.yaxis, (measured - spread).min(), (measured + spread).max(), label, first["unit"])
    style.legend(ax, keys)
