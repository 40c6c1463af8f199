"""Reading a tensor: which indices are allowed, and the proof that a read stays inside."""

from math import prod

import numpy as np

from workbench.language import limits
from workbench.language.definition import count
from workbench.language.expression import Expr, integer, refused
from workbench.language.graph import Node, Tensor, make, walk
from workbench.language.mistakes import mistake, user_line
from workbench.language.oracle import tabulate

_MOST_POINTS_TRIED = 1 << 24


class TensorExpr:
    """A tensor as a definition sees it. Index it to get one element."""

    def __init__(self, tensor: Tensor, typed: bool = True, is_truth: bool = False) -> None:
        count(tensor)
        self.tensor, self.typed, self.is_truth = tensor, typed, is_truth
        self.place = user_line()

    @property
    def shape(self) -> tuple[int, ...]:
        return self.tensor.shape

    @property
    def dtype(self) -> np.dtype:
        return self.tensor.dtype.numpy

    def __repr__(self) -> str:
        return f"<{self._label} of shape {self.shape}>"

    __iter__ = refused("A tensor cannot be iterated. Index it, with a wb.axis to reduce over it.")
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __matmul__ = __rshift__ = refused(
        "Arithmetic applies to elements, not to a whole tensor. Index it inside wb.compute, as in t[i, j]."
    )
    __array_ufunc__ = astype = reshape = __add__
    T = property(refused("A tensor has no transpose. Swap its indices, as in t[j, i]."))

    def __getitem__(self, key: object) -> Expr:
        items = key if isinstance(key, tuple) else (key,)
        if len(items) != len(self.shape):
            raise mistake(
                f"{self._label} has shape {self.shape}, so it takes {len(self.shape)} indices, not {len(items)}."
            )
        indices = tuple(integer(item, "An index").node for item in items)
        for dim, index in enumerate(indices):
            self._check(dim, index)
        return Expr(make("read", indices, self.tensor), is_truth=self.is_truth)

    @property
    def _label(self) -> str:
        return repr(self.tensor.name) if self.tensor.role in ("input", "weights") else f"The {self.tensor.role} tensor"

    def _check(self, dim: int, index: Node) -> None:
        extent = self.shape[dim]
        if not _is_affine(index) and (len(self.shape) > 1 or extent > limits.TABLE_ENTRIES):
            raise mistake(
                f"Index {dim} is not affine in the index variables. Only a one-dimensional table of up to "
                f"{limits.TABLE_ENTRIES} entries may be indexed by a value, and this has shape {self.shape}."
            )
        if self.tensor.border is None and (index.lo < 0 or index.hi >= extent):
            lo, hi = _exact_range(index)
            if lo < 0 or hi >= extent:
                advice = "Clip the index." if self.tensor.role in ("weights", "constant") else "Give it a border."
                raise mistake(
                    f"{self._label} is read outside its shape {self.shape}: "
                    f"index {dim} runs from {lo} to {hi}. {advice}"
                )


def _is_affine(index: Node) -> bool:
    def allowed(node: Node) -> bool:
        match node.op:
            case "mul":
                return not (node.args[0].axes and node.args[1].axes)
            case "floordiv" | "mod" | "shl" | "shr" | "and":
                return not node.args[1].axes
        return node.op in ("const", "axis", "add", "sub", "min", "max")

    return not index.roles and all(allowed(node) for node in walk([index]))


def _exact_range(index: Node) -> tuple[int, int]:
    """Intervals overestimate an index such as `x - x % 2`, so try every point before refusing it."""
    if index.roles or prod(axis.extent for axis in index.axes) > _MOST_POINTS_TRIED:
        return index.lo, index.hi
    values = tabulate(index, tuple(index.axes))
    return int(values.min()), int(values.max())
