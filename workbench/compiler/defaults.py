"""The rules that fill in the choices which a schedule leaves open."""

from dataclasses import replace
from math import gcd, prod

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.lanes import is_fixed, is_uniform
from workbench.compiler.algebra.stage import Stage
from workbench.compiler.choices import Choices
from workbench.instructions.sets import InstructionSet
from workbench.language.canonical import terms_of
from workbench.language.graph import Node, walk

_WRITTEN_OUT = 32  # A reduction of up to so many terms gets no loop.
_LONGEST_PERIOD = 8  # Blocks or rows. A longer pattern of indices is not worth a tile.


def separation(body: Node) -> str:
    """Separating pays where the passes are alike, which weights given at run time do not allow."""
    sums = (node for node in walk([body]) if node.op == "linear")
    weighted = any(
        len({term.args for term in node.args if term.op == "mul" and term.args[0] is not term.args[1]}) > 2
        for node in sums
    )
    return "no" if weighted else "vertical"


def summed_products(stage: Stage) -> list[Node]:
    """The products of two values that it adds up, as a layer does and a filter with fixed taps does not."""
    found = []
    for node in stage.nodes:
        if (
            not is_fixed(node)
            and not node.is_float
            and (node.op == "linear" or (node.op == "reduce" and node.attr == "add"))
        ):
            products = [
                term for term, _ in terms_of(node if node.op == "linear" else node.args[0])[0] if term.op == "mul"
            ]
            found += products if node.op == "reduce" or len(products) > 2 else []
    return found


def broadcasts(stage: Stage) -> bool:
    """Whether it reduces over a value that every lane shares, as a matrix product does."""
    inside = walk(node.args[0] for node in stage.nodes if node.op in ("reduce", "dot") and not is_fixed(node))
    return any(node.op == "read" and is_uniform(node) and not is_fixed(node) for node in inside)


def dot_sizes(stage: Stage, isa: InstructionSet) -> list[int]:
    """The sizes of dot product that the stage's sums could use, in rising order."""
    products = summed_products(stage)
    sums = [node for node in stage.nodes if node.op == "linear" and len(node.args) > 2 and not is_fixed(node)]
    factors = [factor for node in products for factor in node.args] or [term for node in sums for term in node.args]
    if not factors:
        return [1]
    bits = (max if products else min)((factor.hi - factor.lo).bit_length() for factor in factors)
    sizes = {dot.members for dot in isa.dots if dot.factors[0].dtype.bits >= bits}
    shared = [node for node in products if any(is_uniform(a) and not is_fixed(a) for a in node.args)]
    by_rows = (
        all(is_uniform(a) or stage.outer[-1] not in a.axes for node in shared for a in node.args)
        if stage.outer
        else False
    )
    return sorted(
        {1, *sizes, *([8] if isa.matrices and 4 in sizes and shared and shared == products and by_rows else [])}
    )


def for_arithmetic(stage: Stage, isa: InstructionSet, choices: Choices) -> Choices:
    wide = any(node.op in ("linear", "reduce") and node.dtype.bits > 16 for node in stage.nodes)
    sums_lanes = any(node.args[0].op == "linear" for node in stage.reductions)
    dot = choices.dot or (dot_sizes(stage, isa)[-1] if (summed_products(stage) and wide) or sums_lanes else 1)
    steps = max((prod(index.extent for index in node.args[1:]) for node in stage.reductions), default=0)
    if steps <= _WRITTEN_OUT:
        unroll = _WRITTEN_OUT
    elif any(node.op == "popcount" for node in stage.nodes):
        unroll = 16
    elif broadcasts(stage):
        unroll = (isa.scalar_chunk or 8) if dot > 1 else 4 if stage.values[0].is_float else 8
    else:
        unroll = 1 if sums_lanes else 8
    return replace(choices, dot=dot, unroll=choices.unroll or unroll)


def widest_lanes(stage: Stage, isa: InstructionSet, choices: Choices) -> int:
    """The lanes that fill a register with the narrowest elements that the stage loads or stores."""
    packs = bool(stage.reductions) and choices.dot > 1  # Then neighbouring elements may share a lane.
    reads = [node for node in stage.vector_reads if not packs or _steps_by_one(node, stage.lane)]
    return isa.lanes(min(tensor.dtype.bits for tensor in (*stage.tensors, *(node.attr for node in reads))))


def _steps_by_one(read: Node, lane: Node) -> bool:
    return indices.stride_along(indices.flatten(read.args, read.attr.shape), lane) in (0, 1, None)


def for_loops(stage: Stage, isa: InstructionSet, choices: Choices) -> Choices:
    lanes = widest_lanes(stage, isa, choices)
    while lanes >= 2 * max(stage.lane.extent, isa.lanes(32)):
        lanes //= 2
    lanes = choices.lanes or lanes
    registers = max(1, lanes // isa.lanes(32))  # For one block of 32-bit sums.
    accumulators = isa.registers // 2
    if broadcasts(stage):
        blocks = max(1, min(accumulators // 4 // registers, -(-stage.lane.extent // lanes)))
        rows = min(8, max(1, accumulators // (blocks * registers)))
        blocks = max(blocks, accumulators // 2 // registers) if stage.height == 1 else blocks
    elif stage.reductions:
        blocks, rows = (1, 4) if stage.height > 3 and stage.lane.extent <= 4 * lanes else (max(1, 4 // registers), 1)
    elif len({node.args[:-1] for node in stage.vector_reads}) > len({node.attr for node in stage.vector_reads}):
        blocks, rows = 1, 2 if len(stage.nodes) < 150 else 1
    else:
        blocks, rows = 4 if len(stage.nodes) * stage.interleave < 10 else 2 if len(stage.nodes) < 30 else 1, 1
    across = stage.period() // gcd(stage.period(), lanes)
    down = stage.period(stage.outer[-1]) if stage.outer else 1
    return replace(
        choices,
        lanes=lanes,
        blocks=choices.blocks or _multiple(blocks, across),
        rows=choices.rows or min(stage.height, _multiple(rows, down)),
        inner=choices.inner or ("down" if broadcasts(stage) else "across"),
    )


def _multiple(count: int, period: int) -> int:
    return max(1, count // period) * period if period <= _LONGEST_PERIOD else count
