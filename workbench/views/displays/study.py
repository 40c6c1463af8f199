"""A study: its winners and its failures."""

from collections.abc import Sequence

import pandas as pd

from workbench.study.study import Study
from workbench.targets.paths import Path
from workbench.views.analysis.paths import leaders
from workbench.views.analysis.searches import Search, every_search
from workbench.views.displays.markup import Html, Page, join, note, number, page, problem, row, section, table, tag
from workbench.views.wording import NO_TRIALS, amount, count, counted, sentence, shortened

_MOST_ROWS = 200


def show_study(study: Study) -> Page:
    searches = every_search(study)
    trials = sum(len(search.trials) for search in searches)
    title = f"A study of {counted(trials, 'trial')}" + ", still running" * study.running
    return page(title, problem(sentence(study.error)) if study.error else "", outcomes(searches))


def outcomes(searches: Sequence[Search]) -> Html:
    if not searches:
        return note(NO_TRIALS)
    shown = searches[:_MOST_ROWS]
    headings = ["workload", "target", "source", "trials", "winner", "cost", "packets", "over STANDARD", "over floor"]
    failures = [line for search in shown for line in _failures(search)]
    failed = counted(sum(len(search.failed) for search in shown), "failure")
    causes = table(["workload", "target", "status", "trials", "first message"], failures)
    return join(
        table(headings, map(_winner, shown)),
        note(f"{len(searches) - len(shown):,} more are left out. See study.winners().")
        if searches[len(shown) :]
        else "",
        section(failed, causes, is_open=True) if failures else note("No trial failed."),
    )


def _winner(search: Search) -> Html:
    cells: list[object] = [search.name, _target(search), search.source, number(count(len(search.trials)))]
    if search.ranked.empty:
        return row([*cells, "none valid", "", "", "", ""])
    best = leaders(search)
    winner, standard = best.iloc[0], best.loc[best["path"] == Path.STANDARD.name, search.cost].min()
    cost = amount(search.cost)(winner[search.cost]) + " cycles" * (search.cost == "cycles")
    figures = [
        cost + _optional(" ± {:.1%}", winner["spread"]),
        _optional("{:,.0f}", winner["packets"]),
        _optional("{:,.2f}× as fast", standard / winner[search.cost]),
        _optional("{:,.2f}×", winner.get("above_floor")),
    ]
    name = f"trial {winner['trial']}" + f", {winner['path']}" * (winner["path"] != "unknown")
    return row([*cells, name, *map(number, figures)])


def _failures(search: Search) -> list[Html]:
    return [
        row([search.name, _target(search), status, number(count(len(own))), shortened(own.iloc[0], 400)])
        for status, own in search.failed.groupby("status", sort=False)["message"]
    ]


def _target(search: Search) -> Html:
    return tag("td", search.first["target"], kind="whole")


def _optional(form: str, value: float | None) -> str:
    return "" if pd.isna(value) else form.format(value)
