"""The choices that matter for a workload, their defaults, and the other places where a search should start."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from math import gcd, prod

from workbench.compiler import defaults
from workbench.compiler.algebra import indices, tables
from workbench.compiler.algebra.lanes import is_fixed, is_uniform
from workbench.compiler.algebra.plan import Plan
from workbench.compiler.build import estimate
from workbench.compiler.checks import NAMES, require_support
from workbench.compiler.choices import Given
from workbench.compiler.ordering.cores import in_order_core
from workbench.compiler.schedule import Schedule, Space, Value
from workbench.errors import ScheduleError
from workbench.instructions.sets import InstructionSet, instruction_set
from workbench.language.graph import walk
from workbench.language.workload import Workload
from workbench.targets.cores import Target
from workbench.targets.paths import BASELINES, Path

_SIZES = (1, 2, 3, 4, 5, 6, 7, 8)
_HOPELESS_SPILLS = 24  # Registers short. So many slow a loop down, and can outgrow the stack that a call may use.
_LARGE_TILE = 200  # Operations times registers, past which a default tile is checked for that.


@lru_cache(maxsize=64)
def space(workload: Workload, target: Target, path: Path) -> Space:
    require_support(workload, target, path)
    if path in BASELINES:
        return Space({}, Schedule())
    isa = instruction_set(target, path)
    plans = _plans(workload, isa)
    chosen = asdict(plans[0].main.choices)
    values: dict[str, set[Value]] = defaultdict(set)
    for plan in plans:
        for name, own in {**_algebra(plan, isa), **_loops(plan, isa)}.items():
            values[name].update(own, [chosen[name], getattr(plan.main.choices, name)] if own else [])
    options = {name: _in_order(name, own) for name, own in values.items() if len(own) > 1}
    default, *others = (Schedule({name: getattr(plan.main.choices, name) for name in options}) for plan in plans)
    stage = plans[0].main.stage
    tile = chosen["planes"] * chosen["rows"] * min(chosen["blocks"], 3) * chosen["lanes"] // isa.lanes(32)
    if tile * len(stage.nodes) > _LARGE_TILE:
        default = _that_fits(workload, target, path, default, options)
    seeds = (
        default.replace(**{name: value for name, value in changes.items() if value in options.get(name, ())})
        for changes in (*others, *_seeds(plans[0], isa))
    )
    return Space(options, default, tuple(seed for seed in dict.fromkeys(seeds) if seed != default))


def _plans(workload: Workload, isa: InstructionSet) -> list[Plan]:
    """The default plan, and those for the choices that change what suits all the others."""
    plans = [Plan(workload, isa, {})]
    stage = plans[0].main.original
    starts: list[Given] = [{"vectorise": view} for view in plans[0].main.views[1:]]
    if plans[0].has_words:
        views = Plan(workload, isa, {"digits": True}).main.views
        starts += [{"digits": True, "multiply_cost": 3, "vectorise": view} for view in views]
    if plans[0].fusible:
        starts.append({"fuse": False})
    if not stage.summed_products and stage.decimates:
        sizes = defaults.dot_sizes(stage, isa)[1:]
        starts += [{"separate": first, "dot": size} for size in sizes for first in ("no", "horizontal")]
    for start in starts:
        with suppress(ScheduleError):
            plans.append(Plan(workload, isa, start))
    return plans


def _in_order(name: str, values: set[Value]) -> tuple[Value, ...]:
    return tuple(sorted(values, key=NAMES[name].index if name in NAMES else None))


def _that_fits(
    workload: Workload, target: Target, path: Path, start: Schedule, options: Mapping[str, tuple[Value, ...]]
) -> Schedule:
    """`start` with its tile made smaller, one choice after another, until the registers nearly suffice."""
    for name in ("planes", "rows", "blocks", "fuse", "lanes", "carry", "align"):
        smaller = start.replace(**{name: options[name][0]}) if name in options else start
        with suppress(ScheduleError):
            if smaller != start and estimate(workload, target, path, start).spare_registers > -_HOPELESS_SPILLS:
                break
        start = smaller
    return start


def _when(matters: object, values: Iterable[Value] = (False, True)) -> tuple[Value, ...]:
    return tuple(values) if matters else ()


def _algebra(plan: Plan, isa: InstructionSet) -> dict[str, tuple[Value, ...]]:
    stage = plan.main.original
    nodes, dots = list(walk(stage.values)), defaults.dot_sizes(stage, isa)
    scaled = any(node.op == "linear" and node.roles and set(node.attr[0]) - {1, -1} for node in nodes)
    filled = any(indices.bordered_dims(node) and not isinstance(node.attr.border, str) for node in nodes)
    weighted = any(is_fixed(a) or is_uniform(a) for node in stage.summed_products for a in node.args)
    return {
        "fuse": _when(plan.fusible),
        "separate": _when(plan.stencil_dims and not weighted, NAMES["separate"][:: 1 if plan.stencil_dims > 1 else 2]),
        "cascade": _when(
            plan.stencil_dims > 1 and not weighted and any(node.op == "linear" and node.roles for node in nodes)
        ),
        "share": _when(stage.slides and not weighted),
        "dot": tuple(size for size in dots if size >= dots[-1] // 2 or not stage.broadcasts),
        "group": _when(len(dots) > 1 and plan.stencil_dims > 1 and weighted and not stage.broadcasts, NAMES["group"]),
        "flip": _when(len(dots) > 1 and stage.broadcasts),
        "widen_late": _when(any(node.op == "popcount" for node in stage.nodes)),
        "digits": _when(plan.has_words),
        "tabulate": _when(any(tables.functions_of_a_byte(stage))),
        "pad": _when(filled),
        "multiply_cost": _when(
            (scaled and not weighted) or plan.main.choices.digits or (weighted and dots == [1]), (0, 1, 2, 3)
        ),
        "shift_cost": _when(not weighted and any(node.op in ("linear", "reduce") for node in stage.nodes), (0, 1)),
    }


def _loops(plan: Plan, isa: InstructionSet) -> dict[str, tuple[Value, ...]]:
    stage, chosen = plan.main.original, plan.main.choices
    steps = max((prod(index.extent for index in node.args[1:]) for node in stage.reductions), default=0)
    across = stage.period() // gcd(stage.period(), chosen.lanes)
    down = stage.period(stage.outer[-1]) if stage.outer else 1
    widest = defaults.widest_lanes(stage, isa, chosen)
    narrowest = isa.lanes(32) if stage.reductions or stage.summed_products else max(isa.lanes(32), widest // 2)
    row_blocks = -(-stage.lane.extent // chosen.lanes)
    whole_row = (
        [row_blocks]
        if isa.aligned_memory and stage.slides and stage.size < 100 and row_blocks <= defaults.WHOLE_ROW
        else []
    )
    by_lane = isa.multiplies_by_lane and stage.summed_products and not stage.broadcasts
    shifts = plan.stencil_dims or any(map(indices.bordered_dims, stage.vector_reads))

    def sizes(period: int, most: int, more: Iterable[int] = ()) -> tuple[Value, ...]:
        fitting = (n for n in _SIZES if n <= most and (n % period == 0 or period > defaults.LONGEST_PERIOD))
        return tuple(sorted({*fitting, *more}))

    return {
        "vectorise": plan.main.views,
        "lanes": tuple(n for n in map(isa.lanes, (32, 16, 8)) if narrowest <= n <= widest),
        "pitch": tuple(sorted(defaults.pitches(stage, isa, chosen.lanes))),
        "blocks": sizes(across, -(-stage.lane.extent // narrowest), whole_row),
        "rows": sizes(down, stage.height),
        "planes": _when(stage.shares_planes, (n for n in (1, 2, 4, 8) if n <= stage.depth)),
        "inner": _when(stage.height > 1, NAMES["inner"]),
        "strip": _when(stage.height > 32, (n for n in (0, 16, 32, 64, 128) if n < stage.height)),
        "unroll": tuple(
            n for n in (1, 2, 4, 8, 16, 32, 64) if n < 2 * steps and (n >= chosen.dot or not stage.broadcasts)
        ),
        "peel": _when(any(len(indices.interior(stage.values, index)) < index.extent for index in stage.outer)),
        "align": _when(shifts),
        "carry": _when(shifts),
        "hoist": _when((stage.has_vector_weights and steps <= 64) or by_lane, (0, 8, 16, 32)),
        "prefetch": _when(
            isa.aligned_memory or (chosen.prefetch and not stage.broadcasts),
            (0, 1, 2, 4)[: 4 if chosen.prefetch else 2],
        ),
        "pipeline": _when(in_order_core(isa)),
        "reload_sums": _when(
            isa.pairs_half_loads and stage.has_vector_weights and stage.summed_products and steps <= 32
        ),
        "split_loads": _when(isa.pairs_half_loads),
    }


def _seeds(plan: Plan, isa: InstructionSet) -> Iterator[Given]:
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
        yield {"flip": False}
    elif stage.slides:
        sliding = {"inner": "down", "peel": True, "separate": "horizontal", "cascade": True}
        streaming = {"inner": "across", "peel": True, "align": True}
        yield {"rows": 3} if isa.aligned_memory else {"strip": 0, "rows": 6}
        yield {**streaming, "separate": "horizontal", "cascade": True, "rows": 6}
        yield {**streaming, "separate": "vertical", "cascade": False, "rows": 4}
        yield {**sliding, "rows": 4, "blocks": 2 if isa.aligned_memory else 1, "align": True}
        yield {**sliding, "rows": 2, "blocks": 2}
        yield {"separate": "no", "cascade": False, "rows": 4}
    else:
        yield {"blocks": 2 * chosen.blocks}
        yield {"rows": 2 * chosen.rows}
    yield {"planes": 2, "rows": 1} if chosen.planes == 1 else {"rows": min(8, stage.height)}
    yield {"tabulate": not chosen.tabulate}
    yield {"multiply_cost": 3, "shift_cost": 1}
