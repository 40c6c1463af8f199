"""Scalar code: addresses, values that are the same in every lane, and whole loop nests of them."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.lanes import ANYTHING
from workbench.compiler.algebra.reductions import identity
from workbench.compiler.emit.arithmetic import Arithmetic
from workbench.compiler.emit.text import POINTER, Function, Type, Typed, literal
from workbench.compiler.storage import ALIGNMENT, Address, Storage
from workbench.language import canonical as c
from workbench.language.dtypes import DType
from workbench.language.graph import Node, Tensor, axis, make

_LONG_DIVISION = """\
define internal {t} @divide_{t}({t} %top, {t} %bottom) #0 {{
entry:
  br label %step
step:
  %left = phi i32 [{bits}, %entry], [%fewer, %step]
  %digits = phi {t} [%top, %entry], [%quotient, %step]
  %rest = phi {t} [0, %entry], [%remainder, %step]
  %partial = call {t} @llvm.fshl({t} %rest, {t} %digits, {t} 1)
  %goes = icmp uge {t} %partial, %bottom
  %taken = select i1 %goes, {t} %bottom, {t} 0
  %remainder = sub {t} %partial, %taken
  %digit = zext i1 %goes to {t}
  %moved = shl {t} %digits, 1
  %quotient = or {t} %moved, %digit
  %fewer = sub i32 %left, 1
  %more = icmp ne i32 %fewer, 0
  br i1 %more, label %step, label %done
done:
  ret {t} %quotient
}}"""


@dataclass(frozen=True)
class Assignment:
    address: Address
    bits: int
    value: Node


@dataclass(frozen=True)
class Nest:
    """Plain loops: for each value of `axis`, if there is one, the body in order."""

    axis: Node | None
    body: tuple[Nest | Assignment, ...]

    @staticmethod
    def over(axes: Sequence[Node], body: Sequence[Nest | Assignment]) -> Nest:
        nest = Nest(None, tuple(body))
        for index in reversed(axes):
            nest = Nest(index, (nest,))
        return nest


class Scalars(Arithmetic):
    def __init__(self, function: Function, storage: Storage, packing: bool = False) -> None:
        super().__init__(function, lanes=0, least_bits=32)
        self.storage, self.packing = storage, packing
        self.buffers: dict[str, Typed] = {}

    def value(self, node: Node, bits: int) -> Typed:
        # What reads borrowed memory must stay after the stores that filled it.
        axes = {scope.axis for scope in self.f.scopes if scope.axis} if "opaque" in node.roles else node.axes
        return self.f.hoisted((node, bits), axes, lambda: self._expand(node, bits))

    def pointer(self, address: Address) -> Typed:
        """Adds the terms of outer loops first, so that an inner loop only steps."""
        terms, constant = c.terms_of(address.offset)
        depth = max((self.f.depth(term.axes) for term, _ in terms), default=0)

        def emit() -> Typed:
            if constant:
                return self.f.advance(self.pointer(address + -constant), constant)
            if not terms:
                return self._base(address.buffer)
            inner = c.linear(item for item in terms if self.f.depth(item[0].axes) == depth)
            return self.f.advance(self.pointer(address + c.mul(inner, -1)), self.value(inner, self.f.index.bits))

        return self.f.hoisted(address, address.offset.axes, emit)

    def lend(self, tensor: Tensor, memory: Typed) -> None:
        """Has reads of `tensor` go to `memory`."""
        self.buffers[name := self.f.fresh("lent")] = memory
        self.storage.move(tensor, Address(name, c.node_of(0)))

    def run(self, nest: Nest | Assignment) -> None:
        if isinstance(nest, Assignment):
            value = self.value(nest.value, max(nest.bits, 32))
            value = value if nest.value.is_float else self.f.resize(value, nest.bits, False)
            self.f.store(value, self.pointer(nest.address), nest.bits // 8)
            return
        with ExitStack() as loops:
            if nest.axis:
                loops.enter_context(self.f.loop(nest.axis))
            for part in nest.body:
                self.run(part)

    def _base(self, buffer: str) -> Typed:
        if buffer in self.storage.constants:
            return self.f.module.constant(self.storage.constants[buffer], ALIGNMENT)
        return self.buffers.get(buffer) or Typed(POINTER, f"%{buffer}")

    def _expand(self, node: Node, bits: int) -> Typed:
        match node.op:
            case "read" if indices.bordered_dims(node) and (plain := indices.resolve_border(node)) is not node:
                return self.value(plain, bits)
            case "at":
                return self.value(indices.inline_at(node), bits)
            case "reduce":
                return self._reduce(node, bits)
            case "group":
                width = node.attr.bits
                members = ((k, member) for k, member in enumerate(node.args) if member is not ANYTHING)
                return self.value(c.linear((c.mod(member, 1 << width), 1 << width * k) for k, member in members), bits)
            case "dot" | "pieces":
                return self.value(_piece_by_piece(node), bits)
        return super()._expand(node, bits)

    def _exact(self, node: Node) -> Typed:
        if node.op == "axis":
            return self.f.counter(node)
        if node.op == "read":
            dtype = node.attr.dtype
            pointer = self.pointer(self.storage.element(node.attr, node.args, self.packing))
            return self.f.load(Type(dtype.bits, 0, dtype.is_float), pointer, dtype.size)
        return super()._exact(node)

    def _reduce(self, node: Node, bits: int) -> Typed:
        body, outer, *inner = node.args
        own = axis(self.f.fresh("r"), outer.extent, outer.lo)  # An enclosing loop may run over the same axis.
        term = c.substitute(c.reduction(node.attr, body, inner), {outer: own})
        width = 32 if node.is_float else min(max(bits, 32) if node.attr == "add" else 64, self._width(node)[0])
        kind = Type(width, 0, node.is_float)
        with self.f.loop(own, [literal(kind, identity(node.attr, node).attr)]) as state:
            if node.attr == "add":
                operation = "fadd reassoc contract" if node.is_float else "add"
                state.following = [self.f.binary(operation, state.current[0], self.value(term, width))]
            else:
                so_far = make("opaque", (own,), ("so far", node.dtype, node.lo, node.hi))
                self.given[so_far] = state.current[0]
                state.following = [self.value(make(node.attr, (so_far, term)), width)]
        total = state.following[0]
        return total if node.is_float else self.f.resize(total, bits, node.lo < 0)

    def _unsigned_divide(self, top: Typed, bottom: Typed, divisor: Node) -> Typed:
        """The 32-bit cores cannot divide, and a library must link without the compiler's run-time support."""
        if self.f.index.bits == 64 or (divisor.op == "const" and top.type.bits <= 32):
            return super()._unsigned_divide(top, bottom, divisor)
        self.f.module.items[name := f"divide_{top.type}"] = _LONG_DIVISION.format(t=top.type, bits=top.type.bits)
        return self.f.call(name, top.type, top, bottom)


def _piece_by_piece(node: Node) -> Node:
    def pieces(value: Node, dtype: DType, count: int) -> list[Node]:
        return [c.cast(c.floordiv(c.hold(value), 1 << dtype.bits * k), dtype) for k in range(count)]

    if node.op == "dot":
        a, b = (
            pieces(arg, factor.dtype, factor.members)
            for arg, factor in zip(node.args, node.attr[0].factors, strict=True)
        )
        return c.add(*map(c.mul, a, b, strict=True))
    op, bits, lane = node.attr[:3]
    parts = enumerate(pieces(node.args[0], DType("uint", bits), lane // bits))
    if op == "popcount":
        return c.linear((make(op, (part,)), 1 << bits * k) for k, part in parts)
    return c.linear((part, 1 << bits * (k - k % 2)) for k, part in parts)
