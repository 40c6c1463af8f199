"""STANDARD is also the fallback of exported libraries, so LLVM's vectoriser must keep to what is safe."""

import re

import pytest
from levels import built

from workbench import kernels
from workbench.execution.verification import verify


@pytest.mark.parametrize(
    ("workload", "is_vectorised"),
    [
        (kernels.conv3x3(2, 200), True),
        (kernels.max_pool(3, 3, 128), True),
        (kernels.hamming(2, 3, 40), True),
        (kernels.matmul(32, 64, 64, "int8"), False),  # Rows of half a vector.
        (kernels.quantized_add(300), False),  # 64-bit products.
        (kernels.average_pool(3, 3, size=3, padding="same"), False),  # Long division.
    ],
    ids=str,
)
def test_memory_is_touched_in_whole_vectors_or_in_scalars(workload, is_vectorised, capfd):
    code = built(workload, "hexagon-v66:STANDARD")
    verify(code, thorough=True)
    bits = [int(lanes) * int(width) for lanes, width in re.findall(r"(?:load|store) <(\d+) x i(\d+)>", code.llvm_ir)]
    assert bool(bits) == is_vectorised
    assert all(size % 1024 == 0 for size in bits)
    assert capfd.readouterr().err == ""
