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

_MOST_PEELED = 12  # Steps of the vector loop that may need code of their own.

FILL = np.iinfo(np.int64).min  # Stands for the element of a lane that gets the constant border.


@dataclass(frozen=True)
class Pattern:
    """In iteration t, lane i wants element `base + slope * t + elements[i]`. Lanes that are not live are left out."""

    base: Node
    slope: int
    elements: dict[int, int]


class _Read:
    """The indices of a read, split into what the lanes share and what differs between them."""

    def __init__(self, own: list[Node], shape: tuple[int, ...], border: Border, lane: Node) -> None:
        self.own, self.shape, self.border, self.lane = own, shape, border, lane
        self.bordered = [
            border is not None and lane in i.axes and indices.leaves(i, n) for i, n in zip(own, shape, strict=True)
        ]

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


@lru_cache(maxsize=4096)
def _split(node: Node, lane: Node) -> tuple[Node, _Read] | None:
    given, (shape, border) = node.args[node.op == "at" :], (node.attr.shape, node.attr.border)
    parts = [
        indices.split_by(index, lane) if lane in index.axes else indices.split_constant(index)[::-1] for index in given
    ]
    own, shared = [], []
    for index, extent, part in zip(given, shape, parts, strict=True):
        if part is None or (
            lane in index.axes and len(index.axes) > 1 and border is not None and indices.leaves(index, extent)
        ):
            return None
        own.append(c.node_of(part[0]))
        shared.append(part[1])
    entangled = any(len(index.axes) > 1 and lane in index.axes for index in given)
    if entangled and indices.bordered_dims(node):
        return None
    return indices.flatten(shared, shape), _Read(own, shape, None if entangled else border, lane)


def pattern_of(node: Node, block: Block) -> Pattern | None:
    """For a `read` or an `at`. None if the elements follow no pattern that a loop can use."""
    split = _split(node, block.axis)
    if split is None:
        return None
    base, read = split
    if block.loop is None:
        elements = read.elements(np.array(block.live) + block.offset)
        return Pattern(base, 0, dict(zip(block.live, elements.tolist(), strict=True)))
    run, slope = read.regular(abs(block.step))
    slope = slope if block.step > 0 else -slope
    if block.axis.extent - len(run) > _MOST_PEELED * abs(block.step):
        return None
    block.loop.require(block.step, run.start - block.offset, run.stop - block.lanes - block.offset)
    if not block.loop.iterations:
        return Pattern(base, slope, {})
    sample = block.loop.first
    elements = read.elements(np.arange(block.lanes) + block.step * sample + block.offset) - slope * sample
    return Pattern(base, slope, dict(enumerate(elements.tolist())))
