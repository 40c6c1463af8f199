"""Loads of whole vectors, none of which touches a byte that it may not."""

import numpy as np

from workbench.compiler.vector.blocks import Block
from workbench.compiler.vector.context import Context
from workbench.compiler.vector.layout import Pick, picks_from
from workbench.compiler.vector.patterns import Pattern
from workbench.compiler.vector.values import Value
from workbench.language import canonical as c
from workbench.language.graph import Tensor

_LARGEST_STRIDE = 16
_LARGEST_PITCH = 8


class Row:
    """The elements that one pattern can reach, as registers: windows of memory, or every nth element of them."""

    def __init__(self, context: Context, tensor: Tensor, pattern: Pattern, block: Block, wanted: range) -> None:
        isa, storage = context.isa, context.storage
        self.values, self.isa, self.slope = context.values, isa, pattern.slope
        self.unit, self.bits = tensor.dtype.size, tensor.dtype.bits
        self.lanes = isa.lanes(self.bits)
        self.loop = block.loop if pattern.slope else None
        start = c.linear([(block.loop.axis, pattern.slope)] if block.loop else [])
        self.address = storage.home(tensor) + c.mul(c.add(pattern.base, start), self.unit)
        # What may be read, whatever values the other loops have.
        self.safe = range(-pattern.base.lo, storage.readable(tensor) - pattern.base.hi)
        if not self.loop:
            self.safe = (
                range(min(self.safe.start, wanted.start), max(self.safe.stop, wanted.stop)) if self.safe else wanted
            )
        self._registers: dict[tuple[int, ...], Value] = {}

    def picks(self, elements: np.ndarray, stride: int, width: int, on_grid: bool) -> list[Pick]:
        """Where each element is, if windows of `width` elements are dealt by `stride`."""
        stride = stride if 1 < stride <= _LARGEST_STRIDE and width == self.lanes else 1
        least = int(elements.min())
        apart = int(np.gcd.reduce(elements - least)) if stride == 1 and self.isa.deals_lanes else 1
        if in_place := 1 < apart <= _LARGEST_PITCH:  # Windows that start with the lanes then merge without a permute.
            origin = least - (least - self._grid()) % apart
        else:
            origin = self._grid() if on_grid else least - least % stride

        def register(number: int) -> Value:
            window, phase = divmod(number, stride)
            start = origin + window * width * stride
            if in_place and on_grid and (start - self._grid()) % width:
                return self.values.shuffle(self.picks(np.arange(start, start + width), 1, width, on_grid), self.bits)
            return self.register(start, width, stride, phase)

        places, phases = np.divmod(elements - origin, stride)
        windows, lanes = np.divmod(places, width)
        return picks_from(register, windows * stride + phases, lanes)

    def _grid(self) -> int:
        """An element at which a window starts: an aligned one where that is known and matters, else the row's first."""
        moving, offset = self.address.split()
        is_known = self.isa.aligned_memory and moving.alignment >= self.isa.vector_bytes
        return -(offset % self.isa.vector_bytes) // self.unit if is_known else 0

    def register(self, *key: int) -> Value:
        return self._registers.get(key) or self._registers.setdefault(key, self._register(*key))

    def _register(self, start: int, width: int, stride: int, phase: int) -> Value:
        """Every `stride`th element from `start + phase`."""
        if stride == 1:
            return self._window(start, width)
        if stride in self.isa.interleaves and self._is_safe(start, stride * width):
            whole = self._load(start, stride * width, stride * self.isa.vector_bytes)
            return self.values.shuffle([(whole, phase + stride * k) for k in range(width)], self.bits)
        factor = next(f for f in (2, 3, 5, 7, stride) if stride % f == 0)
        inner = stride // factor
        parts = [self.register(start + k * width * inner, width, inner, phase % inner) for k in range(factor)]
        places = (divmod(phase // inner + factor * k, width) for k in range(width))
        return self.values.shuffle([(parts[part], lane) for part, lane in places], self.bits)

    def _is_safe(self, start: int, count: int) -> bool:
        if self.loop:
            self.loop.require(self.slope, self.safe.start - start, self.safe.stop - start - count)
        return self.loop is not None or (self.safe.start <= start and start + count <= self.safe.stop)

    def _load(self, start: int, count: int, size: int) -> Value:
        address = self.address + start * self.unit
        return self.values.make("load", size, attr=(address.buffer, count * self.unit, self.unit), place=address.offset)

    def _window(self, start: int, width: int) -> Value:
        size = self.isa.vector_bytes
        if self._is_safe(start, width):
            return self._load(start, width, size)
        if start >= self.safe.stop or start + width <= self.safe.start:
            return self.values.undefined(size)
        count = min(width, len(self.safe))
        first = min(max(start, self.safe.start), self.safe.stop - count)
        moved = self._load(first, count, size)
        places = range(start - first, start - first + self.lanes)
        return self.values.shuffle([(moved, k) if 0 <= k < count else None for k in places], self.bits)
