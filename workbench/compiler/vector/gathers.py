"""Picks a block's lanes from a row, which lies in memory or is computed in registers, a block at a time."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from workbench.compiler.algebra.lanes import ANYTHING
from workbench.compiler.storage import round_up
from workbench.compiler.vector.blocks import Block
from workbench.compiler.vector.context import Context
from workbench.compiler.vector.layout import Layout, Pick, assemble, picks_from
from workbench.compiler.vector.memory import Row
from workbench.compiler.vector.patterns import ABSENT, FILL, Pattern, pattern_of
from workbench.compiler.vector.scalarising import lane_by_lane
from workbench.compiler.vector.uniforms import constant
from workbench.compiler.vector.values import Value
from workbench.language.graph import Node, const

_MOST_SOURCES = 16  # Registers that one register may gather from. Beyond that, scalar loads cost less.

Compute = Callable[[Block], list[Value]]  # The registers for a block of the row.


def gather(context: Context, node: Node, layout: Layout, block: Block, compute: Compute | None) -> list[Value]:
    """The registers of a `read` or an `at`, or of a group of them from one row."""
    members = node.args if node.op == "group" else (node,)
    found = {k: pattern_of(member, block) for k, member in enumerate(members) if member is not ANYTHING}
    patterns = {k: pattern for k, pattern in found.items() if pattern}
    if len(patterns) < len(found) or len({pattern.slope for pattern in patterns.values()}) > 1:
        return lane_by_lane(context.values, node, {}, layout, block, "its indices follow no regular pattern")
    bits, first, read = layout.bits // len(members), patterns[min(patterns)], members[min(patterns)]
    side_by_side = np.full((block.lanes + 1, len(members)), ABSENT)
    for k, pattern in patterns.items():
        side_by_side[:, k] = pattern.elements_from(first.base)
    made = []
    for wanted in side_by_side[layout.contents()].reshape(layout.registers, -1):
        real = np.flatnonzero(wanted > FILL)
        if not len(real):
            picks: list[Pick] = []
        elif compute:
            own = Layout(context.isa, max(block.lanes, context.isa.lanes(bits) * (len(members) > 1)), bits)
            picks = _from_registers(compute, read.attr.axis, own, first, wanted[real], block)
        else:
            row = Row(context, read.attr, first, block, range(wanted[real].min(), wanted[real].max() + 1))
            if len(patterns) < len(members):
                wanted = _without_gaps(wanted, real, len(members))
                real = np.flatnonzero(wanted > FILL)
            spread = len(members) if len(real) * 2 > len(wanted) or len(patterns) > 1 else 1
            picks = _from_memory(context, row, wanted, len(members), block.lanes * spread)
        if len({pick[0] for pick in picks if pick}) > _MOST_SOURCES:
            return lane_by_lane(context.values, node, {}, layout, block, "its elements lie too far apart")
        if len(real) < len(wanted):
            placed = dict(zip(real.tolist(), picks, strict=True))
            for k in np.flatnonzero(wanted == FILL).tolist():
                placed[k] = (constant(context, const(read.attr.border), bits), k)
            picks = list(map(placed.get, range(len(wanted))))
        made.append(assemble(context.values, picks, bits))
    return made


def _without_gaps(wanted: np.ndarray, real: np.ndarray, members: int) -> np.ndarray:
    """Lets spare members take what lies between the others, if that makes one plain window, which can be shared."""
    window = np.arange(len(wanted)) + (wanted[real[0]] - real[0])
    window[round_up(real[-1] + 1, members) :] = ABSENT
    return window if np.array_equal(window[real], wanted[real]) and FILL not in wanted else wanted


def _from_memory(context: Context, row: Row, wanted: np.ndarray, members: int, lanes: int) -> list[Pick]:
    is_real = wanted > FILL
    steps = Counter((wanted[1:] - wanted[:-1])[is_real[1:] & is_real[:-1]].tolist())
    stride = steps.most_common(1)[0][0] if steps and members == 1 else 1
    width = row.lanes if context.isa.aligned_memory else min(row.lanes, lanes)
    return row.picks(wanted[is_real], stride, width, on_grid=context.choices.align)


def _from_registers(
    compute: Compute, axis: Node, layout: Layout, pattern: Pattern, elements: np.ndarray, block: Block
) -> list[Pick]:
    step = pattern.slope if block.loop else block.step * (block.step % layout.lanes == 0)

    def register(number: int) -> Value:
        start, within = divmod(number, layout.registers)
        inner = Block(axis, layout.lanes, step, start * layout.lanes, block.loop if step else None)
        inner.require_whole()
        return compute(inner)[within]

    numbers, lanes = np.divmod(elements, layout.lanes)
    within, positions = layout.locate(lanes)
    return picks_from(register, numbers * layout.registers + within, positions)
