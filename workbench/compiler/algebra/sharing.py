"""Lets the rows of a tile share partial sums, minima and maxima, and the groups of their dot products."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import gcd

from workbench.compiler.algebra.chains import Chain, find_chains, replace_chains
from workbench.compiler.algebra.lanes import ANYTHING, is_fixed, is_uniform
from workbench.language import canonical as c
from workbench.language.graph import Node, const, make, walk

Pair = tuple[str, Node, int, Node, int]  # An operation, and two terms with their scales in lowest terms.


def share_pairs(roots: Sequence[Node]) -> list[Node]:
    """Repeatedly computes once the pair of neighbouring terms that the most chains hold."""
    chains = find_chains(roots)
    terms = {node: list(chain.terms) for node, chain in chains.items() if len(chain.terms) > 2}
    changed = set()
    while counts := Counter(pair for node in terms for _, pair, _ in _pairs(chains[node], terms[node])):
        best, count = counts.most_common(1)[0]
        if count < 2:
            break
        for node, own in terms.items():
            for position, pair, scale in _pairs(chains[node], own):
                if pair == best:
                    own[position : position + 2] = [(c.hold(chains[node].joined([pair[1:3], pair[3:]])), scale)]
                    changed.add(node)
                    break
    forms = {node: chains[node].joined(terms[node], chains[node].constant) for node in changed}
    return replace_chains(roots, chains, forms) if forms else list(roots)


def share_groups(roots: Sequence[Node]) -> list[Node]:
    """Fills a group's spare member with the next row, so that the dot products of two rows can use one group."""
    dots = [node for node in walk(roots) if node.op == "dot"]
    spare = [group for dot in dots for group in dot.args if group.op == "group" and group.args[-1] is ANYTHING]
    waiting = {group.args[:-2]: group for group in spare if ANYTHING not in group.args[:-1] and not is_uniform(group)}
    merged: dict[Node, tuple[Node, bool]] = {}  # Each group's replacement, and whether its members have moved up.
    for group in list(waiting.values()):
        following = waiting.get(group.args[1:-1])
        if following and following is not group and group not in merged and following not in merged:
            both = make("group", (group.args[0], *following.args[:-1]), group.attr)
            merged |= {group: (both, False), following: (both, True)}
    forms = {}
    for dot in dots:
        for side, (group, weights) in enumerate((dot.args[:2], dot.args[1::-1])):
            if group in merged and weights.op == "group" and weights.args[-1] is const(0):
                both, moved = merged[group]
                weights = make("group", (const(0), *weights.args[:-1]), weights.attr) if moved else weights
                forms[dot] = make("dot", (weights, both) if side else (both, weights), dot.attr)
    return [c.replace(root, forms) for root in roots] if forms else list(roots)


def _pairs(chain: Chain, terms: c.Terms) -> Iterator[tuple[int, Pair, int]]:
    for position, ((a, p), (b, q)) in enumerate(pairwise(terms)):
        # A pair with other weights would save an addition and cost a multiply.
        if abs(p) == abs(q) and not any(is_uniform(term) or is_fixed(term) for term in (a, b)):
            scale = gcd(p, q) if p > 0 else -gcd(p, q)
            yield position, (chain.op, a, p // scale, b, q // scale), scale
