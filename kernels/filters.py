"""Linear filters on 8-bit images. Pixels outside the image repeat its edge."""

from collections.abc import Sequence
from typing import Any

import workbench as wb

_SMOOTH = (1, 2, 1)
_SLOPE = (-1, 0, 1)
_BINOMIAL = (1, 4, 6, 4, 1)


def _correlate(img: Any, y: Any, x: Any, down: Sequence[int], across: Sequence[int]) -> Any:
    """The window centred on (y, x), weighted by the outer product of two rows of taps."""
    return sum(
        row_tap * column_tap * img[y + dy, x + dx]
        for dy, row_tap in enumerate(down, -(len(down) // 2))
        for dx, column_tap in enumerate(across, -(len(across) // 2))
        if row_tap and column_tap
    )


def _gradient(img: Any, y: Any, x: Any) -> Any:
    return abs(_correlate(img, y, x, _SMOOTH, _SLOPE)) + abs(_correlate(img, y, x, _SLOPE, _SMOOTH))


@wb.kernel
def gaussian5x5(h: int = 1080, w: int = 1920) -> Any:
    """A 5×5 binomial blur, rounded down."""
    img = wb.input("img", (h, w), "uint8", border="edge")
    return wb.compute((h, w), lambda y, x: wb.cast(_correlate(img, y, x, _BINOMIAL, _BINOMIAL) >> 8, "uint8"))


@wb.kernel
def sobel3x3(h: int = 1080, w: int = 1920) -> Any:
    """The Sobel gradient's magnitude, |gx| + |gy|, saturated."""
    img = wb.input("img", (h, w), "uint8", border="edge")
    return wb.compute((h, w), lambda y, x: wb.saturate(_gradient(img, y, x), "uint8"))


@wb.kernel
def conv3x3(h: int = 1080, w: int = 1920) -> Any:
    """Correlation with any 3×3 mask, given in sixteenths."""
    img = wb.input("img", (h, w), "uint8", border="edge")
    mask = wb.weights("mask", (3, 3), "int8")
    window = row, column = wb.axis(3), wb.axis(3)

    def pixel(y: Any, x: Any) -> Any:
        total = wb.sum(img[y + row - 1, x + column - 1] * mask[row, column], window)
        return wb.saturate(total >> 4, "uint8")

    return wb.compute((h, w), pixel)


@wb.kernel
def edge_map(h: int = 1080, w: int = 1920, threshold: int = 96) -> Any:
    """A pipeline: a rounded 3×3 blur, its Sobel magnitude, then 255 where that exceeds `threshold` and 0 elsewhere."""
    img = wb.input("img", (h, w), "uint8", border="edge")
    blurred = wb.compute((h, w), lambda y, x: (_correlate(img, y, x, _SMOOTH, _SMOOTH) + 8) >> 4, border="edge")
    strength = wb.compute((h, w), lambda y, x: _gradient(blurred, y, x))
    return wb.compute((h, w), lambda y, x: wb.cast(wb.where(strength[y, x] > threshold, 255, 0), "uint8"))
