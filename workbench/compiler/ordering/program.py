"""A stage as ordered statements."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from workbench.compiler.storage import Address
from workbench.compiler.vector.values import Value
from workbench.language.graph import Node

MEMORY = ("load", "packed", "store", "prefetch")


@dataclass(frozen=True)
class Carried:
    """`value` is `first` in a loop's first iteration, and after that the last iteration's `following`."""

    value: Value
    first: Value
    following: Value


@dataclass(eq=False)
class Body:
    """A loop's statements in order, or with no axis those of a whole stage."""

    axis: Node | None
    iterations: range = range(1)
    statements: list[Body | Value] = field(default_factory=list)
    carried: list[Carried] = field(default_factory=list)
    leaves: dict[Value, Value] = field(default_factory=dict)  # Values after the loop, and those in it that they equal.
    cycles: float = 0  # For one iteration of its own statements, if they have been scheduled.
    is_pipelined: bool = False
    steps: dict[Value, Value] = field(default_factory=dict)  # By a pointer's last access: what it moves after.

    def loops(self, times: int = 1) -> Iterator[tuple[Body, int]]:
        """This body and those inside it, with how often each runs."""
        yield self, (times := times * len(self.iterations))
        for statement in self.statements:
            if isinstance(statement, Body):
                yield from statement.loops(times)

    @property
    def accumulators(self) -> list[Value]:
        return [each.value for each in self.carried if each.value.kind == "carry"]

    @property
    def values(self) -> Sequence[Value]:
        return [statement for statement in self.statements if isinstance(statement, Value)]


@lru_cache(maxsize=4096)
def address_of(value: Value) -> Address:
    """Where a load, a store or a prefetch starts."""
    if value.kind == "packed":
        return value.attr[0].address(value.node, value.attr[1])
    return Address(value.attr[0], value.node)
