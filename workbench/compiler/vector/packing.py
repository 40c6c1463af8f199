"""The packed buffer: whatever depends on weights alone, laid out in the order that the loops read it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import prod

from workbench.compiler.algebra import indices
from workbench.compiler.emit.scalars import Assignment, Nest
from workbench.compiler.storage import Address, Storage, round_up
from workbench.compiler.vector.blocks import Block
from workbench.compiler.vector.layout import Layout
from workbench.compiler.vector.values import Value, Values
from workbench.errors import ScheduleError
from workbench.language import canonical as c
from workbench.language.graph import Node, axis, const


@dataclass(eq=False)
class Family:
    """Values that depend on the same loops. Each iteration has one record, with a slot for each value."""

    axes: tuple[Node, ...]  # Outermost first.
    lane: Node | None = None  # For vectors: their axis, and which of `axes` counts its tiles of `blocks` blocks.
    tiles: Node | None = None
    blocks: int = 1
    size: int = 0
    slots: dict[tuple[Node, int], tuple[int, Layout | None]] = field(default_factory=dict)
    home: Address | None = None

    def address(self, record: Node, offset: int) -> Address:
        assert self.home, "the buffer has not been laid out yet"
        return self.home + c.add(c.mul(record, self.size), offset)

    def record(self, tile: Node | None = None) -> Node:
        places = [tile if tile and index is self.tiles else c.sub(index, index.lo) for index in self.axes]
        return indices.flatten(places, [index.extent for index in self.axes])


def _outermost_first(axes: frozenset[Node]) -> list[Node]:
    """Loops over outputs, then reductions, which are numbered from the inside out."""

    def key(index: Node) -> tuple[bool, int, str]:
        name = index.attr[0]
        reduces = name[0] == "r" and name[1:].isdigit()
        return reduces, -int(name[1:]) if reduces else name[0] != "z", name

    return sorted(axes, key=key)


class Packer:
    def __init__(self, values: Values) -> None:
        self.values = values
        self.families: dict[object, Family] = {}

    def scalar(self, node: Node, bits: int) -> tuple[Family, int]:
        """The family and offset of a value that all lanes share."""
        family = self.families.setdefault(node.axes, Family(tuple(_outermost_first(node.axes))))
        if (node, bits) not in family.slots:
            family.slots[node, bits] = (round_up(family.size, bits // 8), None)
            family.size = family.slots[node, bits][0] + bits // 8
        return family, family.slots[node, bits][0]

    def registers(self, node: Node, layout: Layout, block: Block) -> list[Value]:
        lane, step = block.axis, abs(block.step) or block.lanes
        if step % block.lanes or block.offset % block.lanes:
            raise ScheduleError("A stage with weights is read at half speed, so `blocks` must be even.")
        repeats = indices.repeats(node, lane, step)
        key = (node.axes, step, block.lanes, block.pitch, repeats)
        if key not in self.families:
            tiles = axis("tile", 1 if repeats else -(-lane.extent // step))
            others = _outermost_first(node.axes - {lane})
            outer = [index for index in others if index.attr[0][0] != "r"]
            blocks = min(step, round_up(lane.extent, block.lanes)) // block.lanes
            self.families[key] = Family((*outer, tiles, *others[len(outer) :]), lane, tiles, blocks)
        family = self.families[key]
        size = layout.isa.vector_bytes
        if (node, layout.bits) not in family.slots:
            family.slots[node, layout.bits] = (family.size, layout)
            family.size += family.blocks * layout.registers * size
        block.require_whole()
        tile, within = divmod(block.offset, step)
        moving = [(block.loop.axis, block.step // step)] if block.loop else []
        record = family.record(const(0) if repeats else c.linear(moving, tile))
        first = family.slots[node, layout.bits][0] + within // block.lanes * layout.registers * size
        return [
            self.values.make("packed", size, attr=(family, first + k * size, None), place=record)
            for k in range(layout.registers)
        ]

    def lay_out(self, storage: Storage, chunk: int) -> Iterator[Nest]:
        """Gives each family its room, and yields the loops that fill it. Scalars are read `chunk` bytes at a time."""
        for family in self.families.values():
            family.size = round_up(family.size, chunk)
            family.home = storage.reserve("packed", family.size * prod(index.extent for index in family.axes))
            yield Nest.over(family.axes, _fill(family))


def _fill(family: Family) -> list[Nest | Assignment]:
    record = family.record()
    if not (family.lane and family.tiles):
        return [
            Assignment(family.address(record, offset), bits, node) for (node, bits), (offset, _) in family.slots.items()
        ]
    lanes = next(layout.lanes for _, layout in family.slots.values() if layout)
    block, lane = axis("block", family.blocks), axis("lane", lanes)
    place = c.minimum(indices.flatten((family.tiles, block, lane), (0, family.blocks, lanes)), family.lane.hi)
    body: list[Nest | Assignment] = []
    for (node, bits), (offset, layout) in family.slots.items():
        assert layout
        position = c.add(c.mul(block, layout.registers * layout.per_register), layout.position(lane))
        address = family.address(record, offset) + c.mul(position, bits // 8)
        body.append(Assignment(address, bits, c.substitute(node, {family.lane: place})))
    return [Nest.over((block, lane), body)]
