"""Runs code on the caller's own data."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from workbench.compiler.code import Code
from workbench.execution.buffers import Buffer, Placement
from workbench.execution.harness.job import Job
from workbench.execution.harness.program import Program
from workbench.execution.in_process import Loaded
from workbench.execution.invocation import WORKSPACE_ALIGNMENT, Invocation, program_of
from workbench.execution.runners import Runner, find_runner
from workbench.targets.cores import Target
from workbench.targets.paths import Path


def as_function(code: Code, runner: Runner | str | None = None) -> Callable[..., Any]:
    """`code` as a function of its operands, in declaration order or by name. It gives an array, or a tuple of them.

    Unless a runner is named, code for the host is loaded into this process, and other code runs under QEMU.
    """
    in_process = runner is None and code.target.name == "host"
    execute = Loaded(code) if in_process else partial(_bind_and_run, code, find_runner(runner, code.target))

    def call(*arrays: Any, **named: Any) -> Any:
        outputs = execute(*arrays, **named)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    return call


def run(code: Code, runner: Runner | str | None, operands: Mapping[str, np.ndarray]) -> list[np.ndarray]:
    """The outputs of `code` for `operands`, which `Workload.bind` has checked."""
    runner = find_runner(runner, code.target)
    code, job = runner.runnable(code), Job()
    invocation = Invocation(job, code, operands, Placement())
    invocation.pack_and_call(watch_stack=False)
    return [output.copy() for output in invocation.outputs(runner.execute(program_of(code), job))]


def run_functions(
    machine_code: bytes,
    target: Target,
    path: Path,
    calls: Sequence[tuple[str, Sequence[bytes]]],
    runner: Runner | str | None = None,
) -> list[list[bytes]]:
    """Calls each named function of an object on 128-byte aligned copies of its buffers, and gives them back."""
    symbols = tuple(dict.fromkeys(symbol for symbol, _ in calls))
    job, sent = Job(), []
    for symbol, contents in calls:
        buffers = [
            Buffer.place(job, f"argument {n} of {symbol}", len(data), WORKSPACE_ALIGNMENT, Placement(at_end=True))
            for n, data in enumerate(contents)
        ]
        for buffer, data in zip(buffers, contents, strict=True):
            job.fill(buffer.watched, buffer.poison)
            job.load(buffer.span.start, data)
        job.call(symbols.index(symbol), [buffer.address for buffer in buffers], symbol)
        sent.append([(buffer, job.send(buffer.watched)) for buffer in buffers])
    program = Program(target, path, machine_code, symbols, max(len(contents) for _, contents in calls))
    reply = find_runner(runner, target).execute(program, job)
    return [[bytes(buffer.contents(reply[answer])) for buffer, answer in answers] for answers in sent]


def _bind_and_run(code: Code, runner: Runner, /, *arrays: Any, **named: Any) -> list[np.ndarray]:
    return run(code, runner, code.workload.bind(*arrays, **named))
