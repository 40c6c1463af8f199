"""Halide as a peer: the twins under their best known schedules, and under the Adams2019 autoscheduler."""

import json
import multiprocessing
import signal
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path

import halide as hl

from workbench import WorkbenchError
from workbench.execution.calling import run
from workbench.execution.samples import samples, typical_operands

from .figures import check, measure
from .programs import PeerFailure
from .twins import layers, pixels, reductions, stencils  # noqa: F401  (Importing them registers their twins.)
from .twins.design import TWINS, Design
from .twins.exported import arrays_of, compile_design, halide_target

BEST_KNOWN = Path(__file__).with_name("halide_schedules.json")
_COMPILE_SECONDS = 20


def contenders(case, target, options):
    if case.workload.name not in TWINS:
        return
    knobs = TWINS[case.workload.name][1]
    unbordered = {knob: values for knob, values in knobs.items() if knob != "copy"}
    yield "Halide", partial(_scheduled, case, target, False, knobs, options.sweep)
    if "copy" in knobs:
        yield "Halide, pre-padded", partial(_scheduled, case, target, True, unbordered, options.sweep)
    plainest = {knob: values[0] for knob, values in knobs.items()}
    yield "Halide Adams2019", lambda: (_figure(case.workload, target, True, plainest, scheduled=False), "")


def _scheduled(case, target, padded, knobs, sweep):
    key = f"{case.name}, {target.name}" + ", pre-padded" * padded
    known = json.loads(BEST_KNOWN.read_text())
    choice = {knob: values[0] for knob, values in knobs.items()} | known.get(key, {})
    if sweep or key not in known:
        choice = _descend(knobs, choice, partial(_figure, case.workload, target, padded))
    figure = _figure(case.workload, target, padded, choice)
    if sweep:
        known = json.loads(BEST_KNOWN.read_text()) | {key: choice}
        lines = (f"  {json.dumps(name)}: {json.dumps(known[name])}" for name in sorted(known))
        BEST_KNOWN.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    return figure, " ".join(f"{knob}={value}" for knob, value in choice.items())


def _descend(knobs, start, figure):
    """Turns one knob at a time, until no turn helps."""
    best, least, before, tried = start, inf, None, []
    while best != before:
        before = best
        for turn in [{}, *({knob: value} for knob, values in knobs.items() for value in values)]:
            if (choice := best | turn) not in tried:
                tried.append(choice)
                with suppress(PeerFailure):
                    if (result := figure(choice, to_beat=least)) < least:
                        best, least = choice, result
    return best


def _figure(workload, target, padded, choice, scheduled=True, to_beat=inf):
    """The outputs are checked, unless the figure is too slow to be kept."""
    design = partial(_design, workload, target, padded, choice, scheduled)
    try:
        # Halide aborts, or compiles for minutes, on some schedules.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
            code = replace(child.submit(_compile, design, workload, target).result(), target=target)
        figure = measure(code)
        for sample in samples(workload) if figure < to_beat else ():
            check(run(code, None, arrays_of(design(sample.operands)[0])), sample)
        return figure
    except BrokenExecutor:
        raise PeerFailure(f"Halide aborted, or took over {_COMPILE_SECONDS} s") from None
    except WorkbenchError as error:
        raise PeerFailure(str(error)) from None


def _design(workload, target, padded, choice, scheduled, operands):
    vector_bytes = halide_target(target).natural_vector_size(hl.UInt(8))
    design = Design(workload, operands, vector_bytes, padded, choice, scheduled)
    try:
        return design, TWINS[workload.name][0](design)
    except hl.HalideError as error:
        raise PeerFailure(str(error)) from None


def _compile(design, workload, target):
    signal.setitimer(signal.ITIMER_PROF, _COMPILE_SECONDS)  # Processor time, so that a busy machine changes nothing.
    try:
        return compile_design(*design(typical_operands(workload)), target)
    except hl.HalideError as error:
        raise PeerFailure(str(error)) from None
