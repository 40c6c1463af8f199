"""The fewest cycles that the hardware allows for a workload, whatever the schedule."""

from dataclasses import dataclass
from functools import lru_cache
from math import prod

import numpy as np

from workbench.language.graph import Node
from workbench.language.oracle import tabulate
from workbench.language.workload import Workload
from workbench.targets.timing import Peak, Timing

_TABULATED = 1 << 22


@dataclass(frozen=True, order=True)
class Floor:
    cycles: float
    limit: str


@lru_cache(maxsize=64)
def floor(workload: Workload, timing: Timing, with_memory: bool) -> Floor:
    """The greatest of three bounds: multiplying, loading each operand once, and moving the data through the caches."""
    read, written = _bytes_read(workload), sum(output.nbytes for output in workload.outputs)
    bounds = [
        Floor(_multiplying(workload, timing.peak), "multiplies"),
        Floor(max(read, written / 2) / timing.peak.loaded_bytes, "loads and stores"),
    ]
    for level in timing.memory.caches if with_memory else ():
        if read + written > level.size:
            bounds.append(Floor((read + written) / level.beyond.bytes_per_cycle, "memory bandwidth"))
    return max(bounds)


def _multiplying(workload: Workload, peak: Peak) -> float:
    """Counts the terms of sums that multiply two operands. Constants and values of a few bits may need no multiply."""
    total = 0.0
    for node in workload.nodes:
        if node.op == "reduce" and node.attr == "add" and (term := node.args[0]).op == "mul":
            operands = all(factor.roles - {"constant"} for factor in term.args) and term.roles - {"weights"}
            if operands and all(factor.is_float or factor.extent > 16 for factor in term.args):
                rate = peak.float_products if term.is_float else peak.integer_products
                total += prod(axis.extent for axis in term.axes) / rate
    return total


def _bytes_read(workload: Workload) -> int:
    """For each operand, the bytes that its widest read is sure to cover."""
    covered = dict.fromkeys(workload.operands, 0)
    for node in workload.nodes:
        if node.op == "read" and node.attr in covered:
            counts = [_distinct(index, extent) for index, extent in zip(node.args, node.attr.shape, strict=True)]
            independent = sum(len(index.axes) for index in node.args) == len(node.axes)
            covered[node.attr] = max(covered[node.attr], prod(counts) if independent else max(counts))
    return sum(count * operand.dtype.size for operand, count in covered.items())


def _distinct(index: Node, extent: int) -> int:
    """At least how many places from 0 to `extent` an index takes."""
    if index.roles:
        return 1
    if index.op == "axis":
        return min(index.extent, extent)
    axes = list(index.axes)
    if prod(axis.extent for axis in axes) > _TABULATED:
        return 1
    seen = np.zeros(extent, bool)
    seen[np.clip(tabulate(index, axes), 0, np.intp(extent - 1))] = True
    return int(seen.sum())
