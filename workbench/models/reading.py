"""Reads the operators of a TFLite file."""

import os
import pathlib
import struct
from functools import cache
from typing import Any

import numpy as np
import tflite

from workbench.models.graph import OPTIONS, ModelError, Operator, Tensor
from workbench.user_files import require_file

LARGEST_FILE = 1 << 30
MOST_OPERATORS = 10_000
_MOST_OPERANDS = 1_000
_DTYPES = {number: name.lower() for name, number in vars(tflite.TensorType).items() if name.isupper()}


def read_operators(file: str | os.PathLike[str]) -> list[Operator]:
    """Those of the main graph, in the order in which they run."""
    path = pathlib.Path(file).expanduser()
    require_file(path, "model", LARGEST_FILE, ModelError)
    try:
        with path.open("rb") as stream:
            is_marked = stream.read(8)[4:] == b"TFL3"
        contents = path.read_bytes() if is_marked else b""
    except OSError as error:
        raise ModelError(f"{path} cannot be read: {error.strerror}.") from error
    if not is_marked:
        raise ModelError(f"{path} is not a TFLite model: it lacks the TFL3 mark. Convert it to an int8 .tflite file.")
    try:
        return _operators(contents)
    except (struct.error, LookupError, ValueError, TypeError, AttributeError, OverflowError) as error:
        raise ModelError(f"{path} is truncated or damaged, and cannot be read as a TFLite model: {error}.") from error


def _operators(contents: bytes) -> list[Operator]:
    model = tflite.Model.GetRootAs(contents)
    graph = _item(model, "Subgraphs", 0)
    if graph.OperatorsLength() > MOST_OPERATORS:
        raise ValueError(f"it has more than {MOST_OPERATORS:,} operators")

    @cache
    def tensor(index: int) -> Tensor:
        return _tensor(_item(graph, "Tensors", index), index, model, contents)

    operators = []
    for entry in map(graph.Operators, range(graph.OperatorsLength())):
        if entry.InputsLength() + entry.OutputsLength() > _MOST_OPERANDS:
            raise ValueError(f"an operator has more than {_MOST_OPERANDS:,} operands")
        kind = _kind(_item(model, "OperatorCodes", entry.OpcodeIndex()))
        inputs = tuple(None if index < 0 else tensor(index) for index in _numbers(entry, "Inputs"))
        operators.append(Operator(kind, inputs, tuple(map(tensor, _numbers(entry, "Outputs"))), _options(entry, kind)))
    return operators


def _item(table: Any, vector: str, index: int) -> Any:
    """FlatBuffers checks no bounds."""
    if not 0 <= index < getattr(table, f"{vector}Length")():
        raise IndexError(f"{vector} has no entry {index}")
    return getattr(table, vector)(index)


def _numbers(table: Any, vector: str) -> tuple[Any, ...]:
    is_filled = table is not None and getattr(table, f"{vector}Length")()
    return tuple(getattr(table, f"{vector}AsNumpy")().tolist()) if is_filled else ()


def _kind(code: Any) -> str:
    number = max(code.BuiltinCode(), code.DeprecatedBuiltinCode())
    if number == tflite.BuiltinOperator.CUSTOM:  # LiteRT ignores the custom code of any other.
        return f"CUSTOM {(code.CustomCode() or b'').decode(errors='replace')}"
    return tflite.BUILTIN_OPCODE2NAME.get(number, f"operator {number}")


def _options(entry: Any, kind: str) -> dict[str, Any]:
    if kind not in OPTIONS or not (table := entry.BuiltinOptions()):
        return {}
    name, fields = OPTIONS[kind]
    if entry.BuiltinOptionsType() != getattr(tflite.BuiltinOptions, name):
        return {}
    options = getattr(tflite, name)()
    options.Init(table.Bytes, table.Pos)
    return {field: getattr(options, field)() for field in fields}


def _tensor(entry: Any, index: int, model: Any, contents: bytes) -> Tensor:
    name, shape = (entry.Name() or b"").decode(errors="replace"), _numbers(entry, "Shape")
    dtype, quantization = _DTYPES.get(entry.Type(), f"type {entry.Type()}"), entry.Quantization()
    buffer, data = _item(model, "Buffers", entry.Buffer()), None
    if dtype in ("int8", "int32") and entry.Sparsity() is None:
        if buffer.Offset() > 1:  # Newer converters put the data after the FlatBuffer.
            data = np.frombuffer(contents, np.uint8, buffer.Size(), buffer.Offset()).view(dtype).reshape(shape)
        elif buffer.DataLength():
            data = buffer.DataAsNumpy().view(dtype).reshape(shape)
    scales, zeros = _numbers(quantization, "Scale"), _numbers(quantization, "ZeroPoint")
    return Tensor(name, shape, dtype, scales, zeros, quantization.QuantizedDimension() if scales else 0, data, index)
