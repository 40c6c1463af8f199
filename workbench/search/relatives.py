"""Finding the log's most similar workloads, whose winners make warm starts."""

from collections import defaultdict
from collections.abc import Iterable
from math import log1p

from workbench.log.row import Row
from workbench.search.winner import cost, winner


def nearest_winners(rows: Iterable[Row], params: str) -> list[Row]:
    """The best row of each search among `rows`, which are of one kernel and target, with the nearest shapes first."""
    searches: defaultdict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in rows:
        if row.ok:
            searches[row.workload, row.source, row.toolchain].append(row)
    return sorted(map(winner, searches.values()), key=lambda row: (_distance(row.params, params), cost(row)))


def _distance(one: str, other: str) -> float:
    total = 0.0
    for ours, theirs in zip(one.split(","), other.split(","), strict=False):
        a, b = ours.rpartition("=")[2], theirs.rpartition("=")[2]
        total += abs(log1p(int(a)) - log1p(int(b))) if a.isdecimal() and b.isdecimal() else a != b
    return total
