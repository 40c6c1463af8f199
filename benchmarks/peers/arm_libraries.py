"""XNNPACK and ruy as peers. They need a C library, so they run in a program of their own, whose trace we cost."""

import re
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

import workbench as wb
from workbench.cost.disassembly import WORD, disassemble
from workbench.cost.issue import issue
from workbench.cost.profile import Profile
from workbench.execution.process import run_program
from workbench.execution.samples import samples
from workbench.execution.tools import find_tool
from workbench.targets.cores import AARCH64

from . import sysroot
from .figures import check
from .programs import PeerFailure, checked_run

_KERNELS = {"XNNPACK": ("dense", "conv2d", "depthwise3x3"), "ruy": ("dense",)}
_LISTING = re.compile(r"^IN:.*\n0x(\w+):((?:.+\n)+)", re.MULTILINE)
_EXECUTED = re.compile(r"^Trace [^/]*/(\w+)/", re.MULTILINE)


def contenders(case, target, options):
    for library, kernels in _KERNELS.items():
        if target.arch == AARCH64 and target.name != "host" and case.workload.name in kernels:
            yield library, partial(_figure, library, case.workload, target, options.out / "arm64")


def _figure(library, workload, target, folder):
    root, sample = sysroot.unpacked(folder), samples(workload)[0]
    sysroot.pose_as(root, target)
    *rows, width, channels = workload.inputs[0].shape
    zeros = workload.params.get("input_zero", 3), workload.params.get("output_zero", -5)
    layer = [workload.name, *(rows or [1]), width, channels, workload.outputs[0].shape[-1], *zeros]
    cpu = "max,sve=off" if wb.Path.NEON_I8MM in target.paths else "cortex-a76"
    with tempfile.NamedTemporaryFile("r") as log:
        qemu = [find_tool("qemu-aarch64"), "-cpu", cpu, "-L", root, "-d", "exec,nochain,in_asm", "-D", log.name]
        finished = run_program([*qemu, _driver(root), library, *layer], [a.tobytes() for a in sample.operands.values()])
        if finished.status:
            raise PeerFailure(f"{library} ended with status {finished.status}. {finished.complaint}")
        check([np.frombuffer(finished.output, np.int8)], sample, leeway=1)
        return issue(_profile(log.read(), target), target).cycles.sum(), ""


@cache
def _driver(root):
    program, ruy = root.parent / "driver", root.glob("usr/lib/*/libruy_*.a")
    options = ["--driver-mode=g++", f"--target={AARCH64.triple}", f"--sysroot={root}", "-O2", "-DNDEBUG"]
    linking = [f"--ld-path={find_tool('ld.lld')}", "-no-pie", *ruy, "-lXNNPACK", "-lcpuinfo"]
    checked_run(find_tool("clang"), *options, Path(__file__).with_name("arm_driver.cc"), *linking, "-o", program)
    return program


def _profile(log, target):
    """What ran between the two markers, in whichever shared object it lay."""
    addresses = [int(address, 16) for address in _EXECUTED.findall(log.split("] trace_marker\n")[1])]
    starts, sequence = np.unique(addresses, return_inverse=True)
    listings = {int(start, 16): _machine_code(text) for start, text in _LISTING.findall(log)}
    words = {start + WORD * n: word for start in starts.tolist() for n, word in enumerate(listings[start])}
    order = sorted(words)
    with tempfile.NamedTemporaryFile() as machine_code:
        assembler = [find_tool("clang"), f"--target={AARCH64.triple}", "-xassembler", "-c", "-", "-o"]
        checked_run(*assembler, machine_code.name, input="".join(f".inst {words[at]}\n" for at in order))
        steps = disassemble(Path(machine_code.name).read_bytes(), target)
    firsts = np.searchsorted(order, starts).tolist()
    blocks = [range(first, first + len(listings[start])) for first, start in zip(firsts, starts.tolist(), strict=True)]
    counts = np.zeros(len(steps))
    for block, times in zip(blocks, np.bincount(sequence), strict=True):
        counts[block] += times
    return Profile(steps, counts, blocks, sequence.astype(np.int32), None, "whole trace")


def _machine_code(listing):
    """QEMU lists a block as an instruction a line, or with no disassembler as rows of hex."""
    raw = bytes.fromhex("".join(re.findall(r"OBJD-T: (\w+)", listing)))
    return np.frombuffer(raw, "<u4").tolist() or [int(word, 16) for word in re.findall(r"(?:^|:)  (\w{8})  ", listing)]
