"""Opening and saving logs, and exporting the C library."""

from collections.abc import Callable
from pathlib import Path

import ipywidgets as widgets

from workbench.errors import WorkbenchError
from workbench.study.study import Study
from workbench.views.analysis.searches import Search
from workbench.views.dashboard.controls import Panel, button, field, line


class Files:
    def __init__(self, open_log: Callable[[str], object], shown: Callable[[], tuple[Study, Search]]) -> None:
        self._open_log, self._shown = open_log, shown
        self.to_open = field(widgets.Text, "Log to open", "460px", placeholder=".db, .csv, .parquet, .jsonl or T4")
        self.to_save = field(widgets.Text, "Save the log as", "460px", value="trials.csv")
        self.folder = field(widgets.Text, "Folder for the C library", "460px", value="build")
        self.status = Panel()
        self.open_button = self._button("Open", "Opening…", self._open)
        self.save_button = self._button("Save", "Saving…", self._save)
        self.export_button = self._button("Export", "Rebuilding and verifying the winners…", self._export)
        self.widget = widgets.VBox(
            [
                line(self.to_open, self.open_button),
                line(self.to_save, self.save_button),
                line(self.folder, self.export_button),
                self.status,
            ]
        )

    def _button(self, label: str, doing: str, work: Callable[[], str]) -> widgets.Button:
        made = button(label, lambda: self.status.perform(doing, work, made))
        return made

    def _open(self) -> str:
        file = _named(self.to_open)
        self._open_log(str(file))
        return f"Opened {file}."

    def _save(self) -> str:
        return f"Saved {self._shown()[0].save(_named(self.to_save))}."

    def _export(self) -> str:
        study, search = self._shown()
        workload, target, source, _ = search.key
        return repr(study.export(_named(self.folder), target, workload, source=source))


def _named(box: widgets.Text) -> Path:
    if not box.value.strip():
        raise WorkbenchError(f'Fill in "{box.description}" first.')
    return Path(box.value.strip()).expanduser()
