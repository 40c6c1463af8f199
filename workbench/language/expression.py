"""The values that users compute with: Python's operators, checked, over the expression graph."""

import operator
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NoReturn

import numpy as np

from workbench.language.definition import count
from workbench.language.dtypes import I64, DType
from workbench.language.graph import Node, const, make
from workbench.language.mistakes import mistake, number_text

_INTEGER_ONLY = {"floordiv": "//", "mod": "%", "shl": "<<", "shr": ">>", "and": "&", "or": "|", "xor": "^"}
_KEEPS_TRUTH = {"and", "or", "xor", "min", "max"}
_COMPARISONS = {"lt", "le", "eq"}
_NOT_NUMPY = (
    "NumPy cannot compute with a kernel's value. Use wb.where, wb.minimum, wb.maximum and wb.clip. "
    "To index an array with it, wrap the array in wb.constant."
)
_UFUNCS: dict[np.ufunc, Callable[[Any, Any], Any]] = {
    np.add: operator.add, np.subtract: operator.sub, np.multiply: operator.mul, np.divide: operator.truediv,
    np.floor_divide: operator.floordiv, np.remainder: operator.mod, np.left_shift: operator.lshift,
    np.right_shift: operator.rshift, np.bitwise_and: operator.and_, np.bitwise_or: operator.or_,
    np.bitwise_xor: operator.xor, np.less: operator.lt, np.less_equal: operator.le, np.greater: operator.gt,
    np.greater_equal: operator.ge, np.equal: operator.eq, np.not_equal: operator.ne,
}  # fmt: skip

Operator = Callable[["Expr", Any], "Expr"]


def _operator(op: str, reflected: bool = False) -> Operator:
    return (lambda a, b: binary(op, b, a)) if reflected else (lambda a, b: binary(op, a, b))


def refused(message: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise mistake(message)

    return refuse


class Expr:
    """One element's value. `dtype` is set by an outermost cast, and `is_truth` by a comparison."""

    __array__ = refused(_NOT_NUMPY)
    astype = refused("Convert a kernel's value with wb.cast(value, dtype), which wraps, or wb.saturate, which clamps.")
    __round__ = refused("wb.saturate(value, dtype) rounds a float32. For integers, write (a + b // 2) // b.")

    def __init__(self, node: Node, dtype: DType | None = None, is_truth: bool = False) -> None:
        if not I64.holds(node.lo, node.hi):
            lo, hi = map(number_text, (node.lo, node.hi))
            raise mistake(f"This value can lie anywhere from {lo} to {hi}, which does not fit int64.")
        count(node)
        self.node, self.dtype, self.is_truth = node, dtype, is_truth

    def __repr__(self) -> str:
        return "<float32 value>" if self.node.is_float else f"<integer value from {self.node.lo} to {self.node.hi}>"

    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", reflected=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", reflected=True)
    __floordiv__, __rfloordiv__ = _operator("floordiv"), _operator("floordiv", reflected=True)
    __mod__, __rmod__ = _operator("mod"), _operator("mod", reflected=True)
    __lshift__, __rlshift__ = _operator("shl"), _operator("shl", reflected=True)
    __rshift__, __rrshift__ = _operator("shr"), _operator("shr", reflected=True)
    __and__, __rand__ = _operator("and"), _operator("and", reflected=True)
    __or__, __ror__ = _operator("or"), _operator("or", reflected=True)
    __xor__, __rxor__ = _operator("xor"), _operator("xor", reflected=True)
    __lt__, __gt__ = _operator("lt"), _operator("lt", reflected=True)
    __le__, __ge__ = _operator("le"), _operator("le", reflected=True)

    __bool__ = refused(
        "A kernel's value is not known in Python, so `if`, `and`, `or`, min() and max() cannot test it. "
        "Use wb.where(test, a, b), & and |, or wb.minimum and wb.maximum."
    )
    __index__ = __float__ = refused(
        "A kernel's value is not a Python number. To index a list or an array with it, wrap that in wb.constant."
    )
    __rpow__ = refused("The exponent of ** must be a Python integer. For a power of two, write 1 << n.")

    def __eq__(self, other: object) -> Expr:  # type: ignore[override]
        return binary("eq", self, other)

    def __ne__(self, other: object) -> Expr:  # type: ignore[override]
        return ~binary("eq", self, other)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """An operator with a NumPy scalar on its left arrives here."""
        if ufunc not in _UFUNCS or method != "__call__" or options:
            raise mistake(_NOT_NUMPY)
        return _UFUNCS[ufunc](*(as_expr(each[()] if isinstance(each, np.ndarray) else each) for each in inputs))

    def __hash__(self) -> int:
        return id(self)

    def __pos__(self) -> Expr:
        return self

    def __neg__(self) -> Expr:
        return binary("mul", self, -1)

    def __abs__(self) -> Expr:
        return Expr(make("abs", (self.node,)))

    def __invert__(self) -> Expr:
        return binary("xor", self, True) if self.is_truth else binary("sub", -1, integer(self, "~"))

    def __pow__(self, exponent: object) -> Expr:
        if not isinstance(exponent, Integral) or not 1 <= int(exponent) <= 64:
            raise mistake("The exponent of ** must be a Python integer from 1 to 64.")
        return self if exponent == 1 else self * self ** (int(exponent) - 1)


def as_expr(value: object) -> Expr:
    if isinstance(value, Expr):
        return value
    if isinstance(value, bool | np.bool_):
        return Expr(const(int(value)), is_truth=True)
    if isinstance(value, Integral):
        return Expr(const(int(value)))
    if isinstance(value, Real):
        return Expr(const(float(np.float32(float(value)))))
    raise mistake(f"Expected a number or one element of a tensor, such as t[i, j], but got {type(value).__name__}.")


def integer(value: object, use: str) -> Expr:
    expr = as_expr(value)
    if expr.node.is_float:
        raise mistake(f"{use} takes integers, not float32. Convert with wb.saturate first.")
    return expr


def as_float(node: Node) -> Node:
    if node.is_float:
        return node
    return const(float(np.float32(node.attr))) if node.op == "const" else make("float", (node,))


def promoted(a: Expr, b: Expr) -> tuple[Node, Node]:
    """Both values, as floats if either is one."""
    return (as_float(a.node), as_float(b.node)) if a.node.is_float or b.node.is_float else (a.node, b.node)


def binary(op: str, left: object, right: object) -> Expr:
    if op in _INTEGER_ONLY:
        left, right = integer(left, _INTEGER_ONLY[op]), integer(right, _INTEGER_ONLY[op])
    first, second = as_expr(left), as_expr(right)
    a, b = promoted(first, second)
    if op == "div" and not a.is_float:
        raise mistake("/ takes float32. Use // on integers, or wb.cast(value, 'float32') first.")
    if op in ("floordiv", "mod") and b.lo <= 0:
        raise mistake(f"A divisor must be provably positive, but this one can be {b.lo}. Try wb.maximum(divisor, 1).")
    if op in ("shl", "shr") and b.lo < 0:
        raise mistake(f"A shift count must be provably non-negative, but this one can be {b.lo}.")
    is_truth = op in _COMPARISONS or (op in _KEEPS_TRUTH and first.is_truth and second.is_truth)
    return Expr(make(op, (a, b)), is_truth=is_truth)
