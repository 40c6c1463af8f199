"""Workloads: their identity, their stored form, and the arrays that they accept."""

import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

import workbench as wb
from workbench import kernels

X = np.arange(12, dtype=np.uint8).reshape(3, 4)
GAIN = np.array([1, -2, 3, 0], np.int8)


@wb.kernel
def mixed(offset=1, taps=(3, -500, 70_000)):
    x = wb.input('x "quoted"', (3, 4), "uint8", border="reflect")
    gain = wb.weights("gain", 4, "int8", bounds=(-2, 3))
    table, r = wb.constant(taps), wb.axis(3)
    total = wb.compute((3, 4), lambda i, j: wb.sum(x[i, j + r] * table[r], r) * gain[j], border=-1)
    return (
        wb.compute((3, 4), lambda i, j: wb.cast(wb.requantize(total[i + offset, j], 3 << 29, -4, "double"), "int16")),
        wb.compute(3, lambda i: wb.saturate(x[i, 0] * wb.constant([0.1, -0.0, 7.5])[i], "int8")),
    )


@pytest.mark.parametrize(
    "restore", [lambda w: wb.Workload.from_json(w.to_json()), lambda w: pickle.loads(pickle.dumps(w))]
)
def test_a_stored_workload_computes_the_same(restore):
    restored = restore(mixed())
    assert restored == mixed() and hash(restored) == hash(mixed())
    total = sum(
        np.pad(X, ((0, 0), (0, 2)), "reflect")[:, r : r + 4] * np.int64(t) for r, t in enumerate((3, -500, 70_000))
    )
    real = np.pad((total * GAIN)[1:], ((0, 1), (0, 0)), constant_values=-1) * 0.75 / 16
    first, second = wb.reference(restored, X, GAIN)
    np.testing.assert_allclose(first, np.rint(real).astype(np.int64).astype(np.int16), atol=1)
    assert second.tolist() == [0, 0, 60]


def test_the_fingerprint_follows_the_mathematics():
    def scaled(factor):
        @wb.kernel
        def scale():
            return wb.compute(4, lambda i: wb.cast(i * factor, "int8"))

        return scale()

    assert scaled(2) == scaled(2) != scaled(3)
    assert mixed(1) == mixed(offset=np.int64(1)) != mixed(2)


@wb.kernel
def labelled(option):
    return wb.compute(4, lambda i: wb.cast(i, "int8"))


@pytest.mark.parametrize(
    ("option", "shown"),
    [
        (object(), "<object object>"),
        ({"b", "c", "a"}, ["a", "b", "c"]),
        ({(1, 2): np.int8(3), np.int64(4): np.uint8}, {"[1, 2]": 3, "4": "uint8"}),
        (np.eye(2, dtype=int), [[1, 0], [0, 1]]),
        ("\udce9.png", "\\udce9.png"),
    ],
)
def test_any_parameter_gets_a_form_that_is_the_same_in_every_process(option, shown):
    assert labelled(option).params == {"option": shown}


def test_a_large_array_as_a_parameter_is_named_by_its_digest():
    zeros, ones = (labelled(np.full((500, 400), value, np.uint8)).params["option"] for value in (0, 1))
    assert zeros != ones and zeros[:-8] == ones[:-8] == "uint8[500×400] "


def test_a_partial_function_can_be_marked_as_a_kernel():
    assert wb.kernel(partial(labelled.function, option=3))() == labelled(3)


def test_the_fingerprint_is_the_same_in_another_process():
    program = "from workbench import kernels; print(kernels.conv2d().fingerprint)"
    printed = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == kernels.conv2d().fingerprint


def test_parameters_include_defaults():
    assert repr(kernels.hamming(3)) == "hamming(m=3, n=128, words=32)"


def test_arrays_may_be_named_and_strided():
    by_name = wb.reference(mixed(), gain=GAIN.repeat(2)[::2], **{'x "quoted"': np.asfortranarray(X)})
    np.testing.assert_array_equal(by_name[0], wb.reference(mixed(), X, GAIN)[0])


@pytest.mark.parametrize(
    ("arrays", "named", "message"),
    [
        ((X,), {}, "one array for each"),
        ((X, GAIN, GAIN), {}, "one array for each"),
        ((X, GAIN), {"gain": GAIN}, "one array for each"),
        ((X,), {"gains": GAIN}, "one array for each"),
        ((X.T, GAIN), {}, r"must be uint8 of shape \(3, 4\), not uint8 of shape \(4, 3\)"),
        ((X, GAIN.astype(int)), {}, "must be int8"),
        (([[1, 2], [3]], GAIN), {}, "must be an array of shape"),
        ((X, GAIN * 2), {}, r"from -4 to 6, outside its declared bounds \(-2, 3\)"),
    ],
)
def test_unfit_arrays_are_refused(arrays, named, message):
    with pytest.raises(wb.OperandError, match=message):
        wb.reference(mixed(), *arrays, **named)
