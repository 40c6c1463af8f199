"""Which rows of a stencil's taps are multiples of one another, and so can share one pass."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from math import gcd
from typing import Any

import numpy as np

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.chains import Chain, rewrite_chains
from workbench.compiler.algebra.taps import as_tap
from workbench.language import canonical as c
from workbench.language.graph import Node

_GAIN = 0.9  # A split must leave no more of the work.
_ROUNDING = 2.0**-24
_ALIKE = 16  # Roundings within which two rows are worth a closer look.


def split_off_products(body: Node, down: Node, across: Node) -> Node:
    """Writes taps that are nearly an outer product as that product and the rest: an unsharp mask has a blur in it."""
    return rewrite_chains(body, partial(_split_off_product, down, across))


def _split_off_product(down: Node, across: Node, chain: Chain) -> Node | None:
    grids: dict[tuple[Node, ...], dict[tuple[int, int], int]] = defaultdict(dict)
    for term, scale in chain.terms if chain.op == "add" else ():
        if (column := as_tap(term, across)) and (row := as_tap(column.function, down)):
            (y, i), (x, j) = indices.split_constant(row.index), indices.split_constant(column.index)
            grids[row.function, row.own, column.own, y, x][i, j] = scale
    moved: c.Terms = []
    for (function, own_y, own_x, y, x), grid in grids.items():
        rows, columns = (sorted(set(offsets)) for offsets in zip(*grid, strict=True))
        part = _separable_part(np.array([[grid.get((i, j), 0) for j in columns] for i in rows], object))
        if part is not None:
            factor = gcd(*part.flat) * (1 if part.sum() >= 0 else -1)
            terms = (c.substitute(function, {own_y: c.add(y, i), own_x: c.add(x, j)}) for i in rows for j in columns)
            product = c.linear(zip(terms, (part // factor).flat, strict=True))
            moved += [(c.hold(product), factor), (product, -factor)]
    return chain.joined([*chain.terms, *moved], chain.constant) if moved else None


def through(taps: np.ndarray, pivot: int) -> tuple[np.ndarray, np.ndarray]:
    """The column and the row that cross at one of the taps that are not zero, with no factor in both."""
    row, column = np.argwhere(taps)[pivot]
    across = taps[row] // gcd(*taps[row])
    return taps[:, column] // across[column], across


def _separable_part(taps: np.ndarray) -> np.ndarray | None:
    parts = (np.outer(*through(taps, pivot)) for pivot in (0, -1))
    work, best = min(((_work(part) + _work(taps - part), part) for part in parts), key=lambda pair: pair[0])
    return best if work <= _GAIN * _work(taps) else None


def _work(taps: np.ndarray) -> int:
    """The terms of each distinct first pass, and of the second."""
    rows = [row // (gcd(*row) * np.sign(row[row != 0][0])) for row in taps if row.any()]
    return len(rows) + sum(count for row in set(map(tuple, rows)) if (count := int(np.count_nonzero(row))) > 1)


def factored(rows: Sequence[c.Terms]) -> list[tuple[c.Terms, Any]]:
    """Each row as terms and a factor. Rows that are multiples of one another get the same terms."""
    found: dict[int, tuple[Sequence[Any], Any]] = {}
    alike: dict[tuple[Node, ...], dict[int, Sequence[float]]] = defaultdict(dict)
    for k, row in enumerate(rows):
        functions, taps = zip(*row, strict=True)
        if len(taps) == 1:
            found[k] = [1], taps[0]
        elif functions[0].is_float:
            alike[functions][k] = taps
        else:
            factor = gcd(*taps) * (1 if taps[-1] > 0 else -1)
            found[k] = [tap // factor for tap in taps], factor
    for own in alike.values():
        found.update(zip(own, common_rows(list(own.values())), strict=True))
    return [(list(zip((term for term, _ in row), found[k][0], strict=True)), found[k][1]) for k, row in enumerate(rows)]


def common_rows(rows: Sequence[Sequence[float]]) -> list[tuple[Sequence[float], float]]:
    """Each row of float taps as a row that others share, and a factor.

    A sum of n terms may be off by 2n roundings, of which the oracle may use half. Two passes round less often than
    one, and a factor may be inexact by what that saves.
    """
    found: list[tuple[Sequence[float], float]] = [(row, 1) for row in rows]
    multiples: dict[int, list[int]] = defaultdict(list)
    for k in sorted(range(len(rows)), key=lambda k: (-sum(abs(tap) == 1 for tap in rows[k]), -abs(rows[k][0]))):
        first = next((first for first in multiples if _fit(rows[k], rows[first])[1] < _ALIKE), k)
        multiples[first].append(k)
    for first, members in multiples.items():
        fits = {k: _fit(rows[k], rows[first]) for k in members}
        if all(error < (len(members) - 1) * (len(rows[first]) - 1) - 1 or not error for _, error in fits.values()):
            for k, (factor, _) in fits.items():
                found[k] = (rows[first], factor)
    return found


def _fit(row: Sequence[float], other: Sequence[float]) -> tuple[float, float]:
    """The float32 by which `other` comes nearest to `row`, and by how many roundings it misses."""
    with np.errstate(all="ignore"):
        ratios = np.divide(row, other)
        factor = float(np.float32((ratios.min() + ratios.max()) / 2))
        return factor, float(np.abs(factor / ratios - 1).max() / _ROUNDING)
