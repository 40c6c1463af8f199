"""Compares what code computes with the oracle."""

from collections.abc import Sequence

import numpy as np

from workbench.compiler.code import Code
from workbench.execution.buffers import Placement
from workbench.execution.failures import WrongResult
from workbench.execution.harness.job import Job
from workbench.execution.invocation import Invocation, Refusal, program_of
from workbench.execution.masked_stores import check_masked_stores
from workbench.execution.process import TIMEOUT
from workbench.execution.runners import Runner, find_runner
from workbench.execution.runners.qemu import Qemu
from workbench.execution.samples import Sample, is_small, samples
from workbench.execution.trace import traced_outputs
from workbench.targets.cores import HEXAGON

_JOB_BYTES = 32 << 20  # Data sets share one run up to this size, which a DSP's heap can hold.
_POISONS = (0xA5, 0x5A, 0xFF)  # No element can match them all, and the last is not a number as a float.


def verify(
    code: Code,
    runner: Runner | str | None = None,
    *,
    thorough: bool = False,
    misalign: int = 0,
    seed: int = 0,
    timeout: float = TIMEOUT,
) -> None:
    """Raises a `VariantFailure` unless `code` is right on every data set, and keeps to its own memory.

    `thorough` adds the data sets and checks that only small workloads get otherwise. `misalign` starts every array
    that many bytes past a vector boundary, which Hexagon code may refuse with a status.
    """
    runner = find_runner(runner, code.target)
    code = runner.runnable(code)
    full = thorough or is_small(code.workload)
    plans = [(sample, _placement(n, code, misalign)) for n, sample in enumerate(samples(code.workload, thorough, seed))]
    # Emulation is most of a trial's time, so a run that was made for the cost model is not made again.
    if isinstance(runner, Qemu) and not (full or misalign or seed) and (outputs := traced_outputs(code)):
        sample, placement = plans.pop(0)
        compare_outputs(outputs, sample, placement.poison)
    size = sum(tensor.nbytes for tensor in (*code.workload.operands, *code.workload.outputs))
    together = max(1, _JOB_BYTES // (size + code.packed_bytes + code.scratch_bytes))
    for start in range(0, len(plans), together):
        _check(code, runner, plans[start : start + together], timeout)
    if code.target.arch == HEXAGON and isinstance(runner, Qemu) and full:
        check_masked_stores(code, timeout)


def _placement(number: int, code: Code, misalign: int) -> Placement:
    """Data sets take turns at the two ends of their pages. The third starts one element in, where that is allowed."""
    skew = misalign or int(number == 2 and not code.target.hvx_bytes)
    return Placement(at_end=number % 2 == 1, skew=skew, poison=_POISONS[number % len(_POISONS)])


def _check(code: Code, runner: Runner, plans: Sequence[tuple[Sample, Placement]], timeout: float) -> None:
    job, invocations = Job(), []
    for sample, placement in plans:
        invocations.append(Invocation(job, code, sample.operands, placement, sample.name))
        invocations[-1].pack_and_call(watch_stack=runner.guarded)
    reply = runner.execute(program_of(code), job, timeout)
    for invocation, (sample, placement) in zip(invocations, plans, strict=True):
        try:
            compare_outputs(invocation.outputs(reply), sample, placement.poison)
        except Refusal:
            if not (placement.skew and code.target.hvx_bytes):
                raise


def compare_outputs(outputs: Sequence[np.ndarray], sample: Sample, poison: int) -> None:
    """Raises WrongResult at the first element that differs from the oracle's."""
    for number, (actual, expected) in enumerate(zip(outputs, sample.expected, strict=True)):
        wrong = expected.mismatches(actual)
        if wrong.any():
            index = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
            unwritten = actual[index].tobytes() == bytes([poison]) * actual.itemsize
            raise WrongResult(
                f"Output {number} is wrong at {list(index)} on {sample.name}: expected {expected.values[index]}, "
                f"got {actual[index]}{', as if never written' * unwritten}. "
                f"{np.count_nonzero(wrong):,} of {wrong.size:,} elements differ."
            )
