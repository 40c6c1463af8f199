"""Equal forms that fit narrower lanes: by common factors, by what a test proves, and by saturating before comparing."""

from functools import partial, reduce
from itertools import combinations
from math import gcd

from workbench.compiler.algebra.indices import split_constant
from workbench.language import canonical as c
from workbench.language.dtypes import DType
from workbench.language.graph import Node, make, walk


def _content(node: Node, *others: int) -> int:
    terms, constant = c.terms_of(node)
    return gcd(constant, *others, *(scale for _, scale in terms)) if node.op == "linear" and node.roles else 1


def narrowed(root: Node) -> Node:
    clamps = [node for node in walk([root]) if not node.is_float and c.without_clamps(node) is not node]
    outermost = set(clamps) - {node.args[0] for node in clamps}  # Half of a saturation must stay with the other.
    forms = {}
    for node in outermost:
        if (factor := _content(core := c.without_clamps(node), node.lo, node.hi)) > 1:
            forms[node] = c.mul(c.clip(c.multiples(core, factor)[0], node.lo // factor, node.hi // factor), factor)
    return c.rewrite([c.replace(root, forms)], _factored)[0]


def _factored(node: Node) -> Node:
    if node.op == "mul" and not node.is_float:
        (a, p), (b, q) = ((c.multiples(arg, _content(arg))[0], _content(arg)) for arg in node.args)
        return c.mul(c.mul(a, b), p * q)
    if node.op == "linear" and len(node.args) == 2 and sum(node.attr[0]) == 0:
        return _spread(node)
    if node.op == "floordiv" and node.args[1].op == "const" and any(term.op == "mul" for term in node.args[0].args):
        total, divisor = node.args[0], node.args[1].attr
        if (factor := _content(total, divisor)) > 1:
            return c.floordiv(c.multiples(total, factor)[0], divisor // factor)
    if node.op == "and" and node.lo >= 0 and node.hi <= 1:
        return _in_ranges(node)
    if node.op == "where" and node.args[0].op == "lt" and not node.args[0].args[0].is_float:
        (test, a, b), (small, large) = node.args, node.args[0].args
        a = _knowing(_knowing(a, small, small.lo, large.hi - 1), large, small.lo + 1, large.hi)
        return c.where(test, a, _knowing(_knowing(b, small, large.lo, small.hi), large, large.lo, small.hi))
    return _compared(*node.args) if node.op == "lt" and not node.args[0].is_float else node


def _in_ranges(node: Node) -> Node:
    """Less its lower limit, a value that is out of range either way wraps to a large one."""
    tests = [test for test in walk([node], lambda inner: inner.op == "and") if test.op != "and"]
    if any(test.lo < 0 or test.hi > 1 for test in tests):
        return node
    limits = {test: found for test in tests if (found := _limits(test))}
    for (one, (value, *first)), (other, (same, *second)) in combinations(limits.items(), 2):
        lo, hi = max(first[0], second[0]), min(first[1], second[1])
        if value is same and lo <= hi and value.dtype.bits <= 32:
            inside = c.less(c.cast(c.sub(value, lo), DType("uint", value.dtype.bits)), hi - lo + 1)
            return reduce(partial(c.bitwise, "and"), (test for test in tests if test not in (one, other)), inside)
    return node


def _limits(test: Node) -> tuple[Node, int, int] | None:
    """The value that `test` compares with a constant, and the least and the greatest that pass."""
    if test.op not in ("lt", "le") or test.args[0].is_float or not test.roles:
        return None
    (small, large), gap = test.args, int(test.op == "lt")
    value, offset = split_constant(small if large.op == "const" else large)
    if large.op == "const":
        return value, value.lo, large.attr - gap - offset
    return (value, small.attr + gap - offset, value.hi) if small.op == "const" else None


def _knowing(branch: Node, value: Node, lo: int, hi: int) -> Node:
    """`branch` for a `value` within bounds, if that narrows it. Other lanes get nonsense, which must be harmless."""
    if not value.roles or (lo <= value.lo and value.hi <= hi):
        return branch
    nodes = list(walk([branch], lambda node: node is not value))
    if any(node.is_float or node.op == "reduce" or _could_fault(node) for node in nodes):
        return branch
    bounded = c.replace(branch, {value: make("hold", (value,), (lo, hi))})
    return bounded if _widest(bounded) < _widest(branch) else branch


def _could_fault(node: Node) -> bool:
    risky = node.args if node.op == "read" else node.args[1:] if node.op in ("floordiv", "mod", "shl", "shr") else ()
    return node.op == "requantize" or any(arg.roles for arg in risky)


def _widest(root: Node) -> int:
    return max((node.dtype.bits for node in walk([root]) if node.roles), default=0)


def _spread(node: Node) -> Node:
    """The greatest of some values less the least of them is never negative, which intervals cannot show."""
    (least, _), (greatest, scale) = sorted(c.terms_of(node)[0], key=lambda term: term[1])
    above, below = walk([greatest], lambda inner: inner.op == "max"), walk([least], lambda inner: inner.op == "min")
    if set(above).isdisjoint(below) or (spread := c.sub(greatest, least)).lo >= 0:
        return node
    return c.linear([(make("hold", (spread,), (0, spread.hi)), scale)], node.attr[1])


def _compared(small: Node, large: Node) -> Node:
    """Past the other side's type, how far an offset takes one side makes no difference."""
    for side, other in ((small, large), (large, small)):
        terms, offset = c.terms_of(side)
        moved = (
            len(terms) == 1 and terms[0][1] == 1 and terms[0][0].dtype == other.dtype and terms[0][0].op != "floordiv"
        )
        if moved and other.roles and side.roles and not side.fits(other.dtype) and (offset > 0) == (side is small):
            inside = c.clip(side, other.dtype.lo, other.dtype.hi)
            return c.less(inside, large) if side is small else c.less(small, inside)
    return c.less(small, large)
