"""Machine code as text."""

import io
import re
from dataclasses import dataclass

from elftools.elf.elffile import ELFFile

from workbench.errors import WorkbenchError
from workbench.execution.process import run_program
from workbench.execution.tools import find_tool
from workbench.targets.cores import HEXAGON, Target

WORD = 4  # Bytes in an instruction, on every architecture that is modelled.

_LINE = re.compile(r"^ *([0-9a-f]+):\s+(.*)", re.MULTILINE)
_LABEL = re.compile(r"^([0-9a-f]+) <", re.MULTILINE)
_REMARK = re.compile(r"\s*(?:<.*>|@.*|//.*)")
_DUPLEX = re.compile(r";(?!.*jump[: ])")  # Two instructions in a word, where a compare and jump is one.
_BRACES = re.compile(r"^\{|\}.*")


@dataclass(frozen=True)
class Step:
    """What a core takes at a time: an instruction, or on Hexagon a packet of them."""

    address: int
    instructions: tuple[str, ...]
    suffix: str = ""  # Such as ":endloop0".
    is_entry: bool = False  # Whether an Arm function starts here.


def disassemble(elf: bytes, target: Target) -> list[Step]:
    """In the order of their addresses."""
    options = ["-d", "--no-show-raw-insn", "--disassemble-zeroes", "--section=.text"]
    if target.arch == HEXAGON:
        options += [f"--mcpu={target.cpu}", f"--mattr=+hvxv{target.version},+hvx-length{target.hvx_bytes}b"]
    finished = run_program([find_tool("llvm-objdump"), *options, elf])
    if finished.status:
        raise WorkbenchError(f"The code cannot be disassembled: {finished.complaint}")
    text = finished.output.decode(errors="replace")
    lines = [(int(at, 16), " ".join(_REMARK.sub("", line).split())) for at, line in _LINE.findall(text)]
    if target.arch == HEXAGON:
        return _packets(lines)
    entries = {int(at, 16) for at in _LABEL.findall(text)}
    return [Step(address, (line,), is_entry=address in entries) for address, line in lines]


def text_section(elf: bytes) -> tuple[int, slice]:
    """The address of the code, and its place in the file."""
    header = ELFFile(io.BytesIO(elf)).get_section_by_name(".text").header  # type: ignore[union-attr]
    return header.sh_addr, slice(header.sh_offset, header.sh_offset + header.sh_size)


def symbol_address(elf: bytes, name: str) -> int:
    symbols = ELFFile(io.BytesIO(elf)).get_section_by_name(".symtab")
    return symbols.get_symbol_by_name(name)[0]["st_value"]  # type: ignore[union-attr]


def _packets(lines: list[tuple[int, str]]) -> list[Step]:
    packets, start = [], 0
    instructions: list[str] = []
    for address, line in lines:
        if line.startswith("{"):
            start, instructions = address, []
        instructions += [part.strip() for part in _DUPLEX.split(_BRACES.sub("", line))]
        if "}" in line:
            packets.append(Step(start, tuple(instructions), line.partition("}")[2].strip()))
    return packets
