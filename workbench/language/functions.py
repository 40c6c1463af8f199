"""The functions of the kernel language. Several share a name with a Python builtin, as NumPy's do."""

from collections.abc import Sequence
from itertools import count
from numbers import Integral
from typing import Any

import numpy as np

from workbench.language import graph
from workbench.language.dtypes import I32, I64, PUBLIC, DType
from workbench.language.expression import Expr, as_expr, as_float, binary, integer, promoted
from workbench.language.graph import Node, make
from workbench.language.mistakes import mistake, number_text

_serial = count()


class Axis(Expr):
    """An index variable that a reduction runs over."""


def new_axis(extent: object) -> Node:
    if not isinstance(extent, Integral) or int(extent) < 1:
        raise mistake(f"A size must be a positive integer, not {extent!r}.")
    if int(extent) > I64.hi:
        raise mistake(f"A size must fit int64, and {number_text(int(extent))} does not.")
    return graph.axis(f"a{next(_serial)}", int(extent))


def as_dtype(dtype: Any) -> DType:
    try:
        return PUBLIC[np.dtype(dtype).name]
    except TypeError, KeyError:
        raise mistake(f"{dtype!r} is not a supported dtype. Choose from {', '.join(PUBLIC)}.") from None


def axis(n: int) -> Axis:
    """An index that runs from 0 to n - 1, for `sum`, `max` or `min` to reduce."""
    return Axis(new_axis(n))


def _reduce(op: str, value: object, over: Axis | Sequence[Axis]) -> Expr:
    axes = tuple(over) if isinstance(over, Sequence) else (over,)
    if not axes or not all(isinstance(item, Axis) for item in axes):
        raise mistake("A reduction runs over an axis made by wb.axis(n), or a tuple of them.")
    nodes = tuple(item.node for item in axes)
    if len(set(nodes)) < len(nodes):
        raise mistake("A reduction names the same axis twice.")
    body = as_expr(value)
    return Expr(make("reduce", (body.node, *nodes), op), is_truth=body.is_truth and op != "add")


def sum(value: object, axis: Axis | Sequence[Axis]) -> Expr:
    """The exact sum of `value` over one axis or several."""
    return _reduce("add", value, axis)


def max(value: object, axis: Axis | Sequence[Axis]) -> Expr:
    """The greatest `value` over one axis or several."""
    return _reduce("max", value, axis)


def min(value: object, axis: Axis | Sequence[Axis]) -> Expr:
    """The least `value` over one axis or several."""
    return _reduce("min", value, axis)


def minimum(a: object, b: object) -> Expr:
    return binary("min", a, b)


def maximum(a: object, b: object) -> Expr:
    return binary("max", a, b)


def clip(value: object, low: object, high: object) -> Expr:
    """`value` held between `low` and `high`, either of which may be None."""
    raised = as_expr(value) if low is None else maximum(value, low)
    return raised if high is None else minimum(raised, high)


def where(test: object, a: object, b: object) -> Expr:
    """`a` where `test` is not zero, and `b` elsewhere."""
    condition, first, second = as_expr(test), as_expr(a), as_expr(b)
    if condition.node.is_float:
        condition = condition != 0
    return Expr(make("where", (condition.node, *promoted(first, second))), is_truth=first.is_truth and second.is_truth)


def popcount(value: object) -> Expr:
    """The number of bits set in an unsigned value."""
    node = integer(value, "wb.popcount").node
    if node.lo < 0:
        raise mistake(
            f"wb.popcount takes unsigned values, but this one can be {node.lo}. Cast it to an unsigned dtype."
        )
    return Expr(make("popcount", (node,)))


def cast(value: object, dtype: Any) -> Expr:
    """`value` wrapped into `dtype`."""
    node, target = as_expr(value).node, as_dtype(dtype)
    if target.is_float:
        return Expr(as_float(node), target)
    if node.is_float:
        raise mistake("wb.cast from float32 to an integer is refused. wb.saturate rounds and clamps.")
    return Expr(make("cast", (node,), target), target)


def saturate(value: object, dtype: Any) -> Expr:
    """`value` clamped into `dtype`. A float is first rounded to the nearest integer, ties to even."""
    node, target = as_expr(value).node, as_dtype(dtype)
    if target.is_float:
        return cast(value, dtype)
    return Expr(make("round", (node,), target) if node.is_float else clip(value, target.lo, target.hi).node, target)


def requantize(acc: object, multiplier: object, shift: object, rounding: str = "single") -> Expr:
    """TFLite's quantised multiply: about `acc * multiplier * 2**(shift - 31)`, rounded once or twice."""
    if rounding not in ("single", "double"):
        raise mistake(f"rounding must be 'single' or 'double', not {rounding!r}.")
    total, scale, power = (integer(item, "wb.requantize").node for item in (acc, multiplier, shift))
    _require(scale, 0, I32.hi, "The multiplier")
    _require(power, -31, 30, "The shift")
    _require(total, I32.lo, I32.hi, "The accumulator")
    if power.hi > 0:
        _require(make("shl", (total, graph.const(power.hi))), I32.lo, I32.hi, "The left-shifted accumulator")
    return Expr(make("requantize", (total, scale, power), rounding))


def _require(node: Node, lo: int, hi: int, what: str) -> None:
    if node.lo < lo or node.hi > hi:
        raise mistake(
            f"{what} of wb.requantize must provably lie from {lo} to {hi}, but can lie from {node.lo} to {node.hi}. "
            "Declare bounds=(low, high) on its operands."
        )
