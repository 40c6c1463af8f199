"""From a workload to stages whose arithmetic is ready for instruction selection."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import count
from math import prod

from workbench.compiler import defaults
from workbench.compiler.algebra import (
    channels,
    copies,
    digits,
    division,
    fusion,
    indices,
    ranks,
    reductions,
    stencils,
    tables,
    transposes,
    views,
    wide,
    windows,
)
from workbench.compiler.algebra.counts import expand_counts
from workbench.compiler.algebra.extremes import factor_extremes
from workbench.compiler.algebra.factors import hoist_factors, with_first_passes
from workbench.compiler.algebra.fixed_point import expand_requantize
from workbench.compiler.algebra.fusion import Group
from workbench.compiler.algebra.lanes import is_fixed, is_uniform
from workbench.compiler.algebra.limbs import narrow_sums
from workbench.compiler.algebra.narrowing import narrowed
from workbench.compiler.algebra.products import Products
from workbench.compiler.algebra.rolling import rolled
from workbench.compiler.algebra.stage import Stage
from workbench.compiler.choices import Choices, Given
from workbench.errors import ScheduleError
from workbench.instructions.sets import InstructionSet
from workbench.language import canonical as c
from workbench.language.dtypes import I32
from workbench.language.graph import Node, Tensor, walk
from workbench.language.workload import Workload

_MANY_ROWS = 4


@dataclass(frozen=True)
class Planned:
    stage: Stage
    choices: Choices  # With every default filled in.
    original: Stage  # Before its sums were unrolled and regrouped.
    views: tuple[str, ...] = ()  # The ways to vectorise it, if it is the stage that the schedule is for.


class Plan:
    """The schedule's loops are those of the stage with the most work. The others follow the default rules."""

    def __init__(self, workload: Workload, isa: InstructionSet, given: Given) -> None:
        self.isa = isa
        self.stages: list[Planned] = []
        self.stencil_dims = 0
        self._serial = count()
        self._everywhere = defaults.for_workload(workload, isa, given)  # What every stage chooses alike.
        bodies = with_first_passes({t: _spelt(t.definition) for t in workload.tensors if t.body})
        stepwise = windows.in_steps(bodies)
        self.has_long_windows = len(stepwise) > len(bodies)
        self._everywhere["stepwise"] = given.get("stepwise", False) and self.has_long_windows
        bodies = {t: _prepared(body) for t, body in (stepwise if self._everywhere["stepwise"] else bodies).items()}
        bodies = channels.fill_lanes(bodies, isa.lanes(8))
        self.has_words = defaults.multiplies_bytes_faster(isa) and any(map(digits.has_word_products, bodies.values()))
        self._everywhere["digits"] = given.get("digits", False) and self.has_words
        bytes_ = digits.Digits()
        for rule in (bytes_.split, partial(narrow_sums, 64 in isa.widths))[not self._everywhere["digits"] :]:
            bodies = {tensor: c.rewrite([body], rule)[0] for tensor, body in bodies.items()}
        in_registers = {fuse: fusion.inlined_tensors(bodies, workload.outputs, fuse) for fuse in (False, True)}
        self.fusible = in_registers[False] != in_registers[True]
        self.inlined: dict[Tensor, Node] = {}
        passes = stencils.Passes()
        for tensor, body in bodies.items():
            bodies[tensor] = self._reshape_stencils(tensor, body, passes, given)
            if tensor in in_registers[given.get("fuse", True)]:
                self.inlined[tensor] = bodies[tensor]
        planes = {plane: plane.definition for planes in bytes_.tensors.values() for plane in planes}
        groups = fusion.stored_groups(planes | bodies, self.inlined)
        main = max(groups, key=lambda group: group.work)
        for group in groups:
            self._add(group, given if group is main else {}, is_main=group is main)

    @property
    def main(self) -> Planned:
        return next(planned for planned in self.stages if planned.views)

    def _reshape_stencils(self, tensor: Tensor, body: Node, passes: stencils.Passes, given: Given) -> Node:
        axes = stencils.stencil_axes(body, tensor.axes)
        if not axes:
            return body
        self.stencil_dims = max(self.stencil_dims, len(axes))
        choices = defaults.for_stencil(body, axes, self.isa, given)
        self._everywhere |= {"separate": choices.separate, "cascade": choices.cascade}

        def cascaded(value: Node) -> Node:
            return stencils.cascade(value, axes[0]) if choices.cascade else value

        if choices.separate == "no" and choices.dot > 1:
            body = passes.in_groups(body, tensor.axes, axes[-1], choices.dot)
        elif choices.separate != "no":
            body = ranks.split_off_products(body, *axes) if len(axes) == 2 else body
            body = passes.separate(body, tensor.axes, axes[-1] if choices.separate == "vertical" else axes[0])
        self.inlined |= {
            made: cascaded(reductions.unroll_stencils(made.definition))
            for made in passes.tensors.values()
            if made not in self.inlined
        }
        return cascaded(body)

    def _store(self, tensor: Tensor) -> None:
        self._add(Group.of(tensor), {}, may_copy=tensor.name not in ("padded", "widened", "words"))

    def _add_copy(self, stage: Stage) -> None:
        self._add_stage(stage, self._everywhere, (), may_copy=False)

    def _in_registers(self, name: str, axes: tuple[Node, ...], body: Node) -> Tensor:
        tensor = indices.intermediate(name, axes, body)
        self.inlined[tensor] = body
        return tensor

    def _add(self, group: Group, given: Given, is_main: bool = False, may_copy: bool = True) -> None:
        flat = replace(group, bodies=tuple(fusion.inline(group.bodies, self.inlined)))
        options = views.views(flat, self.isa)
        given = {"vectorise": options[0], **self._everywhere, **given}
        if (view := given["vectorise"]) not in options:
            raise ScheduleError(f"vectorise must be one of {', '.join(map(repr, options))}, not {view!r}.")
        listed = tuple(options) if is_main else ()
        if view == views.ACROSS_REDUCTION:
            self._add_across_reduction(flat, given, listed)
        else:
            self._add_stage(views.as_stage(group, view, flat), given, listed, may_copy)

    def _add_across_reduction(self, group: Group, given: Given, options: tuple[str, ...]) -> None:
        rest = {}
        for node in views.wide_reductions(group):
            outer = [index for index in group.axes if index in node.axes]
            (partial, *tree), rest[node] = wide.spread_over_lanes(node, outer, self.isa, self._in_registers)
            lanes = Group.of(partial)
            self._add_stage(
                views.as_stage(lanes, views.for_partial_results(node, lanes, self.isa), lanes), given, options
            )
            options = ()
            for tensor in tree:
                self._store(tensor)
        self._add(replace(group, bodies=tuple(c.replace(body, rest) for body in group.bodies)), {})

    def _add_stage(self, stage: Stage, given: Given, options: tuple[str, ...], may_copy: bool = True) -> None:
        stage = stage.having(fusion.inline(stage.values, self.inlined))
        if may_copy:
            stage = copies.pad_inputs(stage, given.get("pad", False), self._store)
        original, choices = stage, defaults.for_arithmetic(stage, self.isa, given)
        if may_copy:
            stage = tables.tabulate_functions(stage, self._store) if choices.tabulate else stage
            stage = stage.having(c.rewrite(stage.values, division.by_table))
            if self.isa.divides_floats:
                stage = stage.having(c.rewrite(stage.values, division.by_floats))
            stage = tables.split_tables(stage, self._store)
            stage = transposes.regroup_inputs(stage, self.isa, choices.dot, self._add_copy)
        looped, products = stage, Products(self.isa, choices, stage)
        stage = stage.having(c.rewrite(stage.values, products.recentre))
        if stage.lane.extent > 1:
            stage = self._store_uniform(stage, lambda node: node.op == "reduce" and not is_fixed(node))
        if stage.lane.extent > 1 and self.isa.arch.pointer_bits < 64 and any(map(_divides_by_rows, stage.nodes)):
            exposed = c.rewrite(stage.values, lambda n: division.by_reciprocal(n) if _divides_by_rows(n) else n)
            stage = self._store_uniform(stage.having(exposed), _divides_by_rows)
        widths = [dot.factors[0].dtype for dot in products.dots if dot.factors[0].dtype.bits > 8]
        if may_copy and widths and stage.summed_products and not self.isa.scalar_chunk:
            stage = copies.widen_scalars(stage, widths[0], self._store)
        values = expand_counts(reductions.unroll_by(stage.values, choices.unroll), self.isa, choices.widen_late)
        stage = stage.having(c.rewrite(values, products.group) if products.dots else values)
        if may_copy and self.isa.aligned_memory:
            stage = copies.align_words(stage, self._store)
        self.stages.append(Planned(stage, defaults.for_loops(looped, self.isa, choices, given), original, options))

    def _store_uniform(self, stage: Stage, is_slow: Callable[[Node], bool]) -> Stage:
        """A value that is the same in every lane, and too slow for scalar code, gets vector loops of its own."""
        stored = {}
        for node in stage.nodes:
            if is_uniform(node) and any(map(is_slow, walk([node]))):
                reduced = (index for each in reversed(stage.reductions) for index in each.args[1:])
                axes = tuple(index for index in dict.fromkeys((*stage.outer, *reduced)) if index in node.axes)
                dtype = node.dtype if node.dtype.bits > 16 else I32  # One load then gives a word to splat.
                self._store(tensor := indices.intermediate(f"shared{next(self._serial)}", axes, node, dtype))
                stored[node] = indices.read(tensor, axes)
        return stage.having([c.replace(value, stored) for value in stage.values]) if stored else stage


def _divides_by_rows(node: Node) -> bool:
    """Whether many rows each have a divisor of their own. The 32-bit cores divide a bit at a time."""
    if node.op != "floordiv" or not is_uniform(divisor := node.args[1]) or is_fixed(divisor):
        return False
    return prod(index.extent for index in divisor.axes) >= _MANY_ROWS


@lru_cache(maxsize=256)
def _spelt(definition: Node) -> Node:
    (body,) = c.rewrite([rolled(c.simplify(definition))], hoist_factors)
    return c.rewrite([body], reductions.unpack)[0]


@lru_cache(maxsize=256)
def _prepared(body: Node) -> Node:
    return c.rewrite([narrowed(factor_extremes(reductions.unroll_stencils(body)))], expand_requantize)[0]
