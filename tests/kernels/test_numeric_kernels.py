"""The matrix, bitwise and quantised kernels' definitions against plain NumPy."""

import importlib.util
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

import workbench as wb
from workbench import kernels
from workbench.kernels.quantization import split_scale

CASES = Path(__file__).parents[3] / "shared" / "cases.py"
STAGE = {"input_zero": -7, "output_zero": 11, "limits": (-100, 90), "shift_bounds": (-10, -8)}
EVERY_PAIR = [grid.astype(np.int8).ravel() for grid in np.mgrid[-128:128, -128:128]]


def draw(workload):
    rng = np.random.default_rng(0)
    return [rng.integers(t.lo, t.hi, t.shape, t.dtype.numpy, endpoint=True) for t in workload.operands]


def scaled(acc, multiplier, shift, rounding="double"):
    """gemmlowp's steps for a scale under 1."""
    acc, multiplier, right = (np.asarray(value, np.int64) for value in (acc, multiplier, -shift))
    if rounding == "single":
        return (acc * multiplier + (1 << (30 + right))) >> (31 + right)
    high, mask = (acc * multiplier + (1 << 30)) >> 31, (1 << right) - 1
    return (high >> right) + ((high & mask) > (mask >> 1) + (high < 0))


def finished(total, bias, multiplier, shift, rounding):
    return np.clip(scaled(total + bias, multiplier, shift, rounding) + STAGE["output_zero"], *STAGE["limits"])


def windows(img, fill, pads, size, stride, dilation=(1, 1)):
    """Axes (y, x, channel, window row, window column)."""
    spans = [(n - 1) * d + 1 for n, d in zip(size, dilation, strict=True)]
    view = sliding_window_view(np.pad(img, (*pads, (0, 0)), constant_values=fill), spans, (0, 1))
    return view[:: stride[0], :: stride[1], :, :: dilation[0], :: dilation[1]]


# On a 9×8 image: size, stride, dilation, padding, and the (before, after) that the padding means in each direction.
GEOMETRIES = [
    ((3, 3), (1, 1), (1, 1), "same", ((1, 1), (1, 1))),
    ((3, 3), (2, 2), (1, 1), "same", ((1, 1), (0, 1))),
    ((4, 2), (3, 1), (1, 1), "same", ((0, 1), (0, 1))),
    ((1, 1), (2, 2), (1, 1), "same", ((0, 0), (0, 0))),
    ((2, 3), (2, 2), (1, 1), "valid", ((0, 0), (0, 0))),
    ((5, 3), (1, 2), (1, 1), (2, 1), ((2, 2), (1, 1))),
    ((3, 3), (1, 1), (2, 3), "same", ((2, 2), (3, 3))),
]
UNDILATED = [geometry for geometry in GEOMETRIES if geometry[2] == (1, 1)]


@pytest.mark.parametrize("name", kernels.__all__)
def test_defaults_make_a_workload(name):
    assert getattr(kernels, name)().name == name


@pytest.mark.skipif(not CASES.exists(), reason="the benchmark cases are not beside this checkout")
def test_benchmark_cases_have_the_same_mathematics():
    spec = importlib.util.spec_from_file_location("cases", CASES)
    cases = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(cases)
    for name, case in vars(cases).items():
        if isinstance(case, wb.Kernel):
            ours, defaults = getattr(kernels, name), case().params
            assert list(ours().params.items())[: len(defaults)] == list(defaults.items())
            sizes = {key: 11 for key, value in defaults.items() if isinstance(value, int)}
            operands = draw(case(**sizes))
            assert repr(ours(**sizes).operands) == repr(case(**sizes).operands)
            np.testing.assert_array_equal(*(wb.reference(kernel(**sizes), *operands) for kernel in (ours, case)))


@pytest.mark.parametrize("types", [("uint8", "int8"), ("int8", "uint8"), ("int16", "int16")])
def test_matmul(types):
    workload = kernels.matmul(5, 7, 33, *types)
    a, b = draw(workload)
    np.testing.assert_array_equal(wb.reference(workload, a, b), (a.astype(np.int64) @ b).astype(np.int32))


def test_matmul_f32():
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((5, 33), np.float32), rng.standard_normal((33, 7), np.float32)
    np.testing.assert_allclose(wb.reference(kernels.matmul_f32(5, 7, 33), a, b), a @ b, atol=1e-5)


def bits(words):
    return np.unpackbits(words.view(np.uint8), axis=-1).astype(np.int64)


def test_hamming():
    workload = kernels.hamming(4, 5, 3)
    a, b = draw(workload)
    np.testing.assert_array_equal(wb.reference(workload, a, b), (bits(a)[:, None] != bits(b)).sum(-1))


@pytest.mark.parametrize("bipolar", [False, True])
@pytest.mark.parametrize(("a_bits", "b_bits"), [(1, 1), (2, 1), (2, 2)])
def test_bitserial_matmul(a_bits, b_bits, bipolar):
    workload = kernels.bitserial_matmul(4, 5, 3, a_bits, b_bits, bipolar)
    a, b = draw(workload)
    left = sum(plane << p for p, plane in enumerate(bits(a)))
    right = sum((2 * plane - 1 if bipolar else plane) << q for q, plane in enumerate(bits(b)))
    np.testing.assert_array_equal(wb.reference(workload, a, b), left @ right.T)


@pytest.mark.parametrize("rounding", ["single", "double"])
def test_dense(rounding):
    workload = kernels.dense(40, 30, 21, rounding, **STAGE)
    x, w, *stage = operands = draw(workload)
    total = (x.astype(np.int64) - STAGE["input_zero"]) @ w.T
    np.testing.assert_array_equal(wb.reference(workload, *operands), finished(total, *stage, rounding))


@pytest.mark.parametrize(("size", "stride", "dilation", "padding", "pads"), GEOMETRIES)
def test_conv2d(size, stride, dilation, padding, pads):
    workload = kernels.conv2d(9, 8, 3, 5, size, stride, padding, dilation, **STAGE)
    img, w, *stage = operands = draw(workload)
    patches = windows(img.astype(np.int64) - STAGE["input_zero"], 0, pads, size, stride, dilation)
    total = np.einsum("yxcij,fijc->yxf", patches, w)
    np.testing.assert_array_equal(wb.reference(workload, *operands), finished(total, *stage, "double"))


@pytest.mark.parametrize("depth_multiplier", [1, 2])
@pytest.mark.parametrize(("size", "stride", "dilation", "padding", "pads"), GEOMETRIES)
def test_depthwise(size, stride, dilation, padding, pads, depth_multiplier):
    workload = kernels.depthwise(9, 8, 3, size, stride, padding, dilation, depth_multiplier, **STAGE)
    img, w, *stage = operands = draw(workload)
    patches = windows(img.astype(np.int64) - STAGE["input_zero"], 0, pads, size, stride, dilation)
    total = np.einsum("yxcij,ijc->yxc", patches.repeat(depth_multiplier, 2), w)
    np.testing.assert_array_equal(wb.reference(workload, *operands), finished(total, *stage, "double"))


@pytest.mark.parametrize(("size", "stride", "dilation", "padding", "pads"), UNDILATED)
def test_pooling_ignores_padding(size, stride, dilation, padding, pads):
    params = (9, 8, 16, size, stride, padding, (-100, 120))
    (img,) = draw(kernels.max_pool(*params))
    patches = windows(img.astype(np.float64), np.nan, pads, size, stride)
    greatest, mean = np.nanmax(patches, (3, 4)), np.nanmean(patches, (3, 4))
    rounded = np.sign(mean) * np.floor(np.abs(mean) + 0.5)
    np.testing.assert_array_equal(wb.reference(kernels.max_pool(*params), img), np.clip(greatest, -100, 120))
    np.testing.assert_array_equal(wb.reference(kernels.average_pool(*params), img), np.clip(rounded, -100, 120))


@pytest.mark.parametrize(
    ("kernel", "operation"), [(kernels.quantized_add, np.add), (kernels.quantized_multiply, np.multiply)]
)
@pytest.mark.parametrize("output_scale", [0.011, 0.09])
def test_elementwise_is_within_rounding_of_the_real_result(kernel, operation, output_scale):
    a, b = EVERY_PAIR
    workload = kernel(a.size, 0.0213, 0.0371, output_scale, 9, -20, 4, (-120, 100))
    real = operation(0.0213 * (a - 9.0), 0.0371 * (b + 20.0)) / output_scale + 4
    assert np.abs(wb.reference(workload, a, b) - np.clip(real, -120, 100)).max() <= 0.5 + 1 / 16  # Two roundings.


def test_quantized_add_rounds_as_gemmlowp_does():
    a, b = (values.astype(np.int64) for values in EVERY_PAIR)
    total = scaled((a - 3) << 20, *split_scale(1 / 3)) + scaled((b + 2) << 20, *split_scale(0.5))
    expected = np.clip(scaled(total, *split_scale(1.5 / 2**20)) - 5, -128, 127)
    np.testing.assert_array_equal(wb.reference(kernels.quantized_add(a.size), *EVERY_PAIR), expected)


@pytest.mark.parametrize("dtype", ["int8", "uint8"])
def test_lookup_lists_results_from_the_least_input(dtype):
    workload = kernels.lookup(256, dtype)
    _, table = draw(workload)
    np.testing.assert_array_equal(wb.reference(workload, np.sort(np.arange(256).astype(dtype)), table), table)


@pytest.mark.parametrize(
    ("scale", "split"),
    [(1.0, (1 << 30, 1)), (0.75 / 8, (3 << 29, -3)), (1 - 2**-40, (1 << 30, 1)), (2**-40, (0, 0)), (0.0, (0, 0))],
)
def test_split_scale(scale, split):
    assert split_scale(scale) == split


@pytest.mark.parametrize(
    ("kernel", "params", "message"),
    [
        (kernels.conv2d, {"stride": 0}, "stride must be an integer of at least 1"),
        (kernels.conv2d, {"size": (1, 2, 3)}, "size must be"),
        (kernels.conv2d, {"padding": "full"}, "padding must be 'same', 'valid'"),
        (kernels.max_pool, {"h": 2, "padding": "valid"}, "spans 3 elements does not fit in 2"),
        (kernels.dense, {"limits": (5, 0)}, "limits must be"),
        (kernels.dense, {"limits": 6}, "limits must be"),
        (kernels.quantized_add, {"output_scale": 0}, "scale must be positive"),
        (kernels.quantized_multiply, {"a_scale": float("inf")}, "scale must be finite"),
        (kernels.lookup, {"dtype": "int16"}, "int8 or uint8"),
    ],
)
def test_bad_parameters_are_refused(kernel, params, message):
    with pytest.raises(wb.KernelError, match=message):
        kernel(**params)
