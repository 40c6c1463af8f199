"""Reductions along contiguous memory: each lane keeps a partial result, and a tree then joins the lanes."""

from collections.abc import Callable
from math import prod

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.lanes import is_fixed
from workbench.compiler.algebra.reductions import identity, in_memory_order
from workbench.instructions.sets import InstructionSet
from workbench.language import canonical as c
from workbench.language.dtypes import DType
from workbench.language.graph import Node, Tensor, axis, const, walk

_RADIX = 4
_CHAINS = 4  # Independent accumulators that hide an addition's latency, where the rows give none.

Register = Callable[[str, tuple[Node, ...], Node], Tensor]


def spread_over_lanes(
    node: Node, outer: list[Node], isa: InstructionSet, in_registers: Register
) -> tuple[list[Tensor], Node]:
    """The tensors to store, and what is left of the reduction `node`, whose free axes are `outer`."""
    body, (*slow, along) = in_memory_order(node)
    narrowest = min(read.attr.dtype.bits for read in walk([body]) if read.op == "read" and not is_fixed(read))
    members = _dot_members(node.attr, body, isa)
    span = max(isa.lanes(narrowest), members * isa.lanes(32) if members > 1 else 0)
    span *= _CHAINS if prod(index.extent for index in outer) < _CHAINS else 1
    span = min(span, 1 << along.extent.bit_length() - 1)
    members = members if span > members else 1
    lane, place = axis("lane", span // members), axis("place", span)
    steps = axis("step", along.extent // span)

    def lane_value(start: Node, first_new: int) -> Node:
        def seen(value: Node, masked: bool) -> Node:
            value = c.substitute(value, {along: c.add(start, place)})
            return c.where(c.less(place, first_new), identity(node.attr, value), value) if masked else value

        if members == 1:
            return c.substitute(seen(body, True), {place: lane})
        products = []
        for term in _products(body):
            factors = [seen(factor, k == 0) for k, factor in enumerate(sorted(_factors(term), key=is_fixed))]
            for k in range(members):
                at = [_member(factor, place, c.add(c.mul(lane, members), k), in_registers) for factor in factors]
                products.append(c.mul(*at) if len(at) == 2 else at[0])
        return c.add(*products)

    parts = [c.reduction(node.attr, lane_value(c.mul(steps, span), 0), [steps])]
    if left := along.extent % span:  # The last step overlaps the one before, and ignores what that has counted.
        parts.append(lane_value(const(along.extent - span), span - left))

    def stored(value: Node) -> Tensor:
        # Narrowing the lanes would cost more than it saves.
        narrow = not value.is_float and value.dtype.bits < (bits := min(32, narrowest * members))
        return indices.intermediate("partial", (*outer, lane), value, DType("int", bits) if narrow else None)

    tensors = [stored(c.reduction(node.attr, c.combine(node.attr, parts), slow))]
    level = tensors[0]
    while True:
        radix = min(2 if isa.deals_lanes else _RADIX, lane.extent)
        lane = axis("lane", lane.extent // radix)
        joined = c.combine(
            node.attr, [indices.read(level, (*outer, c.linear([(lane, radix)], k))) for k in range(radix)]
        )
        if lane.extent == 1:
            return tensors, c.known_as(joined, node)
        if radix < _RADIX and level is tensors[-1]:  # Joining pairs twice takes fewer permutes than joining fours.
            level = in_registers("pairs", (*outer, lane), joined)
        else:
            tensors.append(level := stored(joined))


def _products(body: Node) -> list[Node]:
    """The terms of a plain sum of products, or else the whole."""
    terms, constant = c.terms_of(body)
    plain = terms and not constant and all(term.op == "mul" and scale == 1 for term, scale in terms)
    return [term for term, _ in terms] if plain else [body]


def _factors(body: Node) -> list[Node]:
    return list(body.args) if body.op == "mul" else [body]


def _dot_members(op: str, body: Node, isa: InstructionSet) -> int:
    """How many neighbouring terms one lane can take in one instruction."""
    if op != "add" or body.is_float or any(inner.op == "reduce" for inner in walk([body])):
        return 1
    terms = _products(body)
    bits = max((factor.hi - factor.lo).bit_length() for term in terms for factor in _factors(term))
    usable = (
        dot
        for dot in isa.dots
        if (terms[0].op != "mul" or not dot.only_adds)
        and dot.entry.result.bits == 32
        and bits <= dot.factors[0].dtype.bits
    )
    return max((dot.members for dot in usable if dot.members * max(bits, 8) == 32), default=1)


def _member(factor: Node, place: Node, index: Node, in_registers: Register) -> Node:
    core, offset = indices.split_constant(factor)
    if indices.is_plain_read(core) or is_fixed(factor) or place not in factor.axes:
        return c.substitute(factor, {place: index})
    if factor.dtype.bits <= core.dtype.bits:  # A dot product takes it as it is.
        core, offset = factor, 0
    axes = (*sorted(core.axes - {place}, key=Node.order), place)
    return c.add(indices.read(in_registers("factor", axes, core), (*axes[:-1], index)), offset)
