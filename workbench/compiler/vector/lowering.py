"""From selected operations to the registers that hold them, block by block."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from workbench.compiler.algebra import indices
from workbench.compiler.selection.ops import Op
from workbench.compiler.vector.blocks import Block
from workbench.compiler.vector.context import Context
from workbench.compiler.vector.gathers import gather
from workbench.compiler.vector.layout import Layout, Pick, picks_from
from workbench.compiler.vector.scalarising import lane_by_lane
from workbench.compiler.vector.uniforms import Uniforms
from workbench.compiler.vector.values import Fold, Value
from workbench.errors import ScheduleError
from workbench.language import canonical as c
from workbench.language.dtypes import DType
from workbench.language.graph import axis, const, make, walk
from workbench.language.oracle import tabulate

Registers = list[Value]


class Lowering:
    """Each kind of operation is lowered by the method of its name."""

    def __init__(self, context: Context, uniforms: Uniforms) -> None:
        self.context, self.uniforms = context, uniforms
        self.values, self.isa, self.storage = context.values, context.isa, context.storage
        self._known: dict[tuple[Op, Block], Registers] = {}
        self._layout = cache(partial(Layout, self.isa))
        self._undefined = self.values.undefined(self.isa.vector_bytes)

    def registers(self, op: Op, block: Block) -> Registers:
        """Those that hold no live lane are undefined, so nothing computes them."""
        if (made := self._known.get((op, block))) is None:
            layout = self._layout(block.lanes, op.bits, block.pitch)
            made = getattr(self, f"_{op.kind}")(op, layout, block)
            if len(block.live) < block.lanes:
                used = set(layout.locate(np.arange(len(block.live)))[0].tolist())
                made = [value if k in used else self._undefined for k, value in enumerate(made)]
            self._known[op, block] = made
        return made

    def _impossible(self, op: Op, layout: Layout, block: Block) -> Registers:
        raise ScheduleError("No instructions cover this form of the kernel.")

    def _same(self, op: Op, layout: Layout, block: Block) -> Registers:
        return self.registers(op.args[0], block)

    def _splat(self, op: Op, layout: Layout, block: Block) -> Registers:
        return [self.uniforms.splat([arg.node for arg in op.args] or [op.node], op.bits)] * layout.registers

    def _packed(self, op: Op, layout: Layout, block: Block) -> Registers:
        whole = self.context.packer.registers(op.node, layout, block)
        return [self.values.in_halves(value) for value in whole] if self.context.choices.split_loads else whole

    def _index(self, op: Op, layout: Layout, block: Block) -> Registers:
        dtype, size = DType("uint", op.bits), self.isa.vector_bytes
        lane = axis("lane", block.lanes)
        here = c.substitute(op.node, {block.axis: c.add(block.start, lane)})
        steps = np.maximum(layout.contents(), 0).tolist()
        if here.axes <= {lane}:
            table = tabulate(here, [lane], dtype=np.int64).astype(dtype.numpy)
            return [self.values.make("constant", size, attr=table[lanes].tobytes()) for lanes in steps]
        if op.node is block.axis:
            return [self.values.make("ramp", size, attr=(op.bits, tuple(lanes)), place=block.start) for lanes in steps]
        return self._gather(
            replace(op, node=make("read", (block.axis,), indices.table(op.node, block.axis, dtype))), layout, block
        )

    def _apply(self, op: Op, layout: Layout, block: Block) -> Registers:
        entry, size = op.entry, self.isa.vector_bytes
        assert entry
        operands = [self._operand(arg, block) for arg in op.args]
        if entry.accumulates and self.context.choices.reload_sums and (start := _packed_start(op)):
            whole = self.context.packer.registers(start.node, layout, block)
            operands[0] = [self.values.in_halves(value, user=(op, block.offset)) for value in whole]

        def run(args: Sequence[Value], result_size: int) -> Value:
            if not all(arg.is_defined for arg in args):
                return self.values.undefined(result_size)
            return self.values.make("apply", result_size, args, (entry, op.shift))

        if entry.widths[0] == entry.widths[1]:
            return [run([operand[k % len(operand)] for operand in operands], size) for k in range(layout.registers)]
        narrow, wide = (self._layout(block.lanes, bits) for bits in entry.widths)
        result = [self._undefined] * max(2, wide.registers)
        for k in range(narrow.registers):
            halves = narrow.halves(k)
            # For each operand: what both instances get, or what each gets.
            sides = [
                [operand[half] if half < len(operand) else self._undefined for half in halves]
                if arg.bits == wide.bits and arg.kind != "scalar"
                else [operand[k % len(operand)]]
                for arg, operand in zip(op.args, operands, strict=True)
            ]
            if entry.paired:
                made = run(
                    [self.values.join(*side) if len(side) == 2 else side[0] for side in sides],
                    size * op.bits // narrow.bits,
                )
                parts = [self.values.part(made, 0), self.values.part(made, 1)]
            else:
                parts = [
                    run(
                        [side[h] if len(side) == 2 else self._half(side[0], h) for side in sides],
                        size * op.bits // wide.bits,
                    )
                    for h in (0, 1)
                ]
                made = self._merged(*parts) if op.bits == narrow.bits else self.values.join(*parts)
            if op.bits == narrow.bits:
                result[k] = made
            else:
                result[halves[0]], result[halves[1]] = parts
        return result[: layout.registers]

    def _merged(self, low: Value, high: Value) -> Value:
        """The instruction that narrows into a register's high half also takes its low half, and so waits for that."""
        if low.is_defined and high.is_defined:
            return self.values.make("apply", 2 * high.size, [*high.args, low], high.attr)
        return self.values.join(low, high)

    def _half(self, value: Value, which: int) -> Value:
        halves = self.context.choices.split_loads or not self.isa.multiplies_by_lane
        if value.kind == "load" and halves and value.attr[1] == value.size:
            buffer, count, unit = value.attr  # An extension can then take its operand straight from memory.
            return self.values.make(
                "load", count // 2, attr=(buffer, count // 2, unit), place=c.add(value.node, which * count // 2)
            )
        if value.kind == "shuffle" and self.isa.multiplies_by_lane and len(set(value.attr[1])) == 1:
            bits, lanes = value.attr  # In this form a 32-bit core, too, multiplies by the lane.
            return self.values.permuted(value.args, lanes[: len(lanes) // 2], bits)
        return self.values.part(value, which)

    def _operand(self, op: Op, block: Block) -> Registers:
        if op.kind == "scalar":
            return [self.uniforms.scalar(op.node, op.bits)]
        if op.kind != "pair":
            return self.registers(op, block)
        low, high = self.registers(op.args[0], block), self.registers(op.args[-1], block)
        if len(op.args) == 3 and (live := len(block.live)) % 2:  # The last lane's middle is in the lane after it.
            picks: list[Pick] = [*((low[0], k) for k in range(live)), (self.registers(op.args[1], block)[0], live - 1)]
            low = [self.values.shuffle(picks + [None] * (block.lanes - len(picks)), op.bits)]
        return [self.values.join(*both) for both in zip(low, high, strict=True)]

    def _zip(self, op: Op, layout: Layout, block: Block) -> Registers:
        narrow = replace(layout, bits=op.bits // 2)
        sides = [self.registers(arg, block) for arg in op.args]
        made = []
        for lanes in layout.contents():
            numbers, positions = narrow.locate(np.maximum(lanes, 0))
            pairs = zip(*(picks_from(side.__getitem__, numbers, positions) for side in sides), strict=True)
            picks = [
                pick if lane >= 0 else None for lane, both in zip(lanes.tolist(), pairs, strict=True) for pick in both
            ]
            made.append(self.values.shuffle(picks, narrow.bits))
        return made

    def _lookup(self, op: Op, layout: Layout, block: Block) -> Registers:
        table = (self.storage.home(op.node.attr), op.node.attr.size)
        return [self.values.make("lookup", value.size, [value], table) for value in self.registers(op.args[0], block)]

    def _carry(self, op: Op, layout: Layout, block: Block) -> Registers:
        along = op.node.args[1]
        return [
            self.values.make("carry", self.isa.vector_bytes, attr=(op.node, block, k), place=along)
            for k in range(layout.registers)
        ]

    def _fold(self, op: Op, layout: Layout, block: Block) -> Registers:
        along = op.node.args[1]
        everything = zip(*(self.registers(arg, block) for arg in op.args), strict=True)
        live = {k: registers for k, registers in enumerate(everything) if registers[1].is_defined}
        starts, carries, nexts = zip(*live.values(), strict=True)
        # With its last iteration outside, the loop can load ahead, and what follows can overlap its end.
        peeled = (
            self.context.pipelines
            and along.extent > 2
            and all(v.kind not in ("fold", "scalarise") for v in walk(nexts))
        )
        iterations = range(along.lo, along.hi + 1 - peeled)
        fold = self.values.make("fold", 0, (*starts, *nexts), Fold(carries, iterations), along)
        results = [self.values.make("result", self.isa.vector_bytes, [fold], k) for k in range(len(live))]
        if peeled:
            last = self.values.substituted(nexts, {along: const(along.hi)}, dict(zip(carries, results, strict=True)))
            results = [last[value] for value in nexts]
        found = dict(zip(live, results, strict=True))
        return [found.get(k, self._undefined) for k in range(layout.registers)]

    def _gather(self, op: Op, layout: Layout, block: Block) -> Registers:
        return gather(self.context, op.node, layout, block, partial(self.registers, op.args[0]) if op.args else None)

    def _scalarise(self, op: Op, layout: Layout, block: Block) -> Registers:
        operands = {arg.node: self.registers(arg, block) for arg in op.args}
        return lane_by_lane(self.values, op.node, operands, layout, block, "no vector instruction computes it")


def _packed_start(op: Op) -> Op | None:
    start = op.args[0]
    while start.kind == "same":
        start = start.args[0]
    return start if start.kind == "packed" else None
