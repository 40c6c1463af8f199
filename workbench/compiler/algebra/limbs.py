"""Values past 32 bits, as two 32-bit limbs, where only their high part, their sign or a clamp of them is wanted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from workbench.compiler.algebra.lanes import is_fixed
from workbench.language import canonical as c
from workbench.language.dtypes import I32
from workbench.language.graph import Node, const

_SPLITS = (8, 16, 12)  # Bytes first, as they have the fastest multiplies.


@dataclass(frozen=True)
class _Limbs:
    """The value `high * 2**shift + low`. `low` may be negative, or overlap `high`."""

    high: Node
    low: Node
    shift: int

    @property
    def fit(self) -> bool:
        return self.high.dtype.bits <= 32 and self.low.dtype.bits <= 32

    def summed(self, axes: Sequence[Node]) -> _Limbs:
        return _Limbs(c.reduction("add", self.high, axes), c.reduction("add", self.low, axes), self.shift)

    def carried(self) -> _Limbs:
        low, base = c.hold(self.low), 1 << self.shift
        return _Limbs(c.add(self.high, c.floordiv(low, base)), c.mod(low, base), self.shift)


def is_wide(node: Node) -> bool:
    return not node.is_float and node.dtype.bits > 32


def _split(node: Node, shift: int) -> _Limbs:
    if not is_wide(node):
        small = node.dtype.bits <= 16 and node.op != "const"
        return _Limbs(const(0), node, shift) if small else _Limbs(const(0), node, shift).carried()
    if node.op == "const":
        return _Limbs(const(node.attr >> shift), const(node.attr % (1 << shift)), shift)
    return (
        _Limbs(const(0), node, shift) if is_fixed(node) and node.op not in ("linear", "mul") else _expand(node, shift)
    )


def _expand(node: Node, shift: int) -> _Limbs:
    """Multiplies each limb of a product's wider factor by the other, and adds like limbs."""
    match node.op:
        case "hold":
            return _split(node.args[0], shift)
        case "mul":
            other, cut = sorted(node.args, key=lambda factor: (factor.dtype.bits, is_fixed(factor)))
            return _product(cut, other, shift) if is_wide(node) or cut.dtype.bits > 8 else _Limbs(const(0), node, shift)
        case "reduce" if node.attr == "add":
            body, *axes = node.args
            by_factor = _term(body, 1, shift).summed(axes)
            return by_factor if by_factor.fit or is_wide(body) else _Limbs(const(0), body, shift).carried().summed(axes)
        case "linear":
            terms, constant = c.terms_of(node)
            parts = [_term(term, scale, shift) for term, scale in terms] + [_split(const(constant), shift)]
            if is_wide(c.add(*(part.low for part in parts))):
                parts = [part.carried() if part.low.dtype.bits > 16 else part for part in parts]
            return _Limbs(c.add(*(part.high for part in parts)), c.add(*(part.low for part in parts)), shift)
    return _Limbs(const(0), node, shift)


def _term(node: Node, scale: int, shift: int) -> _Limbs:
    if abs(scale) >= 1 << shift and node.dtype.bits <= 16:
        return _product(const(scale), node, shift)
    limbs = (
        _expand(node, shift) if node.op in ("mul", "linear", "reduce") and node.dtype.bits > 16 else _split(node, shift)
    )
    if limbs.low is node and not is_wide(node):
        limbs = _split(node, shift)
    return _Limbs(c.mul(limbs.high, scale), c.mul(limbs.low, scale), shift)


def _product(cut: Node, other: Node, shift: int) -> _Limbs:
    limbs = _split(cut, shift).carried()
    return _Limbs(c.mul(c.hold(limbs.high), other), c.mul(c.hold(limbs.low), other), shift)


def _limbs(node: Node) -> Iterator[_Limbs]:
    if c.is_shift(node):
        count = node.args[1].attr.bit_length() - 1
        for limbs in _limbs(node.args[0]):
            if count <= limbs.shift:
                yield _Limbs(limbs.high, c.floordiv(c.hold(limbs.low), 1 << count), limbs.shift - count)
            elif not is_wide(high := limbs.carried().high):
                yield _Limbs(c.floordiv(c.hold(high), 1 << count - limbs.shift), const(0), 0)
    else:
        yield from (limbs for shift in _SPLITS if (limbs := _split(node, shift)).fit)


def in_limbs(node: Node) -> Node | None:
    """`node` with no step past 32 bits, if it is a narrow result of a wide value and that can be done."""
    if node.op == "lt" and any(map(is_wide, node.args)):
        signs = (limbs.carried().high for limbs in _limbs(c.sub(*node.args)))
        return next((c.less(c.hold(high), 0) for high in signs if not is_wide(high)), None)
    core = c.without_clamps(node)
    if is_wide(node) or not (is_wide(core) or (c.is_shift(core) and is_wide(core.args[0]))):
        return None
    for limbs in _limbs(core):
        base = 1 << limbs.shift
        if not is_wide(core):  # Wrapping in between does no harm.
            return c.clip(c.known_as(c.add(c.mul(limbs.high, base), limbs.low), core), node.lo, node.hi)
        whole = limbs.carried()
        if not is_wide(whole.high):
            high, lowest, highest = c.hold(whole.high), node.lo // base, node.hi // base
            if I32.holds(node.lo - 2 * base, node.hi + 2 * base):
                return c.clip(c.add(c.mul(c.clip(high, lowest - 1, highest + 1), base), whole.low), node.lo, node.hi)
            inside = c.clip(c.add(c.mul(c.clip(high, lowest, highest), base), whole.low), node.lo, node.hi)
            return c.where(c.less(high, lowest), node.lo, c.where(c.less(highest, high), node.hi, inside))
    return None


def narrow_sums(has_wide_lanes: bool, node: Node) -> Node:
    """Splits a wide sum of several terms before its products are regrouped. A lone product may have an instruction."""
    value = node
    while value.op in ("min", "max", "floordiv", "lt") and not is_fixed(value):
        value = max(value.args, key=lambda arg: arg.dtype.bits)
    several = value.op == "reduce" or (value.op == "linear" and (len(value.args) > 1 or value.args[0].op == "reduce"))
    if has_wide_lanes and value.op == "reduce" and value.attr == "add":  # Only limbs of its factors beat such lanes.
        several = any(_term(value.args[0], 1, shift).summed(value.args[1:]).fit for shift in _SPLITS)
    return (several and is_wide(value) and not is_fixed(value) and in_limbs(node)) or node
