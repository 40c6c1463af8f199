"""What Android's calling conventions ask of code that was tuned for Linux."""

import io
from dataclasses import replace

from elftools.elf.elffile import ELFFile

from workbench.compiler import llvm
from workbench.compiler.code import Code
from workbench.export.names import ExportError
from workbench.targets.cores import AARCH64, ARM, Target
from workbench.targets.paths import Path

SYSTEMS = ("linux", "android")

# Tag_ABI_VFP_args: floats are passed in VFP registers, or none is passed and so either convention will do.
_HARD_FLOAT, _EITHER = b"\x1c\x01", b"\x1c\x03"


def check_system(system: str) -> None:
    if system not in SYSTEMS:
        raise ExportError(f"Unknown system {system!r}. Choose {' or '.join(SYSTEMS)}.")


def compile_for(system: str, ir: str, target: Target, path: Path = Path.REFERENCE) -> bytes:
    if system == "android" and target.arch == AARCH64:  # x18 holds the shadow call stack.
        ir = ir.replace('"target-features"="', '"target-features"="+reserve-x18,')
    compiled = llvm.compile_object(ir, target, path)
    if system == "android" and target.arch == ARM:
        attributes = next(ELFFile(io.BytesIO(compiled)).iter_sections("SHT_ARM_ATTRIBUTES")).data()
        compiled = compiled.replace(attributes, attributes.replace(_HARD_FLOAT, _EITHER))
    return compiled


def for_system(code: Code, system: str) -> Code:
    return (
        code if system == "linux" else replace(code, object=compile_for(system, code.llvm_ir, code.target, code.path))
    )
