"""Each line says that an expression selects an instruction. Its values are checked against the oracle too."""

import pytest
from levels import DOTPROD, HVX, I8MM, NEON, NEON_32, checked, elementwise
from levels import HOST as HOST_LEVELS

import workbench as wb
from workbench import kernels

U8, I8, U16, I16, I32 = "uint8", "int8", "uint16", "int16", "int32"
COLUMNS = (HVX, NEON, NEON_32, "host:AVX2")

# The mnemonics on each of COLUMNS, with "-" where there is no such instruction.
# fmt: off
EXPRESSIONS = [
    ("vaddb add vadd vpaddb",              lambda a, b: wb.cast(a + b, U8), U8, U8),
    ("vaddubsat uqadd vqadd vpaddusb",     lambda a, b: wb.saturate(a + b, U8), U8, U8),
    ("vsubhsat sqsub vqsub vpsubsw",       lambda a, b: wb.saturate(a - b, I16), I16, I16),
    ("vsububsat uqsub vqsub vpsubusb",     lambda a, b: wb.cast(wb.maximum(a - b, 0), U8), U8, U8),
    ("vavgub uhadd vhadd -",               lambda a, b: wb.cast((a + b) // 2, U8), U8, U8),
    ("vavgubrnd urhadd vrhadd vpavgb",     lambda a, b: wb.cast(1 + b + a >> 1, U8), U8, U8),
    ("vabsdiffub uabd vabd -",             lambda a, b: wb.cast(abs(a - b), U8), U8, U8),
    ("vmaxh smax vmax vpmaxsw",            lambda a, b: wb.cast(wb.maximum(a, b), I16), I16, I16),
    ("vmux cm vcgt vpcmp",                 lambda a, b, c: wb.cast(wb.where(a < b, c, 7), U8), U8, U8, U8),
    ("vmpyubv umull vmull vpmullw",        lambda a, b: wb.cast(a * b, U16), U8, U8),
    ("vmpyhv.acc smlal vmlal -",           lambda a, b, c: wb.cast(c + a * b, I32), I16, I16, I32),
    ("vmpyhvsrs sqrdmulh vqrdmulh -",      lambda a, b: wb.saturate(a * b + 16384 >> 15, I16), I16, I16),
    ("vmpabus - - -",                      lambda a, b: wb.cast(3 * a - 5 * b, I16), U8, U8),
    ("vsathub sqxtun vqmovun vpackuswb",   lambda a: wb.saturate(a, U8), I16),
    ("vasrhubrndsat sqrshrun vqrshrun -",  lambda a: wb.saturate(a + 8 >> 4, U8), I16),
    ("vpopcounth cnt vcnt vpshufb",        lambda a: wb.cast(wb.popcount(a), U16), U16),
    ("- uaddlp vpaddl -",                  lambda a: wb.cast(wb.popcount(a), "uint32"), "uint32"),
    ("vnavgub uhsub vhsub -",              lambda a, b: wb.cast(a - b >> 1, I8), U8, U8),
    ("vmpyhss sqdmulh vqdmulh -",          lambda a: wb.cast(a * 3641 >> 15, I16), I16),
    ("vasrh.acc ssra vsra -",              lambda a, b: wb.cast(a + (b >> 3), I16), I16, I16),
    ("vaddbq - - -",                       lambda a, b, c: wb.cast(c + 4 * (a < b), U8), U8, U8, U8),
    ("- uabal vabal -",                    lambda a, b, c: wb.cast(c + abs(a - b), U16), U8, U8, U16),
    ("vrounduhub raddhn vraddhn -",        lambda a, b: wb.cast((a * b + 127) // 255, U8), U8, U8),
    ("vabsdiffub uabd vabd -",             lambda a, b: wb.cast((a - b) * (a - b), U16), U8, U8),
    ("vxor eor veor xor",                  lambda a, b: wb.cast((a < 0) == (b < 0), U8), I8, I8),
    ("vmpyubv umull vmull -",              lambda a, b: wb.cast(wb.clip(8 * a, 0, 1024) * b >> 3, U16), U8, U8),
    ("vaddubsat uqadd vqadd vpaddusb",     lambda a, b: wb.cast(a > b + 20, U8), U8, U8),
    ("vaddububb.sat usqadd - -",           lambda a, b: wb.saturate(a + b, U8), U8, I8),
    ("vminub umin vmin vpminub",           lambda a, b: wb.cast(wb.minimum(3 * a + 1, 3 * b + 1), U16), U8, U8),
    ("vaddubsat uqadd vqadd vpaddusb",     lambda a, b: wb.cast(wb.minimum(a, b + 3), U8), U8, U8),
    ("vaddb add vadd vpaddb",              lambda a: wb.cast((a >= 77) & (a <= 127), U8), U8),
    ("- fdiv - vdivps",                    lambda a, b: wb.cast((a - b) * 127 // (a + b + 1), I16), U8, U8),
    ("- - - vpmulhuw",                     lambda a, b: wb.cast(a * b >> 16, U16), U16, U16),
]
PRODUCTS = [
    (HVX, "vrmpybus.acc", I8, U8),
    (HVX, "vrmpyub.acc", U8, U8),
    (DOTPROD, "sdot", I8, I8),
    (DOTPROD, "udot", U8, U8),
    (I8MM, "smmla", I8, I8),
    (I8MM, "ummla", U8, U8),
    ("host:AVX2", "vpmaddwd", U8, I8),
    ("host:AVX512_VNNI", "vpdpbusd", U8, I8),
]
# fmt: on


def selected(workload, level):
    if level.startswith("host") and level not in HOST_LEVELS:
        pytest.skip(f"this machine cannot run {level}")
    code = checked(workload, level)
    assert not code.fallbacks
    return code.instructions


@pytest.mark.parametrize(
    ("level", "mnemonic", "workload"),
    [
        pytest.param(level, mnemonic, elementwise(*definition), id=f"{level}-{mnemonic}")
        for mnemonics, *definition in EXPRESSIONS
        for level, mnemonic in zip(COLUMNS, mnemonics.split(), strict=True)
        if mnemonic != "-"
    ],
)
def test_an_expression_selects_its_instruction(level, mnemonic, workload):
    assert mnemonic in selected(workload, level)


@pytest.mark.parametrize(("level", "mnemonic", "a_type", "b_type"), PRODUCTS)
def test_a_sum_of_products_selects_a_dot_product(level, mnemonic, a_type, b_type):
    assert mnemonic in selected(kernels.matmul(2, 32, 64, a_type, b_type), level)
