"""Writes operators as a TFLite file, for examples and tests."""

from collections.abc import Mapping, Sequence
from typing import Any

import flatbuffers
import numpy as np
import tflite

from workbench.models.graph import OPTIONS, Operator, Tensor

_SCHEMA_VERSION = 3
_LAST_SHORT_CODE = 127


def to_tflite(operators: Sequence[Operator]) -> bytes:
    """The model's inputs are the tensors that nothing gives, and its outputs those that nothing reads."""
    read = dict.fromkeys(tensor for operator in operators for tensor in operator.inputs if tensor)
    given = dict.fromkeys(tensor for operator in operators for tensor in operator.outputs)
    number = {tensor: n for n, tensor in enumerate(read | given)}
    kinds = list(dict.fromkeys(operator.kind for operator in operators))
    out = _Builder()
    graph = out.table(
        "SubGraph",
        Tensors=[out.tensor(tensor, buffer=n + 1) for tensor, n in number.items()],
        Inputs=_int32([number[tensor] for tensor in read if tensor not in given and tensor.data is None]),
        Outputs=_int32([number[tensor] for tensor in given if tensor not in read]),
        Operators=[out.operator(operator, kinds.index(operator.kind), number) for operator in operators],
    )
    codes = [
        out.table("OperatorCode", BuiltinCode=code, DeprecatedBuiltinCode=min(code, _LAST_SHORT_CODE))
        for code in (getattr(tflite.BuiltinOperator, kind) for kind in kinds)
    ]
    buffers = [out.buffer(data) for data in (None, *(tensor.data for tensor in number))]
    model = out.table("Model", Version=_SCHEMA_VERSION, OperatorCodes=codes, Subgraphs=[graph], Buffers=buffers)
    out.Finish(model, b"TFL3")
    return bytes(out.Output())


def _int32(values: Sequence[int]) -> np.ndarray:
    return np.array(values, np.int32)


class _Builder(flatbuffers.Builder):
    def table(self, table: str, /, **fields: Any) -> int:
        """A field is a number, a string, an array, a table or a list of tables."""
        values = {field: self._stored(value) for field, value in fields.items()}
        getattr(tflite, f"{table}Start")(self)
        for field, value in values.items():
            getattr(tflite, f"{table}Add{field}")(self, value)
        return getattr(tflite, f"{table}End")(self)

    def buffer(self, data: np.ndarray | None) -> int:
        return self.table("Buffer") if data is None else self.table("Buffer", Data=data.reshape(-1).view(np.uint8))

    def tensor(self, tensor: Tensor, buffer: int) -> int:
        scales, zeros = np.array(tensor.scales, np.float32), np.array(tensor.zeros, np.int64)
        steps = self.table("QuantizationParameters", Scale=scales, ZeroPoint=zeros, QuantizedDimension=tensor.axis)
        kind, shape = getattr(tflite.TensorType, tensor.dtype.upper()), _int32(tensor.shape)
        return self.table("Tensor", Name=tensor.name, Shape=shape, Type=kind, Buffer=buffer, Quantization=steps)

    def operator(self, operator: Operator, code: int, number: Mapping[Tensor, int]) -> int:
        options = {}
        if operator.kind in OPTIONS:
            name, _ = OPTIONS[operator.kind]
            options["BuiltinOptionsType"] = getattr(tflite.BuiltinOptions, name)
            options["BuiltinOptions"] = self.table(name, **operator.options)
        inputs = _int32([number[tensor] if tensor else -1 for tensor in operator.inputs])
        outputs = _int32([number[tensor] for tensor in operator.outputs])
        return self.table("Operator", OpcodeIndex=code, Inputs=inputs, Outputs=outputs, **options)

    def _stored(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.CreateString(value)
        if isinstance(value, np.ndarray):
            return self.CreateNumpyVector(value)
        if isinstance(value, list):
            self.StartVector(4, len(value), 4)
            for table in reversed(value):
                self.PrependUOffsetTRelative(table)
            return self.EndVector()
        return value
