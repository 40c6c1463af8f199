"""Index arithmetic: addresses, borders, and where a loop can ignore them."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import lru_cache
from math import prod

import numpy as np
from numpy.typing import ArrayLike

from workbench.compiler.algebra.lanes import ANYTHING, is_fixed, lane_axis
from workbench.language import canonical as c
from workbench.language.dtypes import DType, narrowest
from workbench.language.graph import Border, Node, Tensor, axis, computed, const, make, walk
from workbench.language.oracle import tabulate

#: `computed` for the compiler's own tensors. Each schedule gets the same ones, so work on their nodes can be kept.
intermediate = lru_cache(maxsize=1024)(computed)


@lru_cache(maxsize=256)
def table(value: Node, place: Node, dtype: DType) -> Tensor:
    """A constant that holds `value`, wrapped into `dtype`, for each step of `place`."""
    return constant(tabulate(value, [place], dtype=np.int64).astype(dtype.numpy), dtype)


def constant(values: ArrayLike, dtype: DType | None = None) -> Tensor:
    data = np.asarray(values)
    lo, hi = int(data.min()), int(data.max())
    dtype = dtype or narrowest(lo, hi)
    return Tensor("table", "constant", data.shape, dtype, lo, hi, data=data.astype(dtype.numpy))


def read(tensor: Tensor, indices: Iterable[Node]) -> Node:
    indices = tuple(indices)
    return c.rebuild(make("read", indices, tensor), indices)


def is_plain_read(node: Node) -> bool:
    """Whether it reads at a place that the indices alone decide, and is no look-up by value."""
    return node.op == "read" and not any(index.roles for index in node.args)


def split_constant(index: Node) -> tuple[Node, int]:
    terms, constant = c.terms_of(index)
    return c.linear(terms) if constant else index, constant


def split_by(index: Node, axis: Node) -> tuple[Node, Node] | None:
    """`index` as a part in `axis` alone, with the constant, and a part without it. None if they are entangled."""
    terms, constant = c.terms_of(index)
    own = [(term, scale) for term, scale in terms if axis in term.axes]
    if any(len(term.axes) > 1 or term.roles for term, _ in own):
        return None
    return c.linear(own, constant), c.linear((term, scale) for term, scale in terms if axis not in term.axes)


def stride_along(index: Node, axis: Node) -> int | None:
    """How much `index` grows with each step of `axis`, if that is constant."""
    own = [(term, scale) for term, scale in c.terms_of(index)[0] if axis in term.axes]
    if not own:
        return 0
    return own[0][1] if len(own) == 1 and own[0][0] is axis else None


def leaves(index: Node, extent: int) -> bool:
    return index.lo < 0 or index.hi >= extent


def bordered_dims(node: Node) -> list[int]:
    """The dimensions in which a read may meet its tensor's border."""
    if node.op != "read" or node.attr.border is None:
        return []
    return [dim for dim, extent in enumerate(node.attr.shape) if leaves(node.args[dim], extent)]


def fold_index(index: Node, extent: int, border: Border) -> Node:
    """The element that `index` reads. Under a constant border that is the nearest one."""
    last = extent - 1
    if border != "reflect" or not last:
        return c.clip(index, 0, last)
    once = -last <= index.lo and index.hi <= 2 * last
    folded = c.absolute(index) if once else c.mod(index, 2 * last)
    return folded if folded.hi <= last else c.sub(last, c.absolute(c.sub(folded, last)))


def with_fill(value: Node, outside: Iterable[tuple[Node, int]], border: Border) -> Node:
    """`value`, or a constant border where one of the (index, extent) pairs is out of range."""
    if not isinstance(border, int | float):
        return value
    inside = const(1)
    for index, extent in outside:
        for test in (c.less(-1, index), c.less(index, extent)):
            inside = test if inside is const(1) else inside if test is const(1) else c.bitwise("and", inside, test)
    return c.where(inside, value, const(border))


def resolve_border(node: Node, keep: Collection[Node] = ()) -> Node:
    """A read with its border spelled out, except in the dimensions that depend on an axis in `keep`."""
    dims = [dim for dim in bordered_dims(node) if node.args[dim].axes.isdisjoint(keep) or node.args[dim].roles]
    if not dims:
        return node
    tensor: Tensor = node.attr
    indices = [fold_index(i, tensor.shape[dim], tensor.border) if dim in dims else i for dim, i in enumerate(node.args)]
    return with_fill(read(tensor, indices), ((node.args[dim], tensor.shape[dim]) for dim in dims), tensor.border)


def longest_run(mask: np.ndarray) -> range:
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    return range(*edges[np.argmax(edges[:, 1] - edges[:, 0])].tolist()) if len(edges) else range(0)


@lru_cache(maxsize=256)
def interior(roots: tuple[Node, ...], axis: Node) -> range:
    """The values of `axis` for which every test on an index, such as a border's, comes out as in the middle."""
    tests = [
        node
        for node in walk(c.rewrite(roots, resolve_border))
        if node.op in ("min", "max", "abs", "lt") and not node.roles and axis in node.axes
    ]
    if not tests:
        return range(axis.lo, axis.hi + 1)
    inside = np.ones(axis.extent, bool)
    for test in tests:
        if parts := split_by(test.args[0] if test.op == "abs" else c.sub(*test.args), axis):
            own = tabulate(parts[0], [axis], dtype=np.int64)
            sides = (own + parts[1].lo >= 0, own + parts[1].hi <= -(test.op == "lt"))
            inside &= next((side for side in sides if side[len(own) // 2]), True)
    run = longest_run(inside)
    return range(run.start + axis.lo, run.stop + axis.lo)


def unflatten(flat: Node, shape: Sequence[int]) -> list[Node]:
    """The indices of the element at position `flat`."""
    found = []
    for extent in reversed(shape[1:]):
        found.append(c.mod(flat, extent))
        flat = c.floordiv(flat, extent)
    return [flat, *reversed(found)]


def flatten(indices: Sequence[Node], shape: Sequence[int]) -> Node:
    return c.linear((index, prod(shape[dim + 1 :])) for dim, index in enumerate(indices))


def inline_at(node: Node) -> Node:
    """An `at` node as its body at the indices, with the border spelled out."""
    (body, *given), frame = node.args, node.attr
    placed = list(zip(given, frame.shape, strict=True))
    inside = given if frame.border is None else [fold_index(index, extent, frame.border) for index, extent in placed]
    return with_fill(c.substitute(body, {frame.axis: flatten(inside, frame.shape)}), placed, frame.border)


def repeats(node: Node, lane: Node, step: int) -> bool:
    """Whether `node` is the same `step` places further along `lane`."""
    far = axis("far", 1 << 20)
    return far not in c.substitute(node, {lane: c.add(lane, c.mul(far, step))}).axes


def word_start(node: Node) -> Node | None:
    """The first element of a read or a group, if its value is just the bytes of an input that lie there."""
    first, *others = node.args if node.op == "group" else (node,)
    if not is_plain_read(first) or is_fixed(first) or bordered_dims(first):
        return None
    tensor, start = first.attr, flatten(first.args, first.attr.shape)
    for k, member in enumerate(others, 1):
        alike = member.op == "read" and member.attr is tensor and not bordered_dims(member)
        if member is not ANYTHING and not (alike and flatten(member.args, tensor.shape) is c.add(start, k)):
            return None
    return start if node is first or node.attr.bits == tensor.dtype.bits else None


def row_of(node: Node) -> Hashable:
    """What is equal for reads that differ only in their place along the vector axis; None for other nodes."""
    if node.op == "at":
        return node.args[0], node.attr
    lane = lane_axis(node)
    parts = [split_by(index, lane) for index in node.args] if node.op == "read" and lane else [None]
    if not all(parts):
        return None
    outer = [part[1] if lane in index.axes else index for index, part in zip(node.args, parts, strict=True) if part]
    base, offset = split_constant(flatten(outer, node.attr.shape))
    innermost = min(dim for dim, index in enumerate(node.args) if lane in index.axes)
    return node.attr, base, offset // prod(node.attr.shape[innermost:])


def distance_along_row(first: Node, second: Node) -> int | None:
    """How many lanes further on `second` reads than `first`, if they are otherwise the same."""
    lane = lane_axis(first)
    if not lane or first.op not in ("read", "at") or (first.op, first.attr) != (second.op, second.attr):
        return None
    (*outer, last), (*same, other) = first.args, second.args
    steps = outer == same and stride_along(last, lane) == 1 and not any(lane in index.axes for index in outer)
    return distance.attr if steps and (distance := c.sub(other, last)).op == "const" else None
