"""Puts each register value in the outermost loop that should hold it, and carries values between iterations."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby

from workbench.compiler.ordering.cores import Core, is_free
from workbench.compiler.ordering.dependences import Dependences
from workbench.compiler.ordering.program import Body, Carried
from workbench.compiler.ordering.streams import Stream, streams
from workbench.compiler.ordering.timetable import Timetable, schedule
from workbench.compiler.vector.bands import Tile
from workbench.compiler.vector.context import Context
from workbench.compiler.vector.loops import Item, Repeat
from workbench.compiler.vector.values import Value
from workbench.language import canonical as c
from workbench.language.graph import Node, const, walk

_MOST_STAGES = 4
_WORKING_REGISTERS = 8
_LONGEST_PIPELINED = 130  # Cycles. A longer body gains too little for the copies of it that pipelining makes.


class Placement:
    def __init__(self, context: Context, core: Core | None) -> None:
        self.values, self.isa, self.choices, self.core = context.values, context.isa, context.choices, core
        self.open: list[tuple[Body, set[Value]]] = []
        self._folds: dict[Node, list[Value]] = {}
        self._reloaded: set[Value] = set()  # Values that a loop could keep in registers, had it enough of them.

    def stage(self, items: Sequence[Item]) -> Body:
        self.open = [(Body(None), set())]
        self._items(items)
        stage = self.open[0][0]
        for body, _ in stage.loops():
            if self.core and not body.is_pipelined:
                self._reorder(body, self.core)
        return stage

    def _items(self, items: Sequence[Item]) -> None:
        for item in items:
            if isinstance(item, Repeat):
                self._repeat(item)
            else:
                self._tile(item.stores)

    def _tile(self, stores: Sequence[Value]) -> None:
        self._folds = defaultdict(list)
        fresh = list(walk(stores, lambda value: not self._is_placed(value)))
        for value in fresh:
            if value.kind == "fold":
                self._folds[value.node].append(value)
        if (axis := self.open[-1][0].axis) is not None:
            self._reloaded.update(walk(self._invariant_loads(fresh, axis)))
        for store in stores:
            self._place(store)
        self.open[-1][1].difference_update(
            value for value in fresh if value.kind in ("packed", "insert") or value in self._reloaded
        )

    def _invariant_loads(self, body: Iterable[Value], axis: Node) -> list[Value]:
        """Those used most come first."""
        uses = Counter(arg for value in body if value.kind != "insert" for arg in value.args)
        loads = (value for value, _ in uses.most_common() if value.kind in ("load", "packed", "insert"))
        return [value for value in loads if not value.is_scalar and axis not in value.axes]

    def _repeat(self, item: Repeat) -> None:
        stores = [store for tile in item.body if isinstance(tile, Tile) for store in tile.stores]
        everything = list(walk(stores))
        if not all(isinstance(inner, Tile) for inner in item.body) or any(v.kind == "fold" for v in everything):
            self.open.append((Body(item.axis, item.iterations), set()))
            self._items(item.body)
            self._close()
            return
        ahead = self.values.substituted(stores, {item.axis: c.add(item.axis, 1)})
        earlier = self._reused(stores, item.axis, ahead) if self.choices.carry else {}
        earlier = earlier if len(earlier) < self.isa.registers * 3 // 4 else {}  # Spilling costs more than it saves.
        working = _WORKING_REGISTERS + 2 * self.choices.lanes // self.isa.lanes(32)
        kept = max(0, min(self.choices.hoist, self.isa.registers - len(earlier) - working))
        loads = self._invariant_loads(everything, item.axis)
        self._reloaded = self._reloaded - set(walk(loads[:kept])) | set(walk(loads[kept:]))
        self._innermost(Body(item.axis, item.iterations), [*stores, *earlier.values()], earlier)

    def _reused(self, stores: list[Value], axis: Node, ahead: Mapping[Value, Value]) -> dict[Value, Value]:
        """The values that the iteration before has already computed, and their names there."""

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

    def _innermost(self, body: Body, roots: Sequence[Value], earlier: Mapping[Value, Value]) -> None:
        """Places a loop with no loop inside. `earlier` holds what is carried, with `body.carried` for accumulators."""
        axis, first, last = body.axis, body.iterations[0], body.iterations[-1]
        assert axis
        accumulators = {carried.value for carried in body.carried}
        work = self._work(roots, axis, lambda value: value in earlier)
        table = self._timetable(body, work, earlier)
        leads = table.leads if table else dict.fromkeys(work, 0)
        stages = max(leads.values(), default=0)
        moved = [self.values.substituted(work, {axis: c.add(axis, lead)}) if lead else {} for lead in range(stages + 1)]
        kernel = [moved[lead].get(value, value) for value, lead in leads.items()]
        if table:
            body.cycles, body.is_pipelined = table.cost, True
            cycles = {value: table.cycles[own] % table.interval for value, own in zip(kernel, leads, strict=True)}
            self._find_room_for_steps(body, cycles, table.free_slots)
        if not accumulators:  # A reduction has had its last iteration taken out already.
            body.iterations = range(first, last + 1 - stages)
        carried = self._carried(kernel, axis, accumulators, earlier if not stages else None)
        starts = self.values.substituted(carried, {axis: const(first)})
        body.carried += [Carried(value, starts[value], following) for value, following in carried.items()]

        def stores_at(iteration: int, due: Callable[[int], bool]) -> list[Value]:
            stores = [value for value in work if value.kind == "store" and due(leads[value])]
            fixed = self.values.substituted(stores, {axis: const(iteration)})
            return [fixed[store] for store in stores]

        for k in range(stages):
            for store in stores_at(first + k, k.__lt__):
                self._place(store)
        for each in body.carried:
            self._place(each.first)
        self.open.append((body, {each.value for each in body.carried}))
        for value in (*kernel, *(each.following for each in body.carried)):
            self._place(value)
        ends = self.values.substituted(carried.values(), {axis: const(body.iterations[-1])})
        body.leaves |= {ends[value]: value for value in carried.values()}
        self._close()
        for k in range(stages):
            for store in stores_at(last + 1 - stages + k, k.__ge__):
                self._place(store)

    def _work(self, roots: Sequence[Value], axis: Node, is_given: Callable[[Value], bool]) -> list[Value]:
        """What each iteration computes."""
        work: dict[Value, None] = {}
        for value in walk(
            roots, lambda value: not is_given(value) and (axis in value.axes or not self._is_placed(value))
        ):
            varies = axis in value.axes or value in self._reloaded or any(arg in work for arg in value.args)
            if varies and not is_given(value):
                work[value] = None
        return list(work)

    def _carried(
        self, kernel: Sequence[Value], axis: Node, accumulators: set[Value], known: Mapping[Value, Value] | None
    ) -> dict[Value, Value]:
        """What the kernel uses and does not compute, with what each of those is called an iteration earlier."""
        if known is not None:
            return {value: following for value, following in known.items() if value not in accumulators}
        computed, carried = {*kernel, *accumulators}, {}

        wanted = [arg for value in kernel for arg in value.args]
        while wanted:
            passed = walk(wanted, lambda value: value not in computed and is_free(value, self.isa))
            fresh = [
                v
                for v in passed
                if axis in v.axes and v not in computed and v not in carried and not is_free(v, self.isa)
            ]
            ahead = self.values.substituted(fresh, {axis: c.add(axis, 1)})
            carried |= {value: ahead[value] for value in fresh}
            wanted = [ahead[value] for value in fresh if ahead[value] is not value]
            if len(carried) > 8 * len(kernel):
                raise AssertionError("the pipelined loop never computes a value that it uses")
        return carried

    def _timetable(self, body: Body, work: list[Value], earlier: Mapping[Value, Value]) -> Timetable | None:
        assert body.axis
        plain = any(value.kind == "scalarise" for value in work) or (
            body.carried and body.iterations.stop > body.axis.hi
        )
        if not self.core or not self.choices.pipeline or plain:
            return None
        graph = Dependences(self.core, work, earlier, len(self._stepped(work, body.axis)))
        summing = {carried.value for carried in body.carried}
        for value in work:
            if any(arg in summing for arg in value.args):
                summing.add(value)
        spare = self._spare_registers(work, earlier)
        most = 2 if summing else min(_MOST_STAGES, len(body.iterations))
        return schedule(graph, spare, most, summing) if 0 < graph.bound < _LONGEST_PIPELINED else None

    def _stepped(self, values: Sequence[Value], axis: Node) -> list[Stream]:
        """The pointers that take an instruction of their own to move."""
        found = streams(values, axis, self.isa.vector_bytes) if self.isa.aligned_memory else []
        return [s for s in found if s.step and (len(s.offsets) > 1 or abs(s.step) > 3 * self.isa.vector_bytes)]

    def _find_room_for_steps(self, body: Body, cycles: Mapping[Value, int], free_slots: list[int]) -> None:
        """Each pointer moves in the first cycle with a free slot after its last access."""
        assert body.axis
        ends = {cycle: value for value, cycle in cycles.items()}
        for stream in self._stepped(list(cycles), body.axis):
            last = next(reversed(stream.offsets))
            cycle = next((k for k in ends if k >= cycles[last] and free_slots[k]), max(ends))
            free_slots[cycle] -= bool(free_slots[cycle])
            body.steps[last] = ends[cycle]

    def _spare_registers(self, values: Sequence[Value], counted: Iterable[Value] = ()) -> int:
        """Those left beside what `values` need from before."""
        own = {*values, *counted}
        held = {
            arg for value in values for arg in value.args if arg not in own and not arg.is_scalar and arg.is_defined
        }
        return self.isa.registers - len(held) - 3 * self.isa.deals_lanes  # Pairs do not pack perfectly.

    def _reorder(self, body: Body, core: Core) -> None:
        """Schedules the straight code between loops."""
        statements: list[Body | Value] = []
        for is_loop, run in groupby(body.statements, lambda statement: isinstance(statement, Body)):
            stretch = list(run)
            values = [statement for statement in stretch if isinstance(statement, Value)]
            own = dict.fromkeys(values)
            graph = Dependences(core, list(own))
            given = [arg for value in values for arg in value.args if arg.kind == "result"]
            if is_loop or not graph.bound or any(value.kind == "scalarise" for value in values):
                statements += stretch
            elif table := schedule(graph, self._spare_registers(values, given)):
                statements += [value for value in walk([*table.cycles, *own], own.__contains__) if value in own]
                body.cycles += table.cost
        body.statements = statements

    def _close(self) -> None:
        body, _ = self.open.pop()
        outer, placed = self.open[-1]
        outer.statements.append(body)
        if not any(each.value.kind == "carry" for each in body.carried):
            # Computing a vector again costs less than keeping it throughout a loop.
            placed.intersection_update([v for v in placed if v.is_scalar or v.kind in ("constant", "carry", "fold")])
            placed.update(each.value for each in outer.carried)
        placed.update(body.leaves)

    def _is_placed(self, value: Value) -> bool:
        scopes = self.open[-1:] if value in self._reloaded else self.open
        return any(value in placed for _, placed in scopes)

    def _depth(self, value: Value) -> int:
        """The innermost loop that it depends on, or that holds one of its arguments."""
        if value.kind == "store" or value in self._reloaded or (value.kind == "shuffle" and is_free(value, self.isa)):
            return len(self.open) - 1
        args = value.args[: len(value.attr.carries)] if value.kind == "fold" else value.args
        for depth in range(len(self.open) - 1, 0, -1):
            body, placed = self.open[depth]
            if body.axis in value.axes or any(arg in placed for arg in args):
                return depth
        return 0

    def _place(self, root: Value) -> None:
        for value in walk([root], lambda value: value.kind != "fold" and not self._is_placed(value)):
            if self._is_placed(value):
                continue
            if value.kind == "fold":
                self._fold(value)
            else:
                body, placed = self.open[self._depth(value)]
                body.statements.append(value)
                placed.add(value)

    def _fold(self, fold: Value) -> None:
        """One loop for all the accumulators of the tile that run over the same axis."""
        along = fold.node
        alike = (
            other for other in self._folds.get(along, ()) if other.axes == fold.axes and not self._is_placed(other)
        )
        folds = list(dict.fromkeys([fold, *alike]))
        body = Body(along, fold.attr.iterations)
        for each in folds:
            count = len(each.attr.carries)
            body.carried += map(Carried, each.attr.carries, each.args[:count], each.args[count:])
            for k, value in enumerate(each.args[count:]):
                body.leaves[self.values.make("result", value.size, [each], k)] = value
        everything, self.open = self.open, self.open[: max(map(self._depth, folds)) + 1]
        order, nested = self._step_by_step(body)
        if nested:
            for carried in body.carried:
                self._place(carried.first)
            self.open.append((body, {carried.value for carried in body.carried}))
            for value in order:
                self._place(value)
            self._close()
        else:
            self._innermost(body, order, {carried.value: carried.following for carried in body.carried})
            if body.iterations.stop == along.hi and self.isa.multiplies_by_lane:
                # Each row takes a register there, so the iteration that was taken out must keep the same order.
                results = dict(zip((carried.value for carried in body.carried), body.leaves, strict=False))
                last = self.values.substituted(order, {along: const(along.hi)}, results)
                for value in order[: -2 * len(folds) * len(fold.attr.carries)]:
                    self._place(last[value])
        self.open[-1][1].update(folds)
        self.open = everything

    def _step_by_step(self, body: Body) -> tuple[list[Value], bool]:
        """Advances all accumulators together, so that what they share is loaded once and soon dead."""
        summing = {carried.value for carried in body.carried}
        steps: Counter[Value] = Counter()  # How far along a chain of additions each value is.
        links: list[Value] = []
        nexts, nested = [carried.following for carried in body.carried], False
        for value in walk(nexts, lambda value: value.kind != "fold" and body.axis in value.axes):
            nested |= value.kind == "fold" and body.axis in value.axes
            args = value.args[: len(value.attr.carries)] if value.kind == "fold" else value.args
            chained = [
                arg for arg in args if arg in summing or (value.kind == arg.kind == "apply" and value.attr == arg.attr)
            ]
            summing.update([value] if not summing.isdisjoint(args) else [])
            steps[value] = max((steps[arg] for arg in args), default=0) + bool(chained)
            links += [value] if chained and body.axis in value.axes else []
        return [*sorted(links, key=steps.__getitem__), *nexts], nested
