"""Covers a weighted sum with instructions that each add one or more of its terms."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import inf
from typing import TYPE_CHECKING

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.lanes import is_fixed, is_uniform
from workbench.compiler.selection.alternatives import is_test
from workbench.compiler.selection.ops import IMPOSSIBLE, Op, cheapest
from workbench.instructions.shapes import Place, Slot, Step
from workbench.language import canonical as c
from workbench.language.dtypes import I32, DType
from workbench.language.graph import Node, const

if TYPE_CHECKING:
    from workbench.compiler.selection.selector import Selector

Term = tuple[Node, int]

_LONGEST_REORDERED = 16
_PARTNERS_TRIED = 3
_ZERO_COST = 0.5  # Of starting an accumulating instruction from a register of zeros.


@dataclass(frozen=True)
class _Move:
    """One instruction, or with no step the term as it is, and the terms that it covers."""

    cost: float
    covers: tuple[int, ...]
    step: Step | None = None
    operands: tuple[Op, ...] = ()


class Sums:
    def __init__(self, selector: Selector) -> None:
        self.select, self.isa = selector, selector.isa
        self._singles: dict[tuple[Term, int, bool], list[_Move]] = {}
        self._doubles: dict[tuple[Term, Term, int], list[_Move]] = {}
        self._started: dict[tuple[Term, int], list[tuple[Step, dict[Place, Node], Slot]]] = {}
        self._alone: dict[tuple[Term, int], float] = {}

    def cover(self, node: Node, bits: int, start: Op | None = None, may_wrap: bool = False) -> Op:
        """`node`, added to `start` if there is one. `may_wrap` says that with that a partial sum could overflow."""
        may_wrap = may_wrap or (bits == 32 and could_wrap(node))
        terms, constant = c.terms_of(node)
        fixed = c.linear((term for term in terms if is_fixed(term[0]) and term[0].roles), constant)
        shared = c.linear(term for term in terms if is_uniform(term[0]) and not (is_fixed(term[0]) and term[0].roles))
        moving = [term for term in terms if not is_uniform(term[0]) and not (is_fixed(term[0]) and term[0].roles)]
        if not self.select.is_ready(fixed):
            moving, fixed = moving + c.terms_of(fixed)[0], const(constant)
        moving = [(c.where(term, scale, 0), 1) if is_test(term) else (term, scale) for term, scale in moving]
        ready = [c.add(fixed, shared)] if fixed.op == "const" else [fixed, shared]
        ready_terms = [(c.hold(part), 1) for part in ready if part is not const(0)]
        forms = [moving, *(_regroupings(moving, bits) if len(moving) > 1 else ())]
        orders = [ready_terms + order for form in forms for order in _orders(form)]
        if len(moving) <= 2 and (expanded := _without_offsets(c.add(fixed, shared), moving)):
            orders.append(expanded)
        return cheapest(*(self._chain(order, node, bits, start, may_wrap) for order in orders))

    def _chain(self, terms: list[Term], node: Node, bits: int, total: Op | None, may_wrap: bool) -> Op:
        whole = None if total else node  # A lone product must not be covered by itself.
        plain = [term for term in terms if not self._continues(term, bits, may_wrap)]
        if total is None and 0 < len(plain) < len(terms):
            if plain[0][1] == 1 and self.select.is_ready(plain[0][0]):
                total = self.select.best(plain.pop(0)[0], bits)
            elif all(term in plain or term[0].op == "dot" for term in terms):  # They spare a dot product its zero.
                total, plain = self._chain(plain, node, bits, None, may_wrap), []
        for term in terms:
            if self._continues(term, bits, may_wrap):
                is_dot = term[0].op == "dot"
                total = self.select.dot(term[0], total) if is_dot else self.select.fold(term[0], bits, total, may_wrap)
        while plain and (total is None or total.cost < inf):
            move = self._best_move(plain, bits, total is not None, whole)
            if move is None:
                return IMPOSSIBLE
            total = self._make(move, node, bits, total)
            plain = [term for position, term in enumerate(plain) if position not in move.covers]
        return total or IMPOSSIBLE

    def _continues(self, term: Term, bits: int, may_wrap: bool) -> bool:
        """Whether it is a loop or a dot product that can start from the sum so far."""
        node, scale = term
        if scale != 1 or self.select.uses[node] > 1 or self.select.is_ready(node):
            return False
        if node.op == "dot":
            dot = node.attr[0]
            return dot.accumulates and dot.entry.result.bits == bits and not (dot.saturates and may_wrap)
        return node.op == "reduce" and node.attr == "add" and node.dtype.bits >= bits

    def _best_move(self, terms: list[Term], bits: int, accumulating: bool, whole: Node | None) -> _Move | None:
        """The move that saves most over adding its terms one by one. It always covers the first term."""
        registers = self.select.registers(bits)

        def price(move: _Move, accumulating: bool) -> float:
            if move.step and move.step.accumulator is not None:
                return move.cost + (0 if accumulating else _ZERO_COST * registers)
            return move.cost + (registers if accumulating else 0)

        def alone(term: Term) -> float:
            if (term, bits) not in self._alone:
                self._alone[term, bits] = min(
                    (price(move, True) for move in self._single(term, bits, whole)), default=1e6
                )
            return self._alone[term, bits]

        options = [(price(move, accumulating), move) for move in self._single(terms[0], bits, whole)]
        for position, term in enumerate(terms[1:_LONGEST_REORDERED], 1):
            moves = self._double(terms[0], term, bits)
            options += [
                (price(move, accumulating) - alone(term), replace(move, covers=(0, position))) for move in moves
            ]
            if position >= _PARTNERS_TRIED and moves:
                break
        for move in self._windows(terms, bits):
            options.append((price(move, accumulating) - sum(alone(terms[k]) for k in move.covers if k), move))
        cost, best = min(options, key=lambda option: option[0], default=(inf, None))
        return best if cost < inf else None

    def _single(self, term: Term, bits: int, whole: Node | None) -> list[_Move]:
        node, scale = term
        if (term, bits, node is whole) not in self._singles:
            steps = self.isa.steps(bits) + (
                self.isa.steps(bits, scale.bit_length() - 1) if scale.bit_count() == 1 else []
            )
            moves = [
                self._move(step, (0,), binding)
                for step in steps
                if len(step.slots) == 1 and (step.accumulator is not None or step.slots[0] != Slot(1, ((0, 0),)))
                for binding in _bindings(step, step.slots[0], term, node is whole)
            ]
            if scale == 1 and node is not whole:
                moves += self._fused(node, bits) if self.select.uses[node] <= 1 else []
                op = self.select.best(node, bits)
                moves.append(_Move(self.select.price(op), (0,), None, (op,)))
            elif scale > 2 and whole is not (own := c.linear([term])) and self.select.uses[c.hold(own)] > 1:
                op = self.select.best(c.hold(own), bits)
                moves.append(_Move(self.select.price(op), (0,), None, (op,)))
            moves = sorted(moves, key=lambda move: move.cost)[::-1]
            best = {move.step is not None and move.step.accumulator is not None: move for move in moves}
            self._singles[term, bits, node is whole] = list(best.values())
        return self._singles[term, bits, node is whole]

    def _fused(self, node: Node, bits: int) -> Iterator[_Move]:
        """The instructions that compute a term and add it."""
        for entry in self.isa.adders(bits, node.op):
            for shift, operands in self.select.operands_for(entry, node, adds=True):
                cost = self.select.entry_cost(entry) + sum(map(self.select.price, operands))
                yield _Move(cost, (0,), Step(entry, shift, 0, ()), operands)

    def _double(self, first: Term, second: Term, bits: int) -> list[_Move]:
        """The cheapest way to add both terms at once with an accumulator, and without one."""
        if (first, second, bits) not in self._doubles:
            best: dict[bool, _Move] = {}
            for step, a, b in self._starts(first, bits):
                for other in _bindings(step, b, second, False):
                    move, adds = self._move(step, (0, 1), a | other), step.accumulator is None
                    # Like taps lie symmetrically, so neighbouring rows seldom want one register in two pairs.
                    move = replace(move, cost=move.cost - 0.01 * (first[1] == second[1]))
                    best[adds] = min(best.get(adds, move), move, key=lambda move: move.cost)
            self._doubles[first, second, bits] = list(best.values())
        return self._doubles[first, second, bits]

    def _windows(self, terms: list[Term], bits: int) -> Iterator[_Move]:
        """The ways to add the first term with two neighbours in its row."""
        steps = [step for step in self.isa.steps(bits) if len(step.slots) == 3]
        if not steps or len(terms) < 3 or self.select.lanes != self.isa.lanes(bits // 2) or not self.select.in_order:
            return
        row = {indices.distance_along_row(terms[0][0], node): k for k, (node, _) in enumerate(terms)}
        for first, step in product((-2, -1, 0), steps):
            covers = tuple(row[first + k] for k in range(3) if first + k in row)
            found = [
                next(_bindings(step, slot, terms[k], False), {}) for slot, k in zip(step.slots, covers, strict=False)
            ]
            if len(found) == 3 and all(found):
                yield self._move(step, covers, dict(ChainMap(*found)))

    def _starts(self, term: Term, bits: int) -> list[tuple[Step, dict[Place, Node], Slot]]:
        """The steps of two slots that `term` can fill one of, each with the slot that is left."""
        if (term, bits) not in self._started:
            self._started[term, bits] = [
                (step, binding, other)
                for step in self.isa.steps(bits)
                if len(step.slots) == 2
                for own, other in (step.slots, step.slots[::-1])[: 1 + (step.slots[0].scale != step.slots[1].scale)]
                for binding in _bindings(step, own, term, False)
            ]
        return self._started[term, bits]

    def _move(self, step: Step, covers: tuple[int, ...], binding: dict[Place, Node]) -> _Move:
        operands = tuple(
            self.select.operand(operand, [binding[position, k] for k in range(operand.count)])
            for position, operand in enumerate(step.entry.operands)
            if (position, 0) in binding
        )
        return _Move(self.select.entry_cost(step.entry) + sum(map(self.select.price, operands)), covers, step, operands)

    def _make(self, move: _Move, node: Node, bits: int, total: Op | None) -> Op:
        step = move.step
        if step and step.accumulator is not None:
            total = total or replace(self.select.best(const(0), bits), cost=_ZERO_COST * self.select.registers(bits))
            return Op("apply", node, bits, total.cost + move.cost, (total, *move.operands), step.entry, step.shift)
        part = Op("apply", node, bits, move.cost, move.operands, step.entry, step.shift) if step else move.operands[0]
        if total is None:
            return replace(part, cost=move.cost) if step else Op("same", node, bits, move.cost, (part,))
        adder = next(
            s.entry
            for s in self.isa.steps(bits)
            if s.accumulator == 0 and s.slots == (Slot(1, ((1, 0),)),) and s.entry.widths[0] == bits
        )
        return Op("apply", node, bits, total.cost + move.cost + self.select.entry_cost(adder), (total, part), adder)


def could_wrap(total: Node) -> bool:
    """Whether adding its terms in some order overflows 32 bits, so that a saturating instruction cannot add them."""

    def reach(node: Node) -> tuple[int, int]:
        if node.op == "reduce" and node.attr == "add":
            lo, hi = reach(node.args[0])
            return lo * node.args[1].extent, hi * node.args[1].extent
        terms, constant = c.terms_of(node)
        parts = [sorted(scale * end for end in reach(term)) for term, scale in terms if term is not node]
        lo, hi = (constant, constant) if node.op == "linear" else (node.lo, node.hi)
        return min(lo, 0) + sum(part[0] for part in parts), max(hi, 0) + sum(part[1] for part in parts)

    return not I32.holds(*reach(total))


def _bindings(step: Step, slot: Slot, term: Term, is_whole: bool) -> Iterator[dict[Place, Node]]:
    """The ways that a term can fill one of an instruction's slots."""
    node, scale = term
    options: list[Sequence[Node]] = []
    if len(slot.factors) == 1:
        options = [[node]] if scale == slot.scale and not is_whole else []
    elif scale % slot.scale == 0:
        factor = const(scale // slot.scale)
        options = [] if is_whole else [[node, factor]]
        for a, b in (node.args, node.args[::-1]) if node.op == "mul" else ():
            if factor.attr == 1 or is_fixed(b) or (is_uniform(b) and factor.attr != -1):
                options.append([a, c.hold(c.mul(b, factor))] if factor.attr != 1 else [a, b])
    for factors in options:
        operands = [step.entry.operands[position] for position, _ in slot.factors]
        if all(o.accepts(f) and (o.is_vector or is_uniform(f)) for o, f in zip(operands, factors, strict=True)):
            yield dict(zip(slot.factors, factors, strict=True))


def _orders(terms: list[Term]) -> list[list[Term]]:
    """Products first, so that they can pair up; and plain terms first, so that a widening add can start the sum."""

    def is_plain(term: Term) -> bool:
        return abs(term[1]) == 1 and term[0].op != "mul"

    products_first = sorted(terms, key=lambda term: (is_plain(term), term[1] < 0))
    plain_first = sorted(terms, key=lambda term: (term[1] < 0, not is_plain(term), -term[0].dtype.bits))
    return (
        [products_first]
        if products_first == plain_first or len(terms) > _LONGEST_REORDERED
        else [plain_first, products_first]
    )


def _without_offsets(rest: Node, terms: list[Term]) -> list[Term] | None:
    """Multiplies factors whose offsets make them wider as they are. What the offsets add may not change in a loop."""
    products = []
    for term, scale in terms:
        if term.op != "mul":
            return None
        (a, p), (b, q) = map(indices.split_constant, term.args)
        if max(a.dtype.bits, b.dtype.bits) >= max(factor.dtype.bits for factor in term.args):
            return None
        products.append((c.mul(a, b), scale))
        rest = c.linear([(rest, 1), (a, scale * q), (b, scale * p)], scale * p * q)
    return [(c.hold(rest), 1), *products] if products and all(term.op == "mul" for term, _ in products) else None


def _regroupings(terms: list[Term], bits: int) -> Iterator[list[Term]]:
    by_scale: dict[int, list[Term]] = defaultdict(list)
    for node, scale in terms:
        by_scale[abs(scale)].append((node, 1 if scale > 0 else -1))
    if any(scale > 1 and len(alike) > 1 for scale, alike in by_scale.items()):  # Add first, and multiply once.
        yield [
            term
            for scale, alike in by_scale.items()
            for term in (
                [(c.hold(c.linear(alike)), scale)] if scale > 1 < len(alike) else [(n, s * scale) for n, s in alike]
            )
        ]
    if bits > 8:  # Add in narrower lanes for as long as the sum fits them.
        halves = (DType("uint", bits // 2), DType("int", bits // 2))
        chunks: list[list[Term]] = [[]]
        rest, lo, hi = [], 0, 0
        for node, scale in terms:
            low, high = sorted((node.lo * scale, node.hi * scale))
            if node.op == "reduce" or not any(half.holds(low, high) for half in halves):
                rest.append((node, scale))
                continue
            if not any(half.holds(lo + low, hi + high) for half in halves):
                chunks, lo, hi = [*chunks, []], 0, 0
            chunks[-1].append((node, scale))
            lo, hi = lo + low, hi + high
        if max(map(len, chunks)) > 1 and (rest or len(chunks) > 1):
            yield rest + [(c.hold(c.linear(chunk)), 1) if len(chunk) > 1 else chunk[0] for chunk in chunks if chunk]
