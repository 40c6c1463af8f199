"""The graph of register values.

kind       args                attr                       place
undefined
constant                       its bytes
scalar                                                    the node that it holds
splat      (scalar,)
ramp                           (bits, each lane's step)   the first lane's value
load                           (buffer, bytes, unit)      the offset; bytes beyond those loaded are undefined
packed                         (Family, offset, user)     the record's position in its family
store      (value,)            (buffer, bytes, unit)      the offset
prefetch                       (buffer, width, rows, stride, last offset)     the offset
apply      operands            (Instruction, immediate)   one more operand is the low half of the result
begun      operands            the same                   the first step of an apply that takes two
part       (value,)            which half
join       (low, high)
shuffle    sources             (bits, each lane's place among the sources' lanes, or -1)
permute    (low, high) or one  a Permute                  what a shuffle becomes on HVX
insert     (low, scalar)       its one user, or None      a register from its low half and a scalar
lookup     (indices,)          the table
scalarise  registers           a Scalarised               the node, with leaves for the lane and the registers
carry                          (owner, position)          the axis of its loop
fold       starts + nexts      a Fold                     the axis of its loop
result     (fold,)             position
"""

from collections.abc import Iterable, Mapping, Sequence
from operator import eq
from typing import Any, NamedTuple

from workbench.language import canonical as c
from workbench.language.graph import Node, walk

_NO_AXES: frozenset[Node] = frozenset()


class Value:
    __slots__ = ("args", "attr", "axes", "is_scalar", "kind", "place", "size")

    def __init__(
        self, kind: str, size: int, args: tuple[Value, ...], attr: Any, place: Node | None, is_scalar: bool
    ) -> None:
        self.kind, self.size, self.args, self.attr, self.place, self.is_scalar = (
            kind,
            size,
            args,
            attr,
            place,
            is_scalar,
        )
        axes = place.axes if place else _NO_AXES
        for arg in args:
            axes = axes if arg.axes <= axes else axes | arg.axes
        self.axes: frozenset[Node] = (
            axes - {place} if kind == "fold" else axes - {attr.lane} if kind == "scalarise" else axes
        )

    @property
    def node(self) -> Node:
        assert self.place is not None
        return self.place

    @property
    def inputs(self) -> tuple[Value, ...]:
        """The arguments that must be ready before it: for a fold, only its starts."""
        return self.args[: len(self.attr.carries)] if self.kind == "fold" else self.args

    @property
    def is_literal(self) -> bool:
        """Whether it loads a constant that has no register of its own."""
        return self.kind == "load" and self.attr[0].startswith("constant") and not self.axes and not self.is_scalar

    @property
    def is_defined(self) -> bool:
        return self.kind != "undefined"


class Fold(NamedTuple):
    carries: tuple[Value, ...]
    iterations: range


class Values:
    """Makes values, giving the same object for the same computation."""

    def __init__(self) -> None:
        self._known: dict[tuple[Any, ...], Value] = {}

    def make(
        self,
        kind: str,
        size: int,
        args: Iterable[Value] = (),
        attr: Any = None,
        place: Node | None = None,
        is_scalar: bool = False,
    ) -> Value:
        key = (kind, size, tuple(args), attr, place, is_scalar)
        return self._known.get(key) or self._known.setdefault(key, Value(*key))

    def undefined(self, size: int) -> Value:
        return self.make("undefined", size)

    def part(self, value: Value, which: int) -> Value:
        if value.kind == "join":
            return value.args[which]
        if not value.is_defined:
            return self.undefined(value.size // 2)
        return self.make("part", value.size // 2, [value], which, is_scalar=value.is_scalar)

    def join(self, low: Value, high: Value) -> Value:
        if low.kind == high.kind == "part" and low.args == high.args and (low.attr, high.attr) == (0, 1):
            return low.args[0]
        return (
            self.make("join", 2 * low.size, [low, high])
            if low.is_defined or high.is_defined
            else self.undefined(2 * low.size)
        )

    def in_halves(self, packed: Value, user: object = None) -> Value:
        """A packed register, as two loads and a move that each issue beside arithmetic. A `user` gets its own."""
        family, offset, _ = packed.attr
        half = packed.size // 2
        low = self.make("packed", half, attr=(family, offset, user), place=packed.place)
        high = self.make("packed", half, attr=(family, offset + half, user), place=packed.place, is_scalar=True)
        return self.make("insert", packed.size, [low, high], user)

    def at_once(self, value: Value) -> Value:
        """Undoes `in_halves`, for a place with no arithmetic to issue beside."""
        low = value.args[0] if value.kind == "insert" else None
        return self.make("packed", value.size, attr=low.attr, place=low.place) if low else value

    def shuffle(self, picks: Sequence[tuple[Value, int] | None], bits: int) -> Value:
        """The value whose lanes are the picked lanes of other values. None leaves a lane undefined."""
        size = len(picks) * bits // 8
        sources = dict.fromkeys([pick[0] for pick in picks if pick])
        defined = [source for source in sources if source.is_defined]
        if not defined:
            return self.undefined(size)
        starts = {source: k * source.size * 8 // bits for k, source in enumerate(defined)}
        lanes = [starts[pick[0]] + pick[1] if pick and pick[0] in starts else -1 for pick in picks]
        in_place = len(defined) == 1 and defined[0].size == size
        if in_place and lanes.count(-1) + sum(map(eq, lanes, range(len(lanes)), strict=True)) == len(lanes):
            return defined[0]
        return self.permuted(defined, lanes, bits)

    def permuted(self, sources: Sequence[Value], lanes: Sequence[int], bits: int) -> Value:
        return self.make("shuffle", len(lanes) * bits // 8, sources, (bits, tuple(lanes)))

    def substituted(
        self, roots: Iterable[Value], axes: Mapping[Node, Node], given: Mapping[Value, Value] | None = None
    ) -> dict[Value, Value]:
        """What each value under `roots` becomes when axes take other values, and `given` values are replaced."""
        done = dict(given or {})
        places: dict[Node | None, Node | None] = {None: None}
        for value in walk(roots, lambda value: value not in done and not value.axes.isdisjoint(axes)):
            if value in done or value.axes.isdisjoint(axes):
                done.setdefault(value, value)
                continue
            if value.place not in places:
                places[value.place] = c.substitute(value.node, axes)
            args = [done[arg] for arg in value.args]
            done[value] = self.make(value.kind, value.size, args, value.attr, places[value.place], value.is_scalar)
        return done
