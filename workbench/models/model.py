"""A model's layers, each with its workload and weights or the reason why it has none."""

import os
import pathlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import prod

import numpy as np
import pandas as pd

from workbench.errors import KernelError
from workbench.language.workload import Workload
from workbench.models.graph import OPTIONS, ModelError, Operator, Tensor
from workbench.models.lowering import Recipe, Unhandled, lower
from workbench.models.reading import read_operators

_BOUNDED = ("bias", "multiplier", "shift")


@dataclass(frozen=True, eq=False)
class Layer:
    number: int  # Its operator's place in the file.
    operator: Operator = field(repr=False)
    workload: Workload | None = None
    reason: str = ""  # Why it has no workload.
    weights: Mapping[str, np.ndarray] = field(default_factory=dict, repr=False)  # By the workload's names for them.
    calls: int = 1  # Of the workload, for one run of the model.
    macs: int = 0

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        """The tensors that are not constants."""
        given = self.operator.inputs[: len(self.workload.inputs) if self.workload else None]
        return tuple(tensor for tensor in given if tensor and tensor.data is None)

    @property
    def output(self) -> Tensor:
        return self.operator.outputs[0]


@dataclass(frozen=True, repr=False)
class Model:
    name: str
    layers: tuple[Layer, ...]

    def __repr__(self) -> str:
        return f"<model {self.name}: {len(self.layers)} layers, {len(self.workloads)} distinct ones to tune>"

    @property
    def workloads(self) -> list[Workload]:
        """Each once, though several layers may share it."""
        return list(dict.fromkeys(layer.workload for layer in self.layers if layer.workload))

    @property
    def df(self) -> pd.DataFrame:
        """A row for each layer. `same_as` names an earlier layer with the same workload."""
        first = {layer.workload: layer.number for layer in reversed(self.layers) if layer.workload}
        rows = [
            {
                "layer": layer.number,
                "operator": layer.operator.kind,
                "input": _shapes(layer.inputs),
                "output": _shapes(layer.operator.outputs),
                "macs": layer.macs,
                "same_as": first[layer.workload] if layer.workload and first[layer.workload] < layer.number else None,
                "reason": layer.reason,
            }
            for layer in self.layers
        ]
        return pd.DataFrame(rows).astype({"same_as": "Int64"}).set_index("layer")


def read_model(file: str | os.PathLike[str]) -> Model:
    """The layers of an int8 TFLite file. Nothing is compiled."""
    operators = read_operators(file)
    layers: dict[int, Layer] = {}
    alike: dict[str, dict[int, Recipe]] = defaultdict(dict)
    for number, operator in enumerate(operators):
        try:
            recipe = lower(operator)
            _check_output(_workload([recipe]), recipe, operator)
            alike[f"{recipe.kernel.name} {recipe.params}"][number] = recipe
        except (Unhandled, KernelError) as refusal:
            layers[number] = Layer(number, operator, reason=str(refusal))
    for recipes in alike.values():
        for (number, recipe), workload in zip(recipes.items(), _shared(list(recipes.values())), strict=True):
            layers[number] = Layer(number, operators[number], workload, "", recipe.weights, recipe.calls, recipe.macs)
    if not alike:
        raise ModelError(_nothing_to_tune(file, list(layers.values())))
    return Model(pathlib.Path(file).stem, tuple(layers[number] for number in sorted(layers)))


def _workload(recipes: Sequence[Recipe]) -> Workload:
    """One for layers that differ only in their weights, with bounds that just hold them all."""
    first, bounds = recipes[0], {}
    for name in filter(first.weights.__contains__, _BOUNDED):
        values = np.concatenate([recipe.weights[name] for recipe in recipes])
        bounds[f"{name}_bounds"] = (int(values.min()), int(values.max()))
    return first.kernel(**first.params, **bounds)


def _shared(recipes: Sequence[Recipe]) -> list[Workload]:
    try:
        return [_workload(recipes)] * len(recipes)
    except KernelError:  # One layer's bias with another's shift might overflow.
        return [_workload([recipe]) for recipe in recipes]


def _check_output(workload: Workload, recipe: Recipe, operator: Operator) -> None:
    if workload.outputs[0].size * recipe.calls != prod(operator.outputs[0].shape):
        raise Unhandled("its output's shape does not follow from its input's")


def _nothing_to_tune(file: str | os.PathLike[str], layers: Sequence[Layer]) -> str:
    for layer in layers:
        if layer.operator.kind in OPTIONS:
            return (
                f"{file} has no int8 layer to tune. Layer {layer.number} ({layer.operator.kind}): {layer.reason}. "
                "A model needs full-integer quantisation, with int8 activations and weights."
            )
    return f"{file} has no convolution, depthwise, dense, pooling or add layer to tune."


def _shapes(tensors: Sequence[Tensor]) -> str:
    return ", ".join("×".join(map(str, tensor.shape)) for tensor in tensors)
