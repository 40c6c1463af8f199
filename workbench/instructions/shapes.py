"""What an entry is good for, read from its meaning: a conversion, a step of a sum, a dot product, or a pattern."""

from dataclasses import dataclass

from workbench.instructions import meanings
from workbench.instructions.entry import Instruction, Operand
from workbench.language.canonical import terms_of, without_clamps

Place = tuple[int, int]  # An operand's position, and one of its values.


@dataclass(frozen=True)
class Slot:
    """One term that an instruction adds: `scale` times one value, or times the product of two."""

    scale: int
    factors: tuple[Place, ...]


@dataclass(frozen=True, eq=False)
class Step:
    """An instruction that adds terms, to its `accumulator` operand if it has one."""

    entry: Instruction
    shift: int | None
    accumulator: int | None
    slots: tuple[Slot, ...]


@dataclass(frozen=True, eq=False)
class Dot:
    """An instruction that multiplies the members of two operands' lanes and adds the products."""

    entry: Instruction
    saturates: bool

    @property
    def accumulates(self) -> bool:
        return self.entry.accumulates

    @property
    def factors(self) -> tuple[Operand, ...]:
        first, *second = self.entry.operands[self.accumulates :]
        return first, second[0] if second else Operand(first.dtype, "scalar", first.members, bounds=(1, 1))

    @property
    def only_adds(self) -> bool:
        """Whether its second factors are all one, and so no operand."""
        return len(self.entry.operands) == 1 + self.accumulates

    @property
    def members(self) -> int:
        return self.factors[0].members


def has_groups(entry: Instruction) -> bool:
    return any(operand.form == "vector" and operand.members > 1 for operand in entry.operands)


def is_conversion(entry: Instruction) -> bool:
    """Whether it can change a value's width and nothing else."""
    return not entry.shift and without_clamps(entry.pattern()).op == "opaque"


def is_matrix(entry: Instruction) -> bool:
    return entry.meaning is meanings.two_dots


def as_step(entry: Instruction, shift: int | None = None) -> Step | None:
    places = {leaf: (i, k) for i, leaves in enumerate(entry.variables) for k, leaf in enumerate(leaves)}
    pattern = entry.pattern(shift)
    if pattern.is_float or pattern.op not in ("linear", "mul"):
        return None
    slots = []
    for term, scale in terms_of(pattern)[0]:
        factors = term.args if term.op == "mul" else (term,)
        if not all(factor in places for factor in factors):
            return None
        slots.append(Slot(scale, tuple(sorted(places[factor] for factor in factors))))
    slots.sort(key=lambda slot: slot.factors)
    first = entry.operands[0]
    if slots[0] == Slot(1, ((0, 0),)) and first.wraps and first.dtype.bits == entry.result.bits and len(slots) > 1:
        return Step(entry, shift, 0, tuple(slots[1:]))
    return Step(entry, shift, None, tuple(slots))


def added_operation(entry: Instruction) -> str | None:
    """The operation whose result it adds to its first operand, if that is no product."""
    terms, _ = terms_of(entry.sample)
    others = [term.op for term, scale in terms if (term, scale) != (entry.variables[0][0], 1)]
    return others[0] if len(terms) == 2 == 2 * len(others) and others[0] not in ("mul", "opaque") else None


def as_dot(entry: Instruction) -> Dot | None:
    if not has_groups(entry) or is_matrix(entry):
        return None
    pattern = entry.pattern()
    terms = {frozenset(term.args or [term]) for term, _ in terms_of(without_clamps(pattern))[0]}
    if not terms >= set(map(frozenset, zip(*entry.variables[entry.accumulates :], strict=True))):
        return None
    return Dot(entry, without_clamps(pattern) is not pattern)
