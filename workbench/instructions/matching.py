"""Finds the operands for which an instruction's meaning equals an expression."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from workbench.instructions.entry import Instruction, Operand
from workbench.language import canonical as c
from workbench.language.graph import Node

Binding = dict[Node, Node]

_COMMUTATIVE = {"add", "mul", "and", "or", "xor", "min", "max", "eq"}
_SPLITS_TRIED = 4


def shifts_in(node: Node) -> list[int]:
    """The constant right shift under the clamps or accumulator of `node`: the only immediate that could match."""
    while node.op in ("min", "max", "linear"):
        node = max(node.args, key=lambda arg: arg.op != "opaque") if node.op == "linear" else node.args[0]
    divisor = node.args[1] if node.op == "floordiv" else None
    return [divisor.attr.bit_length() - 1] if divisor and c.is_power_of_two(divisor) else []


@lru_cache(maxsize=1 << 14)
def matches(entry: Instruction, subject: Node) -> list[tuple[int | None, list[Node | None]]]:
    """Each way for `entry` to compute `subject`: its immediate, and a node for each other operand."""
    shifts: Sequence[int | None] = [None]
    if entry.shift:
        shifts = [n for n in shifts_in(subject) if entry.shift.range[0] <= n <= entry.shift.range[1]]
    operands = entry.operands_by_leaf
    matcher = _Matcher(operands)
    return [
        (shift, [binding.get(leaf) for leaf in operands])
        for shift in shifts
        for binding in matcher.match(entry.pattern(shift), subject, {})
    ]


class _Matcher:
    def __init__(self, operands: Mapping[Node, Operand]) -> None:
        self.operands = operands

    def match(self, pattern: Node, subject: Node, binding: Binding) -> Iterator[Binding]:
        if pattern.is_float != subject.is_float:
            return
        if pattern in binding or pattern.op == "const":
            yield from [binding] if binding.get(pattern, pattern) is subject else []
        elif pattern.op == "opaque":
            yield from [binding | {pattern: subject}] if self.operands[pattern].accepts(subject) else []
        elif pattern.op == "linear":
            terms, constant = c.terms_of(pattern)
            yield from self._sum(terms, c.sub(subject, constant), binding)
        elif pattern.op == "mul" and subject.op == "linear" and len(subject.args) == 1 and not subject.attr[1]:
            yield from self._sum([(pattern, 1)], subject, binding)
        elif pattern.op == subject.op and pattern.attr == subject.attr:
            yield from self._all(pattern.args, subject.args, binding)
            if pattern.op in _COMMUTATIVE:
                yield from self._all(pattern.args, subject.args[::-1], binding)
        if pattern.op in ("min", "max") and (limit := pattern.args[1]).op == "const":
            # A clamp that the ranges prove idle is absent from the subject.
            idle = subject.hi <= limit.attr if pattern.op == "min" else subject.lo >= limit.attr
            if idle and not (subject.op == pattern.op and subject.args[1] is limit):
                yield from self.match(pattern.args[0], subject, binding)

    def _is_scalar(self, pattern: Node) -> bool:
        return pattern in self.operands and not self.operands[pattern].is_vector

    def _all(self, patterns: Sequence[Node], subjects: Sequence[Node], binding: Binding) -> Iterator[Binding]:
        if not patterns:
            yield binding
            return
        # From the right: a shift's count then binds before the sum that mentions it again.
        for extended in self.match(patterns[-1], subjects[-1], binding):
            yield from self._all(patterns[:-1], subjects[:-1], extended)

    def _sum(self, terms: c.Terms, subject: Node, binding: Binding) -> Iterator[Binding]:
        for position, (term, scale) in enumerate(terms):
            rest = terms[:position] + terms[position + 1 :]
            if term in binding:
                yield from self._sum(rest, c.linear([(subject, 1), (binding[term], -scale)]), binding)
                return
            if term.op != "opaque":
                for candidate, factor in c.terms_of(subject)[0]:
                    for extended in self.match(term, candidate, binding) if factor == scale else ():
                        yield from self._sum(rest, c.linear([(subject, 1), (candidate, -scale)]), extended)
                if term.op == "mul" and scale == 1 and len(scaled := c.terms_of(subject)[0]) == 1:
                    # A constant factor lives in the subject's coefficient.
                    value, factor = scaled[0]
                    for extended in self._all(
                        sorted(term.args, key=self._is_scalar), (value, c.node_of(factor)), binding
                    ):
                        yield from self._sum(rest, c.linear([(subject, 1), (value, -factor)]), extended)
                return
        for parts in _shares([scale for _, scale in terms], subject):
            yield from self._all([term for term, _ in terms], parts, binding)


def _shares(scales: list[int], subject: Node) -> Iterator[list[Node]]:
    """Ways to share a sum among free variables that the pattern adds or subtracts."""
    terms, constant = c.terms_of(subject)
    if not scales:
        yield from [[]] if not terms and not constant else []
    elif len(scales) == 1:
        yield from [[c.mul(subject, scales[0])]] if abs(scales[0]) == 1 else []
    elif sorted(scales) == [-1, 1]:
        plus = c.linear([term for term in terms if term[1] > 0], max(constant, 0))
        minus = c.sub(plus, subject)
        for a, b in ((plus, minus), (c.sub(plus, constant), c.sub(minus, constant)))[: 1 + bool(constant)]:
            yield [a, b][:: scales[0]]
    elif scales == [1, 1] and len(terms) + bool(constant) > 1:
        for part in [c.linear([term]) for term in terms[:_SPLITS_TRIED]] + ([c.node_of(constant)] if constant else []):
            yield [part, c.sub(subject, part)]
