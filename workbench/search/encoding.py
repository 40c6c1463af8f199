"""Points as rows of integers, so that hundreds can be drawn and scored at once."""

from collections.abc import Iterable, Mapping

import numpy as np

from workbench.compiler.schedule import Value
from workbench.search.region import Region, is_number
from workbench.search.shortlist import Point
from workbench.targets.paths import Path

_PATH = ""  # The path is one more choice, under a name that no other has.


class Encoding:
    """Each value of each choice has a slot, as has the choice's absence. A point's code lists its slots."""

    def __init__(self, regions: Mapping[Path, Region]) -> None:
        self._regions = regions
        offered: dict[str, dict[Value, None]] = {_PATH: {str(path.name): None for path in regions}}
        for region in regions.values():
            for name, values in region.choices.items():
                offered.setdefault(name, {}).update(dict.fromkeys(values))
        self.names = list(offered)
        slots = [(name, value) for name, values in offered.items() for value in (*values, None)]
        self._slots = {slot: number for number, slot in enumerate(slots)}
        self._values = [value for _, value in slots]
        self.size = len(slots)
        self.choice_of = np.array([self.names.index(name) for name, _ in slots])
        #: Inner products of slots, such that a change of value is about 1 away. A step between numbers is nearer.
        self.likeness = np.zeros((self.size, self.size))
        for name, own in offered.items():
            places = self.slots(name, own)
            self.likeness[np.ix_(places, places)] = _likeness(list(own))

    def slots(self, name: str, values: Iterable[Value]) -> list[int]:
        return [self._slots[name, value] for value in values]

    def code(self, point: Point) -> np.ndarray:
        given = {_PATH: point.path.name, **point.schedule}
        return np.array([self._slots.get((name, given.get(name)), self._slots[name, None]) for name in self.names])

    def point(self, path: Path, code: np.ndarray) -> Point:
        region = self._regions[path]
        chosen = {name: self._values[slot] for name, slot in zip(self.names, code, strict=True)}
        return Point(path, region.nearest({name: value for name, value in chosen.items() if value is not None}))

    def indicators(self, codes: np.ndarray) -> np.ndarray:
        """A row for each code, with 1 in the slots that it lists."""
        rows = np.zeros((len(codes), self.size))
        np.put_along_axis(rows, codes, 1, axis=1)
        return rows


def _likeness(values: list[Value]) -> np.ndarray:
    count = len(values)
    if count <= 2 or not all(map(is_number, values)):
        return np.eye(count) / 2
    ranks = np.argsort(np.argsort(values))
    distances = 0.3 * (1 - np.eye(count)) + 1.4 * np.abs(ranks[:, None] - ranks) / (count - 1)
    means = distances.mean(0)
    return (means[:, None] + means - means.mean() - distances) / 2
