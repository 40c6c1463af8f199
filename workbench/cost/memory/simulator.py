"""Caches, and the links between them, under a stream of accesses.

Each cache is set-associative and evicts the least recently used line. A link carries one line at a time, and a line
arrives after the link's latency or when its turn has come, whichever is later. Loads wait for their lines. Stores and
prefetches only queue transfers, and wait when the queue is too long.
"""

from collections.abc import Sequence
from enum import IntEnum, auto
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from workbench.cost.memory.native import Array, Compiled, Int, repeat, when
from workbench.targets.timing import Cache, Memory

TICKS = 1024  # In a cycle. Times are whole numbers of them.
SITE_BITS = 24  # An event is `offset << SITE_BITS | site`.
KINDS = ("load", "store", "prefetch")

_LOAD, _STORE, _PREFETCH = range(3)
_STREAM_REACH = 4  # The longest stride, in lines, that a hardware prefetcher follows.


class Site(NamedTuple):
    """What all the events of one access in a loop nest share."""

    kind: int
    size: int
    rows: int
    stride: int
    start: int  # Of its buffer,
    end: int  # and just past it.
    ticks: int  # Spent issuing, for each row.


class _Register(IntEnum):
    NOW = 0
    EVENTS = auto()
    CLOCK = auto()  # Counts the lines touched.
    WAITED = auto()
    MISSES = auto()
    BUSY = auto()  # The time, less all waiting.
    GROUP_START = auto()  # The time, busy time and size of the latest group of overlapping misses.
    GROUP_BUSY = auto()
    GROUP_SIZE = auto()
    NEXT_STREAM = auto()
    ASKED = auto()  # When the line in hand was asked for,
    FORESEEN = auto()  # whether the hardware prefetcher asked,
    VICTIM = auto()  # and the slot that it takes.
    LINK_FREE = auto()  # One for each cache.


class Simulator:
    """Each cache starts with all `span` bytes if it can hold them, or else with the first `operands`, or empty."""

    def __init__(self, memory: Memory, sites: Sequence[Site], span: int, operands: int) -> None:
        self._run = _compiled(memory)
        lines = span // memory.line + 1
        self._registers = np.zeros(_Register.LINK_FREE + len(memory.caches), np.int64)
        self._arrays = [np.array(sites, np.int64), np.zeros(lines, np.int64), np.full(memory.streams + 1, -lines)]
        for level in memory.caches:
            slots = level.size // memory.line
            slot_of, line_in, used = np.zeros(lines, np.int64), np.full(slots, -1), np.full(slots, -2)
            resident = next(size for size in (span, operands, 0) if size <= level.size)
            sets, warm = slots // level.ways, np.arange(-(-resident // memory.line))
            slot_of[warm] = taken = warm % sets * level.ways + warm // sets
            line_in[taken], used[taken] = warm, -1
            self._arrays += [slot_of, line_in, used]

    def run(self, events: np.ndarray) -> np.ndarray:
        """The cycles spent waiting during `events`, and the lines that passed to or from main memory."""
        results = [_Register.WAITED, _Register.MISSES]
        self._registers[results] = 0
        self._registers[_Register.EVENTS] = len(events)
        self._run(self._registers, events, *self._arrays)
        return self._registers[results] / (TICKS, 1)

    def drain(self) -> float:
        """The cycles until the queued transfers are done."""
        return max(0, int(self._registers[_Register.LINK_FREE :].max() - self._registers[_Register.NOW])) / TICKS


@cache
def _compiled(memory: Memory) -> Compiled:
    return Compiled(partial(_define, memory), 5 + 3 * len(memory.caches))


def _define(memory: Memory, state: Array, events: Array, sites: Array, *arrays: Array) -> None:
    machine = _Machine(memory, state, *arrays)
    zero = state[_Register.EVENTS] * 0
    with repeat(zero, state[_Register.EVENTS]) as index:
        record = (events[index] & (1 << SITE_BITS) - 1) * len(Site._fields)
        kind, size, rows, stride, start, end, ticks = (sites[record + field] for field in range(len(Site._fields)))
        with repeat(zero, rows) as row:
            state[_Register.NOW] += ticks
            state[_Register.BUSY] += ticks
            address = start + (events[index] >> SITE_BITS) + row * stride
            first, stop = address.max(start), (address + size).min(end).max(start)
            with repeat(first // memory.line, (stop + memory.line - 1) // memory.line) as line:
                machine.touch(line, kind)


class _Machine:
    def __init__(self, memory: Memory, state: Array, arrival: Array, streams: Array, *tables: Array) -> None:
        self.memory, self.state, self.arrival, self.streams, self.tables = memory, state, arrival, streams, tables

    def touch(self, line: Int, kind: Int) -> None:
        state = self.state
        state[_Register.CLOCK] += 1
        self._look_up(0, line, kind)
        with when(kind.equals(_LOAD)):
            self._wait_until(self.arrival[line] - self.memory.hidden * TICKS)

    def _look_up(self, depth: int, line: Int, kind: Int) -> None:
        state, level = self.state, self.memory.caches[depth]
        slot_of, line_in, used = self.tables[3 * depth : 3 * depth + 3]
        with when(line_in[slot_of[line]].differs(line)):
            if depth == 0:
                self._ask(line, kind)
            slot_of[line] = self._victim(level, line, used)
            line_in[slot_of[line]] = line
            self._transfer(depth, line, kind)
            if depth + 1 < len(self.memory.caches):
                self._look_up(depth + 1, line, kind)
            else:
                state[_Register.MISSES] += 1
        used[slot_of[line]] = state[_Register.CLOCK]

    def _ask(self, line: Int, kind: Int) -> None:
        """Settles when a missing line was asked for, which may be before the access."""
        state, memory = self.state, self.memory
        state[_Register.ASKED] = state[_Register.NOW]
        self.arrival[line] = 0
        with when(kind.equals(_LOAD)):
            state[_Register.FORESEEN] = 0
            if memory.streams:
                self._follow_streams(line)
            with when(state[_Register.FORESEEN].equals(0)):
                self._overlap()

    def _overlap(self) -> None:
        """While a core waits for one miss it runs a little ahead, and asks for the lines that it finds missing."""
        state, memory = self.state, self.memory
        ahead = state[_Register.BUSY] - state[_Register.GROUP_BUSY]
        with when((ahead > memory.window * TICKS) | (state[_Register.GROUP_SIZE] >= memory.overlap)):
            state[_Register.GROUP_START], state[_Register.GROUP_BUSY] = state[_Register.NOW], state[_Register.BUSY]
            state[_Register.GROUP_SIZE] = 0
        state[_Register.GROUP_SIZE] += 1
        state[_Register.ASKED] = state[_Register.GROUP_START] + state[_Register.BUSY] - state[_Register.GROUP_BUSY]

    def _follow_streams(self, line: Int) -> None:
        state, streams = self.state, self.streams
        with repeat(line * 0, line * 0 + self.memory.streams) as stream:
            ahead = line - streams[stream]
            with when((ahead > 0) & (ahead <= _STREAM_REACH)):
                streams[stream], state[_Register.FORESEEN] = line, 1
                state[_Register.ASKED] = state[_Register.NOW] - self.memory.backlog * TICKS
        with when(state[_Register.FORESEEN].equals(0)):
            streams[state[_Register.NEXT_STREAM]] = line
            state[_Register.NEXT_STREAM] = (state[_Register.NEXT_STREAM] + 1) % self.memory.streams

    def _victim(self, level: Cache, line: Int, used: Array) -> Int:
        state = self.state
        first = state[_Register.VICTIM] = line % (level.size // self.memory.line // level.ways) * level.ways
        with repeat(first + 1, first + level.ways) as slot, when(used[slot] < used[state[_Register.VICTIM]]):
            state[_Register.VICTIM] = slot
        return state[_Register.VICTIM]

    def _transfer(self, depth: int, line: Int, kind: Int) -> None:
        state, link = self.state, self.memory.caches[depth].beyond
        asked, turn = state[_Register.ASKED], state[_Register.LINK_FREE + depth]
        done = turn.max(asked) + round(self.memory.line * TICKS / link.bytes_per_cycle)
        state[_Register.LINK_FREE + depth] = done
        with when(kind.differs(_STORE)):
            self.arrival[line] = self.arrival[line].max(done).max(asked + link.latency * TICKS)
        with when(kind.differs(_LOAD)):
            self._wait_until(turn - self.memory.backlog * TICKS)

    def _wait_until(self, time: Int) -> None:
        wait = (time - self.state[_Register.NOW]).max(0)
        self.state[_Register.NOW] += wait
        self.state[_Register.WAITED] += wait
