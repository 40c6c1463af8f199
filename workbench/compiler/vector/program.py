"""Puts each register value in the outermost loop that can hold it, and carries values between iterations."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from workbench.compiler.vector.loops import Item, Repeat, Tile
from workbench.compiler.vector.values import Value, Values
from workbench.language import canonical as c
from workbench.language.graph import Node, const, walk


@dataclass(frozen=True)
class Carried:
    """`value` is `first` in a loop's first iteration, and after that the last iteration's `following`."""

    value: Value
    first: Value
    following: Value


@dataclass(eq=False)
class Body:
    """A loop's statements in order, or with no axis those of a whole stage."""

    axis: Node | None
    iterations: range = range(1)
    statements: list["Body | Value"] = field(default_factory=list)
    carried: list[Carried] = field(default_factory=list)
    leaves: dict[Value, Value] = field(default_factory=dict)  # Values after the loop, and those in it that they equal.

    def loops(self, times: int = 1) -> Iterator[tuple["Body", int]]:
        """This body and those inside it, with how often each runs."""
        yield self, (times := times * len(self.iterations))
        for statement in self.statements:
            if isinstance(statement, Body):
                yield from statement.loops(times)

    @property
    def values(self) -> list[Value]:
        return [statement for statement in self.statements if isinstance(statement, Value)]


class Placement:
    def __init__(self, values: Values, carry: bool) -> None:
        self.values, self.carry = values, carry
        self.open: list[tuple[Body, set[Value]]] = []
        self._folds: dict[Node, list[Value]] = {}

    def stage(self, items: Sequence[Item]) -> Body:
        self.open = [(Body(None), set())]
        self._items(items)
        return self.open[0][0]

    def _items(self, items: Sequence[Item]) -> None:
        for item in items:
            if isinstance(item, Repeat):
                self._repeat(item)
                continue
            self._folds = defaultdict(list)
            for value in walk(item.stores, lambda value: not self._is_placed(value)):
                if value.kind == "fold":
                    self._folds[value.node].append(value)
            for store in item.stores:
                self._place(store, at_least=len(self.open) - 1)

    def _repeat(self, item: Repeat) -> None:
        body = Body(item.axis, item.iterations)
        if self.carry and all(isinstance(inner, Tile) for inner in item.body):
            body.carried = self._reused(item)
        for carried in body.carried:
            self._place(carried.first)
        self.open.append((body, {carried.value for carried in body.carried}))
        self._items(item.body)
        for carried in body.carried:
            self._place(carried.following)
        following = [carried.following for carried in body.carried]
        last = self.values.substituted(following, {item.axis: const(item.iterations[-1])})
        body.leaves = {last[value]: value for value in following}
        self._close(body)

    def _reused(self, item: Repeat) -> list[Carried]:
        """The values that the iteration before has already computed, under another name."""
        stores = [store for tile in item.body if isinstance(tile, Tile) for store in tile.stores]
        outer = {body.axis for body, _ in self.open} | {item.axis}
        ahead = self.values.substituted(stores, {item.axis: c.add(item.axis, 1)})

        def is_carried(value: Value) -> bool:
            moves = item.axis in value.axes and value.axes <= outer and ahead[value] is not value
            return moves and ahead[value] in ahead and value.kind not in ("store", "join") and not value.is_scalar

        reused: list[Value] = []
        seen: set[Value] = set()
        roots = stores
        while roots:
            found = [v for v in walk(roots, lambda v: v not in seen and not is_carried(v)) if v not in seen]
            seen.update(found)
            reused += (fresh := [value for value in found if is_carried(value)])
            roots = [ahead[value] for value in fresh]
        first = self.values.substituted(reused, {item.axis: const(item.iterations[0])})
        return [Carried(value, first[value], ahead[value]) for value in reused]

    def _close(self, body: Body) -> None:
        self.open.pop()
        self.open[-1][0].statements.append(body)
        self.open[-1][1].update(body.leaves)

    def _is_placed(self, value: Value) -> bool:
        return any(value in placed for _, placed in self.open)

    def _depth(self, value: Value) -> int:
        return next((depth for depth in range(len(self.open) - 1, 0, -1) if self.open[depth][0].axis in value.axes), 0)

    def _place(self, root: Value, at_least: int = 0) -> None:
        for value in walk([root], lambda value: value.kind != "fold" and not self._is_placed(value)):
            if self._is_placed(value):
                continue
            depth = max(self._depth(value), at_least if value is root else 0)
            if value.kind == "fold":
                everything, self.open = self.open, self.open[: depth + 1]
                self._fold(value)
                self.open = everything
            else:
                self.open[depth][0].statements.append(value)
                self.open[depth][1].add(value)

    def _fold(self, fold: Value) -> None:
        """One loop for all the accumulators of the tile that run over the same axis."""
        along = fold.node
        alike = (
            other for other in self._folds.get(along, ()) if other.axes == fold.axes and not self._is_placed(other)
        )
        folds = list(dict.fromkeys([fold, *alike]))
        body = Body(along, range(along.lo, along.hi + 1))
        for each in folds:
            count = len(each.attr)
            body.carried += map(Carried, each.attr, each.args[:count], each.args[count:])
            for k, value in enumerate(each.args[count:]):
                body.leaves[self.values.make("result", value.size, [each], k)] = value
        for carried in body.carried:
            self._place(carried.first)
        self.open.append((body, {carried.value for carried in body.carried}))
        for value in self._step_by_step(body):
            self._place(value)
        self._close(body)
        self.open[-1][1].update(folds)

    def _step_by_step(self, body: Body) -> list[Value]:
        """Advances all accumulators together, so that what they share is loaded once and soon dead."""
        steps = {carried.value: 0 for carried in body.carried}
        nexts = [carried.following for carried in body.carried]
        for value in walk(nexts, lambda value: value.kind != "fold"):
            args = value.args[: len(value.attr)] if value.kind == "fold" else value.args
            if reached := [steps[arg] for arg in args if arg in steps]:
                steps[value] = max(reached) + 1
        return [*sorted((value for value in steps if steps[value]), key=steps.__getitem__), *nexts]
