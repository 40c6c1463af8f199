"""A selected operation: how to get a node's value, modulo its lane width, for a block of lanes."""

from dataclasses import dataclass
from math import inf
from operator import attrgetter

from workbench.instructions.entry import Instruction
from workbench.language.graph import Node, const


@dataclass(eq=False, slots=True)  # Never changed, but a frozen one takes three times as long to make.
class Op:
    """
    apply     `entry` on `args`, with `shift` as its immediate
    same      its argument, which computes an equal node
    pair      two vectors that one operand takes together; a window has its middle between them
    scalar    a value that every lane shares, in a scalar register
    splat     the same in a vector; with several `args`, those scalars in turn
    packed    a value that the pack function works out
    index     a value made of the vector axis alone
    gather    lanes picked from memory or, with an argument, from that row of registers
    zip       two narrower vectors, side by side in each lane
    lookup    a byte from a table, at each lane's index
    fold      the last value of a loop: `args` are its start, its `carry`, and the next carry
    carry     the loop's value so far
    scalarise the node, worked out lane by lane from the vectors in `args`
    """

    kind: str
    node: Node
    bits: int
    cost: float = 0.0
    args: tuple[Op, ...] = ()
    entry: Instruction | None = None
    shift: int | None = None


IMPOSSIBLE = Op("impossible", const(0), 0, inf)
_COST = attrgetter("cost")


def cheapest(*ops: Op) -> Op:
    return min(ops, key=_COST, default=IMPOSSIBLE)
