"""Calls code for the host directly. A fault in it would take the process down, so verify it first."""

import ctypes
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from llvmlite import binding

from workbench.compiler.code import Code
from workbench.execution.invocation import WORKSPACE_ALIGNMENT, Refusal
from workbench.targets.cores import host


class Loaded:
    """Checks and packs the weights again only when their contents change. Threads may call it at once."""

    def __init__(self, code: Code) -> None:
        host().require(code.path)
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        workload, pack = code.workload, f"{code.symbol}_pack"
        self._jit = binding.create_lljit_compiler(use_jit_link=True)
        builder = binding.JITLibraryBuilder().add_object_img(code.object).add_current_process()
        self._library = builder.export_symbol(code.symbol).export_symbol(pack).link(self._jit, "kernel")
        self._pack = _prototype(len(workload.weights) + 1)(self._library[pack])
        self._kernel = _prototype(len(workload.inputs) + len(workload.outputs) + 2)(self._library[code.symbol])
        self._code = code
        self._names = [operand.name for operand in workload.operands]
        self._input_names = [tensor.name for tensor in workload.inputs]
        self._bind_inputs = replace(workload, operands=workload.inputs).bind
        self._outputs = [(tensor.shape, tensor.dtype.numpy) for tensor in workload.outputs]
        self._last: _Packed | None = None

    def __call__(self, /, *arrays: Any, **named: Any) -> list[np.ndarray]:
        given, packed = dict(zip(self._names, arrays, strict=False), **named), self._last
        complete = len(arrays) + len(named) == len(self._names) and all(map(given.__contains__, self._names))
        if not (packed and complete and packed.holds(given)):
            packed = self._last = self._packed(self._code.workload.bind(*arrays, **named))
        inputs = self._bind_inputs(*[given[name] for name in self._input_names]).values()
        outputs, scratch = [np.empty(*output) for output in self._outputs], _Aligned(self._code.scratch_bytes)
        _check("The kernel", self._kernel(*_addresses(inputs), packed.address, *_addresses(outputs), scratch.address))
        return outputs

    def _packed(self, operands: Mapping[str, np.ndarray]) -> _Packed:
        weights = {tensor.name: operands[tensor.name] for tensor in self._code.workload.weights}
        packed = _Packed(weights, self._code.packed_bytes)
        _check("pack", self._pack(*packed.sources, packed.address))
        return packed


class _Aligned:
    def __init__(self, size: int) -> None:
        self.address = None
        if size:
            self._memory = np.empty(size + WORKSPACE_ALIGNMENT, np.uint8)
            self.address = (self._memory.ctypes.data + WORKSPACE_ALIGNMENT) & -WORKSPACE_ALIGNMENT


class _Packed(_Aligned):
    """Memory for packed weights, with a copy of what they were packed from."""

    def __init__(self, weights: Mapping[str, np.ndarray], size: int) -> None:
        super().__init__(size)
        self._copies = [(name, array.shape, array.dtype, array.tobytes()) for name, array in weights.items()]
        self.sources = [contents for *_, contents in self._copies]

    def holds(self, operands: Mapping[str, Any]) -> bool:
        for name, shape, dtype, contents in self._copies:
            array = np.asarray(operands[name], order="C")
            # Unlike ==, startswith compares with an array's memory in place.
            if array.shape != shape or array.dtype != dtype or not contents.startswith(array):  # type: ignore[arg-type]
                return False
        return True


def _addresses(arrays: Iterable[np.ndarray]) -> list[int]:
    return [array.ctypes.data for array in arrays]


def _prototype(pointers: int) -> type:
    return ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * pointers)


def _check(function: str, status: int) -> None:
    if status:
        raise Refusal(f"{function} returned status {status}.")
