"""The exported C interface, as steps of a job."""

from collections.abc import Mapping

import numpy as np

from workbench.compiler.code import Code
from workbench.execution.buffers import Buffer, Placement
from workbench.execution.failures import DeepStack, WrongResult
from workbench.execution.harness.interpreter import DO_NOTHING
from workbench.execution.harness.job import STACK_WINDOW, Called, Clock, Job, Protection
from workbench.execution.harness.program import Program
from workbench.language.graph import Tensor

WORKSPACE_ALIGNMENT = 128
STACK_LIMIT = 16 << 10
_BELOW_LIMIT = range(-STACK_WINDOW, -STACK_LIMIT - 256)  # The harness's own frame lies above the kernel's.
_PACK, _KERNEL, _NOTHING = range(3)


class Refusal(WrongResult):
    """A status other than 0."""


def program_of(code: Code) -> Program:
    pointers = len(code.workload.operands) + len(code.workload.outputs) + 2
    symbols = (f"{code.symbol}_pack", code.symbol, DO_NOTHING)
    return Program(code.target, code.path, code.object, symbols, -(-pointers // 8) * 8)


class Invocation:
    """Lays out one set of operands in `job`, adds calls on them, and reads their results from the reply."""

    def __init__(
        self, job: Job, code: Code, operands: Mapping[str, np.ndarray], placement: Placement, data: str = "its arrays"
    ) -> None:
        self._job, self._code, self._placement, self._data = job, code, placement, data
        workload = code.workload
        self._inputs = [self._operand(tensor, operands[tensor.name]) for tensor in workload.inputs]
        self._weights = [self._operand(tensor, operands[tensor.name]) for tensor in workload.weights]
        self._outputs = [self._array(f"output {n}", tensor) for n, tensor in enumerate(workload.outputs)]
        self._packed = Buffer.place(job, "packed", code.packed_bytes, WORKSPACE_ALIGNMENT, placement)
        self._scratch = Buffer.place(job, "scratch", code.scratch_bytes, WORKSPACE_ALIGNMENT, placement)
        self._written = [*self._outputs, self._packed, self._scratch]
        for buffer in self._written:
            job.fill(buffer.watched, placement.poison)
        self._statuses: dict[str, slice] = {}
        self._sent: dict[Buffer, slice] = {}
        self._stack: slice | None = None

    def pack(self) -> None:
        addresses = [buffer.address for buffer in (*self._weights, self._packed)]
        self._statuses["pack"] = self._job.call(_PACK, addresses, f"pack, on {self._data}")
        self._job.protect(self._packed.pages, Protection.READ)

    def load_packed(self, packed: memoryview) -> None:
        """Stands in for `pack`, with what an earlier run of it gave."""
        self._job.load(self._packed.span.start, packed)

    def call(self, clock: Clock = Clock.TIME, least_ticks: int = 0) -> slice:
        addresses = [buffer.address for buffer in (*self._inputs, self._packed, *self._outputs, self._scratch)]
        answer = self._job.call(_KERNEL, addresses, f"the kernel, on {self._data}", clock, least_ticks)
        self._statuses["The kernel"] = answer
        return answer

    def call_nothing(self, clock: Clock) -> slice:
        """A call of an empty function, for the harness's own share of a count."""
        return self._job.call(_NOTHING, [], "the harness", clock)

    def pack_and_call(self, watch_stack: bool) -> None:
        """One whole use of the code, with everything sent back that `outputs` checks."""
        if watch_stack:
            self._job.fill(_BELOW_LIMIT, self._placement.poison, on_stack=True)
        self.pack()
        self.call()
        self.send_results()
        if watch_stack:
            self._stack = self._job.send(_BELOW_LIMIT, on_stack=True)

    def send_results(self) -> None:
        self._sent = {buffer: self._job.send(buffer.watched) for buffer in self._written}

    def send_packed(self) -> slice:
        return self._job.send(self._packed.span)

    def check(self, reply: memoryview) -> None:
        """Raises WrongResult for a status or a spoilt canary, and DeepStack for too deep a stack."""
        for function, answer in self._statuses.items():
            if status := Called.parse(reply[answer]).status:
                raise Refusal(f"{function} returned status {status} on {self._data}.")
        for buffer, answer in self._sent.items():
            buffer.contents(reply[answer])
        if self._stack and bytes(reply[self._stack]) != bytes([self._placement.poison]) * len(_BELOW_LIMIT):
            raise DeepStack(f"The code uses more than {STACK_LIMIT >> 10} KB of stack.")

    def outputs(self, reply: memoryview) -> list[np.ndarray]:
        """Read-only views of the outputs in `reply`, once it has passed `check`."""
        self.check(reply)
        return [
            np.frombuffer(buffer.contents(reply[self._sent[buffer]]), tensor.dtype.numpy).reshape(tensor.shape)
            for buffer, tensor in zip(self._outputs, self._code.workload.outputs, strict=True)
        ]

    def _array(self, name: str, tensor: Tensor) -> Buffer:
        element = tensor.dtype.size
        skew = -(-self._placement.skew // element) * element
        alignment = self._code.target.hvx_bytes or element
        return Buffer.place(self._job, name, tensor.nbytes, alignment, self._placement, skew)

    def _operand(self, tensor: Tensor, array: np.ndarray) -> Buffer:
        buffer = self._array(tensor.name, tensor)
        # Poison beside an operand shows up a result that depends on bytes outside it.
        for edge in (
            range(buffer.watched.start, buffer.span.start + 7 & -8),
            range(buffer.span.stop & -8, buffer.watched.stop),
        ):
            self._job.fill(edge, buffer.poison)
        self._job.load(buffer.address, array.reshape(-1).view(np.uint8).data)
        self._job.protect(buffer.pages, Protection.READ)
        return buffer
