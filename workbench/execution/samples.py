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
TYPICAL = "data that lands in range"
_ALWAYS = 2  # How many of the recipes every workload gets.
_RECIPES: dict[str, Recipe] = {
    TYPICAL: operands.in_range,
    "extreme values": operands.extremes,
    "uniform random data": operands.uniform,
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
    return samples(workload)[0]


@lru_cache(maxsize=2)
def typical_operands(workload: Workload) -> Operands:
    """What a kernel is traced on."""
    return _operands(workload, TYPICAL, 0)


@lru_cache(maxsize=4)
def _shared(workload: Workload, thorough: bool, seed: int) -> Shared:
    names = _names(workload, thorough)
    return Shared({f"{workload.fingerprint} {seed} {name}": partial(_sample, workload, name, seed) for name in names})


def _names(workload: Workload, thorough: bool) -> list[str]:
    if thorough or is_small(workload):
        return [name for name in _RECIPES if workload.weights or "weights" not in name]
    return list(_RECIPES)[:_ALWAYS]


def _operands(workload: Workload, name: str, seed: int) -> Operands:
    return _RECIPES[name](workload, np.random.default_rng([seed, list(_RECIPES).index(name)]))


def _sample(workload: Workload, name: str, seed: int) -> Sample:
    given = typical_operands(workload) if (name, seed) == (TYPICAL, 0) else _operands(workload, name, seed)
    return Sample(name, given, expect(workload, given))
