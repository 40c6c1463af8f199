"""`requantize` in terms of the multiply-high and rounding shift that vector units have."""

from workbench.language import canonical as c
from workbench.language.dtypes import I32
from workbench.language.graph import Node


def rounding_shift(value: Node, count: Node) -> Node:
    return c.shr(c.add(value, c.floordiv(c.shl(1, count), 2)), count)


def _high(a: Node, b: Node, rounding: int = 0) -> Node:
    # Held, so that neither factor's own scale or offset is pulled out of the product.
    return c.floordiv(c.add(c.mul(c.hold(a), c.hold(b)), rounding), 1 << 31)


def expand_requantize(node: Node) -> Node:
    if node.op != "requantize":
        return node
    acc, multiplier, shift = node.args
    left, right = c.maximum(shift, 0), c.maximum(c.mul(shift, -1), 0)
    rounded = _high(c.shl(acc, left), multiplier, 1 << 30)
    if shift.lo >= 0:
        return rounded
    if node.attr == "double":
        # Ties go away from zero, so a negative value that is shifted gives up one first.
        signed = rounded if right.lo else c.bitwise("and", rounded, c.mul(right, -1))
        return rounding_shift(c.add(rounded, c.floordiv(signed, 1 << 31)), right)
    # Shifting left by one more, and right by at least one, serves both signs of shift.
    raised = c.shl(acc, c.maximum(c.add(shift, 1), 0))
    if raised.fits(I32):
        return rounding_shift(_high(raised, multiplier), c.maximum(right, 1))
    return c.where(c.less(shift, 0), rounding_shift(_high(acc, multiplier), right), rounded)
