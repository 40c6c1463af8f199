"""The trials as a list to sort, filter and pick from."""

import json
from collections.abc import Callable
from typing import Any

import ipywidgets as widgets
import pandas as pd

from workbench.views.analysis.leaderboard import sort_keys, standings
from workbench.views.analysis.searches import Search
from workbench.views.dashboard.controls import Panel, Picker, field, line, on_change
from workbench.views.displays.markup import tag
from workbench.views.wording import NO_TRIALS, amount, counted, shortened, value_text

PAGE = 50
_LAYOUT = "{:>5} {:>5}  {:<13} {:>12} {:>8} {:>9}  {}"


class Leaderboard:
    def __init__(self, on_view: Callable[[], object], on_pick: Callable[[], object]) -> None:
        self.order = Picker(field(widgets.Dropdown, "Sort by", "170px"), on_view)
        self.descending = field(widgets.Checkbox, "Descending", indent=False)
        self.filter = field(widgets.Text, "Filter", "200px", placeholder="rows>=4 NEON", continuous_update=False)
        self.page = field(widgets.BoundedIntText, "Page", "95px", value=1, min=1, max=1)
        self.rows = Picker(widgets.Select(rows=19, layout={"width": "auto"}), on_pick)
        self._headings, self.message = Panel(), Panel()
        controls = line(self.order.widget, self.descending, self.filter, self.page)
        self.widget = widgets.VBox([controls, self._headings, self.rows.widget, self.message])
        self.widget.add_class("workbench-leaderboard")
        on_change(on_view, self.descending, self.filter, self.page)

    def show(self, search: Search | None, selected: tuple[str | int, ...] | None = None) -> None:
        """A row's value is its search's key, and then its trial number."""
        if search is None:
            self.rows.offer([])
            return self.message.say(NO_TRIALS)
        with self.message.reporting():
            self.order.offer((name, name) for name in sort_keys(search))
            ranks = standings(search, self.filter.value, self.order.value, self.descending.value)
            self.page.max = max(1, -(-len(ranks) // PAGE))
            start = (self.page.value - 1) * PAGE
            page = ranks.iloc[start : start + PAGE]
            self._list(search, search.trials.loc[page.index].assign(rank=page), selected)
            shown = f"{start + 1:,} to {start + len(page):,} of {counted(len(ranks), 'row')}"
            self.message.say(f"{shown}. Pick one to inspect it." if len(ranks) else "No trial meets the filter.")

    def _list(self, search: Search, trials: pd.DataFrame, selected: tuple[str | int, ...] | None) -> None:
        extra = self.order.value if self.order.value not in ("rank", "trial", "path", "status", search.cost) else ""
        extra = extra or ("spread" if search.cost == "seconds" else "packets" if search.first["packets"] > 0 else "")
        winner = search.ranked.iloc[0] if len(search.ranked) else None
        cost = "time" if search.cost == "seconds" else "cycles"
        headings = ("rank", "trial", "path", cost, "× best", shortened(extra, 9), "choices unlike the winner's")
        self._headings.show(tag("pre", _LAYOUT.format(*headings)))
        needed = ["rank", "trial", "path", "label", "status", "message", "schedule", search.cost, extra or "trial"]
        key, records = search.key, trials[list(dict.fromkeys(needed))].to_dict("records")
        best = (winner[search.cost], json.loads(winner["schedule"])) if winner is not None else (float("nan"), {})
        options = ((_text(trial, search.cost, extra, *best), (*key, trial["trial"])) for trial in records)
        self.rows.offer(options, selected, or_first=False)


def _cell(value: object) -> str:
    return f"{value:,.10g}" if isinstance(value, float) and pd.notna(value) else shortened(value_text(value), 9)


def _text(trial: dict[str, Any], cost: str, extra: str, least: float, winning: dict[str, Any]) -> str:
    if trial["status"] == "ok":
        schedule = json.loads(trial["schedule"])
        words = " ".join(f"{name}={value}" for name, value in schedule.items() if winning.get(name) != value)
    else:
        words = " ".join(f"{trial['status']}: {trial['message']}".split())
    figures = ("–", "–") if pd.isna(trial[cost] / least) else (amount(cost)(trial[cost]), f"{trial[cost] / least:,.2f}")
    more = f"± {trial[extra]:.1%}" if extra == "spread" and pd.notna(trial[extra]) else _cell(trial.get(extra))
    name = shortened(trial["label"] or trial["path"], 13)
    text = _LAYOUT.format(value_text(trial["rank"]), trial["trial"], name, *figures, more * bool(extra), words)
    return shortened(text, 240).replace(" ", "\N{NO-BREAK SPACE}")  # A list would collapse plain spaces.
