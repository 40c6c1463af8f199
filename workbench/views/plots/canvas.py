"""Figures and their panels. None belongs to pyplot, so threads may draw them and nothing has to close them."""

from collections.abc import Callable, Sequence
from io import BytesIO
from math import ceil

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from workbench.errors import WorkbenchError
from workbench.views.analysis.searches import Search
from workbench.views.plots.style import heading, notice
from workbench.views.wording import NO_TRIALS

PANEL = (8.0, 4.0)  # Inches.
MOST_PANELS = 12

Drawn = Figure | Axes


class Plot(Figure):
    """A figure that a notebook shows as a cell's result."""

    def __init__(self, width: float = PANEL[0], height: float = PANEL[1]) -> None:
        super().__init__((width, height), dpi=100, layout="constrained")

    def _repr_png_(self) -> bytes:
        return png(self)


def png(drawn: Drawn) -> bytes:
    picture, figure = BytesIO(), drawn.figure
    assert isinstance(figure, Figure)
    FigureCanvasAgg(figure).print_png(picture, pil_kwargs={"compress_level": 1})  # `savefig` would draw it twice.
    return picture.getvalue()


def framed(left: float, right: float) -> Axes:
    """Axes with these margins in inches. They draw twice as fast as fitted ones, and hold still between redraws."""
    figure, (width, height), below, above = Plot(), PANEL, 0.65, 0.68
    figure.set_layout_engine("none")
    return figure.add_axes((left / width, below / height, 1 - (left + right) / width, 1 - (below + above) / height))


def single(ax: Axes | None, width: float = PANEL[0], height: float = PANEL[1]) -> tuple[Drawn, Axes]:
    """What a plot returns, and where it draws."""
    if ax is not None:
        return ax, ax
    figure = Plot(width, height)
    return figure, figure.add_subplot()


def panels(searches: Sequence[Search], draw: Callable[[Search, Axes], None], ax: Axes | None) -> Drawn:
    """Draws each search in a panel of its own, under its title and source."""
    if len(searches) > (MOST_PANELS if ax is None else 1):
        listed = "; ".join(f"{search.title} ({search.source})" for search in searches[:MOST_PANELS])
        raise WorkbenchError(f"{len(searches)} searches do not fit. Name a target, workload or source from: {listed}.")
    if len(searches) > 1:
        columns, rows = 2, ceil(len(searches) / 2)
        drawn: Drawn = Plot(columns * PANEL[0], rows * PANEL[1])
        places = [drawn.figure.add_subplot(rows, columns, at + 1) for at in range(len(searches))]
    else:
        drawn, *places = single(ax)
    if not searches:
        notice(places[0], NO_TRIALS)
    for search, place in zip(searches, places, strict=False):
        heading(place, search.title, search.source)
        draw(search, place)
    return drawn
