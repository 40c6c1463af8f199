"""The choices that matter for a workload, and the values that a search tries for each."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict
from functools import cache, lru_cache, partial
from math import gcd, prod

from workbench.compiler import defaults, starts
from workbench.compiler.algebra import indices, tables
from workbench.compiler.algebra.lanes import is_fixed, is_uniform
from workbench.compiler.algebra.plan import Plan
from workbench.compiler.build import estimate
from workbench.compiler.checks import NAMES, require_support
from workbench.compiler.ordering.cores import in_order_core
from workbench.compiler.schedule import Schedule, Space, Value
from workbench.instructions.sets import InstructionSet, instruction_set
from workbench.language.graph import walk
from workbench.language.workload import Workload
from workbench.targets.cores import Target
from workbench.targets.paths import BASELINES, Path

_SIZES = (1, 2, 3, 4, 5, 6, 7, 8)


@lru_cache(maxsize=64)
def space(workload: Workload, target: Target, path: Path) -> Space:
    require_support(workload, target, path)
    if path in BASELINES:
        return Space({}, Schedule())
    isa = instruction_set(target, path)
    plans = starts.plans(workload, isa)
    chosen = asdict(plans[0].main.choices)
    values: dict[str, set[Value]] = defaultdict(set)
    for plan in plans:
        for name, own in {**_algebra(plan, isa), **_loops(plan, isa)}.items():
            values[name].update(own, [chosen[name], getattr(plan.main.choices, name)] if own else [])
    options = {name: _in_order(name, own) for name, own in values.items() if len(own) > 1}
    estimator = cache(partial(estimate, workload, target, path))
    given = (Schedule({name: getattr(plan.main.choices, name) for name in options}) for plan in plans)
    schedules = [starts.fitted(plan, own, options, estimator) for plan, own in zip(plans, given, strict=True)]
    default = starts.default(schedules, estimator)
    seeds = (
        default.replace(**{name: value for name, value in changes.items() if value in options.get(name, ())})
        for changes in (*schedules, *starts.seeds(plans[0], isa))
    )
    return Space(options, default, tuple(seed for seed in dict.fromkeys(seeds) if seed != default))


def _in_order(name: str, values: set[Value]) -> tuple[Value, ...]:
    return tuple(sorted(values, key=NAMES[name].index if name in NAMES else None))


def _when(matters: object, values: Iterable[Value] = (False, True)) -> tuple[Value, ...]:
    return tuple(values) if matters else ()


def _algebra(plan: Plan, isa: InstructionSet) -> dict[str, tuple[Value, ...]]:
    stage = plan.main.original
    nodes, dots = list(walk(stage.values)), defaults.dot_sizes(stage, isa)
    scaled = any(node.op == "linear" and node.roles and set(node.attr[0]) - {1, -1} for node in nodes)
    sums = (node for node in stage.nodes if node.op in ("linear", "reduce"))
    fusing = any(term.op in ("abs", "floordiv") for node in sums for term in node.args)
    filled = any(indices.bordered_dims(node) and not isinstance(node.attr.border, str) for node in nodes)
    weighted = any(is_fixed(a) or is_uniform(a) for node in stage.summed_products for a in node.args)
    return {
        "fuse": _when(plan.fusible),
        "separate": _when(plan.stencil_dims and not weighted, NAMES["separate"][:: 1 if plan.stencil_dims > 1 else 2]),
        "cascade": _when(
            plan.stencil_dims > 1 and not weighted and any(node.op == "linear" and node.roles for node in nodes)
        ),
        "stepwise": _when(plan.has_long_windows),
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
        "shift_cost": _when(not weighted and (scaled or fusing), (0, 1)),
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
