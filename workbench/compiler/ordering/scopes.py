"""The loops that are open while values are placed, and what each of them holds."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from workbench.compiler.ordering.cores import is_free
from workbench.compiler.ordering.program import Body
from workbench.compiler.vector.values import Value
from workbench.instructions.sets import InstructionSet
from workbench.language.graph import Node, walk


class Scopes:
    def __init__(self, isa: InstructionSet, place_fold: Callable[[Value], None]) -> None:
        self.isa, self._place_fold = isa, place_fold
        self.stage = Body(None)
        self.reloaded: set[Value] = set()  # Loads that could be hoisted, were there registers to keep them in.
        self._open: list[tuple[Body, set[Value]]] = [(self.stage, set())]

    @property
    def axis(self) -> Node | None:
        return self._open[-1][0].axis

    def holds(self, value: Value) -> bool:
        for _, placed in self._open[-1:] if value in self.reloaded else self._open:  # noqa: SIM110 - this is hot.
            if value in placed:
                return True
        return False

    def missing(self, roots: Iterable[Value], enter_folds: bool = True) -> Iterator[Value]:
        """What `roots` still need, each after its arguments."""
        values = walk(roots, lambda value: (enter_folds or value.kind != "fold") and not self.holds(value))
        return (value for value in values if not self.holds(value))

    def place(self, roots: Iterable[Value]) -> None:
        """Puts each value in the outermost loop that can hold it."""
        for root in roots:
            for value in self.missing([root], enter_folds=False):
                if value.kind == "fold":
                    self._place_fold(value)
                else:
                    body, placed = self._open[self._depth(value)]
                    body.statements.append(value)
                    placed.add(value)

    def forget(self, values: Iterable[Value]) -> None:
        self._open[-1][1].difference_update(values)

    @contextmanager
    def inside(self, body: Body) -> Iterator[None]:
        self.place(each.first for each in body.carried)
        self._open.append((body, {each.value for each in body.carried}))
        yield
        self._open.pop()
        outer, placed = self._open[-1]
        outer.statements.append(body)
        if not body.accumulators:  # Computing a vector again costs less than keeping it throughout such a loop.
            self.forget([v for v in placed if not (v.is_scalar or v.kind in ("constant", "carry", "fold", "result"))])
        placed.update(body.leaves)

    @contextmanager
    def hoisting(self, folds: list[Value]) -> Iterator[None]:
        """Leaves the loops that `folds` do not depend on, while their own loop is placed."""
        everything, self._open = self._open, self._open[: max(map(self._depth, folds)) + 1]
        yield
        self._open[-1][1].update(folds)
        self._open = everything

    def _depth(self, value: Value) -> int:
        """The innermost loop that it depends on, or that holds one of its arguments."""
        names_a_lane = value.kind == "shuffle" and is_free(value, self.isa)  # Free only beside its user.
        if value.kind == "store" or value in self.reloaded or names_a_lane:
            return len(self._open) - 1
        for depth in range(len(self._open) - 1, 0, -1):
            body, placed = self._open[depth]
            if body.axis in value.axes or any(arg in placed for arg in value.inputs):
                return depth
        return 0
