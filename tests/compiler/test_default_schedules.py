"""Everyday kernels whose untuned schedule must already reach the instruction that an expert would use."""

import pytest
from levels import DOTPROD, HVX, NEON, checked, elementwise, target_and_path

import workbench as wb
from workbench.compiler.space import space


def untuned(workload, level):
    code = checked(workload, level, **space(workload, *target_and_path(level)).default)
    assert not code.fallbacks
    return code


@wb.kernel
def darkest():
    img, window = wb.input("img", (8, 512), "uint8"), (wb.axis(8), wb.axis(512))
    return wb.compute((1,), lambda _: wb.cast(wb.min(img[window], window), "uint8"))


@wb.kernel
def distances():
    points, centres, r = wb.input("points", (5, 32), "uint8"), wb.weights("centres", (37, 32), "uint8"), wb.axis(32)
    return wb.compute((5, 37), lambda i, j: wb.cast(wb.sum(abs(points[i, r] - centres[j, r]), r), "uint16"))


@wb.kernel
def activated_layer():
    x, w, r = wb.input("x", (2, 64), "int8"), wb.weights("w", (40, 64), "int8"), wb.axis(64)
    table = wb.weights("table", (256,), "uint8")
    return wb.compute((2, 40), lambda i, j: wb.cast(table[wb.clip(wb.sum(x[i, r] * w[j, r], r) >> 8, 0, 255)], "uint8"))


@wb.kernel
def nibble_product():
    w, v, k = wb.input("w", (5, 256), "uint8"), wb.input("v", (512,), "int8"), wb.axis(256)
    return wb.compute((5,), lambda y: wb.cast(wb.sum((w[y, k] & 15) * v[k] + (w[y, k] >> 4) * v[k + 256], k), "int32"))


@wb.kernel
def block_energy():
    img, (i, j) = wb.input("img", (32, 272), "uint8"), (wb.axis(16), wb.axis(16))

    def energy(y, x):
        pixel = img[16 * y + i, 16 * x + j]
        return wb.cast(wb.sum(pixel * pixel, (i, j)), "int32")

    return wb.compute((2, 17), energy)


@wb.kernel
def sign_changes():
    x, r = wb.input("x", (3, 128), "int16", border="edge"), wb.axis(128)
    return wb.compute((3,), lambda f: wb.cast(wb.sum((x[f, r] < 0) != (x[f, r - 1] < 0), r), "int16"))


@pytest.mark.parametrize(
    ("kernel", "on_hvx", "on_neon"),
    [
        (darkest, "vminub", "umin"),
        (distances, "vabsdiffub", "udot"),
        (activated_layer, "vrmpybus.acc", "sdot"),
        (nibble_product, "vrmpybv", "sdot"),
        (block_energy, "vrmpyubv.acc", "udot"),
        (sign_changes, "vrmpybus", "sdot"),
    ],
)
def test_a_reduction_takes_many_terms_at_once(kernel, on_hvx, on_neon):
    assert on_hvx in untuned(kernel(), HVX).instructions
    assert on_neon in untuned(kernel(), DOTPROD).instructions


def test_a_reduction_that_is_left_to_scalar_code_is_reported():
    (reason,) = checked(darkest(), HVX, vectorise="last").fallbacks
    assert "scalar code" in reason


@wb.kernel
def channel_sums(channels):
    img, window = wb.input("img", (9, 131, channels), "uint8"), (wb.axis(9), wb.axis(131))
    return wb.compute((channels,), lambda c: wb.cast(wb.sum(img[(*window, c)], window), "int32"))


@pytest.mark.parametrize("channels", [3, 12])
def test_a_sum_over_pixels_loads_each_vector_about_once(channels):
    code = untuned(channel_sums(channels), NEON)
    assert code.instructions["uaddl"] < 2 * 9 * 131 * channels / 16
    untuned(channel_sums(channels), HVX)


@wb.kernel
def first_layer(outputs):
    img, w = wb.input("img", (5, 67, 3), "int8"), wb.weights("w", (outputs, 3, 3, 3), "int8")
    taps = i, j, c = wb.axis(3), wb.axis(3), wb.axis(3)
    return wb.compute(
        (2, 33, outputs),
        lambda y, x, o: wb.saturate(wb.sum(img[2 * y + i, 2 * x + j, c] * w[o, i, j, c], taps) >> 8, "int8"),
    )


def test_unaligned_words_are_loaded_from_a_copy():
    code = checked(first_layer(128), HVX, vectorise="last", rows=1)
    assert code.scratch_bytes >= 4 * 5 * 67 * 3
    assert "from input0\n" not in code.loop_nest.rpartition("for ")[2]


def test_a_layer_with_few_channels_can_run_across_pixels():
    assert "vrmpybus.acc" in checked(first_layer(8), HVX, vectorise="interleave 8").instructions


def test_a_clamp_moves_into_the_branch_that_needs_it():
    leaky = elementwise(lambda a, slope: wb.saturate(wb.where(a < 0, a * slope + 64 >> 7, a), "int8"), "int8", "int8")
    assert set(untuned(leaky, HVX).instructions) == {"vmpybv", "vasrhbrndsat", "vmux"}


def test_a_branch_is_as_narrow_as_its_test_makes_it():
    darkened = elementwise(lambda a, b: wb.cast(wb.where(a < 128, 2 * a * b // 255, a), "uint8"), "uint8", "uint8")
    assert "vmpyowh.sacc" not in untuned(darkened, HVX).instructions


@pytest.mark.parametrize("level", [HVX, NEON])
def test_a_test_never_removes_a_guard_from_a_look_up(level):
    def element(a):
        table = wb.constant(list(range(0, 64000, 1000)))
        return wb.cast(wb.where(a < 64, table[wb.minimum(a, 63)] * a, 0), "int32")

    checked(elementwise(element, "uint16"), level)


@wb.kernel
def resized():
    row = wb.input("row", (2, 640), "uint8", border="edge")
    return wb.compute((2, 400), lambda y, x: wb.cast(row[y, x * 1637 >> 10], "uint8"))


def test_a_row_with_no_regular_pattern_is_written_out():
    untuned(resized(), NEON)


@wb.kernel
def windowed(reduce, taps, direction, shape, border):
    x, k = wb.input("x", shape, "int16", border=border), wb.axis(taps)
    return wb.compute(shape, lambda y, i, *c: wb.cast(reduce(x[(y, i + direction * k, *c)], k), "int32"))


def test_a_long_moving_sum_takes_few_additions():
    code = untuned(windowed(wb.sum, 64, -1, (2, 512), 0), NEON)
    assert sum(code.instructions.values()) < 16 * 2 * 512 / 4


@pytest.mark.parametrize("level", [HVX, NEON])
@pytest.mark.parametrize(
    "window", [(wb.sum, 23, 1, (3, 131), "reflect"), (wb.max, 11, -1, (2, 70, 3), "edge"), (wb.min, 37, 1, (1, 9), 5)]
)
def test_a_window_in_steps_keeps_its_borders_and_spare_taps(level, window):
    workload = windowed(*window)
    assert checked(workload, level, stepwise=True).instructions != checked(workload, level).instructions


@pytest.mark.parametrize("level", [HVX, NEON])
def test_a_costly_function_of_a_pixel_and_the_calls_parameters_becomes_a_table(level):
    @wb.kernel
    def stretched():
        img, ends = wb.input("img", (8, 1024), "uint8"), wb.input("ends", 2, "uint8")
        span = wb.maximum(ends[1] - ends[0], 1)
        return wb.compute((8, 1024), lambda y, x: wb.saturate((img[y, x] - ends[0]) * 255 // span, "uint8"))

    assert "lookup" in untuned(stretched(), level).loop_nest


@pytest.mark.parametrize(("level", "dot"), [(HVX, "vrmpyubv.acc"), (DOTPROD, "udot")])
def test_products_summed_over_small_blocks_go_straight_to_dot_products(level, dot):
    @wb.kernel
    def correlation():
        (a, b), (i, j) = (wb.input(name, (8, 512), "uint8") for name in "ab"), (wb.axis(4), wb.axis(4))

        def block(y, x):
            p, q = a[4 * y + i, 4 * x + j], b[4 * y + i, 4 * x + j]
            return wb.cast(wb.sum(p * q + q * q, (i, j)), "int32")

        return wb.compute((2, 128), block)

    instructions = untuned(correlation(), level).instructions
    assert dot in instructions
    assert not {"vmpyubv", "umull"} & set(instructions)
