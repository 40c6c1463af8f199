"""Rewrites that keep awkward kernels in vector code. Each variant is also checked against the oracle."""

import numpy as np
import pytest
from levels import DOTPROD, HVX, NEON, checked, compiled, elementwise, on_architectures

import workbench as wb
from workbench import kernels
from workbench.compiler.ordering.reuse import computed_earlier
from workbench.compiler.vector import networks
from workbench.compiler.vector.scalarising import Scalarised
from workbench.compiler.vector.values import Values
from workbench.language.canonical import add
from workbench.language.graph import axis


def vectorised(workload, level, **choices):
    code = checked(workload, level, **choices)
    assert not code.fallbacks
    return code


@wb.kernel
def rotated(h, w, dtype):
    img = wb.input("img", (h, w), dtype)
    return wb.compute((w, h), lambda y, x: wb.cast(img[h - 1 - x, y], dtype))


@on_architectures
@pytest.mark.parametrize(("h", "w", "dtype"), [(131, 37, "uint8"), (33, 70, "int32")])
def test_a_rotation_needs_no_scalar_code(level, h, w, dtype):
    if level.startswith("host") and dtype == "uint8":
        pytest.skip("x86 gathers bytes from 32 rows one at a time")
    vectorised(rotated(h, w, dtype), level)


@wb.kernel
def attention_scores():
    q, k, r = wb.input("q", (16, 24), "int8"), wb.input("k", (35, 24), "int8"), wb.axis(24)
    return wb.compute((16, 35), lambda i, j: wb.cast(wb.sum(q[i, r] * k[j, r], r), "int32"))


@pytest.mark.parametrize(("level", "dot"), [(HVX, "vrmpybus.acc"), (DOTPROD, "sdot")])
def test_a_transposed_input_is_copied_for_the_dot_product(level, dot):
    code = vectorised(attention_scores(), level)
    assert dot in code.instructions
    assert code.scratch_bytes


@wb.kernel
def recoloured(channels):
    img = wb.input("img", (300, channels), "uint8")
    return wb.compute((300, channels), lambda x, c: wb.saturate(img[x, c] + img[x, 0] * (c + 1), "uint8"))


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_interleaved_data_needs_no_network_in_its_own_lane_order(channels):
    plain, own = (vectorised(recoloured(channels), HVX, pitch=pitch).instructions for pitch in (1, channels))
    slow = {"vdelta", "vrdelta", "vdealvdd", "vshuffvdd"}
    assert slow & set(plain)
    assert not slow & set(own)


def test_two_passes_make_any_permutation():
    places = [(37 * k * k + 11 * k) % 128 for k in range(128)]
    places = sorted(range(128), key=places.__getitem__)
    middle = networks.midpoints(places)
    halfway = [places[middle.index(k)] for k in range(128)]
    assert networks.one_pass(halfway, rising=False)[1].all()
    assert networks.one_pass(middle, rising=True)[1].all()


@wb.kernel
def fir(dtype, bounds=None, taps=9):
    x, w, k = wb.input("x", (512 + taps,), dtype), wb.weights("w", (taps,), dtype, bounds), wb.axis(taps)
    return wb.compute((512,), lambda i: wb.cast(wb.sum(x[i + k] * w[k], k), "int32"))


def test_interleaved_results_share_the_windows_of_a_sliding_sum():
    def alignments(view):
        counts = vectorised(fir("uint8"), HVX, vectorise=view, dot=4).instructions
        return sum(count for name, count in counts.items() if "align" in name)

    assert 3 * alignments("interleave 4") <= alignments("last")


def test_a_saturating_dot_product_adds_up_only_a_sum_that_cannot_overflow():
    assert "vdmpyhsat.acc" in vectorised(fir("int16", (-4000, 4000)), HVX, dot=2).instructions
    assert "vdmpyhsat.acc" not in vectorised(fir("int16", (-30000, 30000)), HVX, dot=2).instructions


@pytest.mark.parametrize(("dtype", "dot"), [("int16", "sdot"), ("uint16", "udot")])
def test_words_are_multiplied_byte_by_byte(dtype, dot):
    assert dot in vectorised(fir(dtype), DOTPROD, digits=True).instructions


@wb.kernel
def leaky_relu():
    x = wb.input("x", (200,), "int8")

    def element(i):
        up, down = (wb.requantize(x[i] - 3, 1518500250, shift) for shift in (0, -3))
        return wb.saturate(wb.where(x[i] > 3, up, down), "int8")

    return wb.compute((200,), element)


@on_architectures
def test_a_long_function_of_one_byte_becomes_a_table(level):
    assert "lookup" in vectorised(leaky_relu(), level).loop_nest
    assert "lookup" not in vectorised(leaky_relu(), level, tabulate=False).loop_nest


@on_architectures
def test_a_byte_divides_through_its_reciprocal(level):
    workload = elementwise(lambda a, b: wb.cast(a // wb.maximum(b, 1), "uint16"), "uint16", "uint8", n=1024)
    assert "lookup" in vectorised(workload, level).loop_nest


@wb.kernel
def block_differences():
    a, b, i, j = wb.input("a", (8, 160), "uint8"), wb.input("b", (8, 160), "uint8"), wb.axis(4), wb.axis(4)

    def block(y, x):
        at = 4 * y + i, 4 * x + j
        return wb.cast(wb.sum(abs(a[at] - b[at]), (i, j)), "uint16")

    return wb.compute((2, 40), block)


def test_a_block_sum_adds_neighbours_as_they_lie():
    assert "uadalp" in vectorised(block_differences(), NEON, separate="no", dot=2).instructions


@wb.kernel
def whole_image(reduce):
    img, window = wb.input("img", (40, 1536), "int16", border="edge"), (wb.axis(40), wb.axis(1536))
    value = wb.max(img[window], window) if reduce == "max" else wb.sum(img[window] * img[window], window) >> 16
    return wb.compute((1,), lambda _: wb.saturate(value, "int32"))


@pytest.mark.parametrize("reduce", ["max", "squares"])
@pytest.mark.parametrize("level", [HVX, NEON])
def test_a_reduction_of_a_whole_image_is_vectorised(level, reduce):
    vectorised(whole_image(reduce), level)


def test_a_divisor_that_two_indices_decide_is_packed():
    vectorised(kernels.average_pool(5, 5, 20, size=3, stride=1, padding="same"), HVX)


@wb.kernel
def many_constants():
    x = wb.input("x", (257,), "uint8")

    def element(i):
        value = x[i]
        for constant in range(1, 200):
            value = wb.maximum(value ^ constant, x[i + 1])
        return wb.cast(value, "uint8")

    return wb.compute((256,), element)


def test_more_constants_than_registers_are_loaded_again():
    vectorised(many_constants(), HVX, blocks=1)


@wb.kernel
def mixed_sums():
    """Its last block gathers in vector code and the one before it lane by lane, so only one loop can run ahead."""
    a, b, r = wb.input("a", (2, 130), "int8"), wb.input("b", (97, 130), "int16", border="edge"), wb.axis(130)
    return wb.compute((2, 97), lambda i, j: wb.cast(wb.sum(abs(a[i, r] - b[j - 1, r]), r), "int16"))


def test_sums_with_different_trip_counts_do_not_share_a_loop():
    assert checked(mixed_sums(), HVX, vectorise="fuse 2", lanes=64, blocks=2, rows=2, unroll=4).fallbacks


def test_a_loop_carries_registers_and_not_the_memory_of_scalar_code():
    values, column, lane = Values(), axis("column", 9), axis("lane", 4)
    loop = Scalarised(lane, (), lane, 32, "")
    here, ahead = (values.make("scalarise", 32, (), loop, add(column, lane, step)) for step in (0, 1))
    results = [values.make("result", 16, [whole], k) for k, whole in enumerate((here, ahead))]
    stores = [values.make("store", 0, [result], ("output0", 16, 4), column) for result in results]
    assert computed_earlier(values, stores, column) == {}


def test_a_maximum_less_a_minimum_of_the_same_values_stays_in_bytes():
    spread = elementwise(lambda a, b: wb.cast((wb.maximum(a, b) - wb.minimum(a, b)) * a, "uint16"), "uint8", "uint8")
    assert "vmpyubv" in vectorised(spread, HVX).instructions


@on_architectures
def test_a_quotient_of_two_values_is_exact_for_every_pair(level):
    a, b = (grid.ravel() for grid in np.indices((256, 256), "uint8"))
    ratio = elementwise(lambda a, b: wb.cast((a - 99) * 255 // (a + b + 1), "int16"), "uint8", "uint8", n=a.size)
    assert (compiled(ratio, level)(a, b) == (a.astype(int) - 99) * 255 // (a.astype(int) + b + 1)).all()


def test_a_stage_that_reads_its_neighbour_in_place_shares_its_loop():
    @wb.kernel
    def both():
        a = wb.input("a", 256, "uint8")
        half = wb.compute(256, lambda i: wb.cast(a[i] >> 1, "uint8"))
        return half, wb.compute(256, lambda i: wb.cast(half[i] ^ a[i], "uint8"))

    assert vectorised(both(), NEON).loop_nest.count("for ") == 1


@pytest.mark.parametrize("level", [HVX, "cortex-a7:NEON"])
def test_the_divisors_of_many_rows_get_their_reciprocals_in_vectors(level):
    @wb.kernel
    def normalised():
        a, total = wb.input("a", (37, 128), "int16"), wb.input("total", 37, "uint16")
        return wb.compute((37, 128), lambda y, x: wb.cast(a[y, x] * 100 // (total[y] + 1), "int32"))

    assert "@divide" not in vectorised(normalised(), level).llvm_ir


@on_architectures
@pytest.mark.parametrize("largest", [255, 65535, 1 << 26, (1 << 32) - 1])
def test_a_long_quotient_is_exact_and_fits_the_registers(level, largest):
    def quotient(a, b):
        return wb.cast(a // wb.clip(b, 1, largest), "uint32")

    vectorised(elementwise(quotient, "uint32", "uint32", n=37), level)
