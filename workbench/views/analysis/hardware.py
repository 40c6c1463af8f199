"""Where the cycles go, and how near trials come to what the core can do."""

from dataclasses import dataclass, replace

import pandas as pd

from workbench.cost.floor import floor
from workbench.language.workload import Workload
from workbench.targets.cores import find_target
from workbench.targets.timing import Peak, Timing
from workbench.views.analysis.searches import Search

PARTS = ["issue", "stalls", "memory"]


@dataclass(frozen=True)
class Roofline:
    work: str  # What is counted.
    points: pd.DataFrame  # For each valid trial, the winner first: `path`, `intensity` a byte and `rate` a cycle.
    bandwidths: dict[str, float]  # Bytes a cycle.
    peak: float | None  # Work a cycle, where the multipliers limit it.


def is_modelled(search: Search) -> bool:
    return "stall_cycles" in search.ranked and bool(search.ranked["stall_cycles"].notna().any())


def cycle_split(search: Search, top: int) -> pd.DataFrame:
    """The leading trials' cycles in the three `PARTS` that add up to them."""
    best = (search.explored if len(search.explored) else search.ranked).head(top)
    parts = (best["issue_cycles"] - best["stall_cycles"], best["stall_cycles"], best["cycles"] - best["issue_cycles"])
    return best[["trial", "path", "cycles"]].assign(**dict(zip(PARTS, parts, strict=True)))


def roofline(search: Search, workload: Workload) -> Roofline:
    """Work is multiply-adds where two operands are multiplied, since no schedule avoids those, and otherwise outputs.

    Bytes are those that the model moves to and from main memory, and at least the operands' own.
    """
    timing = find_target(search.first["target"]).model
    assert timing, "Only a target with a model has modelled trials."
    products = _multiplying(workload, timing, 1, 1)
    work = products or sum(output.size for output in workload.outputs)
    compulsory = sum(tensor.nbytes for tensor in (*workload.operands, *workload.outputs))
    moved = search.ranked["memory_bytes"].clip(lower=compulsory)
    points = search.ranked[["trial", "path"]].assign(intensity=work / moved, rate=work / search.ranked["cycles"])
    bandwidths = {"loads": timing.peak.loaded_bytes, "main memory": timing.memory.caches[-1].beyond.bytes_per_cycle}
    if not products:
        return Roofline("outputs", points, bandwidths, None)
    at_peak = _multiplying(workload, timing, timing.peak.integer_products, timing.peak.float_products)
    return Roofline("multiply-adds", points, bandwidths, products / at_peak)


def _multiplying(workload: Workload, timing: Timing, integer_rate: int, float_rate: int) -> float:
    """The floor on a core whose loads are free."""
    least = floor(workload, replace(timing, peak=Peak(1 << 62, integer_rate, float_rate)), with_memory=False)
    return least.cycles if least.limit == "multiplies" else 0
