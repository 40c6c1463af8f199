"""The loops of a stage. The steady ones have no tests in them: borders, ends and left-over rows get their own code."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from math import gcd, lcm

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.stage import Stage
from workbench.compiler.algebra.tiles import tile_values
from workbench.compiler.choices import Choices
from workbench.compiler.selection.selector import Selector
from workbench.compiler.storage import Storage
from workbench.compiler.vector import memory
from workbench.compiler.vector.blocks import Block, Steady
from workbench.compiler.vector.layout import Layout
from workbench.compiler.vector.lowering import Lowering
from workbench.compiler.vector.packing import Packer
from workbench.compiler.vector.uniforms import Uniforms
from workbench.compiler.vector.values import Value, Values
from workbench.instructions.sets import InstructionSet
from workbench.language import canonical as c
from workbench.language.graph import Node, axis, const

_MANY_BANDS = 32


@dataclass(frozen=True)
class Tile:
    stores: tuple[Value, ...]


@dataclass(frozen=True)
class Repeat:
    axis: Node
    iterations: range
    body: tuple["Repeat | Tile", ...]


Item = Repeat | Tile
Column = int | Steady  # The tile at a fixed place along the vector axis, or the loop's.


class _Band:
    """Some neighbouring rows: their instructions are selected once, and lowered for each tile along them."""

    def __init__(self, loops: "StageLoops", first: Node, height: int, step: int) -> None:
        stage, isa, choices = loops.stage, loops.isa, loops.choices
        self.loops, self.step = loops, step
        self.rows = [c.add(first, k) for k in range(height)]
        values = tile_values(stage, self.rows, choices.share)
        roots = [value for row in values for value in row]
        selector = Selector(isa, choices.lanes, self.step, choices.multiply_cost, roots)
        bits = [tensor.dtype.bits for tensor in stage.tensors for _ in range(stage.interleave)]
        self.ops = [list(map(selector.stored, row, bits)) for row in values]
        uniforms = Uniforms(loops.values, isa, loops.storage, loops.packer, roots)
        self.lowering = Lowering(uniforms, choices, loops.pipelines)

    def tile(self, column: Column) -> Tile:
        loops, stage, lanes = self.loops, self.loops.stage, self.loops.choices.lanes
        if isinstance(column, Steady):
            blocks = [Block(stage.lane, lanes, self.step, k, column) for k in range(0, self.step, lanes)]
        else:
            starts = range(column * self.step, min((column + 1) * self.step, stage.lane.extent), lanes)
            blocks = [Block(stage.lane, lanes, self.step, start) for start in starts]
        shape = [index.extent for index in (*stage.outer, stage.lane)]
        stores = []
        # Going the way that the loop goes, values that neighbours share are soon dead.
        places = list(product(range(len(self.rows)), blocks))
        for row, block in (
            places if loops.choices.inner == "down" else sorted(places, key=lambda place: place[1].offset)
        ):
            element = indices.flatten([*stage.outer[:-1], self.rows[row], block.start][-len(shape) :], shape)
            for k, tensor in enumerate(stage.tensors):
                ops = self.ops[row][k * stage.interleave :][: stage.interleave]
                channels = [self.lowering.registers(op, block) for op in ops]
                address = loops.storage.home(tensor) + c.mul(element, stage.interleave * tensor.dtype.size)
                layout = Layout(loops.isa, lanes, tensor.dtype.bits)
                stores += memory.stores(loops.values, layout, channels, address, len(block.live))
        return Tile(tuple(stores))


class StageLoops:
    def __init__(
        self,
        stage: Stage,
        choices: Choices,
        isa: InstructionSet,
        values: Values,
        storage: Storage,
        packer: Packer,
        pipelines: bool,
    ) -> None:
        self.stage, self.choices, self.isa, self.values, self.storage, self.packer = (
            stage,
            choices,
            isa,
            values,
            storage,
            packer,
        )
        self.pipelines = pipelines
        self.step = choices.lanes * choices.blocks
        peels = choices.peel and stage.outer
        self.interior = indices.interior(stage.values, stage.outer[-1]) if peels else range(stage.height)

    def build(self) -> list[Item]:
        height, rows = self.stage.height, self.choices.rows
        if self.choices.inner == "across":
            items = self._split(const(0), height, rows, "y", self._across)
        else:
            strip = max(1, self.choices.strip // rows) * rows if self.choices.strip else height
            items = self._split(const(0), height, strip, "strip", self._strip)
        for index in reversed(self.stage.outer[:-1]):
            items = [Repeat(index, range(index.extent), tuple(items))]
        return items

    def _across(self, first: Node, count: int) -> list[Item]:
        step = self.step
        if first.op == "const" and self.stage.height > _MANY_BANDS * count and self.choices.blocks > 2:
            step = gcd(
                step, lcm(self.choices.lanes, self.stage.period())
            )  # These rows are too few to deserve much code.
        return self._columns(_Band(self, first, count, step).tile, step)

    def _strip(self, first: Node, count: int) -> list[Item]:
        bands: dict[tuple[Node, int], _Band] = {}

        def band(start: Node, height: int) -> _Band:
            return bands.get((start, height)) or bands.setdefault(
                (start, height), _Band(self, start, height, self.step)
            )

        def column(place: Column) -> list[Item]:
            return self._split(
                first, count, self.choices.rows, "y", lambda start, height: [band(start, height).tile(place)]
            )

        return self._columns(column, self.step)

    def _columns(self, make: Callable[[Column], Tile | list[Item]], step: int) -> list[Item]:
        def items(column: Column) -> list[Item]:
            made = make(column)
            return made if isinstance(made, list) else [made]

        extent = self.stage.lane.extent
        every = range(-(-extent // step))
        if extent // step > 1:
            steady = Steady(axis("column", extent // step))
            body = items(steady)
            if len(run := steady.iterations) > 1:
                before, after = (
                    [item for t in part for item in items(t)] for part in (every[: run.start], every[run.stop :])
                )
                return [*before, Repeat(steady.axis, run, tuple(body)), *after]
        return [item for t in every for item in items(t)]

    def _split(
        self, first: Node, count: int, span: int, name: str, make: Callable[[Node, int], Sequence[Item]]
    ) -> list[Item]:
        """Covers `count` rows from `first` in steps of `span`, and then the rest."""
        items: list[Item] = []
        for part in self._regions(first, count // span, span):
            if len(part) == 1:
                items += make(c.add(first, part.start * span), span)
            else:
                index = axis(name, len(part), part.start)
                items.append(Repeat(index, part, tuple(make(c.add(first, c.mul(index, span)), span))))
        if count % span:
            items += make(c.add(first, count - count % span), count % span)
        return items

    def _regions(self, first: Node, steps: int, span: int) -> Iterator[range]:
        """The steps that may meet the top border, those that meet none, and those that may meet the bottom one."""
        start = min(steps, max(0, -(-(self.interior.start - first.lo) // span)))
        stop = max(start, min(steps, (self.interior.stop - first.hi) // span))
        return filter(None, (range(start), range(start, stop), range(stop, steps)) if start < stop else (range(steps),))
