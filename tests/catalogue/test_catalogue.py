"""The HVX intrinsic catalogue: its facts, and running an intrinsic by name."""

import io
import shutil
import subprocess
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import workbench as wb
from workbench.catalogue import derive, records, run
from workbench.catalogue.wrapper import compile_wrappers, core_for

RNG = np.random.default_rng(0)
A, B = RNG.integers(0, 256, (2, 128), np.uint8)
WORDS = RNG.integers(0, 1 << 32, (2, 32), np.uint32)


@pytest.mark.skipif(not shutil.which("clang-22"), reason="the header comes with clang-22")
def test_the_data_file_is_what_the_header_says():
    resources = subprocess.check_output(["clang-22", "-print-resource-dir"], text=True).strip()
    header = Path(resources, "include", "hvx_hexagon_protos.h").read_text()
    assert derive.parse(header) == list(records.load().values())
    assert len(records.load()) == header.count("#define Q6_")


@pytest.mark.parametrize("vector_bytes", [64, 128])
def test_every_intrinsic_compiles_for_its_first_version(vector_bytes):
    """LLVM takes a name that it does not know for an outside function."""
    by_version = sorted(records.load().values(), key=lambda item: item.first_version)
    for version, group in groupby(by_version, key=lambda item: item.first_version):
        intrinsics = list(group)
        machine_code = compile_wrappers(intrinsics, core_for(version, vector_bytes), immediates=[1])
        symbols = list(ELFFile(io.BytesIO(machine_code)).get_section_by_name(".symtab").iter_symbols())
        assert [s.name for s in symbols if s.name and s["st_shndx"] == "SHN_UNDEF"] == []
        assert {s.name for s in symbols} >= {item.q6_name for item in intrinsics}


def test_the_table():
    table = wb.catalogue.intrinsics().set_index(["q6_name", "vector_bytes"])
    assert len(table) == 2 * len(records.load()) and table.index.is_unique
    assert table.loc["Q6_Vub_vasr_VhVhR_rnd_sat", 128].drop("selected").to_dict() == {
        "llvm_name": "llvm.hexagon.V6.vasrhubrndsat.128B",
        "operation": "vasr",
        "result": "vector.ub",
        "operands": "vector.h, vector.h, scalar",
        "saturating": True,
        "rounding": True,
        "floating_point": False,
        "instruction_class": "VS",
        "slots": "0123",
        "first_version": 60,
        "assembly": "Vd32.ub=vasr(Vu32.h,Vv32.h,Rt8):rnd:sat",
    }
    assert table.loc["Q6_Q_vcmp_eq_VbVb", 64].llvm_name == "llvm.hexagon.V6.veqb"
    assert table.loc["Q6_Ww_v6mpy_WubWbI_h", 128].operands == "pair.ub, pair.b, immediate.u2"
    assert table.loc["Q6_Vw_vrmpyacc_VwVubRb", 128].selected
    assert not table.query("floating_point").selected.any()


def test_everything_that_the_compiler_selects_is_listed():
    from workbench.instructions import hvx

    assert hvx.intrinsics() <= {item.llvm_name for item in records.load().values()}


def even_and_odd(lanes):
    return lanes.reshape(-1, 2).T


@pytest.mark.parametrize(
    ("name", "operands", "expected"),
    [
        ("Q6_Vub_vadd_VubVub_sat", (A, B), np.minimum(A.astype(int) + B, 255).astype(np.uint8)),
        ("Q6_Vub_vmax_VubVub", (A.tolist(), 100), np.maximum(A, 100)),
        ("Q6_Wuh_vmpy_VubVub", (A, B), even_and_odd(A.astype(np.uint16) * B)),
        ("Q6_Wb_vsub_WbWb", (np.stack([A, B]).view(np.int8), 1), np.stack([A, B]).view(np.int8) - 1),
        ("Q6_Vw_vrmpy_VubRb", (A, [1, -2, 3, -4]), A.reshape(32, 4) @ np.array([1, -2, 3, -4], np.int32)),
        ("Q6_Vh_vlut4_VuhPh", (A.view(np.uint16), [5, -6, 7, 8]), np.int16([5, -6, 7, 8])[A[1::2] >> 6]),
        ("Q6_V_valign_VVI", (A, B, 3), np.concatenate([B[3:], A[:3]])),
        ("Q6_V_vxor_VV", WORDS, WORDS[0] ^ WORDS[1]),
        ("Q6_Q_vcmp_gt_VubVub", (A, B), A > B),
        ("Q6_Q_vcmp_gt_VuwVuw", WORDS, (WORDS[0] > WORDS[1]).repeat(4)),
        ("Q6_V_vmux_QVV", (A > B, A, B), np.maximum(A, B)),
        ("Q6_Vh_vsplat_R", (-2,), np.full(64, -2, np.int16)),
        ("Q6_V_vzero", (), np.zeros(128, np.uint8)),
    ],
)
def test_running_gives_the_lanes(name, operands, expected):
    np.testing.assert_array_equal(run(name, *operands), expected, strict=True)


def test_a_scalar_result():
    assert run("Q6_R_vextract_VR", WORDS[0], 8) == WORDS[0].view(np.int32)[2]


def test_a_carry_comes_back_with_the_sum():
    total, carry = run("Q6_Vw_vadd_VwVwQ_carry", *WORDS.view(np.int32), True)
    exact = WORDS.sum(0, np.int64) + 1
    np.testing.assert_array_equal(total, exact.astype(np.int32))
    np.testing.assert_array_equal(carry, (exact >> 32).repeat(4))


@pytest.mark.parametrize(
    ("name", "operands", "message"),
    [
        ("Q6_Vub_vadd_VubVub", (A, B), "The nearest are .*Q6_Vub_vadd_VubVub_sat"),
        ("Q6_vmem_QRIV", (True, 0, A), "accesses memory"),
        ("Q6_Vsf_vadd_VsfVsf", (A, B), "floating point"),
        ("Q6_V_valign4_VVR", (A, B, 1), "QEMU cannot run"),
        ("Q6_Vub_vmax_VubVub", (A,), r"takes 2 operands \(vector.ub, vector.ub\), not 1"),
        ("Q6_Vub_vmax_VubVub", (A, B[:64]), "Operand 2 .* takes 128 uint8 values"),
        ("Q6_Vub_vmax_VubVub", (A, -1), "takes uint8 values, but these lie from -1"),
        ("Q6_Vub_vmax_VubVub", (A, 0.5), "takes an integer"),
        ("Q6_V_valign_VVI", (A, B, 8), "from 0 to 7"),
    ],
)
def test_refusals(name, operands, message):
    with pytest.raises(wb.WorkbenchError, match=message):
        run(name, *operands)
