"""The definition under way. It counts what it makes, so that a runaway loop is stopped at the limit."""

from contextvars import ContextVar
from dataclasses import dataclass, field

from workbench.language import limits
from workbench.language.graph import Node, Tensor
from workbench.language.mistakes import mistake


@dataclass
class Definition:
    operands: list[Tensor] = field(default_factory=list)
    tensors: set[Tensor] = field(default_factory=set)
    nodes: set[Node] = field(default_factory=set)


under_way: ContextVar[Definition | None] = ContextVar("definition", default=None)


def count(made: Node | Tensor) -> None:
    if definition := under_way.get():
        if isinstance(made, Tensor):
            definition.tensors.add(made)
        else:
            definition.nodes.add(made)
        check_size(len(definition.tensors), len(definition.nodes))


def check_size(tensors: int, operations: int) -> None:
    if tensors > limits.TENSORS or operations > limits.OPERATIONS:
        raise mistake(f"A kernel may have up to {limits.TENSORS} tensors and {limits.OPERATIONS:,} operations.")
