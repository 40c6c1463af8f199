"""The last resort for an operation: a scalar loop over a block's lanes, whose operands and result wait in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from workbench.compiler.describe import formula
from workbench.compiler.vector.blocks import Block
from workbench.compiler.vector.layout import Layout
from workbench.compiler.vector.values import Value, Values
from workbench.language import canonical as c
from workbench.language.graph import Node, Tensor, axis, make


@dataclass(frozen=True)
class Scalarised:
    lane: Node
    operands: tuple[tuple[Tensor, int], ...]  # Each stands for the next so many of the value's arguments.
    position: Node  # Of a lane in the result.
    bits: int
    reason: str  # For the user.


def lane_by_lane(
    values: Values, node: Node, operands: Mapping[Node, list[Value]], layout: Layout, block: Block, why: str
) -> list[Value]:
    """The registers of `node`. `operands` has those of the parts of it that vector code computes."""
    block.require_whole()
    lane, size = axis("lane", len(block.live)), layout.isa.vector_bytes
    tensors: list[tuple[Tensor, int]] = []
    leaves = {}
    for part, registers in operands.items():
        own = replace(layout, bits=part.dtype.bits)
        shape = (len(registers) * own.per_register,)
        tensors.append(
            (Tensor(f"operand{len(tensors)}", "opaque", shape, part.dtype, part.lo, part.hi), len(registers))
        )
        leaves[part] = make("read", (own.position(lane),), tensors[-1][0])
    value = c.substitute(c.replace(node, leaves), {block.axis: c.add(block.start, lane)})
    reason = f"{formula(node, 2)} runs lane by lane in scalar code, because {why}."
    loop = Scalarised(lane, tuple(tensors), layout.position(lane), layout.bits, reason)
    args = [register for registers in operands.values() for register in registers]
    whole = values.make("scalarise", layout.registers * size, args, loop, value)
    return [values.make("result", size, [whole], k) for k in range(layout.registers)]
