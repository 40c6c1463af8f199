"""A stage: one loop nest, with a vector axis."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from math import lcm, prod

from workbench.compiler.algebra.indices import bordered_dims, flatten, is_plain_read, stride_along
from workbench.compiler.algebra.lanes import is_fixed, is_uniform, lane_axis
from workbench.language.canonical import rewrite, terms_of
from workbench.language.graph import Node, Tensor, walk


@dataclass(frozen=True)
class Stage:
    """Each tensor gets `interleave` neighbouring elements for each place on `lane`; `values` lists them in turn."""

    tensors: tuple[Tensor, ...]
    outer: tuple[Node, ...]  # The other axes, outermost first. The last one counts the rows.
    lane: Node
    interleave: int
    values: tuple[Node, ...]
    run: int = 1  # Places on `lane` that stay together when the values are interleaved.

    def having(self, values: list[Node] | tuple[Node, ...]) -> Stage:
        return replace(self, values=tuple(values))

    def replacing(self, nodes: Mapping[Node, Node]) -> Stage:
        return self.having(rewrite(self.values, lambda node: nodes.get(node, node))) if nodes else self

    @property
    def height(self) -> int:
        return self.outer[-1].extent if self.outer else 1

    @property
    def depth(self) -> int:
        return self.outer[-2].extent if len(self.outer) > 1 else 1

    @cached_property
    def nodes(self) -> list[Node]:
        """Those that vector code computes, with the leaves that it gets ready-made."""
        return list(walk(self.values, lambda node: not (is_fixed(node) or is_uniform(node) or is_plain_read(node))))

    @cached_property
    def size(self) -> int:
        """Roughly how many operations one element takes. A division by a value takes several for each bit."""
        divisions = (node for node in self.nodes if node.op in ("floordiv", "mod") and node.args[1].op != "const")
        return len(self.nodes) + sum(4 * node.args[0].dtype.bits for node in divisions)

    @cached_property
    def vector_reads(self) -> list[Node]:
        return [node for node in self.nodes if node.op == "read" and not (is_fixed(node) or is_uniform(node))]

    @cached_property
    def reductions(self) -> list[Node]:
        return [node for node in self.nodes if node.op == "reduce" and not (is_fixed(node) or is_uniform(node))]

    @cached_property
    def summed_products(self) -> list[Node]:
        """The integer products of two values that it adds up, as a layer does and a filter with fixed taps does not."""
        found: dict[Node, list[Node]] = {}
        for node in self.nodes:
            rolled = node.op == "reduce" and node.attr == "add"
            if (rolled or node.op == "linear") and not (is_fixed(node) or is_uniform(node) or node.is_float):
                products = [term for term, _ in terms_of(node.args[0] if rolled else node)[0] if term.op == "mul"]
                products = [term for term in products if not any(map(found.get, term.args))]  # Those scale a sum.
                found[node] = products if rolled or len(products) > 2 else []
        return [product for products in found.values() for product in products]

    @cached_property
    def steps(self) -> int:
        """The most terms that a reduction takes, with those of the reductions inside it."""
        steps: dict[Node, int] = {}
        for node in self.nodes:
            own = prod(index.extent for index in node.args[1:]) if node in self.reductions else 1
            steps[node] = own * max((steps.get(arg, 1) for arg in node.args), default=1)
        return max(steps.values())

    @cached_property
    def broadcasts(self) -> bool:
        """Whether it reduces over an input that every lane shares, as a matrix product does."""
        inside = walk([*(node.args[0] for node in self.reductions), *self.summed_products])
        return any(node.op == "read" and is_uniform(node) and not is_fixed(node) and node.axes for node in inside)

    @cached_property
    def has_vector_weights(self) -> bool:
        return any(is_fixed(node) and node.roles and not is_uniform(node) for node in self.nodes)

    @property
    def decimates(self) -> bool:
        """Whether some read steps through its row faster than the lanes do."""
        reads = (node for node in self.nodes if node.op in ("read", "at") and not is_fixed(node))
        places = (flatten(node.args[node.op == "at" :], node.attr.shape) for node in reads)
        return any((stride_along(place, self.lane) or 0) > self.interleave for place in places)

    @property
    def slides(self) -> bool:
        """Whether neighbouring rows read some of the same rows."""
        return bool(self.outer) and self._overlaps(self.outer[-1])

    @property
    def shares_planes(self) -> bool:
        """Whether neighbouring steps of the axis round the rows read some of the same vectors."""
        if len(self.outer) < 2:
            return False
        return self._overlaps(self.outer[-2]) or any(self.outer[-2] not in read.axes for read in self.vector_reads)

    def _overlaps(self, along: Node) -> bool:
        places: dict[Tensor, set[Node]] = defaultdict(set)
        for read in self.vector_reads:
            places[read.attr].update(index for index in read.args if along in index.axes)
        return any(
            len(found) > max((stride_along(p, along) or 1 for p in found), default=1) for found in places.values()
        )

    @lru_cache(maxsize=256)  # noqa: B019
    def period(self, axis: Node | None = None) -> int:
        """After how many steps of `axis`, or of the vector axis, the pattern of indices repeats."""

        def address(node: Node) -> Node:
            plain = is_plain_read(node) and not bordered_dims(node)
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
