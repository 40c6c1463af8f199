"""The meaning of the language: a NumPy evaluator over the graph as the user wrote it."""

from __future__ import annotations  # Help shows signatures, with types that are not imported.

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import product
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.errors import WorkbenchError
from workbench.language import tolerance
from workbench.language.dtypes import I16, I32, I64
from workbench.language.graph import Border, Node, Tensor, walk
from workbench.language.tolerance import Inexact

if TYPE_CHECKING:
    from workbench.language.workload import Workload

Values = Mapping[Any, Any]  # Arrays for axes, which broadcast together, and for tensors.

_CHUNK = 1 << 16  # Elements of a tensor evaluated at once: few enough to stay in cache.
_REDUCTION_CHUNK = 1 << 19

_UFUNCS: dict[str, Any] = {
    "add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "floordiv": np.floor_divide,
    "mod": np.mod, "shl": np.left_shift, "shr": np.right_shift, "and": np.bitwise_and, "or": np.bitwise_or,
    "xor": np.bitwise_xor, "min": np.minimum, "max": np.maximum, "lt": np.less, "le": np.less_equal,
    "eq": np.equal, "abs": np.abs, "popcount": np.bitwise_count,
}  # fmt: skip


@dataclass(frozen=True)
class Expected:
    """One output. `slack` is how far each element may differ, and None where it must be exact."""

    values: np.ndarray
    slack: np.ndarray | None = None

    def mismatches(self, actual: np.ndarray) -> np.ndarray:
        """A mask of the elements of `actual` that are wrong."""
        wrong = actual != self.values
        if self.values.dtype.kind == "f":
            wrong &= ~(np.isnan(actual) & np.isnan(self.values))
        if self.slack is not None:
            with np.errstate(invalid="ignore"):
                wrong &= np.isfinite(self.slack) & ~(np.abs(actual.astype(np.float64) - self.values) <= self.slack)
        return wrong


def expect(workload: Workload, operands: Mapping[str, np.ndarray]) -> list[Expected]:
    """The right outputs for `operands`, which `Workload.bind` has checked."""
    arrays: dict[Tensor, Any] = {operand: operands[operand.name] for operand in workload.operands}
    for tensor in workload.tensors:
        if tensor.body:
            arrays[tensor] = tabulate(tensor.body, tensor.axes, arrays, tensor.dtype.numpy)
    results = [arrays[output] for output in workload.outputs]
    return [Expected(r.value, r.error) if isinstance(r, Inexact) else Expected(r) for r in results]


def reference(workload: Workload, /, *arrays: Any, **named: Any) -> Any:
    """What the workload computes on NumPy arrays: its output, or a tuple of them."""
    if not hasattr(workload, "bind"):
        raise WorkbenchError(f"Give a workload, the result of calling a @wb.kernel function, not {workload!r}.")
    outputs = tuple(output.values for output in expect(workload, workload.bind(*arrays, **named)))
    return outputs[0] if len(outputs) == 1 else outputs


def tabulate(node: Node, axes: Sequence[Node], arrays: Values | None = None, dtype: Any = None) -> Any:
    """`node` at every point of `axes`."""
    table = np.empty([axis.extent for axis in axes], dtype or _storage(node))
    errors = None
    for box in _boxes(table.shape):
        grid = np.ix_(*(np.arange(part.start, part.stop) + axis.lo for part, axis in zip(box, axes, strict=True)))
        result = evaluate(node, {**(arrays or {}), **dict(zip(axes, grid, strict=True))})
        table[box] = tolerance.value_of(result)
        if isinstance(result, Inexact):
            errors = np.zeros(table.shape) if errors is None else errors
            errors[box] = result.error
    return table if errors is None else Inexact(table, errors)


def evaluate(root: Node, given: Values) -> Any:
    """`root` for the given values of its axes and tensors: an array, or an `Inexact` where floats allow leeway."""
    values: dict[Node, Any] = {}
    with np.errstate(all="ignore"):
        for node, spent in _steps(root):
            if node in given:
                values[node] = given[node]
            elif node.op == "reduce":
                values[node] = _reduce(node, given)
            else:
                args = [values[arg] for arg in node.args]
                if node.op == "read":
                    values[node] = _read(node, given.get(node.attr, node.attr.data), args)
                else:
                    values[node] = tolerance.bound(node, _apply(node, [tolerance.value_of(a) for a in args]), args)
            for arg in spent:
                del values[arg]
    return values[root]


def apply_border(index: np.ndarray, extent: int, border: Border) -> np.ndarray:
    """The element that each index reads. Under a constant border that is the nearest, for the caller to replace."""
    if border == "reflect" and extent > 1:
        return extent - 1 - np.abs(index % (2 * extent - 2) - (extent - 1))
    return np.clip(index, 0, extent - 1)


@lru_cache(maxsize=256)
def _steps(root: Node) -> list[tuple[Node, list[Node]]]:
    """The order of evaluation, with the values that each step is the last to need."""
    nodes = list(walk([root], lambda node: node.op != "reduce"))
    uses = Counter(arg for node in nodes if node.op != "reduce" for arg in set(node.args))
    steps = []
    for node in nodes:
        args = set(node.args) if node.op != "reduce" else set()
        uses.subtract(args)
        steps.append((node, [arg for arg in args if not uses[arg]]))
    return steps


def _storage(*nodes: Node) -> np.dtype:
    if any(node.is_float for node in nodes):
        return np.dtype(np.float32)
    return next((dtype for dtype in (I16, I32) if all(node.fits(dtype) for node in nodes)), I64).numpy


def _boxes(shape: tuple[int, ...]) -> Iterator[tuple[slice, ...]]:
    steps = [max(1, _CHUNK // prod(shape[dim + 1 :])) for dim in range(len(shape))]
    parts = [[slice(at, min(at + step, n)) for at in range(0, n, step)] for n, step in zip(shape, steps, strict=True)]
    return product(*parts)


def _apply(node: Node, args: list[Any]) -> Any:
    op, attr = node.op, node.attr
    match op:
        case "const":
            return np.asarray(attr, _storage(node))
        case "hold":
            return args[0]
        case "group":
            return sum(np.asarray(arg, np.int64) % (1 << attr.bits) << k * attr.bits for k, arg in enumerate(args))
        case "where":
            return np.where(*args)
        case "cast":
            return np.asarray(args[0]).astype(attr.numpy)
        case "float":
            return np.asarray(args[0]).astype(np.float32)
        case "round":
            return tolerance.rounded(args[0], attr)
        case "requantize":
            return _requantize(attr, *(np.asarray(arg, np.int64) for arg in args))
        case "linear":
            return sum((np.asarray(arg, np.int64) * scale for arg, scale in zip(args, attr[0], strict=True)), attr[1])
    args = [np.asarray(arg, _storage(node, *node.args)) for arg in args]
    return _UFUNCS[op](args[0]) if len(args) == 1 else reduce(_UFUNCS[op], args)


def _requantize(rounding: str, acc: np.ndarray, multiplier: np.ndarray, shift: np.ndarray) -> np.ndarray:
    if rounding == "single":
        return (acc * multiplier + (1 << (30 - shift))) >> (31 - shift)
    high = ((acc << np.maximum(shift, 0)) * multiplier + (1 << 30)) >> 31
    right = np.maximum(-shift, 0)
    return np.sign(high) * ((np.abs(high) + ((1 << right) >> 1)) >> right)


def _read(node: Node, array: Any, indices: list[Any]) -> Any:
    tensor: Tensor = node.attr
    flat: Any = np.intp(0)
    outside: Any = False
    for given, index, extent, stride in zip(indices, node.args, tensor.shape, tensor.strides, strict=True):
        place = np.asarray(tolerance.value_of(given), np.intp)
        if index.lo < 0 or index.hi >= extent:
            outside = outside | (place < 0) | (place >= extent)
            place = apply_border(place, extent, tensor.border)
        flat = flat + place * stride

    def gather(source: np.ndarray, fill: Any) -> np.ndarray:
        values = source.reshape(-1).take(flat)
        filled = isinstance(tensor.border, int | float) and np.any(outside)
        return np.where(outside, np.asarray(fill, _storage(node)), values) if filled else values

    values = gather(tolerance.value_of(array), tensor.border)
    if isinstance(array, Inexact):
        return Inexact(values, gather(array.error, 0))
    return tolerance.bound(node, values, indices)


def _reduce(node: Node, given: Values) -> Any:
    body, *axes = node.args
    outer = np.broadcast_shapes(*(np.shape(given[axis]) for axis in node.axes))
    rank = max((np.ndim(value) for key, value in given.items() if isinstance(key, Node)), default=0)
    extents = [axis.extent for axis in axes]
    count, step = prod(extents), max(1, _REDUCTION_CHUNK // prod(outer))
    ufunc = _UFUNCS[node.attr]
    dtype = np.float64 if node.is_float else _storage(node)
    total = error = magnitude = None

    def fold(combine: Callable[..., Any], so_far: Any, terms: Any, shape: tuple[int, ...], kind: Any) -> Any:
        part = combine.reduce(np.broadcast_arrays(terms, np.empty(shape, bool))[0], 0, kind)  # type: ignore[attr-defined]
        return part if so_far is None else combine(so_far, part)

    for start in range(0, count, step):
        points = np.arange(start, min(start + step, count)).reshape(-1, *[1] * rank)
        # Not np.unravel_index: NumPy 2.4 gets it wrong on a column of more than 8,193 points.
        places = {axis: points // prod(extents[n + 1 :]) % axis.extent + axis.lo for n, axis in enumerate(axes)}
        terms = evaluate(body, {**given, **places})
        total = fold(ufunc, total, tolerance.value_of(terms), points.shape, dtype)
        if isinstance(terms, Inexact):
            error = fold(np.add if node.attr == "add" else np.maximum, error, terms.error, points.shape, np.float64)
        if node.is_float and node.attr == "add":
            magnitude = fold(np.add, magnitude, np.abs(tolerance.value_of(terms)), points.shape, np.float64)
    value = np.asarray(total, _storage(node))
    if magnitude is not None:
        return Inexact(value, 0.0 if error is None else error, count, magnitude)
    return value if error is None else Inexact(value, error)
