"""Which steps one call executes, how often, and in what order."""

from dataclasses import dataclass

import numpy as np

from workbench.compiler.code import Code
from workbench.cost.counters import basic_blocks, count_blocks
from workbench.cost.disassembly import Step, disassemble, symbol_address
from workbench.cost.skeleton import skeleton
from workbench.execution.trace import Trace, trace
from workbench.targets.paths import BASELINES

_BLOCKS = 400_000  # Traced at most. QEMU logs about a million a second.
_BASELINE_BLOCKS = 40_000


@dataclass(frozen=True)
class Profile:
    steps: list[Step]  # Those that run, in the order of their addresses.
    counts: np.ndarray  # How often each does.
    blocks: list[range]  # Straight runs of steps,
    sequence: np.ndarray  # and the order in which they run, or a sample of it.
    packets: int | None  # Hexagon's own count.
    method: str


def profile(code: Code, limit: int | None = None) -> Profile:
    """Traces up to `limit` blocks. Past that, counters stand in for the rest of the trace."""
    limit = limit or (_BASELINE_BLOCKS if code.path in BASELINES and code.accesses is not None else _BLOCKS)
    if code.target.hvx_bytes == 64:
        steps = disassemble(code.object, code.target)
        traced = trace(skeleton(code, steps), limit)
        shift = symbol_address(traced.executable, code.symbol) - symbol_address(code.object, code.symbol)
    else:
        traced = trace(code, limit)
        steps, shift = disassemble(traced.executable, code.target), 0
    bounds = np.searchsorted([step.address + shift for step in steps], [traced.starts, traced.ends])
    blocks, sequence = [range(start, stop) for start, stop in bounds.T.tolist()], traced.sequence
    counts = _step_counts(blocks, np.bincount(sequence, minlength=len(blocks)), len(steps))
    method = "whole trace"
    if traced.truncated and traced.packets:
        counts, method = counts * (traced.packets / counts.sum()), "start of the trace, scaled to the packet counter"
    elif traced.truncated:
        counts, blocks, sequence = _counted(code, traced, steps, blocks, counts)
        method = "start of the trace, scaled to block counters"
    kept = np.flatnonzero(counts)
    blocks = [range(*np.searchsorted(kept, (block.start, block.stop))) for block in blocks]
    return Profile([steps[index] for index in kept], counts[kept], blocks, sequence, traced.packets, method)


def _counted(
    code: Code, traced: Trace, steps: list[Step], blocks: list[range], sampled: np.ndarray
) -> tuple[np.ndarray, list[range], np.ndarray]:
    """Exact counts, and the trace with each block that it never reached added as a loop of its own."""
    basic = basic_blocks(steps)
    times = count_blocks(code, traced.executable, steps, basic)
    missed = np.array([not sampled[block.start] for block in basic])
    repeats = missed * times * len(traced.sequence) // times.sum()
    sequence = np.concatenate([traced.sequence, np.repeat(np.arange(len(basic)) + len(blocks), repeats)])
    return np.maximum(_step_counts(basic, times, len(steps)), sampled), [*blocks, *basic], sequence


def _step_counts(blocks: list[range], times: np.ndarray, steps: int) -> np.ndarray:
    counts = np.zeros(steps)
    for block, count in zip(blocks, times, strict=True):
        counts[block.start : block.stop] += count
    return counts
