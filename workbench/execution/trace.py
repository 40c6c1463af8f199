"""What one call of a kernel executes under QEMU. It needs no plugin, only QEMU's own log."""

import io
import re
from dataclasses import dataclass, field

import numpy as np
from elftools.elf.elffile import ELFFile

from workbench.compiler.code import Code
from workbench.errors import TargetError
from workbench.execution.buffers import Placement
from workbench.execution.harness.job import Called, Clock, Job
from workbench.execution.harness.program import link
from workbench.execution.invocation import Invocation, program_of
from workbench.execution.process import TIMEOUT, Finished, run_program
from workbench.execution.runners.qemu import Qemu, qemu_command
from workbench.execution.samples import TYPICAL, typical_operands
from workbench.targets.cores import HEXAGON

BLOCK_LIMIT = 1_000_000
_LINE_BYTES = 96  # One executed block in the log, with a short symbol.
_LISTING_BYTES = 4 << 20  # Room for the listing of each block.
_INSTRUCTION_BYTES = 4
_LISTING = re.compile(rb"IN:[^\n]*\n0x([0-9a-f]+):(.*?)\n\n", re.DOTALL)

_last_call: tuple[Code, list[np.ndarray]] | None = None


@dataclass(frozen=True)
class Trace:
    """Block `n` is the straight run of code from `starts[n]` up to `ends[n]`. Blocks may overlap."""

    executable: bytes = field(repr=False)
    starts: np.ndarray  # In rising order.
    ends: np.ndarray
    sequence: np.ndarray  # Block numbers, in the order of execution.
    truncated: bool  # Whether the call went on past the end of `sequence`.
    packets: int | None  # Hexagon's own count for the whole call, truncated or not.


def executable_of(code: Code) -> bytes:
    """The static program in which `code` is traced. Its .text section holds nothing of the harness."""
    return link(program_of(code))


def trace(code: Code, limit: int = BLOCK_LIMIT, timeout: float = TIMEOUT) -> Trace:
    """The first `limit` blocks that one call executes, pack excluded."""
    if code.target.name == "host":
        raise TargetError("Code for the host is timed, and cannot be traced.")
    executable, call = executable_of(code), _OneCall(code, timeout)
    text = ELFFile(io.BytesIO(executable)).get_section_by_name(".text")
    assert text is not None
    options = ("-d", "exec,nochain,in_asm", "-dfilter", f"{text['sh_addr']:#x}+{text['sh_size']:#x}")
    log_limit = limit * _LINE_BYTES + min(_LISTING_BYTES, 64 * text["sh_size"])
    log_limit = max(log_limit, call.job.reply_size + 1)  # The limit holds for the reply too.
    finished = call.run(executable, *options, file_limit=log_limit)
    cut_short = len(finished.errors) >= log_limit
    packets = None
    if not cut_short:
        packets = call.packets(finished)
    elif code.target.arch == HEXAGON:
        packets = call.packets(call.run(executable))
    addresses = _executed_addresses(finished.errors)
    starts, ends = _extents(finished.errors)
    sequence = np.searchsorted(starts, addresses[:limit]).astype(np.int32)
    return Trace(executable, starts, ends, sequence, cut_short or len(addresses) > limit, packets)


def count_packets(code: Code, timeout: float = TIMEOUT) -> int | None:
    """Hexagon's count for one call, at QEMU's full speed."""
    call = _OneCall(code, timeout)
    return call.packets(call.run(executable_of(code)))


def memory_after_call(code: Code, executable: bytes, span: range, timeout: float = TIMEOUT) -> bytes:
    """The bytes at the addresses `span` after one call in `executable`: `executable_of(code)`, or it instrumented."""
    call = _OneCall(code, timeout)
    answer = call.job.send_static(span)
    return bytes(call.reply(call.run(executable))[answer])


def traced_outputs(code: Code) -> list[np.ndarray] | None:
    """What `code` gave for its typical operands, if it is the last code that was traced to its end."""
    last = _last_call
    return last[1] if last and last[0] is code else None


class _OneCall:
    def __init__(self, code: Code, timeout: float) -> None:
        self._code, self._timeout, self.job = code, timeout, Job()
        self._invocation = Invocation(self.job, code, typical_operands(code.workload), Placement(), TYPICAL)
        if code.packed_bytes:
            self._invocation.load_packed(_packed(code, timeout))
        self._empty = self._invocation.call_nothing(Clock.PACKETS)
        self._call = self._invocation.call(Clock.PACKETS)
        self._invocation.send_results()

    def run(self, executable: bytes, *options: str, file_limit: int | None = None) -> Finished:
        command = qemu_command(program_of(self._code), executable, *options)
        return run_program(command, self.job.encode(), self._timeout, file_limit=file_limit)

    def reply(self, finished: Finished) -> memoryview:
        """Checks the run, and keeps its outputs for verification."""
        global _last_call
        reply = Qemu().reply_of(finished, self.job)
        _last_call = self._code, self._invocation.outputs(reply)
        return reply

    def packets(self, finished: Finished) -> int | None:
        reply = self.reply(finished)
        if self._code.target.arch != HEXAGON:
            return None
        whole, empty = (Called.parse(reply[answer]).ticks for answer in (self._call, self._empty))
        return (whole - empty + 1) % (1 << 32)  # The empty function is one packet, and the counter has 32 bits.


def _packed(code: Code, timeout: float) -> memoryview:
    """Packing gets a run of its own, which keeps it out of the log."""
    job = Job()
    invocation = Invocation(job, code, typical_operands(code.workload), Placement(), TYPICAL)
    invocation.pack()
    answer = invocation.send_packed()
    return Qemu().execute(program_of(code), job, timeout)[answer]


def _extents(log: bytes) -> tuple[np.ndarray, np.ndarray]:
    """QEMU lists a block before it first runs it: an instruction a line, or with no disassembler as rows of hex."""
    extents = {}
    for listing in _LISTING.finditer(log):
        start, lines = int(listing[1], 16), listing[2]
        raw = b"".join(re.findall(rb"OBJD-T: (\w+)", lines))
        extents[start] = start + (len(raw) // 2 or _INSTRUCTION_BYTES * (lines.count(b"\n0x") + 1))
    starts = sorted(extents)
    return np.array(starts, np.int64), np.array([extents[start] for start in starts], np.int64)


def _executed_addresses(log: bytes) -> np.ndarray:
    """The second field of each line like `Trace 0: 0x7f12 [00000000/000202fc/00000000/00000200] kernel`."""
    first = re.search(rb"\nTrace [^/]*/(\w+)/(\w+)/", log)
    if first is None:
        return np.zeros(0, np.int64)
    text = np.frombuffer(log, np.uint8)
    slashes = np.flatnonzero(text == ord("/"))
    gaps = np.diff(slashes)
    closing = slashes[1:-1][(gaps[:-1] == len(first[1]) + 1) & (gaps[1:] == len(first[2]) + 1)]
    # A static program's addresses fit eight digits, which are read as one word from wherever they lie.
    words = np.ndarray(len(log) - 7, "V8", log, strides=1)[closing - 8]
    return np.frombuffer(bytes.fromhex(words.tobytes().decode()), ">u4").astype(np.int64)
