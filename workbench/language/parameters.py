"""A kernel's parameters as a log shows them. They only label a workload: what they mean is in its graph."""

import hashlib
import re
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

_MOST_ENTRIES = 1024  # Each row repeats the parameters, so a larger array is named by its digest.
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def plain(value: Any) -> Any:
    """`value` in JSON's types, and the same in every process, so that the same call resumes."""
    if isinstance(value, np.ndarray) and value.size > _MOST_ENTRIES:
        digest = hashlib.sha256(value.tobytes()).hexdigest()[:8]
        return f"{value.dtype}[{'×'.join(map(str, value.shape))}] {digest}"
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    match value:
        case None | int() | float():
            return value
        case str():
            return value.encode(errors="backslashreplace").decode()  # A file's name need not be valid Unicode.
        case list() | tuple():
            return list(map(plain, value))
        case Set():
            return sorted(map(plain, value), key=str)
        case Mapping():
            return {str(plain(key)): plain(item) for key, item in value.items()}
    return getattr(value, "__name__", None) or _ADDRESS.sub("", str(value))
