"""The HVX model beside published `hexagon-sim --timing` runs.

    python benchmarks/published_hvx.py FOLDER

FOLDER holds NAME.json, the per-packet profile, and NAME.elf, its executable, for each run named below.
docs/measurement.md says where they are published. The executables are only disassembled. The model gets their commit
counts and a description of their loads and stores; the simulator's stalls are read only for the comparison.
"""

import argparse
import io
import json
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from elftools.elf.elffile import ELFFile

from workbench.compiler.code import Access, Loop
from workbench.cost.disassembly import disassemble
from workbench.cost.issue import issue
from workbench.cost.memory.traffic import traffic
from workbench.cost.profile import Profile
from workbench.language.graph import axis, make
from workbench.targets import timing
from workbench.targets.cores import find_target

WIDTH, VECTOR = 1920, 128
TARGET = find_target("hexagon-v66")
V66A_512 = replace(TARGET.model, memory=timing.hexagon(65, VECTOR).memory)  # A v66 with the smaller L2.


@dataclass(frozen=True)
class Run:
    name: str
    function: str
    steps: int  # Down the image,
    height: int  # and the rows that each writes.
    taps: int
    shifts: tuple[int, ...] = (0,)  # Of the loads from one row, in bytes.
    prefetch: tuple[int, int] | None = None  # Every four rows: how far past the first row read, and how many rows.
    staged: bool = False  # Whether each row passes through a 16-bit buffer.
    calibrates: bool = False


RUNS = (
    Run("sobel", "sobel", 539, 2, 3, calibrates=True),
    Run("sobel_halide", "sobel_hvx128", 1079, 1, 3, (0, 2), calibrates=True),
    Run("gaussian5x5_prefetched", "Gaussian5x5u8", 1076, 1, 5, prefetch=(6, 8)),
    Run("gaussian3x3_halide_prefetched", "gaussian3x3_hvx128", 1080, 1, 3, (1,), prefetch=(8, 6), staged=True),
    Run("gaussian5x5", "Gaussian5x5u8PerRow", 1076, 1, 5),
    Run("conv3x3a16", "conv3x3Per2Row", 539, 2, 3),
    Run("conv3x3a32", "conv3x3Per2Row", 539, 2, 3),
    Run("conv3x3a32_halide", "conv3x3a32_hvx128.par_for.output.s0.y.yo", 405, 4, 3, (0, 2)),
)


def loop_nest(run):
    group = 4 if run.prefetch else 1
    outer, inner, x = axis("outer", run.steps // group), axis("inner", group), axis("x", WIDTH // VECTOR)
    strides = (group * run.height * WIDTH, run.height * WIDTH, VECTOR)

    def image(kind, buffer, row, shift=0):
        return Access(kind, buffer, make("linear", (outer, inner, x), (strides, row * WIDTH + shift)), VECTOR)

    loads = [image("load", "input0", row, shift) for row in range(run.height + run.taps - 1) for shift in run.shifts]
    stores = [image("store", "output0", row) for row in range(run.height)]
    passes = [loads + stores]
    if run.staged:
        stage = Access("store", "scratch", make("linear", (x,), ((2 * VECTOR,), 0)), 2 * VECTOR)
        passes = [[*loads, stage], [replace(stage, kind="load"), *stores]]
    body = [Loop(inner, tuple(Loop(x, tuple(accesses)) for accesses in passes))]
    if run.prefetch:
        start = make("linear", (outer,), (strides[:1], run.prefetch[0] * WIDTH))
        body.insert(0, Access("prefetch", "input0", start, WIDTH, run.prefetch[1], WIDTH))
    return [Loop(outer, tuple(body))]


def as_profile(steps, counts):
    """Commit counts hold no order, so neighbouring packets with about the same count are taken to be one loop."""
    starts = [0, *np.flatnonzero(np.abs(np.diff(np.log(counts))) > 0.3) + 1, len(steps)]
    blocks = [range(start, stop) for start, stop in pairwise(starts)]
    sequence = np.repeat(np.arange(len(blocks)), counts[starts[:-1]].astype(int) // 100 + 1)
    return Profile(steps, counts, blocks, sequence, int(counts.sum()), "commit counts")


def compare(run, folder):
    elf = (folder / f"{run.name}.elf").read_bytes()
    published = json.loads((folder / f"{run.name}.json").read_text())
    core, hvx = (
        {int(at, 16): row for at, row in published[f"{unit}_packet_profile"].items()} for unit in ("core", "hvx")
    )
    (symbol,) = ELFFile(io.BytesIO(elf)).get_section_by_name(".symtab").get_symbol_by_name(run.function)
    span = range(symbol["st_value"], symbol["st_value"] + symbol["st_size"])
    steps = [s for s in disassemble(elf, TARGET) if s.address in span and core.get(s.address, {}).get("commits")]
    counts = np.array([core[step.address]["commits"] for step in steps], float)

    def stalls(unit, kind):
        return sum(unit.get(step.address, {}).get("stalls", {}).get(kind, 0) for step in steps)

    issued = issue(as_profile(steps, counts), TARGET)
    size = (run.steps * run.height + run.taps) * WIDTH
    sizes = {"input0": size, "output0": size, "scratch": 2 * WIDTH}
    modelled = issued.cycles.sum() + traffic(loop_nest(run), sizes, V66A_512, issued.cycles.sum()).cycles
    simulated = counts.sum() + stalls(core, "TOTAL_STALLS")
    print(
        f"| {run.name} | {'calibration' if run.calibrates else 'check'} | {counts.sum():,.0f} "
        f"| {stalls(hvx, 'HVX_REG_ORDER'):,} | {issued.stalls.sum() / 2:,.0f} "
        f"| {simulated:,.0f} | {modelled:,.0f} | {modelled / simulated - 1:+.1%} |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    print("| Run | Use | Packets | Register stalls | modelled | pcycles | modelled | Error |" + "\n" + "|---" * 8 + "|")
    for run in RUNS:
        compare(run, folder)
