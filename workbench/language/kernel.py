"""Declaring tensors, and turning a decorated function into a workload."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from math import prod
from numbers import Integral, Real
from typing import Any

import numpy as np

from workbench.language import limits
from workbench.language.definition import Definition, under_way
from workbench.language.dtypes import F32, I64, DType, narrowest
from workbench.language.expression import Expr, as_expr
from workbench.language.functions import as_dtype, new_axis
from workbench.language.graph import Border, Node, Tensor, computed, walk
from workbench.language.indexing import TensorExpr
from workbench.language.mistakes import mistake
from workbench.language.workload import Workload

Shape = int | Sequence[int]


class Kernel:
    """A function of static parameters. Calling it gives a workload."""

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise mistake(f"@wb.kernel marks a function, not {function!r}. It takes no arguments of its own.")
        named = function.func if isinstance(function, partial) else function
        self.function, self.name = function, getattr(named, "__name__", type(named).__name__)
        update_wrapper(self, function, updated=())

    def __repr__(self) -> str:
        return f"<kernel {self.name}{inspect.signature(self.function)}>"

    def __call__(self, *args: Any, **kwargs: Any) -> Workload:
        signature = inspect.signature(self.function)
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise mistake(f"Kernel {self.name}({', '.join(signature.parameters)}): {error}.") from None
        bound.apply_defaults()
        definition = Definition()
        token = under_way.set(definition)
        try:
            result = self.function(*bound.args, **bound.kwargs)
        finally:
            under_way.reset(token)
        return Workload.define(self.name, bound.arguments, definition.operands, self._outputs(result))

    def _outputs(self, result: Any) -> list[Tensor]:
        outputs = list(result) if isinstance(result, tuple | list) else [result]
        if not outputs or not all(isinstance(o, TensorExpr) and o.tensor.role == "computed" for o in outputs):
            raise mistake(f"Kernel {self.name} must return a tensor made by wb.compute, or a tuple of them.")
        for output in outputs:
            if not output.typed:
                raise mistake("An output needs a dtype: wrap its value in wb.cast or wb.saturate.", output.place)
        if len({output.tensor for output in outputs}) < len(outputs):
            raise mistake(f"Kernel {self.name} returns the same tensor twice.")
        return [output.tensor for output in outputs]


def kernel(function: Callable[..., Any]) -> Kernel:
    """Marks a function that returns its output tensors."""
    return Kernel(function)


def input(
    name: str, shape: Shape, dtype: Any, border: Border = None, bounds: tuple[int, int] | None = None
) -> TensorExpr:
    """An operand given on every call. `border` is what a read outside gives; `bounds` promises a value range."""
    return _declare("input", name, shape, as_dtype(dtype), border, bounds)


def weights(name: str, shape: Shape, dtype: Any, bounds: tuple[int, int] | None = None) -> TensorExpr:
    """An operand known ahead of the calls, which may be repacked once."""
    return _declare("weights", name, shape, as_dtype(dtype), None, bounds)


def constant(array: Any) -> TensorExpr:
    """A tensor whose values are part of the kernel."""
    try:
        values = np.asarray(array)
    except ValueError:
        raise mistake("The rows of a wb.constant must all have the same length.") from None
    _check_constant_size(values.size)  # Before any pass over the values.
    if values.dtype.kind not in "biuf" or not values.size or (values.dtype.kind == "u" and values.max() > I64.hi):
        raise mistake("wb.constant takes a non-empty array of floats, or of integers that fit int64.")
    lo, hi = (0, 0) if values.dtype.kind == "f" else (int(values.min()), int(values.max()))
    dtype = F32 if values.dtype.kind == "f" else narrowest(lo, hi)
    _check_constant_size(values.size * dtype.size)
    shape = _checked_shape(values.shape, dtype)
    return TensorExpr(Tensor("constant", "constant", shape, dtype, lo, hi, data=values.astype(dtype.numpy, order="C")))


def compute(shape: Shape, fn: Callable[..., Any], border: Border = None) -> TensorExpr:
    """A tensor whose element at an index is `fn(*index)`."""
    axes = tuple(new_axis(extent) for extent in _as_tuple(shape))
    try:
        inspect.signature(fn).bind(*axes)
    except TypeError:
        raise mistake(f"The function of wb.compute must take {len(axes)} indices, one for each dimension.") from None
    value = as_expr(fn(*map(Expr, axes)))
    body = value.node
    if not body.axes <= set(axes):
        raise mistake("This value uses an axis that nothing reduces, or an index of another wb.compute.")
    if _checked_work(body) * prod(_checked_shape(shape, value.dtype or body.dtype)) > limits.WORK:
        raise mistake(f"This tensor takes more than the limit of {limits.WORK:,} reduction steps.")
    border = _checked_border(border, F32 if body.is_float else value.dtype or I64)
    tensor = computed("computed", axes, body, value.dtype, border)
    return TensorExpr(tensor, typed=body.is_float or value.dtype is not None, is_truth=value.is_truth)


def _declare(role: str, name: str, shape: Shape, dtype: DType, border: Border, bounds: Any) -> TensorExpr:
    if not (definition := under_way.get()):
        raise mistake(f"wb.{role} must be called inside a function marked @wb.kernel.")
    operands = definition.operands
    if not isinstance(name, str) or not name:
        raise mistake(f"An operand's name must be a non-empty string, not {name!r}.")
    if any(operand.name == name for operand in operands):
        raise mistake(f"Two operands are named {name!r}.")
    lo, hi = _checked_bounds(bounds, dtype)
    operands.append(Tensor(name, role, _checked_shape(shape, dtype), dtype, lo, hi, _checked_border(border, dtype)))
    return TensorExpr(operands[-1])


def _as_tuple(shape: Any) -> tuple[Any, ...]:
    return tuple(shape) if isinstance(shape, tuple | list | np.ndarray) else (shape,)


def _checked_shape(shape: Shape, dtype: DType) -> tuple[int, ...]:
    extents = tuple(new_axis(extent).extent for extent in _as_tuple(shape))
    if len(extents) > limits.DIMENSIONS:
        raise mistake(f"A tensor may have up to {limits.DIMENSIONS} dimensions, not {len(extents)}.")
    if prod(extents) * dtype.size > limits.TENSOR_BYTES:
        raise mistake(f"A {dtype} tensor of shape {extents} is over the limit of {limits.TENSOR_BYTES:,} bytes.")
    return extents


def _check_constant_size(least_bytes: int) -> None:
    if least_bytes > limits.CONSTANT_BYTES:
        raise mistake(f"A wb.constant may hold up to {limits.CONSTANT_BYTES:,} bytes. Declare this with wb.weights.")


def _checked_work(body: Node) -> int:
    """The most reduction steps that one element takes."""
    steps: dict[Node, int] = {}
    for node in walk([body]):
        own = prod(axis.extent for axis in node.args[1:]) if node.op == "reduce" else 1
        steps[node] = own * max((steps[arg] for arg in node.args), default=1)
    return steps[body]


def _checked_bounds(bounds: Any, dtype: DType) -> tuple[int, int]:
    if bounds is None:
        return (0, 0) if dtype.is_float else (dtype.lo, dtype.hi)
    if dtype.is_float:
        raise mistake("bounds apply to integer operands only.")
    pair = _as_tuple(bounds)
    if (
        len(pair) != 2
        or not all(isinstance(b, Integral) for b in pair)
        or not dtype.lo <= pair[0] <= pair[1] <= dtype.hi
    ):
        raise mistake(f"bounds must be two integers (low, high) within {dtype}, not {bounds!r}.")
    return int(pair[0]), int(pair[1])


def _checked_border(border: Any, dtype: DType) -> Border:
    if border is None or (isinstance(border, str) and border in ("edge", "reflect")):
        return border
    if dtype.is_float and isinstance(border, Real):
        return float(np.float32(float(border)))
    if isinstance(border, Integral) and dtype.holds(int(border), int(border)):
        return int(border)
    raise mistake(f"border must be 'edge', 'reflect' or a constant that fits {dtype}, not {border!r}.")
