"""The adb and Hexagon SDK runners, against stand-ins that check their command lines and run the code under QEMU."""

import os
import shlex
import sys
from pathlib import Path

import pytest
from handmade import offset_code

import workbench as wb
from workbench.execution.failures import Crash, DeviceError, MissingTool, Timeout, WrongResult
from workbench.execution.runners import find_runner, shells
from workbench.execution.runners.cpuinfo import read_cores
from workbench.execution.timing import compare, measure
from workbench.execution.tools import find_tool
from workbench.execution.trace import count_packets
from workbench.execution.verification import verify
from workbench.targets.cores import find_target

A76, V66 = find_target("cortex-a76"), find_target("hexagon-v66")
CORE = min(os.sched_getaffinity(0))  # The stand-in phone really pins, so its core must exist here.
CPUINFO = """processor\t: {}
BogoMIPS\t: 38.40
Features\t: fp asimd evtstrm aes pmull sha1 sha2 crc32 atomics fphp asimdhp cpuid asimdrdm lrcpc dcpop asimddp
CPU implementer\t: 0x51
CPU architecture: 8
CPU variant\t: 0xd
CPU part\t: {:#x}
CPU revision\t: 14

"""


def install(path, standin, *arguments):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-I", "-S", str(Path(__file__).parent / "standins" / standin), *arguments]
    path.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    path.chmod(0o755)


@pytest.fixture
def phone(tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    (tmp_path / "state").write_text("R58M12 device")
    (tmp_path / "cpuinfo").write_text(CPUINFO.format(CORE, 0x804) + CPUINFO.format(900, 0x805))
    install(tmp_path / "bin/adb", "adb.py")
    monkeypatch.setenv("PHONE", str(tmp_path))
    monkeypatch.setattr(shells, "find_tool", lambda name: str(tmp_path / "bin" / name))
    monkeypatch.setattr(shells, "PAUSES", (0, 0, 0))
    return tmp_path


@pytest.fixture
def sdk(tmp_path, monkeypatch):
    root = tmp_path / "Hexagon SDK"
    for version in ("8.9.01", "8.10.02"):
        tools = root / f"tools/HEXAGON_Tools/{version}/Tools/bin"
        install(tools / "hexagon-clang", "hexagon_clang.py", find_tool("clang"), find_tool("ld.lld"))
        install(tools / "hexagon-sim", "hexagon_sim.py")
    ship = root / "libs/run_main_on_hexagon/ship"
    install(ship / "android_aarch64/run_main_on_hexagon", "run_main_on_hexagon.py")
    for version in (66, 68, 73):
        (ship / f"hexagon_toolv87_v{version}").mkdir()
        (ship / f"hexagon_toolv87_v{version}/librun_main_on_hexagon_skel.so").write_text(str(version))
    monkeypatch.setenv("HEXAGON_SDK_ROOT", str(root))
    monkeypatch.chdir(root)
    return root


def commands(phone):
    return len((phone / "commands").read_text().splitlines())


def test_a_phone_verifies_and_times_on_the_core_that_matches_the_target(phone):
    runner = find_runner("adb://", A76)
    assert runner.source == f"adb://R58M12 core {CORE} (cortex-a76)"
    verify(offset_code(A76), runner)
    assert measure(offset_code(A76), runner).value > 0
    with pytest.raises(Crash, match="SIGSEGV"):
        verify(offset_code(A76, count=38), runner)
    assert not list((phone / "tmp").iterdir())


def test_a_path_that_the_phone_lacks_is_refused_before_it_runs(phone):
    runner = find_runner("adb://R58M12", A76)
    before = commands(phone)
    with pytest.raises(wb.TargetError, match="NEON_I8MM path of cortex-x2: it lacks i8mm"):
        verify(offset_code("cortex-x2"), runner)
    assert commands(phone) == before


def test_a_core_that_cannot_be_had_is_refused(phone):
    with pytest.raises(DeviceError, match=r"core 900 \(cortex-a55\) would not pin"):
        find_runner("adb://R58M12?core=900", A76)


@pytest.mark.parametrize(
    "state, message, attempts",
    [("R58M12 offline", "Lost the connection.*offline", 4), ("R58M12 unauthorized", "Allow USB debugging", 1)],
)
def test_a_phone_that_goes_away_stops_the_run(phone, state, message, attempts):
    runner = find_runner("adb://R58M12", A76)
    before = commands(phone)
    (phone / "state").write_text(state)
    with pytest.raises(DeviceError, match=message):
        verify(offset_code(A76), runner)
    assert commands(phone) - before == attempts


def test_an_old_32_bit_board_is_recognised():
    cores = read_cores(
        "armv7l\nProcessor\t: ARMv7 Processor rev 5 (v7l)\nprocessor\t: 0\nBogoMIPS\t: 38.40\n\nprocessor\t: 1\n\n"
        "Features\t: half thumb vfp edsp neon vfpv3 vfpv4 idiva\nCPU implementer\t: 0x41\nCPU part\t: 0xc07\n"
    )
    assert [core.name for core in cores.values()] == ["cortex-a7"] * 2
    assert cores[1].lacks(find_target("cortex-a7"), wb.Path.NEON) is None
    assert cores[1].lacks(A76, wb.Path.NEON) == "it is armv7l, not aarch64"


def test_the_simulator_times_the_call_alone_and_drops_no_files(sdk):
    runner, code, before = find_runner("hexagon-sim", V66), offset_code(V66, 5000), set(sdk.iterdir())
    assert (runner.source, runner.unit) == ("hexagon-sim 8.10.02", "cycles")
    verify(code, runner)
    (timing,) = compare([code], runner)
    assert timing.value == pytest.approx(2 * count_packets(code), abs=100)
    with pytest.raises(WrongResult, match="past the end of output 0"):
        verify(offset_code(V66, count=38), runner)
    with pytest.raises(Crash, match="in the kernel"):
        verify(offset_code(V66, extra="store volatile i8 0, ptr inttoptr (i32 8 to ptr)"), runner)
    assert set(sdk.iterdir()) == before


def test_a_missing_or_broken_sdk_is_not_blamed_on_a_variant(sdk, monkeypatch):
    monkeypatch.setenv("SIMULATOR_BROKEN", "1")
    with pytest.raises(DeviceError, match=r"did not start.*libncurses"):
        find_runner("hexagon-sim", V66)
    monkeypatch.delenv("HEXAGON_SDK_ROOT")
    with pytest.raises(MissingTool, match="Set HEXAGON_SDK_ROOT"):
        find_runner("hexagon-sim", V66)


def test_the_compute_dsp_verifies_and_times(phone, sdk):
    runner, code = find_runner("adb-dsp://R58M12", V66), offset_code(V66, 5000)
    assert runner.source == "adb://R58M12 compute DSP (hexagon-v68)"
    verify(code, runner)
    assert measure(code, runner).value == pytest.approx(count_packets(code) / 512e6, rel=0.02)
    with pytest.raises(Crash, match="in the kernel"):  # Though the launcher reports success.
        verify(offset_code(V66, extra="store volatile i8 0, ptr inttoptr (i32 8 to ptr)"), runner)
    with pytest.raises(Timeout):
        verify(offset_code(V66, extra="br label %spin\nspin:\n br label %spin\nnever:"), runner, timeout=2)
    for other in ("hexagon-v73", "hexagon-v66-64b"):
        with pytest.raises(wb.TargetError, match=f"cannot run code for {other}"):
            runner.require(find_target(other), wb.Path.HVX)
    assert not list((phone / "tmp").iterdir())


def test_a_dsp_that_will_not_load_the_code_stops_the_run(phone, sdk):
    with pytest.raises(DeviceError, match="may be older than hexagon-v73"):
        find_runner("adb-dsp://R58M12", find_target("hexagon-v73"))
