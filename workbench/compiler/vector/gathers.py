"""Picks a block's lanes from a row, which lies in memory or is computed in registers, a block at a time."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

from workbench.compiler.algebra.lanes import ANYTHING
from workbench.compiler.vector.blocks import Block
from workbench.compiler.vector.context import Context
from workbench.compiler.vector.layout import Layout, Pick, assemble
from workbench.compiler.vector.memory import Row
from workbench.compiler.vector.patterns import FILL, Pattern, pattern_of
from workbench.compiler.vector.scalarising import lane_by_lane
from workbench.compiler.vector.uniforms import constant
from workbench.compiler.vector.values import Value
from workbench.language.graph import Node, const

_MOST_SOURCES = 16  # Registers that one register may gather from. Beyond that, scalar loads cost less.

Compute = Callable[[Block], list[Value]]  # The registers for a block of the row.
Elements = Sequence[int | None]


def gather(context: Context, node: Node, layout: Layout, block: Block, compute: Compute | None) -> list[Value]:
    """The registers of a `read` or an `at`, or of a group of them from one row."""
    members = node.args if node.op == "group" else (node,)
    found = [None if member is ANYTHING else pattern_of(member, block) for member in members]
    patterns = [pattern for pattern in found if pattern]
    if len(patterns) < sum(member is not ANYTHING for member in members) or len({p.slope for p in patterns}) > 1:
        return lane_by_lane(context.values, node, {}, layout, block, "its indices follow no regular pattern")
    bits = layout.bits // len(members)
    made = []
    for lanes in layout.contents():
        wanted = [each.elements.get(lane) if each and lane is not None else None for lane in lanes for each in found]
        elements = [None if element == FILL else element for element in wanted]
        if compute:
            own = Layout(context.isa, max(block.lanes, context.isa.lanes(bits) * (len(members) > 1)), bits)
            picks = _from_registers(compute, members[0].attr.axis, own, patterns[0], elements, block)
        else:
            picks = _from_memory(context, members, patterns[0], elements, block)
        if len({pick[0] for pick in picks if pick}) > _MOST_SOURCES:
            return lane_by_lane(context.values, node, {}, layout, block, "its elements lie too far apart")
        for k in (k for k, element in enumerate(wanted) if element == FILL):
            picks[k] = (constant(context, const(members[0].attr.border), bits), k)
        made.append(assemble(context.values, picks, bits))
    return made


def _from_memory(
    context: Context, members: Sequence[Node], pattern: Pattern, elements: Elements, block: Block
) -> list[Pick]:
    real = [element for element in elements if element is not None]
    if not real:
        return [None] * len(elements)
    row = Row(context, members[0].attr, pattern, block, range(min(real), max(real) + 1))
    steps = Counter(b - a for a, b in pairwise(elements) if a is not None and b is not None)
    stride = steps.most_common(1)[0][0] if steps and len(members) == 1 else 1
    width = row.lanes if context.isa.aligned_memory else min(row.lanes, block.lanes * len(members))
    return row.picks(elements, stride, width, on_grid=context.choices.align)


def _from_registers(
    compute: Compute, axis: Node, layout: Layout, pattern: Pattern, elements: Elements, block: Block
) -> list[Pick]:
    step = pattern.slope if block.loop else block.step * (block.step % layout.lanes == 0)

    @cache
    def registers(number: int) -> list[Value]:
        inner = Block(axis, layout.lanes, step, number * layout.lanes, block.loop if step else None)
        inner.require_whole()
        return compute(inner)

    def pick(element: int) -> Pick:
        register, position = layout.locate(element % layout.lanes)
        return registers(element // layout.lanes)[register], position

    return [None if element is None else pick(element) for element in elements]
