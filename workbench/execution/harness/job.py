"""A job: steps for the harness to follow, on one block of memory that Python lays out."""

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

PAGE = 1 << 16  # The largest page size of any system that runs jobs.
NULL = -1  # The address that stands for a null pointer.
STACK_WINDOW = 1 << 16  # How much of the stack below the harness a job can reach.


class Step(IntEnum):
    """On the wire a step is four 64-bit words: its number and up to three operands."""

    END = 0
    MAP = 1  # size
    PROTECT = 2  # address, size, access
    FILL = 3  # address, size, word
    LOAD = 4  # address, size; the bytes follow
    SEND = 5  # address, size
    ARGUMENT = 6  # position, address
    CALL = 7  # function, clock, least ticks
    FILL_STACK = 8  # as FILL and SEND, with addresses from the stack pointer
    SEND_STACK = 9
    PIN = 10  # core
    ALARM = 11  # seconds
    SEND_STATIC = 12  # as SEND, with an address in the executable


class Protection(IntEnum):
    NONE = 0
    READ = 1
    WRITE = 3


class Clock(IntEnum):
    TIME = 0  # Nanoseconds, or in Hexagon's simulator processor cycles.
    PACKETS = 1  # The rest are QEMU's Hexagon counters.
    INSTRUCTIONS = 2
    VECTOR_INSTRUCTIONS = 3


class Called(NamedTuple):
    """The harness's answer to a call."""

    status: int
    repeats: int
    ticks: int

    @staticmethod
    def parse(answer: bytes | memoryview) -> Called:
        return Called(*_CALLED.unpack(answer))


_STEP, _CALLED = struct.Struct("<4q"), struct.Struct("<3q")


class Job:
    """Each step that gets an answer returns the slice of the harness's reply that will hold it."""

    def __init__(self, timed: bool = False) -> None:
        self.timed = timed  # Whether its clock readings matter, and it must not be disturbed.
        self.reservations = 0
        self._parts: list[bytes | memoryview] = []
        self._calls: list[tuple[int, str]] = []
        self._memory = PAGE
        self.reply_size = 0

    def reserve(self, size: int) -> range:
        """Whole pages for `size` bytes, between two pages that fault."""
        pages = range(self._memory, self._memory + whole_pages(size))
        self._memory = pages.stop + PAGE
        self.reservations += 1
        self.protect(pages, Protection.WRITE)
        return pages

    def protect(self, pages: range, protection: Protection) -> None:
        if pages:  # QEMU for Hexagon refuses an empty range.
            self._add(Step.PROTECT, pages.start, len(pages), protection)

    def fill(self, span: range, byte: int, on_stack: bool = False) -> None:
        """Sets every byte of `span`, whose ends are multiples of 8."""
        word = int.from_bytes(bytes([byte]) * 8, signed=True)
        self._add(Step.FILL_STACK if on_stack else Step.FILL, span.start, len(span), word)

    def load(self, address: int, data: bytes | memoryview) -> None:
        self._add(Step.LOAD, address, len(data))
        self._parts.append(data)

    def send(self, span: range, on_stack: bool = False) -> slice:
        self._add(Step.SEND_STACK if on_stack else Step.SEND, span.start, len(span))
        return self._answer(len(span))

    def send_static(self, span: range) -> slice:
        self._add(Step.SEND_STATIC, span.start, len(span))
        return self._answer(len(span))

    def call(
        self, function: int, addresses: Sequence[int], purpose: str, clock: Clock = Clock.TIME, least_ticks: int = 0
    ) -> slice:
        """Calls the program's `function`th symbol, in a batch that doubles until it takes `least_ticks`."""
        for position, address in enumerate(addresses):
            self._add(Step.ARGUMENT, position, address)
        self._add(Step.CALL, function, clock, least_ticks)
        self._calls.append((self.reply_size, purpose))
        return self._answer(_CALLED.size)

    def purpose_at(self, replied: int) -> str | None:
        """The call that was under way if the reply stopped after `replied` bytes."""
        return next((purpose for start, purpose in self._calls if start == replied), None)

    def encode(self, core: int | None = None, seconds: int = 0) -> list[bytes | memoryview]:
        """The harness's input. It is pinned to `core`, and ends itself after `seconds` unless that is 0."""
        opening = [(Step.ALARM, seconds), (Step.MAP, self._memory), *([] if core is None else [(Step.PIN, core)])]
        return [*(_STEP.pack(*step, 0, 0) for step in opening), *self._parts, _STEP.pack(Step.END, 0, 0, 0)]

    def _add(self, step: Step, first: int, second: int, third: int = 0) -> None:
        self._parts.append(_STEP.pack(step, first, second, third))

    def _answer(self, size: int) -> slice:
        self.reply_size += size
        return slice(self.reply_size - size, self.reply_size)


def whole_pages(size: int) -> int:
    return -(-size // PAGE) * PAGE
