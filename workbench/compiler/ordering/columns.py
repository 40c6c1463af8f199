"""Prefetches for loops that run down an image's columns, a pattern that hardware prefetchers do not follow."""

from collections import defaultdict

from workbench.compiler.algebra.indices import stride_along
from workbench.compiler.ordering.program import Body, address_of
from workbench.compiler.storage import Address
from workbench.compiler.vector.values import Value, Values
from workbench.language import canonical as c

_LINE = 64
_SHORTEST_ROW = 4 * _LINE


def prefetch_columns(stage: Body, values: Values, distance: int, rows: int) -> None:
    """Each iteration fetches its share of the lines that lie `distance` to its right, taking its `rows` in turn."""
    for across, _ in stage.loops():
        for down in (statement for statement in across.statements if isinstance(statement, Body)):
            if not (across.axis and down.axis and down.axis.attr[0] == "y"):
                continue
            offsets: dict[Address, list[int]] = defaultdict(list)
            for value in (value for value in down.values if value.kind in ("load", "store")):
                base, offset = address_of(value).split()
                offsets[base].append(offset)
            requests: list[Value] = []
            for base, found in offsets.items():
                width, step = (stride_along(base.offset, axis) or 0 for axis in (across.axis, down.axis))
                if 0 < width <= 2 * _LINE and step >= rows * _SHORTEST_ROW:
                    count, row = -(-rows * width // _LINE), step // rows
                    first = base + (max(found) - (rows - 1) * row + distance * _LINE)
                    for k in range(count):
                        turn = c.mod(c.add(c.mul(across.axis, count), k), rows) if count < rows else c.node_of(k % rows)
                        place = (first + c.add(c.mul(turn, row), k // rows * _LINE)).offset
                        requests.append(values.make("prefetch", 0, attr=(base.buffer, 1, 1, 0, place.hi), place=place))
            down.statements += requests
