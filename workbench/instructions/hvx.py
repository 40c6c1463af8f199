"""Hexagon HVX. A widening instruction puts even lanes in one register of a pair and odd lanes in the other."""

from collections.abc import Iterator
from functools import cache

from workbench.instructions import meanings as m
from workbench.instructions.entry import (
    Call,
    Instruction,
    Literal,
    Operand,
    immediate,
    pair,
    scalar,
    vector,
    window,
    wrapping,
)
from workbench.language import functions as wb
from workbench.language.dtypes import I8, I16, I32, U8, U16, U32, DType

PREFIX = "llvm.hexagon.V6."

#: What one packet has. "pipe" is any of the multipliers, the shifter and the permute unit.
CAPACITY = {"pipe": 4, "multiply": 2, "shift": 1, "permute": 1, "load": 1, "store": 1}

VA, VA_DV = {"pipe": 1}, {"pipe": 2}
VX, VX_DV = {"pipe": 1, "multiply": 1}, {"pipe": 2, "multiply": 2}
VS, VP = {"pipe": 1, "shift": 1}, {"pipe": 1, "permute": 1}
VP_VS = {"pipe": 2, "permute": 1, "shift": 1}
TWO_VX_DV = {"pipe": 4, "multiply": 4}

#: What lane movement, look-ups and stores are made of, beside the table.
PLUMBING = (
    "hi", "lo", "lvsplatb", "lvsplath", "lvsplatw", "valignb", "valignbi", "vandvrt", "vdealb", "vdealh", "vdealvdd",
    "vdelta", "vlalignb", "vlalignbi", "vlutvvb", "vlutvvb.oracc", "vrdelta", "vS32b.qpred.ai", "vshuffb", "vshuffh",
    "vshuffvdd",
)  # fmt: skip

_SUFFIX = {U8: "ub", I8: "b", U16: "uh", I16: "h", U32: "uw", I32: "w"}
_SIGNED = (I8, I16, I32)


def _entry(
    call: str | Call,
    result: DType,
    operands: tuple[Operand, ...],
    meaning: m.Meaning,
    uses: dict[str, int],
    since: int = 60,
) -> Instruction:
    call = (call, *range(len(operands))) if isinstance(call, str) else call
    return Instruction(call[0], result, operands, meaning, uses, call, paired=True, since=since)


def _with_accumulator(
    name: str,
    result: DType,
    operands: tuple[Operand, ...],
    meaning: m.Meaning,
    uses: dict[str, int],
    since: tuple[int, int] = (60, 60),
    accumulating_uses: dict[str, int] | None = None,
) -> Iterator[Instruction]:
    yield _entry(name, result, operands, meaning, uses, since[0])
    operands = (wrapping(result), *operands)
    yield _entry(f"{name}.acc", result, operands, m.accumulated(meaning), accumulating_uses or uses, since[1])


def _arithmetic() -> Iterator[Instruction]:
    for t in _SIGNED:
        both = (wrapping(t), wrapping(t))
        yield _entry(f"vadd{_SUFFIX[t]}", t, both, m.plus, VA)
        yield _entry(f"vsub{_SUFFIX[t]}", t, both, m.minus, VA)
        yield _entry((f"vadd{_SUFFIX[t]}", 0, 0), t, both[:1], lambda a: 2 * a, VA)
        yield from (_entry(f"v{name}", t, both, meaning, VA) for name, meaning in m.BITWISE.items())
        yield _entry(f"vabs{_SUFFIX[t]}", t, (vector(t),), abs, VA, 65 if t is I8 else 60)
        yield _entry(
            ("vmux", (f"veq{_SUFFIX[t]}", 0, 1), 2, 3), t, (vector(t), vector(t), *both), m.select_equal, VA_DV
        )
    for t, suffix in _SUFFIX.items():
        both, choices = (vector(t), vector(t)), (wrapping(t), wrapping(t))
        late = t in (I8, U32)
        yield _entry(("vmux", (f"vgt{suffix}", 1, 0), 2, 3), t, both + choices, m.select_less, VA_DV)
        yield _entry(f"vadd{suffix}sat", t, both, m.saturated(m.plus, t), VA, 62 if late else 60)
        yield _entry(f"vsub{suffix}sat", t, both, m.saturated(m.minus, t), VA, 62 if late else 60)
        yield _entry(f"vavg{suffix}", t, both, m.average, VA, 65 if late else 60)
        yield _entry(f"vavg{suffix}rnd", t, both, m.rounded_average, VA, 65 if late else 60)
        less = (f"vadd{suffix[-1]}q", (f"vgt{suffix}", 2, 1), 0, 3)
        yield _entry(less, t, (wrapping(t), *both, wrapping(t)), m.accumulated(m.if_less), VA_DV)
        equal: Call = (less[0], (f"veq{suffix[-1]}", 1, 2), 0, 3)
        yield _entry(equal, t, (wrapping(t), *both, wrapping(t)), m.accumulated(m.if_equal), VA_DV)
        if t in (U8, I16, I32):
            yield _entry(f"vnavg{suffix}", t, both, m.half_difference, VA)
        if not t.signed:
            equal = ("vmux", (f"veq{suffix[1]}", 0, 1), 2, 3)
            yield _entry(equal, t, both + choices, m.select_equal, VA_DV)
        if t is not U32:
            yield from (
                _entry(f"v{op}{suffix}", t, both, pick, VA, 62 if late else 60) for op, pick in m.EXTREMES.items()
            )
        if not late:
            yield _entry(f"vabsdiff{suffix}", t, both, m.distance, VX)
    yield _entry("vaddububb.sat", U8, (vector(U8), vector(I8)), m.saturated(m.plus, U8), VA, 62)
    yield _entry("vpopcounth", U16, (vector(U16),), wb.popcount, VS)


def _shifts() -> Iterator[Instruction]:
    for t in (I16, I32):
        counts = (0, t.bits - 1)
        unsigned = DType("uint", t.bits)
        for name, value, meaning in (
            ("vasl", wrapping(t), m.shift_left),
            ("vasr", vector(t), m.shift_right),
            ("vlsr", vector(unsigned), m.shift_right),
        ):
            name += _SUFFIX[t]
            yield _entry(name, t, (value, immediate(1, t.bits - 1)), meaning, VS)
            yield _entry(name, t, (value, scalar(I32, bounds=counts)), meaning, VS)
            yield _entry(f"{name}v", t, (value, vector(t, bounds=counts)), meaning, VS)
        operands = (wrapping(t), wrapping(t), immediate(1, t.bits - 1))
        yield _entry(f"vasl{_SUFFIX[t]}.acc", t, operands, m.accumulated(m.shift_left), VS, 65 if t is I16 else 60)
        operands = (wrapping(t), vector(t), immediate(1, t.bits - 1))
        yield _entry(f"vasr{_SUFFIX[t]}.acc", t, operands, m.accumulated(m.shift_right), VS, 65 if t is I16 else 60)
    yield _entry("vlsrb", U8, (vector(U8), immediate(1, 7)), m.shift_right, VS, 62)


def _multiplies(halfwords: dict[str, int]) -> Iterator[Instruction]:
    yield from _with_accumulator("vmpyihb", I16, (wrapping(I16), scalar(I8)), m.times, VX)
    yield from _with_accumulator("vmpyih", I16, (wrapping(I16), wrapping(I16)), m.times, VX_DV)
    yield from _with_accumulator("vmpyiwb", I32, (wrapping(I32), scalar(I8)), m.times, VX)
    yield from _with_accumulator("vmpyiwub", I32, (wrapping(I32), scalar(U8)), m.times, VX, (62, 62))
    yield from _with_accumulator("vmpyiwh", I32, (wrapping(I32), scalar(I16)), m.times, VX_DV)
    yield from _with_accumulator("vmpyiewuh", I32, (wrapping(I32), vector(I32, bounds=(0, U16.hi))), m.times, VX_DV)
    whole = ("vmpyiewuh.acc", ("vmpyieoh", 0, 1), 0, 1)
    yield _entry(whole, I32, (wrapping(I32), wrapping(I32)), m.times, {"pipe": 3, "multiply": 3})
    for name, t, second, shift in (
        ("vmpyhss", I16, scalar(I16), m.shift_right),
        ("vmpyhsrs", I16, scalar(I16), m.rounded_shift),
        ("vmpyhvsrs", I16, vector(I16), m.rounded_shift),
    ):
        yield _entry(name, t, (vector(t), second), m.saturated(m.shifted(15, shift, m.times), t), halfwords)
    for name, shift in (("vmpyowh.sacc", m.shift_right), ("vmpyowh.rnd.sacc", m.rounded_shift)):
        high = m.saturated(m.shifted(31, shift, m.times), I32)
        yield _entry((name, ("vmpyewuh", 0, 1), 0, 1), I32, (vector(I32), vector(I32)), high, TWO_VX_DV)


def _widening() -> Iterator[Instruction]:
    for name, t in (("vzb", U8), ("vsb", I8), ("vzh", U16), ("vsh", I16)):
        yield _entry(name, t.resized(2 * t.bits), (vector(t),), m.same, VA_DV)
    for suffix, t, wide in (("ubh", U8, I16), ("uhw", U16, I32), ("hw", I16, I32)):
        yield from _with_accumulator(f"vadd{suffix}", wide, (vector(t), vector(t)), m.plus, VX_DV, (60, 62))
        yield _entry(f"vsub{suffix}", wide, (vector(t), vector(t)), m.minus, VX_DV)
    for name, wide, first, second, since in (
        ("vmpybus", I16, vector(U8), scalar(I8), (60, 60)),
        ("vmpyub", U16, vector(U8), scalar(U8), (60, 60)),
        ("vmpybv", I16, vector(I8), vector(I8), (60, 60)),
        ("vmpyubv", U16, vector(U8), vector(U8), (60, 60)),
        ("vmpybusv", I16, vector(U8), vector(I8), (60, 60)),
        ("vmpyh", I32, vector(I16), scalar(I16), (60, 65)),
        ("vmpyuh", U32, vector(U16), scalar(U16), (60, 60)),
        ("vmpyhv", I32, vector(I16), vector(I16), (60, 60)),
        ("vmpyuhv", U32, vector(U16), vector(U16), (60, 60)),
        ("vmpyhus", I32, vector(I16), vector(U16), (60, 60)),
    ):
        yield from _with_accumulator(name, wide, (first, second), m.times, VX_DV, since)


def _dot_products(halfwords: dict[str, int]) -> Iterator[Instruction]:
    for name, wide, first, second, uses, since in (
        ("vmpabus", I16, pair(U8), scalar(I8, 2), VX_DV, 60),
        ("vmpabuu", I16, pair(U8), scalar(U8, 2), VX_DV, 65),
        ("vmpahb", I32, pair(I16), scalar(I8, 2), VX_DV, 60),
        ("vmpauhb", I32, pair(U16), scalar(I8, 2), VX_DV, 62),
        ("vdmpybus", I16, vector(U8, 2), scalar(I8, 2), VX, 60),
        ("vdmpyhb", I32, vector(I16, 2), scalar(I8, 2), VX, 60),
        ("vrmpybus", I32, vector(U8, 4), scalar(I8, 4), VX, 60),
        ("vrmpyub", U32, vector(U8, 4), scalar(U8, 4), VX, 60),
    ):
        yield from _with_accumulator(name, wide, (first, second), m.dot, uses, (since, since))
    for name, a, b in (("vrmpybv", I8, I8), ("vrmpybusv", U8, I8), ("vrmpyubv", U8, U8)):
        yield from _with_accumulator(name, I32, (vector(a, 4), vector(b, 4)), m.dot, VX, accumulating_uses=VX_DV)
    for name, wide, t in (("vtmpybus", I16, U8), ("vtmpyb", I16, I8), ("vtmpyhb", I32, I16)):
        yield from _with_accumulator(name, wide, (window(t), scalar(I8, 2)), m.three_taps, VX_DV)
    for name, second, accumulating_uses in (
        ("vdmpyhsat", scalar(I16, 2), halfwords),
        ("vdmpyhvsat", vector(I16, 2), VX_DV),
    ):
        operands = (vector(I32), vector(I16, 2), second)
        yield _entry(name, I32, operands[1:], m.saturated(m.dot, I32), halfwords)
        yield _entry(f"{name}.acc", I32, operands, m.saturated(m.accumulated(m.dot), I32), accumulating_uses)
    ones = Literal(0x01010101)
    yield _entry(("vdmpybus", 0, ones), U16, (vector(U8, 2),), m.total, VX)
    yield _entry(("vdmpyhb", 0, ones), I32, (vector(I16, 2),), m.total, VX)


def _narrowing() -> Iterator[Instruction]:
    for even, odd, t in (("vshuffeb", "vshuffob", U8), ("vshufeh", "vshufoh", U16)):
        yield _entry(even, t, (wrapping(t.resized(2 * t.bits)),), m.same, VA)
        yield _entry(odd, t, (wrapping(t.resized(2 * t.bits)),), m.shifted(t.bits), VA)
    yield _entry("vasrwh", I16, (wrapping(I32), immediate(1, 15)), m.shift_right, VS)
    for name, wide, t, since in (("vsathub", I16, U8, 60), ("vsatwh", I32, I16, 60), ("vsatuwuh", U32, U16, 62)):
        yield _entry(name, t, (vector(wide),), m.saturated(m.same, t), VA, since)
    for name, wide, t, since in (
        ("vasrhbrndsat", I16, I8, 60),
        ("vasrwuhsat", I32, U16, 60),
        ("vasruhubsat", U16, U8, 65),
    ):
        yield _entry((name, 0, Literal(0)), t, (vector(wide),), m.saturated(m.same, t), VS, since)
    for wide, t, plain_since, rounding_since, round_since in (
        (I16, U8, 60, 60, 60),
        (I16, I8, 62, 60, 60),
        (U16, U8, 65, 65, 62),
        (I32, I16, 60, 60, 60),
        (I32, U16, 60, 62, 60),
        (U32, U16, 65, 62, 62),
    ):
        types, operands = _SUFFIX[wide] + _SUFFIX[t], (vector(wide), immediate(1, t.bits - 1))
        yield _entry(f"vasr{types}sat", t, operands, m.saturated(m.shift_right, t), VS, plain_since)
        yield _entry(f"vasr{types}rndsat", t, operands, m.saturated(m.rounded_shift, t), VS, rounding_since)
        rounded = m.saturated(m.shifted(t.bits, m.rounded_shift), t)
        yield _entry(f"vround{types}", t, operands[:1], rounded, VS, round_since)


@cache
def table(version: int = 1 << 10) -> tuple[Instruction, ...]:
    halfwords = VX if version >= 69 else VX_DV  # Before that, products of two halfwords take both multipliers.
    products = (*_multiplies(halfwords), *_widening(), *_dot_products(halfwords))
    return tuple(entry for entry in (*_arithmetic(), *_shifts(), *products, *_narrowing()) if entry.since <= version)


def intrinsics() -> frozenset[str]:
    """The LLVM name, in its 64-byte form, of every intrinsic that the compiler can select."""

    def names(call: object) -> list[str]:
        return [call[0], *(name for arg in call[1:] for name in names(arg))] if isinstance(call, tuple) else []

    return frozenset(PREFIX + name for name in (*PLUMBING, *(name for entry in table() for name in names(entry.call))))
