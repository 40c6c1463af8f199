"""Minima and maxima of like values: the least of `a + 3` and `b + 3` is the least of `a` and `b`, plus 3."""

from collections import Counter, defaultdict
from math import gcd

from workbench.compiler.algebra.chains import Chain, rewrite_chains
from workbench.language import canonical as c
from workbench.language.dtypes import I32
from workbench.language.graph import Node, const


def factor_extremes(root: Node) -> Node:
    return rewrite_chains(root, _rule)


def _rule(chain: Chain) -> Node | None:
    terms = [term for term, _ in chain.terms]
    if chain.op == "add" or not any(term.op in ("linear", "floordiv") for term in terms):
        return None
    common = _common_part(terms)
    rests = [c.sub(term, common) for term in terms]
    if not all(rest.fits(I32) for rest in rests):  # Wider lanes would cost more, and might overflow.
        common, rests = const(0), terms
    parts = _by_likeness(chain.op, rests)
    return None if set(parts) == set(terms) else c.add(_joined(chain.op, parts), common)


def _common_part(terms: list[Node]) -> Node:
    """Each value with the weight that most of the terms give it, if taking those out leaves less to add."""
    weights = [dict(c.terms_of(term)[0]) for term in terms]
    values = dict.fromkeys(value for own in weights for value in own)
    usual = ((value, *Counter(own.get(value, 0) for own in weights).most_common(1)[0]) for value in values)
    common = [(value, scale) for value, scale, count in usual if count > 1 + sum(value not in own for own in weights)]
    return c.linear(common)


def _by_likeness(op: str, terms: list[Node]) -> list[Node]:
    """One value for each set of terms that are scaled and moved, or divided, alike."""
    sums: dict[tuple[int, int], list[Node]] = defaultdict(list)
    quotients: dict[Node, list[Node]] = defaultdict(list)
    for term in terms:
        if term.op == "floordiv":
            quotients[term.args[1]].append(term.args[0])
        else:
            weighted, offset = c.terms_of(term)
            scale = gcd(*(weight for _, weight in weighted)) or 1
            scale *= -1 if all(weight < 0 for _, weight in weighted) else 1
            sums[scale, offset].append(c.linear((value, weight // scale) for value, weight in weighted))
    opposite = "max" if op == "min" else "min"
    return [
        *(c.linear([(_joined(op if a > 0 else opposite, own), a)], b) for (a, b), own in sums.items()),
        *(part for divisor, own in quotients.items() for part in _divided(op, own, divisor)),
    ]


def _divided(op: str, tops: list[Node], divisor: Node) -> list[Node]:
    """A shift that narrows its value is better done first."""
    whole = c.floordiv(top := _joined(op, tops), divisor)
    narrows = c.is_power_of_two(divisor) and whole.dtype.bits < top.dtype.bits
    return [c.floordiv(each, divisor) for each in tops] if narrows else [whole]


def _joined(op: str, values: list[Node]) -> Node:
    return c.combine(op, sorted(set(values), key=Node.order))
