"""Copies that bring together what one vector wants from many rows, by interleaving a few rows at a time."""

from collections.abc import Callable
from functools import lru_cache
from math import prod

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.lanes import LANE, is_fixed, is_uniform
from workbench.compiler.algebra.stage import Stage
from workbench.instructions.sets import InstructionSet
from workbench.language import canonical as c
from workbench.language.graph import Node, Tensor, axis

_FAR = 16  # Elements between lanes, past which a gather takes too many registers.
_MOST_UNUSED = 32  # Elements that a copy may move for each one that is read.
LEAST_REUSE = 16  # Rows of results that must read an operand of a product for a copy of it to pay.


def lane_dims(read: Node, lane: Node) -> range:
    dims = [dim for dim, index in enumerate(read.args) if lane in index.axes]
    return range(dims[0], dims[-1] + 1) if dims else range(0)


def is_transposed(read: Node, lane: Node) -> bool:
    """Whether its lanes lie in different rows, of which other loops read a fair part."""
    if not indices.is_plain_read(read) or indices.bordered_dims(read) or not (dims := lane_dims(read, lane)):
        return False
    width, used = prod(read.attr.shape[dims.stop :]), prod(index.extent for index in read.args[dims.stop :])
    alone = all(index.axes <= {lane} for index in read.args[dims.start : dims.stop])
    return alone and _FAR < width <= used * _MOST_UNUSED


def regroup_inputs(stage: Stage, isa: InstructionSet, members: int, add: Callable[[Stage], None]) -> Stage:
    """`members` is the size of the stage's dot products. `add` takes each stage that makes a copy."""
    moved, made = {}, set()
    for read in stage.vector_reads:
        unit = members if members * read.attr.dtype.bits == 32 and stage.reductions else 1
        if is_transposed(read, stage.lane) and (isa.deals_lanes or stage.broadcasts):  # Else a tile transposes.
            dims = lane_dims(read, stage.lane)
            unit = unit if prod(read.attr.shape[dims.stop :]) % unit == 0 else 1
            rows = isa.lanes(read.attr.dtype.bits) // unit
        elif unit > 1 and _sums_down_columns(read, stage):
            dims, rows, unit = range(len(read.args) - 2, len(read.args) - 1), unit, 1
        else:
            continue
        passes = _passes(read.attr, dims, unit, rows)
        for each in (each for each in passes if each not in made):
            made.add(each)
            add(each)
        cuts = (slice(dims.start), slice(dims.start, dims.stop), slice(dims.stop, None))
        plane, row, column = (indices.flatten(read.args[cut], read.attr.shape[cut]) for cut in cuts)
        place = c.linear([(c.floordiv(column, unit), rows * unit), (c.mod(row, rows), unit), (c.mod(column, unit), 1)])
        moved[read] = indices.read(passes[-1].tensors[0], (plane, c.floordiv(row, rows), place))
    return stage.replacing(moved)


def _sums_down_columns(read: Node, stage: Stage) -> bool:
    """Whether it is the right side of a matrix product, which every row of the result reads."""
    if (
        len(read.args) < 2
        or read.args[-1] is not stage.lane
        or read.args[-2].op != "axis"
        or read.args[-2] in stage.outer
    ):
        return False
    shared = stage.height >= LEAST_REUSE and stage.outer[-1] not in read.axes
    return (
        shared
        and bool(stage.summed_products)
        and not (is_fixed(read) or is_uniform(read) or indices.bordered_dims(read))
    )


@lru_cache(maxsize=64)
def _passes(tensor: Tensor, dims: range, run: int, rows: int) -> tuple[Stage, ...]:
    """The stages that interleave each `rows` rows, `run` elements at a time. `dims` are those that count the rows."""
    shapes = (tensor.shape[: dims.start], tensor.shape[dims.start : dims.stop], tensor.shape[dims.stop :])
    stages = []
    while rows > 1:
        planes, height, width = map(prod, shapes)
        radix = 8 if rows.bit_length() % 2 == 0 and rows > 2 else min(rows, 4)
        plane, row, lane = axis("z0", planes), axis("y", -(-height // radix)), axis(LANE, width)
        values = []
        for k in range(radix):
            place = (c.mul(plane, 1), c.minimum(c.add(c.mul(row, radix), k), height - 1), c.mul(lane, 1))
            parts = (indices.unflatten(at, shape) for at, shape in zip(place, shapes, strict=True) if shape)
            values.append(indices.read(tensor, (index for part in parts for index in part)))
        shapes = ((planes,), (row.extent,), (width * radix,))
        tensor = Tensor("regrouped", "computed", sum(shapes, ()), tensor.dtype, tensor.lo, tensor.hi)
        outer = tuple(index for index in (plane, row) if index.extent > 1)
        stages.append(Stage((tensor,), outer, lane, radix, tuple(values), run))
        rows, run = rows // radix, run * radix
    return tuple(stages)
