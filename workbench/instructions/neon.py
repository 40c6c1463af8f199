"""Arm NEON, in its 64-bit and 32-bit forms. A widening instruction takes the low or the high half of a register."""

from collections.abc import Iterator
from functools import cache

from workbench.instructions import floats
from workbench.instructions import meanings as m
from workbench.instructions.entry import Call, Instruction, Negated, Operand, immediate, vector, wrapping
from workbench.language import functions as wb
from workbench.language.dtypes import F32, I8, I16, I32, I64, U8, U16, U32, DType
from workbench.targets.paths import Path

#: What a mid-range core does in a cycle.
CAPACITY = {"pipe": 2, "multiply": 1, "shift": 1, "permute": 2, "load": 2, "store": 1}

ALU, TWO_ALU, SHIFT = {"pipe": 1}, {"pipe": 2}, {"pipe": 1, "shift": 1}
MULTIPLY_LONG, MULTIPLY = (
    {"pipe": 1, "multiply": 1},
    {"pipe": 1.5, "multiply": 2},
)  # Big cores split it, little ones do not.

_INTEGERS = (U8, I8, U16, I16, U32, I32)
_FLOAT_MNEMONICS = {
    "add": "fadd|vadd", "sub": "fsub|vsub", "mul": "fmul|vmul", "div": "fdiv|vdiv", "min": "fmin|vmin",
    "max": "fmax|vmax", "fma": "fmla|vmla", "abs": "fabs|vabs",
    "int32": "scvtf|vcvt", "uint32": "ucvtf|vcvt", "compare": "fcm|vc",
    "select": "cm|vc",
}  # fmt: skip


class _Table:
    """Names come in pairs, "64-bit|32-bit". In them, `$` is the type's s or u."""

    def __init__(self, is_64_bit: bool) -> None:
        self.is_64_bit = is_64_bit

    def name(self, both: str, t: DType) -> str:
        return both.split("|")[0 if self.is_64_bit else 1].replace("$", "s" if t.signed else "u")

    def intrinsic(self, both: str, t: DType, *args: object) -> Call:
        return (("llvm.aarch64.neon." if self.is_64_bit else "llvm.arm.neon.") + self.name(both, t), *args)

    def arithmetic(self) -> Iterator[Instruction]:
        for t in (I8, I16, I32, I64):
            both = (wrapping(t), wrapping(t)) if t is not I64 else (_WIDE, _WIDE)
            for names, meaning in (("add|vadd", m.plus), ("sub|vsub", m.minus)):
                yield Instruction(self.name(names, t), t, both, meaning, ALU)
            for names, meaning in zip(("and|vand", "orr|vorr", "eor|veor"), m.BITWISE.values(), strict=True):
                yield Instruction(self.name(names, t), t, both, meaning, ALU)
        for t in (I8, I16, I32):
            both = (wrapping(t), wrapping(t))
            yield Instruction(self.name("abs|vabs", t), t, (vector(t),), abs, ALU)
            yield Instruction(self.name("mul|vmul", t), t, both, m.times, MULTIPLY)
            yield Instruction(self.name("mla|vmla", t), t, (*both, both[0]), m.accumulated(m.times), MULTIPLY)
            yield Instruction(self.name("mls|vmls", t), t, (*both, both[0]), m.subtracted(m.times), MULTIPLY)
        for t in _INTEGERS:
            both, choices = (vector(t), vector(t)), (wrapping(t), wrapping(t))
            for op, pick in m.EXTREMES.items():
                yield Instruction(self.name(f"${op}|v{op}", t), t, both, pick, ALU)
            for op, meaning in (("add", m.plus), ("sub", m.minus)):
                call = (f"llvm.{self.name(f'${op}|${op}', t)}.sat", 0, 1)
                yield Instruction(self.name(f"$q{op}|vq{op}", t), t, both, m.saturated(meaning, t), ALU, call)
            halving = {"hadd": m.average, "rhadd": m.rounded_average, "hsub": m.half_difference}
            for op, meaning in {"abd": m.distance, **halving}.items():
                call = self.intrinsic(f"${op}|v{op}$", t, 0, 1)
                yield Instruction(self.name(f"${op}|v{op}", t), t, both, meaning, ALU, call)
            yield Instruction(self.name("cm|vcgt", t), t, both + choices, m.select_less, TWO_ALU)
            yield Instruction(self.name("cmeq|vceq", t), t, both + choices, m.select_equal, TWO_ALU)
        for t in (I16, I32):
            for op, shift in (("qdmulh", m.shift_right), ("qrdmulh", m.rounded_shift)):
                high = m.saturated(m.shifted(t.bits - 1, shift, m.times), t)
                call = self.intrinsic(f"s{op}|v{op}", t, 0, 1)
                yield Instruction(self.name(f"s{op}|v{op}", t), t, (vector(t), vector(t)), high, MULTIPLY, call)
        yield Instruction(self.name("cnt|vcnt", U8), U8, (vector(U8),), wb.popcount, ALU)

    def shifts(self) -> Iterator[Instruction]:
        for t in (I8, I16, I32):
            yield Instruction(self.name("shl|vshl", t), t, (wrapping(t), immediate(1, t.bits - 1)), m.shift_left, SHIFT)
            counts = vector(t, bounds=(0, t.bits - 1))
            yield Instruction(self.name("shl|vshl", t), t, (wrapping(t), counts), m.shift_left, SHIFT)
        yield Instruction(self.name("shr|vshr", I64), I64, (vector(I64), immediate(1, 63)), m.shift_right, SHIFT)
        for t in _INTEGERS:
            operands = (vector(t), immediate(1, t.bits - 1))
            yield Instruction(self.name("$shr|vshr", t), t, operands, m.shift_right, SHIFT)
            call = self.intrinsic("$rshl|vrshift$", t, 0, Negated(1))
            yield Instruction(self.name("$rshr|vrshr", t), t, operands, m.rounded_shift, SHIFT, call)
            summing = (wrapping(t), *operands)
            yield Instruction(self.name("$sra|vsra", t), t, summing, m.accumulated(m.shift_right), SHIFT)
            call = ("add", 0, (call[0], 1, Negated(2)))
            yield Instruction(self.name("$rsra|vrsra", t), t, summing, m.accumulated(m.rounded_shift), SHIFT, call)
            operands = (vector(t), vector(DType("int", t.bits), bounds=(1 - t.bits, 0)))
            call = self.intrinsic("$shl|vshift$", t, 0, 1)
            yield Instruction(self.name("$shl|vshl", t), t, operands, lambda a, n: a >> -n, SHIFT, call)
            call = self.intrinsic("$rshl|vrshift$", t, 0, 1)
            yield Instruction(
                self.name("$rshl|vrshl", t), t, operands, lambda a, n: m.rounded_shift(a, -n), SHIFT, call
            )

    def widening(self) -> Iterator[Instruction]:
        for t in _INTEGERS:
            wide = DType("int", 2 * t.bits)
            acc, both = wrapping(wide) if wide != I64 else _WIDE, (vector(t), vector(t))
            yield Instruction(self.name("$shll|vmovl", t), wide, both[:1], m.same, SHIFT)
            for op, meaning in (("add", m.plus), ("sub", m.minus)):
                yield Instruction(self.name(f"${op}l|v{op}l", t), wide, both, meaning, ALU)
                yield Instruction(self.name(f"${op}w|v{op}w", t), wide, (acc, vector(t)), meaning, ALU)
            yield Instruction(
                self.name("$shll|vshll", t), wide, (vector(t), immediate(1, t.bits - 1)), m.shift_left, SHIFT
            )
            if t.bits < 32:
                yield Instruction(self.name("$abdl|vabdl", t), wide, both, m.distance, ALU)
                yield Instruction(self.name("$abal|vabal", t), wide, (acc, *both), m.accumulated(m.distance), SHIFT)
            if t.bits == 32:  # The language stops at int64.
                both = (vector(t), vector(t, bounds=(max(t.lo, -I32.hi), I32.hi >> (not t.signed))))
            product = self.intrinsic("$mull|vmull$", t, 1, 2)
            call = self.intrinsic("$mull|vmull$", t, 0, 1)
            yield Instruction(self.name("$mull|vmull", t), wide, both, m.times, MULTIPLY_LONG, call)
            for names, op, joined in (("$mlal|vmlal", "add", m.accumulated), ("$mlsl|vmlsl", "sub", m.subtracted)):
                yield Instruction(
                    self.name(names, t), wide, (acc, *both), joined(m.times), MULTIPLY_LONG, (op, 0, product)
                )
            if t.bits < 32:
                call = self.intrinsic("$addlp|vpaddl$", t, 0)
                yield Instruction(self.name("$addlp|vpaddl", t), wide, (vector(t, 2),), m.total, ALU, call)
                call = ("add", 0, (call[0], 1)) if self.is_64_bit else self.intrinsic("|vpadal$", t, 0, 1)
                name = self.name("$adalp|vpadal", t)
                yield Instruction(name, wide, (acc, vector(t, 2)), m.accumulated(m.total), SHIFT, call)

    def narrowing(self) -> Iterator[Instruction]:
        for t in (I8, I16, I32):
            wide = wrapping(t.resized(2 * t.bits))
            yield Instruction(self.name("uzp1|vmovn", t), t, (wide,), m.same, ALU, paired=True)
            yield Instruction(self.name("uzp2|vshrn", t), t, (wide,), m.shifted(t.bits), ALU, paired=True)
            operands = (wide if t is not I32 else _WIDE, immediate(1, t.bits))
            yield Instruction(self.name("shrn|vshrn", t), t, operands, m.shift_right, SHIFT)
            call = self.intrinsic("rshrn|vrshiftn", t, 0, self._count())
            yield Instruction(self.name("rshrn|vrshrn", t), t, operands, m.rounded_shift, SHIFT, call)
            if t is not I32:
                for op, meaning in (("add", m.plus), ("sub", m.minus)):
                    high, call = (
                        m.shifted(t.bits, m.rounded_shift, meaning),
                        self.intrinsic(f"r{op}hn|vr{op}hn", t, 0, 1),
                    )
                    yield Instruction(self.name(f"r{op}hn|vr{op}hn", t), t, (wide, wide), high, ALU, call)
            signed, unsigned = vector(DType("int", 2 * t.bits)), DType("uint", t.bits)
            for source, result, prefix, ending, suffix in (
                (signed if t is not I32 else _WIDE_EXACT, t, "s", "n", "s"),
                (signed if t is not I32 else _WIDE_EXACT, unsigned, "s", "un", "su"),
                *([(vector(unsigned.resized(2 * t.bits)), unsigned, "u", "n", "u")] if t is not I32 else []),
            ):
                call = self.intrinsic(f"{prefix}qxt{ending}|vqmovn{suffix}", t, 0)
                name = self.name(f"{prefix}qxt{ending}|vqmov{ending}", t)
                yield Instruction(name, result, (source,), m.saturated(m.same, result), SHIFT, call)
                for r, shift in (("", m.shift_right), ("r", m.rounded_shift)):
                    call = self.intrinsic(f"{prefix}q{r}shr{ending}|vq{r}shiftn{suffix}", t, 0, self._count())
                    name = self.name(f"{prefix}q{r}shr{ending}|vq{r}shr{ending}", t)
                    yield Instruction(name, result, (source, operands[1]), m.saturated(shift, result), SHIFT, call)

    def _count(self) -> int | Negated:
        return 1 if self.is_64_bit else Negated(1)

    def only_64_bit(self) -> Iterator[Instruction]:
        for t in (I8, I16):
            both = (wrapping(t.resized(2 * t.bits)),) * 2
            yield Instruction("addhn", t, both, m.shifted(t.bits, of=m.plus), ALU, self.intrinsic("addhn", t, 0, 1))
        for t in (U8, U16):
            both, call = (vector(t), vector(DType("int", t.bits))), self.intrinsic("usqadd", t, 0, 1)
            yield Instruction("usqadd", t, both, m.saturated(m.plus, t), ALU, call)
        call = self.intrinsic("fcvtns", I32, 0)
        yield Instruction("fcvtns", I32, (vector(F32),), lambda a: wb.saturate(a, "int32"), ALU, call)
        for name, a, b, since in (
            ("sdot", I8, I8, Path.NEON_DOTPROD),
            ("udot", U8, U8, Path.NEON_DOTPROD),
            ("usdot", U8, I8, Path.NEON_I8MM),
        ):
            operands, call = (wrapping(I32), vector(a, 4), vector(b, 4)), self.intrinsic(name, I32, 0, 1, 2)
            yield Instruction(name, I32, operands, m.accumulated(m.dot), ALU, call, since=since)
        for name, t in (("smmla", I8), ("ummla", U8)):
            operands = (wrapping(I32, 2), vector(t, 8), Operand(t, "scalar pair", 8))
            call = self.intrinsic(name, I32, 0, 1, 2)
            yield Instruction(name, I64, operands, m.two_dots, ALU, call, since=Path.NEON_I8MM)


# The language stops at int64, so the meanings of 64-bit lanes are stated on values that leave room for a sum.
_WIDE_EXACT = vector(I64, bounds=(I64.lo >> 1, I64.hi >> 1))
_WIDE = Operand(I64, bounds=_WIDE_EXACT.bounds, wraps=True)


@cache
def table(is_64_bit: bool) -> tuple[Instruction, ...]:
    t = _Table(is_64_bit)
    real = floats.entries({op: t.name(names, F32) for op, names in _FLOAT_MNEMONICS.items()}, ALU)
    return (*t.arithmetic(), *t.shifts(), *t.widening(), *t.narrowing(), *real, *(t.only_64_bit() if is_64_bit else ()))
