"""A cycle model beside a measurement of the same schedules."""

from collections.abc import Sequence

import pandas as pd

from workbench.views.analysis.hardware import is_modelled
from workbench.views.analysis.searches import Search


def pairs(searches: Sequence[Search]) -> list[pd.DataFrame]:
    """For each search that a model's search also covers, a table like that of `Study.remeasure`."""
    models = {(search.first["workload"], search.first["target"]): search for search in searches if is_modelled(search)}
    found = [
        _paired(model, search)
        for search in searches
        if not is_modelled(search) and (model := models.get((search.first["workload"], search.first["target"])))
    ]
    return [table for table in found if len(table)]


def rank_correlation(table: pd.DataFrame) -> float:
    """Spearman's, or NaN where one side does not vary."""
    return float(table[["modelled", "measured"]].astype(float).corr("spearman").iloc[0, 1])


def _paired(model: Search, device: Search) -> pd.DataFrame:
    same = ["path", "schedule"]
    modelled = model.explored[["trial", *same]].assign(model=model.source, modelled=model.explored["cycles"])
    measured = device.explored[[*same, "spread"]].assign(measured=device.explored[device.cost])
    table = modelled.merge(measured, on=same).assign(source=device.first["source"], unit=device.cost)
    table.attrs["title"] = model.title
    return table
