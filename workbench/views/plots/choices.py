"""Which schedule choices matter."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from workbench.study.selection import Which
from workbench.views.analysis import choices
from workbench.views.analysis.searches import Search, Trials, select
from workbench.views.plots import style
from workbench.views.plots.canvas import Drawn, panels
from workbench.views.wording import amount, counted, none_valid, shortened, value_text

_MOST_BARS = 8
_MOST_TICKS = 12
_MOST_NUMBERED = 40  # Cells of a heat map, past which a colour bar takes the place of their numbers.


def importance(
    study: Trials, target: str | None = None, workload: Which = None, source: str | None = None, ax: Axes | None = None
) -> Drawn:
    """The share of the variation in cost that each choice accounts for."""
    return panels(select(study, target, workload, source), _importance, ax)


def heat_map(
    study: Trials,
    x: str | None = None,
    y: str | None = None,
    target: str | None = None,
    workload: Which = None,
    source: str | None = None,
    ax: Axes | None = None,
) -> Drawn:
    """The least cost found at each pair of values of two choices: by default, the two that matter most."""
    return panels(select(study, target, workload, source), partial(_heat_map, x=x, y=y), ax)


def _importance(search: Search, ax: Axes) -> None:
    if search.explored.empty:
        return style.notice(ax, none_valid(search.failed))
    table, trials = choices.importance(search), counted(len(search.explored), "valid trial")
    if table.empty:
        return style.notice(ax, f"Nothing to compare yet: with {trials}, no choice has changed the cost.")
    shown = table.head(_MOST_BARS)
    labels = [style.plain(shortened(f"{name} (best: {best})", 30)) for name, best in shown["best"].items()]
    rest = "all else" if len(shown) < len(table) else "joint effects, noise"
    shares = [*shown["share"], max(0, 1 - shown["share"].sum())]
    bars = ax.barh(range(len(shares)), shares, color=[style.BLUE] * len(shown) + ["#BBBBBB"])
    ax.bar_label(bars, [f"{share:.0%}" for share in shares], padding=3, fontsize=style.SMALL)
    ax.set_yticks(range(len(shares)), [*labels, rest])
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    doubt = ": too few to trust" * (len(search.explored) < 3 * len(table))
    ax.set(xlim=(0, max(shares) * 1.12), ylim=(max(len(shares), 5) - 0.4, -0.6))
    ax.set_xlabel(f"share of the variance in log {search.unit}\n({trials}{doubt})")


def _heat_map(search: Search, ax: Axes, x: str | None, y: str | None) -> None:
    if search.explored.empty:
        return style.notice(ax, none_valid(search.failed))
    table = choices.least_costs(search, x, y)
    if table.empty:
        return style.notice(ax, "Nothing to compare yet: fewer than two choices vary among the valid trials.")
    least = np.nanmin(table.to_numpy(float))
    ratios = table.to_numpy(float) / least
    top = max(np.nanmax(ratios), 1.05)
    shades = np.log(ratios) / np.log(top)
    edges = (np.arange(size + 1) - 0.5 for size in reversed(table.shape))
    mesh = ax.pcolormesh(*edges, shades, cmap="viridis_r", vmin=0, vmax=1)
    for axis, values in ((ax.xaxis, table.columns), (ax.yaxis, table.index)):
        ticks = range(0, len(values), -(-len(values) // _MOST_TICKS))
        axis.set_ticks(ticks, [style.plain(shortened(value_text(values[at]), 12)) for at in ticks])
    key = f"Each cell's least {search.unit}, where 1× is {amount(search.cost)(least)}. Blank: no valid trial."
    ax.set_xlabel(style.plain(f"{table.columns.name}\n{key}"), fontsize=9.5)
    ax.set_ylabel(style.plain(table.index.name), fontsize=9.5)
    if table.size > _MOST_NUMBERED or max(table.shape) > _MOST_TICKS:
        ax.figure.colorbar(mesh, ax=ax).set_ticks([0, 0.5, 1], labels=[f"{top**power:.3g}×" for power in (0, 0.5, 1)])
        return
    for row, column in np.argwhere(~np.isnan(ratios)).tolist():
        shade = shades[row, column]
        look = {"color": "white" if shade > 0.45 else "black", "weight": "normal" if shade else "bold", "size": 8.5}
        ax.text(column, row, f"{ratios[row, column]:.2f}×", look, ha="center", va="center", in_layout=False)
