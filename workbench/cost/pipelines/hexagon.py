"""What a Hexagon instruction reads, writes and occupies, from its text."""

import re
from dataclasses import dataclass
from functools import lru_cache

_VECTOR = re.compile(r"\b([vq])(\d+)(?::(\d+))?\b")
_SCALAR = re.compile(r"\br(\d+)(?::(\d+))?\b")
_GUARD = re.compile(r"if \((.*?)\) ")
_ASSIGNMENT = re.compile(r"(.*?) ([-+|&^]?)= (.*)")
_ADDRESS = re.compile(r"\bv?mem\w*\(r(\d+)(?:(\+\+?)(?:#+(-?\w+)|(\w+)))?")
_OFFSET = re.compile(r"r(\d+)$|add\(r(\d+),#+(-?\w+)\)$")

# The first pattern that matches gives the class of the HVX manual; anything else is VA. In these forms V is a vector,
# W a pair, Q a predicate and R a scalar.
_CLASSES = [
    (name, re.compile(pattern))
    for name, pattern in (
        ("VX_LATE", r"vsplat|vinsert|vand\(!?[QV],R"),
        ("VP_VS", r"vunpack|vasrinto|vlut16|\|= vlut32|v(shuff|deal)\(V,V,R|vtrans"),
        ("VP", r"vsetq|vl?align|vdeal|vr?delta|vlut32|vpack|vror\(|vshuff\("),
        ("VS", r"vas[lr]|vlsr|vcl[0b]|vnormamt|vpopcount|vround|prefixsum|vrotr"),
        ("VX_DV", r"^W.*(mpy|vmpa|sad|v(add|sub)\(V)|vmp[as]|vlut4|vdmpy\(W|\+= vdmpy\(V.h,V"),
        ("VX_DV", r"vmpy(i|e|o|ie|io)\(V\.\w+,V|vmpyi\(V.w,R.h"),
        ("VX", r"mpy|vabsdiff"),
        ("VA_DV", r"^W|^Q\S* = (and|or|xor|vshuffe)\("),
    )
]


@dataclass(frozen=True)
class Address:
    base: int  # A scalar register.
    offset: int | None  # In the instruction's own units, as is `advance`. None where a register gives it.
    advance: int | None


@dataclass(frozen=True)
class Instruction:
    text: str
    kind: str  # A class of the HVX manual, "load", "store", "scalar" or "scalar memory".
    early: frozenset[str] = frozenset()  # Vector registers that it needs a packet sooner than the others.
    results: frozenset[str] = frozenset()
    forwards: bool = False  # A `.cur` or `.tmp` load, whose packet sees the loaded value.
    needs_pipe: bool = False  # Of a load or a store.
    unaligned: bool = False
    address: Address | None = None
    scalar_results: tuple[int, ...] = ()
    copies: tuple[int, int] | None = None  # The register and constant whose sum is the scalar result.


@lru_cache(maxsize=1 << 16)
def decode(text: str) -> Instruction:
    guard = _GUARD.match(text)
    body = text[guard.end() :] if guard else text
    assignment = _ASSIGNMENT.match(body)
    left, _, right = assignment.groups() if assignment else ("", "", body)
    address = _address(body)
    if "vmem" in body:
        unaligned = "vmemu" in body
        if "vmem" in left:
            early = _vectors(right) if unaligned else frozenset()
            pipe = ".new" not in right and not unaligned
            return Instruction(text, "store", early, needs_pipe=pipe, unaligned=unaligned, address=address)
        return Instruction(
            text,
            "load",
            results=_vectors(left),
            forwards=".cur" in left or ".tmp" in left,
            needs_pipe=".tmp" not in left and not unaligned,
            unaligned=unaligned,
            address=address,
        )
    written = () if "mem" in left else tuple(int(n) for pair in _SCALAR.findall(left) for n in pair if n)
    if _VECTOR.search(body) and not written:
        form = _SCALAR.sub("R", _VECTOR.sub(lambda name: "W" if name[3] else name[1].upper(), body))
        kind = next((name for name, pattern in _CLASSES if pattern.search(form)), "VA")
        early = frozenset() if kind in ("VA", "VA_DV", "VX_LATE") else _vectors(right)
        return Instruction(text, kind, early, _vectors(left or right))
    offset = _OFFSET.match(right) if assignment and not assignment[2] and not guard and len(written) == 1 else None
    return Instruction(
        text,
        "scalar memory" if "mem" in body else "scalar",
        address=address,
        scalar_results=written,
        copies=(int(offset[1] or offset[2]), int(offset[3] or "0", 0)) if offset else None,
    )


def _vectors(text: str) -> frozenset[str]:
    return frozenset(bank + number for bank, *numbers in _VECTOR.findall(text) for number in numbers if number)


def _address(text: str) -> Address | None:
    found = _ADDRESS.search(text)
    if not found:
        return None
    amount = None if found[4] else int(found[3] or "0", 0)
    return Address(int(found[1]), 0, amount) if found[2] == "++" else Address(int(found[1]), amount, 0)
