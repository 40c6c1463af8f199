"""The choices of a schedule, by name and type. `defaults` has the rules for those that depend on the kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

Given = Mapping[str, Any]  # The choices that a schedule makes itself.

PITCHES = (1, 2, 3, 4, 8)


@dataclass(frozen=True)
class Choices:
    # Algebra
    fuse: bool = True  # Compute intermediate tensors in registers, where they are needed.
    separate: str = "no"  # Split a stencil: "no", "horizontal" pass first, or "vertical" pass first.
    cascade: bool = False  # Apply binomial taps down the rows as repeated sums of neighbours.
    stepwise: bool = False  # Reduce a long window of equal taps in steps, each of which joins a few of the last.
    share: bool = True  # Let neighbouring rows share partial sums, minima and maxima.
    dot: int = 1  # Products that one instruction adds up.
    group: str = "along"  # Take those products from "along" a row, or from "across" the rows.
    flip: bool = True  # Flip the sign bit of weights to reach a faster multiply, and correct the sum afterwards.
    widen_late: bool = True  # Keep bit counts in narrow lanes for as long as they fit.
    digits: bool = False  # Multiply 16-bit values byte by byte, to reach a dot product.
    tabulate: bool = False  # Look a long function of one byte up in a table.
    pad: bool = False  # Copy inputs with their borders first.
    multiply_cost: int = 1  # How much selection avoids the multipliers,
    shift_cost: int = 0  # and the shifter.

    # Loops
    vectorise: str = "last"  # The "last" axis, "fuse N" trailing axes, "interleave N" results, or the "reduction".
    lanes: int = 1  # Elements in a block: the unit of vector code.
    pitch: int = 1  # On HVX, keep lanes in the order of data that lies this many lanes apart.
    blocks: int = 1  # Blocks in a register tile,
    rows: int = 1  # rows,
    planes: int = 1  # and steps of the axis round the rows.
    inner: str = "across"  # The innermost loop runs "across" the vector axis, or "down" the rows.
    strip: int = 0  # Rows in a cache block when running down; 0 for all of them.
    unroll: int = 1  # Terms of a reduction in one iteration.
    peel: bool = False  # Give the rows at a border their own code.

    # Memory and scheduling
    align: bool = True  # Shift neighbours in registers, and do not load them again.
    carry: bool = True  # Keep values that the next iteration needs in registers.
    hoist: int = 32  # The most registers that may hold weights throughout a loop.
    prefetch: int = 1  # How far ahead to fetch: in memory latencies on HVX, else in lines; 0 for none.
    pipeline: bool = True  # On an in-order core, start each iteration before the last has ended.
    split_loads: bool = False  # Load vectors in halves, which an in-order core issues beside arithmetic.
    reload_sums: bool = False  # Start each sum by loading its bias in that way, and not by copying a register.

    def having(self, given: Given, **defaults: Any) -> Choices:
        return replace(self, **(defaults | dict(given)))
