"""What a loop body can keep in registers: values from the iteration before, weights, and accumulators."""

from collections import Counter
from collections.abc import Iterable, Sequence

from workbench.compiler.ordering.program import Body
from workbench.compiler.vector.values import Value, Values
from workbench.language import canonical as c
from workbench.language.graph import Node, walk


def computed_earlier(values: Values, stores: Sequence[Value], axis: Node) -> dict[Value, Value]:
    """The values that the iteration before has already computed, and their names there."""
    ahead = values.substituted(stores, {axis: c.add(axis, 1)})

    def is_reused(value: Value) -> bool:
        moves = ahead.get(value, value) is not value and ahead[value] in ahead
        return moves and value.kind not in ("store", "join") and not value.is_scalar

    reused: dict[Value, Value] = {}
    seen: set[Value] = set()
    roots = stores
    while roots:
        found = [value for value in walk(roots, lambda v: v not in seen and not is_reused(v)) if value not in seen]
        seen.update(found)
        roots = [reused.setdefault(value, ahead[value]) for value in found if is_reused(value)]
    return reused


def invariant_loads(body: Iterable[Value], axis: Node) -> list[Value]:
    """Those used most come first."""
    uses = Counter(arg for value in body if value.kind != "insert" for arg in value.args)
    loads = (value for value, _ in uses.most_common() if value.kind in ("load", "packed", "insert"))
    return [value for value in loads if not value.is_scalar and axis not in value.axes]


def step_by_step(body: Body) -> list[Value]:
    """Advances all of a reduction's accumulators together, so that what they share is loaded once and soon dead."""
    summing = set(body.accumulators)
    steps: Counter[Value] = Counter()  # How far along a chain of additions each value is.
    links = []
    nexts = [each.following for each in body.carried]
    for value in walk(nexts, lambda value: value.kind != "fold" and body.axis in value.axes):
        continues = not summing.isdisjoint(value.inputs)
        repeats = value.kind == "apply" and any(arg.kind == "apply" and arg.attr == value.attr for arg in value.args)
        steps[value] = max((steps[arg] for arg in value.inputs), default=0) + (continues or repeats)
        if continues:
            summing.add(value)
        if (continues or repeats) and body.axis in value.axes:
            links.append(value)
    return [*sorted(links, key=steps.__getitem__), *nexts]
