"""The two-wide, in-order Arm cores, which llvm-mca gets wrong."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from workbench.cost.disassembly import Step
from workbench.cost.pipelines import arm
from workbench.targets.timing import InOrder


class InOrderPipeline:
    name = "in-order model"
    context = 64
    budget = 12_000

    def __init__(self, steps: Sequence[Step], core: InOrder, aarch64: bool) -> None:
        self.core, self.aarch64 = core, aarch64
        self.texts = [step.instructions[0] for step in steps]
        self.ops = [arm.decode(text, aarch64) for text in self.texts]

    def time(self, stream: Sequence[int]) -> np.ndarray:
        ready: dict[str, int] = defaultdict(int)
        forwarded: dict[str, int] = defaultdict(int)  # When a register can be accumulated into.
        free: dict[str, int] = defaultdict(int)  # When each unit, and issue itself, can take more.
        now, first = -1, None  # `first` has issued in cycle `now`, alone so far.
        times = []
        for index in stream:
            op = self.ops[index]
            beats = self._beats(op)
            start = max(
                now if first and self._pairs(first, op) else now + 1,
                free["issue"],
                free[op.unit],
                *[ready[name] for name in op.sources],
                *[forwarded[name] for name in op.accumulators],
            )
            now, first = start, op if start > now else None
            if beats > 1:
                free["issue" if op.unit == "load" else op.unit] = now + beats
            for name in op.results:
                ready[name] = now + beats - 1 + op.latency
                forwarded[name] = now + beats if op.accumulators else ready[name]
            if op.advances:
                ready[op.advances] = now + 1
            times.append(now)
        cycles = np.diff(times, prepend=-1).astype(float)
        return np.column_stack([cycles, np.maximum(cycles - 1, 0)])

    def work(self) -> list[Mapping[str, float]]:
        return [self._work(op) for op in self.ops]

    def stack_accesses(self) -> list[tuple[int, int]]:
        return arm.stack_accesses(self.texts, self.aarch64)

    def _beats(self, op: arm.Instruction) -> int:
        width = {"load": self.core.load_bits, "store": self.core.store_bits}.get(op.unit, self.core.vector_bits)
        return max(1, -(-op.bits // width))

    def _pairs(self, first: arm.Instruction, second: arm.Instruction) -> bool:
        """Whether `second` can take the slot beside `first`."""
        units = {first.unit, second.unit}
        if first.unit == "branch" or units <= {"load", "store"} or (second.unit != "store" and second.bits > 64):
            return False
        if "vector" not in units:
            return True
        computes = any(op.unit == "vector" and not op.fills_vector for op in (first, second))
        fills = first.fills_vector or second.fills_vector
        if not self.core.pairs_vector or (computes and fills and not self.core.pairs_vector_load):
            return False
        return units != {"vector"} or first.bits <= 64 or second.fills_vector

    def _work(self, op: arm.Instruction) -> Mapping[str, float]:
        beats = self._beats(op)
        work = {"slots": beats if op.unit == "load" and beats > 1 else 0.5}
        if op.unit in ("load", "store"):
            work["load and store"] = beats
        elif op.unit == "vector" and not op.fills_vector:
            work["vector"] = max(op.bits, 64) / self.core.vector_bits
        return work
