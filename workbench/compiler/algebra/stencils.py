"""The algebra of stencils: separating them into passes, and cascading binomial taps."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial, reduce
from itertools import pairwise

from workbench.compiler.algebra import indices, ranks
from workbench.compiler.algebra.chains import Chain, find_chains, rewrite_chains
from workbench.compiler.algebra.taps import as_tap, border_of
from workbench.language import canonical as c
from workbench.language.graph import Border, Node, Tensor, axis, walk


def _may_separate(chain: Chain) -> bool:
    return not chain.is_float or not any("weights" in term.roles for term, _ in chain.terms)


def stencil_axes(body: Node, axes: Sequence[Node]) -> list[Node]:
    """The last two axes along which a chain in `body` looks at more than one place."""

    def places(chain: Chain, along: Node) -> set[Node]:
        reads = (node for node in walk(term for term, _ in chain.terms) if node.op == "read")
        return {index for node in reads for index in node.args if index.axes == {along}}

    chains = [chain for chain in find_chains([body], floats=True).values() if _may_separate(chain)]
    return [along for along in axes if any(len(places(chain, along)) > 1 for chain in chains)][-2:]


class Passes:
    """Makes the tensors that hold first passes, one for each distinct pass."""

    def __init__(self) -> None:
        self.tensors: dict[tuple[tuple[Node, ...], Node, Border], Tensor] = {}

    def separate(self, body: Node, axes: tuple[Node, ...], last: Node) -> Node:
        """Regroups each chain so that the pass along `last` comes last."""
        return rewrite_chains(body, partial(self._regroup, axes, last), floats=True)

    def in_groups(self, body: Node, axes: tuple[Node, ...], last: Node, members: int) -> Node:
        """Has a sum that strides along `last` first add each `members` neighbours, of all its rows, as they lie."""
        return rewrite_chains(body, partial(self._in_groups, axes, last, members))

    def _in_groups(self, axes: tuple[Node, ...], last: Node, members: int, chain: Chain) -> Node | None:
        groups: dict[tuple[Node, Node], c.Terms] = defaultdict(list)
        for term, scale in chain.terms:
            tap = as_tap(term, last) if term.axes <= set(axes) and chain.op == "add" else None
            if (
                not tap
                or "weights" in term.roles
                or indices.leaves(tap.index, tap.own.extent)
                or tap.own.extent % members
            ):
                return None
            group, member = c.multiples(tap.index, members)
            if member.op != "const":
                return None
            own = axis(f"{last.attr[0]}''", tap.own.extent // members)
            place = c.add(c.mul(own, members), member)
            # A dot product multiplies by itself, so it takes the factors.
            factors = tap.function.args if tap.function.op == "mul" else [tap.function]
            reads = (self._read(axes, last, tap.own, factor, None, place) for factor in factors)
            groups[group, own].append((reduce(c.mul, reads), scale))
        sums = (self._read(axes, last, own, c.linear(terms), None, group) for (group, own), terms in groups.items())
        return c.add(*sums, chain.constant)

    def _read(self, axes: tuple[Node, ...], last: Node, own: Node, function: Node, border: Border, index: Node) -> Node:
        """`function`, with `index` for its `own` axis, as a read of a tensor that has that axis in place of `last`."""
        key = (tuple(own if item is last else item for item in axes), function, border)
        made = indices.intermediate(f"pass{len(self.tensors)}", key[0], function, border=border)
        return indices.read(self.tensors.setdefault(key, made), [index if item is last else item for item in axes])

    def _regroup(self, axes: tuple[Node, ...], last: Node, chain: Chain) -> Node | None:
        groups: dict[tuple[Node, Node, Border], list[tuple[Node, Node, int]]] = defaultdict(list)
        terms: c.Terms = []
        for term, scale in chain.terms:
            tap = as_tap(term, last) if term.axes <= set(axes) else None
            if tap:
                groups[tap.index, tap.own, tap.border].append((term, tap.function, scale))
            else:
                terms.append((term, scale))
        if len(groups) < 2:
            return None
        functions = Counter(function for members in groups.values() for _, function, _ in members)
        for members in groups.values():
            members.sort(key=lambda member: member[1].order())
        rows = ranks.factored([[(function, scale) for _, function, scale in members] for members in groups.values()])
        if chain.is_float and len({tuple(row) for row, _ in rows}) == len(rows):
            return None
        for ((index, own, border), members), (row, factor) in zip(groups.items(), rows, strict=True):
            first_pass = chain.joined(row)
            outside = border_of(first_pass, own, border)
            pointless = len(members) == 1 and (first_pass.op == "read" or functions[members[0][1]] == 1)
            if pointless or (outside is None and border is not None):
                terms += [(term, scale) for term, _, scale in members]
                continue
            terms.append((self._read(axes, last, own, first_pass, outside, index), factor))
        return chain.joined(terms, chain.constant)


def cascade(body: Node, along: Node) -> Node:
    """Writes taps such as 1 4 6 4 1 as sums of sums of neighbours, each of which the next row uses again."""
    return rewrite_chains(body, partial(_cascade, along))


def _cascade(along: Node, chain: Chain) -> Node | None:
    lines: dict[tuple[Node, Node], dict[int, tuple[Node, int]]] = defaultdict(dict)
    terms: c.Terms = []
    for term, scale in chain.terms:
        if chain.op == "add" and (tap := as_tap(term, along)):
            base, offset = indices.split_constant(tap.index)
            lines[tap.function, base][offset] = (term, scale)
        else:
            terms.append((term, scale))
    for line in lines.values():
        values, taps = map(list, zip(*(line[offset] for offset in sorted(line)), strict=True))
        unbroken = max(line) - min(line) < len(line)
        while unbroken and (quotient := _without_neighbour_sum(taps)):
            values, taps = [c.hold(c.add(a, b)) for a, b in pairwise(values)], quotient
        alone = len(values) == 1 < len(line)  # No other row uses it, so what follows may fuse with its addition.
        terms += zip(values[0].args if alone else values, taps, strict=True)
    return chain.joined(terms, chain.constant) if lines else None


def _without_neighbour_sum(taps: list[int]) -> list[int] | None:
    """The taps that, applied to sums of neighbours, give `taps`: their polynomial divided by 1 + z."""
    quotient = [0]
    for tap in taps:
        quotient.append(tap - quotient[-1])
    return quotient[1:-1] if len(taps) > 1 and quotient[-1] == 0 else None
