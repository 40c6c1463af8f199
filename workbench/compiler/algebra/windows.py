"""Long windows of equal taps, reduced in steps: 64 neighbours are four sums of four sums of four."""

from collections.abc import Callable, Mapping
from functools import cache, partial

from workbench.compiler.algebra import indices, reductions
from workbench.language import canonical as c
from workbench.language.graph import Node, Tensor, axis, const, walk

_SHORTEST = 9
_MOST_CHANNELS = 4
_RADICES = (2, 3, 4, 5)

Row = Callable[[Node], Node]  # The value at a place along one axis.


def in_steps(bodies: Mapping[Tensor, Node]) -> dict[Tensor, Node]:
    """`bodies`, each after the tensors that hold its steps."""
    steps = _Steps()
    for tensor, body in bodies.items():
        steps.add(tensor, body)
    return steps.bodies


class _Steps:
    def __init__(self) -> None:
        self.bodies: dict[Tensor, Node] = {}

    def add(self, tensor: Tensor, body: Node) -> None:
        outermost = (node for node in walk([body], lambda node: node.op != "reduce") if node.op == "reduce")
        forms = {node: form for node in outermost if (form := self._stepwise(node, tensor.axes))}
        self.bodies[tensor] = c.replace(body, forms)

    def _stepwise(self, node: Node, axes: tuple[Node, ...]) -> Node | None:
        body, *taps = node.args
        across = axes[-2:] if axes and axes[-1].extent <= _MOST_CHANNELS else axes[-1:]  # Rows share in other ways.
        windows = ((x, k, first) for x in across for k in taps if (first := _first_tap(body, x, k)))
        if node.is_float or not (window := next(windows, None)):
            return None
        along, tap, first = window
        others, count, spacing = [index for index in taps if index is not tap], tap.extent, 1

        def row(place: Node) -> Node:
            return c.reduction(node.attr, c.substitute(body, {along: place, tap: first}), others)

        def kept(value: Row, reach: int) -> Row:
            own = axis(along.attr[0], along.extent + reach)
            mine = tuple(own if index is along else index for index in axes if index in node.axes)
            tensor = indices.intermediate(f"step{len(self.bodies)}", mine, value(own))
            self.bodies[tensor] = tensor.definition
            return lambda place: indices.read(tensor, (place if index is own else index for index in mine))

        def joined(value: Row, offsets: range, place: Node) -> Node:
            return c.combine(node.attr, [value(c.add(place, offset)) for offset in offsets])

        is_loop = reductions.unroll_stencils(row(along)).op == "reduce"  # Each neighbour would run it again.
        level: Row = kept(row, count - 1) if is_loop else row
        parts = []
        while (radix := _plan(count)[1]) > 1:
            if left := range((count - count % radix) * spacing, count * spacing, spacing):
                parts.append(joined(level, left, along))
            step = partial(joined, level, range(0, radix * spacing, spacing))
            count, spacing = count // radix, spacing * radix
            level = kept(step, (count - 1) * spacing)
        return c.known_as(
            c.combine(node.attr, [joined(level, range(0, count * spacing, spacing), along), *parts]), node
        )


def _first_tap(body: Node, along: Node, tap: Node) -> Node | None:
    """The tap that looks furthest back, if a long window's taps do nothing but move `along`."""
    if tap.extent >= _SHORTEST and {along, tap} <= body.axes:
        for first, offset in ((const(0), tap), (const(tap.hi), c.sub(tap.hi, tap))):
            if c.substitute(body, {along: c.add(along, offset), tap: first}) is body:
                return first
    return None


@cache
def _plan(count: int) -> tuple[int, int]:
    """The fewest operations for so many taps, with one more for each step, and the first step's radix."""
    stepped = ((radix + count % radix + _plan(count // radix)[0], radix) for radix in _RADICES if 2 * radix <= count)
    return min([(count - 1, 1), *stepped])
