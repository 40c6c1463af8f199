"""A model as plain records, whatever file it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workbench.errors import WorkbenchError


class ModelError(WorkbenchError, ValueError):
    """A file that is not an int8 TFLite model, or a request that the model cannot serve."""


@dataclass(frozen=True, eq=False)
class Tensor:
    """A stored q stands for scale × (q - zero). There is one scale, or one for each index along `axis`."""

    name: str
    shape: tuple[int, ...]
    dtype: str
    scales: tuple[float, ...] = ()
    zeros: tuple[int, ...] = ()
    axis: int = 0
    data: np.ndarray | None = field(default=None, repr=False)  # Of a dense int8 or int32 constant.
    index: int = -1  # Its number in the file.


@dataclass(frozen=True)
class Operator:
    kind: str  # As TFLite names it, such as "CONV_2D".
    inputs: tuple[Tensor | None, ...]  # None for an optional one that is left out.
    outputs: tuple[Tensor, ...]
    options: Mapping[str, Any] = field(default_factory=dict)  # By their names in the schema, such as "StrideH".


#: The table of options that goes with each operator that is tuned, and the fields of it that matter.
_WINDOW = ("Padding", "StrideH", "StrideW", "FusedActivationFunction")
_POOL = ("Pool2DOptions", (*_WINDOW, "FilterHeight", "FilterWidth"))
OPTIONS = {
    "CONV_2D": ("Conv2DOptions", (*_WINDOW, "DilationHFactor", "DilationWFactor")),
    "DEPTHWISE_CONV_2D": (
        "DepthwiseConv2DOptions",
        (*_WINDOW, "DilationHFactor", "DilationWFactor", "DepthMultiplier"),
    ),
    "FULLY_CONNECTED": ("FullyConnectedOptions", ("FusedActivationFunction", "WeightsFormat")),
    "AVERAGE_POOL_2D": _POOL,
    "MAX_POOL_2D": _POOL,
    "ADD": ("AddOptions", ("FusedActivationFunction",)),
}
PADDINGS = ("same", "valid")  # By their numbers in the schema, as are the activations.
ACTIVATIONS = ("NONE", "RELU", "RELU_N1_TO_1", "RELU6", "TANH", "SIGN_BIT")
