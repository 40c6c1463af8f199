"""Factors that leave a sum's inner axes: a group's scale, or the vertical taps of a separable filter."""

from collections.abc import Mapping
from functools import partial, reduce
from math import prod

import numpy as np

from workbench.compiler.algebra import indices, ranks, reductions
from workbench.compiler.algebra.taps import as_tap, border_of
from workbench.language import canonical as c
from workbench.language.graph import Node, Tensor, walk


def hoist_factors(node: Node) -> Node:
    if node.op != "reduce" or node.attr != "add" or node.is_float:
        return node
    factors, axes = _in_groups(_factors(node.args[0]), node.args[1:])
    if reductions.unroll_stencils(node).op == "reduce":
        factors = [part for factor in factors for part in _as_outer_product(factor, axes)]
    elif sum(factor.roles != {"constant"} for factor in factors) < 2:
        return node  # Written out, constant taps separate by themselves.
    if len(factors) < 3:  # A dot product takes two whole.
        return node

    def left_inside(factor: Node) -> list[Node]:
        return [index for index in axes if index not in factor.axes]

    def gain(factor: Node) -> tuple[int, int]:
        return prod(index.extent for index in left_inside(factor)), max(map(axes.index, left_inside(factor)), default=0)

    inner = left_inside(max(factors, key=gain))
    inside, outside = ([f for f in factors if f.axes.isdisjoint(inner) == free] for free in (False, True))
    if not inside:
        return node
    total = reduce(c.mul, outside, hoist_factors(c.reduction("add", reduce(c.mul, inside), inner)))
    return c.known_as(c.reduction("add", total, (index for index in axes if index not in inner)), node)


def _in_groups(factors: list[Node], axes: tuple[Node, ...]) -> tuple[list[Node], tuple[Node, ...]]:
    """Splits an axis `k` in two where a factor changes only with `k // size`."""
    for whole, group, member, place in reductions.divided_axes(factors, axes):
        split = c.substitute_all(factors, {whole: place})
        if any(group in factor.axes and member not in factor.axes for factor in split):
            return split, tuple(part for index in axes for part in ((group, member) if index is whole else [index]))
    return factors, axes


def _as_outer_product(factor: Node, axes: tuple[Node, ...]) -> list[Node]:
    """A constant table of taps as a column and a row, if it is their product."""
    if factor.op == "read" and factor.attr.data is not None and len(factor.args) == 2 and factor.axes <= set(axes):
        taps = factor.attr.data.astype(object)
        if taps.any() and (np.outer(*(parts := ranks.through(taps, 0))) == taps).all():
            return [indices.read(indices.constant(part), [i]) for part, i in zip(parts, factor.args, strict=True)]
    return [factor]


def _factors(node: Node, depth: int = 4) -> list[Node]:
    """A square stays whole. `depth` bounds the list, which shared products could double at every level."""
    is_product = node.op == "mul" and node.args[0] is not node.args[1] and depth
    return [factor for arg in node.args for factor in _factors(arg, depth - 1)] if is_product else [node]


def with_first_passes(bodies: Mapping[Tensor, Node]) -> dict[Tensor, Node]:
    """`bodies`, each after tensors for those of its inner sums that neighbouring elements have in common."""
    found: dict[Tensor, Node] = {}
    for tensor, body in bodies.items():
        found[tensor] = c.rewrite([body], partial(_share_inner_sums, tensor.axes, found))[0]
    return found


def _share_inner_sums(axes: tuple[Node, ...], found: dict[Tensor, Node], node: Node) -> Node:
    if node.op != "reduce":
        return node
    forms = {}
    for inner in (each for each in walk(node.args[:1], lambda each: each.op != "reduce") if each.op == "reduce"):
        steps = inner.axes - set(axes)
        taps = ((along, as_tap(inner, step, along)) for step in steps if len(steps) == 1 for along in axes)
        for along, tap in taps:
            if not tap or abs(indices.stride_along(tap.index, along) or 0) >= min(step.extent for step in steps):
                continue
            if (border := border_of(tap.function, tap.own, tap.border)) is not None or tap.border is None:
                own = tuple(tap.own if index is along else index for index in axes if index in inner.axes)
                first = indices.intermediate(f"first{len(found)}", own, tap.function, border=border)
                found[first] = tap.function
                forms[inner] = indices.read(first, (tap.index if index is tap.own else index for index in own))
    return c.replace(node, forms)
