"""Indexing, borders, reductions and stages."""

import numpy as np
import pytest

import workbench as wb

GRID = np.random.default_rng(0).integers(-128, 128, (6, 8), np.int8)
WIDE = GRID.astype(np.int64)


def result(shape, element, array=GRID, **options):
    @wb.kernel
    def example():
        x = wb.input("x", array.shape, array.dtype, **options)
        return wb.compute(shape, lambda *index: wb.cast(element(x, *index), "int32"))

    return wb.reference(example(), array)


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (6, 8)])
@pytest.mark.parametrize(
    ("border", "mode"), [("edge", {"mode": "edge"}), ("reflect", {"mode": "reflect"}), (-9, {"constant_values": -9})]
)
def test_borders_pad_as_numpy_does(shape, border, mode):
    array = GRID[: shape[0], : shape[1]]
    padded = np.pad(array, 7, **mode)
    np.testing.assert_array_equal(result(padded.shape, lambda t, y, x: t[y - 7, x - 7], array, border=border), padded)

    def through_a_stage(t, y, x):
        return wb.compute(shape, lambda i, j: t[i, j], border=border)[y - 7, x - 7]

    np.testing.assert_array_equal(result(padded.shape, through_a_stage, array), padded)


def test_a_constant_border_may_lie_outside_the_bounds():
    ones = np.ones(2, np.uint8)
    assert result(3, lambda t, i: t[i] * 1000, ones, border=200, bounds=(0, 1)).tolist() == [1000, 1000, 200_000]


@pytest.mark.parametrize(
    ("element", "expected"),
    [
        (lambda t, y, x: t[x, y], WIDE.T),
        (lambda t, y, x: t[5 - y, 2 * x + 1], WIDE[::-1, 1::2]),
        (lambda t, y, x: t[y // 2, x % 8], np.tile(WIDE.repeat(2, 0), 2)),
        (lambda t, y, x: t[y, x - x % 2], WIDE[:, ::2].repeat(2, 1)),
        (lambda t, y, x: t[y, x] + 10 * y - x, WIDE + 10 * np.arange(6)[:, None] - np.arange(8)),
        (lambda t, y, x: t[2, 3], np.full((2, 2), WIDE[2, 3])),
    ],
)
def test_affine_indices(element, expected):
    np.testing.assert_array_equal(result(expected.shape, element), expected)


def test_a_table_is_indexed_by_a_value():
    table = np.arange(256) ** 3 - 1000
    np.testing.assert_array_equal(result((6, 8), lambda t, y, x: wb.constant(table)[t[y, x] + 128]), table[WIDE + 128])


@pytest.mark.parametrize(("ours", "numpys"), [(wb.sum, np.sum), (wb.max, np.max), (wb.min, np.min)])
def test_reductions_along_each_axis(ours, numpys):
    row, column = wb.axis(6), wb.axis(8)
    np.testing.assert_array_equal(result(8, lambda t, x: ours(t[row, x], row)), numpys(WIDE, 0))
    np.testing.assert_array_equal(result(6, lambda t, y: ours(t[y, column], column)), numpys(WIDE, 1))
    assert result(1, lambda t, _: ours(t[row, column], (row, column))).item() == numpys(WIDE)
    np.testing.assert_array_equal(result(6, lambda t, y: ours(t[y, 0], column)), numpys(WIDE[:, [0] * 8], 1))


def test_nested_reductions_may_share_an_axis():
    row, column = wb.axis(6), wb.axis(8)
    least_sum = result(1, lambda t, _: wb.min(wb.sum(t[row, column], column), row))
    assert least_sum.item() == WIDE.sum(1).min()
    spread = result(6, lambda t, y: wb.sum(wb.max(t[y, column], column) - t[y, column], column))
    np.testing.assert_array_equal(spread, (WIDE.max(1, keepdims=True) - WIDE).sum(1))


def test_a_long_reduction_counts_each_element_once():
    array = np.random.default_rng(0).integers(0, 256, 1_200_003, np.uint8)
    r = wb.axis(array.size)
    assert result(1, lambda t, _: wb.sum(t[r], r), array).item() == array.sum()


def test_a_large_tensor_is_complete():
    array = np.random.default_rng(0).integers(0, 256, (3, 70_001), np.uint8)
    np.testing.assert_array_equal(result(array.shape, lambda t, y, x: t[y, x] * 5, array), array.astype(int) * 5)


def test_an_output_can_feed_another():
    @wb.kernel
    def two():
        x = wb.input("x", GRID.shape, np.int8)
        wrapped = wb.compute(x.shape, lambda i, j: wb.cast(x[i, j] * 3, np.uint8))
        return wb.compute(x.shape, lambda i, j: wb.saturate(wrapped[i, j] * 200, "int16")), wrapped

    second, first = wb.reference(two(), x=GRID)
    np.testing.assert_array_equal(first, (WIDE * 3).astype(np.uint8), strict=True)
    np.testing.assert_array_equal(second, np.minimum(WIDE * 3 % 256 * 200, 32767).astype(np.int16), strict=True)
