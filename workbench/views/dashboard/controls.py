"""What the dashboard's parts share: layout, pickers, and a line that says what happened."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import ipywidgets as widgets

from workbench.views.displays.markup import Html, note, problem, view
from workbench.views.wording import sentence


def field(kind: Callable[..., Any], label: str, width: str = "auto", **options: Any) -> Any:
    return kind(description=label, style={"description_width": "initial"}, layout={"width": width}, **options)


def button(label: str, action: Callable[[], object], **options: Any) -> widgets.Button:
    made = widgets.Button(description=label, layout={"width": "auto", "min_width": "80px"}, **options)
    made.on_click(lambda _: action())
    return made


def line(*children: widgets.Widget) -> widgets.Box:
    box = widgets.Box(children, layout={"flex_flow": "row wrap", "align_items": "center"})
    return box.add_class("workbench-line")


def on_change(action: Callable[[], object], *controls: widgets.Widget) -> None:
    for control in controls:
        control.observe(lambda _: action(), "value")


class Picker:
    """A list whose options change. Only the user's own picks call `on_pick`."""

    def __init__(self, widget: Any, on_pick: Callable[[], object]) -> None:
        self.widget, self._on_pick = widget, on_pick
        self._offering = threading.local()
        on_change(self._changed, widget)

    @property
    def value(self) -> Any:
        return self.widget.value

    def offer(self, options: Iterable[tuple[str, Any]], prefer: Any = None, or_first: bool = True) -> None:
        """Selects `prefer`, or else keeps the selection."""
        options = tuple(options)
        values = [value for _, value in options]
        chosen = next((value for value in (prefer, self.value, *values[:or_first]) if value in values), None)
        self._offering.now = True
        try:
            with self.widget.hold_sync():
                if options != self.widget.options:
                    self.widget.index = None
                    self.widget.options = options
                self.widget.value = chosen
        finally:
            self._offering.now = False

    def _changed(self) -> None:
        if not getattr(self._offering, "now", False):
            self._on_pick()


class Panel(widgets.HTML):
    """Shows markup, or a sentence. A widget's callback has no cell to print to, so its errors come here."""

    def show(self, *parts: Html) -> None:
        self.value = view(*parts) if parts else ""

    def say(self, text: str) -> None:
        self.show(*[note(text)] * bool(text))

    @contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.show(problem(sentence(error)))

    def perform(self, doing: str, work: Callable[[], str], *held: widgets.Button) -> None:
        """Runs `work` on a thread, with some buttons disabled, and shows the sentence that it returns."""

        def run() -> None:
            with self.reporting():
                try:
                    outcome = work()
                finally:
                    for each in held:
                        each.disabled = False
                self.say(outcome)

        for each in held:
            each.disabled = True
        self.say(doing)
        in_background(run)


def in_background(work: Callable[[], object]) -> None:
    threading.Thread(target=work, name="workbench dashboard", daemon=True).start()
