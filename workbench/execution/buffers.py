"""Where a job puts each array: against a page that faults, with canaries on the other side."""

from dataclasses import dataclass

from workbench.execution.failures import WrongResult
from workbench.execution.harness.job import NULL, Job

_CANARY_BYTES = 1 << 12
_STAGGER = 640  # An odd number of the widest vectors.


@dataclass(frozen=True)
class Placement:
    at_end: bool = False  # Whether arrays end against the faulting page, or start against it.
    skew: int = 0  # Bytes past a vector boundary at which arrays start, rounded up to whole elements.
    staggered: bool = False  # Whether each starts at its own offset in a page, lest all share the same cache sets.
    poison: int = 0xA5  # What memory holds before the code writes to it.


@dataclass(frozen=True)
class Buffer:
    name: str
    pages: range
    span: range
    poison: int

    @staticmethod
    def place(job: Job, name: str, size: int, alignment: int, placement: Placement, skew: int = 0) -> Buffer:
        skew += placement.staggered * (job.reservations % 8) * _STAGGER
        pages = job.reserve(size + skew)
        start = (pages.stop - size) // alignment * alignment if placement.at_end and not skew else pages.start + skew
        return Buffer(name, pages, range(start, start + size), placement.poison)

    @property
    def address(self) -> int:
        return self.span.start if self.span else NULL

    @property
    def watched(self) -> range:
        """The buffer with its canaries."""
        start, stop = (self.span.start - _CANARY_BYTES) & -8, (self.span.stop + _CANARY_BYTES) & -8
        return range(max(start, self.pages.start), min(stop, self.pages.stop))

    def contents(self, watched: memoryview) -> memoryview:
        """The buffer's part of its `watched` bytes, provided that the canaries are whole."""
        start = self.span.start - self.watched.start
        stop = start + len(self.span)
        poison = bytes([self.poison])
        if spoilt := len(bytes(watched[:start]).lstrip(poison)):
            raise WrongResult(f"The code wrote {spoilt} bytes before the start of {self.name}.")
        if spoilt := len(bytes(watched[stop:]).rstrip(poison)):
            raise WrongResult(f"The code wrote {spoilt} bytes past the end of {self.name}.")
        return watched[start:stop]
