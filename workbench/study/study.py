"""A study: a view of a log, and what can be done with its trials."""

import os
import pathlib
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from workbench.execution import foreign
from workbench.execution.runners import Runner
from workbench.export.library import export
from workbench.export.report import Export
from workbench.language.workload import Workload
from workbench.log.files import save_log
from workbench.log.frame import LiveFrame
from workbench.log.store import Log
from workbench.log.tables import Contents
from workbench.study import extras, ranking
from workbench.study.machinery import Machinery
from workbench.study.ranking import NoValidVariant
from workbench.study.run import Run
from workbench.study.selection import Which, of_target, of_workload, read_workload, several, stand_in, variant_of
from workbench.study.summary import summary
from workbench.targets.cores import Target, find_target
from workbench.targets.paths import Path
from workbench.trial.toolchain import toolchain
from workbench.trial.variant import Variant, find_path


class Study:
    """`wb.load` shows a whole log. `wb.tune` shows its own workloads, as measured with the toolchain in use."""

    def __init__(
        self,
        log: Log | None = None,
        workloads: Sequence[Workload] | None = None,
        sources: Mapping[str, str] | None = None,
        machinery: Machinery | None = None,
        run: Run | None = None,
    ) -> None:
        self.log = log or Log()
        self._scope = None if workloads is None else {workload.fingerprint for workload in workloads}
        self._frame = LiveFrame(self.log, self._scope, None if workloads is None else toolchain())
        self._sources = dict(sources or {})  # For each target, the one that this study last measured with.
        self._machinery, self._run = machinery or Machinery(), run

    def __repr__(self) -> str:
        trials = self._frame.current()
        kernels, targets = (", ".join(trials[name].unique()) for name in ("kernel", "target"))
        summary = f"{kernels} on {targets}: {len(trials):,} trials" if len(trials) else "nothing yet"
        return f"<study of {summary}{', running' * self.running}>"

    @property
    def df(self) -> pd.DataFrame:
        """A row for each trial in the log now. It is the caller's own copy."""
        return self._frame.current().copy()

    @property
    def workloads(self) -> list[Workload]:
        definitions = self.log.definitions()
        return [
            read_workload(definitions[key]) for key in self._frame.current()["workload"].unique() if key in definitions
        ]

    @property
    def targets(self) -> list[str]:
        return list(self._frame.current()["target"].unique())

    @property
    def running(self) -> bool:
        return self._run is not None and not self._run.finished.is_set()

    @property
    def stopped(self) -> bool:
        """Whether tuning was cut short, by `stop` or by an interrupt."""
        return self._machinery.stop.is_set()

    @property
    def error(self) -> Exception | None:
        """What ended tuning in the background, if it failed."""
        return self._run.error if self._run else None

    def stop(self) -> None:
        """Ends tuning in the background. Trials under way are dropped, and the same call to `tune` resumes."""
        if self._run and self.running:
            self._run.stop()

    def wait(self, timeout: float | None = None) -> Study:
        """Waits for tuning in the background to end, and raises its error if it had one."""
        if self._run:
            self._run.wait(timeout)
        return self

    def trials(
        self, target: str | Target | None = None, workload: Which = None, source: str | None = None
    ) -> pd.DataFrame:
        """The rows of one search, which may be compared: one workload, target, source and toolchain."""
        trials = of_workload(of_target(self._frame.current(), target), workload)
        own = self._sources.get(trials["target"].iloc[0])
        return ranking.comparable(trials, source or (own if (trials["source"] == own).any() else None))

    def summary(self) -> str:
        """Each path's best, the winners and the failures, as text."""
        return summary(self._frame.current())

    def winners(self, by_path: bool = False) -> pd.DataFrame:
        """The winning row for each workload, target, source and toolchain, and with `by_path` for each path too."""
        return ranking.winners(self._frame.current(), by_path)

    def best(
        self,
        target: str | Target | None = None,
        workload: Which = None,
        *,
        path: str | Path | None = None,
        source: str | None = None,
        tuned_on: str | Target | None = None,
    ) -> Variant:
        """The winner, or the winner on one `path`. `target` and `workload` are needed where there are several.

        A core with no trials gets the best that it can run from a related core's. `tuned_on` names that core.
        """
        winner = next(self.leaders(target, workload, path=path, source=source, tuned_on=tuned_on))
        if winner.row and not winner.is_current:
            warnings.warn("These figures are from another toolchain. Tune again to renew them.", stacklevel=2)
        return winner

    def leaders(
        self,
        target: str | Target | None = None,
        workload: Which = None,
        *,
        path: str | Path | None = None,
        source: str | None = None,
        tuned_on: str | Target | None = None,
    ) -> Iterator[Variant]:
        """The best variant on each path, the winner first. The arguments are those of `best`."""
        if target is not None and path is not None:
            find_target(target).require(find_path(path))
        if not tuned_on and (tuned_on := stand_in(self._frame.current(), target)):
            warnings.warn(f"{target} has no trials, so it gets the best that it can run of {tuned_on}'s.", stacklevel=3)
        core = find_target(target) if tuned_on and target else None
        paths = [find_path(path)] if path is not None else core.vector_paths if core else ()
        ranked = _ranked(self.trials(tuned_on or target, workload, source), paths)
        for _, row in ranked.drop_duplicates("path").iterrows():
            found = variant_of(row, self.log)
            # One core's figures say nothing exact about another, so they are left behind.
            yield Variant(found.workload, core, found.path, found.schedule) if core else found

    def variant(self, trial: int | pd.Series, target: str | Target | None = None, workload: Which = None) -> Variant:
        """Any trial rebuilt, given its row of `df` or its number."""
        if isinstance(trial, pd.Series):
            return variant_of(trial, self.log)
        trials = of_workload(of_target(self._frame.current(), target), workload)
        found = trials[trials["trial"] == trial]
        if found.empty:
            raise NoValidVariant(f"There is no trial {trial!r} for {trials['target'].iloc[0]}.")
        return variant_of(found.iloc[0], self.log)

    def measure(self, variant: Variant, runner: str | Runner | None = None) -> Variant:
        """Tries one variant, such as `study.best().replace(...)`, as a new trial, and gives it back with its row."""
        self._include(variant.workload)
        return variant_of(extras.measure(self.log, variant, self._with(runner)), self.log)

    def add_code(
        self,
        code: str | bytes | pathlib.Path,
        target: str | Target | None = None,
        workload: Which = None,
        *,
        label: str = "",
        runner: str | Runner | None = None,
        **options: Any,
    ) -> Variant:
        """Verifies and costs C source, a .c file, an object or an archive with the exported interface, as a new row.

        It is a yardstick, and never the winner. `options` are `symbol`, `path`, `packed_bytes`, `scratch_bytes`, and
        for C the compiler's `flags`.
        """
        if not (isinstance(workload, Workload) and target):
            trials = of_workload(of_target(self._frame.current(), target), workload)
            target, workload = trials["target"].iloc[0], self.variant(trials.iloc[0]).workload
        if "path" in options:
            options["path"] = find_path(options["path"])
        if not isinstance(code, bytes) and ("{" in str(code) or str(code).endswith(".c")):
            built = foreign.from_c(workload, target, code, **options)
        else:
            built = foreign.from_object(workload, target, code, **options)
        self._include(workload)
        return variant_of(extras.add_code(self.log, built, label or built.symbol, self._with(runner)), self.log)

    def remeasure(
        self, runner: str | Runner, target: str | Target | None = None, workload: Which = None, top: int = 8
    ) -> pd.DataFrame:
        """Measures the model's best few on a device, as new rows, from which the winner then comes.

        Gives a row for each, with `modelled` and `measured` costs, and Spearman's `attrs["rank_correlation"]`.
        """
        trials = of_workload(of_target(self._frame.current(), target), workload)
        leaders = ranking.ranked(ranking.comparable(trials[trials["issue_cycles"].notna()])).head(top)
        if leaders.empty:
            raise NoValidVariant("There are no valid modelled trials to measure again.")
        variants = [self.variant(row) for _, row in leaders.iterrows()]
        comparison = extras.remeasure(self.log, variants, self._with(runner))
        self._sources[variants[0].target.name] = comparison["source"].iloc[0]
        return comparison

    def export(
        self,
        out: str | os.PathLike[str],
        target: str | Target | Iterable[str | Target] | None = None,
        workload: Which = None,
        *,
        source: str | None = None,
        **options: Any,
    ) -> Export:
        """Rebuilds the winners, verifies and costs them again, and writes a C library for each kernel.

        Several targets of one architecture give one library that chooses at run time. Where a kernel has several
        workloads, `workload` picks one. The options are `name`, `system`, `shared` and `runner`.
        """
        targets = [None] if target is None else several(target, "target")
        known = self._frame.current()
        trials = pd.concat([of_target(known, stand_in(known, each) or each) for each in targets])
        variants = [
            variant
            for which in ([workload] if workload or trials.empty else trials["kernel"].unique())
            for each in targets
            for variant in self.leaders(each, which, source=source)
        ]
        return export(variants, out, **options)

    def save(self, file: str | os.PathLike[str]) -> pathlib.Path:
        """Adds the trials to a log, new or not: .csv, .parquet, .jsonl, T4 (.json, .json.gz), or else SQLite."""
        shown = set(self._frame.current()[["workload", "toolchain"]].itertuples(index=False, name=None))
        rows = [row for row in self.log.rows() if (row.workload, row.toolchain) in shown]
        used = {row.workload for row in rows}
        path = pathlib.Path(file).expanduser()
        save_log(Contents(rows, {key: text for key, text in self.log.definitions().items() if key in used}), path)
        return path

    def _include(self, workload: Workload) -> None:
        if self._scope is not None and workload.fingerprint not in self._scope:
            self._scope.add(workload.fingerprint)
            self._frame = LiveFrame(self.log, self._scope, toolchain())

    def _with(self, runner: str | Runner | None) -> Machinery:
        return replace(self._machinery, runner=runner or self._machinery.runner, stop=threading.Event())


def _ranked(trials: pd.DataFrame, paths: Sequence[Path] = ()) -> pd.DataFrame:
    """One search's valid trials, on the given paths if any, the winner first."""
    what = f"{trials['kernel'].iloc[0]} on {trials['target'].iloc[0]}"
    if paths:
        trials = trials[trials["path"].isin([path.name for path in paths])]
    if (ranked := ranking.ranked(trials)).empty:
        raise NoValidVariant(f"None valid among {len(trials)} trials of {what}.{ranking.reasons(trials)}")
    return ranked
