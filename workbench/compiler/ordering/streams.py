"""Groups a loop's memory accesses by the pointer that can serve them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from workbench.compiler.algebra.indices import stride_along
from workbench.compiler.ordering.program import MEMORY, address_of
from workbench.compiler.storage import Address
from workbench.compiler.vector.values import Value
from workbench.language.graph import Node

_VECTORS_IN_REACH = 16  # Of an instruction's offset.
_SCALAR_REACH = 2048


@dataclass(frozen=True)
class Stream:
    """A pointer that is `address` in each iteration, and so grows by `step`."""

    address: Address
    step: int
    offsets: dict[Value, int]  # Of each access, in the order that they were given.


def streams(values: Iterable[Value], along: Node | None, vector_bytes: int) -> list[Stream]:
    """With no axis, or for accesses that do not move evenly along it, the step is 0."""
    alike: dict[tuple[Address, bool, Value | None], dict[Value, int]] = defaultdict(dict)
    for value in values:
        if value.kind in MEMORY:
            base, offset = address_of(value).split()
            alone = value if value.kind == "prefetch" else None
            alike[base, value.is_scalar, alone][value] = offset
    found = []
    for (base, is_scalar, _), offsets in alike.items():
        reach, grid = (_SCALAR_REACH, 1) if is_scalar else (_VECTORS_IN_REACH * vector_bytes, vector_bytes)
        while offsets:
            least = min(offsets.values())
            near = {value: at for value, at in offsets.items() if at < least + reach and (at - least) % grid == 0}
            offsets = {value: at for value, at in offsets.items() if value not in near}
            middle = least if max(near.values()) < least + reach // 2 else least + reach // 2
            step = (along and stride_along(base.offset, along)) or 0
            found.append(Stream(base + middle, step, {value: at - middle for value, at in near.items()}))
    return found
