"""Which steps one call executes, how often, and in what order."""

from dataclasses import dataclass

import numpy as np

from workbench.compiler.code import Code
from workbench.cost.disassembly import Step, disassemble, symbol_address
from workbench.cost.recorder import record
from workbench.cost.skeleton import skeleton
from workbench.execution.trace import executable_of, trace
from workbench.targets.cores import HEXAGON
from workbench.targets.paths import BASELINES

_RECORDED_BLOCKS = 1 << 19
_LOGGED_BLOCKS = 1 << 17  # QEMU logs about half a million a second.
_LOGGED_BASELINE_BLOCKS = 1 << 15
_WHOLE = "whole trace"


@dataclass(frozen=True)
class Profile:
    steps: list[Step]  # In the order of their addresses.
    counts: np.ndarray  # How often each runs.
    blocks: list[range]  # Straight runs of steps,
    sequence: np.ndarray  # and the order in which they run, or a sample of it.
    packets: int | None  # Hexagon's own count.
    method: str


def profile(code: Code, limit: int | None = None) -> Profile:
    """The steps that run. The trace stops at `limit` blocks, a power of two, and counters stand in for the rest."""
    whole = _logged(code, limit) if code.target.arch == HEXAGON else _recorded(code, limit or _RECORDED_BLOCKS)
    kept = np.flatnonzero(whole.counts)
    bounds = np.searchsorted(kept, [(block.start, block.stop) for block in whole.blocks])
    steps, blocks = [whole.steps[index] for index in kept], [range(*pair) for pair in bounds.tolist()]
    return Profile(steps, whole.counts[kept], blocks, whole.sequence, whole.packets, whole.method)


def _logged(code: Code, limit: int | None) -> Profile:
    limit = limit or (_LOGGED_BASELINE_BLOCKS if code.path in BASELINES else _LOGGED_BLOCKS)
    if code.target.hvx_bytes == 64:
        steps = disassemble(code.object, code.target)
        traced = trace(skeleton(code, steps), limit)
        shift = symbol_address(traced.executable, code.symbol) - symbol_address(code.object, code.symbol)
    else:
        traced = trace(code, limit)
        steps, shift = disassemble(traced.executable, code.target), 0
    bounds = np.searchsorted([step.address + shift for step in steps], [traced.starts, traced.ends])
    blocks = [range(start, stop) for start, stop in bounds.T.tolist()]
    counts = _step_counts(blocks, np.bincount(traced.sequence, minlength=len(blocks)), len(steps))
    method = "start of the trace, scaled to the packet counter" if traced.truncated else _WHOLE
    return Profile(steps, counts * (traced.packets / counts.sum()), blocks, traced.sequence, traced.packets, method)


def _recorded(code: Code, limit: int) -> Profile:
    executable = executable_of(code)
    steps = disassemble(executable, code.target)
    recording = record(code, executable, steps, limit)
    times, sequence, method = recording.counts, recording.sequence, _WHOLE
    if len(sequence) < times.sum():
        # Each block that the trace never reached joins it as a loop of its own.
        repeats = times * len(sequence) // times.sum() * (np.bincount(sequence, minlength=len(times)) == 0)
        sequence = np.concatenate([sequence, np.repeat(np.arange(len(times), dtype=sequence.dtype), repeats)])
        method = "start of the trace, scaled to block counters"
    return Profile(steps, _step_counts(recording.blocks, times, len(steps)), recording.blocks, sequence, None, method)


def _step_counts(blocks: list[range], times: np.ndarray, steps: int) -> np.ndarray:
    counts = np.zeros(steps)
    for block, count in zip(blocks, times, strict=True):
        counts[block.start : block.stop] += count
    return counts
