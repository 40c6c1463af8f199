"""Reductions over the pixels of an image with few channels, which take enough pixels at once to fill whole vectors."""

from collections.abc import Mapping
from math import gcd

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.lanes import is_fixed
from workbench.compiler.algebra.reductions import in_memory_order, input_strides
from workbench.language import canonical as c
from workbench.language.graph import Node, Tensor, axis, walk

_FEWEST_STEPS = 8  # With fewer, joining the pixels afterwards costs more than is saved.


def fill_lanes(bodies: Mapping[Tensor, Node], lanes: int) -> dict[Tensor, Node]:
    """`bodies`, each after any tensor of partial results that it now reduces."""
    filled: dict[Tensor, Node] = {}
    for tensor, body in bodies.items():
        moved = {}
        for node in walk([body], lambda node: node.op != "reduce"):
            reduces = node.op == "reduce" and tensor.axes and not is_fixed(node)
            if reduces and (found := _in_two_steps(node, tensor.axes, lanes)):
                partial, moved[node] = found
                filled[partial] = partial.definition
        filled[tensor] = c.replace(body, moved)
    return filled


def _in_two_steps(node: Node, axes: tuple[Node, ...], lanes: int) -> tuple[Tensor, Node] | None:
    (*outer, channel), (body, (*slow, along)) = axes, in_memory_order(node)
    span = lanes // gcd(lanes, channel.extent)
    steps, left = divmod(along.extent, span)
    strides = set(zip(input_strides(body, along), input_strides(body, channel), strict=True))
    if not 1 < channel.extent < lanes or steps < _FEWEST_STEPS or strides != {(channel.extent, 1)}:
        return None
    outer, pixel, step = [index for index in outer if index in node.axes], axis("pixel", span), axis("step", steps)
    first = c.reduction(node.attr, c.substitute(body, {along: c.add(c.mul(step, span), pixel)}), [*slow, step])
    partial = indices.intermediate("pixels", (*outer, pixel, channel), first)
    parts = [c.reduction(node.attr, indices.read(partial, partial.axes), [pixel])]
    if left:
        rest = axis("rest", left)
        parts.append(c.reduction(node.attr, c.substitute(body, {along: c.add(rest, steps * span)}), [*slow, rest]))
    return partial, c.known_as(c.combine(node.attr, parts), node)
