"""What every pipeline model offers."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np


class Pipeline(Protocol):
    """Made from a program's steps, which its methods name by position."""

    name: str
    context: int  # Steps after which the past no longer matters.
    budget: int  # Steps that it can time without holding up a search.

    def time(self, stream: Sequence[int]) -> np.ndarray:
        """A row for each step of `stream`: the cycles that it adds, and those of them in which nothing issues."""

    def work(self) -> list[Mapping[str, float]]:
        """For each step, the cycles for which it keeps each resource full."""

    def stack_accesses(self) -> list[tuple[int, int]]:
        """For each step, how many vector and scalar registers it moves to or from the stack."""
