"""Sums, and runs of min or max, seen as flat lists of terms, so that their spelling cannot hide their shape."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from workbench.language import canonical as c
from workbench.language.graph import Node, const, make, walk


@dataclass(frozen=True)
class Chain:
    op: str  # "add", "min" or "max"
    terms: tuple[tuple[Node, Any], ...]  # A scale is a float in a sum of floats, and 1 in a run of min or max.
    constant: int = 0

    @property
    def is_float(self) -> bool:
        return self.terms[0][0].is_float

    def joined(self, terms: c.Terms, constant: int = 0) -> Node:
        if self.is_float:
            return _float_sum(terms)
        if self.op == "add":
            return c.linear(terms, constant)
        return c.combine(self.op, sorted({term for term, _ in terms}, key=Node.order))


def _float_sum(terms: c.Terms) -> Node:
    """A term that needs no multiply goes first, so that each of the others can fuse with its addition."""
    (total, first), *rest = sorted(terms, key=lambda term: term[1] != 1)
    total = total if first == 1 else _times(total, first)
    for term, scale in rest:
        total = make("sub" if scale == -1 else "add", (total, term if abs(scale) == 1 else _times(term, scale)))
    return total


def _times(term: Node, scale: float) -> Node:
    return make("mul", (term, const(float(scale))))


def _float_term(node: Node) -> tuple[Node, float]:
    term, scale = sorted(node.args, key=lambda arg: arg.op == "const") if node.op == "mul" else (node, node)
    return (term, scale.attr) if term is not scale and scale.op == "const" else (node, 1)


def _is_link(node: Node) -> bool:
    return node.op in ("min", "max") and not node.is_float and node.args[1].op != "const"


def find_chains(roots: Sequence[Node], floats: bool = False) -> dict[Node, Chain]:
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
        elif floats and node.is_float and node.op in ("add", "sub") and node.roles:
            a, b = (chains.pop(x).terms if x in chains and uses[x] == 1 else (_float_term(x),) for x in node.args)
            chains[node] = Chain("add", a + (b if node.op == "add" else tuple((term, -scale) for term, scale in b)))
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


def rewrite_chains(root: Node, rule: Callable[[Chain], Node | None], floats: bool = False) -> Node:
    chains = find_chains([root], floats)
    forms = {node: c.known_as(form, node) for node, chain in chains.items() if (form := rule(chain)) is not None}
    return replace_chains([root], chains, forms)[0] if forms else root
