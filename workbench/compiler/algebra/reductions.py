"""Unrolling reductions, in whole or in part."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import count, product
from math import prod

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.lanes import is_fixed, is_uniform
from workbench.language import canonical as c
from workbench.language.graph import Node, axis, const, walk

_LARGEST_STENCIL = 128
_LONGEST_TAPS = 32  # Along one axis.
_SMALL = 32
_TINY = 4
_MOST_PACKED = 8


def identity(op: str, value: Node) -> Node:
    """What a reduction of such values can start from."""
    if value.is_float:
        return const({"add": -0.0, "min": float("inf"), "max": float("-inf")}[op])
    return const({"add": 0, "min": value.hi, "max": value.lo}[op])


def written_out(body: Node, axes: Sequence[Node]) -> list[Node]:
    points = product(*(range(index.lo, index.hi + 1) for index in axes))
    return [c.substitute(body, dict(zip(axes, map(const, point), strict=True))) for point in points]


def unroll_stencils(root: Node) -> Node:
    """Writes out each small reduction that slides over a tensor, so that its taps can be shared and regrouped."""
    return c.rewrite([root], partial(_unroll_stencil, root.axes))[0]


def _unroll_stencil(free: frozenset[Node], node: Node) -> Node:
    if node.op != "reduce":
        return node
    body, *axes = node.args
    reads = [inner for inner in walk([body]) if inner.op == "read"]
    sliding = {item for read in reads for index in read.args if index.axes & free for item in index.axes}
    slides = [index in sliding for index in axes]
    limit = _LARGEST_STENCIL if all(slides) else _SMALL if any(slides) else _TINY
    steps = prod(index.extent for inner in walk([node]) if inner.op == "reduce" for index in inner.args[1:])
    short = all(index.extent <= _LONGEST_TAPS for index in axes)
    if short and steps <= limit:
        return c.combine(node.attr, written_out(body, axes))
    if short and all(slides) and len(axes) == 2 and len(reads) == 1:  # Each column's reduction becomes a first pass.
        down, across = sorted(axes, key=lambda axis: [axis in index.axes for index in reads[0].args].index(True))
        columns = next(index for index in reads[0].args if across in index.axes)
        if max(abs(scale) for _, scale in c.terms_of(columns)[0]) < across.extent:  # Else no column is read twice.
            return c.combine(node.attr, written_out(c.reduction(node.attr, body, [down]), [across]))
    return node


def divided_axes(roots: Iterable[Node], axes: Sequence[Node]) -> Iterator[tuple[Node, Node, Node, Node]]:
    """Each of `axes` that occurs as `k // size`, with axes for its groups and their members, and its value in those."""
    for node in walk(roots):
        if node.op == "floordiv" and (whole := node.args[0]) in axes and node.args[1].op == "const":
            groups, left = divmod(whole.extent, size := node.args[1].attr)
            if not left:
                group, member = axis(f"{whole.attr[0]}/", groups), axis(f"{whole.attr[0]}%", size)
                yield whole, group, member, c.add(c.mul(group, size), member)


def unpack(node: Node) -> Node:
    """Takes together the terms that read one packed element, as `w[k // 2]` does."""
    if node.op != "reduce":
        return node
    body, *axes = node.args
    places = (i for read in walk([body]) if indices.is_plain_read(read) and not is_fixed(read) for i in read.args)
    for whole, group, member, place in divided_axes(places, axes):
        if member.extent <= _MOST_PACKED:
            terms = written_out(c.substitute(body, {whole: place}), [member])
            return c.reduction(node.attr, c.combine(node.attr, terms), (group if i is whole else i for i in axes))
    return node


def input_strides(body: Node, along: Node) -> list[int | None]:
    """The step in elements that each read of an input takes along an axis; None where it has no one step."""
    reads = (node for node in walk([body]) if indices.is_plain_read(node) and not is_fixed(node))
    return [indices.stride_along(indices.flatten(node.args, node.attr.shape), along) for node in reads]


def in_memory_order(node: Node) -> tuple[Node, list[Node]]:
    """A reduction's body and its axes, with the one that steps least last, and with contiguous ones fused."""
    body, *axes = node.args
    axes.sort(key=lambda index: -min((abs(step) for step in input_strides(body, index) if step), default=1 << 30))
    while len(axes) > 1:
        fused = axis(axes[-1].attr[0] + "+", axes[-2].extent * axes[-1].extent)
        parts = indices.unflatten(fused, [index.extent for index in axes[-2:]])
        candidate = c.substitute(body, dict(zip(axes[-2:], parts, strict=True)))
        if None in input_strides(candidate, fused) or _meets_border(candidate, fused):
            break
        body, axes = candidate, [*axes[:-2], fused]
    return body, axes


def _meets_border(body: Node, along: Node) -> bool:
    return any(along in node.args[dim].axes for node in walk([body]) for dim in indices.bordered_dims(node))


def unroll_by(roots: Sequence[Node], factor: int) -> list[Node]:
    """Gives each vector reduction `factor` terms an iteration, and loops of its own."""
    names = (f"r{serial}" for serial in count())

    def rule(node: Node) -> Node:
        return (
            _unroll(node, factor, names) if node.op == "reduce" and not (is_fixed(node) or is_uniform(node)) else node
        )

    return c.rewrite(roots, rule)


def _unroll(node: Node, factor: int, names: Iterator[str]) -> Node:
    body, axes = in_memory_order(node)
    if any(inner.op == "reduce" and not is_fixed(inner) for inner in walk([body])):
        factor = 1
    while axes and axes[-1].extent <= factor:
        factor //= axes[-1].extent
        body = c.combine(node.attr, written_out(body, [axes.pop()]))
    if axes and factor > 1:
        inner = axes.pop()
        steps, within = axis(next(names), inner.extent // factor), axis("within", factor)
        step = c.substitute(body, {inner: c.add(c.mul(steps, factor), within)})
        rolled = c.reduction(node.attr, c.combine(node.attr, written_out(step, [within])), [steps])
        rest = [c.substitute(body, {inner: const(k)}) for k in range(steps.extent * factor, inner.extent)]
        body = c.combine(node.attr, [rolled, *rest])
    for index in reversed(axes):
        own = axis(next(names), index.extent)
        body = c.reduction(node.attr, c.substitute(body, {index: own}), [own])
    return body
