"""What instructions compute, in the kernel language. The tables share these."""

import builtins
from collections.abc import Callable, Sequence
from typing import Any

from workbench.language import functions as wb
from workbench.language.dtypes import DType
from workbench.language.expression import Expr

Meaning = Callable[..., Any]


def same(a: Expr) -> Expr:
    return a


def plus(a: Expr, b: Expr) -> Expr:
    return a + b


def minus(a: Expr, b: Expr) -> Expr:
    return a - b


def times(a: Expr, b: Expr) -> Expr:
    return a * b


def distance(a: Expr, b: Expr) -> Expr:
    return abs(a - b)


def average(a: Expr, b: Expr) -> Expr:
    return (a + b) >> 1


def half_difference(a: Expr, b: Expr) -> Expr:
    return (a - b) >> 1


def rounded_average(a: Expr, b: Expr) -> Expr:
    return (a + b + 1) >> 1


def shift_left(a: Expr, n: Expr | int) -> Expr:
    return a << n


def shift_right(a: Expr, n: Expr | int) -> Expr:
    return a >> n


def rounded_shift(a: Expr, n: Any) -> Expr:
    return (a + ((1 << n) >> 1)) >> n


def dot(a: Sequence[Expr], b: Sequence[Expr]) -> Any:
    return builtins.sum(x * y for x, y in zip(a, b, strict=True))


def three_taps(row: Sequence[Expr], taps: Sequence[Expr]) -> Any:
    return dot(row[:2], taps) + row[2]


def two_dots(acc: Sequence[Expr], a: Sequence[Expr], rows: Sequence[Expr]) -> Expr:
    """A matrix multiply: the two halves of a 64-bit lane each gain the dot product with one of two rows."""
    low, high = acc[0] + dot(a, rows[: len(a)]), acc[1] + dot(a, rows[len(a) :])
    return wb.cast(low, "uint32") + (wb.cast(high, "int32") << 32)


def total(members: Sequence[Expr]) -> Any:
    return builtins.sum(members)


def select_less(a: Expr, b: Expr, x: Expr, y: Expr) -> Expr:
    return wb.where(a < b, x, y)


def select_equal(a: Expr, b: Expr, x: Expr, y: Expr) -> Expr:
    return wb.where(a == b, x, y)


def if_less(a: Expr, b: Expr, x: Expr) -> Expr:
    return wb.where(a < b, x, 0)


def if_equal(a: Expr, b: Expr, x: Expr) -> Expr:
    return wb.where(a == b, x, 0)


def shifted(n: int, shift: Meaning = shift_right, of: Meaning = same) -> Meaning:
    return lambda *operands: shift(of(*operands), n)


def saturated(meaning: Meaning, dtype: DType) -> Meaning:
    return lambda *operands: wb.clip(meaning(*operands), dtype.lo, dtype.hi)


def accumulated(meaning: Meaning) -> Meaning:
    return lambda acc, *operands: acc + meaning(*operands)


def subtracted(meaning: Meaning) -> Meaning:
    return lambda acc, *operands: acc - meaning(*operands)


BITWISE: dict[str, Meaning] = {"and": lambda a, b: a & b, "or": lambda a, b: a | b, "xor": lambda a, b: a ^ b}
EXTREMES: dict[str, Meaning] = {"min": wb.minimum, "max": wb.maximum}
