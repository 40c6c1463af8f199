"""How a user spells a sum does not change the code."""

from itertools import product

import numpy as np
import pytest
from levels import DOTPROD, HVX, built, checked

import workbench as wb
from workbench.compiler.algebra import ranks

BINOMIAL = np.array([1, 4, 6, 4, 1])


@wb.kernel
def layer(spelling):
    x, w = wb.input("x", (4, 16), "int8"), wb.weights("w", (32, 3, 16), "int8")
    t, c = wb.axis(3), wb.axis(16)

    def element(i, o):
        def term(t, c):
            return x[i + t, c] * w[o, t, c]

        total = {
            "at once": lambda: wb.sum(term(t, c), (t, c)),
            "nested": lambda: wb.sum(wb.sum(term(t, c), c), t),
            "mixed": lambda: sum(wb.sum(term(t, c), c) for t in range(3)),
            "in Python": lambda: sum(term(t, c) for c in range(16) for t in range(3)),
        }[spelling]()
        return wb.cast(total, "int32")

    return wb.compute((2, 32), element)


@pytest.mark.parametrize("level", [HVX, DOTPROD])
@pytest.mark.parametrize("spelling", ["nested", "mixed", "in Python"])
def test_a_sum_selects_the_same_instructions_however_it_is_spelt(spelling, level):
    assert checked(layer(spelling), level).instructions == built(layer("at once"), level).instructions


@wb.kernel
def filtered(taps, dtype):
    img = wb.input("img", (32, 256), dtype, border=3)

    def pixel(y, x):
        total = sum(taps[i][j] * img[y + i - 2, x + j - 2] for i, j in product(range(5), repeat=2))
        return total if dtype == "float32" else wb.saturate(total >> 8, dtype)

    return wb.compute((32, 256), pixel)


def instructions(taps, dtype, **choices):
    return sum(checked(filtered(taps.tolist(), dtype), DOTPROD, **choices).instructions.values())


def test_an_unsharp_mask_costs_less_than_twice_its_blur():
    blur, centre = np.outer(BINOMIAL, BINOMIAL), np.pad([[512]], 2)
    assert instructions(centre - blur, "uint8") < 2 * instructions(blur, "uint8")


def test_a_float_gaussian_takes_two_passes():
    bell = np.exp(-(np.arange(-2, 3) ** 2) / 2.42)
    taps = np.outer(bell, bell) / bell.sum() ** 2
    assert instructions(taps, "float32") < 0.6 * instructions(taps, "float32", separate="no")


def test_float_rows_that_differ_by_more_than_the_leeway_stay_apart():
    rows = [[1.0, 2.0, 1.0], [2.0, 4.0 + 2.0**-19, 2.0], [1.0, 2.0, 1.0]]
    assert ranks.common_rows(rows)[1] == (rows[1], 1)


@wb.kernel
def separable(at_once):
    img, k = wb.input("img", (8, 256), "uint8", border="reflect"), wb.weights("k", 5, "uint8", bounds=(0, 50))
    i, j = wb.axis(5), wb.axis(5)
    rows = wb.compute((8, 256), lambda y, x: wb.sum(img[y, x + j - 2] * k[j], j), border="reflect")

    def pixel(y, x):
        whole = wb.sum(k[i] * k[j] * img[y + i - 2, x + j - 2], (i, j))
        return wb.saturate((whole if at_once else wb.sum(rows[y + i - 2, x] * k[i], i)) >> 16, "uint8")

    return wb.compute((8, 256), pixel)


@pytest.mark.parametrize("level", [HVX, DOTPROD])
def test_a_product_of_two_rows_of_weights_takes_two_passes(level):
    assert checked(separable(True), level).instructions == built(separable(False), level).instructions


@wb.kernel
def scaled_in_groups():
    x, w, k = wb.input("x", (4, 96), "int8"), wb.weights("w", (32, 96), "int8"), wb.axis(96)
    scale = wb.weights("scale", (32, 3), "uint8")
    return wb.compute((4, 32), lambda i, o: wb.cast(wb.sum(x[i, k] * w[o, k] * scale[o, k // 32], k), "int32"))


@pytest.mark.parametrize(("level", "dot", "products"), [(HVX, "vrmpybus.acc", 128), (DOTPROD, "sdot", 16)])
def test_a_groups_scale_is_applied_after_its_dot_products(level, dot, products):
    code = checked(scaled_in_groups(), level)
    assert code.instructions[dot] >= 4 * 32 * 96 / products
    assert not code.fallbacks


def test_a_large_table_of_taps_that_is_an_outer_product_takes_two_passes():
    @wb.kernel
    def wide_blur():
        img, (i, j) = wb.input("img", (32, 128), "uint8", border=0), (wb.axis(13), wb.axis(13))
        taps = wb.constant(np.outer(*[[1, 2, 3, 5, 7, 9, 10, 9, 7, 5, 3, 2, 1]] * 2))
        return wb.compute(
            (32, 128), lambda y, x: wb.cast(wb.sum(img[y + i - 6, x + j - 6] * taps[i, j], (i, j)) >> 12, "uint8")
        )

    assert sum(checked(wide_blur(), DOTPROD, fuse=False).instructions.values()) < 169 * 32 * 128 / 16


@pytest.mark.parametrize("level", [HVX, DOTPROD])
def test_nibbles_that_share_a_byte_are_unpacked_together(level):
    @wb.kernel
    def packed():
        w, x, k = wb.input("w", (5, 128), "uint8"), wb.input("x", 256, "int8"), wb.axis(256)
        return wb.compute(5, lambda o: wb.cast(wb.sum(((w[o, k // 2] >> 4 * (k % 2) & 15) - 8) * x[k], k), "int32"))

    assert not {"ushl", "vlsrhv", "vasrhv"} & set(checked(packed(), level).instructions)
