"""An HVX hot loop, as packets against resources."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from workbench.cost.listing import annotate
from workbench.errors import TargetError
from workbench.trial.variant import Variant
from workbench.views.analysis.packets import busy_shares, mnemonic, occupancy
from workbench.views.plots import style
from workbench.views.plots.canvas import Drawn, single
from workbench.views.wording import counted

_MOST_NAMED = 48  # Packets whose cells have room for the instruction's name.


def packets(variant: Variant, ax: Axes | None = None) -> Drawn:
    """Which vector resources each packet of the hot loop holds, which it leaves idle, and where it stalls."""
    if not variant.target.hvx_bytes:
        raise TargetError(f"Only Hexagon code has packets, and this variant is for {variant.target.name}.")
    listing = annotate(variant.code)
    table, stalls = occupancy(listing), np.array([line.stall_cycles for line in listing.hot_loop])
    drawn, ax = single(ax, 11, 4.6)
    style.heading(ax, f"{variant.target.name}: the hot loop of {variant.workload!r}", listing.source)
    cells = np.vstack([np.where(table.T != "", 1, 0), np.where(stalls >= 0.05, 2, np.nan)])
    colours = ListedColormap([style.PALE, style.SKY, style.ORANGE])
    edges = np.arange(len(table) + 1) - 0.5, np.arange(len(cells) + 1) - 0.5
    ax.pcolormesh(*edges, cells, cmap=colours, vmin=0, vmax=2, edgecolor="white", linewidth=min(1, 40 / len(table)))
    if len(table) <= _MOST_NAMED:
        look = {"ha": "center", "va": "center", "fontsize": 7, "rotation": 90 * (len(table) > 14)}
        for packet, resource in np.argwhere(table.to_numpy() != "").tolist():
            ax.text(packet, resource, mnemonic(table.iat[packet, resource])[:8], look, in_layout=False)
        for packet in np.flatnonzero(stalls >= 0.05).tolist():
            ax.text(packet, len(cells) - 1, f"{stalls[packet]:.2g}", look, in_layout=False)
    shares = [f"{name}: {share:.0%}" for name, share in busy_shares(listing).items()]
    ax.set_yticks(range(len(cells)), [*shares, f"stall cycles: {stalls.sum():.3g}"])
    cycles = sum(line.cycles for line in listing.hot_loop)
    ax.set_xlabel(f"packet ({counted(len(table), 'packet')} and {cycles:.4g} modelled cycles an iteration)")
    ax.xaxis.set_major_locator(MaxNLocator(12, steps=(1, 2, 5, 10), integer=True, min_n_ticks=1))
    ax.invert_yaxis()
    ax.tick_params(axis="y", length=0)
    ax.spines[:].set_visible(False)
    keys = {"busy": style.SKY, "idle": style.PALE, "stall": style.ORANGE}
    style.legend(ax, [Patch(color=colour, label=name) for name, colour in keys.items()])
    return drawn
