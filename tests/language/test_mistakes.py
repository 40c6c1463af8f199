"""A mistake is refused when the workload is made, with its cause and the user's own line."""

import math
from functools import reduce

import numpy as np
import pytest

import workbench as wb
from workbench import kernels
from workbench.language import limits


def define(element):
    @wb.kernel
    def example():
        x = wb.input("x", 8, "int32")
        return wb.compute(8, lambda i: wb.cast(element(x, i), "int32"))

    return example()


@pytest.mark.parametrize(
    ("element", "message"),
    [
        (lambda x, i: x[i + 1], r"'x' is read outside its shape \(8,\): index 0 runs from 1 to 8. Give it a border"),
        (lambda x, i: x[-1], "index 0 runs from -1 to -1"),
        (lambda x, i: wb.constant([1, 2])[x[i]], "Clip the index"),
        (lambda x, i: x[i, i], "takes 1 indices, not 2"),
        (lambda x, i: x[1:], "but got slice"),
        (lambda x, i: x[i * 0.5], "An index takes integers"),
        (lambda x, i: wb.constant(np.arange(257))[x[i] & 255], "table of up to 256 entries"),
        (lambda x, i: wb.constant(np.eye(64))[i * i, 0], "not affine"),
        (lambda x, i: [1, 2][i], "wb.constant"),
        (lambda x, i: np.arange(256)[x[i] & 255], "wrap the array in wb.constant"),
        (lambda x, i: np.clip(x[i], 3, 4), "wb.clip"),
        (lambda x, i: np.where(x[i] > 1, 3, 4), "wb.where"),
        (lambda x, i: np.maximum(x[i], 0), "wb.maximum"),
        (lambda x, i: np.arange(3) * x[i], "but got ndarray"),
        (lambda x, i: np.abs(x), "Index it"),
        (lambda x, i: x[i].astype("int8"), "wb.cast"),
        (lambda x, i: round(x[i]), "wb.saturate"),
        (lambda x, i: x.T[i], "Swap its indices"),
        (lambda x, i: math.sqrt(x[i]), "not a Python number"),
        (lambda x, i: sum(x), "cannot be iterated"),
        (lambda x, i: x[i] + x, "one element of a tensor"),
        (lambda x, i: x * 2, "Index it"),
        (lambda x, i: 1 if x[i] else 0, "wb.where"),
        (lambda x, i: max(x[i], 0), "wb.maximum"),
        (lambda x, i: x[i] / 2, "/ takes float32"),
        (lambda x, i: 1 // x[i], "divisor must be provably positive"),
        (lambda x, i: x[i] % i, "divisor must be provably positive, but this one can be 0"),
        (lambda x, i: 1 << x[i], "shift count must be provably non-negative"),
        (lambda x, i: x[i] >> (i - 1), "can be -1"),
        (lambda x, i: x[i] * x[i] * 4, "does not fit int64"),
        (lambda x, i: 1 << abs(x[i]), "does not fit int64"),
        (lambda x, i: x[i] ** -1, "exponent"),
        (lambda x, i: 2 ** x[i], "exponent"),
        (lambda x, i: (x[i] * 0.5) >> 1, ">> takes integers"),
        (lambda x, i: wb.popcount(x[i]), "takes unsigned values"),
        (lambda x, i: wb.cast(x[i] * 0.5, "int8"), "wb.saturate rounds"),
        (lambda x, i: wb.cast(x[i], "int64"), "not a supported dtype"),
        (lambda x, i: wb.saturate(x[i], "byte-sized"), "not a supported dtype"),
        (lambda x, i: wb.requantize(x[i] + 1, 1, 0), "The accumulator"),
        (lambda x, i: wb.requantize(x[i], 1, 1), "The left-shifted accumulator"),
        (lambda x, i: wb.requantize(x[i], 1 << 31, 0), "The multiplier"),
        (lambda x, i: wb.requantize(x[i], 1, -32), "The shift"),
        (lambda x, i: wb.requantize(x[i], 1, 0, "nearest"), "'single' or 'double'"),
        (lambda x, i: wb.sum(x[i], i), "made by wb.axis"),
        (lambda x, i: wb.sum(x[i], (wb.axis(2),) * 2), "same axis twice"),
        (lambda x, i: wb.axis(0), "positive integer"),
        (lambda x, i: wb.compute(2, lambda j: x[wb.axis(2)]), "an axis that nothing reduces"),
        (lambda x, i: wb.compute(2, lambda j: x[i]), "an index of another wb.compute"),
        (lambda x, i: wb.compute((2, 2), lambda j: 0), "must take 2 indices"),
        (lambda x, i: wb.compute(2, lambda j: None), "got NoneType"),
        (lambda x, i: wb.constant([]), "non-empty array"),
        (lambda x, i: wb.constant([[1], [2, 3]]), "the same length"),
        (lambda x, i: wb.input("x", 1, "int8"), "Two operands are named 'x'"),
        (lambda x, i: wb.input("", 1, "int8"), "non-empty string"),
        (lambda x, i: wb.input("y", (2, 2.0), "int8"), "positive integer"),
        (lambda x, i: wb.input("y", 1, "int8", border="wrap"), "border must be"),
        (lambda x, i: wb.input("y", 1, "int8", border=200), "fits int8"),
        (lambda x, i: wb.weights("y", 1, "int8", bounds=(0, 200)), "within int8"),
        (lambda x, i: wb.weights("y", 1, "int8", bounds=(1, 0)), "bounds must be"),
        (lambda x, i: wb.weights("y", 1, "float32", bounds=(0, 1)), "integer operands only"),
        (lambda x, i: wb.input("y", (1,) * 9, "int8"), "up to 8 dimensions"),
        (lambda x, i: wb.input("y", (10**6, 10**6), "int8"), "over the limit"),
        (lambda x, i: wb.compute(1 << 20, lambda j: wb.max(j, wb.axis(1 << 20))), "reduction steps"),
    ],
)
def test_the_message_names_the_cause_and_the_line(element, message):
    with pytest.raises(wb.KernelError, match=message) as caught:
        define(element)
    assert f"at {__file__}:{element.__code__.co_firstlineno}: (lambda x, i:" in str(caught.value)


def test_an_untyped_output_is_reported_where_it_was_defined():
    @wb.kernel
    def untyped():
        doubled = wb.compute(4, lambda i: wb.cast(i, "int8") * 2)
        return doubled

    with pytest.raises(wb.KernelError, match=r"needs a dtype.*\n.*doubled = wb.compute"):
        untyped()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda: None, "must return a tensor"),
        (lambda: wb.input("x", 1, "int8"), "must return a tensor"),
        (lambda: (wb.compute(1, lambda i: wb.cast(i, "int8")),) * 2, "same tensor twice"),
        (lambda size: None, "missing a required argument: 'size'"),
    ],
)
def test_mistakes_in_the_kernel_function(body, message):
    with pytest.raises(wb.KernelError, match=message):
        wb.kernel(body)()


def test_the_decorator_takes_no_name():
    with pytest.raises(wb.KernelError, match="marks a function, not 'blur'"):
        wb.kernel("blur")


def test_operands_belong_to_one_kernel():
    with pytest.raises(wb.KernelError, match="inside a function marked"):
        wb.input("x", 1, "int8")
    kept = []
    define(lambda x, i: kept.append(x) or x[i])
    with pytest.raises(wb.KernelError, match="belongs to another kernel"):
        define(lambda _, i: kept[0][i])


def stages(x, count):
    return reduce(lambda t, _: wb.compute(8, lambda i: t[i] ^ 1), range(count), x)


OUTSIDE = stages(wb.constant(range(8)), 2000)


@pytest.mark.parametrize(
    ("element", "message"),
    [
        (lambda x, i: stages(x, limits.TENSORS)[i], "up to 200 tensors"),
        (lambda x, i: stages(x, 10**12)[i], "up to 200 tensors"),
        (lambda x, i: [wb.input(f"x{n}", 1, "int8") for n in range(10**12)], "up to 200 tensors"),
        (lambda x, i: OUTSIDE[i], "up to 200 tensors"),
        (lambda x, i: wb.constant(np.broadcast_to(1, (1 << 20, 1 << 20))), "constant may hold up to"),
        (lambda x, i: x[i] - 10**5000, r"about 2\^16609, which does not fit"),
        (lambda x, i: wb.axis(10**5000), "size must fit int64"),
        (lambda x, i: reduce(wb.maximum, range(limits.NESTING), x[i]), "may nest up to"),
        (lambda x, i: sum(range(10**12), x[i]), "100,000 operations"),
    ],
)
def test_absurd_definitions_are_refused(element, message):
    with pytest.raises(wb.KernelError, match=message):
        define(element)


def test_a_long_python_sum_is_not_nesting():
    workload = define(lambda x, i: sum(range(3000), x[i]))
    assert wb.reference(workload, np.zeros(8, np.int32))[0] == sum(range(3000))


def test_a_numpy_scalar_may_stand_on_the_left():
    workload = define(lambda x, i: np.int8(7) - np.uint8(200) * x[i] + (np.int64(2) < x[i]))
    assert wb.reference(workload, np.arange(8, dtype="int32"))[2:4].tolist() == [-393, -592]


def test_a_mistake_in_a_library_kernels_parameter_points_at_the_call():
    with pytest.raises(wb.KernelError, match=r"test_mistakes.py:\d+: kernels.dense\(m=0\)"):
        kernels.dense(m=0)
