"""Halide as a peer: the twins under their best known schedules, and under the Adams2019 autoscheduler."""

import json
from contextlib import suppress
from functools import partial
from math import inf
from pathlib import Path

from workbench import WorkbenchError
from workbench.execution.calling import run
from workbench.execution.samples import samples, typical_operands

from .figures import check, measure
from .halide_entry import as_code, halide_target, with_slack
from .halide_process import ask
from .programs import PeerFailure

BEST_KNOWN = Path(__file__).with_name("halide_schedules.json")
_COMPILE_SECONDS = 20


def contenders(case, target, options):
    if (knobs := ask(options, "knobs").get(case.workload.name)) is None:
        return
    unbordered = {knob: values for knob, values in knobs.items() if knob != "copy"}
    yield "Halide", partial(_scheduled, options, case, target, False, knobs)
    if "copy" in knobs:
        yield "Halide, pre-padded", partial(_scheduled, options, case, target, True, unbordered)
    plainest = {knob: values[0] for knob, values in knobs.items()}
    yield "Halide Adams2019", lambda: (_figure(options, case.workload, target, True, plainest, scheduled=False), "")


def _scheduled(options, case, target, padded, knobs):
    key = f"{case.name}, {target.name}" + ", pre-padded" * padded
    known = json.loads(BEST_KNOWN.read_text())
    choice = {knob: values[0] for knob, values in knobs.items()} | known.get(key, {})
    figure_of = partial(_figure, options, case.workload, target, padded)
    if options.sweep or key not in known:
        choice = _descend(knobs, choice, figure_of)
    figure = figure_of(choice)
    if options.sweep:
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


def _figure(options, workload, target, padded, choice, scheduled=True, to_beat=inf):
    """The outputs are checked, unless the figure is too slow to be kept."""
    kernel = {"name": workload.name, "params": dict(workload.params), "shape": workload.outputs[0].shape}
    twin = partial(
        ask, options, **kernel, target=halide_target(target), padded=padded, choice=choice, scheduled=scheduled
    )
    try:
        built = twin("compiled", operands=dict(typical_operands(workload)), seconds=_COMPILE_SECONDS)
        figure = measure(code := as_code(*built, workload, target))
        for sample in samples(workload) if figure < to_beat else ():
            check(run(code, None, with_slack(twin("arrays", operands=dict(sample.operands)))), sample)
        return figure
    except WorkbenchError as error:
        raise PeerFailure(str(error)) from None
