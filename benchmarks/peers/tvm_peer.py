"""TVM's MetaSchedule as a peer on the host, with its default rules and as many trials as we get."""

import contextlib
import os
import sys
import tempfile
import time
from functools import partial

import tvm
from tvm import te
from tvm.s_tir import meta_schedule

from .figures import aligned, time_library
from .programs import PeerFailure

os.environ["TVM_NUM_THREADS"] = "1"  # Read when its thread pool starts, here and in its workers.


def contenders(case, target, options):
    if target.name == "host" and case.workload.name in ("matmul", "matmul_f32"):
        yield "TVM MetaSchedule", partial(_tuned, case.workload, target, options.trials)


def _tuned(workload, target, trials):
    definition, pack = _product(workload)
    machine = tvm.target.Target({"kind": "llvm", "mcpu": target.cpu, "num-cores": 1})
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        records = meta_schedule.tune_tir(definition, machine, folder, trials, seed=0)
        elapsed = time.perf_counter() - started
        best = meta_schedule.tir_integration.compile_tir(records, definition, machine)
        valid = sum(float(record.run_secs[0]) < 1e9 for record in records.get_all_tuning_records())
    if best is None:
        raise PeerFailure(f"none of {trials} trials ran, in {elapsed:.0f} s")
    function = tvm.tirx.build(best.mod, machine)["main"]

    def prepare(output, a, b):
        return partial(function, *map(tvm.runtime.from_dlpack, (a, aligned(pack(b)), output)))

    return time_library(workload, prepare), f"tuned in {elapsed:.0f} s; {valid} of {trials} trials ran"


def _product(workload):
    """The definition, and how to pack `b` for it: in the blocks that TVM's x86 rules are written for."""
    (m, k), (_, n) = (operand.shape for operand in workload.operands)
    a_type, b_type, result = (tensor.dtype.name for tensor in (*workload.operands, *workload.outputs))
    depth = 1 if workload.uses_float else 4
    a, b = te.placeholder((m, k), a_type), te.placeholder((n // 16, k // depth, 16, depth), b_type)
    r = te.reduce_axis((0, k))
    c = te.compute(
        (m, n),
        lambda i, j: te.sum(a[i, r].astype(result) * b[j // 16, r // depth, j % 16, r % depth].astype(result), r),
    )
    return te.create_prim_func([a, b, c]), lambda values: values.reshape(-1, depth, n // 16, 16).transpose(2, 0, 3, 1)
