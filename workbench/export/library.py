"""The way from tuned variants to files: rebuild, dispatch, link, run, cost, and only then write."""

import os
import pathlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from workbench.cost import model
from workbench.execution import timing
from workbench.execution.runners import Runner, find_runner
from workbench.export import bundle, checking, linking, sources
from workbench.export.dispatch import dispatcher
from workbench.export.folder import write_files
from workbench.export.lineup import Entry, Function, check_targets, line_up
from workbench.export.names import ExportError, c_name, warn_of_shadowing
from workbench.export.report import Export, Exported
from workbench.export.systems import check_system, compile_for
from workbench.language.workload import Workload
from workbench.trial.variant import Variant
from workbench.trial.worker import isolated

_SECONDS_FOR_EACH_VARIANT = 300

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Wanted:
    """A function to be made. `variants` has each target's winner on each path, the better before the worse."""

    name: str
    variants: Sequence[Variant]
    weights: Mapping[str, np.ndarray] = field(default_factory=dict)


def export(
    variants: Sequence[Variant],
    out: Folder,
    name: str | None = None,
    system: str = "linux",
    shared: bool = False,
    runner: str | Runner | None = None,
) -> Export:
    """Writes a library for each workload among `variants`, of which each target's best comes first.

    `shared` adds a shared library to the static one. `runner` says where they are verified, by default under QEMU.
    """
    workloads: dict[Workload, list[Variant]] = {}
    for variant in variants:
        workloads.setdefault(variant.workload, []).append(variant)
    libraries: dict[str, list[Wanted]] = {}
    for workload, own in workloads.items():
        function = c_name(workload.name, name)
        if function in libraries:
            raise ExportError(_clash(libraries[function][0].variants[0], own[0], function))
        warn_of_shadowing(function)
        libraries[function] = [Wanted(function, own)]
    return write_libraries(libraries, out, system, shared, runner)


def _clash(one: Variant, other: Variant, function: str) -> str:
    if repr(one.workload) == repr(other.workload):
        return (
            f"The definition of {one.workload} changed between its tuning on {one.target.name} and on "
            f"{other.target.name}. Tune it again on both."
        )
    return (
        f"{one.workload} and {other.workload} would both be called {function}. "
        "Export them one at a time: pick each with workload, and give it a name."
    )


def write_libraries(
    libraries: Mapping[str, Sequence[Wanted]],
    out: Folder,
    system: str = "linux",
    shared: bool = False,
    runner: str | Runner | None = None,
) -> Export:
    """Writes each named library with its functions. If any fails, no file changes."""
    targets = [variant.target for wanted in libraries.values() for each in wanted for variant in each.variants]
    if not targets:
        raise ExportError("There is nothing to export.")
    check_system(system)
    check_targets(targets)
    folder = pathlib.Path(out).expanduser()
    files: dict[str, bytes] = {}
    exported: list[Exported] = []
    for name, wanted in libraries.items():
        renew = os.path.exists(folder / f"lib{name}.so")  # Or the linker would prefer it, stale, to the new archive.
        plain = [replace(each, variants=[replace(variant) for variant in each.variants]) for each in wanted]
        timeout = _SECONDS_FOR_EACH_VARIANT * len(targets)
        made, listed = isolated(_make, name, plain, system, shared or renew, runner, timeout=timeout)
        files |= made
        exported += listed
    return Export(tuple(write_files(folder, files)), tuple(exported))


def _make(
    name: str, wanted: Sequence[Wanted], system: str, shared: bool, runner: str | Runner | None
) -> tuple[dict[str, bytes], list[Exported]]:
    functions = [Function(each.name, line_up(each.name, each.variants, system), each.weights) for each in wanted]
    objects, target = _objects(name, functions, system), functions[0].target
    files = {f"{name}.h": sources.header(name, functions).encode(), f"lib{name}.a": linking.archive(objects)}
    if shared:
        files[f"lib{name}.so"] = linking.shared_library(f"lib{name}.so", list(objects.values()), target, system)
    files[f"{name}Config.cmake"] = sources.cmake(name, shared).encode()
    files[f"{name}_example.c"] = sources.example(name, functions[0]).encode()

    image = checking.loaded(files[f"lib{name}.so"], target) if shared else None
    exported = []
    for function, each in zip(functions, wanted, strict=True):
        checking.check(function, files[f"lib{name}.a"], runner)
        if image:
            checking.check(function, image, runner, thorough=False)
        exported += [_costed(function, entry, each.variants) for entry in function.entries]
    return files, exported


def _objects(name: str, functions: Sequence[Function], system: str) -> dict[str, bytes]:
    glue = {function.name: dispatcher(function) for function in functions}
    glue |= {f"{function.name}_load": bundle.loader(function) for function in functions if function.weights}
    if name not in glue:
        glue[f"{name}_select"] = bundle.selector(name, functions)
    objects = {symbol: compile_for(system, ir, functions[0].target) for symbol, ir in glue.items()}
    return objects | {entry.code.symbol: entry.code.object for function in functions for entry in function.entries}


def _costed(function: Function, entry: Entry, variants: Sequence[Variant]) -> Exported:
    code = entry.code
    if entry.is_fallback:
        return Exported(function.name, code.symbol, "portable", code.path)
    row = next(variant.row for variant in variants if (variant.target, variant.path) == (code.target, code.path))
    identity = (function.name, code.symbol, code.target.name, code.path)
    if code.target.name == "host":
        return Exported(
            *identity, "seconds", timing.measure(code, find_runner(None, code.target)).value, row.get("seconds")
        )
    cost = model.cost(code)
    logged = row.get("cycles") if row.get("source") == cost.source else None
    return Exported(*identity, "cycles", cost.cycles, logged, cost.packets)
