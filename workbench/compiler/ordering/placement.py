"""Turns a stage's tiles into ordered statements, with the loops of its reductions and the values that loops carry."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from workbench.compiler.ordering import pipelining, reuse
from workbench.compiler.ordering.cores import Core
from workbench.compiler.ordering.program import Body, Carried
from workbench.compiler.ordering.scopes import Scopes
from workbench.compiler.vector.bands import Tile
from workbench.compiler.vector.context import Context
from workbench.compiler.vector.loops import Item, Repeat
from workbench.compiler.vector.values import Value
from workbench.language.graph import Node, const, walk

_WORKING_REGISTERS = 8  # Kept free of weights, beside two for each register of sums.
_HELD_SCALARS = 7  # Loads of one or two words. Pointers need the other scalar registers.


class Placement:
    def __init__(self, context: Context, core: Core | None) -> None:
        self.values, self.isa, self.choices, self.core = context.values, context.isa, context.choices, core
        self.scopes = Scopes(self.isa, self._fold)
        self._folds: dict[Node, list[Value]] = {}  # Those of the tile being placed, by their axis.

    def stage(self, items: Sequence[Item]) -> Body:
        self._items(items)
        for body, _ in self.scopes.stage.loops():
            if self.core and not body.is_pipelined:
                pipelining.reorder(self.core, self.values, body)
        return self.scopes.stage

    def _items(self, items: Sequence[Item]) -> None:
        for item in items:
            if isinstance(item, Repeat):
                self._repeat(item)
            else:
                self._tile(item.stores)

    def _tile(self, stores: Sequence[Value]) -> None:
        scopes = self.scopes
        fresh = list(scopes.missing(stores))
        self._folds = defaultdict(list)
        for fold in (value for value in fresh if value.kind == "fold"):
            self._folds[fold.node].append(fold)
        if scopes.axis:
            scopes.reloaded.update(walk(reuse.invariant_loads(fresh, scopes.axis)))
        scopes.place(stores if self._folds else reuse.long_sums_together(stores, self.isa))
        scopes.forget(value for value in fresh if self._is_made_again(value))

    def _is_made_again(self, value: Value) -> bool:
        """Whether the next tile does better to load or compute it again than to find it in a register."""
        lasting = self.choices.carry or value.is_scalar or value.kind in ("constant", "fold", "result")
        fixed = value.kind in ("packed", "insert") or value.is_literal
        return not lasting or fixed or value in self.scopes.reloaded

    def _repeat(self, item: Repeat) -> None:
        body = Body(item.axis, item.iterations)
        stores = [store for tile in item.body if isinstance(tile, Tile) for store in tile.stores]
        everything = list(walk(stores))
        if any(isinstance(inner, Repeat) for inner in item.body) or any(value.kind == "fold" for value in everything):
            with self.scopes.inside(body):
                self._items(item.body)
            return
        earlier = reuse.computed_earlier(self.values, stores, item.axis) if self.choices.carry else {}
        earlier = earlier if len(earlier) < self.isa.registers * 3 // 4 else {}  # Spilling costs more than it saves.
        working = _WORKING_REGISTERS + 2 * self.choices.lanes // self.isa.lanes(32)
        kept = max(0, min(self.choices.hoist, self.isa.registers - len(earlier) - working))
        loads = reuse.invariant_loads(everything, item.axis)
        used_up = [value for value in loads if value.kind == "insert" and value.attr]
        loads = [value for value in loads if value not in used_up]
        words = reuse.invariant_loads(everything, item.axis, scalars=True)
        spare = {*used_up, *loads[kept:], *words[_HELD_SCALARS:]}
        spare.update([value for value in everything if value.kind == "part" and value.args[0] in spare])
        self.scopes.reloaded = self.scopes.reloaded - set(walk(loads[:kept])) | set(walk(spare))
        order = stores if earlier else reuse.long_sums_together(stores, self.isa)
        self._innermost(body, [*order, *earlier.values()], earlier)

    def _fold(self, fold: Value) -> None:
        """One loop for all the accumulators of the tile that run over the same axis."""
        along = fold.node
        waiting = (other for other in self._folds.get(along, ()) if not self.scopes.holds(other))
        alike = (other for other in waiting if (other.axes, other.attr.iterations) == (fold.axes, fold.attr.iterations))
        folds = list(dict.fromkeys([fold, *alike]))
        body = Body(along, fold.attr.iterations)
        for each in folds:
            nexts = each.args[len(each.inputs) :]
            body.carried += map(Carried, each.attr.carries, each.inputs, nexts, strict=True)
            body.leaves |= {self.values.make("result", value.size, [each], k): value for k, value in enumerate(nexts)}
        results = dict(zip(body.accumulators, body.leaves, strict=True))
        order = reuse.step_by_step(body)
        with self.scopes.hoisting(folds):
            if any(value.kind == "fold" and along in value.axes for value in walk(order)):
                with self.scopes.inside(body):
                    self.scopes.place(order)
                return
            self._innermost(body, order, {each.value: each.following for each in body.carried})
            if body.iterations.stop == along.hi and self.isa.multiplies_by_lane:
                # Each row takes a register there, so the iteration that was taken out must keep the same order.
                last = self.values.substituted(order, {along: const(along.hi)}, results)
                self.scopes.place(last[value] for value in order[: -len(results)])

    def _innermost(self, body: Body, roots: Sequence[Value], earlier: Mapping[Value, Value]) -> None:
        """Places a loop with no loop inside. `earlier` has the values that it carries, and their next values."""
        assert body.axis
        axis, first, last = body.axis, body.iterations[0], body.iterations[-1]
        work = self._work(roots, axis, earlier)
        statements, carried = work, {value: earlier[value] for value in earlier if value.kind != "carry"}
        leads: dict[Value, int] = {}  # By how many iterations each store runs early.
        overlapped = 0
        if self.core and self.choices.pipeline and (table := pipelining.loop_timetable(self.core, body, work, earlier)):
            statements, carried = pipelining.overlap(self.values, self.isa, body, table)
            leads = {value: table.leads[value] for value in work if value.kind == "store"}
            overlapped = 0 if body.accumulators else table.stages - 1  # A reduction's last one is out already.
            body.iterations = range(first, last + 1 - overlapped)

        def at(iteration: int, values: Iterable[Value]) -> list[Value]:
            fixed = self.values.substituted(values := list(values), {axis: const(iteration)})
            return [fixed[value] for value in values]

        for k in range(overlapped):
            self.scopes.place(at(first + k, (store for store in leads if leads[store] > k)))
        body.carried += map(Carried, carried, at(first, carried), carried.values(), strict=True)
        if body.accumulators and self.isa.pairs_half_loads:  # Nothing runs beside the loads that it starts with.
            body.carried = [replace(each, first=self.values.at_once(each.first)) for each in body.carried]
            self.scopes.reloaded.update(each.first for each in body.carried if each.first.kind == "packed")
        body.leaves |= zip(at(body.iterations[-1], carried.values()), carried.values(), strict=True)
        with self.scopes.inside(body):
            self.scopes.place([*statements, *(each.following for each in body.carried)])
        for k in range(overlapped):
            self.scopes.place(at(body.iterations.stop + k, (store for store in leads if leads[store] <= k)))

    def _work(self, roots: Sequence[Value], axis: Node, given: Mapping[Value, Value]) -> list[Value]:
        """What each iteration computes."""
        work: dict[Value, None] = {}

        def is_own(value: Value) -> bool:
            return value not in given and value.kind != "fold"  # A fold here is hoisted, with all that it computes.

        for value in walk(roots, lambda v: is_own(v) and (axis in v.axes or not self.scopes.holds(v))):
            varies = axis in value.axes or value in self.scopes.reloaded or any(arg in work for arg in value.args)
            if varies and is_own(value):
                work[value] = None
        return list(work)
