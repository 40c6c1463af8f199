"""The dashboard: the open studies, the search on show, and the parts that act on them."""

import os
import threading
from collections.abc import Collection, Iterable

import ipywidgets as widgets
from IPython import get_ipython

from workbench.collector import collector_paused
from workbench.errors import WorkbenchError
from workbench.study.study import Study
from workbench.study.tuning import load
from workbench.trial.variant import Variant
from workbench.views.analysis.searches import KEY, Search, every_search
from workbench.views.dashboard.chart import Chart
from workbench.views.dashboard.controls import Panel, Picker, button, field, in_background, line
from workbench.views.dashboard.files import Files
from workbench.views.dashboard.form import Form
from workbench.views.dashboard.inspector import Inspector
from workbench.views.dashboard.leaderboard import Leaderboard
from workbench.views.dashboard.tuner import Tuner, watch
from workbench.views.displays.markup import NO_MATHEMATICS, stylesheet
from workbench.views.wording import shortened


class Dashboard(widgets.VBox):
    """`study` is the study on show, and `studies` holds all that are open, by name."""

    def __init__(self, studies: Iterable[Study | str | os.PathLike[str]], log: str) -> None:
        self.studies: dict[str, Study] = {}
        self._search: Search | None = None
        self._awaited: Collection[str] = ()  # Targets being tuned, until the first row of one is on show.
        self._drawing = threading.RLock()  # The user's picks and a tuning thread both redraw.
        self._shell = get_ipython()
        self.form = Form(log)
        self.tuner = Tuner(self.form, self._watch, self.refresh)
        self.files = Files(self.add, self._shown)
        self.study_picker = Picker(field(widgets.Dropdown, "Study", "350px"), self._turn)
        self.search_picker = Picker(field(widgets.Dropdown, "Search", "620px"), self._turn)
        self.chart = Chart(self.studies, self._draw_chart)
        self.leaderboard = Leaderboard(self._draw_leaderboard, self._inspect)
        self.inspector = Inspector(self.form, self._follow)
        self.message = Panel()
        super().__init__(self._arrange())
        for name in ("workbench-dashboard", *NO_MATHEMATICS):
            self.add_class(name)
        if self._shell:
            self._shell.events.register("post_run_cell", self.form.find_kernels)
        self.refresh()
        for study in studies:
            self.add(study)

    def __repr__(self) -> str:
        return "<the workbench dashboard, which needs a notebook with widgets>"

    @property
    def study(self) -> Study | None:
        return self.studies.get(self.study_picker.value)

    def add(self, study: Study | str | os.PathLike[str], name: str | None = None) -> None:
        """Opens a study or a log file, and shows it."""
        if not isinstance(study, Study):
            study, name = load(study), name or str(study)
        name = name or (study.log.path.name if study.log.path else f"study {len(self.studies) + 1}")
        with self._drawing:
            self.studies[name] = study
            self.study_picker.offer(((each, each) for each in self.studies), name)
            self._turn()
        if study.running and study is not self.tuner.study:
            in_background(lambda: self._keep_up(study))

    def refresh(self, search: tuple[str, ...] | None = None) -> None:
        """Reads the study's new rows, and redraws."""
        with self._drawing, collector_paused(), self.message.reporting():
            searches = {each.key: each for each in (every_search(self.study) if self.study else ())}
            titles = ((shortened(f"{each.title}; {each.source}", 200), key) for key, each in searches.items())
            if awaited := [key for key, each in searches.items() if each.first["target"] in self._awaited]:
                search, self._awaited = (
                    self.search_picker.value if self.search_picker.value in awaited else awaited[0],
                    (),
                )
            self.search_picker.offer(titles, search)
            self._search = searches.get(self.search_picker.value)
            self.message.show()
            self._draw_leaderboard()
            self._draw_chart()

    def close(self) -> None:
        """Also stops tuning."""
        if self.comm:
            self.tuner.stop()
            if self._shell:
                self._shell.events.unregister("post_run_cell", self.form.find_kernels)
        super().close()

    def _arrange(self) -> list[widgets.Widget]:
        pages = [widgets.VBox([self.form.widget, self.tuner.widget]), self.files.widget]
        results = widgets.Box([self.chart.widget, self.leaderboard.widget]).add_class("workbench-results")
        return [
            widgets.HTML(stylesheet(), layout={"display": "none"}),
            widgets.Tab(pages, titles=["Tune", "Open and export"]),
            line(self.study_picker.widget, self.search_picker.widget, button("Refresh", self.refresh)),
            self.message,
            results,
            self.inspector.widget,
        ]

    def _keep_up(self, study: Study) -> None:
        """With a study that a cell tunes in the background."""
        for has_grown in watch(study):
            if has_grown and self.comm and study is self.study:
                self.refresh()
        self.refresh()
        with self.message.reporting():
            study.wait()

    def _turn(self) -> None:
        """To another study or search."""
        self.inspector.clear()
        self.refresh()

    def _watch(self, study: Study, name: str, targets: Collection[str]) -> None:
        with self._drawing:
            self._awaited = targets
            self.add(study, name)

    def _shown(self) -> tuple[Study, Search]:
        with self._drawing:
            if not (self.study and self._search):
                raise WorkbenchError("There are no trials on show. Tune a kernel, or open a log.")
            return self.study, self._search

    def _draw_chart(self) -> None:
        with self._drawing, collector_paused():
            self.chart.show(self.study, self._search)

    def _draw_leaderboard(self) -> None:
        with self._drawing:
            self.leaderboard.show(self._search)

    def _inspect(self) -> None:
        picked = self.leaderboard.rows.value
        with self._drawing:
            if picked and self.study and self._search and picked[:-1] == self._search.key:
                trials = self._search.trials
                self.inspector.inspect(self.study, trials[trials["trial"] == picked[-1]].iloc[0])

    def _follow(self, study: Study, variant: Variant) -> None:
        """Shows a trial that the inspector measured, which may have begun a search of its own."""
        key = tuple(variant.row[name] for name in KEY)
        with self._drawing:
            if study is self.study:
                self.refresh(key)
                self.leaderboard.show(self._search, (*key, variant.trial))
