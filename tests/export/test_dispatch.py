"""One C++ program, linked with the library for four cores, follows a script on each emulated core."""

import re
from pathlib import Path

import numpy as np
import pytest

import workbench as wb
from workbench.execution.samples import typical_operands
from workbench.execution.tools import find_tool
from workbench.export.dispatch import Status
from workbench.export.library import export
from workbench.export.lineup import shortlist

NEON, DOTPROD, I8MM, STANDARD = wb.Path.NEON, wb.Path.NEON_DOTPROD, wb.Path.NEON_I8MM, wb.Path.STANDARD
ALL = 0xFFFFFFFF
A55, A76 = wb.Features.of("cortex-a55"), wb.Features.of("cortex-a76")
SCRIPTED = Path(__file__).with_name("scripted.cc")


@pytest.fixture(scope="module")
def source(cross, layer):
    operands = typical_operands(layer)
    arrays = operands | {"expected": wb.reference(layer, **operands)}
    return "\n".join(
        ['#include "dense.h"', *map(cross().array, arrays, arrays.values(), strict=True), SCRIPTED.read_text()]
    )


@pytest.fixture(scope="module")
def follow(cross, source, phone):
    toolbox = cross()
    program = toolbox.hosted(source, f"-I{phone}", phone / "libdense.a", "-static")

    def answers(cpu, script):
        done = toolbox.run(program, "aarch64", *script.split(), cpu=cpu)
        assert done.returncode == 0, done.stderr
        return [int(word) for word in done.stdout.split()]

    return answers


def given(features, paths=ALL):
    return f"given {paths} {features.instructions} {features.core}"


@pytest.mark.parametrize(("cpu", "path"), [("cortex-a53", NEON), ("cortex-a76", DOTPROD), ("max", I8MM)])
def test_each_core_runs_its_highest_path(follow, cpu, path):
    assert follow(cpu, "pack call path") == [0, 0, path]


@pytest.mark.parametrize(
    ("cpu", "mask", "path"),
    [
        ("max", ALL & ~int(I8MM), DOTPROD),
        ("max", NEON | STANDARD, NEON),
        ("max", STANDARD, STANDARD),
        ("cortex-a76", I8MM | NEON, NEON),
        ("cortex-a53", I8MM | DOTPROD | STANDARD, STANDARD),
    ],
)
def test_a_mask_limits_the_paths(follow, cpu, mask, path):
    assert follow(cpu, f"select {int(mask)} path pack call") == [0, path, 0, 0]


@pytest.mark.parametrize(("bits", "path"), [(0, NEON), (1, DOTPROD), (3, I8MM), (2, NEON), (1 << 40 | 1, DOTPROD)])
def test_supplied_features_replace_detection(follow, bits, path):
    assert follow("max", f"{given(wb.Features(bits))} path pack call") == [0, path, 0, 0]


@pytest.mark.parametrize("mask", [0, DOTPROD, wb.Path.HVX])
def test_forcing_a_path_that_the_core_lacks_is_refused(follow, mask):
    assert follow("cortex-a53", f"select {int(mask)} path pack call") == [Status.NO_PATH, NEON, 0, 0]


def test_two_tunings_of_one_path_are_told_apart_by_core(follow):
    def tag(cpu, opening=""):
        *statuses, path, found = follow(cpu, f"{opening} pack call path tag")
        assert not any(statuses) and path == DOTPROD
        return found

    big, little = tag("max", given(A76)), tag("max", given(A55))
    assert big != little
    assert tag("cortex-a76") == big
    assert tag("cortex-a76,midr=0x411fd050") == little
    assert tag("cortex-a76,midr=0x517f803c") == little  # Qualcomm's name for an A55.
    assert tag("cortex-a76,midr=0x410fd410") == big  # An unknown core gets the first that was listed.


def test_packed_weights_survive_a_move_between_cores(follow):
    assert follow("max", f"{given(A55)} pack {given(A76)} call {given(A55)} call") == [0] * 6


def test_weights_from_another_path_or_from_nowhere_are_refused(follow):
    wrong = Status.WRONG_PACKING
    assert follow("max", f"call pack select {int(NEON)} call select {ALL} call") == [wrong, 0, 0, wrong, 0, 0]
    *_, newest = follow("max", "pack tag")
    assert follow("cortex-a53", f"forge {newest} call") == [0, wrong]


def test_a_misaligned_buffer_is_refused(follow):
    assert follow("max", "skew pack call") == [0, Status.MISALIGNED, Status.MISALIGNED]


def test_threads_may_race_to_the_first_call(follow):
    assert follow("max", "threads path") == [0, I8MM]


def test_cmake_links_the_shared_library_into_a_program(cross, source, phone):
    toolbox = cross()
    (toolbox.folder / "main.cc").write_text(source)
    (toolbox.folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.16)\nproject(app CXX)\nfind_package(dense CONFIG REQUIRED)\n"
        "add_executable(app main.cc)\ntarget_link_libraries(app PRIVATE workbench::dense)\n"
    )
    (toolbox.folder / "clang++").symlink_to(find_tool("clang"))
    settings = {
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_CXX_COMPILER": toolbox.folder / "clang++",
        "CMAKE_CXX_COMPILER_TARGET": "aarch64-linux-gnu",
        "CMAKE_CXX_COMPILER_WORKS": "ON",
        "CMAKE_EXE_LINKER_FLAGS": "-fuse-ld=lld",
        "dense_DIR": phone,
    }
    build = toolbox.folder / "build"
    toolbox.succeed("cmake", "-S", toolbox.folder, "-B", build, *(f"-D{key}={to}" for key, to in settings.items()))
    toolbox.succeed("cmake", "--build", build)
    assert b"libdense.so" in (build / "app").read_bytes()
    for cpu, path in ("cortex-a53", NEON), ("max", I8MM):
        assert toolbox.run(build / "app", "aarch64", "pack", "call", "path", cpu=cpu).stdout == f"0 0 {int(path)} "


@pytest.mark.parametrize(("cpu", "path"), [("cortex-a53", NEON), ("cortex-a76", DOTPROD), ("max", I8MM)])
def test_detection_needs_no_c_library(toolbox, phone, cpu, path):
    source = '#include "dense.h"\nint main(void) { return dense_path(); }'
    program = toolbox.freestanding(source, phone / "libdense.a", "cortex-a53")
    assert toolbox.run(program, "aarch64", cpu=cpu).returncode == path


def test_hexagon_dispatches_on_the_version_that_it_is_given(toolbox, layer, untuned, tmp_path):
    export(untuned(layer, "hexagon-v66", "hexagon-v62"), tmp_path)
    operands = typical_operands(layer)
    source = f"""
#include "dense.h"
{"".join(map(toolbox.array, operands, operands.values(), strict=True))}
static char packed[DENSE_PACKED_BYTES] __attribute__((aligned(128)));
static char scratch[DENSE_SCRATCH_BYTES + 1] __attribute__((aligned(128)));
static int8_t out[128] __attribute__((aligned(128)));
static uint64_t record[8];
static int use(uint64_t version) {{ record[0] = version; return dense_select(WB_PATH_ALL, record); }}
static int tag(void) {{ dense_pack(w, bias, multiplier, shift, packed); return *(volatile int *)(void *)packed; }}
#define REQUIRE(condition) if (!(condition)) return __LINE__
int main(void) {{
    int oldest = tag();
    REQUIRE(dense_path() == WB_PATH_HVX);
    REQUIRE(!use(73) && !dense(x, packed, out, scratch));
    int newest = tag();
    REQUIRE(newest != oldest && !use(66) && tag() == newest);
    REQUIRE(!use(65) && dense(x, packed, out, scratch) == WB_WRONG_PACKING && tag() == oldest);
    REQUIRE(!use(0) && tag() == oldest && !dense_select(WB_PATH_ALL, 0) && tag() == oldest);
    REQUIRE(dense(x + 1, packed, out, scratch) == WB_MISALIGNED);
    REQUIRE(!use(60) && dense_path() == WB_PATH_STANDARD);
    return 0;
}}"""
    assert toolbox.run(toolbox.freestanding(source, tmp_path / "libdense.a", "hexagon-v66"), "hexagon").returncode == 0


def test_a_path_that_lost_to_a_lower_one_is_left_out(layer):
    def listed(*ranked):
        variants = [wb.variant(layer, f"cortex-{core}", path) for core, path in ranked]
        return [(each.target.name.removeprefix("cortex-"), each.path) for each, _ in shortlist(variants)]

    assert listed(("x2", DOTPROD), ("x2", I8MM), ("x2", NEON), ("x2", STANDARD)) == [("x2", DOTPROD), ("x2", NEON)]
    assert listed(("x2", I8MM), ("x2", NEON), ("x2", DOTPROD)) == [("x2", I8MM), ("x2", NEON)]
    assert listed(("a53", NEON), ("a76", DOTPROD), ("a76", NEON)) == [("a76", DOTPROD), ("a53", NEON)]


def test_faster_dotprod_rows_never_reach_a_core_without_dotprod(toolbox, layer, tmp_path):
    study = wb.tune(layer, "cortex-a76", trials=2, baselines=False, progress=False)
    assert study.best().path == DOTPROD
    with pytest.warns(UserWarning, match="cortex-a53 has no trials"):
        base = study.best("cortex-a53")
        borrowed = study.export(tmp_path / "borrowed", "cortex-a53")
    assert [each.path for each in borrowed.variants] == [NEON, STANDARD]
    operands = typical_operands(layer)
    assert base.path == NEON and np.array_equal(base(**operands), wb.reference(layer, **operands))
    with pytest.raises(wb.TargetError, match="cannot run the NEON_DOTPROD path"):
        study.best("cortex-a53", path=DOTPROD)

    exported = study.export(tmp_path)
    assert [each.cost for each in exported.variants[:2]] == [study.best().cycles, study.best(path=NEON).cycles]
    example = re.sub(r"return dense\((.*)\);", r"return dense(\1) ? 99 : dense_path();", exported.files[-1].read_text())
    program = toolbox.freestanding(example, tmp_path / "libdense.a", "cortex-a53")
    assert toolbox.run(program, "aarch64", cpu="cortex-a53").returncode == NEON
