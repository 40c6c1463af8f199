"""What the plots share: colours, headings, axes and legends."""

from collections.abc import Sequence
from math import log10
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import FixedLocator, LogLocator, MaxNLocator, NullLocator

from workbench.views.wording import brief, duration, shortened, wrapped

# Okabe and Ito's palette, which stays distinct in each kind of colour blindness. Markers differ too.
BLUE, ORANGE, GREEN, PINK, SKY, RED = "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"
INK, GREY, PALE = "#222222", "#6B6B6B", "#E6E6E6"
SMALL = 8.5  # Points.
WINNER: dict[str, Any] = {"color": INK, "marker": "*", "markersize": 16, "fillstyle": "none", "linestyle": "none"}

_PATHS = {
    "REFERENCE": ("#BBBBBB", "v"),
    "STANDARD": ("#888888", "s"),
    "NEON": (SKY, "o"),
    "NEON_DOTPROD": (ORANGE, "^"),
    "NEON_I8MM": (GREEN, "D"),
    "HVX": (PINK, "o"),
    "AVX2": (BLUE, "o"),
    "AVX512_VNNI": (RED, "^"),
}
_MARGIN = 0.08  # Of an axis's span.


def plain(text: object) -> str:
    """Text that matplotlib will not read as mathematics."""
    return str(text).replace("$", r"\$")


def path_colour(path: str) -> str:
    return dots(path)["color"]


def dots(path: str) -> dict[str, Any]:
    colour, marker = _PATHS.get(path, (BLUE, "P" if not path else "o"))
    return {"color": colour, "marker": marker, "linestyle": "none", "markeredgewidth": 0}


def path_label(path: str) -> str:
    return "trials" if path == "unknown" else plain(path)


def heading(ax: Axes, title: str, source: str) -> None:
    ax.set_title(plain(wrapped(title, 66, 2)), loc="left", fontsize=10.5, pad=17, y=1)
    note = plain(shortened(f"Source: {source}", 100))
    below = ax.annotate(note, (0, 1), (0, 5), "axes fraction", "offset points", fontsize=SMALL, color=GREY)
    below.set_in_layout(False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=9)


def notice(ax: Axes, text: str) -> None:
    """Says why there is nothing to draw."""
    ax.set_axis_off()
    ax.text(0.5, 0.5, plain(wrapped(text, 60, 6)), ha="center", va="center", color=GREY, transform=ax.transAxes)


def remark(text: str) -> Line2D:
    """A line of a legend that stands for nothing drawn."""
    return Line2D([], [], linestyle="none", label=text)


def legend(ax: Axes, handles: Sequence[Artist]) -> None:
    """Beside the axes, where it covers no data."""
    labels = [str(handle.get_label()) for handle in handles]
    ax.legend(handles, labels, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, fontsize=SMALL)


def ratio_axis(axis: Axis, low: float, high: float, label: str, column: str = "", headroom: float = 0) -> None:
    """A logarithmic axis around some positive values, with round ticks however little they span."""
    decades = max(log10(high / low), 0.05)
    low, high = low / 10 ** (_MARGIN * decades), high * 10 ** ((_MARGIN + headroom) * decades)
    if decades < 0.8:
        ticks = MaxNLocator(6, steps=(1, 2, 5, 10)).tick_values(low, high)
    else:
        ticks = LogLocator(subs=(1, 2, 5) if decades < 2.2 else (1,), numticks=12).tick_values(low, high)
    name = "x" if axis is axis.axes.xaxis else "y"
    axis.axes.set(**{f"{name}scale": "log"})
    axis.axes.set(**{f"{name}lim": (low, high), f"{name}label": f"{label} (log scale)"})
    axis.set_major_locator(FixedLocator([tick for tick in ticks if low <= tick <= high]))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(lambda tick, _: duration(tick) if column == "seconds" else brief(tick))
    axis.grid(color=PALE, linewidth=0.6)
    axis.axes.set_axisbelow(True)
