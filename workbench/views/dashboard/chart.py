"""The plot on show. Only that one is drawn, which keeps updates quick."""

from collections.abc import Callable, Mapping
from typing import cast

import ipywidgets as widgets

from workbench.study.study import Study
from workbench.views import plots
from workbench.views.analysis.choices import varied
from workbench.views.analysis.searches import Search, every_search
from workbench.views.dashboard.controls import Panel, Picker, field, line, on_change
from workbench.views.plots.canvas import Drawn, Plot

_HEAT_MAP = "Heat map of two choices"


class Chart:
    def __init__(self, studies: Mapping[str, Study], on_pick: Callable[[], object]) -> None:
        self._studies = studies
        self._frame = Plot().reframe
        self._plots: dict[str, Callable[[Study, Search], Drawn]] = {
            "Search progress": lambda _, search: plots.progress(search, ax=self._frame(0.85, 2.7)),
            "Each path's best": lambda _, search: plots.path_costs(search, ax=self._frame(1.7, 0.3)),
            "Map of best paths": lambda study, _: plots.best_paths(study),
            "Choices that matter": lambda _, search: plots.importance(search, ax=self._frame(2.2, 0.3)),
            _HEAT_MAP: self._heat_map,
            "Split of cycles": lambda _, search: plots.cycle_split(search, ax=self._frame(2.0, 1.9)),
            "Roofline": lambda _, search: plots.roofline(search, ax=self._frame(0.85, 2.6)),
            "Model against measurement": self._agreement,
            "Compare the open studies": self._comparison,
        }
        self.kind = field(widgets.Dropdown, "Plot", "260px", options=list(self._plots))
        self.axes = [Picker(field(widgets.Dropdown, label, "170px"), on_pick) for label in ("Across", "Up")]
        self.image = widgets.Image(layout={"max_width": "100%", "align_self": "flex-start", "display": "none"})
        self.message = Panel()
        self._controls = line(self.kind)
        self.widget = widgets.VBox([self._controls, self.message, self.image])
        on_change(on_pick, self.kind)

    def show(self, study: Study | None, search: Search | None) -> None:
        self._controls.children = [self.kind, *(axis.widget for axis in self.axes if self.kind.value == _HEAT_MAP)]
        picture = b""
        with self.message.reporting():
            if study and search:
                figure = cast(Plot, self._plots[self.kind.value](study, search).figure)
                picture = self.image.value = figure._repr_png_()
            self.message.say("" if picture else "Nothing to plot yet. Press Start, or open a log.")
        self.image.layout.display = None if picture else "none"

    def _heat_map(self, study: Study, search: Search) -> Drawn:
        options = [("automatic", ""), *((name, name) for name in varied(search))]
        for axis in self.axes:
            axis.offer(options)
        x, y = (axis.value or None for axis in self.axes)
        return plots.heat_map(search, x, y, ax=self._frame(1.3, 0.3))

    def _agreement(self, study: Study, search: Search) -> Drawn:
        source = None if search.trials["issue_cycles"].notna().any() else search.first["source"]
        return plots.agreement(study, search.first["target"], search.first["workload"], source, self._frame(0.95, 2.3))

    def _comparison(self, study: Study, search: Search) -> Drawn:
        """Each open study's latest search of the same workload, target and source."""
        alike = {
            name: other
            for name, each in self._studies.items()
            for other in ([search] if each is study else every_search(each))
            if (other.title, other.first["source"]) == (search.title, search.first["source"])
        }
        return plots.convergence(alike, ax=self._frame(0.85, 2.7))
