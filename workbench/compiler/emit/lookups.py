"""What generic LLVM IR cannot say on Arm and x86: table look-ups, a few registers at a time, and x86's packs."""

from workbench.compiler.emit.pointers import SteppingVectors
from workbench.compiler.emit.text import Type, Typed, literal
from workbench.compiler.emit.vectors import Vectors
from workbench.compiler.storage import Address
from workbench.compiler.vector.values import Value
from workbench.instructions.entry import Call, Instruction, Operand
from workbench.targets.cores import AARCH64


class _Tables(Vectors):
    def table(self, address: Address, size: int, copies: int = 1) -> Typed:
        def emit() -> Typed:
            loaded = self.f.load(Type(8, size), self.scalars.pointer(address), size)
            return self.f.shuffle(loaded, None, [*range(size)] * copies) if copies > 1 else loaded

        return self.f.hoisted(("table", address), frozenset(), emit)


class ArmVectors(_Tables):
    def _lookup(self, value: Value) -> Typed:
        places, (table, entries) = self.get(value.args[0], 8), value.attr
        size, prefix = (16, "llvm.aarch64.neon.") if self.isa.arch == AARCH64 else (8, "llvm.arm.neon.v")
        results = []
        for first in range(0, 16, size):
            own = self.f.shuffle(places, None, range(first, first + size))
            found: list[Typed] = []
            for start in range(0, entries, 4 * size):
                registers = [self.table(table + k, size) for k in range(start, min(entries, start + 4 * size), size)]
                name = f"{prefix}{'tbx' if found else 'tbl'}{len(registers)}"
                found = [self.f.call(name, own.type, *found, *registers, self.f.binary("sub", own, start))]
            results += found
        return self.f.concatenate(results)


class Arm64Vectors(ArmVectors, SteppingVectors):
    pass


class X86Vectors(_Tables):
    def arguments(self, operand: Operand, value: Value, entry: Instruction) -> list[Typed]:
        (whole,) = super().arguments(operand, value, entry)
        half = whole.type.lanes // 2
        return [self.f.shuffle(whole, None, range(k, k + half)) for k in (0, half)] if entry.paired else [whole]

    def _called(self, call: Call, value: Value, size: int) -> Typed:
        result = super()._called(call, value, size)
        if not value.attr[0].paired:
            return result
        pieces = range(size // 8)  # A pack takes eight bytes from each operand in turn.
        return self.f.shuffle(self.f.cast(result, self.lanes_of(64, size)), None, [*pieces[::2], *pieces[1::2]])

    def _lookup(self, value: Value) -> Typed:
        places, (table, entries) = self.get(value.args[0], 8), value.attr
        name = "llvm.x86.avx2.pshuf.b" if value.size == 32 else "llvm.x86.avx512.pshuf.b.512"
        result = literal(places.type, 0)
        for start in range(0, entries, 16):
            # A place outside these 16 entries gets its top bit set, for which the shuffle gives zero.
            own = self.f.call(
                "llvm.uadd.sat", places.type, self.f.binary("sub", places, start), literal(places.type, 0x70)
            )
            result = self.f.binary(
                "or", result, self.f.call(name, places.type, self.table(table + start, 16, value.size // 16), own)
            )
        return result
