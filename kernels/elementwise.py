"""Element-by-element operations on n quantised values, with TFLite's reference arithmetic."""

from typing import Any

import numpy as np

import workbench as wb

from .quantization import INT8, Bounds, activate, split_scale

_HEADROOM = 20  # The fraction bits that TFLite gives both operands of an addition.


def _require_positive(*scales: float) -> None:
    if not all(scale > 0 for scale in scales):
        raise wb.KernelError(f"Every scale must be positive, but these are {scales}.")


def _scaled(value: Any, scale: float, rounding: str) -> Any:
    return wb.requantize(value, *split_scale(scale), rounding)


@wb.kernel
def quantized_add(
    n: int = 56 * 56 * 64,
    a_scale: float = 0.02,
    b_scale: float = 0.03,
    output_scale: float = 0.04,
    a_zero: int = 3,
    b_zero: int = -2,
    output_zero: int = -5,
    limits: Bounds = INT8,
    rounding: str = "double",
) -> Any:
    """The sum of two int8 arrays. A stored q stands for scale × (q - zero)."""
    _require_positive(a_scale, b_scale, output_scale)
    a, b = wb.input("a", (n,), "int8"), wb.input("b", (n,), "int8")
    common = 2 * max(a_scale, b_scale)

    def element(i: Any) -> Any:
        first = _scaled((a[i] - a_zero) << _HEADROOM, a_scale / common, rounding)
        second = _scaled((b[i] - b_zero) << _HEADROOM, b_scale / common, rounding)
        total = _scaled(first + second, common / (output_scale * (1 << _HEADROOM)), rounding)
        return activate(total + output_zero, limits)

    return wb.compute((n,), element)


@wb.kernel
def quantized_multiply(
    n: int = 56 * 56 * 64,
    a_scale: float = 0.02,
    b_scale: float = 0.03,
    output_scale: float = 0.07,
    a_zero: int = 3,
    b_zero: int = -2,
    output_zero: int = -5,
    limits: Bounds = INT8,
    rounding: str = "double",
) -> Any:
    """The product of two int8 arrays. A stored q stands for scale × (q - zero)."""
    _require_positive(a_scale, b_scale, output_scale)
    a, b = wb.input("a", (n,), "int8"), wb.input("b", (n,), "int8")
    scale = float(np.float32(a_scale) * np.float32(b_scale) / np.float32(output_scale))  # TFLite stays in float32 here.
    return wb.compute(
        (n,), lambda i: activate(_scaled((a[i] - a_zero) * (b[i] - b_zero), scale, rounding) + output_zero, limits)
    )


@wb.kernel
def lookup(n: int = 56 * 56 * 64, dtype: str = "int8") -> Any:
    """Any activation of an 8-bit array. `table` lists its 256 results, from the least input to the greatest."""
    x, table = wb.input("x", (n,), dtype), wb.weights("table", (256,), dtype)
    if x.dtype.itemsize != 1:
        raise wb.KernelError(f"lookup takes int8 or uint8, not {dtype!r}.")
    return wb.compute((n,), lambda i: wb.cast(table[x[i] - np.iinfo(x.dtype).min], dtype))
