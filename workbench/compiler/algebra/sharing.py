"""Lets the rows of a tile share partial sums, minima and maxima."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import gcd

from workbench.compiler.algebra.chains import Chain, find_chains, replace_chains
from workbench.compiler.algebra.lanes import is_fixed, is_uniform
from workbench.language import canonical as c
from workbench.language.graph import Node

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


def _pairs(chain: Chain, terms: c.Terms) -> Iterator[tuple[int, Pair, int]]:
    for position, ((a, p), (b, q)) in enumerate(pairwise(terms)):
        # A pair with other weights would save an addition and cost a multiply.
        if abs(p) == abs(q) and not any(is_uniform(term) or is_fixed(term) for term in (a, b)):
            scale = gcd(p, q) if p > 0 else -gcd(p, q)
            yield position, (chain.op, a, p // scale, b, q // scale), scale
