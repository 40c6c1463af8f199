"""What every strategy does: ask and tell, defaults first, and no schedule twice. Also the two yardsticks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from math import inf
from random import Random

from workbench.compiler.code import Estimate
from workbench.compiler.schedule import Schedule
from workbench.log.row import Row
from workbench.search.region import Region
from workbench.search.shortlist import Candidate, Point, Shortlist
from workbench.targets.paths import Path


@dataclass(frozen=True)
class Setting:
    regions: Mapping[Path, Region]
    seed: str
    relatives: Sequence[Row] = ()  # Winners for other shapes, the most alike first.


class Strategy(ABC):
    patience: float = 48  # Refused or duplicate candidates in a row, after which the space is taken to be used up.

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.regions = dict(sorted(setting.regions.items(), reverse=True))  # The newest instruction set first.
        self.rng = Random(setting.seed)
        self.taken: set[Point] = set()  # Tried, refused, or on a shortlist that is out.
        self.told: set[Point] = set()
        self._starts = self.starts()

    def ask(self) -> Shortlist | None:
        """What to try next, or None if there is nothing until more has been told."""
        shortlist = self.first_untaken(self._starts) or self.propose()
        if shortlist:
            self.taken.update(candidate.point for candidate in shortlist.candidates)
        return shortlist

    def tell(self, point: Point, row: Row | None) -> None:
        """`point` gave `row`, or the same machine code as `row`; or the compiler refused it."""
        self.taken.add(point)
        self.told.add(point)

    def screened(self, shortlist: Shortlist, estimates: Mapping[Point, Estimate]) -> None:
        """`shortlist` is back. Those of its candidates that are not told were passed over, and are free again."""
        self.taken -= {candidate.point for candidate in shortlist.candidates} - self.told

    def starts(self) -> Iterator[Candidate]:
        return (Candidate(Point(path, region.nearest({})), "default") for path, region in self.regions.items())

    @abstractmethod
    def propose(self) -> Shortlist | None: ...

    def first_untaken(self, candidates: Iterator[Candidate]) -> Shortlist | None:
        return next((Shortlist((each,)) for each in candidates if each.point not in self.taken), None)

    def in_turn(self, schedules: Mapping[Path, Iterable[Schedule]], origin: str) -> Iterator[Candidate]:
        """One schedule from each path, then another from each, and so on."""
        for group in zip_longest(*schedules.values()):
            for path, schedule in zip(schedules, group, strict=True):
                if schedule is not None:
                    yield Candidate(Point(path, schedule), origin)


class Exhaustive(Strategy):
    """Every schedule, in order."""

    patience = inf

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._rest = self.in_turn(
            {path: map(own.at, range(own.size)) for path, own in self.regions.items()}, "exhaustive"
        )

    def propose(self) -> Shortlist | None:
        return self.first_untaken(self._rest)


class RandomSearch(Strategy):
    """Schedules drawn evenly, without replacement."""

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._rest = self.in_turn({path: self._draws(region) for path, region in self.regions.items()}, "random")

    def propose(self) -> Shortlist | None:
        return self.first_untaken(self._rest)

    def _draws(self, region: Region) -> Iterator[Schedule]:
        """A shuffle of the whole region that keeps only the places it has disturbed."""
        size, moved = region.size, dict[int, int]()
        for done in range(size):
            place = self.rng.randrange(done, size)
            yield region.at(moved.get(place, place))
            moved[place] = moved.pop(done, done)
