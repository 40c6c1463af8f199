"""Narrowing a frame of trials to what the user named, and turning one row into a variant."""

import json
from collections.abc import Iterable
from typing import Any

import pandas as pd

from workbench.compiler.schedule import Schedule
from workbench.errors import WorkbenchError
from workbench.language.workload import Workload
from workbench.log.row import LogError, Row, params_text
from workbench.log.store import Log
from workbench.study.ranking import NoValidVariant
from workbench.targets.cores import CORES, Target, find_target
from workbench.trial.variant import Variant, find_path

Which = Workload | str | None  # A workload; or its kernel's name, its parameters, "name(parameters)" or fingerprint.


def several(given: Any, what: str) -> list[Any]:
    """One thing, names with commas between them, or a collection, as a list."""
    if isinstance(given, str):
        given = [part for part in given.split(",") if part.strip()]
    if not (listed := list(given) if isinstance(given, Iterable) else [given]):
        raise WorkbenchError(f"Give at least one {what}.")
    return listed


def titles(trials: pd.DataFrame) -> pd.Series:
    return trials["kernel"] + "(" + trials["params"] + ")"


def of_target(trials: pd.DataFrame, target: str | Target | None) -> pd.DataFrame:
    names = list(trials["target"].unique())
    if target is None:
        if len(names) > 1:
            raise WorkbenchError(f"Name a target. This study has {', '.join(names)}.")
        return trials
    name = target if target in names else find_target(target).name
    if name not in names:
        raise NoValidVariant(f"There are no trials for {name}. This study has {', '.join(names) or 'none at all'}.")
    return trials[trials["target"] == name]


def stand_in(trials: pd.DataFrame, target: str | Target | None) -> str | None:
    """For a core with no trials, the first of its architecture and vector length with a valid one that it can run."""
    names = set(trials["target"])
    if target is None or target in names or (core := find_target(target)).name in names:
        return None
    related = [each.name for each in CORES if (each.arch, each.hvx_bytes) == (core.arch, core.hvx_bytes)]
    paths = [path.name for path in core.vector_paths]
    usable = (trials["status"] == "ok") & trials["target"].isin(related) & trials["path"].isin(paths)
    return next(iter(trials["target"][usable]), None)


def of_workload(trials: pd.DataFrame, which: Which) -> pd.DataFrame:
    """Where a definition has changed and the log holds both, a name means the later one."""
    if trials.empty:
        raise NoValidVariant("The study has no trials yet.")
    known = trials.drop_duplicates("workload", keep="last").sort_values("recorded", kind="stable")
    found = known
    if which is not None:
        name = which.fingerprint if isinstance(which, Workload) else str(which).replace(" ", "")
        aliases = (known["workload"], known["kernel"], known["params"], titles(known))
        found = known[sum(alias.str.replace(" ", "") == name for alias in aliases) > 0]
    if found.empty:
        changed = isinstance(which, Workload) and f"{which.name}({params_text(which.params)})" in set(titles(known))
        hint = "Its definition has changed since it was tuned." if changed else f"There are: {_listed(known)}."
        raise NoValidVariant(f"There are no trials of {which}. {hint}")
    if titles(found).nunique() > 1:
        raise WorkbenchError(f"Name a workload. There are: {_listed(found)}.")
    return trials[trials["workload"] == found["workload"].iloc[-1]]


def read_workload(definition: str) -> Workload:
    try:
        return Workload.from_json(definition)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise LogError(f"The log holds a kernel definition that cannot be read: {error!r}.") from error


def variant_of(trial: pd.Series | Row, log: Log) -> Variant:
    (row,) = log.rows(workload=trial.workload, target=trial.target, trial=int(trial.trial))
    definition = log.definitions().get(row.workload)
    if not definition:
        raise LogError(
            f"The log holds no definition of {row.kernel}, so its trials can be plotted but not rebuilt. "
            "It is from another tool, or from a table that lost the row with the definition."
        )
    columns = json.loads(row.details) | row._asdict()
    path, schedule = find_path(row.path), Schedule.from_json(row.schedule)
    return Variant(read_workload(definition), find_target(row.target), path, schedule, columns, row.parent)


def _listed(trials: pd.DataFrame) -> str:
    return ", ".join(titles(trials).unique())
