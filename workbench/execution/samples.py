"""The data sets on which a workload's variants are verified, with the oracle's results."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from workbench.execution import operands
from workbench.execution.operands import Operands, Recipe
from workbench.execution.sharing import Shared
from workbench.language.oracle import Expected, expect
from workbench.language.workload import Workload

_SMALL_WORK = 1 << 16  # Up to here, more data sets cost less than starting QEMU.
_TYPICAL = "uniform random data"
_RECIPES: dict[str, Recipe] = {
    _TYPICAL: operands.uniform,
    "data that lands in range": operands.in_range,
    "extreme values": operands.extremes,
    "the least values": operands.corner(False, False),
    "the greatest values": operands.corner(True, True),
    "the least inputs and greatest weights": operands.corner(False, True),
    "the greatest inputs and least weights": operands.corner(True, False),
}


@dataclass(frozen=True)
class Sample:
    name: str
    operands: Operands
    expected: list[Expected]


def samples(workload: Workload, thorough: bool = False, seed: int = 0) -> list[Sample]:
    return list(_shared(workload, thorough, seed).values.values())


def is_small(workload: Workload) -> bool:
    """Whether it is cheap enough to be verified thoroughly every time."""
    return sum(tensor.size * operands.terms(tensor) for tensor in workload.tensors if tensor.body) <= _SMALL_WORK


def typical_sample(workload: Workload) -> Sample:
    """What a kernel is timed on."""
    return next(sample for sample in samples(workload) if sample.name == _TYPICAL)


@lru_cache(maxsize=2)
def typical_operands(workload: Workload) -> Operands:
    """What a kernel is traced on."""
    return _operands(workload, _TYPICAL, 0)


@lru_cache(maxsize=4)
def _shared(workload: Workload, thorough: bool, seed: int) -> Shared:
    names = _names(workload, thorough)
    return Shared({f"{workload.fingerprint} {seed} {name}": partial(_sample, workload, name, seed) for name in names})


def _names(workload: Workload, thorough: bool) -> list[str]:
    names = list(_RECIPES)
    if thorough or is_small(workload):
        return names if workload.weights else names[:5]
    return names[:3] if operands.saturates(workload, typical_operands(workload)) else [names[0], names[2]]


def _operands(workload: Workload, name: str, seed: int) -> Operands:
    return _RECIPES[name](workload, np.random.default_rng([seed, list(_RECIPES).index(name)]))


def _sample(workload: Workload, name: str, seed: int) -> Sample:
    given = _operands(workload, name, seed)
    return Sample(name, given, expect(workload, given))
