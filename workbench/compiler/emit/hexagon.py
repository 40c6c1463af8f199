"""What HVX does differently: register pairs, aligned memory, its own permutes, and prefetches."""

from collections.abc import Sequence

import numpy as np

from workbench.compiler.emit.pointers import SteppingVectors
from workbench.compiler.emit.scalars import Scalars
from workbench.compiler.emit.text import INT32, POINTER, Type, Typed, literal, vector_literal
from workbench.compiler.ordering.program import address_of
from workbench.compiler.ordering.streams import Stream
from workbench.compiler.storage import Address
from workbench.compiler.vector.values import Value
from workbench.instructions.entry import Instruction, Operand
from workbench.instructions.hvx import PREFIX
from workbench.instructions.sets import InstructionSet
from workbench.language.graph import const

_MOST_LITERALS = 24  # LLVM keeps each one live throughout, on the stack if need be. Further ones are loaded in place.


def _number(value: int) -> Typed:
    return literal(INT32, value)


class HexagonVectors(SteppingVectors):
    def __init__(self, scalars: Scalars, isa: InstructionSet) -> None:
        super().__init__(scalars, isa)
        self._literals: set[bytes] = set()

    @property
    def word(self) -> Type:
        return self.lanes_of(32, self.isa.vector_bytes)

    def hvx(self, name: str, result: Type | None, *args: Typed) -> Typed:
        return self.f.call(PREFIX + name + (".128B" if self.isa.vector_bytes == 128 else ""), result, *args)

    def result_type(self, entry: Instruction, size: int) -> Type:
        return self.lanes_of(32, size)

    def arguments(self, operand: Operand, value: Value, entry: Instruction) -> list[Typed]:
        if value.is_scalar:
            return [self.known[value]]
        whole = self.get(value, 32)
        narrows = entry.result.bits < operand.lane_bits
        return [self._half(value, 1), self._half(value, 0)] if narrows else [whole]

    def intrinsic(self, name: str, result: Type, args: Sequence[Typed]) -> Typed:
        return self.hvx(name, Type(1, self.isa.vector_bytes) if name.startswith(("vgt", "veq")) else result, *args)

    def _half(self, whole: Value, which: int) -> Typed:
        if whole.kind == "join":
            return self.get(whole.args[which if whole.args[which].is_defined else 1 - which], 32)
        return self.hvx(("lo", "hi")[which], self.word, self.get(whole, 32))

    def _part(self, value: Value) -> Typed:
        return super()._part(value) if value.is_scalar else self._half(value.args[0], value.attr)

    def _join(self, value: Value) -> Typed:
        return self.f.concatenate([self._half(value, 0), self._half(value, 1)])

    def _constant(self, value: Value) -> Typed:
        return self.bytes_constant(value.attr)

    def bytes_constant(self, data: bytes) -> Typed:
        words = np.frombuffer(data, "<i4")
        if (words == words[0]).all():
            return self.f.hoisted(data, frozenset(), lambda: self.hvx("lvsplatw", self.word, _number(int(words[0]))))
        if data in self._literals or len(self._literals) < _MOST_LITERALS:
            self._literals.add(data)
            return vector_literal(32, words.tolist())
        table = self.f.module.constant(data, self.isa.vector_bytes)
        return self.f.load(self.word, table, self.isa.vector_bytes, volatile=True)

    def broadcast(self, number: Typed, size: int) -> Typed:
        word = self.f.resize(number, 32, False)
        if number.type.bits < 32 and self.isa.splats_narrow:
            return self.hvx("lvsplatb" if number.type.bits == 8 else "lvsplath", self.word, word)
        if number.type.bits < 32:
            word = self.f.binary("mul", word, 0x01010101 if number.type.bits == 8 else 0x00010001)
        return self.hvx("lvsplatw", self.word, word)

    def predicate(self, mask: Typed) -> Typed:
        return self.hvx("vandvrt", Type(1, self.isa.vector_bytes), mask, _number(-1))

    def _permute(self, value: Value) -> Typed:
        name, control = value.attr.mnemonic, value.attr.control
        args = [self.get(arg, 32) for arg in reversed(value.args)]
        if name == "vmux":
            args.insert(0, self.predicate(self.bytes_constant(control)))
        elif control is not None:
            args.append(self.bytes_constant(control) if isinstance(control, bytes) else _number(control))
        return self.hvx(name, self.lanes_of(32, value.size), *args)

    # Memory

    def anchor(self, stream: Stream) -> Typed:
        """The stream's pointer, with its constant hidden so that LLVM cannot merge that into each offset."""
        base, offset = stream.address.split()
        pointer = self.scalars.pointer(base)
        if not offset or len(stream.offsets) == 1:
            return self.f.advance(pointer, offset)
        return self.f.advance(pointer, self.f.call("llvm.hexagon.A2.tfrsi", INT32, _number(offset)))

    def _rounded_down(self, pointer: Typed) -> Typed:
        return self.f.call("llvm.ptrmask", POINTER, pointer, _number(-self.isa.vector_bytes))

    def _load(self, value: Value) -> Typed:
        if value.is_scalar:
            return super()._load(value)
        address, count, size = address_of(value), value.attr[1], value.size
        pointer = self.pointer(value)
        if address.alignment >= size or count == size:
            # LLVM would move every literal out of its loop and onto the stack.
            return self.f.load(self.word, pointer, size if address.alignment >= size else 1, volatile=value.is_literal)
        # Only the aligned vectors that hold the first and the last byte are touched.
        low, high = (
            self.f.load(self.word, self._rounded_down(self.f.advance(pointer, k)), size) for k in (0, count - 1)
        )
        return self.hvx("valignb", self.word, high, low, self.f.convert("ptrtoint", pointer, INT32))

    def _store(self, value: Value) -> Typed:
        address, count, size = address_of(value), value.attr[1], self.isa.vector_bytes
        data, pointer = self.get(value.args[0], 32), self.pointer(value)
        aligned = address.alignment >= size
        if count == size:
            self.f.store(data, pointer, size if aligned else 1)
            return data
        mask = self.bytes_constant((b"\xff" * count).ljust(size, b"\0"))
        if aligned:
            return self.hvx("vS32b.qpred.ai", None, self.predicate(mask), pointer, data)
        offset, zero = self.f.convert("ptrtoint", pointer, INT32), self.bytes_constant(bytes(size))
        turned = self.hvx("vlalignb", self.word, data, data, offset)
        masks = [(0, self.hvx("vlalignb", self.word, mask, zero, offset))]
        if count > address.alignment:  # It may run into the next vector. If it does not, this stores nothing, in place.
            masks.append((count - 1, self.hvx("vlalignb", self.word, zero, mask, offset)))
        for byte, part in masks:
            self.hvx(
                "vS32b.qpred.ai", None, self.predicate(part), self._rounded_down(self.f.advance(pointer, byte)), turned
            )
        return data

    def _prefetch(self, value: Value) -> Typed:
        buffer, width, rows, stride, last = value.attr
        pointer = self.pointer(value)
        if value.node.hi > last:
            limit = self.scalars.pointer(Address(buffer, const(last)))
            pointer = self.f.select(self.f.compare("icmp ult", pointer, limit), pointer, limit)
        descriptor = literal(Type(64), stride << 32 | width << 16 | rows)
        return self.f.call("llvm.hexagon.Y5.l2fetch", None, pointer, descriptor)

    def _lookup(self, value: Value) -> Typed:
        """Each instruction looks at 32 entries, in a register whose two halves are interleaved."""
        places, (table, entries), size = self.get(value.args[0], 32), value.attr, self.isa.vector_bytes

        def register(start: int) -> Typed:
            def emit() -> Typed:
                return self.hvx("vshuffb", self.word, self.f.load(self.word, self.scalars.pointer(table + start), size))

            return self.f.hoisted(("table", table, start), frozenset(), emit)

        result = self.hvx("vlutvvb", self.word, places, register(0), _number(0))
        for start in range(32, entries, 32):
            result = self.hvx(
                "vlutvvb.oracc", self.word, result, places, register(start - start % size), _number(start // 32)
            )
        return result
