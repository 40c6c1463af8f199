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
        self._raster = FigureCanvasAgg(self)

    def _repr_png_(self) -> bytes:
        picture = BytesIO()
        self._raster.print_png(picture, pil_kwargs={"compress_level": 1})  # `savefig` would draw it twice.
        return picture.getvalue()

    def reframe(self, left: float, right: float) -> Axes:
        """Fresh axes with these margins in inches, for a plot that is redrawn often.

        They hold still, need no fitting, and reuse the sizes of the text that this figure has measured before.
        """
        (width, height), below, above = self.get_size_inches(), 0.65, 0.68
        self.set_layout_engine("none")
        for old in self.axes:
            self.delaxes(old)
        return self.add_axes((left / width, below / height, 1 - (left + right) / width, 1 - (below + above) / height))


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
