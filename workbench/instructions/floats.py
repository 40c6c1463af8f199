"""float32 on Arm and x86. LLVM picks each of these from its meaning; only the mnemonics differ."""

from collections.abc import Iterator, Mapping

from workbench.instructions import meanings as m
from workbench.instructions.entry import Instruction, vector, wrapping
from workbench.language import functions as wb
from workbench.language.dtypes import F32, I16, I32, U16, U32, DType


def _rounding(dtype: DType) -> m.Meaning:
    return lambda a: wb.saturate(a, dtype.name)


def entries(mnemonics: Mapping[str, str], simple: Mapping[str, float]) -> Iterator[Instruction]:
    f = vector(F32)

    def several(count: int) -> dict[str, float]:
        return {resource: count * amount for resource, amount in simple.items()}

    for op, meaning, cost in (
        ("add", m.plus, 1),
        ("sub", m.minus, 1),
        ("mul", m.times, 1),
        ("div", lambda a, b: a / b, 8),
        *((op, pick, 1) for op, pick in m.EXTREMES.items()),
    ):
        yield Instruction(mnemonics[op], F32, (f, f), meaning, several(cost))
    yield Instruction(mnemonics["fma"], F32, (f, f, f), m.accumulated(m.times), simple)
    yield Instruction(mnemonics["abs"], F32, (f,), abs, simple)
    for dtype, cost in ((I32, 1), (U32, 3)):
        yield Instruction(mnemonics[dtype.name], F32, (vector(dtype),), lambda a: wb.cast(a, "float32"), several(cost))
    for dtype, cost in ((I16, 7), (U16, 7), (I32, 12), (U32, 12)):
        yield Instruction(mnemonics["add"], I32, (f,), _rounding(dtype), several(cost))
    for test in (m.select_less, m.select_equal, lambda a, b, x, y: wb.where(a <= b, x, y)):
        for choice in (F32, I32):
            yield Instruction(
                mnemonics["compare"], choice, (f, f, wrapping(choice), wrapping(choice)), test, several(2)
            )
    for test in (m.select_less, m.select_equal):
        for tested in (vector(I32), vector(U32)):
            yield Instruction(mnemonics["select"], F32, (tested, tested, f, f), test, several(2))
