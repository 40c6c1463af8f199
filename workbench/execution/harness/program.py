"""Machine code with the harness round it."""

from dataclasses import dataclass, field
from functools import lru_cache

from workbench.compiler import llvm
from workbench.execution.failures import LinkFailure
from workbench.execution.harness.interpreter import DO_NOTHING, SYSTEM_DECLARATIONS, interpreter
from workbench.execution.harness.linux import linux_system
from workbench.execution.process import run_program
from workbench.execution.tools import find_tool
from workbench.targets.cores import Target
from workbench.targets.paths import Path


@dataclass(frozen=True)
class Program:
    """An object or archive, and the functions in it that a job may call. Each takes up to `arity` pointers."""

    target: Target
    path: Path
    object: bytes = field(repr=False)
    symbols: tuple[str, ...]
    arity: int


def empty_program(target: Target) -> Program:
    """The harness alone."""
    return Program(target, Path.REFERENCE, llvm.compile_object("", target, Path.REFERENCE), (DO_NOTHING,), 1)


@lru_cache(maxsize=16)
def link(program: Program) -> bytes:
    """A static Linux executable that follows the job on its input."""
    harness = harness_object(program.target, program.symbols, program.arity, freestanding=True)
    linked = run_program([find_tool("ld.lld"), "--threads=1", "-static", "-o", "-", harness, program.object])
    if linked.status:
        raise LinkFailure(f"The code does not link without a C library: {linked.complaint}")
    return linked.output


@lru_cache(maxsize=64)
def harness_object(target: Target, symbols: tuple[str, ...], arity: int, freestanding: bool) -> bytes:
    """The harness, either for Linux or leaving the `system_` functions to be supplied."""
    system = linux_system(target.arch) if freestanding else SYSTEM_DECLARATIONS
    attributes = f"attributes #0 = {{ {llvm.function_attributes(target, Path.REFERENCE)} }}"
    return llvm.compile_object("\n".join((interpreter(symbols, arity), system, attributes)), target, Path.REFERENCE)
