"""For each node and lane width, the cheapest way to compute it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import count, islice
from math import inf
from typing import NamedTuple

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.lanes import ANYTHING, is_fixed, is_uniform, lane_axis
from workbench.compiler.algebra.limbs import in_limbs
from workbench.compiler.algebra.reductions import identity
from workbench.compiler.selection.alternatives import alternatives
from workbench.compiler.selection.ops import IMPOSSIBLE, Op, cheapest
from workbench.compiler.selection.ready import ready_kind
from workbench.compiler.selection.sums import Sums, could_wrap
from workbench.instructions.entry import Instruction, Operand, scalar
from workbench.instructions.matching import matches
from workbench.instructions.sets import InstructionSet
from workbench.language import canonical as c
from workbench.language.dtypes import DType
from workbench.language.graph import Node, const, make, walk

_REGISTER_COST = 0.05  # Of a ready-made value, so that a form which needs fewer of them wins a tie.
_SPLAT_COST = 4  # In those, for a scalar that the loop must load.
_PAIRING_COST = 0.3  # Two vectors may have to move into neighbouring registers.
_LATE_COST = 1e-6  # Of computing the longer operand last, while the other takes a register.
_FORMS_COMPARED = 2
_SCALAR_COST = 6  # For each lane of an operation that no instruction does.

_WRAPS = {"linear", "reduce", "hold", "cast"}  # Right in the low bits of any lane, so wider ones gain nothing.
_NARROWS = {"floordiv", "shr", "min", "max", "abs", "where", "lt", "le", "eq", "round", "mod", "popcount"}


class Setting(NamedTuple):
    """What selection needs to know of a schedule."""

    lanes: int  # Elements in a block,
    tile: int  # and in one step of the vector loop.
    multiply_cost: int
    shift_cost: int
    in_order: bool  # Whether neighbouring lanes hold neighbouring elements.


class Selector:
    def __init__(self, isa: InstructionSet, setting: Setting, roots: Sequence[Node]) -> None:
        self.isa, self.lanes, self.in_order = isa, setting.lanes, setting.in_order
        self.weights = {
            "pipe": 1,
            "multiply": 0.4 * setting.multiply_cost - 0.2,
            "shift": 0.6 * setting.shift_cost + 0.1,
        }
        self.uses = c.use_counts(roots)
        self.uses.update(_shared_multiples(roots))
        self._ready_kind = cache(partial(ready_kind, tile=setting.tile))
        self._repeated: set[Node] = set()
        self._seen: set[Node] = set()  # In other forms,
        self._final: set[Node] = set()  # and not to be rewritten again.
        self.sums = Sums(self)
        self._folds = count()  # One reduction may be computed at two widths, each with its own accumulators.
        self._costs: dict[Instruction, float] = {}
        self._known: dict[tuple[object, ...], Op] = {}

    # Costs are in instructions for one block.

    def registers(self, bits: int) -> int:
        return max(1, self.lanes * bits // (8 * self.isa.vector_bytes))

    def entry_cost(self, entry: Instruction) -> float:
        if entry not in self._costs:
            weighted = sum(self.weights.get(resource, 0) * amount for resource, amount in entry.uses.items())
            self._costs[entry] = weighted * self.registers(entry.widths[not entry.paired])
        return self._costs[entry]

    def price(self, op: Op) -> float:
        """What one user of `op` pays."""
        return op.cost / (self.uses[op.node] or 1)

    # Widths

    def best(self, node: Node, bits: int) -> Op:
        """`node` modulo 2**bits. Where no instructions can do it, scalar code does."""
        key = ("best", node, bits)
        if key not in self._known:
            self._known[key] = IMPOSSIBLE  # An alternative must not lead back to the node itself.
            op = self._vectorised(node, bits)
            self._known[key] = op if op.cost < inf or bits > 32 else self._scalarised(node, bits)
        return self._known[key]

    def stored(self, node: Node, bits: int) -> Op:
        op = self.best(node, bits)
        return op if op.cost < inf else self._scalarised(node, bits)

    def _vectorised(self, node: Node, bits: int) -> Op:
        if bits not in self.isa.widths:
            return IMPOSSIBLE
        if self.is_ready(node) or node.is_float:
            return self._direct(node, bits)
        is_shared = self.uses[node] > 1 or node in self._repeated
        if is_shared and node.op != "read":  # Computed once, in lanes that hold it, and converted.
            own = node.dtype.bits
            home = self._at_width(node, own)
            while home.cost < inf and home.bits != bits:
                home = self._converted(home, node, home.bits * 2 if home.bits < bits else home.bits // 2)
            if home.cost < inf:
                return home
        return self._at_width(node, bits)

    def _at_width(self, node: Node, bits: int) -> Op:
        direct = self._widened(node, bits)
        wraps_well = (node.op in _WRAPS or node.op == "read") and direct.cost < inf and bits > 8
        snug = direct.cost < inf and all(arg.dtype.bits <= bits for arg in node.args) and bits > 8
        return direct if (wraps_well or snug) and not _adds_dots(node) else cheapest(direct, self._narrowed(node, bits))

    def _widened(self, node: Node, bits: int) -> Op:
        if node.dtype.bits >= bits:
            return self._direct(node, bits)
        narrow = (
            self.best(node, bits // 2)
            if node.dtype.bits == bits // 2 and self.uses[node] <= 1 and node.op in _NARROWS
            else self._widened(node, bits // 2)
        )
        return cheapest(self._direct(node, bits), self._converted(narrow, node, bits))

    def _narrowed(self, node: Node, bits: int) -> Op:
        needed = max(arg.dtype.bits for arg in (node, *node.args))
        if 2 * bits > min(max(32, needed), self.isa.widths[-1]):
            return IMPOSSIBLE
        wide = self._direct(node, 2 * bits)
        if wide.cost == inf or (node.op not in _WRAPS and needed > 2 * bits):
            wide = cheapest(wide, self._narrowed(node, 2 * bits))
        return self._converted(wide, node, bits)

    def _converted(self, op: Op, node: Node, bits: int) -> Op:
        def serves(entry: Instruction) -> bool:
            return entry.operands[0].accepts(node) and (entry.pattern().op == "opaque" or node.fits(entry.result))

        if op.cost == inf:
            return IMPOSSIBLE
        entries = filter(serves, self.isa.converters(op.bits, bits))
        return cheapest(*(Op("apply", node, bits, op.cost + self.entry_cost(entry), (op,), entry) for entry in entries))

    def _direct(self, node: Node, bits: int) -> Op:
        key = ("direct", node, bits)
        if key not in self._known:
            self._known[key] = IMPOSSIBLE
            self._known[key] = (
                cheapest(*self._candidates(node, bits)) if bits == 32 or not node.is_float else IMPOSSIBLE
            )
        return self._known[key]

    # Candidates

    def is_ready(self, node: Node) -> bool:
        return self._ready_kind(node) is not None

    def _candidates(self, node: Node, bits: int) -> Iterator[Op]:
        if kind := self._ready_kind(node):
            held = (1 if is_fixed(node) else _SPLAT_COST) if kind == "splat" else self.registers(bits)
            copied = kind == "splat" and bits == 8 and self.isa.multiplies_by_lane and not is_fixed(node)
            yield Op(kind, node, bits, _REGISTER_COST * held + copied)  # No multiply picks a byte by its lane.
            return
        match node.op:
            case "hold":
                yield self._same(node, self.best(node.args[0], bits))
            case "cast":
                yield self._same(node, self.best(node.args[0], bits)) if bits <= node.attr.bits else IMPOSSIBLE
            case "opaque":
                yield Op("carry", node, bits) if bits == node.attr[1].bits else IMPOSSIBLE
            case "read" | "at":
                yield self._gather(node, [node], bits)
            case "group":
                yield self._group(node) if bits == node.attr.bits * len(node.args) else IMPOSSIBLE
            case "dot":
                yield self.dot(node, None) if bits == node.attr[0].entry.result.bits else IMPOSSIBLE
            case "pieces":
                entry = self.isa.within_lanes(*node.attr[:2])
                if entry and bits == node.attr[2]:
                    source = self.best(node.args[0], bits)
                    yield Op(
                        "apply",
                        node,
                        bits,
                        self.price(source) + entry.uses["pipe"] * self.registers(bits),
                        (source,),
                        entry,
                    )
            case "reduce":
                yield self.fold(node, bits, None)
            case "linear" | "mul" if not node.is_float:
                yield self.sums.cover(node, bits)
            case _:
                yield self._by_pattern(node, bits)

    def _by_pattern(self, node: Node, bits: int) -> Op:
        """The cheapest of the instructions that match, and of the first few other forms that can be done."""
        best = cheapest(*self._matched(node, bits))
        snug = best.cost < inf and all(arg.dtype.bits <= bits for arg in node.args)
        others = alternatives(node, bits, snug) if node not in self._final else ()
        forms = (self._in_form(node, form, bits) for form in others if form is not node)
        best = cheapest(best, *islice((op for op in forms if op.cost < inf), _FORMS_COMPARED))
        narrow = in_limbs(node) if best.cost == inf and bits == 32 else None
        return self._in_form(node, narrow, bits) if narrow else best

    def _in_form(self, node: Node, form: Node, bits: int) -> Op:
        fresh = [inner for inner in walk([form], lambda inner: inner not in self.uses) if inner not in self.uses]
        if c.is_shift(node):  # Its forms suit one instruction each, and forms of those would only breed.
            self._final.update(inner for inner in fresh if c.is_shift(inner) and inner not in self._seen)
        self._seen.update(fresh)
        self._count_uses(fresh)
        return self._same(node, self._vectorised(form, bits))

    def _count_uses(self, fresh: Sequence[Node]) -> None:
        """Notes what a new form holds and uses twice. That is computed once, but gets no discount over other forms."""
        uses = Counter(arg for node in fresh for arg in node.args if arg.op == "hold")
        self._repeated.update(arg for arg in uses if uses[arg] > 1)
        # One with a range of its own belongs to this form alone.
        self.uses.update({arg: count for arg, count in uses.items() if count > 1 and arg.attr and arg not in self.uses})

    def _same(self, node: Node, op: Op) -> Op:
        return Op("same", node, op.bits, self.price(op), (op,))

    def _matched(self, node: Node, bits: int) -> Iterator[Op]:
        for entry in self.isa.patterns(node, bits):
            for shift, args in self.operands_for(entry, node):
                late = _LATE_COST * (args[0].cost < args[-1].cost)
                yield Op(
                    "apply", node, bits, self.entry_cost(entry) + sum(map(self.price, args)) + late, args, entry, shift
                )

    def operands_for(
        self, entry: Instruction, node: Node, adds: bool = False
    ) -> Iterator[tuple[int | None, tuple[Op, ...]]]:
        """Each immediate and operands with which `entry` computes `node`, or `adds` it to its first operand."""
        for shift, bound in matches(entry, c.add(entry.variables[0][0], node) if adds else node):
            given = [(operand, value) for operand, value in zip(entry.operands, bound, strict=True) if value][adds:]
            if node not in bound and all(operand.is_vector or is_uniform(value) for operand, value in given):
                yield shift, tuple(self.operand(operand, [value]) for operand, value in given)

    def operand(self, operand: Operand, values: Sequence[Node]) -> Op:
        if operand.form == "vector":
            return self.best(values[0], operand.lane_bits)
        key = (operand.form, operand.dtype.bits, *values)
        return self._known.get(key) or self._known.setdefault(key, self._gathered_operand(operand, values))

    def _gathered_operand(self, operand: Operand, values: Sequence[Node]) -> Op:
        if operand.form == "scalar":  # The register holds the values over and over.
            copies = 32 // operand.lane_bits
            word = make("group", tuple(values) * copies, operand.dtype) if operand.dtype.bits < 32 else values[0]
            return Op("scalar", word, 32, 0.0 if is_fixed(word) else _REGISTER_COST * _SPLAT_COST)
        ops = tuple(self.best(value, operand.lane_bits) for value in values)
        cost = _PAIRING_COST + self.price(ops[0]) + self.price(ops[-1])
        return Op("pair", make("group", tuple(values), operand.dtype), operand.lane_bits, cost, ops)

    def dot(self, node: Node, start: Op | None) -> Op:
        dot = node.attr[0]
        bits = dot.entry.result.bits
        args = [start or self.best(const(0), bits)] if dot.accumulates else []
        args.append(self.best(node.args[0], bits))
        second = dot.factors[1]
        if dot.only_adds:
            pass
        elif second.form == "vector":
            args.append(self.best(node.args[1], bits))
        elif second.form == "scalar":
            args.append(self.operand(scalar(DType("uint", second.lane_bits)), [node.args[1]]))
        else:
            args.append(Op("splat", node, bits, 0.0, tuple(Op("scalar", row, bits) for row in node.args[1:])))
        entry = dot.entry
        if dot.accumulates and start is None:
            plain = next((d.entry for d in self.isa.dots if d.factors == dot.factors and not d.accumulates), None)
            entry, args = (plain, args[1:]) if plain else (entry, args)
        paid = sum(op.cost if op is start else self.price(op) for op in args)
        return Op("apply", node, bits, self.entry_cost(entry) + paid, tuple(args), entry)

    def fold(self, node: Node, bits: int, start: Op | None, may_wrap: bool = False) -> Op:
        """`may_wrap` says that with `start` the sum could overflow on its way."""
        body, along = node.args
        exact = next((t for t in (DType("uint", bits), DType("int", bits)) if node.fits(t)), node.dtype)
        lane = lane_axis(node)
        assert lane
        so_far = make("opaque", (lane, along), ((node, next(self._folds)), exact.resized(bits), node.lo, node.hi))
        carry = Op("carry", so_far, bits)
        if node.attr == "add" and not node.is_float:
            following = self.sums.cover(c.linear([(body, 1)]), bits, carry, may_wrap or could_wrap(node))
        elif exact.bits == bits:
            following = self.best(c.combine(node.attr, [so_far, *_links(body, node.attr)]), bits)
        else:
            return IMPOSSIBLE
        start = start or self.best(identity(node.attr, node), bits)
        return Op("fold", node, bits, start.cost + following.cost * along.extent, (start, carry, following))

    def _gather(self, node: Node, members: Sequence[Node], bits: int) -> Op:
        """Reads of one row, in memory or in registers, with `members` side by side in each lane."""
        first, width = next(member for member in members if member is not ANYTHING), bits // len(members)
        if first.op == "at":
            body = self.best(first.args[0], width)
            moves = self.registers(bits) * (0.5 if self.isa.deals_lanes else 1) * (first.args[-1].op != "axis")
            return Op("gather", node, bits, self.price(body) + moves, (body,))
        if width != first.attr.dtype.bits:
            return IMPOSSIBLE
        if indices.is_plain_read(first):
            return Op("gather", node, bits, 0.25 * self.registers(bits))
        if width > 8 or len(members) > 1:
            return IMPOSSIBLE
        index = self.best(first.args[0], 8)
        return Op("lookup", node, 8, self.price(index) + first.attr.size / 32, (index,))

    def _group(self, node: Node) -> Op:
        members, dtype = node.args, node.attr
        bits = dtype.bits * len(members)
        rows = {indices.row_of(member) for member in members if member is not ANYTHING}
        if len(rows) == 1 and None not in rows and (op := self._gather(node, members, bits)).cost < inf:
            return op
        if len(members) == 2:
            halves = [self.best(member, dtype.bits) if member is not ANYTHING else None for member in members]
        else:
            parts = (members[: len(members) // 2], members[len(members) // 2 :])
            halves = [
                self.best(make("group", part, dtype), bits // 2) if set(part) != {ANYTHING} else None for part in parts
            ]
        low, high = halves[0] or halves[1], halves[1] or halves[0]
        assert low and high
        zipped = Op("zip", node, bits, self.registers(bits) + self.price(low) + self.price(high), (low, high))
        return cheapest(zipped, *self._on_all_members(node, bits))

    def _on_all_members(self, node: Node, bits: int) -> Iterator[Op]:
        """The ways for one instruction to compute every member of a group, from groups of their operands."""
        width = node.attr.bits
        members = [member.args[0] if member.op == "hold" else member for member in node.args]
        for entry in self.isa.patterns(members[0], width):
            if entry.widths != (width, width) or any(operand.form != "vector" for operand in entry.operands):
                continue
            found = [[bound for _, bound in matches(entry, member) if member not in bound] for member in members]
            if all(found) and all(all(own[0]) for own in found):
                # Whichever way round each member was written, like operands must end up side by side.
                sides = zip(*(min(own, key=_kinds) for own in found), strict=True)
                args = tuple(self.best(make("group", side, node.attr), bits) for side in sides)
                cost = entry.uses["pipe"] * self.registers(bits) + sum(map(self.price, args))
                yield Op("apply", node, bits, cost, args, entry)

    def _scalarised(self, node: Node, bits: int) -> Op:
        """Scalar code for `node` and for whatever under it is too wide for a lane."""

        def stays_scalar(inner: Node) -> bool:
            too_wide = inner.dtype.bits > 32 or inner.op == "axis" or not inner.axes <= node.axes
            # A node that is being selected has no vector form to offer yet.
            return inner is node or too_wide or is_uniform(inner) or self.best(inner, inner.dtype.bits).cost == inf

        def is_value(inner: Node) -> bool:
            return stays_scalar(inner) and inner.op != "at" and not indices.is_plain_read(inner)

        parts = [inner for inner in walk([node], is_value) if not stays_scalar(inner)]
        args = tuple(self._same(part, self.best(part, part.dtype.bits)) for part in parts)
        return Op("scalarise", node, bits, _SCALAR_COST * self.lanes + sum(arg.cost for arg in args), args)


def _shared_multiples(roots: Sequence[Node]) -> dict[Node, int]:
    """The scaled terms that several sums hold, which could be multiplied once, and how many sums hold each."""
    sums = (node for node in walk(roots, lambda node: node.op != "read") if node.op == "linear" and len(node.args) > 1)
    counts = Counter(term for node in sums for term in c.terms_of(node)[0] if term[1] > 2 and term[0].roles)
    return {c.hold(c.linear([term])): count for term, count in counts.items() if count > 1}


def _adds_dots(node: Node) -> bool:
    """Whether it is a sum of dot products, which accumulate in lanes that may be wider than it needs."""
    return node.op == "dot" or (node.op in ("linear", "reduce") and any(map(_adds_dots, node.args)))


def _kinds(operands: Sequence[Node | None]) -> list[int]:
    return [node.form for node in operands if node]


def _links(node: Node, op: str) -> list[Node]:
    """The terms of a run of one operation, so that each can be joined to the accumulator in turn."""
    return [term for arg in node.args for term in _links(arg, op)] if node.op == op and node.is_float else [node]
