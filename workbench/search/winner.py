"""The winner rule on rows, and how far from winning the others are."""

from collections.abc import Collection
from math import log

from workbench.log.row import Row

TIE = 1.02  # Variants within this factor of the least cycles are told apart by the core's own work.


def winner(rows: Collection[Row]) -> Row:
    """The best of some valid, comparable rows."""
    least = min(map(cost, rows))
    return min((row for row in rows if cost(row) <= TIE * least), key=lambda row: (work(row), cost(row)))


def shortfall(row: Row, best: Row) -> float:
    """The log of the factor by which `row` is behind `best`, in whichever of its two figures is further behind."""
    return log(max(cost(row) / cost(best), work(row) / work(best)))


def cost(row: Row) -> float:
    return row.seconds or row.cycles or 1


def work(row: Row) -> float:
    return row.packets or row.issue_cycles or cost(row)
