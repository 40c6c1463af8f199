"""Models with seeded random weights, for trying the workbench without a trained one."""

import os
import pathlib
from math import prod, sqrt
from typing import Any

import numpy as np

from workbench.kernels.windows import slides
from workbench.models.graph import ACTIVATIONS, PADDINGS, Operator, Tensor
from workbench.models.writing import to_tflite

_WEIGHT_SPREAD = 73  # The standard deviation of uniform int8 weights.

Pair = tuple[int, int]


class Sketch:
    """Each method adds a layer and gives its output. Scales are chosen so that outputs seldom saturate."""

    def __init__(self, seed: int = 0) -> None:
        self.operators: list[Operator] = []
        self._rng = np.random.default_rng(seed)

    def activations(self, *shape: int, name: str = "input") -> Tensor:
        return Tensor(name, shape, "int8", (self._rng.uniform(0.03, 0.06),), (int(self._rng.integers(-40, 40)),))

    def conv(self, x: Tensor, filters: int, size: Pair = (1, 1), *, groups: int = 1, **options: Any) -> Tensor:
        return self._convolve("CONV_2D", x, (filters, *size, x.shape[3] // groups), 0, **options)

    def depthwise(self, x: Tensor, size: Pair = (3, 3), multiplier: int = 1, **options: Any) -> Tensor:
        shape = (1, *size, x.shape[3] * multiplier)
        return self._convolve("DEPTHWISE_CONV_2D", x, shape, 3, DepthMultiplier=multiplier, **options)

    def dense(self, x: Tensor, units: int, bias: bool = True, per_channel: bool = False, **options: Any) -> Tensor:
        weights = self._weights(x, (units, x.shape[-1]), 0, bias, per_channel)
        output = self.activations(prod(x.shape[:-1]), units, name="dense")
        return self.append("FULLY_CONNECTED", (x, *weights), output, **options)

    def pool(
        self, x: Tensor, kind: str, size: Pair, stride: Pair = (1, 1), padding: str = "valid", **options: Any
    ) -> Tensor:
        shape, window = _window(x, size, stride, padding)
        output = Tensor("pool", (*shape, x.shape[3]), "int8", x.scales, x.zeros)
        return self.append(kind, (x,), output, FilterHeight=size[0], FilterWidth=size[1], **window, **options)

    def add(self, a: Tensor, b: Tensor, **options: Any) -> Tensor:
        return self.append("ADD", (a, b), self.activations(*a.shape, name="add"), **options)

    def logistic(self, x: Tensor) -> Tensor:
        return self.append("LOGISTIC", (x,), Tensor("logistic", x.shape, "int8", (1 / 256,), (-128,)))

    def append(
        self, kind: str, inputs: tuple[Tensor | None, ...], output: Tensor, activation: str = "NONE", **options: Any
    ) -> Tensor:
        options["FusedActivationFunction"] = ACTIVATIONS.index(activation)
        self.operators.append(Operator(kind, inputs, (output,), options))
        return output

    def save(self, file: str | os.PathLike[str]) -> pathlib.Path:
        path = pathlib.Path(file).expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(to_tflite(self.operators))
        return path

    def _convolve(
        self,
        kind: str,
        x: Tensor,
        shape: tuple[int, ...],
        axis: int,
        stride: Pair = (1, 1),
        padding: str = "same",
        dilation: Pair = (1, 1),
        bias: bool = True,
        per_channel: bool = True,
        **options: Any,
    ) -> Tensor:
        extents, window = _window(x, (shape[1], shape[2]), stride, padding, dilation)
        window |= {"DilationHFactor": dilation[0], "DilationWFactor": dilation[1]}
        output = self.activations(*extents, shape[axis], name=kind.lower())
        weights = filter(None, self._weights(x, shape, axis, bias, per_channel))
        return self.append(kind, (x, *weights), output, **window, **options)

    def _weights(
        self, x: Tensor, shape: tuple[int, ...], axis: int, bias: bool, per_channel: bool
    ) -> tuple[Tensor, Tensor | None]:
        channels = shape[axis]
        typical = 1 / (_WEIGHT_SPREAD * sqrt(prod(shape) / channels))
        scales = typical * self._rng.uniform(0.4, 1, channels if per_channel else 1)
        zeros = (0,) * len(scales)
        taps = Tensor("w", shape, "int8", tuple(scales), zeros, axis, self._rng.integers(-127, 128, shape, np.int8))
        offsets = self._rng.integers(-2000, 2000, channels, np.int32)
        return taps, Tensor(
            "bias", (channels,), "int32", tuple(scales * x.scales[0]), zeros, 0, offsets
        ) if bias else None


def example_model(file: str | os.PathLike[str], seed: int = 0) -> pathlib.Path:
    """Writes a small residual network, whose last layer is one that is not tuned."""
    net = Sketch(seed)
    stem = net.conv(net.activations(1, 32, 32, 3), 32, (3, 3), stride=(2, 2), activation="RELU6")
    block = net.conv(net.depthwise(stem, activation="RELU6"), 32)
    pooled = net.pool(net.add(stem, block), "AVERAGE_POOL_2D", (16, 16))
    net.logistic(net.dense(pooled, 10))
    return net.save(file)


def _window(
    x: Tensor, size: Pair, stride: Pair, padding: str, dilation: Pair = (1, 1)
) -> tuple[tuple[int, int, int], dict[str, Any]]:
    down, across = slides(x.shape[1], x.shape[2], size, stride, padding, dilation)
    options = {"Padding": PADDINGS.index(padding), "StrideH": stride[0], "StrideW": stride[1]}
    return (x.shape[0], down.outputs, across.outputs), options
