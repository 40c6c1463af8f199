"""Sums of products: moving zero points out of them, and grouping their terms for a dot product."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.lanes import ANYTHING, is_fixed, is_uniform
from workbench.compiler.algebra.limbs import is_wide
from workbench.compiler.algebra.stage import Stage
from workbench.compiler.choices import Choices
from workbench.instructions.entry import Operand
from workbench.instructions.sets import InstructionSet
from workbench.instructions.shapes import Dot
from workbench.language import canonical as c
from workbench.language.dtypes import DType
from workbench.language.graph import Node, const, make

_SIGN_BIT = 128


def _is_moving(node: Node) -> bool:
    return not (is_fixed(node) or is_uniform(node))


def _as_product(term: Node, scale: int) -> tuple[Node, Node] | None:
    """A term of vector code as two factors: first the one that comes from an input."""
    if not _is_moving(term) or term.op in ("reduce", "dot", "pieces"):
        return None
    if term.op != "mul":
        return term, const(scale)
    a, b = sorted(term.args, key=lambda factor: (is_fixed(factor), not is_uniform(factor)))
    return (a, c.mul(b, scale)) if scale == 1 or is_fixed(b) else None


def _suits(operand: Operand, factor: Node) -> bool:
    return operand.accepts(factor) and (operand.is_vector or is_uniform(factor))


def _price(dot: Dot, factors: Sequence[Node]) -> float:
    splats = sum(operand.is_vector and is_uniform(factor) for operand, factor in zip(dot.factors, factors, strict=True))
    by_lane = is_uniform(factors[1])  # Only the last operand can be one lane of a register.
    return dot.entry.uses["pipe"] + (0 if dot.accumulates else 1) + 0.2 * splats - 0.05 * by_lane


def candidate_dots(isa: InstructionSet, members: int) -> list[Dot]:
    """The dot products of that many members, in their accumulating form where they have one."""
    matrices = [Dot(entry, saturates=False) for entry in isa.matrices]
    dots = [dot for dot in (*isa.dots, *matrices) if dot.members == members]
    return [dot for dot in dots if dot.accumulates or not any(d.accumulates and d.factors == dot.factors for d in dots)]


def _holds(dot: Dot, a: Node, b: Node, wraps: bool) -> bool:
    """Whether its result holds the sum of such products, or all that is wanted of it."""
    product, result = c.mul(a, b), dot.entry.result
    lo, hi = min(product.lo, 0) * dot.members, max(product.hi, 0) * dot.members
    if dot.saturates:
        return result.holds(lo, hi)
    lane = min(result.bits, 32)
    return (wraps and lane == 32) or DType("int", lane).holds(lo, hi) or DType("uint", lane).holds(lo, hi)


class Products:
    def __init__(self, isa: InstructionSet, choices: Choices, stage: Stage) -> None:
        self.dots, self.choices = candidate_dots(isa, choices.dot), choices
        self.rows, self.phases = stage.outer[-1:], stage.interleave
        exact = (
            node
            for node in stage.nodes
            if node.op not in ("linear", "reduce", "hold", "cast") or node.attr in ("min", "max")
        )
        self.wraps = not any(is_wide(arg) for node in exact for arg in node.args)  # Only the low 32 bits ever count.

    def recentre(self, node: Node) -> Node:
        """Takes offsets out of the factors of a sum's products, and adds what they contributed separately."""
        if node.op == "linear" and sum(term.op == "mul" for term in node.args) > 2:
            return c.known_as(self._recentred(node), node)
        if node.op != "reduce" or node.attr != "add" or node.is_float or not _is_moving(node):
            return node
        terms, constant = c.terms_of(self._recentred(node.args[0]))
        kinds = defaultdict(list)
        for term, scale in terms:
            kinds["fixed" if is_fixed(term) else "uniform" if is_uniform(term) else "moving"].append((term, scale))
        steps = c.reduction("add", const(1), node.args[1:])
        sums = [_scaled_sum(part, node.args[1:]) for part in kinds.values()]
        sums = [c.hold(total) if is_uniform(total) else total for total in sums]
        return c.known_as(c.add(*sums, c.mul(steps, constant)), node)

    def _recentred(self, total: Node) -> Node:
        terms, constant = c.terms_of(total)
        result: c.Terms = []
        for term, scale in terms:
            factors = _as_product(term, 1) if term.op == "mul" else None
            if factors is None:
                result.append((term, scale))
                continue
            a, b = self._centres(*factors)
            p, q = c.sub(factors[0], a).lo, c.sub(factors[1], b).lo
            result += [(c.mul(a, b), scale), (a, scale * q), (b, scale * p), (const(p * q), scale)]
        return c.linear(result, constant)

    def _centres(self, a: Node, b: Node) -> tuple[Node, Node]:
        """The factors with the offsets that suit the cheapest instruction."""
        plain = (indices.split_constant(a)[0] if is_fixed(b) else a, b)
        options = []
        for first, first_cost in self._offsets(a, b):
            for second, second_cost in self._offsets(b, a):
                if found := self._choose(first, second):
                    options.append(
                        (_price(found[0], (first, second)[:: found[1]]) + first_cost + second_cost, first, second)
                    )
        return min(options, key=lambda option: option[0])[1:] if options else plain

    def _offsets(self, factor: Node, other: Node) -> Iterator[tuple[Node, float]]:
        """Other centres for a factor, with the cost of the change. It leaves a sum of `other` to be added."""
        yield factor, 0.0 if factor.op != "linear" or is_fixed(factor) else 0.3
        if is_fixed(other) or self.choices.flip:
            correction = 0.0 if is_fixed(other) else 0.1 if is_uniform(other) else 1.0
            core = indices.split_constant(factor)[0]
            yield core, correction
            if core.dtype.bits == 8 and (is_fixed(core) or not is_uniform(core) or not self.choices.flip):
                flipped = c.add(core, _SIGN_BIT if core.lo < 0 else -_SIGN_BIT)
                yield flipped, correction + (0.0 if is_fixed(core) else 0.25)

    def _choose(self, a: Node, b: Node) -> tuple[Dot, int] | None:
        """The cheapest dot product for two factors, and 1 or -1 for the order in which it takes them."""
        options = [
            (dot, order)
            for dot in self.dots
            for order in (1, -1)
            if (order == 1 or not dot.only_adds)
            and all(map(_suits, dot.factors, (a, b)[::order], strict=True))
            and _holds(dot, a, b, self.wraps)
        ]
        return min(options, key=lambda option: _price(option[0], (a, b)[:: option[1]]), default=None)

    def group(self, node: Node) -> Node:
        """A sum with its products gathered into dot products."""
        if node.op != "linear":
            return node
        terms, constant = c.terms_of(node)
        lines: dict[tuple[Dot, int], list[_Product]] = defaultdict(list)
        result: c.Terms = []
        for term, scale in terms:
            factors = _as_product(term, scale)
            if factors and (found := self._choose(*factors)):
                lines[found].append(_Product(term, scale, *factors))
            else:
                result.append((term, scale))
        for (dot, order), products in lines.items():
            for run in _runs(products, self.choices.group, self.rows):
                lead = self._lead(run, dot.members)
                for start in range(-(lead or 0), len(run), dot.members):
                    chunk = run[max(0, start) : start + dot.members]
                    few = len(chunk) < (dot.members if dot.only_adds else 2 if lead is None else 1)
                    if (few and not is_uniform(chunk[0].first)) or (len(terms) < 3 and _is_plain_pair(chunk)):
                        result += [(each.term, each.scale) for each in chunk]
                    else:
                        result.append((_dot(dot, order, chunk, max(0, -start)), 1))
        return c.linear(result, constant)

    def _lead(self, run: list[_Product], members: int) -> int | None:
        """The spare members before a sliding window, with which neighbouring results use the same groups."""
        place = _place(run[0].first)
        if self.phases != members or len(run) == 1 or not place or is_uniform(run[0].first):
            return None
        spare = members if len(run) >= 2 * members else -len(run) % members + 1
        return indices.split_constant(place[1][-1])[1] % (1 << spare.bit_length() - 1)


def _scaled_sum(terms: c.Terms, axes: Sequence[Node]) -> Node:
    if len(terms) == 1:
        return c.mul(c.reduction("add", terms[0][0], axes), terms[0][1])
    return c.reduction("add", c.linear(terms), axes)


@dataclass(frozen=True)
class _Product:
    term: Node
    scale: int
    first: Node
    second: Node


def _is_plain_pair(products: list[_Product]) -> bool:
    """Whether they are values from different rows, which one instruction adds or subtracts as they are."""
    rows = {indices.row_of(product.first) for product in products}
    return all(product.second.op == "const" for product in products) and (len(rows) > 1 or None in rows)


def _place(factor: Node) -> tuple[object, list[Node], tuple[int, ...]] | None:
    """What a factor reads, its indices and that thing's shape."""
    core = indices.split_constant(factor)[0]
    if core.op == "read":
        return core.attr, list(core.args), core.attr.shape
    return ((core.args[0], core.attr), list(core.args[1:]), core.attr.shape) if core.op == "at" else None


def _runs(products: list[_Product], direction: str, rows: Sequence[Node]) -> list[list[_Product]]:
    """Lines of products: neighbours in memory, or else those of one row, which the next rows can use again."""
    along: dict[object, list[tuple[int, _Product]]] = defaultdict(list)
    across: dict[object, list[_Product]] = defaultdict(list)
    for product in sorted(products, key=lambda product: product.first.order()):
        source, given, shape = _place(product.first) or (None, [], ())
        base, offset = indices.split_constant(indices.flatten(given, shape))
        partner = _place(product.second) if _is_moving(product.first) and _is_moving(product.second) else None
        along[source, base, partner and partner[0]].append((offset, product))
        across[source, *(index for index in given if index.axes.isdisjoint(rows) == (direction == "across"))].append(
            product
        )
    runs = []
    for line in along.values():
        line.sort(key=lambda item: item[0])
        steps = groupby(enumerate(line), key=lambda item: item[1][0] - item[0])
        runs += [[product for _, (_, product) in run] for _, run in steps]
    if len(runs) < len(products) and (direction == "along" or is_uniform(products[0].first)):
        return runs
    return list(across.values()) if len(across) < len(products) else [[p for line in across.values() for p in line]]


def _dot(dot: Dot, order: int, products: list[_Product], lead: int) -> Node:
    first, second = dot.factors[::order]
    spare = dot.members - len(products) - lead
    groups = (
        _group([ANYTHING] * lead + [product.first for product in products] + [ANYTHING] * spare, first.dtype),
        _group([const(0)] * lead + [product.second for product in products] + [const(0)] * spare, second.dtype),
    )
    total = c.linear((product.term, product.scale) for product in products)
    return make("dot", groups[::order], (dot, total.lo, total.hi))


def _group(members: list[Node], dtype: DType) -> Node:
    """Flips the sign bits of all members at once, if that is all that separates them from plain reads."""
    real = [member for member in members if member is not ANYTHING]
    flips = dtype.bits == 8 and all(abs(c.terms_of(member)[1]) == _SIGN_BIT and not is_fixed(member) for member in real)
    if not flips or len(members) > 4:
        return make("group", tuple(members), dtype)
    cores = tuple(indices.split_constant(member)[0] for member in members)
    return c.bitwise("xor", make("group", cores, dtype), int.from_bytes([_SIGN_BIT] * len(members)))
