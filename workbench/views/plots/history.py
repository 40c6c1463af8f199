"""The path that a search took."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from workbench.errors import WorkbenchError
from workbench.log.row import BASELINE
from workbench.study.selection import Which
from workbench.views.analysis.history import ancestry, best_so_far
from workbench.views.analysis.searches import Search, Trials, select
from workbench.views.plots import style
from workbench.views.plots.canvas import Drawn, panels, single
from workbench.views.wording import NO_TRIALS, amount, none_valid, wrapped

_MOST_STEPS = 5  # Of the winner's ancestry that the legend has room for.


def progress(
    study: Trials, target: str | None = None, workload: Which = None, source: str | None = None, ax: Axes | None = None
) -> Drawn:
    """Every trial, the best so far, and the winner's ancestry with the change made at each step."""
    return panels(select(study, target, workload, source), _progress, ax)


def convergence(
    studies: Mapping[str, Trials],
    target: str | None = None,
    workload: Which = None,
    source: str | None = None,
    ax: Axes | None = None,
) -> Drawn:
    """The best so far in several named studies of one workload and target."""
    drawn, ax = single(ax)
    found = [(name, each) for name, study in studies.items() for each in select(study, target, workload, source)]
    if len({(search.title, search.first["source"]) for _, search in found}) > 1:
        listed = "; ".join(dict.fromkeys(f"{search.title} ({search.source})" for _, search in found))
        raise WorkbenchError(f"These cannot be compared. Name a target, workload or source from: {listed}.")
    if not (valid := [(name, search) for name, search in found if len(search.explored)]):
        style.notice(ax, none_valid(pd.concat(search.failed for _, search in found)) if found else NO_TRIALS)
        return drawn
    like = valid[0][1]
    mixed = len({search.key for _, search in valid}) > 1
    style.heading(
        ax, like.title, f"{like.first['source']}, with differing toolchains or definitions" if mixed else like.source
    )
    looks = zip(cycle((style.BLUE, style.ORANGE, style.GREEN, style.PINK)), cycle(("-", "--", ":")), strict=False)
    lines = [_staircase(search, ax, name, *look) for (name, search), look in zip(valid, looks, strict=False)]
    _frame(like, pd.concat(best_so_far(search) for _, search in valid), ax)
    style.legend(ax, lines)
    return drawn


def _progress(search: Search, ax: Axes) -> None:
    valid, failed = search.explored, search.failed[search.failed["origin"] != BASELINE]
    if valid.empty:
        return style.notice(ax, none_valid(failed))
    size = 6 if len(valid) < 300 else 2.5
    keys: list[Artist] = []
    for path, own in valid[["trial", search.cost]].groupby(valid["path"]):
        ax.plot(own["trial"], own[search.cost], markersize=size, alpha=0.8, **style.dots(path))
        keys.append(Line2D([], [], label=style.path_label(path), **style.dots(path)))
    if len(failed):  # They have no cost, so they sit in a band along the top.
        look: dict[str, Any] = {"color": style.RED, "markersize": size, "label": f"{len(failed):,} failed (no cost)"}
        keys += ax.plot(failed["trial"], [0.965] * len(failed), "x", transform=ax.get_xaxis_transform(), **look)
        ax.add_artist(Rectangle((0, 0.93), 1, 0.07, transform=ax.transAxes, facecolor="#FBE9DD", zorder=1.8))
    keys.append(_staircase(search, ax, "best so far", style.INK, "-"))
    keys += _ancestry(search, ax)
    _frame(search, valid[search.cost], ax, headroom=0.09 * bool(len(failed)))
    style.legend(ax, keys)


def _staircase(search: Search, ax: Axes, name: str, colour: str, dashes: str) -> Line2D:
    best = best_so_far(search)
    records = best.drop_duplicates()
    last = search.trials.loc[search.trials["origin"] != BASELINE, "trial"].max()
    label = style.plain(wrapped(f"{name}: {amount(search.cost)(best.min())}", 32))
    trials, costs = [*records.index, last], [*records, best.min()]
    look: dict[str, Any] = {"color": colour, "linestyle": dashes, "linewidth": 1.3, "marker": "|", "markevery": [-1]}
    return ax.step(trials, costs, where="post", label=label, **look)[0]


def _ancestry(search: Search, ax: Axes) -> list[Line2D]:
    """Rings on the steps. The legend says what each changed, since labels beside them would collide."""
    steps = ancestry(search)
    ring: dict[str, Any] = style.WINNER | {"marker": "o", "markersize": 10}
    ax.plot(steps["trial"], steps[search.cost], linewidth=1, markevery=slice(0, -1), **ring)[0].set_linestyle(":")
    ax.plot(steps["trial"].iloc[-1], steps[search.cost].iloc[-1], **style.WINNER)
    hidden = len(steps) - _MOST_STEPS
    keys = [style.remark("The winner's ancestry" + f"\n({hidden} steps left out)" * (hidden > 0))] * (len(steps) > 1)
    for step in steps.tail(_MOST_STEPS).itertuples():
        text = f"trial {step.trial}: {step.change}" if len(steps) > 1 else f"winner: trial {step.trial} ({step.change})"
        look = style.WINNER | {"markersize": 12} if step.Index == len(steps) - 1 else ring
        keys.append(Line2D([], [], label=style.plain(wrapped(text, 34, 2)), **look))
    return keys


def _frame(search: Search, costs: pd.Series, ax: Axes, headroom: float = 0) -> None:
    style.ratio_axis(ax.yaxis, costs.min(), costs.max(), search.unit, search.cost, headroom)
    ax.xaxis.set_major_locator(MaxNLocator(8, steps=(1, 2, 5, 10), integer=True, min_n_ticks=1))
    ax.set_xlabel("trial")
