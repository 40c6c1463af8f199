"""Calls code for the host directly. A fault in it would take the process down, so verify it first."""

import ctypes
from collections.abc import Mapping

import numpy as np
from llvmlite import binding

from workbench.compiler.code import Code
from workbench.execution.invocation import WORKSPACE_ALIGNMENT, Refusal
from workbench.targets.cores import host

_memcmp = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)(
    ("memcmp", ctypes.CDLL(None))
)


class Loaded:
    """Packs the weights again only when their contents change. Threads may call it at once."""

    def __init__(self, code: Code) -> None:
        host().require(code.path)
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        workload, pack = code.workload, f"{code.symbol}_pack"
        self._jit = binding.create_lljit_compiler(use_jit_link=True)
        builder = binding.JITLibraryBuilder().add_object_img(code.object).add_current_process()
        self._library = builder.export_symbol(code.symbol).export_symbol(pack).link(self._jit, "kernel")
        self._code = code
        self._inputs = [tensor.name for tensor in workload.inputs]
        self._weights = [tensor.name for tensor in workload.weights]
        self._outputs = [(tensor.shape, tensor.dtype.numpy) for tensor in workload.outputs]
        self._pack = _prototype(len(self._weights) + 1)(self._library[pack])
        self._kernel = _prototype(len(self._inputs) + len(self._outputs) + 2)(self._library[code.symbol])
        self._last: _Packed | None = None

    def __call__(self, operands: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        weights = [operands[name] for name in self._weights]
        packed = self._last
        if packed is None or not packed.holds(weights):
            packed = _Packed(weights, self._code.packed_bytes)
            _check("pack", self._pack(*packed.sources, packed.memory.address))
            self._last = packed
        outputs, scratch = [np.empty(*output) for output in self._outputs], _Aligned(self._code.scratch_bytes)
        inputs = [operands[name].ctypes.data for name in self._inputs]
        written = [output.ctypes.data for output in outputs]
        _check("The kernel", self._kernel(*inputs, packed.memory.address, *written, scratch.address))
        return outputs


class _Aligned:
    def __init__(self, size: int) -> None:
        self.address = None
        if size:
            self._memory = np.empty(size + WORKSPACE_ALIGNMENT, np.uint8)
            self.address = (self._memory.ctypes.data + WORKSPACE_ALIGNMENT) & -WORKSPACE_ALIGNMENT


class _Packed:
    def __init__(self, weights: list[np.ndarray], size: int) -> None:
        self._copies = [array.copy() for array in weights]
        self.sources = [array.ctypes.data for array in self._copies]
        self.memory = _Aligned(size)

    def holds(self, weights: list[np.ndarray]) -> bool:
        pairs = zip(weights, self.sources, strict=True)
        return not any(_memcmp(array.ctypes.data, source, array.nbytes) for array, source in pairs)


def _prototype(pointers: int) -> type:
    return ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * pointers)


def _check(function: str, status: int) -> None:
    if status:
        raise Refusal(f"{function} returned status {status}.")
