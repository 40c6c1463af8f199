"""Sums, and runs of min or max, seen as flat lists of terms, so that their spelling cannot hide their shape."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from workbench.language import canonical as c
from workbench.language.graph import Node, walk


@dataclass(frozen=True)
class Chain:
    op: str  # "add", "min" or "max"
    terms: tuple[tuple[Node, int], ...]  # With a scale of 1 in a run of min or max.
    constant: int = 0

    def joined(self, terms: c.Terms, constant: int = 0) -> Node:
        if self.op == "add":
            return c.linear(terms, constant)
        return c.combine(self.op, sorted({term for term, _ in terms}, key=Node.order))


def _is_link(node: Node) -> bool:
    return node.op in ("min", "max") and not node.is_float and node.args[1].op != "const"


def find_chains(roots: Sequence[Node]) -> dict[Node, Chain]:
    """Each chain of values (not of indices), by the node at its top. A link that others use ends a run."""
    uses = c.use_counts(roots)
    chains: dict[Node, Chain] = {}
    for node in walk(roots, lambda node: node.op != "read"):
        if node.op == "linear" and node.roles:
            terms, constant = c.terms_of(node)
            chains[node] = Chain("add", tuple(terms), constant)
        elif _is_link(node) and node.roles:
            terms = []
            for arg in node.args:
                inner = arg.op == node.op and arg in chains and uses[arg] == 1
                terms += chains.pop(arg).terms if inner else [(arg, 1)]
            chains[node] = Chain(node.op, tuple(sorted(terms, key=lambda term: term[0].order())))
    return chains


def replace_chains(roots: Sequence[Node], chains: Mapping[Node, Chain], forms: Mapping[Node, Node]) -> list[Node]:
    """`roots` with chains in new forms, each given in terms of the chain's old terms."""
    done: dict[Node, Node] = {}
    for node in walk(roots):
        if node in forms:
            done[node] = c.replace(forms[node], {term: done[term] for term, _ in chains[node].terms})
        else:
            args = tuple(done[arg] for arg in node.args)
            done[node] = node if args == node.args else c.rebuild(node, args)
    return [done[root] for root in roots]


def rewrite_chains(root: Node, rule: Callable[[Chain], Node | None]) -> Node:
    chains = find_chains([root])
    forms = {node: form for node, chain in chains.items() if (form := rule(chain)) is not None}
    return replace_chains([root], chains, forms)[0] if forms else root
