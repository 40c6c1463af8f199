"""Seeded operands that bring out different faults. All lie within their declared bounds."""

from collections.abc import Callable
from itertools import product
from math import prod
from typing import Any

import numpy as np

from workbench.language import oracle, tolerance
from workbench.language.graph import Tensor, walk
from workbench.language.workload import Workload

Operands = dict[str, np.ndarray]
Recipe = Callable[[Workload, np.random.Generator], Operands]

_FLOAT_EXTREME = 1024.0  # Products of several stay finite.
_BITS_KEPT = (1.0, 0.75, 0.5, 0.3)
_PREVIEW_WORK = 1 << 18
_PREVIEW_ELEMENTS = 1 << 11


def uniform(workload: Workload, rng: np.random.Generator) -> Operands:
    return {tensor.name: _uniform(tensor, rng) for tensor in workload.operands}


def in_range(workload: Workload, rng: np.random.Generator) -> Operands:
    """Uniform data. If that saturates an output, it is shrunk by whichever amounts give the most varied outputs."""
    full = uniform(workload, rng)
    if not any(_piles_up(values) for values in _preview(workload, full)):
        return full

    def shrunk(tensors: tuple[Tensor, ...], kept: float, positive: bool = False) -> Operands:
        return {t.name: np.asarray(_shrunk(t, full[t.name], kept, positive)) for t in tensors}

    def variety(operands: Operands) -> float:
        return sum(_entropy(values) for values in _preview(workload, operands))

    inputs = [shrunk(workload.inputs, kept) for kept in _BITS_KEPT]
    ways = product(_BITS_KEPT, (False, True)) if workload.weights else [(1.0, False)]
    weights = [shrunk(workload.weights, *way) for way in ways]
    return max((some | others for some, others in product(inputs, weights)), key=variety)


def extremes(workload: Workload, rng: np.random.Generator) -> Operands:
    return {tensor.name: _extremes(tensor, rng) for tensor in workload.operands}


def corner(inputs_high: bool, weights_high: bool) -> Recipe:
    """Every input at one end of its range, and every weight at one end of its own."""

    def recipe(workload: Workload, rng: np.random.Generator) -> Operands:
        high = {"input": inputs_high, "weights": weights_high}
        return {t.name: np.full(t.shape, _ends(t)[high[t.role]], t.dtype.numpy) for t in workload.operands}

    return recipe


def terms(tensor: Tensor) -> int:
    """About how many terms one element of a computed tensor reduces."""
    reductions = (node for node in walk([tensor.definition]) if node.op == "reduce")
    return max(
        (prod(axis.extent for axis in node.axes.union(node.args[1:]) - set(tensor.axes)) for node in reductions),
        default=1,
    )


def _ends(tensor: Tensor) -> tuple[float, float]:
    return (-_FLOAT_EXTREME, _FLOAT_EXTREME) if tensor.dtype.is_float else (tensor.lo, tensor.hi)


def _uniform(tensor: Tensor, rng: np.random.Generator) -> np.ndarray:
    if tensor.dtype.is_float:
        return rng.uniform(*_ends(tensor), tensor.shape).astype(np.float32)
    return rng.integers(tensor.lo, tensor.hi, tensor.shape, tensor.dtype.numpy, endpoint=True)


def _shrunk(tensor: Tensor, values: np.ndarray, kept: float, positive: bool) -> np.ndarray:
    lo, hi = _ends(tensor)
    if not lo <= 0 < hi:  # Such as a multiplier or a shift, whose bounds already say what is typical.
        return values
    if tensor.dtype.is_float:
        values = values * np.float32(2.0 ** (-16 * (1 - kept)))
        return np.abs(values) if positive else values
    values = values >> round(int(hi - lo).bit_length() * (1 - kept))
    return np.minimum(np.where(values < 0, ~values, values), hi) if positive else values


def _extremes(tensor: Tensor, rng: np.random.Generator) -> np.ndarray:
    lo, hi = _ends(tensor)
    step = 0.5 if tensor.dtype.is_float else 1
    choices = np.clip([lo] * 6 + [hi] * 6 + [lo + step, hi - step, 0, -step], lo, hi).astype(tensor.dtype.numpy)
    values = choices[rng.integers(0, len(choices), tensor.shape or 1, np.uint8)]
    # Solid bands drive whole sums to their limits. Weights get one each way, as either axis may be the one summed.
    if tensor.role == "weights" and values.ndim > 1:
        values[: len(values) // 4] = values[..., : values.shape[-1] // 4] = max(lo, hi, key=abs)
    elif tensor.role == "input":
        rows = values.reshape(-1, 1) if len(values) < 5 else values
        band = len(rows) // 5
        rows[band : 2 * band], rows[2 * band : 3 * band] = lo, hi
        rows[3 * band : 4 * band] = _uniform(tensor, rng).reshape(rows.shape)[:band]
    return values.reshape(tensor.shape)


def _preview(workload: Workload, operands: Operands) -> list[np.ndarray]:
    """Roughly the first elements of each output, for a small part of the oracle's time."""
    arrays: dict[Tensor, Any] = {operand: operands[operand.name] for operand in workload.operands}
    previews = []
    for tensor in workload.tensors:
        if tensor.body:
            wanted = max(16, min(_PREVIEW_ELEMENTS, _PREVIEW_WORK // terms(tensor)))
            count = min(tensor.size, wanted if tensor in workload.outputs else 8 * wanted)
            places = dict(zip(tensor.axes, np.unravel_index(np.arange(count), tensor.shape or (1,)), strict=False))
            values = np.broadcast_to(tolerance.value_of(oracle.evaluate(tensor.body, arrays | places)), count)
            arrays[tensor] = np.resize(values.astype(tensor.dtype.numpy), tensor.shape)
            if tensor in workload.outputs:
                previews.append(values)
    return previews


def _piles_up(values: np.ndarray) -> bool:
    return bool(np.isin(values, (values.min(), values.max())).mean() > 0.4)


def _entropy(values: np.ndarray) -> float:
    shares = np.unique(values, return_counts=True)[1] / values.size
    return float(-(shares * np.log2(shares)).sum())
