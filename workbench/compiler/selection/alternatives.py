"""Other ways to write a node, which may suit the instructions better. The cheapest one is taken."""

from collections.abc import Iterator

from workbench.compiler.algebra import division
from workbench.language import canonical as c
from workbench.language.dtypes import I16, I32, DType
from workbench.language.graph import Node, const, make

COMPARISONS = ("lt", "le", "eq")


def is_test(node: Node) -> bool:
    """Whether it is a comparison, or several that must all hold or of which one must."""
    return node.op in COMPARISONS or (node.op in ("and", "or") and all(map(is_test, node.args)))


def alternatives(node: Node, bits: int, snug: bool) -> Iterator[Node]:
    """`snug` says that one instruction does it, with no wider lanes. Few forms can then do better."""
    if node.op == "where" and node.args[0].op == "lt" and not node.args[0].args[0].is_float:
        yield from _without_division(*node.args)
    if snug and c.without_clamps(node) is node:
        return
    match node.op:
        case "min" | "max" if not node.is_float:
            yield from _clamps(node, bits)
            yield from _of_saturated(node)
            if not snug:
                yield make("where", (make("lt", node.args), *node.args[:: 1 if node.op == "min" else -1]))
        case "lt" | "le" | "eq":
            yield c.where(node, 1, 0)
        case "where":
            yield from _selections(*node.args)
        case "floordiv":
            yield from _quotients(*node.args)
        case "mod":
            a, divisor = make("hold", node.args[:1]), node.args[1]
            whole = c.sub(a, c.mul(c.floordiv(a, divisor), divisor))
            yield make("and", (a, const(divisor.lo - 1))) if c.is_power_of_two(divisor) else whole
        case "shr":
            yield from _right_shifts(*node.args)
        case "abs" if not node.is_float:
            yield c.maximum(node.args[0], c.mul(c.hold(node.args[0]), -1))
        case "round" if node.attr.bits < 32:
            yield from (
                c.clip(make("round", node.args, t), node.lo, node.hi) for t in (I16, I32) if t.bits > node.attr.bits
            )


def _saturated(value: Node, dtype: DType) -> Node:
    return c.hold(c.clip(value, dtype.lo, dtype.hi))


def _clamps(node: Node, bits: int) -> Iterator[Node]:
    """Clamps in narrow lanes, after saturating instructions have brought the value there."""
    value = c.without_clamps(node)
    if value.dtype.bits <= bits or value is node:
        return
    if value.op == "where" and any(side.dtype.bits <= bits for side in value.args[1:]):
        yield c.where(value.args[0], *(c.replace(node, {value: side}) for side in value.args[1:]))
    if value.op in ("min", "max"):
        yield c.combine(value.op, [c.hold(c.replace(node, {value: side})) for side in value.args])
    if value.dtype.bits > 2 * bits and node.fits(middle := DType("int", 2 * bits)):
        yield c.clip(_saturated(value, middle), node.lo, node.hi)
        terms, offset = c.terms_of(value)
        if offset and middle.holds(node.lo - offset, node.hi - offset):
            moved = c.add(_saturated(c.linear(terms), middle), offset)
            yield c.clip(_saturated(moved, middle), node.lo, node.hi)
    for dtype in (DType("uint", bits), DType("int", bits)):
        if node.fits(dtype) and (node.lo, node.hi) != (max(value.lo, dtype.lo), min(value.hi, dtype.hi)):
            yield c.clip(_saturated(value, dtype), node.lo, node.hi)


def _of_saturated(node: Node) -> Iterator[Node]:
    """An operand that is wider than the result loses once it is out of range, however far."""
    if node.args[1].op != "const" and any(side.dtype.bits > node.dtype.bits for side in node.args):
        yield c.combine(node.op, [_saturated(side, node.dtype) for side in node.args])


def _compared_narrowly(test: Node, a: Node, b: Node) -> Iterator[Node]:
    """So does the wider side of a comparison, unless the other side can reach the limit that it stops at."""
    small, large = test.args
    if small.dtype.bits > large.dtype.bits and large.roles and max(small.lo, large.lo - 1) >= large.dtype.lo:
        yield c.where(c.less(_saturated(small, large.dtype), large), a, b)
    elif large.dtype.bits > small.dtype.bits and small.roles:
        if min(large.hi, small.hi + 1) <= small.dtype.hi:
            yield c.where(c.less(small, _saturated(large, small.dtype)), a, b)
        elif large.lo > small.dtype.lo:
            yield c.where(c.less(_saturated(c.sub(large, 1), small.dtype), small), b, a)


def _without_division(test: Node, a: Node, b: Node) -> Iterator[Node]:
    """Comparing with a quotient can multiply the other side instead."""
    difference = c.sub(*test.args)
    for term, scale in c.terms_of(difference)[0]:
        if term.op == "floordiv" and abs(scale) == 1 and not c.is_power_of_two(term.args[1]):
            (top, divisor), rest = term.args, c.sub(difference, c.mul(term, scale))
            limit = c.mul(divisor, c.mul(rest, -1) if scale > 0 else c.add(rest, 1))
            yield c.where(c.less(top, limit), *((a, b) if scale > 0 else (b, a)))


def _selections(test: Node, a: Node, b: Node) -> Iterator[Node]:
    if test.op == "lt" and not test.args[0].is_float:
        yield from _compared_narrowly(test, a, b)
    if test.op in COMPARISONS and not test.args[0].is_float and test.op != "le":
        difference = c.sub(*test.args)
        if difference.dtype.bits < max(side.dtype.bits for side in test.args) or difference.dtype.bits == 64:
            yield make("where", (make(test.op, (c.hold(difference), const(0))), a, b))
    if test.op in ("and", "or") and all(side.lo >= 0 and side.hi <= 1 for side in test.args):
        inner = c.where(test.args[1], a, b)
        yield c.where(test.args[0], inner, b) if test.op == "and" else c.where(test.args[0], a, inner)
    tests_truth = test.op == "eq" and test.args[1] is const(0) and test.args[0].dtype.bits == 8
    if not tests_truth and (test.op not in COMPARISONS or (a, b) not in ((const(1), const(0)), (const(0), const(1)))):
        yield make("where", (make("eq", (test, const(0))), b, a))


def _quotients(a: Node, divisor: Node) -> Iterator[Node]:
    if c.is_power_of_two(divisor):
        yield from _constant_shifts(a, divisor.attr)
    elif a.lo < 0 and divisor.op == "const" and (lift := -(a.lo // divisor.attr)) * divisor.attr + a.hi <= I32.hi:
        yield c.sub(make("floordiv", (c.hold(c.add(a, lift * divisor.attr)), divisor)), lift)
    elif a.dtype.bits > 32:
        return
    elif a.lo < 0:
        yield division.of_magnitude(a, divisor)
    elif divisor.op == "const":
        yield from division.reciprocals(a, divisor.attr)
    elif division.has_reciprocal(a, divisor):
        yield division.by_shared_reciprocal(c.hold(a), divisor)
    else:
        yield from division.long_divisions(a, divisor)


def _constant_shifts(a: Node, divisor: int) -> Iterator[Node]:
    terms, constant = c.terms_of(a)
    if 2 * constant == divisor and a.dtype.bits > (plain := c.linear(terms)).dtype.bits and divisor > 2:
        yield c.floordiv(c.add(c.floordiv(plain, constant), 1), 2)  # Rounds without overflowing.
    half = c.floordiv(c.linear(terms, constant % 2), 2)
    if divisor > 2 and len(terms) == 2 and max(term.dtype.bits for term, _ in terms) <= half.dtype.bits < a.dtype.bits:
        yield c.floordiv(c.add(c.hold(half), constant // 2), divisor // 2)  # A halving add or subtract never widens.
    yield from _without_multiples(a, divisor)
    if len(terms) != 1 or (terms[0][1] == 1 and terms[0][0].op != "mul"):
        return
    term, scale = terms[0]
    factors = sorted(term.args, key=lambda factor: factor.hi - factor.lo) if term.op == "mul" else [const(1), term]
    for high in (1 << 15, 1 << 16, 1 << 31):  # The shifts that multiply-high instructions make.
        if divisor > high and constant % high == 0:
            yield c.floordiv(c.add(c.floordiv(c.linear(terms), high), constant // high), divisor // high)
        elif divisor < high and constant in (0, divisor // 2):
            raised = c.hold(c.mul(factors[0], scale * high // divisor))
            if raised.dtype.bits <= high.bit_length():
                yield c.floordiv(c.add(c.mul(raised, factors[1]), constant * high // divisor), high)


def _without_multiples(a: Node, divisor: int) -> Iterator[Node]:
    """Whole multiples need not pass through the division, and what is left may fit narrower lanes."""
    whole = c.linear((term, (scale + divisor // 2) // divisor) for term, scale in c.terms_of(a)[0])
    rest = c.sub(a, c.mul(whole, divisor))
    lift = rest.lo // divisor if rest.dtype.bits > c.sub(rest, rest.lo).dtype.bits else 0
    if (rest := c.sub(rest, lift * divisor)).dtype.bits < a.dtype.bits:
        yield c.add(whole, lift, c.floordiv(rest, divisor))


def _right_shifts(a: Node, count: Node) -> Iterator[Node]:
    top = a.dtype.bits - 1
    if count.hi > top:
        limited = c.shr(a, c.minimum(count, top))
        yield limited if a.dtype.signed else c.where(c.less(top, count), 0, limited)
    half = c.floordiv(c.shl(1, count), 2)
    if (half, 1) in c.terms_of(a)[0] and (plain := c.hold(c.sub(a, half))).dtype.bits < a.dtype.bits:
        yield c.add(c.shr(plain, count), c.minimum(c.bitwise("and", plain, half), 1))  # Rounds without overflowing.
