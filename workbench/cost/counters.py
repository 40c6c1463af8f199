"""Exact execution counts for Arm code that runs too long to trace.

In a copy of the executable, one instruction of each basic block gives way to a branch. That leads to a stub which
adds to the block's counter, runs the displaced instruction and branches back. QEMU runs the copy with no log.
"""

import io
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from elftools.elf.elffile import ELFFile

from workbench.compiler.code import Code
from workbench.cost.disassembly import WORD, Step, text_section
from workbench.cost.pipelines import arm
from workbench.execution.trace import memory_after_call
from workbench.targets.cores import AARCH64

_PAGE = 1 << 16
_READ_WRITE_EXECUTE = 7
_ADDRESS = re.compile(r"(?<![#\w-])0x(\w+)$")
_RETURN_OR_DATA = re.compile(r"pc\}$|^ldr pc|\.(word|short|byte)|^udf|^$")


def basic_blocks(steps: Sequence[Step]) -> list[range]:
    """Runs of `steps` that are entered only at the start and left only at the end."""
    position = {step.address: index for index, step in enumerate(steps)}
    starts = {0, len(steps)}
    for index, step in enumerate(steps):
        (text,) = step.instructions
        if _ends_block(text):
            target = _ADDRESS.search(text)
            starts |= {index + 1, position.get(int(target[1], 16), 0) if target else 0}
    return [range(start, stop) for start, stop in pairwise(sorted(starts))]


def count_blocks(code: Code, executable: bytes, steps: Sequence[Step], blocks: Sequence[range]) -> np.ndarray:
    """How often one call runs each block. One that is only a branch has nothing to displace, and gets 0."""
    aarch64 = code.target.arch == AARCH64
    elf, image = ELFFile(io.BytesIO(executable)), bytearray(executable)
    text_address, text = text_section(executable)
    words = np.frombuffer(executable[text], "<u4").copy()
    counters = _whole_pages(max(segment["p_vaddr"] + segment["p_memsz"] for segment in elf.iter_segments()))
    first_stub = counters + _whole_pages(8 * len(blocks))  # QEMU translates a page again after each write to it.
    stubs: list[int] = []
    for number, block in enumerate(blocks):
        if step := next((steps[index] for index in block if _movable(steps[index].instructions[0])), None):
            place, stub = (step.address - text_address) // WORD, first_stub + WORD * len(stubs)
            stubs += [*_increment(counters + 8 * number, aarch64), int(words[place])]
            stubs.append(_branch(first_stub + WORD * len(stubs), step.address + WORD, aarch64))
            words[place] = _branch(step.address, stub, aarch64)
    image[text] = words.tobytes()
    _add_segment(image, elf, counters, bytes(first_stub - counters) + np.array(stubs, "<u4").tobytes())
    return np.frombuffer(memory_after_call(code, bytes(image), range(counters, counters + 8 * len(blocks))), "<i8")


def _ends_block(text: str) -> bool:
    return arm.is_branch(text) or bool(_RETURN_OR_DATA.search(text))


def _movable(text: str) -> bool:
    return not (_ends_block(text) or "pc" in text or _ADDRESS.search(text))


def _whole_pages(size: int) -> int:
    return -(-size // _PAGE) * _PAGE


def _branch(source: int, target: int, aarch64: bool) -> int:
    words = (target - source) // WORD
    return 0x14000000 | words % (1 << 26) if aarch64 else 0xEA000000 | (words - 2) % (1 << 24)


def _increment(counter: int, aarch64: bool) -> list[int]:
    """Leaves the registers and the flags as they were."""
    high, low = divmod(counter, 1 << 16)
    if aarch64:
        return [
            0xA9BF07E0,  # stp x0, x1, [sp, #-16]!
            0xD2800000 | low << 5,  # movz x0, #low
            0xF2A00000 | high << 5,  # movk x0, #high, lsl #16
            0xF9400001,  # ldr x1, [x0]
            0x91000421,  # add x1, x1, #1
            0xF9000001,  # str x1, [x0]
            0xA8C107E0,  # ldp x0, x1, [sp], #16
        ]
    return [
        0xE92D0003,  # push {r0, r1}
        0xE3000000 | low >> 12 << 16 | low & 0xFFF,  # movw r0, #low
        0xE3400000 | high >> 12 << 16 | high & 0xFFF,  # movt r0, #high
        0xE5901000,  # ldr r1, [r0]
        0xE2811001,  # add r1, r1, #1
        0xE5801000,  # str r1, [r0]
        0xE8BD0003,  # pop {r0, r1}
    ]


def _add_segment(image: bytearray, elf: ELFFile, address: int, contents: bytes) -> None:
    """Takes over the header that only describes the stack."""
    index = [segment["p_type"] for segment in elf.iter_segments()].index("PT_GNU_STACK")
    header, offset = elf.get_segment(index).header, _whole_pages(len(image))
    header.p_type, header.p_flags, header.p_offset, header.p_align = "PT_LOAD", _READ_WRITE_EXECUTE, offset, _PAGE
    header.p_vaddr = header.p_paddr = address
    header.p_filesz = header.p_memsz = len(contents)
    start = elf["e_phoff"] + index * elf["e_phentsize"]
    image[start : start + elf["e_phentsize"]] = elf.structs.Elf_Phdr.build(header)
    image += bytes(offset - len(image)) + contents
