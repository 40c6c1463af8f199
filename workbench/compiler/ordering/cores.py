"""What each value costs an in-order core: the resources that it holds, and the wait for its operands."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from workbench.compiler.ordering.program import address_of
from workbench.compiler.vector.values import Value
from workbench.instructions import hvx
from workbench.instructions.sets import InstructionSet
from workbench.targets.cores import ARM, HEXAGON
from workbench.targets.timing import in_order_latency

Needs = Sequence[Mapping[str, float]]  # For each cycle in turn.


def is_free(value: Value, isa: InstructionSet) -> bool:
    """Whether it only names part of a register, or a lane that a multiply picks by itself."""
    if value.kind == "shuffle":
        return isa.multiplies_by_lane and value.attr[0] > 8 and len(set(value.attr[1])) == 1
    return value.kind in ("part", "join", "undefined", "result", "carry", "constant")


class Core(Protocol):
    isa: InstructionSet
    capacity: Mapping[str, float]
    feeder: str  # The resource that brings operands in, one a cycle.
    forwarded_store: Mapping[str, float]  # What a store needs in the same cycle as its value, if it can be there.

    def needs(self, value: Value) -> Needs: ...

    def latency(self, producer: Value, consumer: Value, position: int) -> int: ...

    def rank(self, value: Value) -> int:
        """Where it must stand among the instructions of one cycle."""


class HvxThread:
    feeder = "load"

    def __init__(self, isa: InstructionSet) -> None:
        self.isa = isa
        self.capacity: Mapping[str, float] = hvx.CAPACITY | {"slot": 4, "memory slot": 2}
        self.forwarded_store: Mapping[str, float] = {"slot": 1, "memory slot": 1, "store": 1}

    def needs(self, value: Value) -> Needs:
        permute = {"slot": 1, "pipe": 1, "permute": 1}
        match value.kind:
            case "apply":
                uses, count = value.attr[0].uses, value.attr[0].length
                return [{name: -(-amount // count) for name, amount in uses.items()} | {"slot": 1}] * count
            case "permute":
                return [{**value.attr.uses, "slot": 1}]
            case "lookup":
                return [permute] * -(-value.attr[1] // 32)
            case "splat" | "ramp":
                return [{"slot": 1, "pipe": 1, "multiply": 1}]
            case "scalar":
                return [{"slot": 1}] * 2
            case "load" | "packed" if value.is_scalar:
                return [{"slot": 1, "memory slot": 1}]
            case "load" | "packed" | "store":
                port = "store" if value.kind == "store" else "load"
                whole = value.kind == "packed" or value.attr[1] == self.isa.vector_bytes
                if value.kind == "packed" or address_of(value).alignment >= self.isa.vector_bytes:
                    return [{"slot": 1, "memory slot": 1, port: 1, "pipe": 1}]
                return [{"slot": 2, "memory slot": 2, "pipe": 1, "permute": 1}] * (1 if whole else 4)
        return []

    def latency(self, producer: Value, consumer: Value, position: int) -> int:
        if producer.is_scalar:
            return 2
        if consumer.kind != "apply":
            return 1 if consumer.kind == "store" or (consumer.kind == "permute" and len(consumer.attr.uses) == 1) else 2
        entry = consumer.attr[0]
        early = len(entry.uses) > 1 and not (position == 0 and entry.accumulates)
        return 2 if early else 1

    def rank(self, value: Value) -> int:
        return int(value.kind == "store")  # Or what follows could take the stored register, and end the packet.


class TwoWide:
    """A vector operation issues first, beside one integer operation, half-register load, lane move or store."""

    feeder = "beside"

    def __init__(self, isa: InstructionSet) -> None:
        self.isa = isa
        self.capacity: Mapping[str, float] = {"vector": 1, "slot": 2, "beside": 1}
        self.forwarded_store: Mapping[str, float] = {}

    def needs(self, value: Value) -> Needs:
        beside, whole = {"slot": 1, "beside": 1}, {"slot": 2, "beside": 1, "vector": 1}
        match value.kind:
            case "load" | "packed":
                size = value.attr[1] if value.kind == "load" else value.size
                return [beside] if size <= 8 else [whole] * -(-size // 8)
            case "store":
                return [beside] * -(-value.attr[1] // 16)
            case "scalar" | "insert":
                return [beside]
            case "apply":
                return [{"slot": 1, "vector": 1}] * int(value.attr[0].uses["pipe"])
        return [] if is_free(value, self.isa) else [{"slot": 1, "vector": 1}]

    def latency(self, producer: Value, consumer: Value, position: int) -> int:
        if producer.kind != "apply":
            return 3 if producer.kind in ("load", "packed") else 2
        entry = producer.attr[0]
        sums = entry.accumulates and consumer.kind == "apply" and consumer.attr[0].accumulates
        if sums and position == 0 and not entry.result.is_float:
            return 1  # An accumulator is forwarded.
        return in_order_latency(entry.mnemonic, entry.result.is_float)

    def rank(self, value: Value) -> int:
        return int(value.kind in ("load", "packed", "store", "scalar", "insert"))


def in_order_core(isa: InstructionSet) -> Core | None:
    """None where the core reorders instructions by itself. On 32-bit Arm LLVM's own order spills, whatever the core."""
    return HvxThread(isa) if isa.arch == HEXAGON else TwoWide(isa) if isa.pairs_half_loads or isa.arch == ARM else None
