"""A run of values as a scheduler sees it: what each one holds in each cycle, and what it waits for."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

from workbench.compiler.ordering.cores import Core
from workbench.compiler.vector.values import Value

_FIELD = 8  # Bits for each resource in a cycle's packed counts. The top one marks an overflow.


class Wait(NamedTuple):
    producer: Value
    cycles: int
    distance: int  # In iterations.


class Dependences:
    """A cycle's use of all resources is one integer: it starts as `empty`, and is overfull if it meets `overflow`."""

    def __init__(
        self,
        core: Core,
        values: Sequence[Value],
        earlier: Mapping[Value, Value] | None = None,
        pointer_steps: int = 0,
    ) -> None:
        """`earlier` maps each carried value to the one that it equalled an iteration before."""
        self.core, self._earlier = core, earlier or {}
        self._shifts = {name: _FIELD * k for k, name in enumerate(core.capacity)}
        self.overflow = sum(1 << shift + _FIELD - 1 for shift in self._shifts.values())
        self.empty = self.packed({name: (1 << _FIELD - 1) - 1 - most for name, most in core.capacity.items()})
        moves = _moves_into_pairs(values) if core.isa.deals_lanes else {}
        needs = {
            value: [{"slot": 1, "pipe": moves[value]}] if value in moves else core.needs(value) for value in values
        }
        self.needs = {value: [self.packed(cycle) for cycle in own] for value, own in needs.items()}
        self.feeding = [v for v, own in needs.items() if own and core.feeder in own[0] and v.kind != "store"]
        self.bulky = {v for v, own in needs.items() if own and max(own[0].get("pipe", 0), own[0]["slot"]) > 1}
        used = dict.fromkeys(core.capacity, 0.0) | {"slot": pointer_steps}
        for cycle in chain.from_iterable(needs.values()):
            for name, amount in cycle.items():
                used[name] += amount
        busiest = max(core.capacity, key=lambda name: used[name] / core.capacity[name])
        self.bound = used[busiest] / core.capacity[busiest]
        taken = (sum(cycle.get(busiest, 0) for cycle in own) / core.capacity[busiest] for own in needs.values())
        self.pace = dict(
            zip(needs, accumulate(taken, initial=0.0), strict=False)
        )  # That resource's cycles before each.
        self.waits = {value: list(self._waits(value)) for value in values if self.needs[value]}
        self.recurrences = [(value, wait) for value, waits in self.waits.items() for wait in waits if wait.distance]
        self.head_starts = list(self._head_starts())
        self.registers = {v: 0 if v.is_scalar else -(-v.size // core.isa.vector_bytes) for v in self.waits}
        self.forwarding = self.packed(core.forwarded_store)
        plain_store = [self.packed({**core.forwarded_store, "pipe": 1})] if core.forwarded_store else None
        self.forwarded = {  # The stores that can share a cycle with their values.
            value
            for value in self.waits
            if value.kind == "store" and self.needs[value] == plain_store
            if value.args[0].kind in ("apply", "permute") and len(self.needs.get(value.args[0], ())) == 1
        }

    def packed(self, amounts: Mapping[str, float]) -> int:
        return sum([int(amount) << self._shifts[name] for name, amount in amounts.items()])

    def free_slots(self, cycle: int) -> int:
        return ~cycle >> self._shifts["slot"] & (1 << _FIELD - 1) - 1

    def _head_starts(self) -> Iterator[tuple[Value, Value, int]]:
        """Last first: each value, a producer, and the cycles by which that is due earlier, if it is urgent."""
        feeding = set(self.feeding)
        for value, waits in reversed(self.waits.items()):
            for producer, wait, distance in waits:
                if not distance:
                    urgent = value in self.bulky or producer in feeding or not self.waits[producer]
                    yield value, producer, wait if urgent else 0

    def _waits(self, value: Value) -> Iterator[Wait]:
        for position, arg in enumerate(value.args):
            for producer, distance in self._producers(arg, 0):
                latency = self.core.latency(producer, value, position)
                yield Wait(producer, len(self.needs[producer]) - 1 + latency, distance)

    def _producers(self, value: Value, distance: int) -> Iterator[tuple[Value, int]]:
        if value in self._earlier:
            yield from self._producers(self._earlier[value], distance + 1) if distance < 8 else ()
        elif self.needs.get(value):
            yield value, distance
        elif value in self.needs:
            for arg in value.args:
                yield from self._producers(arg, distance)


def _moves_into_pairs(values: Sequence[Value]) -> dict[Value, int]:
    """A register can be in one pair only. An instruction that narrows takes the halves wherever they are."""
    widening = (v for v in values if v.kind == "apply" and v.attr[0].result.bits == v.attr[0].widths[1])
    moves: dict[Value, int] = {}
    taken: set[Value] = set()
    for pair in dict.fromkeys(arg for value in widening for arg in value.args if arg.kind == "join"):
        if count := sum(half in taken or half.kind == "part" for half in pair.args):
            moves[pair] = count
        taken.update(pair.args)
    return moves
