"""TFLite's fixed-point scales, and the way that its int8 layers end."""

import math
from collections.abc import Callable
from typing import Any

import workbench as wb

Bounds = tuple[int, int]

INT8 = (-128, 127)
FILTER = (-127, 127)  # TFLite quantises weights symmetrically.

# Default promises about a layer's parameters. Narrower ones allow cheaper instructions.
BIAS = (-(1 << 14), 1 << 14)
MULTIPLIER = (1 << 30, (1 << 31) - 1)
SHIFT = (-12, -7)


def split_scale(scale: float) -> tuple[int, int]:
    """The multiplier and shift with which `wb.requantize` multiplies by `scale`."""
    if not 0 <= scale < math.inf:
        raise wb.KernelError(f"A scale must be finite and not negative, but this one is {scale}.")
    fraction, shift = math.frexp(scale)
    multiplier = math.floor(fraction * (1 << 31) + 0.5)
    if multiplier == 1 << 31:
        multiplier, shift = multiplier >> 1, shift + 1
    return (multiplier, shift) if shift >= -31 else (0, 0)


def activate(value: Any, limits: Bounds) -> Any:
    """`value` as int8, held within the limits of a fused activation such as ReLU6."""
    match limits:
        case (low, high) if INT8[0] <= low <= high <= INT8[1]:
            return wb.saturate(value if (low, high) == INT8 else wb.clip(value, low, high), "int8")
    raise wb.KernelError(f"limits must be (low, high) within int8, not {limits!r}.")


def per_channel_output(
    channels: int, rounding: str, zero: int, limits: Bounds, bias: Bounds, multiplier: Bounds, shift: Bounds
) -> Callable[[Any, Any], Any]:
    """Declares a layer's last three weights, and gives the function from a channel's sum to its int8 output."""
    biases, multipliers, shifts = (
        wb.weights(name, (channels,), "int32", bounds=bounds)
        for name, bounds in (("bias", bias), ("multiplier", multiplier), ("shift", shift))
    )

    def output(total: Any, channel: Any) -> Any:
        scaled = wb.requantize(total + biases[channel], multipliers[channel], shifts[channel], rounding)
        return activate(scaled + zero, limits)

    return output
