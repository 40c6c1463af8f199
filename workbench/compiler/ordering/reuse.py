"""What a loop body can keep in registers: values from the iteration before, weights, and accumulators."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

from workbench.compiler.ordering.cores import is_free
from workbench.compiler.ordering.program import Body, Carried
from workbench.compiler.vector.values import Value, Values
from workbench.instructions.sets import InstructionSet
from workbench.language import canonical as c
from workbench.language.graph import Node, walk

_LONG_SUM = 6
_MOST_SUMS = 12


def computed_earlier(values: Values, stores: Sequence[Value], axis: Node) -> dict[Value, Value]:
    """The values that the iteration before has already computed, and their names there."""
    ahead = values.substituted(stores, {axis: c.add(axis, 1)})

    def is_reused(value: Value) -> bool:
        moves = ahead.get(value, value) is not value and ahead[value] in ahead
        return moves and value.kind not in ("store", "join", "scalarise") and not value.is_scalar

    reused: dict[Value, Value] = {}
    seen: set[Value] = set()
    roots = stores
    while roots:
        found = [value for value in walk(roots, lambda v: v not in seen and not is_reused(v)) if value not in seen]
        seen.update(found)
        roots = [reused.setdefault(value, ahead[value]) for value in found if is_reused(value)]
    return reused


def invariant_loads(body: Iterable[Value], axis: Node, scalars: bool = False) -> list[Value]:
    """Those used most come first."""
    uses = Counter(arg for value in body if value.kind != "insert" for arg in value.args)
    loads = (value for value, _ in uses.most_common() if value.kind in ("load", "packed", "insert", "splat"))
    return [value for value in loads if value.is_scalar == scalars and axis not in value.axes]


def step_by_step(body: Body) -> list[Value]:
    """Advances all of a reduction's accumulators together, so that what they share is loaded once and soon dead."""
    nexts = [each.following for each in body.carried]
    varying = (v for v in walk(nexts, lambda v: v.kind != "fold" and body.axis in v.axes) if body.axis in v.axes)
    steps = _links(varying, body.accumulators, _LONG_SUM // 2)
    return [*sorted(steps, key=steps.__getitem__), *nexts]


def long_sums_together(stores: Sequence[Value], isa: InstructionSet) -> Sequence[Value]:
    """The same for long sums that are written out: a few stores at a time, with their sums before them."""
    order: list[Value] = []
    seen: set[Value] = set()
    batch: dict[Value, int] = {}
    waiting: list[Value] = []
    for store in stores:
        fresh = [value for value in walk([store], lambda value: value not in seen) if value not in seen]
        seen.update(fresh)
        batch |= _links(fresh, (), _LONG_SUM)
        waiting.append(store)
        if not batch or 2 * max(Counter(batch.values()).values()) > _MOST_SUMS or store is stores[-1]:
            order += [*sorted(batch, key=batch.__getitem__), *waiting]
            batch, waiting = {}, []
    return (
        min(stores, order, key=lambda roots: pressure(list(walk(roots)), (), isa))
        if len(order) > len(stores)
        else stores
    )


def pressure(values: Sequence[Value], carried: Sequence[Carried], isa: InstructionSet) -> int:
    """The most vector registers that are live at once, if `values` run in this order."""

    @cache
    def holders(value: Value) -> list[tuple[Value, int]]:
        """The registers that it is in: each as the value that fills it, and which of that value's it is."""
        if value.kind in ("part", "join", "shuffle") and is_free(value, isa):
            return [holder for arg in value.args for holder in holders(arg)]
        fills = value.size and value.is_defined and not value.is_scalar
        return [(value, k) for k in range(1 + (value.size > isa.vector_bytes))] if fills else []

    own = {*values, *(each.value for each in carried)}
    live = {holder for each in carried for holder in holders(each.following)}
    live |= {holder for value in values for arg in value.args for holder in holders(arg) if holder[0] not in own}
    most = 0
    for value in reversed(values):
        live -= {(value, 0), (value, 1)}
        for arg in value.args:
            live.update(holders(arg))
        most = max(most, len(live))
    return most


def _links(values: Iterable[Value], accumulators: Iterable[Value], shortest: int) -> dict[Value, int]:
    """The values that continue an accumulator or a long chain of like instructions, and how far along each is."""
    summing = set(accumulators)
    steps: Counter[Value] = Counter()
    chains: dict[Value, list[Value]] = {}
    for value in values:
        like = [arg for arg in value.args if value.kind == "apply" and arg in chains and arg.attr == value.attr]
        if value.kind == "apply":
            chains[value] = max((chains[arg] for arg in like), key=len, default=[])
            chains[value].append(value)
        if not summing.isdisjoint(value.inputs):
            summing.add(value)
        steps[value] = max((steps[arg] for arg in value.inputs), default=0) + (value in summing or bool(like))
    return {value: step for value, step in steps.items() if value in summing or len(chains.get(value, ())) >= shortest}
