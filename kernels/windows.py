"""The geometry of a window that slides over an image, as convolutions and pooling share it."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import workbench as wb

Pair = int | tuple[int, int]  # One value for both directions, or (down, across).
Padding = str | Pair  # "same", "valid", or the elements added on each side.


@dataclass(frozen=True)
class Slide:
    """A window's travel in one direction."""

    extent: int  # Of the input.
    size: int
    stride: int
    dilation: int
    before: int  # Padding ahead of the first element.
    outputs: int

    def at(self, output: Any, tap: Any) -> Any:
        """The input index under one tap of an output's window."""
        return output * self.stride + tap * self.dilation - self.before

    def taps_inside(self, output: Any) -> Any:
        """How many taps of an output's window miss the padding."""
        if not self.before and self.at(self.outputs - 1, self.size - 1) < self.extent:
            return self.size
        return sum((self.at(output, tap) >= 0) & (self.at(output, tap) < self.extent) for tap in range(self.size))


def slides(h: int, w: int, size: Pair, stride: Pair, padding: Padding, dilation: Pair = 1) -> tuple[Slide, Slide]:
    """The travel down and across an image of `h` rows and `w` columns."""
    paddings = (padding, padding) if padding in ("same", "valid") else _pair("padding", padding, least=0)
    steps = _pair("size", size), _pair("stride", stride), _pair("dilation", dilation)
    down, across = (_slide(*direction) for direction in zip((h, w), *steps, paddings, strict=True))
    return down, across


def _pair(name: str, value: Any, least: int = 1) -> tuple[Any, ...]:
    pair = tuple(value) if isinstance(value, tuple | list) else (value, value)
    if len(pair) != 2 or not all(isinstance(item, Integral) and int(item) >= least for item in pair):
        words = "'same', 'valid', " if name == "padding" else ""
        raise wb.KernelError(f"{name} must be {words}an integer of at least {least}, or two of them, not {value!r}.")
    return pair


def _slide(extent: int, size: int, stride: int, dilation: int, padding: Any) -> Slide:
    span = (size - 1) * dilation + 1
    if padding == "same":
        outputs = -(-extent // stride)
        before = max((outputs - 1) * stride + span - extent, 0) // 2  # An odd element goes after, as in TFLite.
    else:
        before = 0 if padding == "valid" else padding
        outputs = (extent + 2 * before - span) // stride + 1
    if outputs < 1:
        raise wb.KernelError(f"A window that spans {span} elements does not fit in {extent} with padding {padding!r}.")
    return Slide(extent, size, stride, dilation, before, outputs)
