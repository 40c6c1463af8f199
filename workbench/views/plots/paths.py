"""Which path wins, and by how much."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from workbench.errors import WorkbenchError
from workbench.study.selection import Which
from workbench.views.analysis.paths import contenders, hardware_floor, winning_paths
from workbench.views.analysis.searches import Search, Trials, select
from workbench.views.plots import style
from workbench.views.plots.canvas import Drawn, panels, single
from workbench.views.wording import NO_TRIALS, amount, count, none_valid, wrapped

_MOST_CELLS = 1000


def best_paths(
    study: Trials, target: str | None = None, workload: Which = None, source: str | None = None, ax: Axes | None = None
) -> Drawn:
    """A map of the winning path for each workload and core, with its margin over the next path."""
    cells = winning_paths(select(study, target, workload, source))
    if len(cells) > _MOST_CELLS:
        raise WorkbenchError(f"The map holds up to {_MOST_CELLS:,} searches, not {len(cells):,}. Name a target.")
    by_age = cells.sort_values("recorded", kind="stable")  # A redefined kernel shows its latest definition.
    cells = by_age.drop_duplicates(["workload", "target", "source"], keep="last").sort_index()
    rows, workloads = pd.factorize(cells["workload"])
    columns, benches = pd.factorize(pd.Series(list(zip(cells["target"], cells["source"], strict=True)), dtype=object))
    drawn, ax = single(ax, max(6, 3 + 2.1 * len(benches)), max(2.4, 1.5 + 0.7 * len(workloads)))
    if (cells["path"] == "unknown").all():
        style.notice(ax, NO_TRIALS if cells.empty else "These trials are from another tool, and name no paths.")
        return drawn
    for row, column, cell in zip(rows, columns, cells.itertuples(), strict=True):
        colour = style.PALE if pd.isna(cell.path) else style.path_colour(cell.path)
        ax.add_patch(Rectangle((column - 0.48, row - 0.46), 0.96, 0.92, color=colour, alpha=0.55, linewidth=0))
        winner, margin = _verdict(cell.path, cell.runner_up, cell.margin)
        ax.text(column, row - 0.03, style.plain(winner), ha="center", va="bottom", fontsize=9.5, weight="bold")
        ax.text(column, row + 0.05, style.plain(margin), ha="center", va="top", fontsize=8)
    ax.set_title("Winning path, and its speed-up over the next", loc="left", fontsize=11)
    ax.set_yticks(range(len(workloads)), [style.plain(wrapped(name, 34)) for name in workloads])
    ax.set_xticks(range(len(benches)), [style.plain(f"{core}\n{wrapped(source, 26)}") for core, source in benches])
    ax.set(xlim=(-0.5, len(benches) - 0.5), ylim=(len(workloads) - 0.5, -0.5), xlabel="target and source")
    ax.tick_params(length=0, labelsize=style.SMALL)
    ax.spines[:].set_visible(False)
    return drawn


def path_costs(
    study: Trials, target: str | None = None, workload: Which = None, source: str | None = None, ax: Axes | None = None
) -> Drawn:
    """Each path's best, beside the baselines, any code from elsewhere, and the hardware's floor."""
    return panels(select(study, target, workload, source), _path_costs, ax)


def _verdict(path: str, runner_up: str, margin: float) -> tuple[str, str]:
    if pd.isna(path):
        return "none valid", ""
    if pd.isna(runner_up):
        return path, "the only valid path"
    return path, f"ties with {runner_up}" if margin < 1.005 else f"{margin:,.2f}× over {runner_up}"


def _path_costs(search: Search, ax: Axes) -> None:
    table = contenders(search)
    if table.empty:
        return style.notice(ax, none_valid(search.failed))
    best, low = table["cost"].iloc[0], table["cost"].min()
    for at, row in enumerate(table.itertuples()):
        ax.plot(row.cost, at, markersize=11, **style.dots(row.path))
        text = amount(search.cost)(row.cost) + f"  ({row.cost / best:,.2f}×)" * bool(at)
        ax.annotate(text, (row.cost, at), (10, 0), textcoords="offset points", va="center", fontsize=9)
    if table.attrs["unit"] == search.unit and (floor := hardware_floor(search)):
        cycles, limit = floor
        low = min(low, cycles)
        ax.axvline(cycles, color=style.INK, linestyle="--", linewidth=1)
        text = style.plain(f"hardware floor: {count(cycles)}, set by {limit}")
        ax.annotate(text, (cycles, -0.65), (5, 0), textcoords="offset points", va="center", fontsize=style.SMALL)
    names = ["best trial" if name == "unknown" else style.plain(wrapped(name, 24)) for name in table["name"]]
    ax.set_yticks(range(len(table)), names)
    ax.set_ylim(len(table) - 0.4, -1)
    style.ratio_axis(ax.xaxis, low, table["cost"].max(), table.attrs["unit"], search.cost, headroom=0.35)
