"""One Hexagon thread: a packet each beat, and stalls for early sources and for loads that follow stores."""

import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

import numpy as np

from workbench.cost.disassembly import Step
from workbench.cost.pipelines.hexagon import Instruction, decode
from workbench.targets.timing import Hvx

RESOURCES = ("load", "store", "shift", "permute", "multiply 0", "multiply 1")

_MULTIPLIERS = ("multiply 0", "multiply 1")
_ANY_PIPE = (("shift",), ("permute",), ("multiply 0",), ("multiply 1",))
_CHOICES = {
    "VA": _ANY_PIPE,
    "VA_DV": (("shift", "permute"), _MULTIPLIERS),
    "VX": _ANY_PIPE[2:],
    "VX_LATE": _ANY_PIPE[2:],
    "VX_DV": (_MULTIPLIERS,),
    "VS": (("shift",),),
    "VP": (("permute",),),
    "VP_VS": (("shift", "permute"),),
}
_STACK_POINTERS = (29, 30)
_DERIVED = re.compile(r"r\d+ = (?:add|and)\(r(\d+),#|r\d+ = r(\d+)$")


class HvxPipeline:
    name = "HVX model"
    context = 32
    budget = 20_000

    def __init__(self, steps: Sequence[Step], core: Hvx, vector_bytes: int) -> None:
        self.core, self.vector_bytes = core, vector_bytes
        self.packets = [[decode(text) for text in step.instructions] for step in steps]

    def time(self, stream: Sequence[int]) -> np.ndarray:
        stalls = []
        now = 0
        fresh: set[str] = set()
        pointers: dict[int, tuple[Hashable, int]] = {}  # Each scalar register as an unknown value plus a constant.
        stored: dict[tuple[Hashable, int], int] = {}
        for index in stream:
            packet = self.packets[index]
            fresh.difference_update(*(op.results for op in packet if op.forwards))
            stall = int(any(op.early & fresh for op in packet))
            places = [(op.kind, self._place(op, pointers)) for op in packet if op.kind in ("load", "store")]
            for kind, place in places:
                if kind == "load" and place in stored:
                    stall = max(stall, stored[place] + self.core.store_to_load - now)
            now += stall + 1
            stored.update((place, now) for kind, place in places if kind == "store" and place)
            pointers.update(self._moved(packet, pointers, now))
            fresh = {name for op in packet if not op.forwards or op.needs_pipe for name in op.results}
            stalls.append(stall)
        return np.add.outer(stalls, (1.0, 0.0)) * self.core.packet_cycles

    def work(self) -> list[Mapping[str, float]]:
        return [self._work(packet) for packet in self.packets]

    def stack_accesses(self) -> list[tuple[int, int]]:
        stack = set(_STACK_POINTERS)
        counts = []
        for packet in self.packets:
            kinds = [op.kind for op in packet if op.address and op.address.base in stack]
            counts.append((len(kinds) - kinds.count("scalar memory"), kinds.count("scalar memory")))
            sources = [(op, _DERIVED.match(op.text)) for op in packet]
            derived = {op.scalar_results[0] for op, found in sources if found and int(found[1] or found[2]) in stack}
            stack.difference_update(*(op.scalar_results for op in packet))
            stack.update(derived, _STACK_POINTERS)
        return counts

    def resources(self, index: int) -> list[tuple[str, ...]]:
        """For each instruction of a packet, the vector resources that it holds."""
        choices = [self._choices(op) for op in self.packets[index]]
        return _assign(choices, frozenset()) or [options[0] for options in choices]

    def _choices(self, op: Instruction) -> Sequence[tuple[str, ...]]:
        if op.kind in ("load", "store"):
            pipes = _ANY_PIPE if op.needs_pipe else [("permute",) if op.unaligned else ()]
            return [(op.kind, *pipe) for pipe in pipes]
        return _ANY_PIPE[:2] if op.kind == "VS" and self.core.permute_shifts else _CHOICES.get(op.kind, [()])

    def _work(self, packet: list[Instruction]) -> Mapping[str, float]:
        work: dict[str, float] = defaultdict(float)
        for op in packet:
            first, *others = self._choices(op)
            work["slots"] += (1 + op.unaligned) / 4
            work["memory slots"] += (op.kind in ("load", "store", "scalar memory")) * (1 + op.unaligned) / 2
            work["vector pipes"] += sum(name in RESOURCES[2:] for name in first) / 4
            if op.kind.startswith("VX"):
                work["multiply"] += len(first) / 2
            else:
                for name in set(first).intersection(*others):
                    work[name] += 1
        return {name: packets * self.core.packet_cycles for name, packets in work.items()}

    def _place(self, op: Instruction, pointers: Mapping[int, tuple[Hashable, int]]) -> tuple[Hashable, int] | None:
        if not op.address or op.address.offset is None:
            return None
        origin, offset = pointers.get(op.address.base, (op.address.base, 0))
        return origin, offset + op.address.offset * self.vector_bytes

    def _moved(
        self, packet: list[Instruction], pointers: Mapping[int, tuple[Hashable, int]], now: int
    ) -> dict[int, tuple[Hashable, int]]:
        """The scalar registers that `packet` changes."""
        moved: dict[int, tuple[Hashable, int]] = {}

        def add(register: int, amount: int) -> tuple[Hashable, int]:
            origin, offset = pointers.get(register, (register, 0))
            return origin, offset + amount

        for op in packet:
            for register in op.scalar_results:
                moved[register] = add(*op.copies) if op.copies else ((register, now), 0)
            if op.address and op.address.advance != 0:
                base, advance = op.address.base, op.address.advance
                unit = 1 if op.kind == "scalar memory" else self.vector_bytes
                moved[base] = ((base, now), 0) if advance is None else add(base, advance * unit)
        return moved


def _assign(choices: Sequence[Sequence[tuple[str, ...]]], taken: frozenset[str]) -> list[tuple[str, ...]] | None:
    if not choices:
        return []
    for option in choices[0]:
        if taken.isdisjoint(option) and (rest := _assign(choices[1:], taken.union(option))) is not None:
            return [option, *rest]
    return None
