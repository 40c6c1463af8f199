"""Matrix products. `a` is (m, k), and `b` is (k, n) and known ahead."""

from typing import Any

import workbench as wb


def _product(m: int, n: int, k: int, a_type: str, b_type: str, result_type: str) -> Any:
    a, b = wb.input("a", (m, k), a_type), wb.weights("b", (k, n), b_type)
    depth = wb.axis(k)
    return wb.compute((m, n), lambda i, j: wb.cast(wb.sum(a[i, depth] * b[depth, j], depth), result_type))


@wb.kernel
def matmul(m: int = 256, n: int = 256, k: int = 256, a_type: str = "uint8", b_type: str = "int8") -> Any:
    """The integer product, wrapped into int32."""
    return _product(m, n, k, a_type, b_type, "int32")


@wb.kernel
def matmul_f32(m: int = 256, n: int = 256, k: int = 256) -> Any:
    """The float32 product."""
    return _product(m, n, k, "float32", "float32", "float32")
