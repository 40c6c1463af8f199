"""From a workload to stages whose arithmetic is ready for instruction selection."""

from dataclasses import dataclass, replace
from itertools import count

from workbench.compiler import defaults
from workbench.compiler.algebra import copies, fusion, indices, reductions, stencils, views, wide
from workbench.compiler.algebra.counts import expand_counts
from workbench.compiler.algebra.fixed_point import expand_requantize
from workbench.compiler.algebra.fusion import Group
from workbench.compiler.algebra.lanes import is_fixed, is_uniform
from workbench.compiler.algebra.limbs import narrow_sums
from workbench.compiler.algebra.products import Products, candidate_dots
from workbench.compiler.algebra.stage import Stage
from workbench.compiler.choices import Choices
from workbench.errors import ScheduleError
from workbench.instructions.sets import InstructionSet
from workbench.language import canonical as c
from workbench.language.dtypes import I32
from workbench.language.graph import Node, Tensor, computed, walk
from workbench.language.workload import Workload


@dataclass(frozen=True)
class Planned:
    stage: Stage
    choices: Choices  # With every default filled in.
    original: Stage  # Before its sums were unrolled and regrouped.
    views: tuple[str, ...] = ()  # The ways to vectorise it, if it is the stage that the schedule is for.


class Plan:
    """The schedule's loops are those of the stage with the most work. The others follow the default rules."""

    def __init__(self, workload: Workload, isa: InstructionSet, choices: Choices) -> None:
        self.isa = isa
        self.stages: list[Planned] = []
        self.stencil_dims = 0
        self.separation = "no"
        self._serial = count()
        bodies = {tensor: self._prepare(tensor) for tensor in workload.tensors if tensor.body}
        self.fusible = bool(fusion.inlined_tensors(bodies, workload.outputs, fuse=True))
        in_registers = fusion.inlined_tensors(bodies, workload.outputs, choices.fuse)
        self.inlined: dict[Tensor, Node] = {}
        passes = stencils.Passes()
        for tensor, body in bodies.items():
            bodies[tensor] = self._reshape_stencils(tensor, body, passes, choices)
            if tensor in in_registers:
                self.inlined[tensor] = bodies[tensor]
        groups = fusion.stored_groups(bodies, self.inlined)
        main = max(groups, key=lambda group: group.work)
        for group in groups:
            self._add(group, choices if group is main else None, is_main=group is main)

    @property
    def main(self) -> Planned:
        return next(planned for planned in self.stages if planned.views)

    def _prepare(self, tensor: Tensor) -> Node:
        (body,) = c.rewrite([c.simplify(tensor.definition)], expand_requantize)
        return c.rewrite(c.rewrite([body], reductions.unroll_stencils), narrow_sums)[0]

    def _reshape_stencils(self, tensor: Tensor, body: Node, passes: stencils.Passes, choices: Choices) -> Node:
        axes = stencils.stencil_axes(body, tensor.axes)
        self.stencil_dims = max(self.stencil_dims, len(axes))
        direction = choices.separate or defaults.separation(body)
        self.separation = direction if axes else self.separation
        if axes and direction != "no":
            body = passes.separate(body, tensor.axes, axes[-1] if direction == "vertical" else axes[0])
        cascades = choices.cascade and bool(axes)
        for first_pass in passes.tensors.values():
            if first_pass not in self.inlined:
                self.inlined[first_pass] = (
                    stencils.cascade(first_pass.definition, axes[0]) if cascades else first_pass.definition
                )
        return stencils.cascade(body, axes[0]) if cascades else body

    def _store(self, tensor: Tensor) -> None:
        self._add(Group.of(tensor), None, may_copy=tensor.name not in ("padded", "widened"))

    def _in_registers(self, name: str, axes: tuple[Node, ...], body: Node) -> Tensor:
        tensor = computed(f"{name}{next(self._serial)}", axes, body)
        self.inlined[tensor] = body
        return tensor

    def _add(self, group: Group, choices: Choices | None, is_main: bool = False, may_copy: bool = True) -> None:
        flat = replace(group, bodies=tuple(fusion.inline(group.bodies, self.inlined)))
        options = views.views(flat, self.isa.lanes(min(tensor.dtype.bits for tensor in group.tensors)))
        choices = replace(choices or Choices(), vectorise=(choices and choices.vectorise) or options[0])
        if choices.vectorise not in options:
            raise ScheduleError(f"vectorise must be one of {', '.join(map(repr, options))}, not {choices.vectorise!r}.")
        listed = tuple(options) if is_main else ()
        if choices.vectorise == views.ACROSS_REDUCTION:
            self._add_across_reduction(flat, choices, listed)
        else:
            self._add_stage(views.as_stage(group, choices.vectorise, flat), choices, listed, may_copy)

    def _add_across_reduction(self, group: Group, choices: Choices, options: tuple[str, ...]) -> None:
        rest = {}
        for node in views.wide_reductions(group):
            outer = [index for index in group.axes if index in node.axes]
            (partial, *tree), rest[node] = wide.spread_over_lanes(node, outer, self.isa, self._in_registers)
            self._add_stage(views.as_stage(lanes := Group.of(partial), "lane", lanes), choices, options)
            options = ()
            for tensor in tree:
                self._store(tensor)
        self._add(replace(group, bodies=tuple(c.replace(body, rest) for body in group.bodies)), None)

    def _add_stage(self, stage: Stage, choices: Choices, options: tuple[str, ...], may_copy: bool = True) -> None:
        stage = stage.having(fusion.inline(stage.values, self.inlined))
        if may_copy:
            stage = copies.split_tables(copies.pad_inputs(stage, choices.pad, self._store), self._store)
        original, choices = stage, defaults.for_arithmetic(stage, self.isa, choices)
        products = Products(self.isa, choices)
        stage = stage.having(c.rewrite(stage.values, products.recentre))
        if stage.lane.extent > 1:
            stage = self._store_uniform_reductions(stage)
        dots = candidate_dots(self.isa, choices.dot)
        if may_copy and any(dot.factors[0].dtype.bits > 8 for dot in dots) and not self.isa.scalar_chunk:
            stage = copies.widen_scalars(stage, dots[0].factors[0].dtype, self._store)
        values = expand_counts(reductions.unroll_by(stage.values, choices.unroll), self.isa, choices.widen_late)
        stage = stage.having(c.rewrite(values, products.group) if dots else values)
        self.stages.append(Planned(stage, defaults.for_loops(original, self.isa, choices), original, options))

    def _store_uniform_reductions(self, stage: Stage) -> Stage:
        """A reduction that is the same in every lane gets vector loops of its own."""
        stored = {}
        for node in stage.nodes:
            reduces = is_uniform(node) and any(inner.op == "reduce" and not is_fixed(inner) for inner in walk([node]))
            if reduces and node.axes <= set(stage.outer):
                axes = tuple(index for index in stage.outer if index in node.axes)
                dtype = node.dtype if node.dtype.bits > 16 else I32  # One load then gives a word to splat.
                self._store(tensor := computed(f"shared{next(self._serial)}", axes, node, dtype))
                stored[node] = indices.read(tensor, axes)
        return stage.having([c.replace(value, stored) for value in stage.values]) if stored else stage
