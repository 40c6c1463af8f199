"""One row of an instruction table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from workbench.language.canonical import simplify, without_clamps
from workbench.language.dtypes import U8, DType
from workbench.language.expression import Expr, as_expr
from workbench.language.graph import Node, make


@dataclass(frozen=True)
class Operand:
    dtype: DType
    form: str = "vector"  # Or "pair" of vectors, "window", "scalar", "scalar pair" or "immediate".
    members: int = 1  # Values side by side in one lane.
    bounds: tuple[int, int] | None = None  # The values for which the meaning holds, if not all of the dtype's.
    wraps: bool = False  # Only the low bits count, so a value need not fit.

    @cached_property
    def lane_bits(self) -> int:
        return self.dtype.bits * self.members

    @cached_property
    def is_vector(self) -> bool:
        return self.form in ("vector", "pair", "window")

    @cached_property
    def count(self) -> int:
        """How many values the meaning receives for it."""
        return self.members * {"pair": 2, "scalar pair": 2, "window": 3}.get(self.form, 1)

    @cached_property
    def range(self) -> tuple[int, int]:
        return self.bounds or (self.dtype.lo, self.dtype.hi)

    def accepts(self, node: Node) -> bool:
        if node.is_float or self.dtype.is_float:
            return node.is_float == self.dtype.is_float
        return self.wraps or (self.range[0] <= node.lo and node.hi <= self.range[1])


def vector(dtype: DType, members: int = 1, bounds: tuple[int, int] | None = None) -> Operand:
    return Operand(dtype, "vector", members, bounds)


def wrapping(dtype: DType, members: int = 1) -> Operand:
    return Operand(dtype, members=members, wraps=not dtype.is_float)


def pair(dtype: DType) -> Operand:
    return Operand(dtype, "pair")


def window(dtype: DType) -> Operand:
    """Three neighbours in a row. The instruction takes a pair of the outer two, and finds the middle one in them."""
    return Operand(dtype, "window")


def scalar(dtype: DType, members: int = 1, bounds: tuple[int, int] | None = None) -> Operand:
    return Operand(dtype, "scalar", members, bounds)


def immediate(lo: int, hi: int) -> Operand:
    return Operand(U8, "immediate", bounds=(lo, hi))


@dataclass(frozen=True)
class Literal:
    """A constant argument of an intrinsic: a 32-bit scalar, or a vector like operand `like` with lanes of `bits`."""

    value: int
    like: int | None = None
    bits: int = 0


@dataclass(frozen=True)
class Negated:
    """An immediate operand, passed as a vector of its negation. Arm's shifts take their counts so."""

    operand: int


#: An intrinsic's name and its arguments: operand positions, literals, or further calls.
Call = tuple[Any, ...]


@dataclass(frozen=True, eq=False)
class Instruction:
    """Each lane of the result is `meaning` of the operands' lanes, wrapped into `result`.

    With no `call`, the meaning itself is given to LLVM, which knows the instruction by that pattern.
    An instruction that widens or narrows covers one wide register, or two if it is `paired`.
    """

    mnemonic: str
    result: DType
    operands: tuple[Operand, ...]
    meaning: Callable[..., Any]
    uses: Mapping[str, float]  # Of each resource that the instruction set lists.
    call: Call | None = None
    paired: bool = False
    since: int = 0  # The Hexagon version, or the Path, that brought it.

    def __repr__(self) -> str:
        return f"{self.mnemonic} {self.result}({', '.join(str(operand.dtype) for operand in self.operands)})"

    @cached_property
    def widths(self) -> tuple[int, int]:
        """The narrowest and the widest lane among the result and the vector operands."""
        bits = [self.result.bits, *(operand.lane_bits for operand in self.operands if operand.is_vector)]
        return min(bits), max(bits)

    @cached_property
    def length(self) -> int:
        """How many instructions it takes, one after another."""
        return 1 + sum(isinstance(arg, tuple) for arg in self.call or ())

    @cached_property
    def accumulates(self) -> bool:
        """Whether its result takes the place of its first operand, to which it adds."""
        first, *others = self.operands
        if first.members > 1:
            return first.wraps
        core = without_clamps(self.sample)
        adds_more = len(others) > 1 or any(other.members > 1 for other in others)
        return adds_more and core.op in ("linear", "add") and self.variables[0][0] in core.args

    @cached_property
    def shift(self) -> Operand | None:
        return next((operand for operand in self.operands if operand.form == "immediate"), None)

    @cached_property
    def variables(self) -> tuple[tuple[Node, ...], ...]:
        """For each operand, the leaves that stand for its values in `pattern`."""
        return tuple(
            tuple(make("opaque", (), (f"{position}.{k}", operand.dtype, *operand.range)) for k in range(operand.count))
            for position, operand in enumerate(self.operands)
        )

    @cached_property
    def operands_by_leaf(self) -> dict[Node, Operand]:
        return {leaves[0]: operand for leaves, operand in zip(self.variables, self.operands, strict=True)}

    @property
    def sample(self) -> Node:
        """Its pattern, for the least immediate."""
        return self.pattern(self.shift.range[0] if self.shift else None)

    def written(self, shift: int | None = None) -> Node:
        """The meaning as it is written, for one value of the immediate operand."""
        values: list[Any] = [
            shift if operand.form == "immediate" else Expr(leaves[0]) if len(leaves) == 1 else [*map(Expr, leaves)]
            for operand, leaves in zip(self.operands, self.variables, strict=True)
        ]
        return as_expr(self.meaning(*values)).node

    @cache  # noqa: B019 - entries live as long as the process.
    def pattern(self, shift: int | None = None) -> Node:
        return simplify(self.written(shift))
