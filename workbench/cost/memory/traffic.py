"""The time that a loop nest waits for memory, from the addresses that it touches."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.compiler.code import Access, Code, Loop
from workbench.cost.memory.simulator import KINDS, SITE_BITS, TICKS, Simulator, Site
from workbench.language.graph import Node
from workbench.language.oracle import evaluate
from workbench.targets.timing import Memory, Timing

Nest = Sequence[Loop | Access]

_BUDGET = (
    1 << 20
)  # Accesses simulated. Past it, the later iterations of a loop are taken to cost what earlier ones did.
_LEAST_SHARE = 1 << 12


@dataclass(frozen=True)
class Traffic:
    cycles: float  # Spent waiting.
    bytes: float  # Moved to or from main memory.


def buffer_sizes(code: Code) -> dict[str, int]:
    workload = code.workload
    return {
        **{f"input{place}": tensor.nbytes for place, tensor in enumerate(workload.inputs)},
        **{f"output{place}": tensor.nbytes for place, tensor in enumerate(workload.outputs)},
        **{tensor.name: tensor.nbytes for tensor in workload.tensors if tensor.role == "constant"},
        "packed": code.packed_bytes,
        "scratch": code.scratch_bytes,
    }


def traffic(nest: Nest, sizes: Mapping[str, int], timing: Timing, issue_cycles: float) -> Traffic:
    """Spreads `issue_cycles` evenly over the loads and stores of `nest`, whose buffers have `sizes`.

    The buffers start in each cache that can hold them all, scratch aside, and otherwise in main memory.
    """
    memory = timing.memory
    accesses = list(_accesses(nest, 1))
    places = _lay_out(accesses, sizes, memory)
    span = max((end for _, end in places.values()), default=0)
    if span <= memory.caches[0].size:
        return Traffic(0, 0)

    def vectors(access: Access) -> int:
        return 0 if access.kind == "prefetch" else -(-access.size // timing.vector_bytes)

    pace = issue_cycles * TICKS / max(1, sum(times * access.rows * vectors(access) for access, times in accesses))
    numbers = {access: number for number, access in enumerate(dict(accesses))}
    sites = [
        Site(KINDS.index(a.kind), a.size, a.rows, a.stride, *places[a.buffer], int(pace * vectors(a))) for a in numbers
    ]
    simulator = Simulator(memory, sites, span, operands=places.get("scratch", (span,))[0])
    cycles, lines = _Walker(simulator, numbers).run(nest, {}, _BUDGET)
    return Traffic(float(cycles) + simulator.drain(), float(lines) * memory.line)


def _accesses(nest: Nest, times: int) -> Iterator[tuple[Access, int]]:
    for item in nest:
        yield from _accesses(item.body, times * item.axis.extent) if isinstance(item, Loop) else [(item, times)]


def _lay_out(
    accesses: Sequence[tuple[Access, int]], sizes: Mapping[str, int], memory: Memory
) -> dict[str, tuple[int, int]]:
    """Where each buffer starts and ends: one after another, with scratch last."""
    sizes = dict(sizes)
    for access, _ in accesses:
        if access.buffer not in sizes:  # A table that the compiler made.
            sizes[access.buffer] = max(a.offset.hi + a.size for a, _ in accesses if a.buffer == access.buffer)
    places, start = {}, 0
    for name in sorted(sizes, key=lambda name: name == "scratch"):
        places[name] = (start, start + sizes[name])
        start += -(-sizes[name] // memory.line) * memory.line
    return places


class _Walker:
    def __init__(self, simulator: Simulator, numbers: Mapping[Access, int]) -> None:
        self.simulator, self.numbers = simulator, numbers
        self.counts: dict[int, int] = {}

    def count(self, nest: Nest) -> int:
        for item in nest:
            if id(item) not in self.counts:
                self.counts[id(item)] = item.axis.extent * self.count(item.body) if isinstance(item, Loop) else 1
        return sum(self.counts[id(item)] for item in nest)

    def run(self, nest: Nest, given: Mapping[Node, Any], budget: int) -> np.ndarray:
        total = self.count(nest)
        if total <= budget:
            events = np.empty(total, np.int64)
            self.fill(events, nest, given)
            return self.simulator.run(events)
        results = np.zeros(2)
        for item in nest:
            share = max(_LEAST_SHARE, budget * self.count([item]) // total)
            if isinstance(item, Loop) and self.count([item]) > share:
                results += self.sample(item, given, share)
            else:
                results += self.run([item], given, share)
        return results

    def sample(self, loop: Loop, given: Mapping[Node, Any], budget: int) -> np.ndarray:
        """Runs a first stretch of `loop` to warm the caches, and a second that stands for all the rest."""
        axis, each = loop.axis, self.count(loop.body)
        if axis.extent == 1:
            return self.run(loop.body, {**given, axis: axis.lo}, budget)
        stretch = max(1, budget // each // 2)

        def run_from(first: int) -> np.ndarray:
            if stretch == 1:
                return self.run(loop.body, {**given, axis: first}, budget // 2)
            events = np.empty((stretch, each), np.int64)
            self.fill(events, loop.body, {**given, axis: np.arange(first, first + stretch)})
            return self.simulator.run(events.reshape(-1))

        return run_from(axis.lo) + run_from(axis.lo + stretch) * (axis.extent - stretch) / stretch

    def fill(self, events: np.ndarray, nest: Nest, given: Mapping[Node, Any]) -> None:
        """Writes the events of `nest` along the last dimension of `events`. The others are the loops around it."""
        at = 0
        for item in nest:
            if isinstance(item, Access):
                events[..., at] = np.asarray(evaluate(item.offset, given), np.int64) << SITE_BITS | self.numbers[item]
            elif count := self.count([item]):
                inner = {axis: np.asarray(values)[..., None] for axis, values in given.items()}
                inner[item.axis] = np.arange(item.axis.lo, item.axis.hi + 1)
                shape = (*events.shape[:-1], item.axis.extent, -1)
                self.fill(events[..., at : at + count].reshape(shape), item.body, inner)
            at += self.count([item])
