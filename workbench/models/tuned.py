"""A model with a study of its layers: where the cycles go, and each layer to call or export."""

from __future__ import annotations  # Help shows signatures, with types that are not imported.

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from workbench.errors import OperandError
from workbench.export.library import Folder, Wanted, write_libraries
from workbench.export.names import c_name
from workbench.export.report import Export
from workbench.language.workload import Workload
from workbench.models.graph import ModelError
from workbench.models.model import Layer, Model, read_model
from workbench.study import ranking
from workbench.study.ranking import NoValidVariant
from workbench.study.selection import several
from workbench.study.study import Study
from workbench.study.tuning import DEFAULT_TRIALS, tune
from workbench.targets.cores import Target, find_target
from workbench.targets.paths import Path
from workbench.trial.variant import Variant, variant

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TRIALS_FOR_A_TARGET = 180  # Shared among the distinct layers, unless the caller gives a number for each.
_FEWEST_TRIALS = 6

Targets = str | Target | Iterable[str | Target]


def tune_model(
    model: Model | str | os.PathLike[str], targets: Targets, trials: int | None = None, **options: Any
) -> TunedModel:
    """Tunes each distinct layer of an int8 TFLite file.

    `trials` is for each layer and target, and by default falls as layers grow in number. The options are those of
    `tune`, such as `log` and `seed`, but `baselines` is off unless it is asked for.
    """
    model = model if isinstance(model, Model) else read_model(model)
    cores = tuple(dict.fromkeys(find_target(target).name for target in several(targets, "target")))
    if trials is None:
        trials = max(_FEWEST_TRIALS, min(DEFAULT_TRIALS, _TRIALS_FOR_A_TARGET // len(model.workloads)))
    options.setdefault("baselines", False)
    study = tune(model.workloads, cores, trials, **options)
    if not (study.running or study.stopped):
        _fill_gaps(study, model, cores)
    return TunedModel(model, study, cores)


def _fill_gaps(study: Study, model: Model, targets: Iterable[str]) -> None:
    """Tries portable code for a layer whose vector trials all failed, so that the rest can still be exported."""
    for target, workload in product(targets, model.workloads):
        if ranking.ranked(study.trials(target, workload)).empty:
            study.measure(variant(workload, target, Path.STANDARD))


@dataclass(frozen=True, repr=False)
class TunedModel:
    model: Model
    study: Study
    targets: tuple[str, ...]

    def __repr__(self) -> str:
        return self.summary()

    @property
    def df(self) -> pd.DataFrame:
        """A row for each target and layer, with the winner's cost in one run of the model and its `share` of all."""
        layers = self.model.df
        frames = [layers.join(self._costs(target)).assign(target=target) for target in self.targets]
        table = pd.concat(frames).reset_index()
        table["reason"] += table.pop("failure").fillna("")
        return table.set_index("target").reset_index()

    def summary(self) -> str:
        """Each target's layers and totals, then the layers that were not tuned, as text."""
        table, parts = self.df, []
        for target, rows in table[table["path"].notna()].groupby("target", sort=False):
            unit, source = ranking.figure(rows), rows["source"].iloc[0]
            formats = {"macs": "{:,}", unit: "{:,.0f}" if unit == "cycles" else "{:.3g}", "share": "{:.1%}"}
            shown = rows[["layer", "operator", "input", "output", "path", *formats]]
            listing = shown.to_string(index=False, formatters={name: form.format for name, form in formats.items()})
            total = formats[unit].format(rows[unit].sum())
            parts.append(f"{self.model.name} on {target}: {total} {unit} in {len(rows)} layers ({source})\n{listing}")
        left = table[table["path"].isna()].drop_duplicates(["layer", "reason"])
        reasons = "".join(f"\n  layer {row.layer}, {row.operator}: {row.reason}" for row in left.itertuples())
        return "\n\n".join([*parts, *[f"Not tuned:{reasons}"] * bool(reasons)])

    def plot(self) -> Figure:
        """A bar for each tuned layer, in a panel for each target."""
        from workbench.models.chart import chart

        return chart(self.df, self.model.name)

    def best(self, layer: int, target: str | Target | None = None) -> Variant:
        return self.study.best(target, self._workload(layer))

    def run(self, layer: int, *inputs: Any, target: str | Target | None = None) -> np.ndarray:
        """The output of a layer's winner with the model's weights. Arrays have the shapes of the model's tensors."""
        winner, own = self.best(layer, target), self.model.layers[layer]
        shapes = [tensor.shape for tensor in own.inputs]
        if [np.shape(array) for array in inputs] != shapes:
            raise OperandError(f"Layer {layer} takes int8 arrays of shape {' and '.join(map(str, shapes))}.")
        declared = winner.workload.inputs
        batches = [np.reshape(array, (own.calls, *each.shape)) for array, each in zip(inputs, declared, strict=True)]
        outputs = [winner(*arrays, **own.weights) for arrays in zip(*batches, strict=True)]
        return np.reshape(outputs, own.output.shape)

    def export(self, out: Folder, target: Targets | None = None, name: str | None = None, **options: Any) -> Export:
        """Writes one library, with a function `name_layerN` for each tuned layer, and the model's weights.

        The options are `system`, `shared` and `runner`, as for `Study.export`.
        """
        name = c_name(self.model.name, name)
        targets = self.targets if target is None else several(target, "target")
        variants = {
            workload: [winner for each in targets for winner in self.study.leaders(each, workload)]
            for workload in self.model.workloads
        }
        wanted = [
            Wanted(f"{name}_layer{layer.number}", variants[layer.workload], layer.weights)
            for layer in self.model.layers
            if layer.workload
        ]
        return write_libraries({name: wanted}, out, **options)

    def _workload(self, number: int) -> Workload:
        if number not in range(len(self.model.layers)):
            raise ModelError(f"{self.model.name} has layers 0 to {len(self.model.layers) - 1}, and no {number!r}.")
        layer = self.model.layers[number]
        if not layer.workload:
            raise ModelError(f"Layer {number} ({layer.operator.kind}) was not tuned: {layer.reason}.")
        return layer.workload

    def _costs(self, target: str) -> pd.DataFrame:
        rows = {layer.number: self._cost(layer, target) for layer in self.model.layers if layer.workload}
        columns = ["path", "source", "cycles", "seconds", "failure"]
        costs = pd.DataFrame(rows.values(), list(rows), columns)
        costs = costs.astype({"cycles": float, "seconds": float, "failure": "string"})
        spent = costs[ranking.figure(costs)]
        return costs.assign(share=spent / spent.sum())

    def _cost(self, layer: Layer, target: str) -> Mapping[str, Any]:
        try:
            row = self.best(layer.number, target).row
        except NoValidVariant as failure:
            return {"failure": str(failure)}
        figures = {unit: row[unit] * layer.calls for unit in ("cycles", "seconds") if row.get(unit) is not None}
        return {"path": row["path"], "source": row["source"], **figures}
