"""What each command does. A function's parameters are its command's arguments."""

import inspect
from collections.abc import Mapping
from typing import Any

import workbench as wb
from workbench.cli.kernels import find_workload, library
from workbench.targets.cores import CORES, host


def tune(kernel: str, targets: list[str], log: str, params: Mapping[str, Any] | None = None, **options: Any) -> None:
    study = wb.tune(find_workload(kernel, params or {}), targets, log=log, **options)
    print(f"{study.summary()}\n\nThe log is {log}.")
    if study.stopped:
        raise KeyboardInterrupt
    for target in targets:
        study.best(target)


def export(log: str, targets: list[str], out: str, **options: Any) -> None:
    print(wb.load(log).export(out, targets, **options))


def model(file: str, targets: list[str], out: str | None = None, **options: Any) -> None:
    library = {name: options.pop(name) for name in ("name", "system", "shared") if name in options}
    tuned = wb.tune_model(file, targets, **options)
    print(f"{tuned.summary()}\n\nThe log is {options['log']}.")
    if tuned.study.stopped:
        raise KeyboardInterrupt
    for target in targets:
        for workload in tuned.model.workloads:
            tuned.study.best(target, workload)
    if out:
        print(tuned.export(out, **library))


def show(log: str) -> None:
    print(wb.load(log).summary())


def merge(logs: list[str], out: str) -> None:
    saved = wb.load(*logs).save(out)
    print(f"{saved} now holds {len(wb.load(saved).df):,} trials.")


def catalogue() -> None:
    print("Kernels:")
    for name, kernel in library().items():
        parameters = inspect.signature(kernel.function).parameters.values()
        print(f"  {name}({', '.join(str(each.replace(annotation=each.empty)) for each in parameters)})")
    print("\nTargets:")
    for target in (*CORES, host()):
        print(f"  {target.name:<18}{', '.join(str(path.name) for path in target.vector_paths)}")
