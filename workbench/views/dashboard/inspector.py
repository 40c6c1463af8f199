"""One trial in full, with controls that turn it into a new one."""

import json
import threading
from collections.abc import Callable

import ipywidgets as widgets
import pandas as pd

from workbench.compiler.schedule import Schedule
from workbench.log.row import LogError
from workbench.study.study import Study
from workbench.trial.variant import Variant
from workbench.views.dashboard.controls import Panel, button, field, in_background, line
from workbench.views.dashboard.form import Form
from workbench.views.displays.markup import Html, note, row, table
from workbench.views.displays.variant import show_variant, side_by_side


class Inspector:
    def __init__(self, form: Form, on_measured: Callable[[Study, Variant], object]) -> None:
        self._form, self._on_measured = form, on_measured
        self._subject: tuple[Study, Variant] | None = None
        self._pinned: Variant | None = None
        self._wanted = object()
        self._building = threading.Lock()
        self.choices: dict[str, widgets.Dropdown] = {}
        self.measure_button = button("Measure as a new trial", self.measure, disabled=True)
        self.pin = widgets.ToggleButton(description="Pin to compare", disabled=True)
        self.status, self.details = Panel(), Panel()
        self._controls = line()
        self.widget = widgets.VBox([self._controls, line(self.measure_button, self.pin, self.status), self.details])
        self.pin.observe(self._pin, "value")

    def inspect(self, study: Study, trial: pd.Series) -> None:
        self._replace(lambda: self._describe(study, trial))

    def clear(self) -> None:
        self._replace(list)

    def measure(self) -> None:
        if self._subject:
            self.status.perform("Compiling, verifying and measuring…", self._measure, self.measure_button)

    def _replace(self, describe: Callable[[], list[Html]]) -> None:
        """On a thread, since rebuilding a trial takes a while. Of several quick requests, the last is shown."""
        self._wanted = wanted = object()

        def replace() -> None:
            with self._building, self.details.reporting():
                if self._wanted is wanted:
                    self._adopt(None)
                    self.details.show(*describe())

        in_background(replace)

    def _describe(self, study: Study, trial: pd.Series) -> list[Html]:
        self.details.say(f"Rebuilding trial {trial['trial']}…")
        try:
            variant = study.variant(trial)
        except LogError as error:
            return [note(str(error)), table(["choice", "value"], map(row, json.loads(trial["schedule"]).items()))]
        shown = side_by_side(self._pinned, variant) if self._pinned else show_variant(variant)
        self._adopt((study, variant))
        return [shown]

    def _adopt(self, subject: tuple[Study, Variant] | None) -> None:
        self._subject = subject
        for control in self.choices.values():
            control.close()
        self.choices = _controls(subject[1]) if subject else {}
        self._controls.children = list(self.choices.values())
        self.measure_button.disabled = not self.choices
        self.pin.disabled = not (subject or self._pinned)

    def _measure(self) -> str:
        assert self._subject
        study, old = self._subject
        # Another toolchain's schedule may name choices that this one lacks.
        schedule = Schedule(old.schedule if old.is_current else {}, **{k: v.value for k, v in self.choices.items()})
        known = study.log.mark()
        edited = Variant(old.workload, old.target, old.path, schedule, parent=old.trial)
        new = study.measure(edited, self._form.runner.value.strip() or None)
        is_new = study.log.mark() > known
        self._on_measured(study, new)
        with self._building:
            self.details.show(side_by_side(self._pinned or old, new))
            self._adopt((study, new))
        if not is_new:
            return f"That schedule is trial {new.trial} already."
        return f"Recorded as trial {new.trial}." + " It is in memory only, until you save the log." * (
            not study.log.path
        )

    def _pin(self, _: object) -> None:
        self._pinned = self._subject[1] if self._subject and self.pin.value else None
        self.status.say(f"Pick another trial to see it beside trial {self._pinned.trial}." if self._pinned else "")


def _controls(variant: Variant) -> dict[str, widgets.Dropdown]:
    if variant.row["external"]:
        return {}
    space = variant.space
    values = {name: variant.schedule.get(name, space.default[name]) for name in space.choices}
    return {
        name: field(widgets.Dropdown, name, options=list(dict.fromkeys([*space.choices[name], value])), value=value)
        for name, value in values.items()
    }
