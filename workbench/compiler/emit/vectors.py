"""Vector code in generic LLVM IR and the intrinsics that table entries name."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from workbench.compiler.emit.arithmetic import Arithmetic
from workbench.compiler.emit.scalars import Assignment, Nest, Scalars
from workbench.compiler.emit.text import INT32, Type, Typed, literal, vector_literal
from workbench.compiler.ordering.program import Body, Carried, address_of
from workbench.compiler.storage import ALIGNMENT, Address
from workbench.compiler.vector.values import Value
from workbench.instructions.entry import Call, Instruction, Literal, Negated, Operand
from workbench.instructions.sets import InstructionSet
from workbench.language import canonical as c
from workbench.language.graph import Node


class Vectors:
    """With `by_meaning`, every instruction is written as its meaning, so that any machine can run the code."""

    def __init__(self, scalars: Scalars, isa: InstructionSet, by_meaning: bool = False) -> None:
        self.scalars, self.f, self.isa, self.by_meaning = scalars, scalars.f, isa, by_meaning
        self.known: dict[Value, Typed] = {}
        self._spaces: dict[tuple[int, int], Typed] = {}
        self._results: dict[Value, list[Typed]] = {}

    def run(self, body: Body) -> None:
        if body.axis is None:
            self.statements(body)
            return
        before = dict(self.known)
        firsts = [self.cast(self.known[each.first], self._carried_type(each)) for each in body.carried]
        with self.f.loop(body.axis, [*firsts, *self.first_pointers(body)], body.iterations) as state:
            self.known.update(zip((each.value for each in body.carried), state.current, strict=False))
            advanced = self.statements(body, state.current[len(firsts) :])
            following = zip(body.carried, firsts, strict=True)
            state.following = [
                *(self.cast(self.known[each.following], first.type) for each, first in following),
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

    def cast(self, value: Typed, kind: Type) -> Typed:
        return Typed(kind, "undef") if value.name == "undef" else self.f.convert("bitcast", value, kind)

    def get(self, value: Value, bits: int, is_float: bool = False) -> Typed:
        return self.cast(self.known[value], self.lanes_of(bits, value.size, is_float))

    def concatenate(self, parts: Sequence[Typed]) -> Typed:
        while len(parts) > 1:
            pairs = zip(parts[::2], [*parts[1::2], None], strict=False)
            parts = [self.f.shuffle(a, b, range(2 * a.type.lanes)) for a, b in pairs]
        return parts[0]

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
        starts = self.cast(self.broadcast(start, value.size), self.lanes_of(bits, value.size))
        return self.f.binary("add", starts, vector_literal(bits, wrapped))

    def _packed(self, value: Value) -> Typed:
        pointer = self.pointer(value)
        if value.is_scalar:
            # An atomic load is the one kind that LLVM neither merges with its neighbour nor makes a vector load.
            halved = self.isa.multiplies_by_lane and value.size == 8
            return self.f.load(Type(8 * value.size), pointer, value.size, atomic=halved)
        return self.f.load(self.lanes_of(32, value.size), pointer, value.size)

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
        return self.concatenate([self.cast(self.known[arg], kind) for arg in value.args])

    def _shuffle(self, value: Value) -> Typed:
        bits, lanes = value.attr
        sources = [self.get(arg, bits) for arg in value.args]
        picks = [None if lane < 0 else lane for lane in lanes]
        count = sources[0].type.lanes
        if len(sources) > 2:
            half = 1 << (len(sources) - 1).bit_length() - 1
            low = self.concatenate(sources[:half])
            high = self.concatenate([*sources[half:], *[Typed(sources[0].type, "undef")] * (2 * half - len(sources))])
            return self.f.shuffle(low, high, picks)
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

    def _lookup(self, value: Value) -> Typed:
        places, (table, entries) = self.get(value.args[0], 8), value.attr
        result = Typed(places.type, "undef")
        for lane in range(places.type.lanes):
            place = self.f.value(Type(8), f"extractelement {places}, i32 {lane}")
            place = self.f.call("llvm.umin", Type(8), place, literal(Type(8), entries - 1))
            found = self.f.load(
                Type(8), self.f.advance(self.scalars.pointer(table), self.f.resize(place, 32, False)), 1
            )
            result = self.f.value(result.type, f"insertelement {result}, {found}, i32 {lane}")
        return result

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
        if self.by_meaning or entry.call is None:
            return self._meaning(value)
        given = iter(value.args)
        operands = [literal(INT32, shift) if operand.form == "immediate" else next(given) for operand in entry.operands]
        return self.call(entry.call, entry, operands, self.result_type(entry, value.size))

    def arguments(self, operand: Operand, value: Value, entry: Instruction) -> list[Typed]:
        """How an intrinsic takes one operand."""
        return [self.get(value, operand.dtype.bits, operand.dtype.is_float)]

    def intrinsic(self, name: str, result: Type, args: Sequence[Typed]) -> Typed:
        return self.f.call(name, result, *args) if name.startswith("llvm.") else self.f.binary(name, *args)

    def call(self, call: Call, entry: Instruction, operands: Sequence[Any], result: Type) -> Typed:
        args: list[Typed] = []
        for arg in call[1:]:
            if isinstance(arg, tuple):
                args.append(self.call(arg, entry, operands, result))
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

    def _meaning(self, value: Value) -> Typed:
        entry, shift = value.attr
        lanes = value.size // entry.result.size
        dealt = self.isa.deals_lanes and entry.widths[0] < entry.widths[1]
        leaves: dict[Node, Typed] = {}
        operands = [
            (o, variables)
            for o, variables in zip(entry.operands, entry.variables, strict=True)
            if o.form != "immediate"
        ]
        for (operand, variables), arg in zip(operands, value.args, strict=True):
            whole = self.broadcast(self.known[arg], self.isa.vector_bytes) if arg.is_scalar else self.known[arg]
            if arg.kind == "constant" and "multiply" in entry.uses:  # Or LLVM would turn it into shifts and adds.
                whole = self.f.hoisted(whole, frozenset(), partial(self.f.value, whole.type, f"freeze {whole}"))
            whole = self.cast(whole, self.lanes_of(operand.dtype.bits, whole.type.size, operand.dtype.is_float))
            for k, variable in enumerate(variables):
                if not operand.is_vector:
                    places = [k] * lanes
                elif operand.form == "pair":
                    places = [k * lanes + lane for lane in range(lanes)]
                elif dealt and operand.lane_bits == entry.widths[1]:
                    places = [lane % 2 * lanes // 2 + lane // 2 for lane in range(lanes)]
                else:
                    places = [lane * operand.members + k for lane in range(lanes)]
                leaves[variable] = (
                    whole if places == [*range(whole.type.lanes)] else self.f.shuffle(whole, None, places)
                )
        result = Arithmetic(self.f, lanes, entry.widths[1], leaves).value(entry.pattern(shift), entry.widths[1])
        result = result if entry.result.is_float else self.f.resize(result, entry.result.bits, False)
        if dealt and entry.result.bits == entry.widths[1]:
            return self.f.shuffle(result, None, [*range(0, lanes, 2), *range(1, lanes, 2)])
        return result
