"""Rank filters over the 3×3 neighbourhood of an 8-bit image. Pixels outside the image repeat its edge."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import workbench as wb


def _extreme(pick: Callable[..., Any], h: int, w: int) -> Any:
    img = wb.input("img", (h, w), "uint8", border="edge")
    window = row, column = wb.axis(3), wb.axis(3)
    return wb.compute((h, w), lambda y, x: wb.cast(pick(img[y + row - 1, x + column - 1], window), "uint8"))


def _sorted(a: Any, b: Any, c: Any) -> tuple[Any, Any, Any]:
    less, more = wb.minimum(a, b), wb.maximum(a, b)
    return wb.minimum(less, c), wb.maximum(wb.minimum(more, c), less), wb.maximum(more, c)


@wb.kernel
def dilate3x3(h: int = 1080, w: int = 1920) -> Any:
    """The greatest pixel of each neighbourhood."""
    return _extreme(wb.max, h, w)


@wb.kernel
def erode3x3(h: int = 1080, w: int = 1920) -> Any:
    """The least pixel of each neighbourhood."""
    return _extreme(wb.min, h, w)


@wb.kernel
def median3x3(h: int = 1080, w: int = 1920) -> Any:
    """The middle pixel of each neighbourhood."""
    img = wb.input("img", (h, w), "uint8", border="edge")

    def pixel(y: Any, x: Any) -> Any:
        rows = [_sorted(img[row, x - 1], img[row, x], img[row, x + 1]) for row in (y - 1, y, y + 1)]
        lows, middles, highs = zip(*rows, strict=True)
        # Once the rows are sorted, only these three pixels can be the median.
        candidates = reduce(wb.maximum, lows), _sorted(*middles)[1], reduce(wb.minimum, highs)
        return wb.cast(_sorted(*candidates)[1], "uint8")

    return wb.compute((h, w), pixel)
