"""A kernel at fixed sizes: its operands and outputs, in a form that a log can store whole."""

import base64
import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from workbench.errors import OperandError
from workbench.language import graph, limits
from workbench.language.definition import check_size
from workbench.language.dtypes import DType
from workbench.language.graph import Node, Tensor, in_dependency_order, make, walk
from workbench.language.mistakes import mistake
from workbench.language.parameters import plain


@dataclass(frozen=True, eq=False)
class Workload:
    name: str
    params: dict[str, Any]
    operands: tuple[Tensor, ...]  # Inputs and weights, in declaration order.
    outputs: tuple[Tensor, ...]

    @staticmethod
    def define(name: str, params: Mapping[str, Any], operands: Sequence[Tensor], outputs: Sequence[Tensor]) -> Workload:
        """The workload as a log would give it back, so that equal definitions compile to equal code."""
        draft = Workload(name, plain(params), tuple(operands), tuple(outputs))
        _check(draft)
        return Workload.from_json(draft.to_json())

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        return tuple(operand for operand in self.operands if operand.role == "input")

    @property
    def weights(self) -> tuple[Tensor, ...]:
        return tuple(operand for operand in self.operands if operand.role == "weights")

    @cached_property
    def tensors(self) -> tuple[Tensor, ...]:
        """Every tensor, after those that it reads."""
        return tuple(in_dependency_order([*self.operands, *self.outputs]))

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        return tuple(walk(tensor.body for tensor in self.tensors if tensor.body))

    @property
    def uses_float(self) -> bool:
        return any(node.is_float for node in self.nodes)

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever the name, the parameters or the mathematics do."""
        return hashlib.sha256(self.to_json().encode()).hexdigest()[:16]

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{key}={value!r}' for key, value in self.params.items())})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Workload) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __reduce__(self) -> tuple[Any, ...]:
        return Workload.from_json, (self.to_json(),)

    def bind(self, /, *arrays: Any, **named: Any) -> dict[str, np.ndarray]:
        """Checks a caller's arrays, given in declaration order or by name, and returns them dense, by name."""
        names = [operand.name for operand in self.operands]
        given = dict(zip(names, arrays, strict=False)) | named
        if len(arrays) + len(named) != len(names) or given.keys() != set(names):
            raise OperandError(f"{self.name} takes one array for each of {', '.join(names)}, in that order or by name.")
        return {operand.name: _checked_array(operand, given[operand.name]) for operand in self.operands}

    def to_json(self) -> str:
        record = {"name": self.name, "params": self.params, **_Encoder(self).record}
        return json.dumps(record, separators=(",", ":"))

    @staticmethod
    def from_json(text: str) -> Workload:
        record = json.loads(text)
        items: list[Any] = []
        for entry in record["graph"]:
            items.append(_decode_tensor(entry, items) if isinstance(entry, dict) else _decode_node(entry, items))
        operands, outputs = (tuple(items[index] for index in record[key]) for key in ("operands", "outputs"))
        return Workload(record["name"], record["params"], operands, outputs)


def _check(workload: Workload) -> None:
    try:
        size = len(workload.tensors), len(workload.nodes)  # With any that were made outside the kernel's function.
    except RecursionError:
        size = limits.TENSORS + 1, 0
    check_size(*size)
    depth: dict[Node, int] = {}
    for node in workload.nodes:
        depth[node] = (node.op not in ("add", "sub")) + max((depth[arg] for arg in node.args), default=0)
    if max(depth.values()) > limits.NESTING:
        raise mistake(f"A value may nest up to {limits.NESTING:,} operations. Use a reduction over a wb.axis.")
    for tensor in workload.tensors:
        if tensor.role in ("input", "weights") and tensor not in workload.operands:
            raise mistake(f"Operand {tensor.name!r} belongs to another kernel.")


def _checked_array(operand: Tensor, value: Any) -> np.ndarray:
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise OperandError(f"{operand.name!r} must be an array of shape {operand.shape}: {error}") from None
    if array.shape != operand.shape or array.dtype != operand.dtype.numpy:
        raise OperandError(
            f"{operand.name!r} must be {operand.dtype} of shape {operand.shape}, "
            f"not {array.dtype} of shape {array.shape}."
        )
    bounded = not operand.dtype.is_float and (operand.lo, operand.hi) != (operand.dtype.lo, operand.dtype.hi)
    if bounded and (array.min() < operand.lo or array.max() > operand.hi):
        raise OperandError(
            f"{operand.name!r} has values from {array.min()} to {array.max()}, "
            f"outside its declared bounds ({operand.lo}, {operand.hi})."
        )
    return array if array.flags.c_contiguous and array.flags.aligned else array.copy(order="C")


class _Encoder:
    """Lists nodes and tensors so that each refers only to earlier ones, by position."""

    def __init__(self, workload: Workload) -> None:
        self.entries: list[Any] = []
        self.position: dict[Node | Tensor, int] = {}
        for tensor in workload.tensors:
            for node in walk([*tensor.axes, tensor.body] if tensor.body else []):
                if node not in self.position:
                    self._add(node, self._node(node))
            self._add(tensor, self._tensor(tensor))
        self.record = {
            "graph": self.entries,
            "operands": [self.position[operand] for operand in workload.operands],
            "outputs": [self.position[output] for output in workload.outputs],
        }

    def _add(self, item: Node | Tensor, entry: Any) -> None:
        self.position[item] = len(self.entries)
        self.entries.append(entry)

    def _node(self, node: Node) -> list[Any]:
        attr = node.attr
        if node.op == "axis":
            attr = node.extent
        elif node.op == "read":
            attr = self.position[attr]
        elif isinstance(attr, DType):
            attr = attr.name
        return [node.op, attr, *(self.position[arg] for arg in node.args)]

    def _tensor(self, tensor: Tensor) -> dict[str, Any]:
        entry: dict[str, Any] = {"role": tensor.role, "dtype": tensor.dtype.name, "border": tensor.border}
        if tensor.body:
            return entry | {"axes": [self.position[axis] for axis in tensor.axes], "body": self.position[tensor.body]}
        entry |= {"shape": tensor.shape, "bounds": (tensor.lo, tensor.hi)}
        if tensor.data is not None:
            return entry | {"data": base64.b64encode(tensor.data.tobytes()).decode()}
        return entry | {"name": tensor.name}


def _dtype(name: str) -> DType:
    return DType(name.rstrip("0123456789"), np.dtype(name).itemsize * 8)


def _decode_node(entry: list[Any], items: list[Any]) -> Node:
    op, attr, *args = entry
    if op == "axis":
        return graph.axis(f"i{len(items)}", attr)
    if op == "read":
        attr = items[attr]
    elif op in ("cast", "round"):
        attr = _dtype(attr)
    return make(op, tuple(items[arg] for arg in args), attr)


def _decode_tensor(entry: dict[str, Any], items: list[Any]) -> Tensor:
    role, dtype, border = entry["role"], _dtype(entry["dtype"]), entry["border"]
    serial = sum(isinstance(item, Tensor) and item.role == role for item in items)
    if role == "computed":
        axes = tuple(items[index] for index in entry["axes"])
        return graph.computed(f"t{serial}", axes, items[entry["body"]], dtype, border)
    shape, (lo, hi) = tuple(entry["shape"]), entry["bounds"]
    if role == "constant":
        data = np.frombuffer(base64.b64decode(entry["data"]), dtype.numpy).reshape(shape)
        return Tensor(f"table{serial}", role, shape, dtype, lo, hi, data=data)
    return Tensor(entry["name"], role, shape, dtype, lo, hi, border)
