"""The expression graph: one immutable, interned node type, and the tensors that nodes read.

    op          args               attr
    const                          an int, or a float
    axis                           (name, first, last): an index variable
    read        indices            the Tensor; its border applies outside its shape
    add sub mul floordiv mod shl shr and or xor min max lt le eq    (a, b), as on Python integers
    abs popcount                   (a,)
    where       (test, a, b)
    cast        (a,)               the DType to wrap into
    requantize  (acc, multiplier, shift)     "single" or "double"
    reduce      (body, *axes)      "add", "max" or "min"
    div         (a, b)             floats only; add sub mul min max abs lt le eq where reduce take floats too
    float       (a,)               an integer as float32
    round       (a,)               the integer DType that a float is rounded and clamped into

The compiler adds:

    linear      terms              (coefficients, constant): a weighted sum, in place of integer add and sub
    hold        (a,)               `a`, kept whole; (lo, hi) if a tighter range is known for it
    at          (body, *indices)   a Frame: `body`, with its own vector axis at `indices`
    group       members            their DType: several values side by side in one lane
    dot         (group, group)     (Instruction, lo, hi): the sum of the members' products
    pieces      (a,)               (op, bits, lane bits, lo, hi): "popcount" or "pairs" on each piece of a lane
    opaque      any                (label, DType, lo, hi): an accumulator, or an instruction's operand
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple, Protocol, Self
from weakref import WeakValueDictionary
from zlib import crc32

import numpy as np

from workbench.language.dtypes import F32, DType, narrowest
from workbench.language.ranges import is_float, value_range

#: What a read outside a tensor gives: "edge", "reflect", a constant, or None where there is no such read.
Border = str | int | float | None


@dataclass(frozen=True, eq=False)
class Tensor:
    name: str
    role: str  # "input", "weights", "constant" or "computed"
    shape: tuple[int, ...]
    dtype: DType
    lo: int = 0
    hi: int = 0
    border: Border = None
    data: np.ndarray | None = field(default=None, repr=False)  # A constant's values.
    axes: tuple[Node, ...] = field(default=(), repr=False)  # A computed tensor's index variables,
    body: Node | None = field(default=None, repr=False)  # and its element at that index.

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.size

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(prod(self.shape[dim + 1 :]) for dim in range(len(self.shape)))

    @property
    def definition(self) -> Node:
        assert self.body is not None, f"{self.name} is not a computed tensor"
        return self.body


class Frame(NamedTuple):
    """A row of values that is computed in registers, and read as if it were a tensor of `shape`."""

    axis: Node
    shape: tuple[int, ...]
    border: Border


class Node:
    """A value. Equal expressions are the same object, so `is` compares them and dictionaries share their results."""

    __slots__ = (
        "__weakref__",
        "args",
        "attr",
        "axes",
        "dtype",
        "form",
        "hi",
        "is_float",
        "lo",
        "offsets",
        "op",
        "roles",
    )

    op: str
    args: tuple[Node, ...]
    attr: Any
    lo: int  # The least and greatest value of an integer.
    hi: int
    is_float: bool
    dtype: DType  # The narrowest type that holds the value.
    axes: frozenset[Node]  # The index variables that the value depends on.
    roles: frozenset[str]  # The roles of the tensors that it depends on.
    form: int  # A hash that ignores added constants, and is the same in every process;
    offsets: tuple[float, ...]  # and the first of those constants.

    @property
    def extent(self) -> int:
        return self.hi - self.lo + 1

    def fits(self, dtype: DType) -> bool:
        return self.is_float == dtype.is_float and (self.is_float or dtype.holds(self.lo, self.hi))

    def order(self) -> tuple[int, tuple[float, ...]]:
        """A sort key under which shifted copies of an expression list their terms alike."""
        return self.form, self.offsets

    def __repr__(self) -> str:
        return f"<{self.op} {self.attr}>" if not self.args else f"<{self.op} of {len(self.args)}>"


_interned: WeakValueDictionary[Hashable, Node] = WeakValueDictionary()
_NONE: frozenset[Any] = frozenset()
_OFFSETS_KEPT = 24


def make(op: str, args: tuple[Node, ...] = (), attr: Any = None) -> Node:
    """The node for exactly this expression, with no simplification."""
    key = (op, args, attr.hex() if type(attr) is float else attr)  # Keeps 1.0 from 1, and -0.0 from 0.0.
    node = _interned.get(key)
    if node is None:
        node = Node()
        node.op, node.args, node.attr = op, args, attr
        node.is_float = is_float(op, args, attr)
        node.lo, node.hi = (0, 0) if node.is_float else value_range(op, args, attr)
        node.dtype = F32 if node.is_float else narrowest(node.lo, node.hi)
        _set_dependencies(node)
        _set_order(node)
        _interned[key] = node
    return node


def _set_dependencies(node: Node) -> None:
    axes = roles = _NONE
    for arg in node.args:
        axes = axes if arg.axes <= axes else axes | arg.axes
        roles = roles if arg.roles <= roles else roles | arg.roles
    if node.op == "axis":
        axes = frozenset((node,))
    elif node.op == "reduce":
        axes = axes.difference(node.args[1:])
    elif node.op == "read":
        roles = roles | {node.attr.role}
    elif node.op == "opaque":
        roles = roles | {"opaque"}
    elif node.op == "at":
        axes = (node.args[0].axes - {node.attr.axis}).union(*(index.axes for index in node.args[1:]))
    node.axes, node.roles = axes, roles


def _set_order(node: Node) -> None:
    op, args, attr = node.op, node.args, node.attr
    if op == "linear" and attr[0] == (1,) and args[0].op == "axis":
        node.form, node.offsets = args[0].form, (attr[1],)
        return
    own: tuple[float, ...] = ()
    label: Hashable = attr
    match op:
        case "const":
            label, own = "", (attr,)
        case "axis":
            label, own = attr[0], (0,)
        case "linear":
            label, own = attr[0], (attr[1],)
        case "read":
            label = attr.name
    node.form = hash((_label_hash(op, label), *[arg.form for arg in args]))
    for arg in args:
        if len(own) < _OFFSETS_KEPT:
            own += arg.offsets
    node.offsets = own[:_OFFSETS_KEPT]


@lru_cache(maxsize=4096)
def _label_hash(op: str, label: Hashable) -> int:
    return crc32(f"{op}{label}".encode())


def const(value: int | float) -> Node:
    return _integer(value) if type(value) is int else make("const", (), value)


@lru_cache(maxsize=4096)
def _integer(value: int) -> Node:
    return make("const", (), value)


def axis(name: str, extent: int, first: int = 0) -> Node:
    return make("axis", (), (name, first, first + extent - 1))


def computed(
    name: str, axes: tuple[Node, ...], body: Node, dtype: DType | None = None, border: Border = None
) -> Tensor:
    """The tensor whose element at `axes` is `body`."""
    shape = tuple(index.extent for index in axes)
    return Tensor(name, "computed", shape, dtype or body.dtype, body.lo, body.hi, border, axes=axes, body=body)


class HasArguments(Protocol):
    @property
    def args(self) -> tuple[Self, ...]: ...


def walk[N: HasArguments](roots: Iterable[N], enter: Callable[[N], bool] | None = None) -> Iterator[N]:
    """Each node once, after its arguments. The arguments of a node that fails `enter` are left out."""
    seen: set[N] = set()
    path: list[N] = []
    waiting = [iter(list(roots))]
    while waiting:
        for node in waiting[-1]:
            if node not in seen:
                seen.add(node)
                if node.args and (enter is None or enter(node)):
                    path.append(node)
                    waiting.append(iter(node.args))
                    break
                yield node
        else:
            waiting.pop()
            if path:
                yield path.pop()


def tensors_read(roots: Iterable[Node]) -> list[Tensor]:
    return list(dict.fromkeys(node.attr for node in walk(roots) if node.op == "read"))


def in_dependency_order(outputs: Iterable[Tensor]) -> list[Tensor]:
    """`outputs` and every tensor that they depend on, each after those that it reads."""
    ordered: dict[Tensor, None] = {}

    def visit(tensor: Tensor) -> None:
        if tensor not in ordered:
            for source in tensors_read([tensor.body] if tensor.body else []):
                visit(source)
            ordered[tensor] = None

    for output in outputs:
        visit(output)
    return list(ordered)
