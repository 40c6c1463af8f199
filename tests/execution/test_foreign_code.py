import subprocess

import numpy as np
import pytest
from handmade import offset, offset_code

import workbench as wb
from workbench.execution.calling import as_function
from workbench.execution.failures import WrongResult
from workbench.execution.foreign import ForeignCodeError, from_c, from_object
from workbench.execution.trace import trace
from workbench.execution.verification import verify

PACK = """
#include <stdint.h>
#define OFFSET_PACKED_BYTES (2 * 64)
int offset_pack(const uint8_t *bias, uint8_t *packed) {
    for (int i = 0; i < OFFSET_PACKED_BYTES; i++) packed[i] = *bias;
    return 0;
}
"""
Q6 = """
#include <hexagon_types.h>
#include <hvx_hexagon_protos.h>
int offset(const HVX_Vector *x, const HVX_Vector *packed, HVX_Vector *out, void *scratch) {
    for (int i = 0; i < 2; i++) out[i] = Q6_Vb_vadd_VbVb(x[i], *packed);
    return 0;
}
"""
NEON = """
#include <arm_neon.h>
int offset(const uint8_t *x, const uint8_t *packed, uint8_t *out, void *scratch) {
    for (int i = 0; i < 256; i += 16) vst1q_u8(out + i, vaddq_u8(vld1q_u8(x + i), vld1q_u8(packed)));
    return 0;
}
"""


@wb.kernel
def invert():
    x = wb.input("x", (3,), "uint8")
    return wb.compute((3,), lambda i: wb.cast(255 - x[i], "uint8"))


@pytest.mark.parametrize("target, body", [("hexagon-v66", Q6), ("cortex-x2", NEON), ("cortex-a7", NEON)])
def test_intrinsics_are_verified_and_traced_like_generated_code(target, body):
    code = from_c(offset(256), target, PACK + body)
    assert (code.packed_bytes, code.scratch_bytes, code.accesses) == (128, 0, None)
    verify(code)
    assert len(trace(code).sequence) > 0


def test_a_saturating_add_is_caught():
    with pytest.raises(WrongResult, match="got 255"):
        verify(from_c(offset(256), "cortex-a53", PACK + NEON.replace("vaddq", "vqaddq")))


def test_a_file_finds_its_own_headers_and_needs_no_pack_without_weights(tmp_path):
    (tmp_path / "top.h").write_text("#define TOP 255\n")
    (tmp_path / "my code.c").write_text(
        '#include "top.h"\nint mine(const char *x, void *p, char *out, void *s) {'
        "for (int i = 0; i < 3; i++) out[i] = TOP - x[i]; return 0; }"
    )
    code = from_c(invert(), "host", str(tmp_path / "my code.c"), symbol="mine")
    verify(code)
    assert as_function(code)(np.uint8([0, 1, 200])).tolist() == [255, 254, 55]


def test_an_archive_takes_its_sizes_from_the_header_beside_it(tmp_path):
    (tmp_path / "kernel.o").write_bytes(offset_code("hexagon-v66").object)
    (tmp_path / "kernel.h").write_text("#define KERNEL_PACKED_BYTES 1\n#define KERNEL_SCRATCH_BYTES 8\n")
    subprocess.run(["ar", "rcS", "libkernel.a", "kernel.o"], cwd=tmp_path, check=True)
    code = from_object(offset(), "hexagon-v66", tmp_path / "libkernel.a", symbol="kernel")
    assert (code.packed_bytes, code.scratch_bytes) == (1, 8)
    verify(code)


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: from_c(offset(), "cortex-a53", "int offset(void) { return }"), "expected expression"),
        (lambda: from_c(offset(), "cortex-a53", "int offset(void) { return 0; }"), "must define offset_pack"),
        (lambda: from_c(offset(), "cortex-a53", "absent.c"), "Cannot read absent.c"),
        (lambda: from_c(offset(), "cortex-a53", PACK, symbol="a b"), "not a C name"),
        (lambda: from_object(offset(), "cortex-a53", b"some text"), "neither an ELF object nor an archive"),
        (lambda: from_object(offset(), "cortex-a53", offset_code("cortex-a7").object), "not an object for cortex-a53"),
        (lambda: from_object(offset(), "cortex-a7", offset_code("cortex-a7").object), "It has kernel"),
        (lambda: from_object(offset(), "cortex-a7", b"", packed_bytes=-1), "packed_bytes must be"),
    ],
)
def test_bad_code_is_refused_with_the_reason(make, message):
    with pytest.raises(ForeignCodeError, match=message):
        make()
