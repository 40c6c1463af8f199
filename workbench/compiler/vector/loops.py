"""The loops of a stage. The steady ones have no tests in them: borders, ends and left-over rows get their own code."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import gcd, lcm

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.stage import Stage
from workbench.compiler.storage import round_up
from workbench.compiler.vector.bands import Band, Column, Tile
from workbench.compiler.vector.blocks import Steady
from workbench.compiler.vector.context import Context
from workbench.language import canonical as c
from workbench.language.graph import Node, axis, const, walk

_CHUNK_BYTES = 1 << 13
_FEW = 32  # Rows that are under this share of all rows deserve little code.


@dataclass(frozen=True)
class Repeat:
    axis: Node
    iterations: range
    body: tuple["Repeat | Tile", ...]


Item = Repeat | Tile
Rows = Callable[[Node, int], Sequence[Item]]  # Makes the code for so many rows from a first one.


def stage_loops(
    context: Context, stage: Stage, outer: Mapping[Node, Node] | None = None, peel: bool = True
) -> list[Item]:
    """`outer` holds the axes whose loops are already open."""
    outer = outer or {}
    if len(outer) >= len(stage.outer) - 1:
        return _Plane(context, stage, outer, peel and context.choices.peel).items()
    index = stage.outer[len(outer)]
    # A clamp in an outer loop costs nothing, but a constant border is chosen anew for each vector.
    fills = any(node.op in ("read", "at") and isinstance(node.attr.border, int | float) for node in walk(stage.values))
    inside = indices.interior(stage.values, index) if fills and peel and context.choices.peel else range(0)
    items: list[Item] = []
    for part in filter(None, (range(inside.start), inside, range(inside.stop, index.extent))):
        own = axis(index.attr[0], len(part), part.start)
        body = stage_loops(context, stage, {**outer, index: own}, peel and (part is inside or not inside))
        items += [Repeat(own, part, tuple(body))] if len(part) > 1 else body
    return items


class _Plane:
    """The loops over the rows and over the vector axis."""

    def __init__(self, context: Context, stage: Stage, outer: Mapping[Node, Node], peel: bool) -> None:
        self.context, self.stage, self.choices = context, stage, context.choices
        self.outer = {index: c.add(value) for index, value in outer.items()}
        self.step = self.choices.lanes * self.choices.blocks
        peel = peel and bool(stage.outer)
        self.interior = indices.interior(stage.values, stage.outer[-1]) if peel else range(stage.height)
        self.period = gcd(stage.period(stage.outer[-1]), self.choices.rows) if peel else 1
        self.band = cache(self._band)

    def items(self) -> list[Item]:
        height, rows, strip = self.stage.height, self.choices.rows, self.choices.strip
        if self.choices.inner == "across":
            return self._peeled(const(0), height, rows, "y", self._across)
        if not 0 < strip < height:
            return self._down(const(0), height)
        return self._peeled(const(0), height, max(1, strip // rows) * rows, "strip", self._down)

    def _band(self, first: Node, count: int, step: int) -> Band:
        return Band(self.context, self.stage, self.outer, [c.add(first, k) for k in range(count)], step)

    def _across(self, first: Node, count: int) -> list[Item]:
        step = self.step
        if first.op == "const" and self.stage.height > _FEW * count and self.choices.blocks > 2:
            step = gcd(step, lcm(self.choices.lanes, self.stage.period()))
        return self._columns(lambda column: [self.band(first, count, step).tile(column)], step)

    def _down(self, first: Node, count: int) -> list[Item]:
        def tile(column: Column, start: Node, height: int) -> list[Item]:
            return [self.band(start, height, self.step).tile(column)]

        return self._columns(
            lambda column: self._peeled(first, count, self.choices.rows, "y", partial(tile, column)), self.step
        )

    def _columns(self, make: Callable[[Column], list[Item]], step: int) -> list[Item]:
        extent = self.stage.lane.extent
        every = range(-(-extent // step))
        if extent // step > 1:
            steady = Steady(axis("column", extent // step))
            body = make(steady)
            if len(run := steady.iterations) > 1:
                before = [item for column in every[: run.start] for item in make(column)]
                after = [item for column in every[run.stop :] for item in make(column)]
                return [*before, *self._in_chunks(Repeat(steady.axis, run, tuple(body)), step), *after]
        return [item for column in every for item in make(column)]

    def _in_chunks(self, loop: Repeat, step: int) -> list[Item]:
        """Gives a long row an outer loop to prefetch in, as each request takes a packet of its own."""
        context, (tile, *others) = self.context, loop.body
        widest = max(tensor.dtype.size for tensor in (*self.stage.tensors, *(r.attr for r in self.stage.vector_reads)))
        length = max(1, _CHUNK_BYTES // (step * widest))
        count = len(loop.iterations) // length
        if not (context.isa.aligned_memory and self.choices.prefetch and length > 4 and count > 4):
            return [loop]
        if others or isinstance(tile, Repeat) or self.stage.reductions:
            return [loop]
        chunk, within = axis("chunk", count), axis("column", length)
        place = c.linear([(chunk, length), (within, 1)], loop.iterations.start)
        moved = context.values.substituted(tile.stores, {loop.axis: place})
        inner = Repeat(within, range(length), (Tile(tuple(moved[store] for store in tile.stores)),))
        rest = loop.iterations[count * length :]
        return [Repeat(chunk, range(count), (inner,)), *([Repeat(loop.axis, rest, loop.body)] if rest else [])]

    def _peeled(self, first: Node, count: int, span: int, name: str, make: Rows) -> list[Item]:
        """Covers the rows that may meet the top border, whole steps of those that meet none, and then the rest."""
        top = round_up(max(0, self.interior.start - first.lo), self.period)
        middle = (min(count, self.interior.stop - first.hi) - top) // span * span
        parts = (top, middle, count - top - middle) if middle > 0 else (count,)
        starts = (0, top, top + middle)
        return [
            item
            for start, rows in zip(starts, parts, strict=False)
            for item in _steps(c.add(first, start), rows, span, name, make)
        ]


def _steps(first: Node, count: int, span: int, name: str, make: Rows) -> list[Item]:
    steps, rest = divmod(count, span)
    index = axis(name, max(1, steps))
    body = make(c.add(first, c.mul(index, span)), span) if steps else ()
    whole = [Repeat(index, range(steps), tuple(body))] if steps > 1 else body
    return [*whole, *(make(c.add(first, count - rest), rest) if rest else ())]
