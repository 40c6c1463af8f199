"""How a search's trials and paths stand, and which path gets the next trial."""

from collections.abc import Iterable
from random import Random
from typing import NamedTuple

from workbench.log.row import Row
from workbench.search.shortlist import Point
from workbench.search.winner import shortfall, winner
from workbench.targets.paths import Path

_CLOSE = 0.3  # The shortfall within which a path may yet win.
_CLOSE_TURNS = 5  # One trial in this many goes to such a path,
_DISTANT_TURNS = 10  # and one in this many to any path that is behind.


class Trial(NamedTuple):
    point: Point
    row: Row


def best_first(trials: list[Trial]) -> list[Trial]:
    if not trials:
        return []
    best = winner([row for _, row in trials])
    return sorted(trials, key=lambda trial: shortfall(trial.row, best))


def paths_in_turn(paths: Iterable[Path], ranked: list[Trial], turn: int, rng: Random) -> list[Path]:
    """The path that leads, after another if its turn has come."""
    order = list(dict.fromkeys([*(trial.point.path for trial in ranked), *paths]))
    due = [path for path in order[1:] if turn % (_CLOSE_TURNS if _may_win(path, ranked) else _DISTANT_TURNS) == 0]
    return [*rng.sample(due, min(1, len(due))), *order[:1]]


def mirrors(path: Path, ranked: list[Trial]) -> bool:
    """Whether `path` has given only the leading path's code, as where a kernel has no use for newer instructions."""
    leading = {row.binary for point, row in ranked if point.path == ranked[0].point.path != path}
    own = {row.binary for point, row in ranked if point.path == path}
    return bool(own) and own <= leading


def _may_win(path: Path, ranked: list[Trial]) -> bool:
    is_close = any(point.path == path and shortfall(row, ranked[0].row) < _CLOSE for point, row in ranked)
    return is_close and not mirrors(path, ranked)
