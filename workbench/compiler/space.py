"""The choices that matter for a workload, their defaults, and the other places where a search should start."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from functools import lru_cache
from math import gcd

from workbench.compiler import defaults
from workbench.compiler.algebra import indices
from workbench.compiler.algebra.plan import Plan
from workbench.compiler.choices import Choices
from workbench.compiler.schedule import Schedule, Space, Value
from workbench.errors import ScheduleError, TargetError
from workbench.instructions.sets import InstructionSet, instruction_set
from workbench.language.graph import walk
from workbench.language.workload import Workload
from workbench.targets.cores import AARCH64, HEXAGON, Target
from workbench.targets.paths import BASELINES, Path
from workbench.targets.timing import InOrder

_SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 12)
_NAMES = {"separate": ("no", "horizontal", "vertical"), "group": ("along", "across"), "inner": ("across", "down")}
_LARGEST = {"lanes": 128, "blocks": 32, "rows": 32, "unroll": 256, "dot": 8, "prefetch": 64, "multiply_cost": 8}


def require_support(workload: Workload, target: Target, path: Path) -> None:
    target.require(path)
    if target.arch == HEXAGON and workload.uses_float:
        raise TargetError(
            f"{workload.name} uses float32, which is not supported on {target.name}: no simulator at hand can verify "
            "HVX floating point. Write it in fixed point, or tune it for an Arm core or the host."
        )


def checked_choices(workload: Workload, target: Target, path: Path, schedule: Schedule) -> Choices:
    require_support(workload, target, path)
    kinds = {field.name: type(field.default) for field in fields(Choices)}
    for name, value in schedule.items():
        if name not in kinds:
            raise ScheduleError(f"There is no schedule choice {name!r}. The choices are {', '.join(kinds)}.")
        if type(value) is not kinds[name] or value not in _NAMES.get(name, [value]):
            raise ScheduleError(
                f"{name} must be {' or '.join(_NAMES.get(name, [kinds[name].__name__]))}, not {value!r}."
            )
        if isinstance(value, int) and not -(name == "hoist") <= value <= _LARGEST.get(name, value):
            raise ScheduleError(f"{name} must be from 0 to {_LARGEST.get(name, 'the size')}, not {value}.")
    choices = Choices(**schedule)  # type: ignore[arg-type]
    isa = instruction_set(target, path)
    if choices.lanes not in (0, *map(isa.lanes, (32, 16, 8))):
        raise ScheduleError(
            f"lanes must be {isa.lanes(32)}, {isa.lanes(16)} or {isa.lanes(8)} here, not {choices.lanes}."
        )
    return choices


@lru_cache(maxsize=64)
def space(workload: Workload, target: Target, path: Path) -> Space:
    require_support(workload, target, path)
    if path in BASELINES:
        return Space({}, Schedule())
    isa = instruction_set(target, path)
    plan = Plan(workload, isa, Choices())
    options = {name: values for name, values in _options(plan, target, isa).items() if len(values) > 1}
    chosen = asdict(plan.main.choices) | {"separate": plan.separation}
    options = {
        name: values if chosen[name] in values else tuple(sorted({*values, chosen[name]}))
        for name, values in options.items()
    }
    default = Schedule({name: chosen[name] for name in options})
    seeds = (
        default.replace(**{name: value for name, value in changes.items() if value in options.get(name, ())})
        for changes in _seeds(plan, isa)
    )
    return Space(options, default, tuple(seed for seed in dict.fromkeys(seeds) if seed != default))


def _options(plan: Plan, target: Target, isa: InstructionSet) -> dict[str, tuple[Value, ...]]:
    """The values of each choice that can make a difference."""
    stage, chosen = plan.main.original, plan.main.choices
    nodes = list(walk(stage.values))
    reads = [node for node in nodes if node.op == "read"]
    bordered = [node for node in reads if indices.bordered_dims(node)]
    dots, steps = defaults.dot_sizes(stage, isa), max((node.args[-1].extent for node in stage.reductions), default=0)
    scaled = any(node.op == "linear" and node.roles and set(node.attr[0]) - {1, -1} for node in nodes)
    slides = bool(plan.stencil_dims or bordered)
    across = stage.period() // gcd(stage.period(), chosen.lanes)
    down = stage.period(stage.outer[-1]) if stage.outer else 1
    widest = defaults.widest_lanes(stage, isa, chosen)

    def when(matters: object, values: Iterable[Value] = (False, True)) -> tuple[Value, ...]:
        return tuple(values) if matters else ()

    return {
        "fuse": when(plan.fusible),
        "separate": when(plan.stencil_dims, _NAMES["separate"] if plan.stencil_dims > 1 else ("no", "vertical")),
        "cascade": when(plan.stencil_dims > 1 and scaled),
        "share": when(plan.stencil_dims and stage.height > 1),
        "dot": tuple(dots),
        "group": when(len(dots) > 1 and plan.stencil_dims > 1 and not defaults.broadcasts(stage), _NAMES["group"]),
        "flip": when(len(dots) > 1 and defaults.broadcasts(stage)),
        "widen_late": when(any(node.op == "popcount" for node in stage.nodes)),
        "pad": when(any(not isinstance(node.attr.border, str) for node in bordered)),
        "multiply_cost": when(scaled, (0, 1, 2, 3)),
        "vectorise": plan.main.views,
        "lanes": tuple(
            lanes
            for lanes in map(isa.lanes, (32, 16, 8))
            if lanes <= widest and (stage.reductions or 2 * lanes >= chosen.lanes)
        ),
        "blocks": tuple(
            n for n in _SIZES[:8] if (n - 1) * isa.lanes(32) < stage.lane.extent and (n % across == 0 or across > 8)
        ),
        "rows": tuple(n for n in _SIZES if n <= stage.height and (n % down == 0 or down > 8)),
        "inner": when(stage.height > 1, _NAMES["inner"]),
        "strip": when(stage.height > 32, (n for n in (0, 16, 32, 64, 128) if n < stage.height)),
        "unroll": when(
            stage.reductions,
            (
                n
                for n in (1, 2, 4, 8, 16, 32, 64)
                if n < 2 * steps and (n >= 4 or not defaults.broadcasts(stage) or len(dots) == 1)
            ),
        ),
        "peel": when(stage.outer and len(indices.interior(stage.values, stage.outer[-1])) < stage.height),
        "align": when(slides),
        "carry": when(slides),
        "prefetch": when(isa.aligned_memory, (0, 1, 2, 4)),
        "pipeline": when(isa.aligned_memory),
        "split_loads": when(
            target.arch == AARCH64
            and target.model
            and isinstance(target.model.pipeline, InOrder)
            and any(n.attr.role == "weights" for n in reads)
        ),
    }


def _seeds(plan: Plan, isa: InstructionSet) -> Iterator[dict[str, Value]]:
    """Changes to the default that must be made together to pay off, and so are hard to reach one at a time."""
    stage, chosen = plan.main.original, plan.main.choices
    sliding = {"inner": "down", "peel": True}
    if defaults.broadcasts(stage):
        yield {"split_loads": True}
        yield {"blocks": max(1, chosen.blocks // 2), "rows": 2 * chosen.rows}
        yield {"blocks": 2 * chosen.blocks, "rows": max(1, chosen.rows // 2)}
        yield {"unroll": 2 * chosen.unroll}
        yield {"rows": next((n for n in (6, 7, 5, 3) if stage.height % n == 0), 5)}
        yield {"flip": False}
    elif plan.stencil_dims > 1:
        yield {"separate": "horizontal", "cascade": True, "rows": 4, "blocks": 1, **sliding}
        yield {"separate": "vertical", "rows": 4, "blocks": 1}
        yield {"separate": "no", "rows": 3, "blocks": 1, **sliding}
        yield {"separate": "horizontal", "cascade": True, "rows": 2, "blocks": 2, "strip": 32, **sliding}
        yield {"separate": "vertical", "cascade": True, "rows": 4, "blocks": 1}
        yield {"separate": "horizontal", "rows": 4, "blocks": 1, "align": False}
    else:
        yield {"blocks": 2 * chosen.blocks}
        yield {"rows": 2}
    yield from ({"vectorise": view} for view in plan.main.views)
