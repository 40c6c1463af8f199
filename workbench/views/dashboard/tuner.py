"""Start, Stop and Resume."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import ipywidgets as widgets

from workbench.log.row import BASELINE, EXTRA
from workbench.study.study import Study
from workbench.study.tuning import tune
from workbench.views.dashboard.controls import Panel, button, in_background, line
from workbench.views.dashboard.form import Form
from workbench.views.wording import counted

_PAUSE = 0.4  # Seconds between looks for new rows.


def watch(study: Study) -> Iterator[bool]:
    """At intervals while a study runs, whether its log has grown."""
    seen = 0
    while study.running:
        before, seen = seen, study.log.mark()
        yield seen > before
        with suppress(Exception):  # It stays in `study.error`.
            study.wait(_PAUSE)


class Tuner:
    """Tunes on a thread. `on_start` gets each study with its name and targets, and `on_rows` is called as it grows."""

    def __init__(
        self, form: Form, on_start: Callable[[Study, str, list[str]], object], on_rows: Callable[[], object]
    ) -> None:
        self._form, self._on_start, self._on_rows = form, on_start, on_rows
        self._request: dict[str, Any] = {}
        self._stopping = threading.Event()
        self.study: Study | None = None
        self.start_button = button("Start", self.start, button_style="primary")
        self.stop_button = button("Stop", self.stop, disabled=True)
        self.resume_button = button("Resume", self.resume, disabled=True, tooltip="Go on, up to the number in Trials")
        self.bar = widgets.IntProgress(layout={"width": "180px"})
        self.status = Panel()
        self.widget = line(self.start_button, self.stop_button, self.resume_button, self.bar, self.status)

    @property
    def busy(self) -> bool:
        return self.start_button.disabled

    def start(self) -> None:
        self._launch(self._form.request)

    def resume(self) -> None:
        self._launch(lambda: self._request | {"trials": self._form.trials.value})

    def stop(self) -> None:
        self._stopping.set()
        if self.study:
            self.study.stop()

    def _launch(self, request: Callable[[], dict[str, Any]]) -> None:
        def run() -> None:
            with self.status.reporting():
                self._tune(request())
            self._set_busy(False)

        if not self.busy:
            self._stopping.clear()
            self._set_busy(True)
            self.status.say("Starting…")
            in_background(run)

    def _tune(self, request: dict[str, Any]) -> None:
        self.study = study = tune(**request, background=True)
        self._request = request
        self.bar.max = request["trials"] * len(request["targets"])
        self._on_start(study, f"{request['workload']!r} in {request['log']}", request["targets"])
        try:
            for has_grown in watch(study):
                if self._stopping.is_set():
                    break
                self.status.say(f"Tuning: {self._progress(study)}.")
                if has_grown:
                    self._on_rows()
        finally:
            study.stop()
        progress = self._progress(study)
        if study.stopped:
            self.status.say(f"Stopped at {progress}.")
        self._on_rows()
        study.wait()
        if not study.stopped:
            exhausted = " The schedules ran out." * (self.bar.value < self.bar.max)
            self.status.say(f"Finished: {progress}.{exhausted}")

    def _progress(self, study: Study) -> str:
        trials = study.df.loc[lambda frame: frame["target"].isin(self._request["targets"])]
        self.bar.value = int((~trials["origin"].isin(EXTRA)).sum())
        baselines = int((trials["origin"] == BASELINE).sum())
        also = f", and {counted(baselines, 'baseline')}" if baselines else ""
        return f"{self.bar.value:,} of {counted(self.bar.max, 'trial')}{also}"

    def _set_busy(self, busy: bool) -> None:
        self.stop_button.disabled = not busy
        self.resume_button.disabled = busy or not self._request
        self.start_button.disabled = busy
