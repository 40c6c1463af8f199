import pytest

from workbench.cost.disassembly import Step
from workbench.cost.issue import pipeline_for
from workbench.cost.pipelines.arm import decode, stack_accesses
from workbench.targets.cores import find_target

DOTS = [f"sdot v{n}.4s, v20.16b, v21.4b[0]" for n in range(8)]
SUMS = [f"fmla v{n}.4s, v20.4s, v21.s[0]" for n in range(8)]


def pipeline(body, target):
    return pipeline_for([Step(0, (text,)) for text in body], find_target(target))


def steady(body, target="cortex-a55"):
    """The cycles of one iteration of a long loop."""
    timed = pipeline(body, target).time(list(range(len(body))) * 120)
    return timed[60 * len(body) :, 0].sum() / 60


def with_split_load(body):
    return [body[0], "ldr d22, [x0]", body[1], "ldr x1, [x0, #0x8]", *body[2:5], "mov v22.d[1], x1", *body[5:]]


@pytest.mark.parametrize(
    ("body", "cycles"),
    [
        (["add x0, x0, #0x1", "add x1, x1, #0x1"], 1),
        (["add x0, x0, #0x1", "add x0, x0, #0x1"], 2),
        (DOTS, 8),
        ([f"add v{n}.8b, v20.8b, v21.8b" for n in range(8)], 4),
        (["add x0, x0, #0x1", "add x1, x1, #0x1", "add x2, x2, #0x1", DOTS[0], DOTS[1]], 3),
        ([DOTS[0]] * 4, 4),
        ([DOTS[0], "add v1.4s, v0.4s, v1.4s"], 5),
        ([*DOTS, "ldr q22, [x0]"], 10),
        ([*DOTS, "ldp q22, q23, [x0], #0x20"], 12),
        (with_split_load(DOTS), 8),
        ([*DOTS, "str q22, [x0]"], 8),
        (["ldr x1, [x1]"], 3),
    ],
)
def test_the_a55_follows_its_rules(body, cycles):
    assert steady(body) == cycles


def test_the_a53_cannot_fill_a_vector_beside_arithmetic():
    assert (steady(with_split_load(SUMS)), steady(with_split_load(SUMS), "cortex-a53")) == (8, 10)


def test_the_a7_computes_64_bits_a_cycle():
    assert steady([f"vadd.i16 q{n}, q8, q9" for n in range(4)], "cortex-a7") == 8


@pytest.mark.parametrize(("target", "cycles"), [("cortex-a76", 4), ("neoverse-v1", 2), ("neoverse-v2", 2)])
def test_llvm_mca_gives_each_core_its_peak(target, cycles):
    assert steady(DOTS, target) == pytest.approx(cycles, rel=0.02)


def test_llvm_mca_names_the_pipes_that_an_instruction_can_use():
    dot, shift = pipeline([DOTS[0], "ushr v0.8h, v1.8h, #0x2"], "cortex-a76").work()
    assert dot == pytest.approx({"dispatch": 1 / 3, "pipe V0": 0.5, "pipe V1": 0.5})
    assert shift == pytest.approx({"dispatch": 1 / 3, "pipe V1": 1})


def test_llvm_mca_takes_branches_calls_and_literals():
    a64 = ["adrp x1, 0x210000", "ldr q0, 0x210100", "tbz w0, #0x1, 0x210010", "b.ne 0x210010", "bl 0x210020", "ret"]
    a32 = ["vldr d0, [pc, #8]", "bne 0x20010", "bl 0x20020", "blt 0x20010", "bxlt lr"]
    assert steady(a64, "cortex-a76") < 10
    assert steady(a32, "cortex-a15") < 10


@pytest.mark.parametrize(
    ("text", "sources", "results", "bits"),
    [
        ("vld1.8 {d16, d17}, [r0]!", ("r0",), ("v16", "v17"), 128),
        ("vaddl.u8 q1, d4, d5", ("v4", "v5"), ("v2", "v3"), 128),
        ("vzip.8 d0, d1", ("v0", "v1"), ("v0", "v1"), 64),
        ("vmov r0, r1, d3", ("v3",), ("r0", "r1"), 64),
        ("push {r4, lr}", ("sp", "r4", "r14"), (), 64),
    ],
)
def test_32_bit_registers_overlap_by_halves(text, sources, results, bits):
    op = decode(text, aarch64=False)
    assert (op.sources, op.results, op.bits) == (sources, results, bits)


def test_the_stack_is_followed_through_other_registers():
    texts = ["stp q0, q1, [sp, #0x20]", "add x9, sp, #0x40", "ldr q0, [x9]", "ldr x9, [sp]", "ldr q0, [x9]"]
    assert stack_accesses(texts, aarch64=True) == [(2, 0), (0, 0), (1, 0), (0, 1), (0, 0)]
