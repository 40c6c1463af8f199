"""A stage: one loop nest, with a vector axis."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import lcm

from workbench.compiler.algebra.indices import bordered_dims, flatten
from workbench.compiler.algebra.lanes import is_fixed, is_uniform, lane_axis
from workbench.language.graph import Node, Tensor, walk


@dataclass(frozen=True)
class Stage:
    """Each tensor gets `interleave` neighbouring elements for each place on `lane`; `values` lists them in turn."""

    tensors: tuple[Tensor, ...]
    outer: tuple[Node, ...]  # The other axes, outermost first. The last one counts the rows.
    lane: Node
    interleave: int
    values: tuple[Node, ...]

    def having(self, values: "list[Node] | tuple[Node, ...]") -> "Stage":
        return replace(self, values=tuple(values))

    @property
    def height(self) -> int:
        return self.outer[-1].extent if self.outer else 1

    @cached_property
    def nodes(self) -> list[Node]:
        """Those that vector code computes, with the leaves that it gets ready-made."""
        return list(walk(self.values, lambda node: not (is_fixed(node) or is_uniform(node) or node.op == "read")))

    @cached_property
    def vector_reads(self) -> list[Node]:
        return [node for node in self.nodes if node.op == "read" and not (is_fixed(node) or is_uniform(node))]

    @cached_property
    def reductions(self) -> list[Node]:
        return [node for node in self.nodes if node.op == "reduce" and not (is_fixed(node) or is_uniform(node))]

    def period(self, axis: Node | None = None) -> int:
        """After how many steps of `axis`, or of the vector axis, the pattern of indices repeats."""

        def address(node: Node) -> Node:
            plain = node.op == "read" and not (bordered_dims(node) or any(index.roles for index in node.args))
            return flatten(node.args, node.attr.shape) if plain else node

        outside_reads = list(walk(self.values, lambda node: address(node) is node))
        divisions = (
            node
            for node in (*outside_reads, *walk(address(node) for node in outside_reads if address(node) is not node))
            if node.op in ("floordiv", "mod") and not node.roles and node.args[1].op == "const"
        )
        along = (node for node in divisions if (axis in node.axes if axis else lane_axis(node)))
        return lcm(*(node.args[1].attr * _divisor(node.args[0]) for node in along))


def _divisor(index: Node) -> int:
    """What `index` has been divided by already."""
    return lcm(*(node.args[1].lo for node in walk([index]) if node.op == "floordiv"))
