"""One reduction for every spelling of it: nested in others, or written out term by term in Python."""

from collections import defaultdict
from math import prod

import numpy as np

from workbench.compiler.algebra import indices, reductions
from workbench.compiler.algebra.chains import Chain, rewrite_chains
from workbench.language import canonical as c
from workbench.language.graph import Node, axis, walk

_FEWEST = 5
_FEWEST_WEIGHTED = 33  # Fewer numbers do better as the immediates of a stencil.

Steps = list[tuple[int, np.ndarray]]  # For each axis, outermost first: its extent, and how far it moves each index.


def rolled(body: Node) -> Node:
    return c.rewrite([rewrite_chains(c.rewrite([body], _merged)[0], _roll, floats=True)], _merged)[0]


def _merged(node: Node) -> Node:
    if node.op != "reduce" or (inner := node.args[0]).op != "reduce" or inner.attr != node.attr:
        return node
    axes = (*node.args[1:], *inner.args[1:])
    return c.reduction(node.attr, inner.args[0], axes) if len(set(axes)) == len(axes) else node


def _roll(chain: Chain) -> Node | None:
    alike: dict[int, c.Terms] = defaultdict(list)
    for term, scale in chain.terms:
        alike[term.form].append((term, scale))
    terms = [term for own in alike.values() for term in _as_reduction(chain.op, own) or own]
    return chain.joined(terms, chain.constant) if len(terms) < len(chain.terms) else None


def _as_reduction(op: str, terms: c.Terms) -> c.Terms | None:
    """One term for them all, if their reads cover a box of places, and a stencil's passes would not do better."""
    weighted = len({scale for _, scale in terms}) > 1
    fewest = _FEWEST_WEIGHTED if weighted else 2 if terms[0][0].op == "reduce" else _FEWEST
    if len(terms) < fewest or (weighted and terms[0][0].is_float):
        return None
    places = {term: _place(term) for term, _ in terms}
    terms = sorted(terms, key=lambda term: places[term[0]])
    steps = len(set(map(len, places.values()))) == 1 and _box([places[term] for term, _ in terms])
    if not steps or (weighted and len(steps) > 1):  # As a table, the taps of a stencil would lose its passes.
        return None
    axes = [axis(f"term{len(terms)}.{k}", extent) for k, (extent, _) in enumerate(steps)]
    moves = iter(c.linear(zip(axes, map(int, row), strict=True)) for row in np.transpose([step for _, step in steps]))
    moved = {node: indices.read(node.attr, [c.add(i, next(moves)) for i in node.args]) for node in _reads(terms[0][0])}
    body = c.replace(terms[0][0], moved)
    if reductions.written_out(body, axes) != [term for term, _ in terms]:
        return None
    if weighted:
        body = c.mul(body, indices.read(indices.constant([scale for _, scale in terms]), axes))
    whole = _merged(c.reduction(op, body, axes))
    return [(whole, 1 if weighted else terms[0][1])] if reductions.unroll_stencils(whole) is whole else None


def _reads(term: Node) -> list[Node]:
    return [node for node in walk([term]) if indices.is_plain_read(node)]


def _place(term: Node) -> list[int]:
    return [c.terms_of(index)[1] for node in _reads(term) for index in node.args]


def _box(places: list[list[int]]) -> Steps | None:
    """Guesses from the first rows of sorted places."""
    points, steps = np.array(places), []
    while len(points) > 1:
        step = points[1] - points[0]
        extent = 1 + int(np.cumprod((np.diff(points, axis=0) == step).all(axis=1)).sum())
        steps.append((extent, step))
        points = points[::extent]
    return steps[::-1] if prod(extent for extent, _ in steps) == len(places) else None
