"""Finds a masked HVX store to a page that is not the code's own.

The processor faults on one even if its mask is empty, and QEMU does not. With every mask inverted, it does.
"""

import io
from dataclasses import replace

import numpy as np
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from workbench.compiler.code import Code
from workbench.execution.buffers import Placement
from workbench.execution.failures import Crash
from workbench.execution.harness.job import Job
from workbench.execution.invocation import Invocation, program_of
from workbench.execution.runners.qemu import Qemu
from workbench.execution.samples import typical_operands

# `if (Qv) vmem(...) = Vs` in each addressing mode, and the bit that makes it `if (!Qv)`.
_FIXED_BITS, _MASKED_STORE, _NEGATED = 0xFCA000C0, 0x28800000, 0x20
_PARSE_BITS = 0xC000  # Zero in a duplex, whose other bits mean something else.


def check_masked_stores(code: Code, timeout: float) -> None:
    inverted = replace(code, object=_invert_masks(code.object))
    if inverted.object == code.object:
        return
    job = Job()
    for at_end in (True, False):
        invocation = Invocation(job, inverted, typical_operands(code.workload), Placement(at_end))
        invocation.pack()
        invocation.call()
    try:
        Qemu().execute(program_of(inverted), job, timeout)
    except Crash as crash:
        raise Crash("The code makes a masked store outside its arrays' pages, which faults on a real DSP.") from crash


def _invert_masks(machine_code: bytes) -> bytes:
    patched = bytearray(machine_code)
    for section in ELFFile(io.BytesIO(machine_code)).iter_sections():
        if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR:
            words = np.frombuffer(patched, "<u4", section["sh_size"] // 4, section["sh_offset"])
            words[(words & _FIXED_BITS == _MASKED_STORE) & (words & _PARSE_BITS != 0)] ^= _NEGATED
    return bytes(patched)
