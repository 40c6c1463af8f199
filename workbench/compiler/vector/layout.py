"""Which register holds each lane of a block, and how lanes get from one register to another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from workbench.compiler.vector.values import Value, Values
from workbench.instructions.sets import InstructionSet
from workbench.language import canonical as c
from workbench.language.graph import Node

Pick = tuple[Value, int] | None


@dataclass(frozen=True)
class Layout:
    """A block of `lanes` values of `bits` each.

    Where widening deals lanes, lane i of a value in R registers is in register i % R, so that a shift by one lane only
    renames most of them; a value too short for its register is spread evenly through it. Elsewhere lanes are in order.
    """

    isa: InstructionSet
    lanes: int
    bits: int

    @cached_property
    def per_register(self) -> int:
        return self.isa.lanes(self.bits)

    @cached_property
    def registers(self) -> int:
        return max(1, self.lanes // self.per_register)

    def locate(self, lane: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each lane's register, and its position there."""
        if not self.isa.deals_lanes:
            return np.divmod(lane, self.per_register)
        return (
            lane % self.registers,
            lane * self.per_register // self.lanes if self.registers == 1 else lane // self.registers,
        )

    @cache  # noqa: B019 - there are few layouts.
    def contents(self) -> np.ndarray:
        """For each register, the lane at each position, or -1."""
        registers = np.full((self.registers, self.per_register), -1)
        registers[self.locate(np.arange(self.lanes))] = np.arange(self.lanes)
        return registers

    def position(self, lane: Node) -> Node:
        """Where a lane is, in elements, when the registers lie one after another."""
        if not self.isa.deals_lanes:
            return lane
        if self.registers == 1:
            return c.mul(lane, self.per_register // self.lanes)
        return c.add(c.mul(c.mod(lane, self.registers), self.per_register), c.floordiv(lane, self.registers))

    def halves(self, register: int) -> tuple[int, int]:
        """The two registers of the twice as wide layout that hold this register's lanes."""
        return (register, register + self.registers) if self.isa.deals_lanes else (2 * register, 2 * register + 1)


def picks_from(register: Callable[[int], Value], numbers: np.ndarray, lanes: np.ndarray) -> list[Pick]:
    """The given lanes of the registers with the given numbers."""
    listed = numbers.tolist()
    registers = {number: register(number) for number in dict.fromkeys(listed)}
    return list(zip(map(registers.__getitem__, listed), lanes.tolist(), strict=True))


def assemble(values: Values, picks: Sequence[Pick], bits: int) -> Value:
    """A register from lanes of others. Many registers are zipped or dealt in pairs first, which neighbours share."""
    sources = list(dict.fromkeys([pick[0] for pick in picks if pick]))
    if len(sources) < 4 or len(sources) % 2:
        return values.shuffle(picks, bits)
    lanes, half = {pick[1] for pick in picks if pick}, len(picks) // 2
    if len({lane // half for lane in lanes}) == 1:
        start = min(lanes) // half * half
        pairs = zip(sources, sources[len(sources) // 2 :], strict=False)
        kept = [(side, start + k) for k in range(half) for side in (0, 1)]
    elif len({lane % 2 for lane in lanes}) == 1:
        pairs = zip(sources[::2], sources[1::2], strict=True)
        kept = [(side, 2 * k + min(lanes) % 2) for side in (0, 1) for k in range(half)]
    else:
        return values.shuffle(picks, bits)
    moved: dict[Pick, Pick] = {None: None}
    for pair in pairs:
        taken: list[Pick] = [(pair[side], lane) for side, lane in kept]
        merged = values.shuffle(taken, bits)
        moved |= {pick: (merged, position) for position, pick in enumerate(taken)}
    return assemble(values, [moved[pick] for pick in picks], bits)
