import numpy as np
import pytest

import workbench as wb
from workbench import kernels
from workbench.compiler.build import build
from workbench.compiler.schedule import Schedule
from workbench.cost.floor import Floor, floor
from workbench.cost.listing import annotate
from workbench.cost.model import cost, source
from workbench.cost.profile import profile
from workbench.errors import TargetError
from workbench.execution.foreign import from_c
from workbench.execution.trace import trace
from workbench.targets import timing
from workbench.targets.cores import find_target
from workbench.targets.paths import Path


@wb.kernel
def smooth(h, w):
    img = wb.input("img", (h, w), "uint8", border="edge")
    rows = wb.compute((h, w), lambda y, x: img[y, x - 1] + img[y, x + 1], border="edge")
    return wb.compute((h, w), lambda y, x: wb.cast((rows[y - 1, x] + rows[y + 1, x]) >> 2, "uint8"))


@wb.kernel
def product(n):
    a, b, r = wb.input("a", (n, n), "uint8"), wb.weights("b", (n, n), "int8"), wb.axis(n)
    return wb.compute((n, n), lambda i, j: wb.cast(wb.sum(a[i, r] * b[r, j], r), "int32"))


@wb.kernel
def subsample(n, step):
    img = wb.input("img", (n, n), "uint8")
    return wb.compute((n // step, n), lambda y, x: wb.cast(img[step * y, x], "uint8"))


def assembled(target, body):
    """Hexagon assembly as a kernel whose input is at r0 and whose output is at r2."""
    text = f".text; .globl subsample; subsample: {body}; {{ r0 = #0; jumpr r31 }}".replace("\n", "\\n")
    return from_c(subsample(128, 1), target, f'__asm__("{text}");')


STALLING_LOOP = """
    { loop0(1f, #100) }
 1: { v0 = vmem(r0++#1) }
    { v1 = valign(v0, v2, #1) }
    { v2.b = vadd(v1.b, v0.b); vmem(r2++#1) = v2.new }:endloop0
"""


@pytest.mark.parametrize("target", ["hexagon-v66", "hexagon-v66-64b", "hexagon-v79"])
def test_a_loop_costs_its_packets_and_its_stalls(target):
    result = cost(assembled(target, STALLING_LOOP))
    assert (result.packets, result.stall_cycles, result.issue_cycles) == (302, 200, 804)
    assert (result.cycles, result.memory_cycles, result.spills) == (None, None, 0)
    assert result.source == source(find_target(target))
    assert ("listing" in result.source) == target.endswith("64b")


def test_64_byte_pointers_advance_by_64():
    until_the_end = """
        { r4 = add(r0, #6400) }
     1: { v0 = vmem(r0++#1) }
        { p0 = cmp.gtu(r4, r0); if (p0.new) jump:t 1b }
    """
    packets = [cost(assembled(target, until_the_end)).packets for target in ("hexagon-v66", "hexagon-v66-64b")]
    assert packets == [102, 202]


def test_the_listing_shows_the_hot_loop_against_resources():
    listing = annotate(assembled("hexagon-v66", STALLING_LOOP))
    assert [(line.count, line.stall_cycles) for line in listing.hot_loop] == [(100, 0), (100, 2), (100, 0)]
    assert [line.resources for line in listing.hot_loop[1:]] == [(("permute",),), (("shift",), ("store",))]
    assert "100    4.0   2.0 | { v1 = valign(v0,v2,#0x1) }" in str(listing)


def test_spills_are_counted_and_marked():
    spilling = """
        { r4 = add(r29, #-1024); loop0(1f, #10) }
     1: { vmem(r4+#0) = v0 }
        { v1 = vmem(r4+#0) }:endloop0
    """
    code = assembled("hexagon-v66", spilling)
    assert (cost(code).spills, cost(code).stall_cycles) == (20, 10 * 15 * 2)
    assert [line.spills for line in annotate(code).lines] == [False, True, True, False]


TARGETS = [
    "hexagon-v60",
    "hexagon-v62-64b",
    "cortex-a7",
    "cortex-a15",
    "cortex-a53",
    "cortex-a72",
    "cortex-a510",
    "cortex-x2",
]


@pytest.mark.parametrize("name", TARGETS)
def test_every_model_explains_the_compilers_code(name):
    target = find_target(name)
    code = build(smooth(20, 600), target, target.vector_paths[-1])
    result, listing = cost(code), annotate(code)
    assert result.floor_cycles <= result.cycles == result.issue_cycles + result.memory_cycles
    assert 0.2 < result.busiest_share <= 1
    assert sum(line.count * line.cycles for line in listing.lines) == pytest.approx(result.issue_cycles, abs=1)
    assert result.packets in (None, sum(line.count for line in listing.lines))


BRANCHY = """
__attribute__((noinline)) static int odd(unsigned char value) { return value & 1 ? value * 3 + 1 : value / 2; }
int subsample(const unsigned char *in, const void *packed, volatile unsigned char *out, void *scratch) {
    for (int i = 0; i < 500; i++) {
        if (in[i] & 4) out[i] = odd(in[i]);
        else if (in[i] > 200) out[i + 1] = 1, out[i + 2] = 2;
        else if (in[i]) for (int k = 0; k < in[i] % 5; k++) out[k] = k;
    }
    return 0;
}"""


@pytest.mark.parametrize("name", ["cortex-a55", "cortex-a7"])
@pytest.mark.parametrize("kind", ["vector", "scalar", "branchy"])
def test_a_recording_is_what_qemu_logs(name, kind):
    target = find_target(name)
    if kind == "branchy":
        code = from_c(subsample(128, 1), target, BRANCHY)
    else:
        code = build(smooth(24, 100), target, target.vector_paths[-1] if kind == "vector" else Path.REFERENCE)
    logged, recorded, cut_short = trace(code), profile(code), profile(code, limit=8)
    expected = [at for block in logged.sequence for at in range(logged.starts[block], logged.ends[block], 4)]
    assert [recorded.steps[n].address for block in recorded.sequence for n in recorded.blocks[block]] == expected
    assert (recorded.method, cut_short.method) == ("whole trace", "start of the trace, scaled to block counters")
    assert np.array_equal(cut_short.counts, np.unique(expected, return_counts=True)[1])


def test_thumb_code_is_refused():
    with pytest.raises(TargetError, match="-marm"):
        cost(from_c(subsample(128, 1), "cortex-a7", BRANCHY, flags=["-mthumb"]))


@pytest.mark.parametrize("name", ["hexagon-v66", "cortex-a55"])
def test_a_baseline_too_long_to_trace_costs_what_its_rows_do(name):
    small, large = (cost(build(smooth(h, 500), find_target(name), Path.REFERENCE)) for h in (20, 1000))
    assert (small.method, "scaled" in large.method) == ("whole trace", True)
    assert large.issue_cycles == pytest.approx(50 * small.issue_cycles, rel=0.02)


@pytest.mark.parametrize(
    ("workload", "with_memory", "cycles", "limit"),
    [
        (product(256), True, 256**3 / 128, "multiplies"),
        (subsample(2048, 1), True, 2 * 2048**2 / 16, "memory bandwidth"),
        (subsample(2048, 1), False, 2048**2 / 64, "loads and stores"),
        (subsample(2048, 8), True, 2048**2 / 8 / 64, "loads and stores"),
    ],
)
def test_the_floor_is_the_tightest_bound(workload, with_memory, cycles, limit):
    assert floor(workload, timing.hexagon(66, 128), with_memory) == Floor(cycles, limit)


def test_the_host_has_no_model():
    with pytest.raises(TargetError, match="no cycle model for host"):
        cost(build(smooth(4, 4), find_target("host"), Path.REFERENCE))


def test_the_compilers_prefetch_takes_an_image_to_its_floor():
    target = find_target("hexagon-v66")
    plain, prefetched = (
        cost(build(kernels.dilate3x3(h=400, w=1920), target, Path.HVX, Schedule(prefetch=rows))) for rows in (0, 1)
    )
    assert plain.packets < prefetched.packets
    assert plain.cycles > 2 * prefetched.cycles
    assert prefetched.floor_limit == "memory bandwidth"
    assert prefetched.floor_cycles <= prefetched.cycles < 1.02 * prefetched.floor_cycles
