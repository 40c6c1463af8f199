"""What the compiler hands to the later stages."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from workbench.compiler.schedule import Schedule
from workbench.language.graph import Node
from workbench.language.workload import Workload
from workbench.targets.cores import Target
from workbench.targets.paths import Path


@dataclass(frozen=True)
class Access:
    """`rows` runs of `size` bytes, `stride` apart, from `offset` bytes into a buffer."""

    kind: str  # "load", "store" or "prefetch"
    buffer: str  # "input0", "output0" and so on by position, "packed", "scratch", or a constant's name.
    offset: Node  # In the axes of the loops around it; `oracle.evaluate` gives its values.
    size: int
    rows: int = 1
    stride: int = 0


@dataclass(frozen=True)
class Loop:
    """`body`, in order, for each value of `axis` from `axis.lo` to `axis.hi`."""

    axis: Node
    body: tuple[Loop | Access, ...]


@dataclass(frozen=True)
class Estimate:
    """What the selected instructions cost at best, known before LLVM runs."""

    cycles: float  # The busiest resource's work for one call, in packets on Hexagon.
    registers: int  # Vector registers live at once in the hottest loop.
    spare_registers: int  # How many the core has left over; negative where the loop will spill.


@dataclass(frozen=True)
class Code:
    """An object that defines `symbol` and `symbol_pack`, with the signatures of the exported C interface."""

    workload: Workload
    target: Target
    path: Path
    schedule: Schedule
    symbol: str
    packed_bytes: int
    scratch_bytes: int
    object: bytes = field(repr=False)
    llvm_ir: str = field(default="", repr=False)
    loop_nest: str = field(default="", repr=False)
    accesses: tuple[Loop | Access, ...] | None = field(default=None, repr=False)  # None for code from elsewhere.
    instructions: Mapping[str, int] = field(default_factory=dict, repr=False)  # Table entries, by times executed.
    fallbacks: tuple[str, ...] = ()  # A sentence for each operation that got a plain expansion.
