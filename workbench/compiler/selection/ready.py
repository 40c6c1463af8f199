"""The values that a vector loop gets without computing them."""

from math import prod

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.lanes import is_fixed, lane_axis
from workbench.language.graph import Node, tensors_read

_LARGEST_INDEX_TABLE = 1 << 14
_PACKED_GROWTH = 8  # Packing may repeat weights this many times over, beside a fixed allowance.
_PACKED_ALLOWANCE = 1 << 16


def ready_kind(node: Node, tile: int) -> str | None:
    """The kind of operation that gives `node` to a loop whose step is `tile` elements, if it is ready-made."""
    lane = lane_axis(node)
    if lane is None:
        return "splat"
    if not is_fixed(node):
        return None
    divides = node.op in ("floordiv", "mod") and node.args[1].op != "const"
    if not node.roles and not (divides and len(node.axes) > 1):
        tabulated = node is lane or lane.extent <= _LARGEST_INDEX_TABLE or indices.repeats(node, lane, tile)
        return "index" if len(node.axes) == 1 and not node.is_float and tabulated else None
    size = prod(index.extent for index in node.axes if index is not lane or not indices.repeats(node, lane, tile))
    weights = sum(tensor.size for tensor in tensors_read([node]))
    return "packed" if size <= max(_PACKED_ALLOWANCE, _PACKED_GROWTH * weights) else None
