import re
from pathlib import Path

import pytest

from workbench.cost.disassembly import Step
from workbench.cost.issue import pipeline_for
from workbench.cost.pipelines.hexagon import decode
from workbench.execution.process import run_program
from workbench.execution.tools import find_tool
from workbench.targets.cores import find_target

MULTIPLY = "v5:4.h = vmpy(v1.ub,r0.b)"


def pipeline(*packets, target="hexagon-v66"):
    return pipeline_for([Step(0, tuple(packet.split("; "))) for packet in packets], find_target(target))


def stalls(*packets):
    timed = pipeline(*packets).time(range(len(packets)))
    assert (timed[:, 0] - timed[:, 1] == 2).all()
    return (timed[:, 1] / 2).tolist()


@pytest.mark.parametrize(
    ("packets", "expected"),
    [
        (["v1.b = vadd(v2.b,v3.b)", MULTIPLY], [0, 1]),
        (["v1.b = vadd(v2.b,v3.b)", "nop", MULTIPLY], [0, 0, 0]),
        (["v1 = vmem(r1+#0x0)", "v2 = valign(v1,v3,#0x1)"], [0, 1]),
        (["v1:0.uh = vzxt(v9.ub)", "v2.h = vasr(v0.h,r1)"], [0, 1]),
        ([MULTIPLY, "v6.h = vadd(v5.h,v4.h)"], [0, 0]),
        ([MULTIPLY, "v5:4.h += vmpy(v2.ub,r0.b)"], [0, 0]),
        (["v1 = v2", f"{MULTIPLY}; v1.cur = vmem(r1+#0x0)"], [0, 0]),
        (["v1 = v2", "vmemu(r1+#0x0) = v1"], [0, 1]),
        (["v1 = v2", "vmem(r1+#0x0) = v1"], [0, 0]),
    ],
)
def test_only_an_early_source_from_the_packet_before_stalls(packets, expected):
    assert stalls(*packets) == expected


@pytest.mark.parametrize(
    ("packets", "expected"),
    [
        (["vmem(r1+#0x1) = v0", "v1 = vmem(r1+#0x1)"], 15),
        (["vmem(r1+#0x1) = v0", *["nop"] * 10, "v1 = vmem(r1+#0x1)"], 5),
        (["vmem(r1+#0x1) = v0", "v1 = vmem(r1+#0x2)"], 0),
        (["vmem(r1++#0x1) = v0", "v1 = vmem(r1+#0x0)"], 0),
        (["vmem(r1++#0x1) = v0", "v1 = vmem(r1+#-0x1)"], 15),
        (["r1 = add(r30,#-0x100)", "vmem(r1+#0x0) = v0; r2 = add(r30,#-0x180)", "v1 = vmem(r2+#0x1)"], 15),
        (["vmem(r1+#0x0) = v0; r1 = memw(r2+#0x0)", "v1 = vmem(r1+#0x0)"], 0),
    ],
)
def test_a_load_waits_for_a_store_to_the_same_address(packets, expected):
    assert stalls(*packets)[-1] == expected


def test_a_full_packet_holds_each_resource_once():
    full = pipeline(
        "v0.h = vadd(v1.h,v2.h); v3 = valign(v1,v2,#0x1); v5:4.h = vmpy(v1.ub,r0.b); v6.tmp = vmem(r1+#0x0)"
    )
    assert full.resources(0) == [("shift",), ("permute",), ("multiply 0", "multiply 1"), ("load",)]
    assert full.work() == [{"slots": 2, "memory slots": 1, "vector pipes": 2, "permute": 2, "multiply": 2, "load": 2}]


def test_the_v79_shifts_on_its_permute_unit():
    shifts = pipeline("v0.h = vasr(v1.h,r0); v2.h = vasr(v3.h,r0)", target="hexagon-v79")
    assert shifts.resources(0) == [("shift",), ("permute",)]


def test_the_stack_is_followed_through_other_registers():
    packets = ["r1 = add(r30,#-0x100)", "vmem(r1+#0x0) = v0; r1 = memw(r29+#0x4)", "v0 = vmem(r1+#0x0)"]
    assert pipeline(*packets).stack_accesses() == [(0, 0), (1, 1), (0, 0)]


def test_classes_are_those_of_clangs_header():
    folder = run_program([find_tool("clang"), "-print-resource-dir"]).output.decode().strip()
    header = (Path(folder) / "include" / "hvx_hexagon_protos.h").read_text()
    registers = {"V": ("v1", "v3:2"), "R": ("r1", "r3:2"), "Q": ("q1",)}
    checked = 0
    for syntax, kind in re.findall(r"Assembly Syntax:\s+(.*?)\s+C Intrinsic.*?Instruction Type:\s+(\S+)", header, re.S):
        # Floats are never generated, and the header has two entries for valign by a register.
        if kind.startswith(("CVI_VA", "CVI_VX", "CVI_VS", "CVI_VP")) and not re.search(
            r"\.\w*f|\.x|qf|vfmv|hi\(|lo\(|valign", syntax
        ):
            text = re.sub(r"\b([VRQ])([a-z]{1,2})\d*\b", lambda m: registers[m[1]][len(m[2]) - 1], syntax)
            assert decode(re.sub(r"([-+|&^]?=)", r" \1 ", text, count=1)).kind == kind[4:], syntax
            checked += 1
    assert checked > 300
