"""How far a result may lie from the oracle's, given that float sums may be reordered and fused."""

from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from workbench.language.dtypes import DType
from workbench.language.graph import Node

_EPSILON = 2.0**-23
_SMALLEST_NORMAL = 2.0**-126  # 32-bit NEON flushes anything smaller to zero.


@dataclass(frozen=True)
class Inexact:
    """A value with the error that it inherits and, for a sum, its number of terms and their total magnitude."""

    value: Any
    inherited: Any
    terms: int = 0
    magnitude: Any = 0.0

    @property
    def error(self) -> Any:
        return (
            self.inherited + self.terms * (_EPSILON * self.magnitude + _SMALLEST_NORMAL)
            if self.terms
            else self.inherited
        )


def value_of(item: Any) -> Any:
    return item.value if isinstance(item, Inexact) else item


def rounded(value: Any, dtype: DType) -> np.ndarray:
    """The nearest integer in `dtype`, ties to even. Not-a-number gives 0."""
    return np.clip(np.rint(np.nan_to_num(np.asarray(value, np.float64))), dtype.lo, dtype.hi).astype(np.int64)


def bound(node: Node, value: Any, args: list[Any]) -> Any:
    """`value`, which `node` gave on `args`, with its error bound if it has one."""
    if node.is_float and node.op in ("add", "sub"):
        a, b = (_as_sum(arg) for arg in args)
        return Inexact(value, a.inherited + b.inherited, a.terms + b.terms, a.magnitude + b.magnitude)
    if not any(isinstance(arg, Inexact) for arg in args):
        return value
    errors = [arg.error if isinstance(arg, Inexact) else 0.0 for arg in args]
    error = _propagate(node, np.asarray(value, np.float64), [np.asarray(value_of(a), np.float64) for a in args], errors)
    if node.is_float and node.op in ("mul", "div", "float"):
        error = error + (error > 0) * _EPSILON * np.abs(value)
    return Inexact(value, error)


def _as_sum(item: Any) -> Inexact:
    if isinstance(item, Inexact) and item.terms:
        return item
    inherited = item.error if isinstance(item, Inexact) else 0.0
    return Inexact(value_of(item), inherited, 1, np.abs(value_of(item), dtype=np.float64))


def _propagate(node: Node, result: np.ndarray, args: list[np.ndarray], errors: list[Any]) -> Any:
    total = reduce(np.add, errors)
    match node.op:
        case "add" | "sub" | "abs" | "float":
            return total
        case "cast" if node.args[0].fits(node.attr):
            return total
        case "min" | "max":
            return reduce(np.maximum, errors)
        case "mul":
            return np.abs(args[0]) * errors[1] + np.abs(args[1]) * errors[0] + errors[0] * errors[1]
        case "div":
            least = np.abs(args[1]) - errors[1]
            return np.where(least > 0, (errors[0] + np.abs(result) * errors[1]) / least, np.inf)
        case "lt" | "le" | "eq":
            return 1.0 * ((total > 0) & (np.abs(args[0] - args[1]) <= total))
        case "where":
            either = np.abs(args[1] - args[2]) + errors[1] + errors[2]
            return np.where(errors[0] > 0, either, np.where(args[0], errors[1], errors[2]))
        case "round":
            return np.maximum(
                rounded(args[0] + total, node.attr) - result, result - rounded(args[0] - total, node.attr)
            )
    return np.where(total > 0, np.inf, 0.0)
