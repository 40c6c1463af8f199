"""The rules that fill in the choices which a schedule leaves open."""

from collections import Counter
from collections.abc import Sequence
from math import gcd, prod
from typing import Any

from workbench.compiler.algebra import indices, tables, transposes
from workbench.compiler.algebra.lanes import is_fixed, is_uniform
from workbench.compiler.algebra.stage import Stage
from workbench.compiler.choices import PITCHES, Choices, Given
from workbench.instructions.sets import InstructionSet
from workbench.language.graph import Node, tensors_read, walk
from workbench.language.workload import Workload

LONGEST_PERIOD = 8  # Blocks or rows. A longer pattern of indices is not worth a tile.
WHOLE_ROW = 20  # The most blocks for which a row is written out with no loop along it.

_WRITTEN_OUT = 8  # A reduction of up to so many instructions gets no loop.
_CACHED_BYTES = 400_000  # A workload that is no larger finds its data in L2.
_STRIP = 64
_MOST_RESULTS = 16  # Registers of 32-bit values that one block may interleave.
_TABLE_WORK = 16  # Bytes of arithmetic that cost as much as a look-up among 256 entries.


def for_workload(workload: Workload, isa: InstructionSet, given: Given) -> dict[str, Any]:
    size = sum(tensor.nbytes for tensor in (*workload.operands, *workload.outputs))
    return {"prefetch": given.get("prefetch", (size > _CACHED_BYTES) * (1 if isa.aligned_memory else 2))}


def for_stencil(body: Node, axes: Sequence[Node], isa: InstructionSet, given: Given) -> Choices:
    """Sliding down the rows shares the horizontal pass. HVX streams along them, as that is how it prefetches."""
    nodes = list(walk([body]))

    def is_weighted(term: Node) -> bool:
        return "weights" in term.roles or (
            term.op == "mul" and any(factor.axes.isdisjoint(axes) for factor in term.args)
        )

    if any(sum(map(is_weighted, node.args)) > 2 for node in nodes):  # Such weights make no two passes alike.
        return Choices().having(given)
    reads = (node for node in nodes if node.op == "read")
    decimates = any((indices.stride_along(index, axes[-1]) or 0) > 1 for read in reads for index in read.args)
    slides = not (isa.aligned_memory or decimates or len(axes) < 2)
    return Choices().having(given, separate="horizontal" if slides else "vertical", cascade=slides)


def multiplies_bytes_faster(isa: InstructionSet) -> bool:
    """Whether a dot product of bytes does over four times the work of the best multiply of halfwords."""
    return isa.multiplies_by_lane and any(dot.members == 4 for dot in isa.dots)


def dot_sizes(stage: Stage, isa: InstructionSet) -> list[int]:
    """The sizes of dot product that the stage's sums could use, in rising order."""
    products = stage.summed_products
    sums = [node for node in stage.nodes if node.op == "linear" and len(node.args) > 1 and not is_fixed(node)]
    terms = products or [term for node in sums for term in node.args]
    factors = [factor for term in terms for factor in (term.args if term.op == "mul" else [term])]
    if not factors:
        return [1]
    bits = (max if products else min)((factor.hi - factor.lo).bit_length() for factor in factors)
    sizes = {dot.members for dot in isa.dots if dot.factors[0].dtype.bits >= bits and not (products and dot.only_adds)}
    if isa.matrices and 4 in sizes and stage.outer and products:
        row = stage.outer[-1]
        if all(
            sorted((is_uniform(a), row in a.axes) for a in node.args) == [(False, False), (True, True)]
            for node in products
        ):
            sizes.add(8)
    return sorted({1, *sizes})


def for_arithmetic(stage: Stage, isa: InstructionSet, given: Given) -> Choices:
    wide = any(node.op in ("linear", "reduce") and node.dtype.bits > 16 for node in stage.nodes)
    sums_lanes = any(node.args[0].op == "linear" for node in stage.reductions)
    weighted = any(
        stage.reductions or is_fixed(a) or is_uniform(a) for node in stage.summed_products for a in node.args
    )
    dot = given.get("dot") or (
        dot_sizes(stage, isa)[-1] if ((weighted or stage.interleave > 1) and wide) or sums_lanes else 1
    )
    steps = stage.steps
    holds_a_row = sums_lanes and any(set(stage.outer[-1:]) - read.axes for read in stage.vector_reads)
    if steps <= _WRITTEN_OUT * (1 if holds_a_row else min(dot, 4)):
        unroll = 1 << (steps - 1).bit_length()
    elif any(node.op == "popcount" for node in stage.nodes):
        unroll = 16 if steps > 16 else 8
    elif stage.interleave == dot > 1:  # Each step of a sliding window has one dot product that is partly spare.
        unroll = 16
    elif stage.broadcasts:
        unroll = 16 if dot > 2 else 4 if stage.values[0].is_float else 8
    else:
        unroll = 1 if sums_lanes else 4
    tabulate = any(work * 256 > _TABLE_WORK * source.extent for _, source, work in tables.functions_of_a_byte(stage))
    flip = bool(stage.reductions) or not stage.broadcasts  # Scalar code would correct a sum that is written out.
    rules = {"dot": dot, "unroll": unroll, "tabulate": tabulate, "flip": flip, "split_loads": isa.pairs_half_loads}
    choices = Choices().having(given, **rules)
    return choices.having({}, unroll=max(choices.unroll, dot)) if stage.summed_products else choices


def widest_lanes(stage: Stage, isa: InstructionSet, choices: Choices) -> int:
    """The lanes that fill a register with the narrowest elements that the stage loads or stores."""

    def is_dense(read: Node) -> bool:
        return indices.stride_along(indices.flatten(read.args, read.attr.shape), stage.lane) in (1, None)

    packs = bool(stage.reductions) and choices.dot > 1  # Then neighbouring elements may share a lane.
    tensors = (*stage.tensors, *(read.attr for read in stage.vector_reads if not packs or is_dense(read)))
    return isa.lanes(min(32, *(tensor.dtype.bits for tensor in tensors)))


def for_loops(stage: Stage, isa: InstructionSet, choices: Choices, given: Given) -> Choices:
    steps = stage.steps
    # Registers of weights for each register of sums, if the loop over the rows is to hold them all.
    held = (
        3 + len(stage.summed_products) * steps // choices.dot
        if stage.summed_products and steps <= choices.unroll
        else 0
    )
    lanes = widest_lanes(stage, isa, choices)
    while lanes > isa.lanes(32) and (
        lanes >= 2 * stage.lane.extent
        or stage.interleave * lanes > _MOST_RESULTS * isa.lanes(32)
        or _too_many(stage, held * lanes // isa.lanes(32), isa)
    ):
        lanes //= 2
    lanes = given.get("lanes", lanes)
    rules = _tile(stage, isa, max(1, lanes // isa.lanes(32)), -(-stage.lane.extent // lanes), held)
    rules["blocks"] = _multiple(rules["blocks"], stage.period() // gcd(stage.period(), lanes))
    rules["rows"] = min(stage.height, _multiple(rules["rows"], stage.period(stage.outer[-1]) if stage.outer else 1))
    rules["reload_sums"] = bool(isa.pairs_half_loads and held and stage.has_vector_weights and choices.dot > 1)
    return choices.having(given, lanes=lanes, pitch=pitches(stage, isa, lanes)[0], **rules)


def pitches(stage: Stage, isa: InstructionSet, lanes: int) -> list[int]:
    """The lane orders worth trying, first the one in which the most vectors are loaded and stored as they are."""
    vectors: Counter[int] = Counter({1: 0})
    for node in stage.nodes if isa.deals_lanes else ():
        if node.op in ("read", "at") and stage.lane in node.axes and not is_fixed(node):
            stride = indices.stride_along(indices.flatten(node.args[node.op == "at" :], node.attr.shape), stage.lane)
            bits = min((tensor.dtype.bits for tensor in tensors_read([node]) if tensor.role != "weights"), default=8)
            steps = prod(index.extent for index in node.axes - {*stage.outer, stage.lane} if is_uniform(index))
            vectors[abs(stride or 1) * lanes // isa.lanes(bits)] += steps
    for tensor in stage.tensors if isa.deals_lanes else ():
        vectors[stage.interleave * lanes // isa.lanes(tensor.dtype.bits)] += stage.interleave
    if any(node.op == "at" for node in stage.nodes) and not stage.decimates and stage.interleave == 1:
        vectors[1] += vectors.total()  # Neighbours are one shift apart only in their own order.
    if all(tensor.dtype.bits == 32 for tensor in stage.tensors) and lanes == isa.lanes(32) and not vectors[3]:
        vectors[1] += vectors.total()  # Words are dealt as cheaply as they are merged in place.
    return [pitch for pitch, _ in vectors.most_common() if pitch in PITCHES]


def _too_many(stage: Stage, weights: int, isa: InstructionSet) -> bool:
    """Whether narrower blocks would keep the weights in registers. Half a dealt register costs as much as a whole."""
    return stage.has_vector_weights and not isa.deals_lanes and isa.registers // 2 < weights <= isa.registers


def _tile(stage: Stage, isa: InstructionSet, registers: int, row_blocks: int, held: int) -> dict[str, Any]:
    """`registers` hold one block of 32-bit sums, and `row_blocks` blocks make a row."""
    size, accumulators = stage.size, isa.registers // 2
    if stage.broadcasts and not (held and stage.height > 8):
        accumulators //= 1 + any(node.op == "popcount" for node in stage.nodes)
        blocks = max(1, min(accumulators // (2 if stage.height == 1 else 4) // registers, row_blocks))
        return {"blocks": blocks, "rows": min(8, max(1, accumulators // (blocks * registers))), "inner": "down"}
    if held and stage.has_vector_weights and stage.height > 2:
        if stage.shares_planes and not (isa.deals_lanes or isa.pairs_half_loads) and isa.registers > 16:
            return {"blocks": 1, "rows": 2, "planes": 2, "inner": "down", "peel": True}
        return {
            "blocks": 1,
            "rows": 4 if stage.broadcasts else 3 if held * registers <= isa.registers // 2 else 1,
            "inner": "down",
            "peel": True,
        }
    if stage.shares_planes and not stage.has_vector_weights:
        planes = min(
            stage.depth, 1 << max(0, (accumulators // (2 * registers if stage.summed_products else 2)).bit_length() - 1)
        )
        return {"planes": planes, "rows": 1 if stage.reductions else 2, "blocks": 1, "inner": "down", "peel": True}
    if stage.reductions:
        shared = stage.height > 3 and all(stage.outer[-1] not in read.axes for read in stage.vector_reads)
        few = shared or (stage.height > 3 and row_blocks <= 4)
        return {
            "blocks": 1 if few else max(1, 4 // registers),
            "rows": 8 // min(registers, 2) // (1 + isa.deals_lanes) if few else 1,
        }
    if transposed := [read for read in stage.vector_reads if transposes.is_transposed(read, stage.lane)]:
        return {"blocks": 1, "rows": min(16, isa.lanes(transposed[0].attr.dtype.bits))}  # They share their loads.
    if not stage.slides and stage.height > 8 and any(stage.outer[-1] not in read.axes for read in stage.vector_reads):
        return {"blocks": min(2, row_blocks), "rows": 4, "inner": "down"}  # What every row reads stays in registers.
    if not stage.slides:
        return {
            "blocks": 4 if size * stage.interleave < (32 if isa.deals_lanes else 12) else 2 if size < 60 else 1,
            "rows": 1,
        }
    if isa.aligned_memory:
        whole = row_blocks <= WHOLE_ROW and size < 60
        blocks = row_blocks if whole else 3 if size < 100 else 1
        return {"blocks": blocks, "rows": 2, "peel": stage.height > 16, "carry": not whole or blocks < 3}
    strip = _STRIP if stage.height > 2 * _STRIP else 0
    return {"blocks": 1, "rows": 4 if size < 60 else 2, "inner": "down", "peel": True, "align": False, "strip": strip}


def _multiple(count: int, period: int) -> int:
    return max(1, count // period) * period if period <= LONGEST_PERIOD else count
