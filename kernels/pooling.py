"""Pooling of an int8 (height, width, channels) image, as TFLite does it. Padding takes no part in a result."""

from typing import Any

import workbench as wb

from .quantization import INT8, Bounds, activate
from .windows import Padding, Pair, slides


@wb.kernel
def max_pool(
    h: int = 56,
    w: int = 56,
    channels: int = 128,
    size: Pair = 3,
    stride: Pair = 2,
    padding: Padding = "same",
    limits: Bounds = INT8,
) -> Any:
    """The greatest value in each window."""
    down, across = slides(h, w, size, stride, padding)
    img = wb.input("img", (h, w, channels), "int8", border=INT8[0])
    window = i, j = wb.axis(down.size), wb.axis(across.size)
    return wb.compute(
        (down.outputs, across.outputs, channels),
        lambda y, x, c: activate(wb.max(img[down.at(y, i), across.at(x, j), c], window), limits),
    )


@wb.kernel
def average_pool(
    h: int = 56,
    w: int = 56,
    channels: int = 128,
    size: Pair = 2,
    stride: Pair = 2,
    padding: Padding = "valid",
    limits: Bounds = INT8,
) -> Any:
    """The mean of each window, with ties rounded away from zero."""
    down, across = slides(h, w, size, stride, padding)
    img = wb.input("img", (h, w, channels), "int8", border=0)
    window = i, j = wb.axis(down.size), wb.axis(across.size)

    def element(y: Any, x: Any, c: Any) -> Any:
        total = wb.sum(img[down.at(y, i), across.at(x, j), c], window)
        count = wb.maximum(down.taps_inside(y) * across.taps_inside(x), 1)
        # Rounding down takes a tie upwards, so a negative sum gives up just enough to miss its tie.
        return activate((total + (count - (total < 0)) // 2) // count, limits)

    return wb.compute((down.outputs, across.outputs, channels), element)
