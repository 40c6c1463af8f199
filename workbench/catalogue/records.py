"""The facts about each HVX intrinsic, read from intrinsics.csv."""

import csv
from dataclasses import dataclass, fields
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError

DATA = Path(__file__).with_name("intrinsics.csv")


@dataclass(frozen=True)
class Intrinsic:
    """A type is a register kind, then its lanes if it has any, as in "vector.ub", "pair.h" or "immediate.u3".

    The kinds are vector, pair, predicate, scalar (32 bits), double (64 bits), immediate and address,
    and carry for a predicate that is both read and written.
    """

    q6_name: str
    llvm_name: str  # Of the 64-byte form.
    assembly: str
    result: str  # Empty for a store.
    operands: tuple[str, ...]
    instruction_class: str
    slots: str
    first_version: int
    needs_ieee: bool  # Only on cores with the optional IEEE floating-point unit.

    def llvm_name_for(self, vector_bytes: int) -> str:
        return self.llvm_name + (".128B" if vector_bytes == 128 else "")

    @property
    def operation(self) -> str:
        """What the variants of an instruction share in their names, such as "vadd"."""
        return next(part for part in self.q6_name.split("_")[1:] if part.islower())

    @property
    def saturating(self) -> bool:
        return "sat" in self.assembly

    @property
    def rounding(self) -> bool:
        return any(mark in self.assembly for mark in (":rnd", "vround"))

    @property
    def floating_point(self) -> bool:
        return self.needs_ieee or any(mark in self.assembly for mark in (".hf", ".sf", ".bf", ".f8", "qf", ".x"))

    @property
    def touches_memory(self) -> bool:
        return not self.result


_PARSERS: dict[str, Any] = {
    "operands": lambda text: tuple(text.split()),
    "first_version": int,
    "needs_ieee": "True".__eq__,
}


@cache
def load() -> dict[str, Intrinsic]:
    """Every intrinsic, by its Q6 name."""
    with DATA.open(newline="") as file:
        rows = list(csv.DictReader(file))
    return {
        row["q6_name"]: Intrinsic(*(_PARSERS.get(f.name, str)(row[f.name]) for f in fields(Intrinsic))) for row in rows
    }


def find(q6_name: str) -> Intrinsic:
    if q6_name not in load():
        near = get_close_matches(str(q6_name), load())
        advice = f"The nearest are {', '.join(near)}." if near else "wb.catalogue.intrinsics() lists them."
        raise WorkbenchError(f"No HVX intrinsic is named {q6_name!r}. {advice}")
    return load()[q6_name]
