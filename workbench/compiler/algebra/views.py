"""The ways to lay a tensor's axes out as loops and a vector axis."""

from collections.abc import Sequence
from math import gcd, prod

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.fusion import Group
from workbench.compiler.algebra.lanes import LANE, is_fixed
from workbench.compiler.algebra.reductions import in_memory_order, input_strides
from workbench.compiler.algebra.stage import Stage
from workbench.compiler.algebra.transposes import LEAST_REUSE, is_transposed
from workbench.instructions.sets import InstructionSet
from workbench.language import canonical as c
from workbench.language.graph import Node, axis, const, walk

ACROSS_REDUCTION = "reduction"

_MOST_INTERLEAVED = 4
_MOST_FUSED = 7  # Blocks after which the pattern of a fused axis must repeat.
_NEAR_STRIDE = 4  # Elements. Lanes that lie further apart cost more to gather than a reduction costs to finish.
_SHORTEST_REDUCTION = 8


def _axes(group: Group) -> list[Node]:
    return [index for index in group.axes if index.extent > 1]


def _fused(bodies: Sequence[Node], axes: Sequence[Node], flat: Node) -> list[Node]:
    parts = indices.unflatten(flat, [index.extent for index in axes]) if axes else []
    return c.substitute_all(bodies, dict(zip(axes, parts, strict=True)))


def _fuse_freely(bodies: Sequence[Node], axes: Sequence[Node]) -> bool:
    """Whether the axes only ever step through memory together, so that fusing them adds no index arithmetic."""
    flat = axis("fused", prod(index.extent for index in axes))
    for node in walk(_fused(bodies, axes, flat), lambda node: not indices.is_plain_read(node)):
        if node is flat:
            return False
        if indices.is_plain_read(node) and flat in node.axes:
            meets_border = any(flat in node.args[dim].axes for dim in indices.bordered_dims(node))
            if meets_border or indices.stride_along(indices.flatten(node.args, node.attr.shape), flat) is None:
                return False
    return True


def _free_run(bodies: Sequence[Node], axes: Sequence[Node]) -> int:
    """How many of the last axes fuse freely."""
    count = min(1, len(axes))
    while count < len(axes) and _fuse_freely(bodies, axes[-count - 1 :]):
        count += 1
    return count


def wide_reductions(group: Group) -> list[Node]:
    """The outermost reductions that run along contiguous memory."""
    found = []
    for node in walk(group.bodies, lambda node: node.op != "reduce"):
        if node.op == "reduce" and not is_fixed(node):
            body, axes = in_memory_order(node)
            strides = input_strides(body, axes[-1])
            contiguous = any(strides) and all(step is not None and abs(step) <= _NEAR_STRIDE for step in strides)
            if axes[-1].extent >= _SHORTEST_REDUCTION and contiguous:
                found.append(node)
    return found


def views(group: Group, isa: InstructionSet) -> list[str]:
    """The views worth trying, the most promising first."""
    lanes = isa.lanes(min(tensor.dtype.bits for tensor in group.tensors))
    axes = _axes(group)
    trailing = axes[len(axes) - _free_run(group.bodies, axes) :]
    width = prod(index.extent for index in trailing)
    found = ["last"]
    if len(axes) > len(trailing) and width < 2 * lanes and width % lanes:
        broadcasts = 0 in [step for node in group.bodies for step in input_strides(node, axes[-1])]
        reduces = any(node.op == "reduce" for node in walk(group.bodies))
        # A layer computes in 32-bit lanes, and so wastes nothing on a row that fills whole registers of those.
        weighted = any("weights" in body.roles for body in group.bodies) and (reduces or not isa.deals_lanes)
        full = width > lanes or (weighted and (width % isa.lanes(32) == 0 or (reduces and 2 * width > isa.lanes(32))))
        bordered = len(indices.interior(group.bodies, axes[-1])) < axes[-1].extent
        found.insert(int(full or bordered or width // gcd(width, lanes) > _MOST_FUSED), f"fuse {len(trailing) + 1}")
        if width <= _MOST_INTERLEAVED and len(trailing) == 1:
            found.insert(0 if broadcasts or _differs(group.bodies, axes[-1]) else 1, f"interleave {width}")
        elif width <= isa.lanes(32) // 2 and len(trailing) == 1 and broadcasts:
            found.append(f"interleave {width}")  # A layer with too few channels to fill a register.
    elif axes:
        period = _view(group, "last", group).period()
        if 1 < period <= _MOST_INTERLEAVED and width % period == 0 and width > period:
            found.insert(0, f"interleave {period}")
        elif (phases := _phases(group, axes[-1], isa)) and width % phases == 0 and width >= lanes * phases:
            found.append(f"interleave {phases}")
    if reductions := wide_reductions(group):
        steps = [step for node in reductions for step in input_strides(node, axes[-1])] if axes else []
        scattered = any(step is None or abs(step) > _NEAR_STRIDE for step in steps)
        if scattered or width < lanes:
            first = (scattered and not _shares_rows(reductions, axes, isa)) or width <= _MOST_INTERLEAVED
            found.insert(0 if first else len(found), ACROSS_REDUCTION)
    return found


def for_partial_results(reduction: Node, partial: Group, isa: InstructionSet) -> str:
    """Short reductions that follow each other in memory share a vector."""
    (body, (*_, along)), (*outer, lane) = in_memory_order(reduction), partial.axes
    rows = [index for index in outer if index.extent > 1]
    if not rows or along.extent.bit_count() > 1 or along.extent >= isa.lanes(8):
        return "lane"
    steps = zip(input_strides(body, along), input_strides(body, rows[-1]), strict=True)
    follow = all(step == 1 and row in (0, along.extent) for step, row in steps)
    return "fuse 2" if follow and lane.extent > 1 else "lane"


def _shares_rows(reductions: Sequence[Node], axes: Sequence[Node], isa: InstructionSet) -> bool:
    """Whether many rows of results read the same scattered rows, which then pay for being transposed once."""
    reads = [node for node in walk(reductions) if node.op == "read" and axes[-1] in node.axes and not is_fixed(node)]
    if len(axes) < 2 or axes[-2].extent < LEAST_REUSE or axes[-1].extent < isa.lanes(32):
        return False
    return all(is_transposed(read, axes[-1]) and axes[-2] not in read.axes for read in reads)


def _phases(group: Group, along: Node, isa: InstructionSet) -> int | None:
    """The members of a dot product that suits a wide sum sliding along the vector axis.

    So many neighbouring results can share its operands, each with its taps shifted.
    """
    for total in walk(group.bodies):
        rolled = total.op == "reduce" and total.attr == "add"
        if (rolled or total.op == "linear") and total.dtype.bits > 16 and not total.is_float:
            terms = [term for term, _ in c.terms_of(total.args[0] if rolled else total)[0]]
            factors = (factor for term in terms for factor in (term.args if term.op == "mul" else [term]))
            taps = [read for read in factors if indices.is_plain_read(read) and along in read.axes]
            places = {read.args[-1] for read in taps if indices.stride_along(read.args[-1], along) == 1}
            if len(places) > 2 or any(len(place.axes) > 1 for place in places):
                members = 32 // taps[0].attr.dtype.bits
                if any(
                    dot.members == members and dot.entry.result.bits == 32 and not dot.only_adds for dot in isa.dots
                ):
                    return members
    return None


def _differs(bodies: Sequence[Node], channel: Node) -> bool:
    """Whether the channel is used as a value, so that each one has arithmetic of its own."""
    return channel in walk(bodies, lambda node: node.op != "read")


def _view(group: Group, name: str, flat: Group) -> Stage:
    axes = _axes(group)
    kind, _, number = name.partition(" ")
    interleave = int(number) if kind == "interleave" else 1
    count = int(number) if kind == "fuse" else min(1, len(axes)) if kind == "lane" else _free_run(flat.bodies, axes)
    if interleave > 1 and axes[-1].extent == interleave:
        channels = [c.substitute(body, {axes[-1]: const(k)}) for body in flat.bodies for k in range(interleave)]
        count = 1 + _free_run(channels, axes[:-1])
    outer, trailing = axes[: len(axes) - count], axes[len(axes) - count :]
    lane = axis(LANE, prod(index.extent for index in trailing) // interleave)
    columns = [_fused(group.bodies, trailing, c.add(c.mul(lane, interleave), k)) for k in range(interleave)]
    values = [value for channels in zip(*columns, strict=True) for value in channels]
    return Stage(group.tensors, tuple(outer), lane, interleave, tuple(values))


def as_stage(group: Group, name: str, flat: Group) -> Stage:
    """`flat` is `group` with its inlined tensors written out, which shows the axes that fuse freely."""
    stage = _view(group, name, flat)
    values, outer = list(stage.values), list(stage.outer)
    if (count := _free_run(_view(flat, name, flat).values, outer)) > 1:
        rows = axis("rows", prod(index.extent for index in outer[-count:]))
        values, outer[-count:] = _fused(values, outer[-count:], rows), [rows]
    named = [axis("y" if index is outer[-1] else f"z{dim}", index.extent) for dim, index in enumerate(outer)]
    values = c.substitute_all(values, dict(zip(outer, named, strict=True)))
    return Stage(stage.tensors, tuple(named), stage.lane, stage.interleave, tuple(values))
