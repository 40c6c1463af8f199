"""Which register holds each lane of a block, and how lanes get from one register to another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from itertools import pairwise
from math import gcd
from operator import or_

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
    With a `pitch`, lanes are first renumbered to stay where they lie when they are that far apart in memory.
    """

    isa: InstructionSet
    lanes: int
    bits: int
    pitch: int = 1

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
        turns, lane = np.divmod(lane * self.pitch, self.lanes)
        lane += turns * (self.pitch % 2 == 0)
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
        far = c.mul(lane, self.pitch)
        lane = c.add(c.mod(far, self.lanes), c.mul(c.floordiv(far, self.lanes), int(self.pitch % 2 == 0)))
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
    """A register from lanes of others. Many registers are merged in pairs first, which neighbours share."""
    sources = list(dict.fromkeys([pick[0] for pick in picks if pick]))
    kept, apart = _first_merge(picks, len(sources)) if len(sources) >= 4 and len(sources) % 2 == 0 else ([], 0)
    if not kept:
        return values.shuffle(picks, bits)
    moved: dict[Pick, Pick] = {None: None}
    for pair in ((source, sources[k + apart]) for k, source in enumerate(sources) if k // apart % 2 == 0):
        taken: list[Pick] = [(pair[side], lane) for side, lane in kept]
        merged = values.shuffle(taken, bits)
        moved |= {pick: (merged, position) for position, pick in enumerate(taken)}
    return assemble(values, [moved[pick] for pick in picks], bits)


def _first_merge(picks: Sequence[Pick], count: int) -> tuple[list[tuple[int, int]], int]:
    """The side and lane of each lane of a merged pair, and how far apart among the `count` sources a pair is."""
    size, places = len(picks), [(position, pick[1]) for position, pick in enumerate(picks) if pick]
    first, run = places[0][1], _run_length(picks)
    constant = size - 1 & ~reduce(or_, (lane ^ first for _, lane in places))  # The bits that all picked lanes share.
    if constant and not any((position ^ lane) & ~constant for position, lane in places):
        bit = constant & -constant
        return [(int(k & bit > 0), k & ~bit | first & bit) for k in range(size)], 1
    if constant & size // 2:
        start = first & size // 2
        return [(k // run % 2, start + k // (2 * run) * run + k % run) for k in range(size)], count // 2
    if constant & run:
        return [(side, k) for side in (0, 1) for k in range(size) if k & run == first & run], 1
    return [], 0


def _run_length(picks: Sequence[Pick]) -> int:
    """The most neighbouring lanes, a power of two, that always move together."""
    breaks = (k for k, (a, b) in enumerate(pairwise(picks), 1) if a and b and b != (a[0], a[1] + 1))
    return gcd(len(picks), *breaks, *(pick[1] - k for k, pick in enumerate(picks) if pick))
