"""Trials against the limits of the core."""

from functools import partial

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from workbench.study.selection import Which
from workbench.views.analysis import hardware
from workbench.views.analysis.paths import hardware_floor
from workbench.views.analysis.searches import Search, Trials, select
from workbench.views.plots import style
from workbench.views.plots.canvas import Drawn, panels
from workbench.views.wording import brief, count, none_valid

_PART_COLOURS = (style.BLUE, style.ORANGE, style.SKY)


def roofline(
    study: Trials, target: str | None = None, workload: Which = None, source: str | None = None, ax: Axes | None = None
) -> Drawn:
    """Each trial's work a cycle against its work a byte, under the core's roofs."""
    return panels(select(study, target, workload, source), _roofline, ax)


def cycle_split(
    study: Trials,
    target: str | None = None,
    workload: Which = None,
    source: str | None = None,
    ax: Axes | None = None,
    top: int = 8,
) -> Drawn:
    """The cycles of the `top` trials, split into issue, stalls and waiting for memory."""
    return panels(select(study, target, workload, source), partial(_cycle_split, top=max(1, top)), ax)


def _obstacle(search: Search) -> str:
    if search.ranked.empty:
        return none_valid(search.failed)
    return "" if hardware.is_modelled(search) else "This plot needs a cycle model, and these trials come from none."


def _roofline(search: Search, ax: Axes) -> None:
    if (obstacle := _obstacle(search)) or not (workload := search.workload):
        return style.notice(ax, obstacle or "A roofline needs the kernel's definition: give it the study itself.")
    roof = hardware.roofline(search, workload)
    points, peak = roof.points, roof.peak or np.inf
    ridges = [peak / bandwidth for bandwidth in roof.bandwidths.values() if roof.peak]
    low, high = min([points["intensity"].min(), *ridges]) / 3, max([points["intensity"].max(), *ridges]) * 3
    keys: list[Artist] = [style.remark("Cycles are modelled.")]
    if roof.peak:
        keys += ax.plot([min(ridges), high], [peak] * 2, color=style.INK, label=f"multipliers: {peak:.4g} per cycle")
    for (name, bandwidth), dashes in zip(roof.bandwidths.items(), ("--", ":"), strict=True):
        ends = np.array([low, min(high, peak / bandwidth)])
        keys += ax.plot(ends, ends * bandwidth, dashes, color=style.INK, label=f"{name}: {bandwidth:g} bytes/cycle")
    for path, own in points.groupby("path", sort=False):
        keys += ax.plot(own["intensity"], own["rate"], alpha=0.8, label=style.path_label(path), **style.dots(path))
    winner = points.iloc[0]
    keys += ax.plot(
        winner["intensity"], winner["rate"], label=f"winner: {winner['rate']:.3g} per cycle", **style.WINNER
    )
    if winner["rate"] > winner["intensity"] * roof.bandwidths["main memory"]:
        keys.append(style.remark("Data that stays in cache\nis not held to the\nmain memory roof."))
    top = max(points["rate"].max(), min(peak, high * max(roof.bandwidths.values())))
    bottom = min(points["rate"].min(), low * min(roof.bandwidths.values()))
    style.ratio_axis(ax.xaxis, low, high, f"{roof.work} per byte")
    style.ratio_axis(ax.yaxis, bottom, top, f"{roof.work} per cycle")
    style.legend(ax, keys)


def _cycle_split(search: Search, ax: Axes, top: int) -> None:
    if obstacle := _obstacle(search):
        return style.notice(ax, obstacle)
    table = hardware.cycle_split(search, top)
    places, starts = np.arange(len(table)), np.zeros(len(table))
    keys: list[Artist] = []
    for part, colour in zip(hardware.PARTS, _PART_COLOURS, strict=True):
        bars = ax.barh(places, table[part], 0.7, starts, color=colour)
        bars[0].set_label(part)
        keys.append(bars[0])
        starts = starts + table[part].to_numpy(float)
    ax.bar_label(bars, [count(cycles) for cycles in table["cycles"]], padding=3, fontsize=style.SMALL)
    if floor := hardware_floor(search):
        label = style.plain(f"hardware floor\n({floor[1]})")
        keys.append(ax.axvline(floor[0], color=style.INK, linestyle="--", linewidth=1, label=label))
    ax.set_yticks(places, [style.plain(f"{row.trial}, {row.path}") for row in table.itertuples()])
    ax.set_ylabel("trial and path")
    ax.set(xlim=(0, starts.max() * 1.18), ylim=(max(len(table), 4) - 0.5, -0.5), xlabel=search.unit)
    ax.xaxis.set_major_formatter(lambda tick, _: brief(tick))
    style.legend(ax, keys)
