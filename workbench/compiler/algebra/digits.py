"""Sums of 16-bit products as four sums of byte products, where a byte dot product is over four times as fast."""

from collections import defaultdict
from collections.abc import Iterator

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.lanes import is_fixed
from workbench.compiler.algebra.limbs import is_wide
from workbench.language import canonical as c
from workbench.language.dtypes import I8
from workbench.language.graph import Node, Tensor, axis, walk

_HALF = 128
_FEWEST = 6  # Products in a sum.


def _word_products(total: Node) -> Iterator[tuple[Node, Node, Node, int]]:
    """Each term of a sum that multiplies a 16-bit read by a weight, with that read, that weight and its scale."""
    rolled = total.op == "reduce" and total.attr == "add"
    if total.is_float or not (rolled or (total.op == "linear" and len(total.args) >= _FEWEST)):
        return
    for term, scale in c.terms_of(total.args[0] if rolled else total)[0]:
        read, weight = sorted(term.args, key=is_fixed) if term.op == "mul" else (term, c.node_of(1))
        weight = c.mul(weight, scale)
        is_word = indices.is_plain_read(read) and read.attr.role == "input" and read.attr.dtype.bits == 16
        if is_word and is_fixed(weight) and weight.dtype.bits <= 16 and max(weight.hi, -weight.lo) > 1:
            yield term, read, weight, scale


def has_word_products(body: Node) -> bool:
    return any(any(_word_products(node)) for node in walk([body]))


class Digits:
    """Makes the tensors that hold the low and the high bytes of an input."""

    def __init__(self) -> None:
        self.tensors: dict[Tensor, list[Tensor]] = {}

    def split(self, total: Node) -> Node:
        products = list(_word_products(total))
        if not products:
            return total
        rolled = total.op == "reduce"
        places: dict[int, list[Node]] = defaultdict(list)
        rest = total.args[0] if rolled else total
        for term, read, weight, scale in products:
            rest = c.linear([(rest, 1), (term, -scale), (weight, _HALF)])
            for i, plane in enumerate(self._planes(read.attr)):
                for j, digit in enumerate(_weight_digits(weight)):
                    places[i + j].append(c.mul(indices.read(plane, read.args), digit))
        if rolled or is_wide(total):
            parts = [(rest, 1), *((c.add(*terms), 1 << 8 * place) for place, terms in places.items())]
            sums = ((c.reduction("add", part, total.args[1:]) if rolled else c.hold(part), n) for part, n in parts)
            return c.known_as(c.linear(sums), total)
        higher = c.node_of(0)
        for place in sorted(places, reverse=True):  # Each sum starts from the one before, shifted.
            higher = c.add(c.mul(c.hold(higher), 256), *places[place])
        return c.known_as(c.add(higher, rest), total)

    def _planes(self, tensor: Tensor) -> list[Tensor]:
        if tensor not in self.tensors:
            axes = tuple(axis(f"p{dim}", extent) for dim, extent in enumerate(tensor.shape))
            border = tensor.border
            borders = [part.attr for part in _bytes(c.node_of(border))] if isinstance(border, int) else [border] * 2
            planes = zip(_bytes(indices.read(tensor, axes)), borders, strict=True)
            self.tensors[tensor] = [indices.intermediate("bytes", axes, byte, None, own) for byte, own in planes]
        return self.tensors[tensor]


def _bytes(value: Node) -> list[Node]:
    """Low, then high, of a value less `_HALF`. Signed bytes all suit one instruction."""
    return [c.sub(c.mod(value, 256), _HALF), c.floordiv(value, 256)]


def _weight_digits(weight: Node) -> list[Node]:
    if weight.fits(I8):
        return [weight]
    low, high = _bytes(c.add(weight, _HALF))
    return [c.hold(low), high] if high.fits(I8) else [c.mod(weight, 256), c.floordiv(weight, 256)]
