"""A block of lanes at some place along a vector axis, and the iterations for which one loop body serves."""

from typing import NamedTuple

from workbench.language import canonical as c
from workbench.language.graph import Node


class Steady:
    """The vector loop. Its body ignores borders and ends, and each thing that it does narrows the range of the loop."""

    def __init__(self, axis: Node) -> None:
        self.axis, self.first, self.last = axis, axis.lo, axis.hi

    def require(self, slope: int, lo: int, hi: int) -> None:
        """Keeps the iterations t for which lo <= slope * t <= hi."""
        if slope < 0:
            slope, lo, hi = -slope, -hi, -lo
        if slope:
            self.first, self.last = max(self.first, -(-lo // slope)), min(self.last, hi // slope)
        elif not lo <= 0 <= hi:
            self.last = self.first - 1

    @property
    def iterations(self) -> range:
        return range(self.first, self.last + 1)


class Block(NamedTuple):
    """The `lanes` places from `step * t + offset`, in iteration t of `loop`; or from `offset`, outside it."""

    axis: Node
    lanes: int
    step: int
    offset: int
    loop: Steady | None = None
    pitch: int = 1  # Of its layouts.

    @property
    def start(self) -> Node:
        return c.linear([(self.loop.axis, self.step)] if self.loop else [], self.offset)

    @property
    def live(self) -> range:
        """The lanes that lie on the axis."""
        return range(self.lanes if self.loop else min(self.lanes, self.axis.extent - self.offset))

    def require_whole(self) -> None:
        if self.loop:
            self.loop.require(self.step, -self.offset, self.axis.extent - self.lanes - self.offset)
