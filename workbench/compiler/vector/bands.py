"""Some neighbouring rows: their instructions are selected once, and lowered for each tile along them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from math import gcd, lcm

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.stage import Stage
from workbench.compiler.algebra.tiles import tile_values
from workbench.compiler.selection.ops import Op
from workbench.compiler.selection.selector import Selector, Setting
from workbench.compiler.vector.blocks import Block, Steady
from workbench.compiler.vector.context import Context
from workbench.compiler.vector.layout import Layout
from workbench.compiler.vector.lowering import Lowering
from workbench.compiler.vector.stores import Stores
from workbench.compiler.vector.uniforms import Uniforms
from workbench.compiler.vector.values import Value
from workbench.instructions.sets import InstructionSet
from workbench.language import canonical as c
from workbench.language.graph import Node

Column = int | Steady  # The tile at a fixed place along the vector axis, or the loop's.


@dataclass(frozen=True)
class Tile:
    stores: tuple[Value, ...]


@lru_cache(maxsize=256)  # Most schedules that a search tries in turn select the same instructions.
def _selected(
    isa: InstructionSet,
    stage: Stage,
    planes: tuple[tuple[Node, ...], ...],
    rows: tuple[Node, ...],
    share: bool,
    setting: Setting,
) -> tuple[list[Node], list[list[Op]]]:
    """A tile's values, and the operations that give each row's."""
    values = tile_values(stage, planes, rows, share)
    roots = [value for row in values for value in row]
    selector = Selector(isa, setting, roots)
    bits = [tensor.dtype.bits for tensor in stage.tensors for _ in range(stage.interleave)]
    return roots, [list(map(selector.stored, row, bits, strict=True)) for row in values]


class Band:
    def __init__(
        self, context: Context, stage: Stage, planes: Sequence[tuple[Node, ...]], rows: list[Node], step: int
    ) -> None:
        """`planes` gives the values of the axes round the rows. A tile is `step` elements wide."""
        self.context, self.stage, self.step = context, stage, step
        self.places = [[*plane, row][: len(stage.outer)] for plane in planes for row in rows]
        choices = context.choices
        repeating = gcd(step, lcm(choices.lanes, stage.period()))  # All that selection needs to know of the step.
        selecting = Setting(
            choices.lanes, repeating, choices.multiply_cost, choices.shift_cost, in_order=choices.pitch == 1
        )
        roots, self.ops = _selected(
            context.isa,
            stage,
            tuple(planes),
            tuple(rows),
            choices.share,
            selecting,
        )
        self.lowering = Lowering(context, Uniforms(context, roots))

    def tile(self, column: Column) -> Tile:
        lane, lanes, pitch = self.stage.lane, self.context.choices.lanes, self.context.choices.pitch
        if isinstance(column, Steady):
            blocks = [Block(lane, lanes, self.step, start, column, pitch) for start in range(0, self.step, lanes)]
        else:
            starts = range(column * self.step, min((column + 1) * self.step, lane.extent), lanes)
            blocks = [Block(lane, lanes, self.step, start, None, pitch) for start in starts]
        places = list(product(range(len(self.ops)), blocks))
        if self.context.choices.inner == "across":  # Going the way that the loop goes, shared values are soon dead.
            places.sort(key=lambda place: place[1].offset)
        return Tile(tuple(store for row, block in places for store in self._stores(row, block, block is not blocks[0])))

    def _stores(self, row: int, block: Block, has_neighbour: bool) -> list[Value]:
        context, stage, count = self.context, self.stage, self.stage.interleave
        shape = [index.extent for index in (*stage.outer, stage.lane)]
        element = indices.flatten([*self.places[row], block.start], shape)
        stores = []
        for k, tensor in enumerate(stage.tensors):
            ops = self.ops[row][k * count : (k + 1) * count]
            channels = [self.lowering.registers(op, block) for op in ops]
            previous = block._replace(offset=block.offset - block.lanes)
            before = [self.lowering.registers(op, previous) for op in ops if has_neighbour]
            address = context.storage.home(tensor) + c.mul(element, count * tensor.dtype.size)
            layout = Layout(context.isa, block.lanes, tensor.dtype.bits, block.pitch)
            stores += Stores(context.values, layout, address, stage.run).of(channels, len(block.live), before)
        return stores
