"""Refuses a request that cannot be compiled, with the reason."""

from collections.abc import Iterable
from dataclasses import fields

from workbench.compiler.choices import PITCHES, Choices
from workbench.compiler.ordering.program import Body
from workbench.compiler.ordering.reuse import pressure
from workbench.compiler.schedule import Schedule, Value
from workbench.errors import ScheduleError, TargetError
from workbench.instructions.sets import InstructionSet
from workbench.language.workload import Workload
from workbench.targets.cores import HEXAGON, Target
from workbench.targets.paths import Path

_STACK_BYTES = 16 << 10
_STACK_FOR_EACH_SPILL = {True: 2.5, False: 6}  # In registers, on HVX or not, as LLVM shares slots imperfectly.

NAMES = {"separate": ("no", "horizontal", "vertical"), "group": ("along", "across"), "inner": ("across", "down")}
_RANGES = {
    "blocks": (1, 32), "rows": (1, 32), "planes": (1, 32), "unroll": (1, 256), "dot": (1, 8),
    "prefetch": (0, 64), "multiply_cost": (0, 8), "shift_cost": (0, 8), "hoist": (0, 32), "strip": (0, 1 << 30),
}  # fmt: skip


def require_support(workload: Workload, target: Target, path: Path) -> None:
    target.require(path)
    if target.arch == HEXAGON and workload.uses_float:
        raise TargetError(
            f"{workload.name} uses float32, which is not supported on {target.name}: no simulator at hand can verify "
            "HVX floating point. Write it in fixed point, or tune it for an Arm core or the host."
        )


def check_schedule(schedule: Schedule, isa: InstructionSet) -> None:
    kinds = {field.name: type(field.default) for field in fields(Choices)}
    allowed: dict[str, tuple[Value, ...]] = {
        **NAMES,
        "lanes": tuple(map(isa.lanes, (32, 16, 8))),
        "pitch": PITCHES if isa.deals_lanes else (1,),
    }
    allowed["reload_sums"] = (False, True) if isa.pairs_half_loads else (False,)
    for name, value in schedule.items():
        if name not in kinds:
            raise ScheduleError(f"There is no schedule choice {name!r}. The choices are {', '.join(kinds)}.")
        if type(value) is not kinds[name] or value not in allowed.get(name, [value]):
            wanted = " or ".join(map(repr, allowed[name])) if name in allowed else f"of type {kinds[name].__name__}"
            raise ScheduleError(f"{name} must be {wanted}, not {value!r}.")
        if name in _RANGES and not _RANGES[name][0] <= int(value) <= _RANGES[name][1]:
            raise ScheduleError(f"{name} must be from {_RANGES[name][0]} to {_RANGES[name][1]}, not {value}.")


def check_stack(stages: Iterable[Body], isa: InstructionSet) -> None:
    """Spilled registers take stack, of which the exported interface promises to use little."""
    most = max(pressure(body.values, body.carried, isa) for stage in stages for body, _ in stage.loops())
    if (most - isa.registers) * isa.vector_bytes * _STACK_FOR_EACH_SPILL[isa.arch == HEXAGON] > _STACK_BYTES:
        raise ScheduleError(
            f"This tile keeps {most} vectors live, too many for the stack. Use fewer rows, blocks or lanes."
        )
