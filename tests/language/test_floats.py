"""float32 values, and the leeway that reordered sums get."""

import numpy as np
import pytest

import workbench as wb
from workbench.language.oracle import expect

X = np.random.default_rng(0).standard_normal((50, 64), np.float32)


def expected(element, array=X, dtype="float32"):
    @wb.kernel
    def example():
        x = wb.input("x", array.shape, array.dtype)
        return wb.compute(len(array), lambda i: wb.saturate(element(x, i), dtype))

    return expect(example(), {"x": array})[0]


def row_sum(x, i):
    r = wb.axis(64)
    return wb.sum(x[i, r], r)


@pytest.mark.parametrize("element", [row_sum, lambda x, i: sum(x[i, j] for j in range(64))])
def test_a_sum_is_right_within_the_documented_bound(element):
    want = expected(element)
    bound = 64 * 2.0**-23 * np.abs(X).sum(1)
    for order in (X, X[:, ::-1], np.sort(X)):
        assert not want.mismatches(order.cumsum(1)[:, -1]).any()
    assert not want.mismatches(want.values + 0.9 * bound).any()
    assert want.mismatches(want.values + 1.1 * bound).all()
    assert want.mismatches(np.full(50, np.nan, np.float32)).all()


def test_a_fused_multiply_add_is_accepted():
    a, b, c = X.astype(np.float64).T[:3]
    want = expected(lambda x, i: x[i, 0] * x[i, 1] + x[i, 2])
    fused = (a * b + c).astype(np.float32)
    assert (fused != want.values).any() and not want.mismatches(fused).any()


def test_leeway_follows_a_sum_through_later_operations():
    want = expected(lambda x, i: wb.maximum(row_sum(x, i) * 1000.0, 0.0) / 3)
    reordered = np.maximum(np.sort(X).cumsum(1)[:, -1] * np.float32(1000), 0) / np.float32(3)
    assert not want.mismatches(reordered).any()
    assert want.mismatches(reordered + 1).all()


def test_operations_other_than_sums_are_exact():
    want = expected(lambda x, i: wb.where(x[i, 0] < 0, abs(x[i, 1]) * 3, x[i, 2] / x[i, 3]))
    right = np.where(X[:, 0] < 0, np.abs(X[:, 1]) * 3, X[:, 2] / X[:, 3])
    assert not want.mismatches(right).any()
    assert want.mismatches(np.nextafter(right, np.inf)).all()


def test_saturate_rounds_to_even_and_clamps():
    values = np.array([0.5, 1.5, 2.5, -0.5, -1.5, 126.6, 1e30, -np.inf, np.nan], np.float32)
    assert expected(lambda x, i: x[i], values, "int8").values.tolist() == [0, 2, 2, 0, -2, 127, 127, -128, 0]


def test_an_integer_meeting_a_float_becomes_one():
    values = np.array([1, 3, 255], np.uint8)
    assert expected(lambda x, i: x[i] * 0.5, values).values.tolist() == [0.5, 1.5, 127.5]
    assert expected(lambda x, i: wb.cast(x[i], "float32") / 4, values).values.tolist() == [0.25, 0.75, 63.75]
