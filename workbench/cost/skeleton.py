"""The control flow of 64-byte HVX code, which QEMU cannot run.

Loops and branches depend only on the scalar instructions. So a copy in which each vector instruction has given way to
its effect on scalar registers takes the same path, packet for packet, and QEMU can trace that.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.compiler.code import Code
from workbench.cost.disassembly import WORD, Step, text_section
from workbench.cost.pipelines.hexagon import Instruction, decode
from workbench.errors import TargetError
from workbench.targets.cores import find_target

_PACKET_BITS = 0xC000  # They mark the ends of packets and of hardware loops.
_NOP = 0x7F000000


def skeleton(code: Code, packets: Sequence[Step]) -> Code:
    """`packets` is the listing of `code.object`."""
    image, (_, text) = bytearray(code.object), text_section(code.object)
    words = np.frombuffer(code.object[text], "<u4").copy()
    for packet in packets:
        # Only the last word of a packet can hold two instructions, and those are scalar.
        for place, op in enumerate(map(decode, packet.instructions), packet.address // WORD):
            if not op.kind.startswith("scalar"):
                words[place] = int(words[place]) & _PACKET_BITS | _scalar_effect(op, code.target.hvx_bytes)
    image[text] = words.tobytes()
    return replace(code, object=bytes(image), target=find_target(code.target.name.removesuffix("-64b")))


def _scalar_effect(op: Instruction, vector_bytes: int) -> int:
    if not op.address or op.address.advance == 0:
        return _NOP
    if op.address.advance is None or op.text.startswith("if (p") or op.text.startswith("if (!p"):
        raise TargetError(f"The path of 64-byte HVX code cannot be followed past `{op.text}`.")
    base, amount = op.address.base, op.address.advance * vector_bytes % (1 << 16)
    return 0xB0000000 | amount >> 9 << 21 | base << 16 | (amount & 0x1FF) << 5 | base  # base = add(base, #amount)
