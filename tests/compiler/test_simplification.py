"""The canonical form has the value of the expression as it was written."""

import operator

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from levels import elementwise

import workbench as wb
from workbench.execution.operands import extremes
from workbench.language.canonical import simplify
from workbench.language.oracle import tabulate

DTYPES = st.sampled_from(["uint8", "int8", "uint16", "int16", "uint32", "int32"])
NUMBERS = st.sampled_from([1, 2, 3, 4, 7, 8, 128, 255, 256, 1000, 65536])
BETWEEN_VALUES = [
    *(getattr(operator, name) for name in ("add", "sub", "mul", "and_", "or_", "xor", "lt", "ge", "eq", "ne")),
    wb.minimum,
    wb.maximum,
]
WITH_A_NUMBER = [
    *BETWEEN_VALUES,
    operator.floordiv,
    operator.mod,
    lambda a, n: a * -n,
    lambda a, n: n - a,
    lambda a, n: a >> n % 11,
    lambda a, n: a << n % 11,
    lambda a, n: wb.clip(a, -n, n),
]


def _larger(trees):
    """A tree is an operand's position, or a function followed by its subtrees."""
    with_a_number = st.builds(lambda op, n: lambda a: op(a, n), st.sampled_from(WITH_A_NUMBER), NUMBERS)
    conversion = st.builds(lambda op, dtype: lambda a: op(a, dtype), st.sampled_from([wb.cast, wb.saturate]), DTYPES)
    return st.one_of(
        st.tuples(st.sampled_from(BETWEEN_VALUES), trees, trees),
        st.tuples(with_a_number, trees),
        st.tuples(st.sampled_from([abs, operator.neg, operator.invert]) | conversion, trees),
        st.tuples(st.just(lambda a, b, c: wb.where(a < b, c, a)), trees, trees, trees),
    )


def _apply(tree, operands):
    return operands[tree] if isinstance(tree, int) else tree[0](*(_apply(branch, operands) for branch in tree[1:]))


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.recursive(st.integers(0, 1), _larger, max_leaves=6), DTYPES, DTYPES, DTYPES)
def test_simplifying_keeps_every_value_and_states_a_true_range(tree, first, second, result):
    try:
        workload = elementwise(lambda *operands: wb.cast(_apply(tree, operands), result), first, second, n=200)
    except wb.KernelError:  # A range past int64.
        assume(False)
    (output,), operands = workload.outputs, extremes(workload, np.random.default_rng(0))
    simple = simplify(output.definition)
    values = tabulate(simple, output.axes, {each: operands[each.name] for each in workload.operands}, np.int64)
    assert (values == wb.reference(workload, **operands)).all()
    assert simple.lo <= values.min() and values.max() <= simple.hi
