"""Groups a loop's memory accesses by the pointer that can serve them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from workbench.compiler.algebra.indices import stride_along
from workbench.compiler.ordering.program import MEMORY, address_of
from workbench.compiler.storage import Address
from workbench.compiler.vector.values import Value
from workbench.instructions.sets import InstructionSet
from workbench.language.graph import Node

_VECTORS_IN_REACH = 16  # Of an instruction's offset.
_SCALAR_REACH = 2048
_UNSCALED_REACH, _SCALED_REACH = 256, 4096  # On 64-bit Arm.


@dataclass(frozen=True)
class Stream:
    """A pointer that is `address` in each iteration, and so grows by `step`."""

    address: Address
    step: int
    offsets: dict[Value, int]  # Of each access, in the order that they were given.


def streams(values: Iterable[Value], along: Node | None, isa: InstructionSet) -> list[Stream]:
    """With no axis, or for accesses that do not move evenly along it, the step is 0."""
    alike: dict[tuple[Address, object], dict[Value, int]] = defaultdict(dict)
    for value in values:
        if value.kind in MEMORY:
            base, offset = address_of(value).split()
            kind = value if value.kind == "prefetch" else value.is_scalar
            alike[base, kind if isa.aligned_memory else None][value] = offset
    found = []
    for (base, _), offsets in alike.items():
        step = (along and stride_along(base.offset, along)) or 0
        while offsets:
            near, middle = _near_on_hvx(offsets, isa.vector_bytes) if isa.aligned_memory else _near_on_arm(offsets)
            offsets = {value: at for value, at in offsets.items() if value not in near}
            found.append(Stream(base + middle, step, {value: at - middle for value, at in near.items()}))
    return found


def _near_on_hvx(offsets: dict[Value, int], vector_bytes: int) -> tuple[dict[Value, int], int]:
    """The first accesses that one pointer reaches, and where it points."""
    least, is_scalar = min(offsets.values()), next(iter(offsets)).is_scalar
    reach, grid = (_SCALAR_REACH, 1) if is_scalar else (_VECTORS_IN_REACH * vector_bytes, vector_bytes)
    near = {value: at for value, at in offsets.items() if at < least + reach and (at - least) % grid == 0}
    return near, least if max(near.values()) < least + reach // 2 else least + reach // 2


def _near_on_arm(offsets: dict[Value, int]) -> tuple[dict[Value, int], int]:
    """An offset is a few bytes either way, or many times the size of its access."""
    least = min(offsets.values())

    def reached(middle: int) -> tuple[dict[Value, int], int]:
        near = {}
        for value, at in offsets.items():
            size = value.attr[1] if value.kind in ("load", "store") else value.size or 8
            scaled, rest = divmod(at - middle, size)
            if -_UNSCALED_REACH <= at - middle < _UNSCALED_REACH or (0 <= scaled < _SCALED_REACH and not rest):
                near[value] = at
        return near, middle

    return max(reached(least), reached(least + _UNSCALED_REACH), key=lambda option: len(option[0]))
