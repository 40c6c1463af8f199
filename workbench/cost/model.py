"""The modelled cost of one call, with its explanation."""

from dataclasses import dataclass

from workbench.compiler.code import Code
from workbench.cost.floor import floor
from workbench.cost.issue import issue, pipeline_for, timing_of
from workbench.cost.memory.traffic import buffer_sizes, traffic
from workbench.cost.profile import profile
from workbench.targets.cores import Target


@dataclass(frozen=True)
class Cost:
    """Cycles are the core's own, which on Hexagon are pcycles. What needs addresses is None for code from elsewhere."""

    source: str  # The model. Figures from different sources are not comparable.
    method: str  # How the execution counts were found.
    cycles: int | None  # `issue_cycles + memory_cycles`.
    issue_cycles: int  # With ideal memory.
    stall_cycles: int  # Those of `issue_cycles` in which nothing issues.
    memory_cycles: int | None  # Spent waiting for caches and main memory.
    memory_bytes: int | None  # Moved to or from main memory.
    packets: int | None  # Counted by QEMU, on Hexagon.
    busiest: str  # The resource of the core with the most work,
    busiest_share: float  # and the share of `issue_cycles` for which it is full.
    floor_cycles: int  # No schedule can take fewer,
    floor_limit: str  # because of this.
    above_floor: float  # `cycles`, or without it `issue_cycles`, as a multiple of the floor.
    spills: int  # Vector registers stored to the stack or loaded from it, inside loops.
    scalar_spills: int


def source(target: Target) -> str:
    return pipeline_for([], target).name + (", from the listing" if target.hvx_bytes == 64 else "")


def cost(code: Code) -> Cost:
    timing = timing_of(code.target)
    issued = issue(profile(code), code.target)
    issue_cycles = round(issued.cycles.sum())
    memory = None if code.accesses is None else traffic(code.accesses, buffer_sizes(code), timing, issue_cycles)
    cycles = issue_cycles + (round(memory.cycles) if memory else 0)
    busiest, work = next(iter(issued.work().items()))
    least = floor(code.workload, timing, with_memory=memory is not None)
    spills, scalar_spills = map(round, issued.spills.sum(0))
    return Cost(
        source=source(code.target),
        method=issued.profile.method,
        cycles=cycles if memory else None,
        issue_cycles=issue_cycles,
        stall_cycles=min(issue_cycles, round(issued.stalls.sum())),
        memory_cycles=cycles - issue_cycles if memory else None,
        memory_bytes=round(memory.bytes) if memory else None,
        packets=issued.profile.packets,
        busiest=busiest,
        busiest_share=round(min(1, work / issue_cycles), 3),
        floor_cycles=int(least.cycles),
        floor_limit=least.limit,
        above_floor=round(cycles / max(1, least.cycles), 3),
        spills=spills,
        scalar_spills=scalar_spills,
    )
