"""A study, cut into the sets of trials that may be compared."""

import json
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.language.workload import Workload
from workbench.log.frame import HIDDEN, choice_column
from workbench.log.row import BASELINE, EXTERNAL, Row
from workbench.study import ranking
from workbench.study.selection import Which, of_target, of_workload, read_workload
from workbench.study.study import Study
from workbench.targets.cores import Target
from workbench.trial.toolchain import toolchain

KEY = ["workload", "target", "source", "toolchain"]
_RANKED_BY = ["status", "origin", "path", "trial", "seconds", "cycles", "issue_cycles", "packets"]
_UNINFORMATIVE = [*KEY, "kernel", "params", "status", "message", "binary"]
_NEEDED = set(Row._fields) - set(HIDDEN)


@dataclass(frozen=True, eq=False)
class Search:
    """One or more trials that share a workload, target, source and toolchain."""

    trials: pd.DataFrame
    definition: str = ""  # The workload's JSON, where the log has it.

    @cached_property
    def first(self) -> pd.Series:
        return self.trials.iloc[0]

    @property
    def key(self) -> tuple[str, ...]:
        return tuple(self.first[name] for name in KEY)

    @property
    def name(self) -> str:
        params = self.first["params"]
        return f"{self.first['kernel']}({params.replace(',', ', ')})" if params else self.first["kernel"]

    @property
    def title(self) -> str:
        return self.name if self.first["target"] == "unknown" else f"{self.first['target']}: {self.name}"

    @property
    def source(self) -> str:
        is_stale = self.first["toolchain"] not in ("", toolchain())
        return self.first["source"] + ", with another toolchain" * is_stale

    @property
    def workload(self) -> Workload | None:
        return read_workload(self.definition) if self.definition else None

    @cached_property
    def cost(self) -> str:
        """The column that ranks the trials."""
        return ranking.figure(self.trials)

    @cached_property
    def unit(self) -> str:
        if self.cost == "seconds":
            return "measured time"
        return "modelled cycles" if self.trials["issue_cycles"].notna().any() else "cycles"

    @cached_property
    def ranked(self) -> pd.DataFrame:
        """The trials that may win, the winner first, without the text that says nothing about them."""
        order = ranking.ranked(self.trials[_RANKED_BY])  # Sorting few columns is quicker.
        valid = order.index[order[self.cost] > 0]  # Other tools log zero for a missing figure.
        return self.trials.drop(columns=_UNINFORMATIVE).take(self.trials.index.get_indexer(valid))

    @cached_property
    def explored(self) -> pd.DataFrame:
        """The valid trials that have a schedule: no baselines, and no code from elsewhere."""
        return self.ranked[self.ranked["origin"] != BASELINE]

    @cached_property
    def failed(self) -> pd.DataFrame:
        return self.trials[self.trials["status"] != "ok"]

    @property
    def yardsticks(self) -> pd.DataFrame:
        """Valid code from elsewhere."""
        return self.trials[(self.trials["origin"] == EXTERNAL) & (self.trials["status"] == "ok")]

    @cached_property
    def choices(self) -> list[str]:
        """The columns that hold schedule choices."""
        schedules = self.trials[["path", "origin", "schedule"]].drop_duplicates(["path", "origin"])["schedule"]
        return list(dict.fromkeys(choice_column(name) for text in schedules for name in json.loads(text)))


type Trials = Study | pd.DataFrame | Search


def every_search(study: Study) -> list[Search]:
    trials, definitions = study.df, study.log.definitions()
    return [Search(own, definitions.get(key[0], "")) for key, own in trials.groupby(KEY, sort=False)]


def select(
    study: Trials, target: str | Target | None = None, workload: Which = None, source: str | None = None
) -> list[Search]:
    """The searches that match, each with the toolchain in use, or else with the last one recorded."""
    if isinstance(study, Search):
        return [study]
    trials, definitions = (study.df, study.log.definitions()) if isinstance(study, Study) else (study, {})
    if not isinstance(trials, pd.DataFrame) or not _NEEDED.issubset(trials.columns):
        raise WorkbenchError("A plot takes a study, or rows of study.df with all their columns.")
    trials = trials.reset_index(drop=True)  # Frames that were joined may repeat their labels.
    if trials.empty:
        return []
    if target is not None:
        trials = of_target(trials, target)
    if workload is not None:
        trials = of_workload(trials, workload)
    return [
        Search(ranking.comparable(own, name), definitions.get(key[0], ""))
        for key, own in trials.groupby(["workload", "target"], sort=False)
        for name in (own["source"].unique() if source is None else [source])
    ]
