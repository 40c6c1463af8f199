"""The loops of a stage. The steady ones have no tests in them: borders, ends and left-over rows get their own code."""

from collections.abc import Callable, Sequence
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
    body: tuple[Repeat | Tile, ...]


Item = Repeat | Tile
Rows = Callable[[Node, int], Sequence[Item]]  # Makes the code for so many rows from a first one.


def stage_loops(context: Context, stage: Stage, outer: Sequence[Node] = (), peel: bool = True) -> list[Item]:
    """`outer` holds the values of the axes whose loops are already open."""
    peel = peel and context.choices.peel
    if len(stage.outer) < 2:
        return _Rows(context, stage, [()], peel).items()
    index = stage.outer[len(outer)]
    # A clamp in an outer loop costs nothing, but a constant border is chosen anew for each vector.
    fills = any(node.op in ("read", "at") and isinstance(node.attr.border, int | float) for node in walk(stage.values))
    inside = indices.interior(stage.values, index) if fills and peel else range(index.extent)
    is_last = len(outer) == len(stage.outer) - 2

    def make(first: Node, count: int) -> list[Item]:
        peels = peel and (count > 1 or (first.lo in inside and first.hi in inside))
        if is_last:
            return _Rows(context, stage, [(*outer, c.add(first, k)) for k in range(count)], peels).items()
        return stage_loops(context, stage, (*outer, first), peels)

    span = context.choices.planes if is_last else 1
    if span >= index.extent:
        return make(const(0), index.extent)
    return _peeled(const(0), index.extent, span, inside, index.attr[0], make)


class _Rows:
    """The loops over the rows and over the vector axis."""

    def __init__(self, context: Context, stage: Stage, planes: Sequence[tuple[Node, ...]], peel: bool) -> None:
        self.context, self.stage, self.choices, self.planes = context, stage, context.choices, planes
        self.step = self.choices.lanes * self.choices.blocks
        self.interior = range(stage.height)
        if peel and stage.outer:  # The steady rows start where the pattern of rows does.
            inside = indices.interior(stage.values, stage.outer[-1])
            self.interior = range(
                round_up(inside.start, gcd(stage.period(stage.outer[-1]), self.choices.rows)), inside.stop
            )
        self.band = cache(self._band)

    def items(self) -> list[Item]:
        height, rows, strip = self.stage.height, self.choices.rows, self.choices.strip
        if self.choices.inner == "across":
            return _peeled(const(0), height, rows, self.interior, "y", self._across)
        if not 0 < strip < height:
            return self._down(const(0), height)
        return _peeled(const(0), height, max(1, strip // rows) * rows, self.interior, "strip", self._down)

    def _band(self, first: Node, count: int, step: int) -> Band:
        return Band(self.context, self.stage, self.planes, [c.add(first, k) for k in range(count)], step)

    def _across(self, first: Node, count: int) -> list[Item]:
        step = self.step
        if first.op == "const" and self.stage.height > _FEW * count and self.choices.blocks > 2:
            step = gcd(step, lcm(self.choices.lanes, self.stage.period()))
        return self._columns(lambda column: [self.band(first, count, step).tile(column)], step)

    def _down(self, first: Node, count: int) -> list[Item]:
        def tile(column: Column, start: Node, height: int) -> list[Item]:
            return [self.band(start, height, self.step).tile(column)]

        return self._columns(
            lambda column: _peeled(first, count, self.choices.rows, self.interior, "y", partial(tile, column)),
            self.step,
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


def _peeled(first: Node, count: int, span: int, interior: range, name: str, make: Rows) -> list[Item]:
    """Covers the rows that may meet the top border, whole steps of those that meet none, and then the rest."""
    top = max(0, interior.start - first.lo)
    middle = (min(count, interior.stop - first.hi) - top) // span * span
    parts = {0: top, top: middle, top + middle: count - top - middle} if middle > 0 and span < count else {0: count}
    return [item for start, rows in parts.items() for item in _steps(c.add(first, start), rows, span, name, make)]


def _steps(first: Node, count: int, span: int, name: str, make: Rows) -> list[Item]:
    steps, rest = divmod(count, span)
    index = axis(name, max(1, steps))
    body = make(c.add(first, c.mul(index, span)), span) if steps else ()
    whole = [Repeat(index, range(steps), tuple(body))] if steps > 1 else body
    return [*whole, *(make(c.add(first, count - rest), rest) if rest else ())]
