"""What export writes, used as a C programmer would use it."""

import ctypes
import io
import os
import re
from dataclasses import replace

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import workbench as wb
from workbench import kernels
from workbench.execution.failures import WrongResult
from workbench.execution.samples import typical_operands
from workbench.execution.tools import find_tool
from workbench.export import library
from workbench.export.folder import write_files
from workbench.export.library import Wanted, export
from workbench.export.names import ExportError, c_name, warn_of_shadowing
from workbench.targets.cores import find_target


@wb.kernel
def mix(n=200, note=""):
    """Operands in a mixed order, with names that C would not take, and two outputs."""
    gain, a = wb.weights("int", (n,), "int8"), wb.input("é */ #error\n/*", (n,), "uint8")
    b, _ = wb.input("packed", (n,), "int16"), wb.weights("unused ??/", (1,), "int32")
    return (
        wb.compute((n,), lambda i: wb.saturate(a[i] * gain[i] + b[i], "int16")),
        wb.compute((n,), lambda i: wb.cast(a[i] >> 1, "uint8")),
    )


def contents(folder):
    return {file.name: file.is_file() and file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    ("target", "system", "triple"),
    [
        ("hexagon-v66", "linux", None),
        ("cortex-a76", "linux", None),
        ("cortex-a7", "linux", None),
        ("cortex-a15", "android", "armv7a-linux-androideabi24"),
    ],
)
def test_a_c_program_gets_the_oracles_result(toolbox, untuned, tmp_path, target, system, triple):
    workload = mix(note="*/ \\\n#error \u202e")
    export(untuned(workload, target), tmp_path, system=system)
    operands = typical_operands(workload)
    arrays = [*operands.values(), *wb.reference(workload, **operands)]
    source = f"""
#include "mix.h"
#include "mix.h"
{"".join(map(toolbox.array, ("gain", "a", "b", "unused", "sums", "halves"), arrays, strict=True))}
static char packed[MIX_PACKED_BYTES] __attribute__((aligned(128)));
static char scratch[MIX_SCRATCH_BYTES + 1] __attribute__((aligned(128)));
static int16_t first[200] __attribute__((aligned(128)));
static uint8_t second[200] __attribute__((aligned(128)));
int main(void) {{
    if (mix_pack(gain, unused, packed) || mix(a, b, packed, first, second, scratch)) return 100;
    for (int i = 0; i < 200; i++) if (first[i] != sums[i] || second[i] != halves[i]) return 101;
    return mix_path();
}}"""
    core = find_target(target)
    program = toolbox.freestanding(source, tmp_path / "libmix.a", target, triple)
    assert toolbox.run(program, core.arch.name).returncode == max(core.paths)
    for language in ("c", "-std=c99"), ("c++", "-std=c++11"):
        toolbox.succeed(
            find_tool("clang"), "-fsyntax-only", "-Werror", "-pedantic", "-x", *language, tmp_path / "mix.h"
        )


def test_android_code_leaves_x18_alone_and_names_its_c_library(toolbox, untuned, tmp_path):
    def listing(system):
        export(untuned(kernels.gaussian5x5(h=8, w=40), "cortex-a53"), tmp_path, "blur", system, shared=True)
        return toolbox.succeed(find_tool("llvm-objdump"), "-d", tmp_path / "libblur.so")

    assert re.search(r"\b[wx]18\b", listing("linux"))
    assert not re.search(r"\b[wx]18\b", listing("android"))
    needed = ELFFile(io.BytesIO((tmp_path / "libblur.so").read_bytes())).get_section_by_name(".dynamic")
    assert [tag.needed for tag in needed.iter_tags("DT_NEEDED")] == ["libc.so"]


def test_the_host_library_loads_into_this_process(untuned, tmp_path):
    workload = kernels.sobel3x3(h=6, w=70)
    export(untuned(workload, "host"), tmp_path, shared=True)
    loaded = ctypes.CDLL(str(tmp_path / "libsobel3x3.so"))
    assert loaded.sobel3x3_path() == max(find_target("host").paths)
    (image,), scratch = typical_operands(workload).values(), np.empty(1 << 16, np.uint8)
    edges = np.zeros_like(image)
    pointers = (image.ctypes.data, None, edges.ctypes.data, scratch.ctypes.data + 127 & -128)
    assert loaded.sobel3x3(*map(ctypes.c_void_p, pointers)) == 0
    assert np.array_equal(edges, wb.reference(workload, image))

    before = contents(tmp_path)
    export(untuned(kernels.sobel3x3(h=6, w=71), "host"), tmp_path)
    assert contents(tmp_path)["libsobel3x3.so"] != before["libsobel3x3.so"], "a stale shared library was left"


def test_64_byte_hvx_exports_but_not_beside_128(untuned, tmp_path):
    assert export(untuned(mix(), "hexagon-v62-64b"), tmp_path).variants[0].path == wb.Path.HVX
    with pytest.raises(ExportError, match="cannot share a library"):
        export(untuned(mix(), "hexagon-v62-64b", "hexagon-v66"), tmp_path)


def test_an_option_picks_and_names_a_workload_from_a_log(tmp_path):
    options = {"trials": 1, "baselines": False, "progress": False}
    wb.tune([mix(n=128), mix(n=256)], "hexagon-v66", log=tmp_path / "log.db", **options)
    study = wb.load(tmp_path / "log.db")
    with pytest.raises(wb.WorkbenchError, match="Name a workload"):
        study.export(tmp_path / "out")
    winner = study.export(tmp_path / "out", workload=mix(n=256), name="wide").variants[0]
    assert winner.cost == winner.logged and winner.packets == study.best(workload=mix(n=256)).packets
    assert sorted(os.listdir(tmp_path / "out")) == ["libwide.a", "wide.h", "wideConfig.cmake", "wide_example.c"]
    assert "int16[256]" in (tmp_path / "out/wide.h").read_text()


@pytest.mark.parametrize(
    ("own", "name"),
    [
        ("blur", "blur"),
        ("flou_été", "flou_ete"),
        ("模糊", "u6a21u7cca"),
        ("switch", "kernel_switch"),
        ("memcpy", "kernel_memcpy"),
        ("<lambda>", "kernel_lambda"),
        ("3x3", "kernel_3x3"),
        ("../*/", "kernel"),
    ],
)
def test_a_kernels_name_becomes_a_c_name(own, name):
    assert c_name(own) == name


def test_a_name_from_the_c_library_gets_a_warning():
    with pytest.warns(match="C library has a function called abs"):
        warn_of_shadowing("abs")


@pytest.mark.parametrize(
    ("targets", "options", "words"),
    [
        (["cortex-a53", "hexagon-v66"], {}, "cannot share a library"),
        (["cortex-a53", "cortex-a7"], {}, "cannot share a library"),
        (["cortex-a53"], {"name": "../up"}, "cannot name a C function"),
        (["cortex-a53"], {"name": "class"}, "'kernel_class' would do"),
        (["cortex-a53"], {"system": "ios"}, "Unknown system"),
        ([], {}, "nothing to export"),
    ],
)
def test_bad_requests_are_refused_before_anything_is_written(untuned, tmp_path, targets, options, words):
    with pytest.raises(ExportError, match=words):
        export(untuned(mix(), *targets), tmp_path / "out", **options)
    assert not contents(tmp_path)


@pytest.mark.parametrize("spoilt", [0, -1])
def test_wrong_code_in_any_entry_fails_the_check(untuned, monkeypatch, spoilt):
    @wb.kernel
    def shifted(by):
        x = wb.input("x", (64,), "uint8")
        return wb.compute((64,), lambda i: wb.cast(x[i] >> by, "uint8"))

    entries, others = (list(library.line_up("f", untuned(shifted(by), "cortex-a53"), "linux")) for by in (1, 2))
    entries[spoilt] = replace(entries[spoilt], code=replace(entries[spoilt].code, object=others[spoilt].code.object))
    monkeypatch.setattr(library, "line_up", lambda *_: tuple(entries))
    with pytest.raises(WrongResult, match=f"{entries[spoilt].code.path.name} code of f .* nothing was written"):
        library._make("f", [Wanted("f", [])], "linux", False, None)


@pytest.mark.parametrize("own", ["f.h", "f_example.c", "fConfig.cmake"])
def test_a_file_of_the_users_own_is_not_replaced(tmp_path, own):
    variant = wb.variant(kernels.dilate3x3(2, 16), "cortex-a53")
    for _ in range(2):
        library.write_libraries({"f": [Wanted("f", [variant])]}, tmp_path)
    (tmp_path / own).write_text("/* Written by hand. */")
    before = contents(tmp_path)
    with pytest.raises(ExportError, match=f"{own}: It is not from an export"):
        library.write_libraries({"f": [Wanted("f", [variant])]}, tmp_path)
    assert contents(tmp_path) == before


def test_a_failed_write_leaves_the_folder_as_it_was(tmp_path):
    (tmp_path / "f.h").write_text("earlier")
    (tmp_path / "f.c").mkdir()
    before = contents(tmp_path)
    with pytest.raises(ExportError, match=r"f\.c: It is a folder"):
        write_files(tmp_path, {"f.h": b"new", "libf.a": b"new", "f.c": b"new"})
    with pytest.raises(ExportError, match="Cannot write"):
        write_files(tmp_path / "f.h", {"f.h": b"new"})
    assert contents(tmp_path) == before
