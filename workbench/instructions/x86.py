"""x86 AVX2 and AVX-512 VNNI. A widening instruction takes the low or the high half of a register."""

from collections.abc import Iterator
from functools import cache, partial

from workbench.instructions import floats
from workbench.instructions import meanings as m
from workbench.instructions.entry import Call, Instruction, Literal, immediate, vector, wrapping
from workbench.language import functions as wb
from workbench.language.dtypes import I8, I16, I32, U8, U16, U32, DType

#: What a recent core does in a cycle.
CAPACITY = {"pipe": 4, "multiply": 2, "shift": 2, "permute": 1.5, "load": 2, "store": 1}

ALU, MULTIPLY, SHIFT = {"pipe": 1}, {"pipe": 1, "multiply": 1}, {"pipe": 1, "shift": 1}
PERMUTE, TWO_PERMUTES = {"pipe": 1, "permute": 1}, {"pipe": 2, "permute": 2}

_LETTER = {8: "b", 16: "w", 32: "d"}
_FLOAT_MNEMONICS = {
    "add": "vaddps", "sub": "vsubps", "mul": "vmulps", "div": "vdivps", "min": "vminps", "max": "vmaxps",
    "fma": "vfmadd", "abs": "vandp", "int32": "vcvtdq2ps",
    "uint32": "ps", "compare": "vcmp", "select": "vpcmp",
}  # fmt: skip


def _arithmetic() -> Iterator[Instruction]:
    for t in (I8, I16, I32):
        both, size = (wrapping(t), wrapping(t)), _LETTER[t.bits]
        yield Instruction(f"vpadd{size}", t, both, m.plus, ALU)
        yield Instruction(f"vpsub{size}", t, both, m.minus, ALU)
        yield from (Instruction(op, t, both, meaning, ALU) for op, meaning in m.BITWISE.items())
        yield Instruction(f"vpabs{size}", t, (vector(t),), abs, ALU)
    for t in (U8, I8, U16, I16, U32, I32):
        both, choices, size = (vector(t), vector(t)), (wrapping(t), wrapping(t)), _LETTER[t.bits]
        sign = "s" if t.signed else "u"
        yield from (Instruction(f"vp{op}{sign}{size}", t, both, pick, ALU) for op, pick in m.EXTREMES.items())
        yield Instruction("vpcmp", t, both + choices, m.select_less, {"pipe": 2 if t.signed else 3})
        yield Instruction(f"vpcmpeq{size}", t, both + choices, m.select_equal, {"pipe": 2})
        for op, meaning in (("add", m.plus), ("sub", m.minus)) if t.bits < 32 else ():
            name, call = f"vp{op}{'s' if t.signed else 'us'}{size}", (f"llvm.{sign}{op}.sat", 0, 1)
            yield Instruction(name, t, both, m.saturated(meaning, t), ALU, call)
        if t in (U8, U16):
            yield Instruction(f"vpavg{size}", t, both, m.rounded_average, ALU)
            yield Instruction(f"vpminu{size}", t, both, m.distance, {"pipe": 3})
    yield Instruction("vpshufb", U8, (vector(U8),), wb.popcount, {"pipe": 6, "permute": 2})


def _shifts() -> Iterator[Instruction]:
    for t in (I16, I32):
        count, size = immediate(1, t.bits - 1), _LETTER[t.bits]
        yield Instruction(f"vpsll{size}", t, (wrapping(t), count), m.shift_left, SHIFT)
        yield Instruction(f"vpsra{size}", t, (vector(t), count), m.shift_right, SHIFT)
        yield Instruction(f"vpsrl{size}", t, (vector(DType("uint", t.bits)), count), m.shift_right, SHIFT)
    yield Instruction("vpsrlw", U8, (vector(U8), immediate(1, 7)), m.shift_right, {"pipe": 2, "shift": 1})
    counts = vector(I32, bounds=(0, 31))
    yield Instruction("vpsllvd", I32, (wrapping(I32), counts), m.shift_left, SHIFT)
    yield Instruction("vpsravd", I32, (vector(I32), counts), m.shift_right, SHIFT)
    yield Instruction("vpsrlvd", I32, (vector(U32), counts), m.shift_right, SHIFT)


def _intrinsic(is_512: bool, name: str, name_512: str, *args: object) -> Call:
    return (f"llvm.x86.avx512.{name_512}.512" if is_512 else f"llvm.x86.avx2.{name}", *args)


def _multiplies(is_512: bool) -> Iterator[Instruction]:
    intrinsic = partial(_intrinsic, is_512)
    yield Instruction("vpmullw", I16, (wrapping(I16), wrapping(I16)), m.times, MULTIPLY)
    yield Instruction("vpmulld", I32, (wrapping(I32), wrapping(I32)), m.times, {"pipe": 2, "multiply": 2})
    for name, t in (("vpmulhw", I16), ("vpmulhuw", U16)):
        yield Instruction(name, t, (vector(t), vector(t)), m.shifted(16, of=m.times), MULTIPLY)
    call = intrinsic("pmul.hr.sw", "pmul.hr.sw", 0, 1)
    yield Instruction(
        "vpmulhrsw", I16, (vector(I16), vector(I16)), m.shifted(15, m.rounded_shift, m.times), MULTIPLY, call
    )
    for shift in (m.shift_right, m.rounded_shift):
        high = m.shifted(31, shift, m.times)
        yield Instruction("vpmuldq", I32, (vector(I32), vector(I32)), high, {"pipe": 9, "multiply": 2, "permute": 4})
    words, bytes_ = ("pmadd.wd", "pmaddw.d"), ("pmadd.ub.sw", "pmaddubs.w")
    yield Instruction("vpmaddwd", I32, (vector(I16, 2), vector(I16, 2)), m.dot, MULTIPLY, intrinsic(*words, 0, 1))
    operands, call = (vector(U8, 2), vector(I8, 2)), intrinsic(*bytes_, 0, 1)
    yield Instruction("vpmaddubsw", I16, operands, m.saturated(m.dot, I16), MULTIPLY, call)
    yield Instruction("vpmaddwd", I32, (vector(I16, 2),), m.total, MULTIPLY, intrinsic(*words, 0, Literal(1, 0, 16)))
    yield Instruction("vpmaddubsw", I16, (vector(U8, 2),), m.total, MULTIPLY, intrinsic(*bytes_, 0, Literal(1, 0, 8)))
    if is_512:
        quads = (wrapping(I32), vector(U8, 4), vector(I8, 4))
        yield Instruction("vpdpbusd", I32, quads, m.accumulated(m.dot), MULTIPLY, intrinsic("", "vpdpbusd", 0, 1, 2))


def _conversions(is_512: bool) -> Iterator[Instruction]:
    for t in (U8, I8, U16, I16):
        wide = DType("int", 2 * t.bits)
        yield Instruction(f"vpmov{'s' if t.signed else 'z'}x", wide, (vector(t),), m.same, PERMUTE)
        name = f"pack{'s' if t.signed else 'u'}s{_LETTER[wide.bits]}{_LETTER[t.bits]}"
        call = _intrinsic(is_512, name, name, 0)
        yield Instruction(f"v{name}", t, (vector(wide),), m.saturated(m.same, t), TWO_PERMUTES, call, paired=True)
        if not t.signed:
            yield Instruction("vp", t, (wrapping(wide),), m.same, {"pipe": 4, "permute": 2}, paired=True)


@cache
def table(is_512: bool) -> tuple[Instruction, ...]:
    return (
        *_arithmetic(),
        *_shifts(),
        *_multiplies(is_512),
        *_conversions(is_512),
        *floats.entries(_FLOAT_MNEMONICS, ALU),
    )
