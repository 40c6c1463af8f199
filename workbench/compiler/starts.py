"""Where a search starts: the default schedule, and others that are hard to reach from it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from math import inf

from workbench.compiler import defaults
from workbench.compiler.algebra.plan import Plan
from workbench.compiler.algebra.stage import Stage
from workbench.compiler.choices import Given
from workbench.compiler.code import Estimate
from workbench.compiler.schedule import Schedule, Value
from workbench.errors import ScheduleError
from workbench.instructions.sets import InstructionSet
from workbench.language.workload import Workload

_HOPELESS_SPILLS = 24  # Registers short. So many slow a loop down, and can outgrow the stack that a call may use.
_LARGE_TILE = 200  # Operations times registers, past which a default tile is checked for that.
_TALL_STENCIL = 49  # Taps, past which the rows that a sliding window keeps may not fit the registers.
_CLEARLY_LESS = 0.85  # Estimates leave memory out.
_SHRINKING = ("planes", "rows", "blocks", "fuse", "lanes", "carry", "align")  # Turned down in turn until it fits.

Options = Mapping[str, tuple[Value, ...]]
Estimator = Callable[[Schedule], Estimate]


def plans(workload: Workload, isa: InstructionSet) -> list[Plan]:
    """The default plan, and those for the choices that change what suits all the others."""
    found = [Plan(workload, isa, {})]
    stage = found[0].main.original
    starts: list[Given] = [{"vectorise": view} for view in found[0].main.views[1:]]
    if found[0].has_words:
        views = Plan(workload, isa, {"digits": True}).main.views
        starts += [{"digits": True, "multiply_cost": 3, "vectorise": view} for view in views]
    streaming: Given = {"separate": "vertical", "cascade": False, "inner": "across", "align": True}
    if found[0].has_long_windows:
        starts.append({"stepwise": True, **streaming})
    if found[0].main.choices.separate == "horizontal" and len(stage.vector_reads) > _TALL_STENCIL:
        starts.append({**streaming, "rows": 2})
    if found[0].fusible:
        starts.append({"fuse": False})
    sizes = defaults.dot_sizes(stage, isa)[1:]
    if not stage.summed_products and stage.decimates:
        starts += [{"separate": first, "dot": size} for size in sizes for first in ("no", "horizontal")]
    elif found[0].main.choices.dot == 1 and _adds_products_or_distances(stage):
        starts += [{"separate": "no", "dot": size} for size in sizes[-1:]]
    for start in starts:
        with suppress(ScheduleError):
            found.append(Plan(workload, isa, start))
    return found


def _adds_products_or_distances(stage: Stage) -> bool:
    sums = [[term.op for term in node.args] for node in stage.nodes if node.op in ("linear", "reduce")]
    return any(ops.count("mul") > 1 or ops.count("abs") > 3 or ops[:2] == ["abs", "axis"] for ops in sums)


def fitted(plan: Plan, schedule: Schedule, options: Options, estimate: Estimator) -> Schedule:
    """`plan`'s schedule, with a large tile turned down until the registers nearly suffice."""
    stage, chosen = plan.main.stage, plan.main.choices
    tile = chosen.planes * chosen.rows * min(chosen.blocks, 3) * chosen.lanes // plan.isa.lanes(32)
    for name in _SHRINKING if tile * len(stage.nodes) > _LARGE_TILE else ():
        if name in options and schedule[name] != options[name][0]:
            if _cycles(estimate, schedule) < inf:
                break
            together = ("lanes", "pitch") if name == "lanes" else (name,)  # A lane order suits one width.
            schedule = schedule.replace(**{each: options[each][0] for each in together if each in options})
    return schedule


def default(schedules: Sequence[Schedule], estimate: Estimator) -> Schedule:
    """The first of `schedules`, unless another has a much lower estimate."""
    (first, *others), cycles = schedules, partial(_cycles, estimate)
    rival = min(others, key=cycles, default=first)
    return rival if others and cycles(rival) < _CLEARLY_LESS * cycles(first) else first


def _cycles(estimate: Estimator, schedule: Schedule) -> float:
    with suppress(ScheduleError):
        return found.cycles if (found := estimate(schedule)).spare_registers > -_HOPELESS_SPILLS else inf
    return inf


def seeds(plan: Plan, isa: InstructionSet) -> Iterator[Given]:
    """Changes to the default that must be made together to pay off, and so are hard to reach one at a time."""
    stage, chosen = plan.main.original, plan.main.choices
    if stage.broadcasts:
        if stage.summed_products:
            yield from ({"unroll": n * chosen.unroll} for n in ((4, 2) if isa.pairs_half_loads else (2,)))
        yield {"rows": next((n for n in (5, 6, 7, 3) if stage.height % n == 0), 5)}
        yield (
            {"blocks": max(1, chosen.blocks // 2), "rows": 2 * chosen.rows}
            if chosen.blocks > 1
            else {"lanes": chosen.lanes // 2, "rows": 8}
        )
        yield {"lanes": chosen.lanes // 2, "blocks": 3, "rows": 4}
        yield {"flip": not chosen.flip}
    elif stage.slides:
        sliding = {"inner": "down", "peel": True, "separate": "horizontal", "cascade": True}
        streaming = {"inner": "across", "peel": True, "align": True}
        if isa.aligned_memory:
            yield {"rows": 3}
            yield {**streaming, "separate": "horizontal", "align": False, "rows": 5}
        else:
            yield {"strip": 0, "rows": 8, "blocks": 2}
            yield {"strip": 0, "rows": 6}
        yield {**streaming, "separate": "horizontal", "cascade": True, "rows": 6, "blocks": min(3, chosen.blocks)}
        yield {**sliding, "rows": 4, "blocks": 2 if isa.aligned_memory else 1, "align": True}
        yield {**streaming, "separate": "vertical", "cascade": False, "rows": 4}
        yield {"separate": "no", "cascade": False, "rows": 4}
    else:
        yield {"blocks": 2 * chosen.blocks}
        yield {"rows": 2 * chosen.rows}
    yield {"planes": 2, "rows": 1} if chosen.planes == 1 else {"rows": min(8, stage.height)}
    yield {"tabulate": not chosen.tabulate}
    yield {"multiply_cost": 3, "shift_cost": 1}
