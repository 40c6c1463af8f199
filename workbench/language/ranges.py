"""Interval analysis: the least and greatest value of each operation, from those of its arguments."""

from collections.abc import Callable, Sequence
from itertools import product
from math import prod
from operator import mul
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from workbench.language.graph import Node

Range = tuple[int, int]

# Any larger count overflows int64 or empties it, so larger ones need not be worked out.
_LARGEST_SHIFT = 64
_MOST_LEAVES = 6


def is_float(op: str, args: Sequence[Node], attr: Any) -> bool:
    match op:
        case "const":
            return isinstance(attr, float)
        case "read":
            return attr.dtype.is_float
        case "opaque":
            return attr[1].is_float
        case "float":
            return True
        case "axis" | "lt" | "le" | "eq" | "round":
            return False
        case "where":
            return args[1].is_float
    return args[0].is_float


def value_range(op: str, args: Sequence[Node], attr: Any) -> Range:
    match op:
        case "const":
            return attr, attr
        case "axis":
            return attr[1], attr[2]
        case "linear":
            return _blended(args, *attr) or _weighted(args, *attr)
        case "read":
            return _with_border(attr.lo, attr.hi, attr.border)
        case "at":
            return _with_border(args[0].lo, args[0].hi, attr.border)
        case "hold":
            return (max(args[0].lo, attr[0]), min(args[0].hi, attr[1])) if attr else (args[0].lo, args[0].hi)
        case "dot" | "pieces" | "opaque":
            return attr[-2], attr[-1]
        case "add":
            return _weighted(args, (1, 1), 0)
        case "sub":
            return _weighted(args, (1, -1), 0)
        case "mul" if args[0] is args[1]:
            lo, hi = _magnitude(args[0])
            return lo * lo, hi * hi
        case "mul":
            return _corners(lambda a, b: a * b, args)
        case "floordiv":
            return _corners(lambda a, b: a // max(b, 1), args)
        case "shl":
            return _corners(lambda a, n: a << min(max(n, 0), _LARGEST_SHIFT), args)
        case "shr":
            return _corners(lambda a, n: a >> min(max(n, 0), _LARGEST_SHIFT), args)
        case "mod":
            return _remainder(*args)
        case "and" | "or" | "xor":
            return _bitwise(op, *args)
        case "min":
            return min(a.lo for a in args), min(a.hi for a in args)
        case "max":
            return max(a.lo for a in args), max(a.hi for a in args)
        case "lt" | "le" | "eq":
            return _comparison(op, *args)
        case "where":
            return _choice(*args)
        case "abs":
            return _magnitude(args[0])
        case "popcount":
            return int(args[0].lo > 0), args[0].hi.bit_length()
        case "cast" if args[0].fits(attr):
            return args[0].lo, args[0].hi
        case "cast" | "round":
            return attr.lo, attr.hi
        case "requantize":
            lo, hi = _corners(lambda acc, multiplier, shift: acc * multiplier >> (31 - shift), args)
            return lo, hi + 1
        case "reduce":
            count = prod(axis.extent for axis in args[1:]) if attr == "add" else 1
            return args[0].lo * count, args[0].hi * count
        case "group":
            bits = attr.bits * len(args)
            return (0, (1 << bits) - 1) if bits < 64 else (-(1 << 63), (1 << 63) - 1)
    raise AssertionError(f"no range rule for {op}")


def _weighted(terms: Sequence[Node], coefficients: Sequence[int], constant: int) -> Range:
    lo = hi = constant
    for term, scale in zip(terms, coefficients, strict=True):
        lo += scale * (term.lo if scale > 0 else term.hi)
        hi += scale * (term.hi if scale > 0 else term.lo)
    return lo, hi


def _blended(terms: Sequence[Node], coefficients: Sequence[int], constant: int) -> Range | None:
    """The range of a short sum whose products share a factor, such as `a * t + b * (255 - t)`.

    It is linear in each of its leaves, so its extremes are where they are at theirs.
    """
    if not 1 < len(terms) <= _MOST_LEAVES or not any(term.op == "mul" for term in terms):
        return None

    def leaves(node: Node) -> list[Node] | None:
        if node.op not in ("linear", "mul"):
            return [node]
        parts = [leaves(arg) for arg in node.args[:_MOST_LEAVES]]
        found = [leaf for part in parts for leaf in part or ()]
        squares = node.op == "mul" and not set(parts[0] or ()).isdisjoint(parts[1] or ())
        return (
            None
            if None in parts or squares or len(node.args) > _MOST_LEAVES or len(found) > 4 * _MOST_LEAVES
            else found
        )

    def value(node: Node, at: dict[Node, int]) -> int:
        if node in at:
            return at[node]
        parts = [value(arg, at) for arg in node.args]
        return prod(parts) if node.op == "mul" else sum(map(mul, parts, node.attr[0], strict=True)) + node.attr[1]

    each = [leaves(term) for term in terms]
    found = [leaf for part in each for leaf in part or ()]
    distinct = list(dict.fromkeys(found))
    if None in each or len(distinct) == len(found) or len(distinct) > _MOST_LEAVES:
        return None

    def total(*corner: int) -> int:
        at = dict(zip(distinct, corner, strict=True))
        return sum(scale * value(term, at) for term, scale in zip(terms, coefficients, strict=True)) + constant

    return _corners(total, distinct)


def _corners(function: Callable[..., int], args: Sequence[Node]) -> Range:
    """The range of a function that is monotonic in each argument."""
    values = [function(*corner) for corner in product(*((arg.lo, arg.hi) for arg in args))]
    return min(values), max(values)


def _with_border(lo: int, hi: int, border: object) -> Range:
    return (min(lo, border), max(hi, border)) if isinstance(border, int) else (lo, hi)


def _magnitude(a: Node) -> Range:
    return max(a.lo, -a.hi, 0), max(a.hi, -a.lo)


def _remainder(a: Node, divisor: Node) -> Range:
    if divisor.lo == divisor.hi > 0 and a.lo // divisor.lo == a.hi // divisor.lo:
        return a.lo % divisor.lo, a.hi % divisor.lo
    return 0, min(divisor.hi - 1, a.hi) if a.lo >= 0 else divisor.hi - 1


def _bitwise(op: str, a: Node, b: Node) -> Range:
    if op == "and" and (a.lo >= 0 or b.lo >= 0):
        return 0, min(side.hi for side in (a, b) if side.lo >= 0)
    bits = max((bound if bound >= 0 else ~bound).bit_length() for bound in (a.lo, a.hi, b.lo, b.hi))
    if a.lo >= 0 and b.lo >= 0:
        return 0, min((1 << bits) - 1, a.hi + b.hi)
    return -(1 << bits), (1 << bits) - 1


def _comparison(op: str, a: Node, b: Node) -> Range:
    if a.is_float:
        return 0, 1
    if op == "eq":
        return int(a.lo == a.hi == b.lo == b.hi), int(a.lo <= b.hi and b.lo <= a.hi)
    slack = op == "le"
    return int(a.hi < b.lo + slack), int(a.lo < b.hi + slack)


def _choice(test: Node, a: Node, b: Node) -> Range:
    ranges = []
    if test.lo or test.hi:
        ranges.append(_given(test, True, a))
    if test.lo <= 0 <= test.hi:
        ranges.append(_given(test, False, b))
    return min(lo for lo, _ in ranges), max(hi for _, hi in ranges)


def _given(test: Node, outcome: bool, value: Node) -> Range:
    """The range of `value` when `test` compares it, as in `where(d > 0, d, 1)`."""
    lo, hi = value.lo, value.hi
    if test.op in ("lt", "le") and not test.args[0].is_float:
        small, large = test.args if outcome else test.args[::-1]
        gap = (test.op == "lt") == outcome
        lo = max(lo, small.lo + gap) if value is large else lo
        hi = min(hi, large.hi - gap) if value is small else hi
    elif test.op == "eq" and not outcome and value is test.args[0] and test.args[1].lo == test.args[1].hi == lo < hi:
        lo += 1
    return lo, hi
