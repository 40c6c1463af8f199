"""One tuning call: the searches, then the baselines, then the finalists."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import ceil

from tqdm.auto import tqdm

from workbench.compiler.schedule import Schedule, Space
from workbench.compiler.space import space
from workbench.errors import TargetError
from workbench.language.workload import Workload
from workbench.log.row import BASELINE, Row, params_text
from workbench.log.store import Log
from workbench.search.guided import Guided
from workbench.search.region import Limits, Region, check_limits
from workbench.search.relatives import nearest_winners
from workbench.search.shortlist import Candidate, Point
from workbench.search.strategy import Exhaustive, RandomSearch, Setting, Strategy
from workbench.study.driver import Driver
from workbench.study.finalists import settle
from workbench.study.lanes import Listed, Search
from workbench.study.ledger import Ledger
from workbench.study.machinery import Machinery
from workbench.targets.paths import BASELINES, Path
from workbench.trial.attempt import prepare
from workbench.trial.bench import Bench

STRATEGIES: dict[str, type[Strategy]] = {"guided": Guided, "random": RandomSearch, "exhaustive": Exhaustive}

_WINDOW = 4  # Trials of one search under way at once. Fixed, so that a seed gives the same trials on any machine.


@dataclass(frozen=True)
class Plan:
    workloads: Sequence[Workload]
    trials: int | None  # None for as many as there are schedules.
    seed: int
    strategy: type[Strategy]
    choices: Limits
    paths: Sequence[Path] | None
    baselines: bool
    progress: bool
    on_row: Callable[[Row], object] | None
    machinery: Machinery
    started: float = field(default_factory=time.monotonic)

    def warm_up(self, driver: Driver) -> None:
        """Starts the first trials' workers, which get ready while the spaces are worked out."""
        for _ in range(min(driver.pool.size, _WINDOW, self.trials or _WINDOW)):
            driver.submit(prepare, self.workloads[0])

    def spaces(self, benches: Sequence[Bench]) -> dict[tuple[Workload, Bench], dict[Path, Space]]:
        """What each search may explore. Refuses a plan that cannot work, before anything is written."""
        spaces = {
            (workload, bench): {path: space(workload, bench.target, path) for path in self._vector_paths(bench)}
            for workload in self.workloads
            for bench in benches
        }
        check_limits(self.choices, (each for by_path in spaces.values() for each in by_path.values()))
        return spaces

    def carry_out(self, spaces: dict[tuple[Workload, Bench], dict[Path, Space]], log: Log, driver: Driver) -> None:
        def on_row(row: Row) -> None:
            bar.update(row.origin != BASELINE)
            if self.on_row:
                self.on_row(row)

        for workload, bench in spaces:
            log.reinstate(workload.fingerprint, bench.target.name)
        ledgers = [Ledger(log, workload, bench, self.started, on_row) for workload, bench in spaces]
        is_wide = self.machinery.workers or self.machinery.cluster is not None
        window = max(_WINDOW, ceil(driver.pool.size / len(ledgers))) if is_wide else _WINDOW
        searches = [self._search(ledger, own, window) for ledger, own in zip(ledgers, spaces.values(), strict=True)]
        total = sum(search.budget for search in searches)
        done = sum(min(search.spent, search.budget) for search in searches)
        title = self.workloads[0].name if len(self.workloads) == 1 else f"{len(self.workloads)} workloads"
        with tqdm(None, title, total, initial=done, unit="trial", disable=not self.progress or done == total) as bar:
            driver.run(searches)
            for search in searches:
                search.conclude(is_limited=bool(self.choices))
            if self.baselines:
                baselines = [Candidate(Point(path, Schedule()), BASELINE) for path in BASELINES]
                driver.run(Listed(ledger, baselines) for ledger in ledgers)
            for ledger in ledgers:
                settle(ledger, driver)

    def _vector_paths(self, bench: Bench) -> list[Path]:
        own = [path for path in bench.paths if path not in BASELINES]
        wanted = [path for path in own if self.paths is None or path in self.paths]
        if own and not wanted:
            names = ", ".join(str(path.name) for path in own)
            raise TargetError(f"{bench.target.name} can run none of the given paths. Its vector paths are {names}.")
        return wanted

    def _search(self, ledger: Ledger, spaces: dict[Path, Space], window: int) -> Search:
        workload, target = ledger.workload, ledger.bench.target.name
        regions = {path: Region.within(own, self.choices) for path, own in spaces.items()}
        kin = ledger.log.rows(kernel=workload.name, target=target)
        others = (row for row in kin if any(getattr(row, name) != value for name, value in ledger.key.items()))
        relatives = nearest_winners(others, params_text(workload.params))
        strategy = self.strategy(Setting(regions, f"{self.seed} {target}", relatives))
        everything = sum(region.size for region in regions.values())
        return Search(ledger, strategy, everything if self.trials is None else self.trials, window)
