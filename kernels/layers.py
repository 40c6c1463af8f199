"""Per-channel int8 layers, with TFLite's reference arithmetic and layouts.

Each takes its input, then the weights `w`, `bias`, `multiplier` and `shift`. Images are (height, width, channels).
`limits` is the fused activation's range, and each `*_bounds` promises the range of that operand.
"""

from typing import Any

import workbench as wb

from .quantization import BIAS, FILTER, INT8, MULTIPLIER, SHIFT, Bounds, per_channel_output
from .windows import Padding, Pair, slides


@wb.kernel
def dense(
    m: int = 256,
    n: int = 256,
    k: int = 256,
    rounding: str = "single",
    input_zero: int = 3,
    output_zero: int = -5,
    limits: Bounds = INT8,
    bias_bounds: Bounds = BIAS,
    multiplier_bounds: Bounds = MULTIPLIER,
    shift_bounds: Bounds = SHIFT,
) -> Any:
    """A fully connected layer on m rows: `x` is (m, k) and `w` is (n, k)."""
    x, w = wb.input("x", (m, k), "int8"), wb.weights("w", (n, k), "int8", bounds=FILTER)
    output = per_channel_output(n, rounding, output_zero, limits, bias_bounds, multiplier_bounds, shift_bounds)
    depth = wb.axis(k)
    return wb.compute((m, n), lambda i, j: output(wb.sum((x[i, depth] - input_zero) * w[j, depth], depth), j))


@wb.kernel
def conv2d(
    h: int = 28,
    w: int = 28,
    channels: int = 32,
    filters: int = 64,
    size: Pair = 3,
    stride: Pair = 1,
    padding: Padding = "same",
    dilation: Pair = 1,
    rounding: str = "double",
    input_zero: int = 3,
    output_zero: int = -5,
    limits: Bounds = INT8,
    bias_bounds: Bounds = BIAS,
    multiplier_bounds: Bounds = MULTIPLIER,
    shift_bounds: Bounds = SHIFT,
) -> Any:
    """A convolution whose weights are (filters, window height, window width, channels)."""
    down, across = slides(h, w, size, stride, padding, dilation)
    img = wb.input("img", (h, w, channels), "int8", border=input_zero)
    taps = wb.weights("w", (filters, down.size, across.size, channels), "int8", bounds=FILTER)
    output = per_channel_output(filters, rounding, output_zero, limits, bias_bounds, multiplier_bounds, shift_bounds)
    window = i, j, c = wb.axis(down.size), wb.axis(across.size), wb.axis(channels)

    def element(y: Any, x: Any, f: Any) -> Any:
        return output(wb.sum((img[down.at(y, i), across.at(x, j), c] - input_zero) * taps[f, i, j, c], window), f)

    return wb.compute((down.outputs, across.outputs, filters), element)


@wb.kernel
def depthwise(
    h: int = 28,
    w: int = 28,
    channels: int = 128,
    size: Pair = 5,
    stride: Pair = 1,
    padding: Padding = "same",
    dilation: Pair = 1,
    depth_multiplier: int = 1,
    rounding: str = "double",
    input_zero: int = 3,
    output_zero: int = -5,
    limits: Bounds = INT8,
    bias_bounds: Bounds = BIAS,
    multiplier_bounds: Bounds = MULTIPLIER,
    shift_bounds: Bounds = SHIFT,
) -> Any:
    """A convolution of each channel alone. Its weights are (window height, window width, output channels)."""
    down, across = slides(h, w, size, stride, padding, dilation)
    filters = channels * depth_multiplier
    img = wb.input("img", (h, w, channels), "int8", border=input_zero)
    taps = wb.weights("w", (down.size, across.size, filters), "int8", bounds=FILTER)
    output = per_channel_output(filters, rounding, output_zero, limits, bias_bounds, multiplier_bounds, shift_bounds)
    window = i, j = wb.axis(down.size), wb.axis(across.size)

    def element(y: Any, x: Any, f: Any) -> Any:
        pixel = img[down.at(y, i), across.at(x, j), f // depth_multiplier if depth_multiplier > 1 else f]
        return output(wb.sum((pixel - input_zero) * taps[i, j, f], window), f)

    return wb.compute((down.outputs, across.outputs, filters), element)


@wb.kernel
def depthwise3x3(size: int = 56, channels: int = 128, rounding: str = "single") -> Any:
    """The commonest `depthwise` layer: a 3×3 window at stride 1, on a square image whose side is `size`."""
    return depthwise.function(size, size, channels, size=3, rounding=rounding)
