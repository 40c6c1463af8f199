"""Links a finished library into a program and runs every variant in it, through its public functions."""

import io
from collections.abc import Sequence
from dataclasses import replace

from elftools.elf.elffile import ELFFile

from workbench.compiler import llvm
from workbench.compiler.code import Code
from workbench.execution.buffers import Placement
from workbench.execution.calling import run
from workbench.execution.failures import VariantFailure
from workbench.execution.runners import Runner, find_runner
from workbench.execution.runners.qemu import Qemu
from workbench.execution.samples import Sample, typical_operands
from workbench.execution.verification import compare_outputs, verify
from workbench.export.dispatch import call_arguments, declarations, module, pack_arguments
from workbench.export.lineup import Entry, Function
from workbench.export.linking import defined_symbols, link
from workbench.language.oracle import expect
from workbench.targets.cores import Target
from workbench.targets.paths import Path

_CALLER = "workbench.caller"
_IMAGE_ALIGNMENT = 1 << 16


def check(function: Function, library: bytes, runner: str | Runner | None, thorough: bool = True) -> None:
    """Raises a `VariantFailure` unless `function` is right in `library`, an archive or a `loaded` image.

    Each entry runs on the least core that has its path. On that of the first, the library also chooses for itself.
    """
    for entry in function.entries:
        code = entry.code
        try:
            device = find_runner(runner, code.target)
            if isinstance(device, Qemu) and code.target.hvx_bytes == 64:  # Only its instructions' meanings can run.
                verify(code, device, thorough=thorough)
                continue
            verify(
                _caller(function, entry, library, _forcing(function, entry)),
                device,
                thorough=thorough and entry.is_winner,
            )
            if entry is function.entries[0]:
                _check_unaided(function, entry, library, device)
        except VariantFailure as failure:
            where = f"{code.path.name} code of {function.name} for {code.target.name}"
            raise type(failure)(f"The {where} failed its check, so nothing was written. {failure}") from failure


def loaded(shared: bytes, target: Target) -> bytes:
    """A shared library as an object that holds its image in memory, since the harness has no dynamic loader."""
    segments = list(ELFFile(io.BytesIO(shared)).iter_segments("PT_LOAD"))
    image = bytearray(max(segment["p_vaddr"] + segment["p_memsz"] for segment in segments))
    for segment in segments:
        image[segment["p_vaddr"] : segment["p_vaddr"] + segment["p_filesz"]] = segment.data()
    data = "\\" + image.hex("\\")
    aliases = (
        f"@{symbol} = alias i8, ptr getelementptr (i8, ptr @.image, i32 {address})"
        for symbol, address in defined_symbols(shared).items()
    )
    writable = f'@.image = global [{len(image)} x i8] c"{data}", section "image", align {_IMAGE_ALIGNMENT}'
    executable = 'define void @.nothing() #0 section "image" { ret void }'  # The linker unites the two permissions.
    parts = (module(target, writable, *aliases), module(target, executable))
    return link("--relocatable", *(llvm.compile_object(ir, target, Path.REFERENCE) for ir in parts))


def _check_unaided(function: Function, entry: Entry, library: bytes, runner: Runner) -> None:
    """One call with no selection, and with the library's own weights if it has any."""
    workload, name = function.workload, function.name
    operands = {**typical_operands(workload), **function.weights}
    packing = [f"declare i32 @{name}_load(ptr)"] if function.weights else []
    body = (
        f"%status = call i32 @{name}_load(ptr %packed)\n  ret i32 %status" if function.weights else _packing(function)
    )
    outputs = run(_caller(function, entry, library, (body, *packing)), runner, operands)
    compare_outputs(outputs, Sample("its own choice of path", operands, expect(workload, operands)), Placement().poison)


def _packing(function: Function) -> str:
    return f"%status = call i32 @{function.name}_pack({pack_arguments(function.workload)})\n  ret i32 %status"


def _forcing(function: Function, entry: Entry) -> tuple[str, ...]:
    """Selects `entry` and packs, or gives the status -1 if the library then names another path."""
    name, path = function.name, entry.code.path.value
    body = f"""call i32 @{name}_select(i32 {path}, ptr @.record)
  %path = call i32 @{name}_path()
  %obeyed = icmp eq i32 %path, {path}
  br i1 %obeyed, label %pack, label %refuse
refuse:
  ret i32 -1
pack:
  {_packing(function)}"""
    record = f"@.record = private constant [8 x i64] [{', '.join(f'i64 {field}' for field in entry.features)}]"
    return body, record, f"declare i32 @{name}_select(i32, ptr)", f"declare i32 @{name}_path()"


def _caller(function: Function, entry: Entry, library: bytes, packing: Sequence[str]) -> Code:
    """`library` behind a program's calls. `packing` is the body of its pack function, then whatever that refers to."""
    workload, (body, *beside) = function.workload, packing
    definitions = f"""
define i32 @{_CALLER}_pack({pack_arguments(workload)}) #0 {{
  {body}
}}
define i32 @{_CALLER}({call_arguments(workload)}) #0 {{
  %status = tail call i32 @{function.name}({call_arguments(workload)})
  ret i32 %status
}}"""
    ir = module(function.target, declarations(function.name, workload), *beside, definitions)
    linked = link("--relocatable", llvm.compile_object(ir, function.target, Path.REFERENCE), library)
    sizes = {"packed_bytes": function.packed_bytes, "scratch_bytes": function.scratch_bytes}
    return replace(entry.code, symbol=_CALLER, object=linked, llvm_ir="", **sizes)  # type: ignore[arg-type]
