"""The one way in which every contender is checked and measured. A figure is the cost of one call: less is better."""

import ctypes
import tempfile
import timeit
from pathlib import Path

import numpy as np

from workbench.cost.model import cost
from workbench.execution.samples import samples, typical_operands
from workbench.execution.tools import find_tool
from workbench.execution.trace import count_packets

from .programs import PeerFailure, checked_run

_BATCHES, _BATCH_SECONDS = 40, 0.005


def check(outputs, sample, leeway=0):
    """`leeway` is for a library that rounds in its own way."""
    for output, expected in zip(outputs, sample.expected, strict=True):
        actual = output.reshape(expected.values.shape)
        wrong = np.abs(actual.astype(np.int64) - expected.values) > leeway if leeway else expected.mismatches(actual)
        if wrong.any():
            raise PeerFailure(f"wrong result: {wrong.sum()} of {output.size} elements, on {sample.name}")


def measure(code):
    """Packets on Hexagon, issue cycles on Arm, and seconds on the host."""
    if code.target.name == "host":
        return seconds(_native_call(code))
    return count_packets(code) if code.target.hvx_bytes else cost(code).issue_cycles


def time_library(workload, prepare, leeway=0):
    """`prepare(output, **operands)` gives the call that is checked and timed."""
    sample = samples(workload)[0]
    output = aligned(np.zeros_like(sample.expected[0].values))
    operands = {name: aligned(values) for name, values in sample.operands.items()}
    call = prepare(output, **operands)
    call()
    check([output], sample, leeway)
    return seconds(call)


def seconds(call):
    """The best of many short batches, which other work on the machine disturbs least."""
    calls = max(1, round(_BATCH_SECONDS / min(timeit.repeat(call, number=1, repeat=3))))
    return min(timeit.repeat(call, number=calls, repeat=_BATCHES)) / calls


def aligned(values):
    """A copy that starts on a 128-byte boundary."""
    raw = np.empty(values.nbytes + 128, np.uint8)
    copy = raw[-raw.ctypes.data % 128 :][: values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def _native_call(code):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "code.o").write_bytes(code.object)
        checked_run(find_tool("ld.lld"), "-shared", "-Bsymbolic", "code.o", "-o", "code.so", cwd=folder)
        library = ctypes.CDLL(f"{folder}/code.so")

    def pointer(values):
        return aligned(values).ctypes.data_as(ctypes.c_void_p)

    workload, operands = code.workload, typical_operands(code.workload)
    inputs, weights = ([pointer(operands[t.name]) for t in role] for role in (workload.inputs, workload.weights))
    sizes = code.packed_bytes, *(output.nbytes for output in workload.outputs), code.scratch_bytes
    packed, *written = (pointer(np.zeros(size, np.uint8)) for size in sizes)
    library[f"{code.symbol}_pack"](*weights, packed)
    function, arguments = library[code.symbol], (*inputs, packed, *written)
    return lambda: function(*arguments)
