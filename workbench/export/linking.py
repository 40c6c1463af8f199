"""Objects gathered into a static or a shared library."""

import io
import struct
from collections.abc import Mapping, Sequence
from itertools import accumulate

from elftools.elf.elffile import ELFFile

from workbench.execution.failures import LinkFailure
from workbench.execution.process import run_program
from workbench.execution.tools import find_tool
from workbench.export.dispatch import module
from workbench.export.systems import compile_for
from workbench.targets.cores import HEXAGON, Target

_MAGIC = b"!<arch>\n"
_FROM_LIBC = ("getauxval", "memcpy", "memset")


def link(*arguments: str | bytes) -> bytes:
    linked = run_program([find_tool("ld.lld"), "--threads=1", "-o", "-", *arguments])
    if linked.status:
        raise LinkFailure(f"The library does not link: {linked.complaint}")
    return linked.output


def defined_symbols(elf: bytes) -> dict[str, int]:
    """The value of each global symbol."""
    table = ELFFile(io.BytesIO(elf)).get_section_by_name(".symtab")
    return {
        symbol.name: symbol["st_value"]
        for symbol in table.iter_symbols()  # type: ignore[union-attr]
        if symbol["st_shndx"] != "SHN_UNDEF" and symbol["st_info"]["bind"] != "STB_LOCAL"
    }


def archive(objects: Mapping[str, bytes]) -> bytes:
    """A GNU archive with its symbol index. It holds no dates, so equal objects give equal files."""
    names = [f"{name}.o/\n".encode() for name in objects]
    starts = accumulate(map(len, names), initial=0)
    members = [_member("//", b"".join(names))]
    members += [_member(f"/{start}", data) for start, data in zip(starts, objects.values(), strict=False)]
    symbols = [(symbol, n) for n, data in enumerate(objects.values(), 1) for symbol in defined_symbols(data)]

    def index(first: int) -> bytes:
        offsets = list(accumulate(map(len, members), initial=first))
        table = struct.pack(f">{len(symbols) + 1}I", len(symbols), *(offsets[n] for _, n in symbols))
        return _member("/", table + b"".join(symbol.encode() + b"\0" for symbol, _ in symbols))

    return b"".join([_MAGIC, index(len(_MAGIC) + len(index(0))), *members])


def shared_library(file: str, objects: Sequence[bytes], target: Target, system: str) -> bytes:
    options = ["-shared", f"-soname={file}", "-Bsymbolic", "-z", "noexecstack", "-z", "text", "--hash-style=both"]
    if target.arch == HEXAGON:
        return link(*options, *objects)
    # Android looks for symbols only in libraries that are named as needed. Its pages may be larger than 4 KB.
    needed = [_libc_stub(target)] if system == "android" else []
    return link(*options, "-z", "max-page-size=65536", *objects, *needed)


def _member(name: str, data: bytes) -> bytes:
    return f"{name:<16}{0:<12}{0:<6}{0:<6}{644:<8}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)


def _libc_stub(target: Target) -> bytes:
    ir = module(target, *(f"define void @{name}() #0 {{ ret void }}" for name in _FROM_LIBC))
    return link("-shared", "-soname=libc.so", compile_for("android", ir, target))
