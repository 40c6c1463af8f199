"""Writes an instruction as its meaning: for LLVM to recognise, or to stand in for a core that no simulator runs."""

from collections.abc import Sequence
from functools import partial

from workbench.compiler.emit.arithmetic import Arithmetic
from workbench.compiler.emit.text import Function, Type, Typed
from workbench.instructions.entry import Instruction
from workbench.instructions.sets import InstructionSet
from workbench.language.graph import Node


def by_meaning(
    f: Function, isa: InstructionSet, entry: Instruction, shift: int | None, args: Sequence[Typed], size: int
) -> Typed:
    """The `size` bytes that `entry` gives for `args`, in which a scalar operand has been broadcast."""
    lanes = size // entry.result.size
    dealt = isa.deals_lanes and entry.widths[0] < entry.widths[1]
    leaves: dict[Node, Typed] = {}
    operands = [pair for pair in zip(entry.operands, entry.variables, strict=True) if pair[0].form != "immediate"]
    for (operand, variables), whole in zip(operands, args, strict=True):
        if "multiply" in entry.uses and not whole.name.startswith("%"):  # Or LLVM would make shifts and adds of it.
            whole = f.hoisted(whole, frozenset(), partial(f.value, whole.type, f"freeze {whole}"))
        whole = f.cast(whole, Type(operand.dtype.bits, whole.type.size // operand.dtype.size, operand.dtype.is_float))
        for k, variable in enumerate(variables):
            if not operand.is_vector:
                places = [k] * lanes
            elif operand.form == "pair":
                places = [k * lanes + lane for lane in range(lanes)]
            elif operand.form == "window":
                middle = [lane + 1 if lane % 2 == 0 else lanes + lane - 1 for lane in range(lanes)]
                places = middle if k == 1 else [k // 2 * lanes + lane for lane in range(lanes)]
            elif dealt and operand.lane_bits == entry.widths[1]:
                places = [lane % 2 * lanes // 2 + lane // 2 for lane in range(lanes)]
            else:
                places = [lane * operand.members + k for lane in range(lanes)]
            leaves[variable] = whole if places == [*range(whole.type.lanes)] else f.shuffle(whole, None, places)
    result = Arithmetic(f, lanes, entry.widths[1], leaves).value(entry.pattern(shift), entry.widths[1])
    result = result if entry.result.is_float else f.resize(result, entry.result.bits, False)
    if dealt and entry.result.bits == entry.widths[1]:
        return f.shuffle(result, None, [*range(0, lanes, 2), *range(1, lanes, 2)])
    return result
