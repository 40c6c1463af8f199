"""NumPy values as the bytes of HVX registers, and back."""

from typing import Any

import numpy as np

from workbench.catalogue.wrapper import kind_of
from workbench.errors import OperandError

VECTOR_BYTES = 128

_LANES = {"b": "int8", "ub": "uint8", "h": "int16", "uh": "uint16", "w": "int32", "uw": "uint32"}
_BYTES = {"vector": VECTOR_BYTES, "pair": 2 * VECTOR_BYTES, "scalar": 4, "double": 8}
_PREDICATES = ("predicate", "carry")


def lane_dtype(type_name: str, value: Any = None) -> np.dtype:
    """The lanes that a type states. A register of plain bits takes those of the array given for it."""
    kind, _, lanes = type_name.partition(".")
    if kind in _PREDICATES:
        return np.dtype(bool)
    if lanes:
        return np.dtype(_LANES[lanes])
    if isinstance(value, np.ndarray) and value.dtype.kind in "iu" and value.nbytes == _BYTES[kind]:
        return value.dtype
    if kind == "scalar":
        return np.dtype("int32" if np.min(value) < 0 else "uint32")
    return np.dtype("uint8")


def encode(type_name: str, value: Any, label: str) -> bytes:
    """`value` is a number for each lane, or one for them all."""
    array = _integers(value, label)
    dtype = lane_dtype(type_name, value)
    count = _BYTES.get(kind_of(type_name), VECTOR_BYTES) // dtype.itemsize
    if array.ndim and array.size != count:
        raise OperandError(f"{label} takes {count} {dtype} values, or one for them all, not {array.size}.")
    lanes = array.astype(dtype.newbyteorder("<"))
    if (lanes != array).any():
        raise OperandError(f"{label} takes {dtype} values, but these lie from {array.min()} to {array.max()}.")
    return np.resize(lanes, count).tobytes()


def immediate(type_name: str, value: Any, label: str) -> int:
    array, limit = _integers(value, label), 1 << int(type_name.rpartition("u")[2])
    if array.ndim or not 0 <= array < limit:
        raise OperandError(f"{label} takes one integer from 0 to {limit - 1}.")
    return int(array)


def decode(type_name: str, data: bytes, plain: np.dtype) -> Any:
    """A pair has two rows, its low vector first. `plain` is the dtype for a vector that states no lanes."""
    kind = kind_of(type_name)
    if kind == "scalar":
        return int.from_bytes(data[:4], "little", signed=True)
    dtype = plain if type_name in ("vector", "pair") else lane_dtype(type_name)
    lanes = np.frombuffer(data[: _BYTES.get(kind, VECTOR_BYTES)], dtype).copy()
    return lanes.reshape(2, -1) if kind == "pair" else lanes


def _integers(value: Any, label: str) -> np.ndarray:
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.empty(0)
    if array.dtype.kind not in "biu" or not array.size:
        raise OperandError(f"{label} takes an integer, or an array of them.")
    return array
