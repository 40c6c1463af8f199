"""Makes Arm code record its own trace, which is ten times as fast as QEMU's log.

In a copy of the executable, one instruction of each basic block gives way to a branch. That leads to a stub which
counts the block, appends it to the trace while there is room, runs the displaced instruction and branches back.
"""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from elftools.elf.elffile import ELFFile

from workbench.compiler.code import Code
from workbench.cost.disassembly import WORD, Step, text_section
from workbench.cost.pipelines import arm
from workbench.errors import TargetError
from workbench.execution.trace import memory_after_call
from workbench.targets.cores import AARCH64

_PAGE = 1 << 16
_COUNTER_BYTES = 8
_READ_WRITE_EXECUTE = 7
_ADDRESS = re.compile(r"(?<![#\w-])0x(\w+)$")
_DATA = re.compile(r"\.(word|short|byte)|^udf|^$")
_SETS_PC = re.compile(r"pc\}$|^\w+ pc,")
_READS_PC = re.compile(r"\bpc\b(?!\})")


@dataclass(frozen=True)
class Recording:
    blocks: list[range]  # Runs of steps that are entered only at the start and left only at the end.
    counts: np.ndarray  # Of each block, in the whole call.
    sequence: np.ndarray  # The blocks in order, for as long as there was room.


def record(code: Code, executable: bytes, steps: Sequence[Step], room: int) -> Recording:
    """`steps` is the listing of `executable`, and `room` a power of two.

    A block is missed if all its instructions read their own address, since none of those can be displaced.
    """
    if any(step.address % WORD for step in steps if not _DATA.search(step.instructions[0])):
        raise TargetError("Thumb code cannot be costed. Compile it with -marm.")
    machine = _AArch64 if code.target.arch == AARCH64 else _AArch32
    elf, image, blocks = ELFFile(io.BytesIO(executable)), bytearray(executable), _basic_blocks(steps)
    text_address, text = text_section(executable)
    words = np.frombuffer(executable[text], "<u4").copy()
    log = _whole_pages(max(segment["p_vaddr"] + segment["p_memsz"] for segment in elf.iter_segments()))
    counters = log + WORD * room
    end = counters + _COUNTER_BYTES * len(blocks)
    first_stub = _whole_pages(end)  # QEMU translates a page again after each write to it.

    stubs: list[int] = []
    for number, block in enumerate(blocks):
        step = next((steps[index] for index in reversed(block) if _movable(steps[index].instructions[0])), None)
        if step is None:
            continue
        place, target = (step.address - text_address) // WORD, _target(step.instructions[0])
        displaced, words[place] = int(words[place]), machine.branch(step.address, first_stub + WORD * len(stubs))
        stubs += machine.note(log, room.bit_length() - 1, counters + _COUNTER_BYTES * number)
        stubs.append(displaced if target is None else machine.skipping_one(displaced))
        for onward in filter(None, (step.address + WORD, target)):
            stubs.append(machine.branch(first_stub + WORD * len(stubs), onward))
    image[text] = words.tobytes()
    _add_segment(image, elf, log, bytes(first_stub - log) + np.array(stubs, "<u4").tobytes())

    memory = memory_after_call(code, bytes(image), range(log, end))
    noted = np.frombuffer(memory, "<i4", room)  # Its length, then counters' addresses. The last place is overwritten.
    sequence = (noted[1 : min(noted[0] + 1, room - 1)] - counters) // _COUNTER_BYTES
    return Recording(blocks, np.frombuffer(memory, "<i8", offset=counters - log), sequence)


def _basic_blocks(steps: Sequence[Step]) -> list[range]:
    position = {step.address: index for index, step in enumerate(steps)}
    starts = {0, len(steps), *(index for index, step in enumerate(steps) if step.is_entry)}
    for index, step in enumerate(steps):
        (text,) = step.instructions
        if arm.is_branch(text) or _SETS_PC.search(text) or _DATA.search(text):
            starts |= {index + 1, position.get(_target(text) or 0, 0)}
    return [range(start, stop) for start, stop in pairwise(sorted(starts))]


def _target(text: str) -> int | None:
    address = _ADDRESS.search(text)
    return int(address[1], 16) if address else None


def _movable(text: str) -> bool:
    return arm.is_branch(text) or not (_DATA.search(text) or _READS_PC.search(text) or _target(text))


def _whole_pages(size: int) -> int:
    return -(-size // _PAGE) * _PAGE


class _AArch64:
    @staticmethod
    def branch(source: int, target: int) -> int:
        return 0x14000000 | (target - source) // WORD % (1 << 26)

    @staticmethod
    def skipping_one(branch: int) -> int:
        """The same kind of branch, to the instruction after the next."""
        if branch & 0x7C000000 == 0x14000000:  # b, bl
            return branch & 0xFC000000 | 2
        return branch & (0xFFF8001F if branch & 0x7E000000 == 0x36000000 else 0xFF00001F) | 2 << 5  # tbz; cbz, b.cond

    @staticmethod
    def note(log: int, room_bits: int, counter: int) -> list[int]:
        """Leaves the registers and the flags as they were."""

        def move(register: int, value: int) -> list[int]:
            return [0xD2800000 | (value & 0xFFFF) << 5 | register, 0xF2A00000 | value >> 16 << 5 | register]

        return [
            0xA9BF07E0,  # stp x0, x1, [sp, #-16]!
            *move(0, log),
            0xB9400001,  # ldr w1, [x0]
            0x11000421,  # add w1, w1, #1
            0x4B410021 | room_bits << 10,  # sub w1, w1, w1, lsr #room_bits
            0xB9000001,  # str w1, [x0]
            0x8B010800,  # add x0, x0, x1, lsl #2
            *move(1, counter),
            0xB9000001,  # str w1, [x0]
            0xF9400020,  # ldr x0, [x1]
            0x91000400,  # add x0, x0, #1
            0xF9000020,  # str x0, [x1]
            0xA8C107E0,  # ldp x0, x1, [sp], #16
        ]


class _AArch32:
    @staticmethod
    def branch(source: int, target: int) -> int:
        return 0xEA000000 | ((target - source) // WORD - 2) % (1 << 24)

    @staticmethod
    def skipping_one(branch: int) -> int:
        return branch & 0xFF000000

    @staticmethod
    def note(log: int, room_bits: int, counter: int) -> list[int]:
        def move(register: int, value: int) -> list[int]:
            halves = ((0xE3000000, value & 0xFFFF), (0xE3400000, value >> 16))
            return [opcode | half >> 12 << 16 | register << 12 | half & 0xFFF for opcode, half in halves]

        return [
            0xE92D0003,  # push {r0, r1}
            *move(0, log),
            0xE5901000,  # ldr r1, [r0]
            0xE2811001,  # add r1, r1, #1
            0xE0411021 | room_bits << 7,  # sub r1, r1, r1, lsr #room_bits
            0xE5801000,  # str r1, [r0]
            0xE0800101,  # add r0, r0, r1, lsl #2
            *move(1, counter),
            0xE5801000,  # str r1, [r0]
            0xE5910000,  # ldr r0, [r1]
            0xE2800001,  # add r0, r0, #1
            0xE5810000,  # str r0, [r1]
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
