"""Element types, and which of them holds a range of values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True)
class DType:
    kind: str  # "int", "uint" or "float"
    bits: int

    def __repr__(self) -> str:
        return self.name

    @property
    def name(self) -> str:
        return f"{self.kind}{self.bits}"

    @property
    def size(self) -> int:
        return self.bits // 8

    @property
    def signed(self) -> bool:
        return self.kind != "uint"

    @property
    def is_float(self) -> bool:
        return self.kind == "float"

    @cached_property
    def lo(self) -> int:
        return -(1 << (self.bits - 1)) if self.signed else 0

    @cached_property
    def hi(self) -> int:
        return self.lo + (1 << self.bits) - 1

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        return np.dtype(self.name)

    def holds(self, lo: int, hi: int) -> bool:
        return self.lo <= lo and hi <= self.hi

    def wrap(self, value: int) -> int:
        return (value - self.lo) % (1 << self.bits) + self.lo

    def resized(self, bits: int) -> DType:
        return DType(self.kind, bits)


U8, U16, U32 = (DType("uint", bits) for bits in (8, 16, 32))
I8, I16, I32, I64 = (DType("int", bits) for bits in (8, 16, 32, 64))
F32 = DType("float", 32)

#: The types that operands and outputs may have, by name.
PUBLIC = {dtype.name: dtype for dtype in (I8, U8, I16, U16, I32, U32, F32)}


def narrowest(lo: int, hi: int) -> DType:
    """The smallest type that holds every value from `lo` to `hi`, unsigned where both would do."""
    for dtype in (U8, I8, U16, I16, U32, I32):
        if dtype.lo <= lo and hi <= dtype.hi:
            return dtype
    return I64
