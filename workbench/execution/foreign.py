"""Code from elsewhere, with the exported C interface, made into a `Code` like any other."""

import io
import re
from collections.abc import Sequence
from pathlib import Path as FilePath

from elftools.elf.elffile import ELFFile

from workbench.compiler import llvm
from workbench.compiler.code import Code
from workbench.compiler.schedule import Schedule
from workbench.errors import WorkbenchError
from workbench.execution.process import run_program
from workbench.execution.tools import find_tool
from workbench.language import limits
from workbench.language.workload import Workload
from workbench.targets.cores import AARCH64, ARM, HEXAGON, Target, find_target
from workbench.targets.paths import Path

FILE_BYTES = 64 << 20
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class ForeignCodeError(WorkbenchError, ValueError):
    """A source or object file that does not give the functions that it should."""


def from_c(
    workload: Workload,
    target: str | Target,
    source: str | FilePath,
    *,
    symbol: str | None = None,
    path: Path | None = None,
    packed_bytes: int | None = None,
    scratch_bytes: int | None = None,
    flags: Sequence[str] = (),
) -> Code:
    """Compiles freestanding C with clang. `source` is its text, or a file. The rest is as for `from_object`.

    Sizes that are not given come from the source's SYMBOL_PACKED_BYTES and SYMBOL_SCRATCH_BYTES, or else are 0.
    """
    target, symbol = find_target(target), _checked_symbol(symbol or workload.name)
    path = path or target.paths[-1]
    target.require(path)
    if isinstance(source, FilePath) or re.fullmatch(r"[^\n;{}]*\.c", source):
        flags, source = (f"-iquote{FilePath(source).resolve().parent}", *flags), _read(source).decode(errors="replace")
    # The compiler works the sizes out, since a macro may be any constant expression.
    sizes = [f"{symbol.upper()}_{kind}_BYTES" for kind in ("PACKED", "SCRATCH")]
    probes = "".join(f"\n#ifdef {size}\nchar workbench_{size}[({size}) + 1];\n#endif\n" for size in sizes)
    compiled = _compile(source + probes, target, path, flags)
    defined = _defined_symbols(compiled)
    packed, scratch = (defined.get(f"workbench_{size}", 1) - 1 for size in sizes)
    return from_object(
        workload, target, compiled, symbol=symbol, path=path,
        packed_bytes=packed if packed_bytes is None else packed_bytes,
        scratch_bytes=scratch if scratch_bytes is None else scratch_bytes,
    )  # fmt: skip


def from_object(
    workload: Workload,
    target: str | Target,
    file: bytes | str | FilePath,
    *,
    symbol: str | None = None,
    path: Path | None = None,
    packed_bytes: int | None = None,
    scratch_bytes: int | None = None,
) -> Code:
    """Takes `symbol` and `symbol_pack` from an ELF object or archive. Without weights, the second may be left out.

    By default `symbol` is the kernel's name and `path` is the target's newest. Sizes that are not given come from
    `symbol.h` beside the file, as export writes it, or else are 0.
    """
    target, symbol = find_target(target), _checked_symbol(symbol or workload.name)
    path = path or target.paths[-1]
    target.require(path)
    header = ""
    if not isinstance(file, bytes):
        beside = FilePath(file).with_name(f"{symbol}.h")
        header, file = _read(beside).decode(errors="replace") if beside.is_file() else "", _read(file)
    packed, scratch = _size("packed", packed_bytes, header), _size("scratch", scratch_bytes, header)
    merged = _merge(file, workload, target, symbol)
    return Code(workload, target, path, Schedule(), symbol, packed, scratch, merged)


def _compile(source: str, target: Target, path: Path, flags: Sequence[str]) -> bytes:
    common = ("-O3", "-ffreestanding", "-nostdlibinc", "-fPIC", "-fno-stack-protector", "-fno-unwind-tables")
    options = (f"--target={target.arch.triple}", *_instruction_set(target, path), *common, *flags)
    compiled = run_program([find_tool("clang"), *options, "-c", "-x", "c", "-o", "-", "-"], [source.encode()])
    if compiled.status:
        raise ForeignCodeError(f"The C code does not compile:\n{compiled.errors[:4000].decode(errors='replace')}")
    return compiled.output


def _instruction_set(target: Target, path: Path) -> list[str]:
    if target.arch == HEXAGON:
        return [f"-mv{target.version}", "-mhvx", f"-mhvx-length={target.hvx_bytes}b", "-G0"]
    if target.arch == ARM:
        return [f"-mcpu={target.cpu}", "-mfpu=neon-vfpv4", "-marm"]
    features = re.findall(r"\+(\w+)", llvm.cpu_and_features(target, path)[1])
    if target.arch == AARCH64:
        return ["+".join(["-march=armv8-a", *(name for name in features if name != "neon")]), f"-mtune={target.cpu}"]
    return [f"-m{name}" for name in features]


def _merge(file: bytes, workload: Workload, target: Target, symbol: str) -> bytes:
    """One object with what the two functions need. Ours goes first, so that the linker checks the architecture."""
    if not file.startswith((b"\x7fELF", b"!<arch>\n")):
        raise ForeignCodeError("The file is neither an ELF object nor an archive of them.")
    pack = f"{symbol}_pack"
    wanted = [symbol, pack]
    link = [find_tool("ld.lld"), "--relocatable", "-o", "-", *(f"--undefined={name}" for name in wanted)]
    merged = _linked([*link, llvm.compile_object("", target, Path.REFERENCE), file], target)
    missing = [name for name in wanted if name not in _defined_symbols(merged)]
    if missing == [pack] and not workload.weights:
        nothing = f"define i32 @{pack}(ptr %packed) {llvm.function_attributes(target, Path.REFERENCE)} {{ ret i32 0 }}"
        return _linked([*link, merged, llvm.compile_object(nothing, target, Path.REFERENCE)], target)
    if missing:
        found = ", ".join(list(_defined_symbols(merged))[:10]) or "nothing of that name"
        raise ForeignCodeError(f"The code must define {' and '.join(missing)}, or name its own symbol. It has {found}.")
    return merged


def _linked(command: Sequence[str | bytes], target: Target) -> bytes:
    linked = run_program(command)
    if linked.status:
        raise ForeignCodeError(f"The file is not an object for {target.name}: {linked.complaint}")
    return linked.output


def _defined_symbols(elf: bytes) -> dict[str, int]:
    """The size of each global symbol."""
    tables = ELFFile(io.BytesIO(elf)).iter_sections("SHT_SYMTAB")
    symbols = (symbol for table in tables for symbol in table.iter_symbols())  # type: ignore[attr-defined]
    return {
        s.name: s["st_size"] for s in symbols if s["st_shndx"] != "SHN_UNDEF" and s["st_info"]["bind"] != "STB_LOCAL"
    }


def _checked_symbol(symbol: str) -> str:
    if not _IDENTIFIER.fullmatch(symbol):
        raise ForeignCodeError(f"{symbol!r} is not a C name. Give the function's name as symbol.")
    return symbol


def _size(kind: str, given: int | None, header: str) -> int:
    if given is None:
        declared = re.search(rf"#define \w+_{kind.upper()}_BYTES\s+\(?(\d+)", header)
        given = int(declared[1]) if declared else 0
    if not isinstance(given, int) or not 0 <= given <= limits.TENSOR_BYTES:
        raise ForeignCodeError(f"{kind}_bytes must be an integer from 0 to {limits.TENSOR_BYTES:,}, not {given!r}.")
    return given


def _read(name: str | FilePath) -> bytes:
    try:
        with open(name, "rb") as file:
            contents = file.read(FILE_BYTES + 1)
    except OSError as error:
        raise ForeignCodeError(f"Cannot read {name}: {error.strerror}.") from error
    if len(contents) > FILE_BYTES:
        raise ForeignCodeError(f"{name} is over the limit of {FILE_BYTES >> 20} MB.")
    return contents
