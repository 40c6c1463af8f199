"""From an operator to the library kernel that computes it as LiteRT's reference kernels do."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import inf, prod
from typing import Any

import numpy as np

from workbench.kernels import average_pool, conv2d, dense, depthwise, max_pool, quantized_add
from workbench.kernels.quantization import FILTER, INT8
from workbench.language.kernel import Kernel
from workbench.models.graph import ACTIVATIONS, PADDINGS, Operator, Tensor
from workbench.models.scaling import dense_multipliers, round_away, settle_dead_channels, split_scales

_RANGES = {"NONE": (-inf, inf), "RELU": (0, inf), "RELU_N1_TO_1": (-1, 1), "RELU6": (0, 6)}
_NO_ARITHMETIC = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")


class Unhandled(Exception):
    """Its message is the reason why a layer is not tuned."""


@dataclass(frozen=True)
class Recipe:
    kernel: Kernel
    params: Mapping[str, Any]  # All but the bounds, which follow from the weights.
    weights: Mapping[str, np.ndarray] = field(default_factory=dict)
    calls: int = 1  # The kernels take one image, so a batch is a call for each.
    macs: int = 0


def lower(operator: Operator) -> Recipe:
    if operator.kind in _NO_ARITHMETIC:
        raise Unhandled("it only changes the shape, so there is nothing to tune")
    if operator.kind not in _LOWERINGS:
        raise Unhandled("only convolution, depthwise, dense, pooling and add layers are tuned")
    _require(len(operator.outputs) == 1, "it does not have exactly one output")
    return _LOWERINGS[operator.kind](operator)


def _convolution(operator: Operator) -> Recipe:
    image, taps = _image(operator), _filter(operator, rank=4, axis=0)
    filters, height, width, depth = taps.shape
    _require(depth == image["channels"], "grouped convolutions are not supported")
    params = image | {"filters": filters, "size": _pair(height, width), "dilation": _dilation(operator)}
    return _weighted(conv2d, operator, params, taps, 0, calls=operator.outputs[0].shape[0])


def _depthwise(operator: Operator) -> Recipe:
    image, taps = _image(operator), _filter(operator, rank=4, axis=3)
    planes, height, width, filters = taps.shape
    _require(planes == 1 and filters % image["channels"] == 0, "its weights do not fit its input")
    params = image | {"size": _pair(height, width), "dilation": _dilation(operator)}
    params["depth_multiplier"] = filters // image["channels"]  # The option of that name is often left at 0.
    return _weighted(depthwise, operator, params, taps[0], 2, calls=operator.outputs[0].shape[0])


def _dense(operator: Operator) -> Recipe:
    size, taps = prod(_activations(operator, 0).shape), _filter(operator, rank=2, axis=0)
    _require(not operator.options.get("WeightsFormat"), "its weights are stored shuffled")
    n, k = taps.shape
    _require(size % k == 0, "its weights do not fit its input")
    return _weighted(dense, operator, {"m": size // k, "n": n, "k": k}, taps, 0)


def _pooling(operator: Operator) -> Recipe:
    kernel = max_pool if operator.kind == "MAX_POOL_2D" else average_pool
    image, size = _image(operator), _pair(operator.options["FilterHeight"], operator.options["FilterWidth"])
    return Recipe(kernel, image | {"size": size, "limits": _limits(operator)}, calls=operator.outputs[0].shape[0])


def _addition(operator: Operator) -> Recipe:
    a, b, output = _activations(operator, 0), _activations(operator, 1), _output(operator)
    _require(prod(a.shape) == prod(b.shape) == prod(output.shape), "it broadcasts one operand over the other")
    params: dict[str, Any] = {"n": prod(a.shape), "limits": _limits(operator)}
    for name, tensor in (("a", a), ("b", b), ("output", output)):
        params |= {f"{name}_scale": tensor.scales[0], f"{name}_zero": tensor.zeros[0]}
    return Recipe(quantized_add, params)


_LOWERINGS: dict[str, Callable[[Operator], Recipe]] = {
    "CONV_2D": _convolution,
    "DEPTHWISE_CONV_2D": _depthwise,
    "FULLY_CONNECTED": _dense,
    "AVERAGE_POOL_2D": _pooling,
    "MAX_POOL_2D": _pooling,
    "ADD": _addition,
}


def _weighted(
    kernel: Kernel, operator: Operator, params: dict[str, Any], taps: np.ndarray, axis: int, calls: int = 1
) -> Recipe:
    """`axis` is that of the output channels in `taps`."""
    x, output, channels = _activations(operator, 0), _output(operator), taps.shape[axis]
    scales = np.broadcast_to(_operand(operator, 1).scales, channels) * x.scales[0] / output.scales[0]
    ending: dict[str, Any] = {"input_zero": x.zeros[0], "output_zero": output.zeros[0], "limits": _limits(operator)}
    multipliers, shifts = split_scales(scales)
    if kernel is dense:
        multipliers = dense_multipliers(scales, output.zeros[0], ending["limits"])
    weights = {"w": taps, "bias": _bias(operator, channels), "multiplier": multipliers, "shift": shifts}
    macs = prod(output.shape) * (taps.size // channels)
    return Recipe(kernel, params | ending, settle_dead_channels(weights, axis, **ending), calls, macs)


def _image(operator: Operator) -> dict[str, Any]:
    shape, options = _activations(operator, 0).shape, operator.options
    _require(len(shape) == len(_output(operator).shape) == 4, "its input or output is not a batch of images")
    _require(options.get("Padding") in range(len(PADDINGS)), "its options are missing or unknown")
    stride = _pair(options["StrideH"], options["StrideW"])
    return {
        "h": shape[1],
        "w": shape[2],
        "channels": shape[3],
        "stride": stride,
        "padding": PADDINGS[options["Padding"]],
    }


def _dilation(operator: Operator) -> int | tuple[int, int]:
    return _pair(operator.options["DilationHFactor"], operator.options["DilationWFactor"])


def _pair(down: int, across: int) -> int | tuple[int, int]:
    return down if down == across else (down, across)


def _limits(operator: Operator) -> tuple[int, int]:
    """The fused activation's range, worked out in float32 and rounded away from zero, as LiteRT does."""
    output, number = _output(operator), operator.options.get("FusedActivationFunction", 0)
    name = dict(enumerate(ACTIVATIONS)).get(number, number)
    _require(name in _RANGES, f"its fused activation {name} is not a clamp")
    steps = (np.array(_RANGES[name], np.float32) / np.float32(output.scales[0])).astype(np.float64)
    low, high = np.clip(output.zeros[0] + round_away(steps), *INT8)
    return int(low), int(high)


def _operand(operator: Operator, position: int) -> Tensor:
    if position >= len(operator.inputs) or (tensor := operator.inputs[position]) is None:
        raise Unhandled("an operand is missing")
    return tensor


def _activations(operator: Operator, position: int) -> Tensor:
    tensor = _quantized(_operand(operator, position), "input")
    _require(tensor.data is None, "its input is a constant")
    return tensor


def _output(operator: Operator) -> Tensor:
    return _quantized(operator.outputs[0], "output")


def _quantized(tensor: Tensor, role: str) -> Tensor:
    _require(tensor.dtype == "int8", f"its {role} is {tensor.dtype}, not int8")
    _require(all(extent > 0 for extent in tensor.shape), f"its {role} has no fixed size")
    is_sound = len(tensor.scales) == len(tensor.zeros) == 1 and 0 < tensor.scales[0] < inf
    _require(is_sound and INT8[0] <= tensor.zeros[0] <= INT8[1], f"its {role} lacks a valid scale and zero point")
    return tensor


def _filter(operator: Operator, rank: int, axis: int) -> np.ndarray:
    _activations(operator, 0)
    tensor = _operand(operator, 1)
    _require(tensor.dtype == "int8", f"its weights are {tensor.dtype}, not int8")
    if tensor.data is None or tensor.data.ndim != rank or not tensor.data.size:
        raise Unhandled(f"its weights are not a dense constant of {rank} dimensions")
    is_per_channel = len(tensor.scales) == tensor.data.shape[axis] and tensor.axis == axis
    _require(len(tensor.scales) == 1 or is_per_channel, "its weights have neither one scale nor one for each output")
    _require(all(0 <= scale < inf for scale in tensor.scales), "a scale of its weights is negative or not finite")
    is_symmetric = not any(tensor.zeros) and tensor.data.min() >= FILTER[0]
    _require(is_symmetric, "its weights are not symmetric (-127 to 127, zero point 0), as int8 TFLite requires")
    return tensor.data


def _bias(operator: Operator, channels: int) -> np.ndarray:
    if len(operator.inputs) < 3 or (tensor := operator.inputs[2]) is None:
        return np.zeros(channels, np.int32)
    if tensor.data is None or tensor.dtype != "int32" or tensor.data.size != channels:
        raise Unhandled("its bias is not an int32 constant for each output channel")
    return tensor.data.reshape(channels)


def _require(condition: object, reason: str) -> None:
    if not condition:
        raise Unhandled(reason)
