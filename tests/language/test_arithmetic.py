"""Integer expressions mean what they do on Python integers, and their proven ranges hold."""

import operator
from fractions import Fraction
from itertools import product
from math import floor

import numpy as np
import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

import workbench as wb

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32"]
SEEDED = settings(derandomize=True, database=None, deadline=None)


def wrap(value, dtype):
    limits = np.iinfo(dtype)
    return (value - limits.min) % (1 << limits.bits) + limits.min


def clamp(value, dtype):
    return max(np.iinfo(dtype).min, min(value, np.iinfo(dtype).max))


def requantized(acc, multiplier, shift, rounding):
    half = Fraction(1, 2)
    if rounding == "single":
        return floor(acc * multiplier * Fraction(2) ** (shift - 31) + half)
    high = floor(Fraction(acc * multiplier << max(shift, 0), 1 << 31) + half)
    return (-1 if high < 0 else 1) * floor(Fraction(abs(high), 1 << max(-shift, 0)) + half)


def same(function):
    return function, function


# Each operation on kernel values, then on Python integers.
OPERATIONS = {
    name: same(lambda a, b, name=name: +getattr(operator, name)(a, b))
    for name in ("add", "sub", "mul", "and_", "or_", "xor", "lt", "le", "gt", "ge", "eq", "ne")
} | {
    "floordiv": same(lambda a, b: a // (abs(b) + 1)),
    "mod": same(lambda a, b: a % (abs(b) + 1)),
    "shl": same(lambda a, b: a << (b & 15)),
    "shr": same(lambda a, b: a >> (abs(b) % 70)),
    "neg": same(lambda a, _: -a),
    "abs": same(lambda a, _: abs(a)),
    "square": same(lambda a, _: a**2),
    "invert": same(lambda a, _: ~(a + 0)),
    "minimum": (wb.minimum, min),
    "maximum": (wb.maximum, max),
    "clip": (lambda a, b: wb.clip(a, b, 100), lambda a, b: min(max(a, b), 100)),
    "where": (lambda a, b: wb.where(a, b, 7), lambda a, b: b if a else 7),
    "where_less": (lambda a, b: wb.where(a < b, a, b), min),
    "where_at_least": (lambda a, b: wb.where(a >= b, a, b), max),
    "where_unequal": (lambda a, b: wb.where(a == b, 1, a), lambda a, b: 1 if a == b else a),
    "popcount": (lambda a, _: wb.popcount(abs(a)), lambda a, _: a.bit_count()),
}
for _dtype in INTEGERS:
    OPERATIONS[f"cast_{_dtype}"] = (lambda a, _, t=_dtype: wb.cast(a, t), lambda a, _, t=_dtype: wrap(a, t))
    OPERATIONS[f"saturate_{_dtype}"] = (lambda a, _, t=_dtype: wb.saturate(a, t), lambda a, _, t=_dtype: clamp(a, t))


@st.composite
def operands(draw, dtypes=INTEGERS, within=(-(1 << 31), 1 << 32)):
    """A dtype, and sorted values whose ends are the operand's bounds."""
    dtype = draw(st.sampled_from(dtypes))
    lo, hi = (clamp(end, dtype) for end in within)
    landmarks = [max(lo, min(value, hi)) for value in (lo, -1, 0, 1, hi)]
    return dtype, sorted(draw(st.lists(st.integers(lo, hi) | st.sampled_from(landmarks), min_size=1, max_size=4)))


def check(expression, meaning, columns):
    """Compares all 64 bits of the result at every combination of the columns' values."""
    points = list(product(*(values for _, values in columns)))
    nodes = []

    @wb.kernel
    def halves():
        inputs = [wb.input(f"x{n}", len(points), t, bounds=(v[0], v[-1])) for n, (t, v) in enumerate(columns)]

        def element(i):
            result = expression(*(tensor[i] for tensor in inputs))
            nodes.append(result.node)
            return result

        value = wb.compute(len(points), element)
        high = wb.compute(len(points), lambda i: wb.cast(value[i] >> 32, "int32"))
        return high, wb.compute(len(points), lambda i: wb.cast(value[i], "uint32"))

    try:
        workload = halves()
    except wb.KernelError as error:
        assert "int64" in str(error) or "left-shifted" in str(error)
        reject()
    arrays = [np.array(values, dtype) for values, (dtype, _) in zip(zip(*points, strict=True), columns, strict=True)]
    high, low = wb.reference(workload, *arrays)
    expected = [meaning(*point) for point in points]
    assert ((high.astype(np.int64) << 32) + low).tolist() == expected
    assert nodes[0].lo <= min(expected) and max(expected) <= nodes[0].hi


@pytest.mark.parametrize("name", OPERATIONS)
@settings(SEEDED, max_examples=25)
@given(operands(), operands())
def test_each_operation(name, a, b):
    check(*OPERATIONS[name], [a, b])


def interpret(tree, side, values):
    if isinstance(tree, int):
        return values[tree]
    name, left, right = tree
    right = right[0] if isinstance(right, list) else interpret(right, side, values)
    return OPERATIONS[name][side](interpret(left, side, values), right)


# A leaf is an operand's position, and a list holds a constant.
TREES = st.recursive(
    st.integers(0, 2),
    lambda trees: st.tuples(
        st.sampled_from(list(OPERATIONS)), trees, trees | st.integers(-300, 300).map(lambda n: [n])
    ),
    max_leaves=8,
)


@settings(SEEDED, max_examples=400)
@given(TREES, st.tuples(operands(), operands(), operands()))
def test_nested_expressions(tree, columns):
    check(lambda *values: interpret(tree, 0, values), lambda *values: interpret(tree, 1, values), columns)


@pytest.mark.parametrize("rounding", ["single", "double"])
@settings(SEEDED, max_examples=100)
@given(
    operands(["int8", "int16", "int32"]),
    operands(["int32"], (0, 1 << 31)),
    operands(["int32"], (-31, 0)) | operands(["int32"], (-31, 12)),
)
def test_requantize(rounding, acc, multiplier, shift):
    check(
        lambda *values: wb.requantize(*values, rounding),
        lambda *values: requantized(*values, rounding),
        [acc, multiplier, shift],
    )


def value_of(expression, value, dtype="int32"):
    @wb.kernel
    def one():
        x = wb.input("x", 1, "int16")
        return wb.compute(1, lambda i: wb.saturate(expression(x[i]), dtype))

    return wb.reference(one(), np.array([value], np.int16)).item()


@pytest.mark.parametrize(
    ("acc", "multiplier", "shift", "single", "double"),
    [
        (1000, 2**30 + 2**27, 0, 563, 563),
        (-1000, 2**30 + 2**27, 0, -562, -562),
        (-1000, 2**31 - 1, -4, -62, -63),
        (7984, 1583594044, -9, 11, 12),
    ],
)
def test_tflites_published_results(acc, multiplier, shift, single, double):
    assert value_of(lambda x: wb.requantize(x, multiplier, shift), acc) == single
    assert value_of(lambda x: wb.requantize(x, multiplier, shift, "double"), acc) == double


def test_a_scale_of_one_saturates():
    assert value_of(lambda x: wb.requantize(x * 3, 1 << 30, 1), 100, "uint8") == 255


@pytest.mark.parametrize(
    "expression",
    [
        lambda x: 10 - x,
        lambda x: 100 // (abs(x) + 1),
        lambda x: -100 % (abs(x) + 1),
        lambda x: (1 << (x & 7)) + (-99 >> (x & 7)),
        lambda x: (5 & x) + (5 | x) * (5 ^ x),
        lambda x: np.int16(100) * x * 100,
        lambda x: sum(x * tap for tap in (1, 2, 3)),
    ],
)
def test_numbers_work_on_the_left(expression):
    assert value_of(expression, -3) == expression(-3)


@pytest.mark.parametrize("value", [-1, 3, 9])
def test_inverting_a_comparison_gives_its_opposite(value):
    assert value_of(lambda x: ~(x > 0), value) == (not value > 0)
    assert value_of(lambda x: ~((x > 0) & (x < 5)), value) == (not 0 < value < 5)
    assert value_of(lambda x: ~((x > 0) + 0), value) == ~int(value > 0)
