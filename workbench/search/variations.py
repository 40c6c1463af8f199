"""The schedules near some good ones, from which the next trial is picked."""

from math import log2

import numpy as np

from workbench.search.encoding import Encoding
from workbench.search.region import Region, is_number

_DRAWS = 600
_STEP = 0.6  # How often a number moves to the next value, and not to any other.
_CHANGES = (1, 1, 2, 2, 3, 4)
_MIXED = 0.25  # The share that start as a mix of two parents.
_FAVOUR = 0.6  # How often a parent is drawn, against the one ranked before it.


class Variations:
    def __init__(self, encoding: Encoding, region: Region) -> None:
        self._moves = np.zeros((encoding.size, encoding.size))  # The odds of each slot that may follow a slot.
        odds = np.zeros(len(encoding.names))
        for name, values in region.choices.items():
            slots = encoding.slots(name, values)
            odds[encoding.names.index(name)] = log2(len(slots))  # A choice with many values is changed more often.
            if len(slots) > 1:
                steps = np.abs(np.subtract.outer(*[np.arange(len(slots))] * 2))
                near = _STEP * all(map(is_number, values))
                self._moves[np.ix_(slots, slots)] = near * _shares(steps == 1) + (1 - near) * _shares(steps > 0)
        self._odds = odds / odds.sum() if odds.any() else None

    def around(self, parents: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Distinct codes, and the place of each one's parent among `parents`, which come best first."""
        odds = _shares(_FAVOUR ** np.arange(len(parents)))
        own, mates = rng.choice(len(parents), (2, _DRAWS), p=odds)
        mixed = rng.random(_DRAWS) < _MIXED
        from_mate = mixed[:, None] & (rng.random((_DRAWS, parents.shape[1])) < 0.5)
        codes = np.where(from_mate, parents[mates], parents[own])
        changes = rng.choice(_CHANGES, _DRAWS) - mixed
        for made in range(0 if self._odds is None else max(_CHANGES)):
            rows = np.flatnonzero(changes > made)
            columns = rng.choice(parents.shape[1], len(rows), p=self._odds)
            bounds = self._moves.cumsum(1)[codes[rows, columns]]
            codes[rows, columns] = (bounds > rng.random((len(rows), 1)) * bounds[:, -1:]).argmax(1)
        kept = list({code.tobytes(): at for at, code in enumerate(codes)}.values())
        return codes[kept], own[kept]


def _shares(odds: np.ndarray) -> np.ndarray:
    return odds / odds.sum(-1, keepdims=True)
