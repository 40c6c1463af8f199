"""`tune`, `sweep` and `load`: the calls that give a study."""

import os
import pathlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from numbers import Integral, Real
from typing import Any

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.execution.runners import Runner
from workbench.language.kernel import Kernel
from workbench.language.workload import Workload
from workbench.log.files import create_log, open_log
from workbench.log.row import Row
from workbench.log.store import Log
from workbench.search.region import Limits
from workbench.study import ranking
from workbench.study.machinery import Machinery
from workbench.study.plan import STRATEGIES, Plan
from workbench.study.run import Run
from workbench.study.selection import several
from workbench.study.study import Study
from workbench.targets.cores import Target, find_target
from workbench.targets.paths import Path
from workbench.trial.variant import as_workload, find_path
from workbench.trial.worker import TIMEOUT

DEFAULT_TRIALS = 64
MOST_TRIALS = 1_000_000

File = str | os.PathLike[str]


def tune(
    workload: Workload | Iterable[Workload],
    targets: str | Target | Iterable[str | Target],
    trials: int | None = None,
    seed: int = 0,
    log: File | None = None,
    *,
    strategy: str = "guided",
    choices: Limits | None = None,
    paths: str | Path | Iterable[str | Path] | None = None,
    baselines: bool = True,
    runner: str | Runner | None = None,
    workers: int | None = None,
    cluster: Any = None,
    timeout: float = TIMEOUT,
    progress: bool = True,
    on_row: Callable[[Row], object] | None = None,
    background: bool = False,
) -> Study:
    """Searches for the fastest schedule of each workload on each target. An interrupt returns the study so far.

    Args:
        trials: The total wanted in the log for each workload and target, so the same call resumes.
            By default 64, or for an exhaustive search every schedule.
        log: The SQLite file that each trial is written to. Without one the study lives in memory.
        strategy: "guided", "random" or "exhaustive".
        choices: For any schedule choice, a value to pin it to or a list to limit it to.
        paths: The vector paths to tune, if not all.
        baselines: Whether to add the REFERENCE and STANDARD rows.
        runner: Where to measure, if not with QEMU and a model: a device, or the vendor's simulator.
        workers: Processes on this machine. By default one for each core, up to 8.
        cluster: A Dask client or scheduler address, to use in place of local workers.
        timeout: Seconds that one trial may take.
        on_row: Called with each row once it is in the log.
        background: Return at once, and tune on a thread. See `Study.running`, `stop` and `wait`.
    """
    if strategy not in STRATEGIES:
        raise WorkbenchError(f"Unknown strategy {strategy!r}. Choose from {', '.join(STRATEGIES)}.")
    if not isinstance(timeout, Real) or not 0 < timeout < 1e6:
        raise WorkbenchError(f"timeout must be a positive number of seconds, not {timeout!r}.")
    if not isinstance(choices, Mapping | None):
        raise WorkbenchError(f"choices must map names to values, as in {{'rows': [2, 4]}}, not {choices!r}.")
    if not (on_row is None or callable(on_row)):
        raise WorkbenchError(f"on_row must be a function of one row, not {on_row!r}.")
    if trials is None and strategy != "exhaustive":
        trials = DEFAULT_TRIALS
    cores = list(dict.fromkeys(map(find_target, several(targets, "target"))))
    machinery = Machinery(runner, _count("workers", workers, 1024), cluster, timeout)
    plan = Plan(
        workloads=list(dict.fromkeys(map(as_workload, several(workload, "workload")))),
        trials=_count("trials", trials, MOST_TRIALS),
        seed=seed,
        strategy=STRATEGIES[strategy],
        choices=choices or {},
        paths=None if paths is None else [find_path(path) for path in several(paths, "path")],
        baselines=baselines,
        progress=progress and not background,
        on_row=on_row,
        machinery=machinery,
    )
    with ExitStack() as stack:
        driver = stack.enter_context(machinery.driver())
        benches = [machinery.bench(target, driver) for target in cores]
        plan.warm_up(driver)
        spaces = plan.spaces(benches)
        store = Log() if log is None else create_log(pathlib.Path(log).expanduser())
        resources = stack.pop_all()

    def work() -> None:
        with resources:
            plan.carry_out(spaces, store, driver)

    sources = {bench.target.name: bench.source for bench in benches}
    return Study(store, plan.workloads, sources, machinery, Run(work, machinery.stop, background))


def sweep(
    kernel: Kernel, shapes: Iterable[Mapping[str, Any]], targets: str | Iterable[str], **options: Any
) -> pd.DataFrame:
    """Every trial of `kernel` at each set of parameters on each target, with the winners marked.

    The options are those of `tune`.
    """
    if not callable(kernel):
        raise WorkbenchError(f"A sweep calls the kernel itself at each shape, so give the kernel, not {kernel!r}.")
    listed = several([shapes] if isinstance(shapes, Mapping) else shapes, "shape")
    if not all(isinstance(shape, Mapping) for shape in listed):
        raise WorkbenchError(f"shapes must list sets of parameters, as in [{{'n': 64}}, {{'n': 128}}], not {shapes!r}.")
    trials = tune([kernel(**shape) for shape in listed], targets, **options).df
    return trials.assign(winner=trials.index.isin(ranking.winners(trials).index))


def load(log: File, *more: File) -> Study:
    """The study in a SQLite, CSV, Parquet, JSON Lines or T4 file. Several are merged in memory."""
    studies = [Study(open_log(pathlib.Path(file).expanduser())) for file in (log, *more)]
    if not more:
        return studies[0]
    merged = Log()
    for study in studies:
        merged.absorb(study.log.rows(), study.log.definitions())
    return Study(merged)


def _count(name: str, value: Any, most: int) -> int | None:
    if value is not None and not (isinstance(value, Integral) and 1 <= int(value) <= most):
        raise WorkbenchError(f"{name} must be a whole number from 1 to {most:,}, not {value!r}.")
    return None if value is None else int(value)
