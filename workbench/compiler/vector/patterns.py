"""Which element each lane of a read wants. Shapes are fixed, so this is simply worked out for every place."""

from dataclasses import dataclass
from functools import lru_cache
from math import prod

import numpy as np

from workbench.compiler.algebra import indices
from workbench.compiler.vector.blocks import Block
from workbench.language import canonical as c
from workbench.language.graph import Border, Node
from workbench.language.oracle import apply_border, evaluate

_MOST_PEELED = 128  # Steps of the vector loop that may need code of their own.

# In place of an element: for a lane that gets the constant border, and for one that may get anything.
FILL, ABSENT = -(1 << 61), -(1 << 62)


@dataclass(frozen=True)
class Pattern:
    """In iteration t, lane i wants element `base + slope * t + elements[i]`. One more, ABSENT, follows the last."""

    base: Node
    slope: int
    elements: np.ndarray

    def elements_from(self, base: Node) -> np.ndarray:
        """The elements counted from another base, a constant distance away."""
        if base is self.base:
            return self.elements
        return np.where(self.elements > FILL, self.elements + c.sub(self.base, base).attr, self.elements)


class _Read:
    """The parts of a read's indices that differ between the lanes."""

    def __init__(self, own: tuple[Node, ...], shape: tuple[int, ...], border: Border, lane: Node) -> None:
        self.own, self.shape, self.border, self.lane = own, shape, border, lane
        self.bordered = [
            border is not None and lane in i.axes and indices.leaves(i, n) for i, n in zip(own, shape, strict=True)
        ]

    @lru_cache(maxsize=1024)  # noqa: B019
    def block(self, start: int, live: int, lanes: int) -> np.ndarray:
        return np.append(self.elements(np.arange(start, start + live)), np.full(lanes + 1 - live, ABSENT))

    def elements(self, places: np.ndarray) -> np.ndarray:
        flat, outside = np.zeros(len(places), np.int64), np.zeros(len(places), bool)
        for dim, index in enumerate(self.own):
            element = np.asarray(evaluate(index, {self.lane: places}), np.int64)
            if self.bordered[dim]:
                outside |= (element < 0) | (element >= self.shape[dim])
                element = apply_border(element, self.shape[dim], self.border)
            flat += element * prod(self.shape[dim + 1 :])
        return np.where(outside, FILL, flat) if isinstance(self.border, int | float) else flat

    @lru_cache(maxsize=1024)  # noqa: B019
    def regular(self, step: int) -> tuple[range, int]:
        """The places where moving on by `step` moves every lane's element by the same amount, and that amount."""
        stride = indices.stride_along(indices.flatten(self.own, self.shape), self.lane)
        if stride is not None and not any(self.bordered):
            return range(self.lane.extent), stride * step
        elements = self.elements(np.arange(self.lane.extent))
        if step >= len(elements):
            return range(0), 0
        moves = elements[step:] - elements[:-step]
        slope = int(moves[len(moves) // 2])
        inside = (elements[step:] != FILL) & (elements[:-step] != FILL)
        if stride is not None:  # Clamped lanes stand still, and must not pass for the pattern.
            slope = stride * step
        run = indices.longest_run(inside & (moves == slope))
        return range(run.start, run.stop + step) if run else range(0), slope


_read_of = lru_cache(maxsize=1024)(_Read)  # The rows of a stencil share one, and what it has worked out.


@lru_cache(maxsize=4096)
def _split(node: Node, lane: Node) -> tuple[Node, _Read] | None:
    """The start of a read's row, and the rest. A constant after the vector axis, such as a channel, is in the rest."""
    given, (shape, border) = node.args[node.op == "at" :], (node.attr.shape, node.attr.border)
    if node.op == "read" and not indices.bordered_dims(node) and not all(indices.split_by(i, lane) for i in given):
        given, shape = (indices.flatten(given, shape),), (node.attr.size,)  # Fused axes are simple only together.
    own: list[Node] = []
    shared = []
    entangled = any(len(index.axes) > 1 and lane in index.axes for index in given)
    for index, extent in zip(given, shape, strict=True):
        in_row = lane in index.axes or any(part.axes for part in own)
        part = indices.split_by(index, lane) if in_row else (c.node_of(0), index)
        if part is None or (entangled and border is not None and indices.leaves(index, extent)):
            return None
        own.append(part[0])
        shared.append(part[1])
    return indices.flatten(shared, shape), _read_of(tuple(own), shape, None if entangled else border, lane)


def pattern_of(node: Node, block: Block) -> Pattern | None:
    """For a `read` or an `at`. None if the elements follow no pattern that a loop can use."""
    split = _split(node, block.axis)
    if split is None:
        return None
    base, read = split
    if block.loop is None:
        return Pattern(base, 0, read.block(block.offset, len(block.live), block.lanes))
    run, slope = read.regular(abs(block.step))
    slope = slope if block.step > 0 else -slope
    if block.axis.extent - len(run) > _MOST_PEELED * abs(block.step):
        return None
    block.loop.require(block.step, run.start - block.offset, run.stop - block.lanes - block.offset)
    if not block.loop.iterations:
        return Pattern(base, slope, read.block(0, 0, block.lanes))
    sample = block.loop.first
    elements = read.block(block.step * sample + block.offset, block.lanes, block.lanes)
    return Pattern(base, slope, np.where(elements > FILL, elements - slope * sample, elements))
