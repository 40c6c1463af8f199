"""Timing a long trace by timing each different stretch of it once.

The trace is cut into chunks, each long enough to hide what came before it. A chunk's cost then depends only on the
chunk before, and a loop nest has few different pairs.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from workbench.cost.pipelines.base import Pipeline

_NEGLIGIBLE = 0.005  # The share of executed steps that may be priced without their exact context.
_START = -1

Pair = tuple[int, int]


def time_steps(pipeline: Pipeline, blocks: Sequence[range], trace: np.ndarray, steps: int) -> np.ndarray:
    """For each step, its mean cycles and stall cycles over `trace`, a sequence of positions in `blocks`.

    A step that is too rare to be timed, or is not in the trace, gets the mean of the others.
    """
    cutter = _Cutter(np.array([len(block) for block in blocks]), pipeline.context)
    whole = cutter.cut(trace)
    pairs = whole.pairs + Counter([(_START, whole.first)])
    chosen = _heaviest(pairs, cutter.lengths, pipeline.budget)

    stream: list[int] = []
    spans: dict[Pair, slice] = {}
    for pair, follows in _tour(chosen):
        if not follows and pair[0] != _START:
            stream += _expand(cutter.chunks[pair[0]], blocks)[-pipeline.context :]
        start = len(stream)
        stream += _expand(cutter.chunks[pair[1]], blocks)[: pipeline.budget]
        spans[pair] = slice(start, len(stream))
    timed, order = pipeline.time(stream), np.array(stream)

    weights = np.zeros(len(stream))
    stand_ins = {pair[1]: spans[pair] for pair in reversed(chosen)}
    for pair, count in pairs.items():
        weights[spans.get(pair) or stand_ins.get(pair[1], slice(0))] += count
    seen = np.bincount(order, weights, steps)[:, None]
    totals = np.column_stack([np.bincount(order, weights * column, steps) for column in timed.T])
    return np.where(seen > 0, totals / np.maximum(seen, 1), totals.sum(0) / seen.sum())


@dataclass(frozen=True)
class _Cut:
    first: int
    last: int
    pairs: Counter[Pair]


class _Cutter:
    """Cuts at the rarest repeated block first. Where it cuts depends on content alone, so equal rows are cut alike."""

    def __init__(self, block_lengths: np.ndarray, least: int) -> None:
        self.block_lengths, self.least = block_lengths, least
        self.chunks: list[np.ndarray] = []
        self.lengths: list[int] = []
        self.known: dict[bytes, _Cut] = {}

    def cut(self, trace: np.ndarray) -> _Cut:
        key = trace.tobytes()
        if key not in self.known:
            self.known[key] = self._cut(trace)
        return self.known[key]

    def _cut(self, trace: np.ndarray) -> _Cut:
        done = np.concatenate([[0], np.cumsum(self.block_lengths[trace])])
        bounds = self._bounds(trace, done)
        if not bounds:
            self.chunks.append(trace)
            self.lengths.append(int(done[-1]))
            return _Cut(len(self.chunks) - 1, len(self.chunks) - 1, Counter())
        parts = [self.cut(trace[start:stop]) for start, stop in zip([0, *bounds], [*bounds, len(trace)], strict=True)]
        pairs = Counter((before.last, after.first) for before, after in pairwise(parts))
        distinct = {id(part): part for part in parts}
        for key, times in Counter(map(id, parts)).items():
            for pair, count in distinct[key].pairs.items():
                pairs[pair] += count * times
        return _Cut(parts[0].first, parts[-1].last, pairs)

    def _bounds(self, trace: np.ndarray, done: np.ndarray) -> list[int]:
        """Where to cut so that no piece is too short; nowhere if that cannot be done."""
        if done[-1] < 2 * self.least:
            return []
        counts = np.bincount(trace)
        for anchor in sorted(np.flatnonzero(counts), key=lambda block: (counts[block] == 1, counts[block])):
            places = np.flatnonzero(trace == anchor)
            places = places[(done[places] >= self.least) & (done[places] <= done[-1] - self.least)]
            following = np.searchsorted(done[places], done[places] + self.least).tolist()
            taken, at = [], 0
            while at < len(following):
                taken.append(at)
                at = following[at]
            if taken:
                return places[taken].tolist()
        return []


def _heaviest(pairs: Counter[Pair], lengths: Sequence[int], budget: int) -> list[Pair]:
    """The pairs in which the most steps run, until the rest are negligible or the budget is gone."""
    weight = {pair: count * lengths[pair[1]] for pair, count in pairs.items()}
    left = total = sum(weight.values())
    chosen = []
    for pair in sorted(pairs, key=lambda pair: -weight[pair]):
        chosen.append(pair)
        left -= weight[pair]
        budget -= lengths[pair[1]]
        if budget <= 0 or left <= _NEGLIGIBLE * total:
            break
    return chosen


def _tour(pairs: Sequence[Pair]) -> list[tuple[Pair, bool]]:
    """`pairs` in an order in which most follow on from the one before, and need no warming up."""
    waiting = sorted(pairs, key=lambda pair: (pair[0] != _START, pair[0] != pair[1]))
    tour: list[tuple[Pair, bool]] = []
    while waiting:
        onward = next((pair for pair in waiting if tour and pair[0] == tour[-1][0][1]), None)
        tour.append((onward or waiting[0], onward is not None))
        waiting.remove(tour[-1][0])
    return tour


def _expand(chunk: np.ndarray, blocks: Sequence[range]) -> list[int]:
    return [step for block in chunk.tolist() for step in blocks[block]]
