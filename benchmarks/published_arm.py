"""The Arm pipeline models beside published figures for other projects' GEMM kernels.

    python benchmarks/published_arm.py FOLDER

FOLDER holds AArch64 ELF files that define the kernels named below; docs/measurement.md says which. Each kernel's
machine code is run under QEMU, traced and costed as a variant's is, with ideal memory.
"""

import argparse
import io
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from elftools.elf.elffile import ELFFile

import workbench as wb
from workbench.compiler import llvm
from workbench.compiler.code import Code
from workbench.compiler.schedule import Schedule
from workbench.cost.model import cost
from workbench.targets.cores import find_target

XNNPACK = "qu8_gemm_minmax_rndnu_ukernel_4x8c4__asm_aarch64_neondot_cortex_a55"
DEPTH = 512  # Of the Compute Library's panels. Its figures are for the steady state.
ROWS = 64  # Of XNNPACK's matrices. Every four rows cost the same.


@dataclass(frozen=True)
class Case:
    label: str
    symbol: str  # Part of the kernel's name.
    target: str
    published: str  # MACs a cycle.
    arguments: str  # In LLVM IR.
    macs: int  # In each call,
    calls: int = 1  # of so many.


def compute_library(name, target, published):
    arguments = f"ptr %data, ptr %data, ptr %out, i32 2, i32 4, i32 {DEPTH}"
    return Case(f"Compute Library {name}", f"a64_{name}EP", target, published, arguments, 2 * 8 * 4 * 12 * DEPTH)


def xnnpack(n, k, published):
    arguments = f"i64 4, i64 {n}, i64 {k}, ptr %data, i64 {k}, ptr %data, ptr %out, i64 {n}, i64 8, ptr %data"
    return Case(f"XNNPACK qu8 4x8c4, N={n} K={k}", XNNPACK, "cortex-a55", published, arguments, 4 * n * k, ROWS // 4)


CASES = (
    compute_library("gemm_s8_8x12", "neoverse-v1", "61.6"),
    compute_library("interleaved_s8s32_mmla_8x12", "neoverse-v1", "117"),
    compute_library("gemm_s8_8x12", "cortex-a76", "29.1 to 31.8"),
    compute_library("gemm_s8_8x12", "cortex-a510", "19.7"),
    compute_library("sgemm_asimd_8x12_a53", "cortex-a53", "2.78"),
    compute_library("sgemm_asimd_8x12_a55r1", "cortex-a55", "3.95"),
    compute_library("gemm_s8_8x12_a55r1", "cortex-a55", "14.3 to 15.4"),
    compute_library("gemm_s8_8x12", "cortex-a55", ""),
    xnnpack(32, 27, "3.6"),
    xnnpack(64, 32, "5.0"),
    xnnpack(128, 64, "7.2"),
    xnnpack(128, 128, "9.0"),
)


@wb.kernel
def buffers():
    """Only gives the call some memory."""
    data = wb.input("data", (1 << 18,), "uint8")
    return wb.compute(data.shape, lambda i: wb.cast(data[i], "uint8"))


def functions(folder):
    """The machine code of every function in the folder, by name."""
    found = {}
    for file in sorted(folder.iterdir()):
        image = file.read_bytes()
        elf = ELFFile(io.BytesIO(image))
        text = elf.get_section_by_name(".text")
        for symbol in (elf.get_section_by_name(".symtab") or elf.get_section_by_name(".dynsym")).iter_symbols():
            start = symbol["st_value"] - text["sh_addr"] + text["sh_offset"]
            if symbol["st_info"]["type"] == "STT_FUNC":
                found[symbol.name] = image[start : start + symbol["st_size"]]
    return found


def without_stack_guard(machine_code):
    """The guard's address comes from the library's own table, with `adrp` and `ldr`. Any fixed address will do."""
    words = np.frombuffer(machine_code, "<u4").copy()
    for at in np.flatnonzero(words & 0x9F000000 == 0x90000000).tolist():
        register, back = int(words[at]) & 31, -at % (1 << 19)
        load = at + np.argmax(words[at:] & 0xFFC003FF == 0xF9400000 | register << 5 | register)
        words[at], words[load] = 0x10000000 | back << 5 | register, 0xD503201F  # adr of the function; nop
    return words.tobytes()


def as_code(case, machine_code):
    target = find_target(case.target)
    path, calls = target.vector_paths[-1], f"call void @measured({case.arguments})\n" * case.calls
    data = ", ".join(f"i8 {byte}" for byte in without_stack_guard(machine_code))
    ir = f"""
        define void @measured() naked noinline prologue [{len(machine_code)} x i8] [{data}] {{ unreachable }}
        define i32 @kernel(ptr %data, ptr %packed, ptr %out, ptr %scratch) {{ {calls} ret i32 0 }}
        define i32 @kernel_pack() {{ ret i32 0 }}"""
    compiled = llvm.compile_object(ir, target, path).replace(b"\0$d\0", b"\0$x\0")  # LLVM marks a prologue as data.
    return Code(buffers(), target, path, Schedule(), "kernel", 0, 0, compiled)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    available = functions(parser.parse_args().folder)
    print("| Kernel | Core | Model | Published | Modelled | Error |" + "\n" + "|---" * 6 + "|")
    for case in CASES:
        result = cost(as_code(case, next(code for name, code in available.items() if case.symbol in name)))
        rate = case.macs * case.calls / result.issue_cycles
        errors = [rate / float(figure) - 1 for figure in reversed(case.published.split(" to ")) if figure]
        error = " to ".join(f"{value:+.0%}" for value in errors)
        print(f"| {case.label} | {case.target} | {result.source} | {case.published} | {rate:.3g} | {error} |")
