"""Fetches into L2 what a loop will read next. HVX has no hardware prefetcher, and a miss stalls the thread."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from math import ceil

import numpy as np

from workbench.compiler.ordering.program import Body, address_of
from workbench.compiler.vector.values import Value, Values
from workbench.language import canonical as c
from workbench.language.graph import Node, const
from workbench.language.oracle import evaluate

_LINE = 128
_MOST_BYTES = 1 << 15  # For one iteration. A loop that reads more leaves the fetching to those inside it.
_LATENCY = 128  # Packets that a fetch takes, with room to spare.
_MOST_POINTS = 1 << 14
_LARGEST_FIELD = 0xFFFF


@dataclass(frozen=True)
class _Box:
    """`rows` runs of `width` bytes, `stride` apart."""

    start: int
    width: int
    rows: int
    stride: int

    @property
    def span(self) -> int:
        return (self.rows - 1) * self.stride + self.width


def add_prefetches(stage: Body, values: Values, sizes: Mapping[str, int], distance: int) -> None:
    """`sizes` gives the bytes of each buffer that may start outside the cache."""
    for buffer in sizes:
        _Prefetcher(values, buffer, sizes[buffer], distance).visit(stage, {})


class _Prefetcher:
    def __init__(self, values: Values, buffer: str, size: int, distance: int) -> None:
        self.values, self.buffer, self.size, self.distance = values, buffer, size, distance

    def visit(self, body: Body, outer: dict[Node, range]) -> None:
        for loop in [statement for statement in body.statements if isinstance(statement, Body)]:
            assert loop.axis
            if not self._fetch_ahead(loop, body, outer):
                self.visit(loop, outer | {loop.axis: loop.iterations})

    def _lines(self, body: Body, given: dict[Node, np.ndarray]) -> np.ndarray | None:
        """The lines that one iteration of `body` reads, or None if they are too many to list."""
        found = [np.empty(0, np.int64)]
        for statement in body.statements:
            if isinstance(statement, Body):
                assert statement.axis
                inner = {axis: places[..., None] for axis, places in given.items()}
                inner[statement.axis] = np.array(statement.iterations)
                reads = any(self._reads(value) for loop, _ in statement.loops() for value in loop.values)
                if reads and np.broadcast(*inner.values()).size > _MOST_POINTS:
                    return None
                if (lines := self._lines(statement, inner) if reads else found[0]) is None:
                    return None
                found.append(lines)
            elif self._reads(statement):
                offsets = np.asarray(evaluate(address_of(statement).offset, given), np.int64).ravel()
                found += [offsets // _LINE, (offsets + min(statement.size, _LINE) - 1) // _LINE]
        return np.unique(np.concatenate(found))

    def _reads(self, value: Value) -> bool:
        return value.kind in ("load", "packed") and address_of(value).buffer == self.buffer

    def _fetch_ahead(self, loop: Body, parent: Body, outer: dict[Node, range]) -> bool:
        """Whether this loop takes care of the buffer."""
        assert loop.axis
        ranges = outer | {loop.axis: loop.iterations}
        middle = {axis: (values.start + values.stop - 1) // 2 for axis, values in ranges.items()}

        def lines(moved: Node | None = None) -> np.ndarray | None:
            return self._lines(loop, {axis: np.array(value + (axis is moved)) for axis, value in middle.items()})

        here, following = lines(), lines(loop.axis)
        if here is None or following is None:
            return False
        new = np.setdiff1d(following, here)
        if not len(here) or len(new) * _LINE > _MOST_BYTES or len(here) * _LINE > 8 * _MOST_BYTES:
            return not len(here)
        slopes = self._slopes(loop, middle)
        origin = c.linear(slopes.items(), -sum(slope * middle[axis] for axis, slope in slopes.items()))
        slope = slopes[loop.axis]
        first = c.substitute(origin, {loop.axis: const(loop.iterations.start)})
        before = parent.statements.index(loop)
        packets = sum(times * (body.cycles or len(body.values) // 3 + 1) for body, times in loop.loops()) / len(
            loop.iterations
        )
        distance = min(ceil(self.distance * _LATENCY / packets), len(loop.iterations))
        early = np.unique([here + k * slope // _LINE for k in range(-2 if loop.is_pipelined else 0, distance)])
        top = next((k for k in range(before, 0, -1) if isinstance(parent.statements[k - 1], Body)), 0)
        parent.statements[top:top] = self._requests(early, first)
        if slope:
            new = new if len(new) else following[-1:] + 1
            # A request takes a packet of its own, which at the end of a pipelined loop its pointers can share.
            at = len(loop.statements) if loop.is_pipelined else 0
            loop.statements[at:at] = self._requests(new, c.add(origin, (distance - (not loop.is_pipelined)) * slope))
        return True

    def _slopes(self, loop: Body, middle: dict[Node, int]) -> dict[Node, int]:
        """How far the reads move with each of the loops round them."""
        reads = [address_of(value).offset for body, _ in loop.loops() for value in body.values if self._reads(value)]
        offset = reads[len(reads) // 2]
        place = defaultdict(int, middle)

        def at(moved: Node | None) -> int:
            return int(
                evaluate(offset, {axis: np.array(max(place[axis], axis.lo) + (axis is moved)) for axis in offset.axes})
            )

        return {axis: at(axis) - at(None) for axis in middle}

    def _requests(self, lines: np.ndarray, origin: Node) -> list[Value]:
        made = []
        for box in _boxes(lines):
            offset, last = c.add(origin, box.start), max(0, self.size - box.span)
            offset = (
                c.clip(offset, 0, last)
                if offset.lo < -box.span or offset.op == "const"
                else c.add(offset, max(0, -offset.lo))
            )
            made.append(
                self.values.make("prefetch", 0, attr=(self.buffer, box.width, box.rows, box.stride, last), place=offset)
            )
        return made


def _boxes(lines: np.ndarray) -> list[_Box]:
    """One request that covers `lines`, or none if they are too scattered."""
    runs = np.split(lines, np.flatnonzero(np.diff(lines) > 2) + 1)
    start, width = int(lines[0]) * _LINE, max(int(run[-1] - run[0]) + 1 for run in runs) * _LINE
    if len(runs) == 1:
        return [_Box(start, _LINE, width // _LINE, _LINE)]
    gaps = np.diff([run[0] for run in runs])
    stride = int(runs[-1][0] - runs[0][0]) * _LINE // len(gaps)
    if gaps.max() - gaps.min() <= 1 and max(stride, width + _LINE) <= _LARGEST_FIELD:
        return [_Box(start, width + _LINE * int(stride % _LINE > 0), len(runs), stride)]
    return [box for run in runs for box in _boxes(run)] if len(runs) <= 3 else []
