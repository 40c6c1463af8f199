"""Where each tensor lives: in an argument, in `packed`, in `scratch` or in the object itself."""

from dataclasses import dataclass
from functools import cached_property
from math import gcd

from workbench.compiler.algebra.indices import flatten, split_constant
from workbench.language import canonical as c
from workbench.language.graph import Node, Tensor, const
from workbench.language.workload import Workload

ALIGNMENT = 128


def round_up(value: int, step: int) -> int:
    return -(-value // step) * step


@dataclass(frozen=True)
class Address:
    buffer: str
    offset: Node  # In bytes.

    def __add__(self, step: c.Operand) -> Address:
        return Address(self.buffer, c.add(self.offset, step))

    def split(self) -> tuple[Address, int]:
        """The address without its constant, and that constant."""
        base, constant = split_constant(self.offset)
        return Address(self.buffer, base), constant

    @cached_property
    def alignment(self) -> int:
        """The power of two that divides the offset whatever its axes are."""
        terms, constant = c.terms_of(self.offset)
        return gcd(ALIGNMENT, constant, *(scale for _, scale in terms))


class Storage:
    """Gives a tensor room on first use. Weights are the caller's arrays in the pack function, and copies elsewhere."""

    def __init__(self, workload: Workload, vector_bytes: int = 1) -> None:
        """The caller's arrays may be read up to a multiple of `vector_bytes`."""
        self.vector_bytes = vector_bytes
        self.sizes = {"packed": 0, "scratch": 0}
        self.constants: dict[str, bytes] = {}
        self.copied_weights: list[Tensor] = []
        self._names: dict[bytes, str] = {}
        self.given = {
            tensor: Address(f"{kind}{position}", const(0))
            for kind, tensors in (
                ("input", workload.inputs),
                ("weights", workload.weights),
                ("output", workload.outputs),
            )
            for position, tensor in enumerate(tensors)
        }
        self._homes = {tensor: home for tensor, home in self.given.items() if tensor.role != "weights"}

    def reserve(self, buffer: str, size: int) -> Address:
        start = self.sizes[buffer]
        self.sizes[buffer] += round_up(size, ALIGNMENT)
        return Address(buffer, const(start))

    def move(self, tensor: Tensor, home: Address) -> None:
        self._homes[tensor] = home

    def home(self, tensor: Tensor, packing: bool = False) -> Address:
        if packing and tensor.role == "weights":
            return self.given[tensor]
        if tensor not in self._homes:
            self._homes[tensor] = self._place(tensor)
        return self._homes[tensor]

    def element(self, tensor: Tensor, indices: tuple[Node, ...], packing: bool = False) -> Address:
        return self.home(tensor, packing) + c.mul(flatten(indices, tensor.shape), tensor.dtype.size)

    def readable(self, tensor: Tensor) -> int:
        """How many elements may be read from where `tensor` starts."""
        is_callers = tensor in self.given and tensor.role != "weights"
        return round_up(tensor.nbytes, self.vector_bytes if is_callers else ALIGNMENT) // tensor.dtype.size

    def literal(self, data: bytes) -> Address:
        """Where some constant bytes are."""
        data = data.ljust(round_up(len(data), ALIGNMENT), b"\0")
        name = self._names.setdefault(data, f"constant{len(self._names)}")
        self.constants[name] = data
        return Address(name, const(0))

    def _place(self, tensor: Tensor) -> Address:
        if tensor.data is not None:
            return self.literal(tensor.data.tobytes())
        if tensor.role == "weights":
            self.copied_weights.append(tensor)
        return self.reserve("packed" if tensor.role == "weights" else "scratch", tensor.nbytes)
