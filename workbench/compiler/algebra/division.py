"""Division by other means, as no vector unit divides integers."""

from collections.abc import Callable, Iterator
from math import ceil

from workbench.compiler.algebra.indices import split_constant, table
from workbench.compiler.algebra.lanes import is_fixed, is_uniform
from workbench.language import canonical as c
from workbench.language.dtypes import I32, U8, U16, U32
from workbench.language.graph import Node, axis, const, make

_FEW_BITS = 5  # A quotient of no more is found sooner by long division.
_MANY_BITS = 16  # A constant for each bit of a longer quotient would not fit the registers.
_LARGE = 1 << 24  # A smaller divisor leaves room for digits, and any other gives a short quotient.
_EXACT_BITS = 21  # Of operands whose quotient float32 gets right, with two bits to spare.


def reciprocals(a: Node, divisor: int) -> Iterator[Node]:
    """Division of a non-negative value by a constant, as a multiply and a shift that are exact on its range."""
    if (divisor + 1).bit_count() == 1 and a.hi < divisor * (divisor + 2) - 1:  # Such as 255.
        plain, offset = split_constant(a)
        raised = c.add(make("hold", (plain,), (plain.lo, plain.hi)), offset + 1)
        yield c.floordiv(c.add(raised, c.floordiv(raised, divisor + 1)), divisor + 1)
    a = c.hold(a)

    def scaled(shift: int) -> tuple[int, bool]:
        multiplier = -(-(1 << shift) // divisor)
        return multiplier, (multiplier * divisor - (1 << shift)) * a.hi < 1 << shift

    least = next(shift for shift in range(128) if scaled(shift)[1])
    for shift in dict.fromkeys((*(high for high in (15, 16) if high > least), least, max(least, 31))):
        if a.hi * (multiplier := scaled(shift)[0]) >> 63 == 0:
            yield c.floordiv(c.mul(a, multiplier), 1 << shift)
    if a.hi * scaled(least)[0] >> 32 and a.hi >> 32 == 0 and divisor >> 29 == 0:
        spare, shift = a.hi >> 31, divisor.bit_length() - 1
        high = c.floordiv(c.mul(c.hold(c.floordiv(a, 1 << spare)), (1 << 31 + shift) // divisor), 1 << 31)
        yield _corrected(c.floordiv(high, 1 << shift - spare), a, const(divisor))


def of_magnitude(a: Node, divisor: Node, divide: Callable[[Node, Node], Node] = c.floordiv) -> Node:
    """For negative `a`, a // d is ~(~a // d)."""
    sign = c.floordiv(c.hold(a), 1 << a.dtype.bits - 1)
    size = make("hold", (c.bitwise("xor", a, sign),), (0, max(a.hi, ~a.lo)))
    return c.bitwise("xor", divide(size, divisor), sign)


def has_reciprocal(a: Node, divisor: Node) -> bool:
    return (is_uniform(divisor) or is_fixed(divisor)) and a.fits(I32) and divisor.hi >> 29 == 0


def by_reciprocal(node: Node) -> Node:
    a, divisor = node.args
    if is_uniform(a) or not has_reciprocal(a, divisor):
        return node
    whole = of_magnitude(a, divisor, by_shared_reciprocal) if a.lo < 0 else by_shared_reciprocal(c.hold(a), divisor)
    return c.known_as(whole, node)


def by_shared_reciprocal(a: Node, divisor: Node) -> Node:
    """The reciprocal is worked out once, and not for each lane."""
    if a.hi * divisor.hi < 1 << 30:  # Rounded up, it is close enough.
        reciprocal = c.hold(c.add(c.floordiv(const((1 << 30) - 1), divisor), 1))
        return c.floordiv(c.mul(c.hold(c.mul(a, 2)), reciprocal), 1 << 31)
    guess = c.floordiv(c.mul(a, c.hold(c.floordiv(const(I32.hi), divisor))), 1 << 31)
    return _corrected(guess, a, divisor, 3 if a.hi >> 30 else 1)


def _corrected(guess: Node, a: Node, divisor: Node, short: int = 3) -> Node:
    """The quotient, from a guess that is at most so far `short`, as its remainder shows."""
    guess = make("hold", (guess,))
    rest = make("hold", (c.sub(a, c.mul(guess, divisor)),), (0, min(a.hi, (short + 1) * divisor.hi - 1)))
    return c.add(guess, *(c.less(c.sub(c.mul(divisor, k), 1), rest) for k in range(1, short + 1)))


def long_divisions(a: Node, divisor: Node) -> Iterator[Node]:
    """One bit of the quotient at a time."""
    bits = (a.hi // max(divisor.lo, 1)).bit_length()
    room = (U32.hi // divisor.hi).bit_length() - 1
    if bits and room >= min(bits, _FEW_BITS):
        yield _in_digits(a, divisor, bits, size=ceil(bits / ceil(bits / room)))
    elif bits > _MANY_BITS:
        small, large = c.minimum(divisor, _LARGE - 1), c.maximum(divisor, _LARGE)
        yield c.where(c.less(divisor, _LARGE), c.floordiv(a, small), c.floordiv(a, large))
    if bits <= _MANY_BITS:  # It may fit narrower lanes.
        yield _in_two_registers(a, divisor, bits)


def _in_digits(a: Node, divisor: Node, bits: int, size: int) -> Node:
    """`size` bits of the quotient at a time, which share a register with the remainder."""
    digits: c.Terms = []
    for shift in reversed(range(0, bits, size)):
        top = c.floordiv(c.hold(a), 1 << shift)
        if digits:
            top = c.add(c.mul(c.floordiv(digits[-1][0], 1 << size), 1 << size), c.mod(top, 1 << size))
        digits.append((_in_one_register(top, divisor, size), 1 << shift))
    quotient = c.linear((c.mod(both, 1 << size), weight) for both, weight in digits)
    return make("hold", (quotient,), (0, (1 << bits) - 1)) if len(digits) > 1 else quotient


def _in_one_register(a: Node, divisor: Node, bits: int) -> Node:
    """The remainder moves up, and the quotient's bits enter below it."""
    both, limit = c.hold(a), c.hold(c.linear([(divisor, 1 << bits - 1)], -1))
    taken = c.hold(c.linear([(limit, -2)], -1))
    for _ in range(bits):
        doubled = c.add(c.mul(both, 2), c.where(c.less(limit, both), taken, 0))
        both = make("hold", (doubled,), (0, (divisor.hi << bits) - 1))
    return both


def _in_two_registers(a: Node, divisor: Node, bits: int) -> Node:
    rest, quotient = c.hold(a), const(0)
    for bit in reversed(range(bits)):
        short = make("lt", (c.floordiv(rest, 1 << bit), divisor))
        taken = c.where(short, rest, c.sub(rest, c.mul(c.hold(divisor), 1 << bit)))
        rest, quotient = make("hold", (taken,), (0, a.hi)), c.add(quotient, c.where(short, 0, 1 << bit))
    return quotient


def by_table(node: Node) -> Node:
    """A halfword over a byte that differs from lane to lane, by looking its reciprocal up."""
    if node.op != "floordiv" or is_uniform(node.args[1]) or is_fixed(node.args[1]) or node.hi >> _FEW_BITS == 0:
        return node
    (a, divisor), place = node.args, axis("p0", min(node.args[1].hi, U8.hi) + 1)
    if not (a.fits(U16) and divisor.fits(U8)):
        return node
    reciprocals = table(c.minimum(c.floordiv(const(1 << 16), c.maximum(place, 1)), U16.hi), place, U16)
    guess = c.floordiv(c.mul(c.hold(a), make("read", (divisor,), reciprocals)), 1 << 16)
    return c.known_as(_corrected(guess, c.hold(a), divisor, 1), node)


def by_floats(node: Node) -> Node:
    """Moved down by half a step less half a unit, a float quotient is too far from a tie to be rounded wrongly."""
    if node.op != "floordiv" or is_uniform(node.args[1]) or is_fixed(node.args[1]) or node.extent >> _FEW_BITS == 0:
        return node
    a, divisor = node.args
    if max(-a.lo, a.hi, divisor.hi) >> _EXACT_BITS:
        return node
    top, bottom = (make("float", (side,)) for side in (c.linear([(a, 2), (divisor, -1)], 1), c.mul(divisor, 2)))
    return c.known_as(make("round", (make("div", (top, bottom)),), I32), node)
