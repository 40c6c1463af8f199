"""Faults that other compilers and libraries have shipped, each as a small input with its right answer."""

from functools import reduce

import numpy as np
import pytest
from levels import (
    BASELINES,
    HVX,
    NEON_32,
    VECTOR,
    built,
    checked,
    compiled,
    elementwise,
    on_all_paths,
    on_vector_paths,
    target_and_path,
)

import workbench as wb
from workbench import kernels
from workbench.execution.calling import as_function
from workbench.execution.verification import verify
from workbench.instructions.sets import instruction_set
from workbench.kernels.quantization import split_scale

WIDTHS = (1, 13, 15, 17, 127, 129)


def brighter(img):
    return lambda y, x: wb.saturate(img[y, x] * 3 + 1 >> 1, "uint8")


def blurred(img):
    return lambda y, x: wb.cast(sum(img[y + dy, x + dx] for dy in (-1, 0, 1) for dx in (-1, 0, 1)) >> 4, "uint8")


def at_widths(pixel, widths):
    """An image and an output for each width. They share one build, and each has its own unmapped pages."""

    @wb.kernel
    def filtered():
        images = [wb.input(f"img{width}", (2, width), "uint8", border="edge") for width in widths]
        return tuple(wb.compute(img.shape, pixel(img)) for img in images)

    return filtered()


@on_all_paths
@pytest.mark.parametrize("pixel", [brighter, blurred])
def test_widths_either_side_of_a_vector(pixel, level):
    assert not checked(at_widths(pixel, WIDTHS), level).fallbacks


@on_all_paths
@pytest.mark.parametrize("n", [1, 9])
def test_a_short_quantised_add_reads_nothing_past_its_input(n, level):
    assert not checked(kernels.quantized_add(n), level).fallbacks


@pytest.mark.parametrize("level", [HVX, *BASELINES[:2]])
@pytest.mark.parametrize(
    "workload",
    [
        elementwise(lambda a: wb.cast(a + 1, "uint8"), "uint8", n=32),
        elementwise(lambda a: wb.cast(a + 1, "int32"), "int8", n=8),
        kernels.matmul(8, 16, 16, "int8"),
    ],
    ids=["bytes", "words", "rows"],
)
def test_no_store_touches_the_page_after_a_short_output_even_with_an_empty_mask(workload, level):
    verify(built(workload, level), thorough=True)


@on_all_paths
def test_misaligned_arrays_give_the_right_result_or_a_refusal(level):
    code = built(at_widths(blurred, [256]), level)
    for distance in (1, 16, 64):
        verify(code, misalign=distance)


@wb.kernel
def weighted_totals(n):
    a, b, k = wb.input("a", (2, 130), "uint8"), wb.weights("b", (130, n), "int8"), wb.axis(130)
    return wb.compute((2, n), lambda i, j: wb.cast(wb.sum(a[i, k] * b[k, j], k), "int32"))


@on_vector_paths
@pytest.mark.parametrize(
    ("n", "choices"),
    [(5, {"unroll": 12}), (5, {"unroll": 7, "dot": 1, "rows": 2}), (1, {"unroll": 3, "vectorise": "reduction"})],
    ids=["groups within steps", "rolled and left over", "across lanes"],
)
def test_a_reduction_split_by_non_divisors_counts_each_element_once(n, choices, level):
    code = checked(weighted_totals(n), level, **choices)
    a = np.tile(np.arange(1, 131, dtype="uint8"), (2, 1))
    assert (as_function(code)(a, np.ones((130, n), "int8")) == 130 * 131 // 2).all()


@wb.kernel
def rounded_both_ways():
    acc = wb.input("acc", (40,), "int32", bounds=(-(1 << 20), 1 << 20))
    multiplier = wb.weights("multiplier", (40,), "int32", bounds=(0, (1 << 31) - 1))
    shift = wb.weights("shift", (40,), "int32", bounds=(-12, -1))

    def outputs(rounding):
        yield lambda i: wb.cast(wb.requantize(acc[i], 1583594044, -9, rounding), "int32")
        yield lambda i: wb.cast(wb.requantize(acc[i], multiplier[i], shift[i], rounding), "int32")

    return tuple(wb.compute((40,), element) for rounding in ("single", "double") for element in outputs(rounding))


@on_all_paths
def test_single_and_double_rounding_differ_where_they_should(level):
    operands = (np.full(40, value, "int32") for value in (7984, 1583594044, -9))
    assert [set(output) for output in compiled(rounded_both_ways(), level)(*operands)] == [{11}, {11}, {12}, {12}]


@on_all_paths
@pytest.mark.parametrize("n", [1, 8])
def test_two_products_of_the_least_int8_do_not_overflow_16_bits(n, level):
    a = np.zeros((2, 16), "int8")
    a[0, [0, 8]] = a[1] = -128
    product = compiled(kernels.matmul(2, n, 16, "int8", "int8"), level)
    assert product(a, np.full((16, n), -128, "int8")).tolist() == [[32768] * n, [262144] * n]


@on_all_paths
def test_a_multiplier_of_exactly_one_still_saturates(level):
    workload = elementwise(
        lambda a, b: wb.saturate(wb.requantize(a * b, *split_scale(1.0)), "uint8"), "uint8", "uint8", n=20
    )
    assert compiled(workload, level)(np.full(20, 100, "uint8"), np.full(20, 3, "uint8")).tolist() == [255] * 20


@wb.kernel
def differences(n):
    a = wb.input("a", (n,), "uint8", border="edge")
    return wb.compute((n,), lambda i: wb.saturate(a[i + 1] - a[i - 1], "uint8"))


@pytest.mark.parametrize("level", VECTOR)
def test_a_pipelined_loop_that_carries_a_vector_is_exact_at_every_short_trip_count(level):
    lanes = instruction_set(*target_and_path(level)).vector_bytes
    for vectors in range(1, 12):  # The two ends are peeled, which leaves up to nine iterations.
        code = checked(differences(vectors * lanes), level, blocks=1, align=True, carry=True, pipeline=True)
    assert "carries" in code.loop_nest


def _least(a, b, c, d, e):
    return reduce(wb.minimum, [a + b, a + c, a + d, e])


@pytest.mark.parametrize("level", [HVX, NEON_32])
def test_a_regrouped_value_keeps_its_proven_range(level):
    checked(elementwise(lambda a, b, c, d, e: wb.cast(b << _least(a, b, c, d, e & 7), "uint16"), *["uint8"] * 5), level)


@pytest.mark.parametrize("level", [HVX, NEON_32])
def test_factoring_a_minimum_does_not_overflow(level):
    def element(a, b, c, d, e):
        return wb.saturate(_least(c * d, a, b, e, -(a * b) - (e * c >> 1)) >> 32, "int32")

    checked(elementwise(element, *["int32"] * 5), level)


def test_a_32_bit_core_rounds_a_wide_integer_to_a_float_once():
    high = np.array([0, -1, 1 << 30, 1 << 30, -(1 << 30) - 65, (1 << 30) + 64, (1 << 30) + 64, 5], "int32")
    low = np.array([7, 1, 0, 1, (1 << 32) - 1, 0, 1, 1 << 31], "uint32")
    wide = elementwise(lambda a, b: wb.cast((a << 32) + b, "float32"), "int32", "uint32", n=8)
    assert (compiled(wide, NEON_32)(high, low) == ((high.astype("int64") << 32) + low).astype("float32")).all()
    checked(wide, NEON_32)
