"""The instruction set of a target's path: its entries, sorted by use, and the facts that shape code for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property

from workbench.instructions import hvx, meanings, neon, shapes, x86
from workbench.instructions.entry import Instruction
from workbench.language.canonical import without_clamps
from workbench.language.graph import Node
from workbench.targets.cores import AARCH64, HEXAGON, X86_64, Architecture, Target
from workbench.targets.paths import Path
from workbench.targets.timing import InOrder


@dataclass(frozen=True, eq=False)
class InstructionSet:
    arch: Architecture
    entries: tuple[Instruction, ...]
    capacity: Mapping[str, float]  # How much of each resource a cycle has.
    vector_bytes: int
    registers: int
    deals_lanes: bool = False  # Widening splits lanes into even and odd, and not into low and high.
    aligned_memory: bool = False  # Vectors load best from aligned addresses, and arrays start on one.
    interleaves: tuple[int, ...] = ()  # The strides that one load or store can undo.
    scalar_chunk: int = 0  # Bytes of neighbouring scalars that are best loaded at once.
    multiplies_by_lane: bool = False  # A multiply can take one lane of a vector in place of a scalar.
    pairs_half_loads: bool = False  # Half a register loads beside arithmetic, where a whole one would stop it.
    splats_narrow: bool = True  # A byte or a halfword need not fill a word before it is broadcast.
    divides_floats: bool = False  # In vectors.

    def lanes(self, bits: int) -> int:
        return self.vector_bytes * 8 // bits

    @cached_property
    def widths(self) -> tuple[int, ...]:
        return tuple(sorted({entry.result.bits for entry in self.entries}))

    @cached_property
    def _lanewise(self) -> list[Instruction]:
        return [entry for entry in self.entries if not shapes.has_groups(entry)]

    @cached_property
    def dots(self) -> list[shapes.Dot]:
        return [dot for entry in self.entries if (dot := shapes.as_dot(entry))]

    @cached_property
    def matrices(self) -> list[Instruction]:
        return [entry for entry in self.entries if shapes.is_matrix(entry)]

    @cache  # noqa: B019 - instruction sets live as long as the process.
    def steps(self, bits: int, shift: int | None = None) -> list[shapes.Step]:
        """The steps of a sum at one width: those with no immediate, or else those that can take `shift`."""
        entries = (entry for entry in self._lanewise if entry.result.bits == bits)
        if shift is None:
            usable = [entry for entry in entries if not entry.shift]
        else:
            usable = [
                entry for entry in entries if entry.shift and entry.shift.range[0] <= shift <= entry.shift.range[1]
            ]
        return [step for entry in usable if (step := shapes.as_step(entry, shift))]

    @cache  # noqa: B019
    def adders(self, bits: int, op: str) -> list[Instruction]:
        """The entries that compute an `op` and add it to their first operand."""
        return [entry for entry in self._lanewise if entry.result.bits == bits and shapes.added_operation(entry) == op]

    def patterns(self, node: Node, bits: int) -> list[Instruction]:
        """The entries of one width that could compute `node`."""
        is_clamp = without_clamps(node) is not node
        return self._patterns(bits, node.op, node.args[1].attr if is_clamp else None)

    @cache  # noqa: B019
    def _patterns(self, bits: int, op: str, limit: float | None) -> list[Instruction]:
        def could(entry: Instruction) -> bool:
            shift = entry.shift.range[0] if entry.shift else None
            core = without_clamps(pattern := entry.sample)
            # With a larger shift, one of an entry's clamps may be idle, so its result's limits stand for them.
            clamps_there = core is not pattern and limit in (entry.result.lo, entry.result.hi, pattern.lo, pattern.hi)
            return not shapes.as_step(entry, shift) and (core.op == op or clamps_there)

        return [entry for entry in self._lanewise if entry.result.bits == bits and could(entry)]

    @cache  # noqa: B019
    def converters(self, source_bits: int, bits: int) -> list[Instruction]:
        """The entries that can change a value's width and nothing else."""
        entries = (e for e in self._lanewise if (e.operands[0].dtype.bits, e.result.bits) == (source_bits, bits))
        return [entry for entry in entries if shapes.is_conversion(entry)]

    def within_lanes(self, op: str, bits: int) -> Instruction | None:
        """The entry that counts the bits of, or adds neighbouring, unsigned pieces of `bits` bits."""
        for entry in self.entries:
            if entry.operands[0].dtype.bits == bits and len(entry.operands) == 1:
                found = "pairs" if entry.meaning is meanings.total else entry.pattern().op
                if found == op:
                    return entry
        return None


@cache
def instruction_set(target: Target, path: Path) -> InstructionSet:
    if target.arch == HEXAGON:
        entries = hvx.table(target.version)
        return InstructionSet(
            HEXAGON,
            entries,
            hvx.CAPACITY,
            target.hvx_bytes,
            32,
            deals_lanes=True,
            aligned_memory=True,
            scalar_chunk=8,
            splats_narrow=target.version >= 62,
        )
    if target.arch == X86_64:
        is_512 = path is Path.AVX512_VNNI
        size, registers = (64, 32) if is_512 else (32, 16)
        return InstructionSet(
            X86_64, x86.table(is_512), x86.CAPACITY, size, registers, interleaves=(3, 4), divides_floats=True
        )
    is_64_bit = target.arch == AARCH64
    entries = tuple(entry for entry in neon.table(is_64_bit) if entry.since <= path)
    return InstructionSet(
        target.arch,
        entries,
        neon.CAPACITY,
        16,
        32 if is_64_bit else 16,
        interleaves=(2, 3, 4),
        scalar_chunk=16 if is_64_bit else 8,
        multiplies_by_lane=True,
        divides_floats=is_64_bit,
        pairs_half_loads=is_64_bit and bool(target.model and isinstance(target.model.pipeline, InOrder)),
    )
