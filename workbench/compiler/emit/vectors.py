"""Vector code in generic LLVM IR and the intrinsics that table entries name."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.compiler.emit.meanings import by_meaning
from workbench.compiler.emit.scalars import Assignment, Nest, Scalars
from workbench.compiler.emit.text import INT32, Type, Typed, literal, vector_literal
from workbench.compiler.ordering.program import Body, Carried, address_of
from workbench.compiler.storage import ALIGNMENT, Address
from workbench.compiler.vector.values import Value
from workbench.instructions.entry import Call, Instruction, Literal, Negated, Operand
from workbench.instructions.sets import InstructionSet
from workbench.language import canonical as c


class Vectors:
    """Each kind of value is written by the method of its name. An architecture adds its look-ups."""

    def __init__(self, scalars: Scalars, isa: InstructionSet) -> None:
        self.scalars, self.f, self.isa = scalars, scalars.f, isa
        self.known: dict[Value, Typed] = {}
        self._spaces: dict[tuple[int, int], Typed] = {}
        self._first_steps: dict[tuple[object, ...], Typed] = {}
        self._results: dict[Value, list[Typed]] = {}

    def run(self, body: Body) -> None:
        if body.axis is None:
            self.statements(body)
            return
        before = dict(self.known)
        firsts = [self.f.cast(self.known[each.first], self._carried_type(each)) for each in body.carried]
        with self.f.loop(body.axis, [*firsts, *self.first_pointers(body)], body.iterations) as state:
            self.known.update(zip((each.value for each in body.carried), state.current, strict=False))
            advanced = self.statements(body, state.current[len(firsts) :])
            following = zip(body.carried, firsts, strict=True)
            state.following = [
                *(self.f.cast(self.known[each.following], first.type) for each, first in following),
                *advanced,
            ]
        self.known = before | {outside: self.known[inside] for outside, inside in body.leaves.items()}

    def first_pointers(self, body: Body) -> list[Typed]:
        """Pointers that the loop steps by itself. Here there are none, as LLVM finds good ones."""
        return []

    def statements(self, body: Body, pointers: Sequence[Typed] = ()) -> list[Typed]:
        """Writes the body, and gives `pointers` for the next iteration."""
        for statement in body.statements:
            self.statement(statement)
        return []

    def statement(self, statement: Body | Value) -> None:
        if isinstance(statement, Body):
            self.run(statement)
        else:
            self.known[statement] = getattr(self, f"_{statement.kind}")(statement)

    def pointer(self, access: Value) -> Typed:
        return self.scalars.pointer(address_of(access))

    def _carried_type(self, carried: Carried) -> Type:
        """The type that the following value will have, so that a loop holds no casts."""
        value = carried.following
        while value.kind == "result" and (fold := value.args[0]).kind == "fold":
            value = fold.args[len(fold.attr.carries) + value.attr]
        if value.kind == "apply":
            return self.result_type(value.attr[0], value.size)
        return self.known[carried.first].type

    # Types

    def lanes_of(self, bits: int, size: int, is_float: bool = False) -> Type:
        return Type(bits, size * 8 // bits, is_float)

    def result_type(self, entry: Instruction, size: int) -> Type:
        bits = (
            entry.operands[0].dtype.bits
            if entry.operands[0].wraps and entry.operands[0].members > 1
            else entry.result.bits
        )
        return self.lanes_of(bits, size, entry.result.is_float)

    def get(self, value: Value, bits: int, is_float: bool = False) -> Typed:
        return self.f.cast(self.known[value], self.lanes_of(bits, value.size, is_float))

    # Values

    def _undefined(self, value: Value) -> Typed:
        return Typed(self.lanes_of(8, value.size), "undef")

    def _constant(self, value: Value) -> Typed:
        for bits in (8, 16, 32):  # In the narrowest lanes that repeat, which is how LLVM knows a splat.
            lanes = np.frombuffer(value.attr, f"<i{bits // 8}")
            if (lanes == lanes[0]).all():
                return literal(self.lanes_of(bits, value.size), int(lanes[0]))
        return vector_literal(32, lanes.tolist())

    def _scalar(self, value: Value) -> Typed:
        number = self.scalars.value(value.node, max(32, 8 * value.size))
        return number if value.node.is_float else self.f.resize(number, 8 * value.size, False)

    def _splat(self, value: Value) -> Typed:
        return self.broadcast(self.known[value.args[0]], value.size)

    def broadcast(self, number: Typed, size: int) -> Typed:
        kind = number.type._replace(lanes=size // number.type.size)
        first = self.f.value(kind, f"insertelement {kind} undef, {number}, i32 0")
        return self.f.shuffle(first, None, [0] * kind.lanes)

    def _ramp(self, value: Value) -> Typed:
        bits, steps = value.attr
        start = self.f.resize(self.scalars.value(value.node, max(32, bits)), bits, False)
        wrapped = ((step + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1) for step in steps)
        starts = self.f.cast(self.broadcast(start, value.size), self.lanes_of(bits, value.size))
        return self.f.binary("add", starts, vector_literal(bits, wrapped))

    def _packed(self, value: Value) -> Typed:
        pointer = self.pointer(value)
        if value.is_scalar:
            # An atomic load is the one kind that LLVM neither merges with its neighbour nor makes a vector load.
            halved = self.isa.multiplies_by_lane and value.size == 8
            return self.f.load(Type(8 * value.size), pointer, value.size, atomic=halved)
        return self.f.load(self.lanes_of(32, value.size), pointer, value.size, volatile=value.attr[2] is not None)

    def _insert(self, value: Value) -> Typed:
        low = self.f.shuffle(self.get(value.args[0], 64), None, [0, None])
        return self.f.value(low.type, f"insertelement {low}, {self.known[value.args[1]]}, i32 1")

    def _load(self, value: Value) -> Typed:
        _, count, unit = value.attr
        pointer = self.pointer(value)
        if value.is_scalar:
            return self.f.load(Type(8 * count), pointer, unit)
        loaded = self.f.load(self.lanes_of(8 * unit, count), pointer, unit)
        spare = (value.size - count) // unit
        return self.f.shuffle(loaded, None, [*range(loaded.type.lanes), *[None] * spare]) if spare else loaded

    def _store(self, value: Value) -> Typed:
        _, count, unit = value.attr
        data = self.get(value.args[0], 8 * unit)
        if count < data.type.size:
            data = self.f.shuffle(data, None, range(count // unit))
        self.f.store(data, self.pointer(value), unit)
        return data

    def _prefetch(self, value: Value) -> Typed:
        # To be read, into every level of the cache, as data. It never faults.
        return self.f.call("llvm.prefetch", None, self.pointer(value), *(literal(INT32, k) for k in (0, 3, 1)))

    def _part(self, value: Value) -> Typed:
        whole = self.known[value.args[0]]
        if value.is_scalar:
            return self.f.resize(self.f.binary("lshr", whole, 8 * value.size * value.attr), 8 * value.size, False)
        half = whole.type.lanes // 2
        return self.f.shuffle(whole, None, range(value.attr * half, (value.attr + 1) * half))

    def _join(self, value: Value) -> Typed:
        kind = self.known[value.args[not value.args[0].is_defined]].type
        return self.f.concatenate([self.f.cast(self.known[arg], kind) for arg in value.args])

    def _shuffle(self, value: Value) -> Typed:
        bits, lanes = value.attr
        sources = [self.get(arg, bits) for arg in value.args]
        picks = [None if lane < 0 else lane for lane in lanes]
        count = sources[0].type.lanes
        if len(sources) > 2:
            return self.f.shuffle(self.f.concatenate(sources), None, picks)
        short = count // 2
        if (
            short > 1
            and len(picks) == count
            and not any(p is not None and (k >= short or p % count >= short) for k, p in enumerate(picks))
        ):
            # Only low halves take part, and the half-width forms of the instructions then apply.
            a, b = [*(self.f.shuffle(source, None, range(short)) for source in sources), None][:2]
            assert a
            low = self.f.shuffle(a, b, [p and p // count * short + p % count for p in picks[:short]])
            return self.f.shuffle(low, None, [*range(short), *[None] * short])
        return self.f.shuffle(sources[0], sources[1] if len(sources) > 1 else None, picks)

    def _space(self, number: int, size: int) -> Typed:
        """Room on the stack, which one scalarised operation after another can use."""
        if (number, size) not in self._spaces:
            self._spaces[number, size] = self.f.allocate(size, min(ALIGNMENT, self.isa.vector_bytes))
        return self._spaces[number, size]

    def _scalarise(self, value: Value) -> Typed:
        loop, size = value.attr, self.isa.vector_bytes
        args = iter(value.args)
        for number, (tensor, count) in enumerate(loop.operands, 1):
            space = self._space(number, count * size)
            for k in range(count):
                self.f.store(self.known[next(args)], self.f.advance(space, k * size), size)
            self.scalars.lend(tensor, space)
        result = self._space(0, value.size)
        self.scalars.buffers[name := self.f.fresh("result")] = result
        self.scalars.run(
            Nest(loop.lane, (Assignment(Address(name, c.mul(loop.position, loop.bits // 8)), loop.bits, value.node),))
        )
        parts = [
            self.f.load(self.lanes_of(32, size), self.f.advance(result, start), size)
            for start in range(0, value.size, size)
        ]
        self._results[value] = parts
        return result

    def _result(self, value: Value) -> Typed:
        return self._results[value.args[0]][value.attr]

    # Instructions

    def _apply(self, value: Value) -> Typed:
        entry, shift = value.attr
        if len(value.args) > len(entry.operands) - bool(entry.shift):
            high = self._apply(Value("apply", value.size // 2, value.args[:-1], value.attr, None, False))
            return self.f.concatenate([self.f.cast(self.known[value.args[-1]], high.type), high])
        if entry.call is None:
            return by_meaning(self.f, self.isa, entry, shift, self.operands(value), value.size)
        return self._called(entry.call, value, value.size)

    def _begun(self, value: Value) -> Typed:
        inner = next(arg for arg in value.attr[0].call if isinstance(arg, tuple))
        self._first_steps[value.attr[0], *value.args] = self._called(inner, value, self.isa.vector_bytes)
        return self._undefined(value.args[0])

    def _called(self, call: Call, value: Value, size: int) -> Typed:
        (entry, shift), given = value.attr, iter(value.args)
        operands = [literal(INT32, shift) if operand.form == "immediate" else next(given) for operand in entry.operands]
        return self.call(call, entry, operands, self.result_type(entry, size))

    def arguments(self, operand: Operand, value: Value, entry: Instruction) -> list[Typed]:
        """How an intrinsic takes one operand."""
        return [self.get(value, operand.dtype.bits, operand.dtype.is_float)]

    def intrinsic(self, name: str, result: Type, args: Sequence[Typed]) -> Typed:
        return self.f.call(name, result, *args) if name.startswith("llvm.") else self.f.binary(name, *args)

    def call(self, call: Call, entry: Instruction, operands: Sequence[Any], result: Type) -> Typed:
        args: list[Typed] = []
        for arg in call[1:]:
            if isinstance(arg, tuple):
                begun = self._first_steps.pop((entry, *operands), None)
                args.append(begun or self.call(arg, entry, operands, result))
            elif isinstance(arg, Literal):
                args.append(
                    literal(INT32 if arg.like is None else self.lanes_of(arg.bits, operands[arg.like].size), arg.value)
                )
            elif isinstance(arg, Negated):
                args.append(literal(args[0].type, -int(operands[arg.operand].name)))
            else:
                given = operands[arg]
                args += [given] if isinstance(given, Typed) else self.arguments(entry.operands[arg], given, entry)
        return self.intrinsic(call[0], result, args)

    def operands(self, value: Value) -> list[Typed]:
        """An instruction's operands, all as vectors."""
        size = self.isa.vector_bytes
        return [self.broadcast(self.known[arg], size) if arg.is_scalar else self.known[arg] for arg in value.args]
