"""Loops over int64 arrays, written in Python and compiled for this machine.

Running the Python builds the code: `if` and `for` are settled then, and `when` and `repeat` when the code runs.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
from llvmlite import binding, ir

_INT = ir.IntType(64)


def _arithmetic(name: str) -> Callable[[Int, Int | int], Int]:
    return lambda a, b: Int(a.builder, getattr(a.builder, name)(a.value, _value(b)))


def _comparison(sign: str) -> Callable[[Int, Int | int], Int]:
    return lambda a, b: Int(a.builder, a.builder.icmp_signed(sign, a.value, _value(b)))


def _value(number: Int | int) -> ir.Value:
    return number.value if isinstance(number, Int) else _INT(number)


class Int:
    """An integer or a truth value. `//` and `%` are for values that are not negative."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value = builder, value

    __add__, __sub__, __mul__ = _arithmetic("add"), _arithmetic("sub"), _arithmetic("mul")
    __floordiv__, __mod__ = _arithmetic("udiv"), _arithmetic("urem")
    __rshift__, __and__, __or__ = _arithmetic("ashr"), _arithmetic("and_"), _arithmetic("or_")
    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")
    equals, differs = _comparison("=="), _comparison("!=")

    def choose(self, yes: Int | int, no: Int | int) -> Int:
        return Int(self.builder, self.builder.select(self.value, _value(yes), _value(no)))

    def max(self, other: Int | int) -> Int:
        return (self > other).choose(self, other)

    def min(self, other: Int | int) -> Int:
        return (self < other).choose(self, other)


class Array:
    def __init__(self, builder: ir.IRBuilder, pointer: ir.Value) -> None:
        self.builder, self.pointer = builder, pointer

    def __getitem__(self, index: Int | int) -> Int:
        return Int(self.builder, self.builder.load(self.builder.gep(self.pointer, [_value(index)])))

    def __setitem__(self, index: Int | int, number: Int | int) -> None:
        self.builder.store(_value(number), self.builder.gep(self.pointer, [_value(index)]))


def when(test: Int) -> AbstractContextManager[Any]:
    return test.builder.if_then(test.value)


@contextmanager
def repeat(first: Int, stop: Int) -> Iterator[Int]:
    """Runs its block for each value from `first` up to `stop`."""
    builder = first.builder
    before, head, body, after = builder.block, *(builder.append_basic_block() for _ in range(3))
    builder.branch(head)
    builder.position_at_end(head)
    index = Int(builder, builder.phi(_INT))
    builder.cbranch((index < stop).value, body, after)
    builder.position_at_end(body)
    yield index
    index.value.add_incoming(first.value, before)
    index.value.add_incoming((index + 1).value, builder.block)
    builder.branch(head)
    builder.position_at_end(after)


class Compiled:
    """`define`, a function of `count` arrays, as machine code that takes NumPy's."""

    def __init__(self, define: Callable[..., None], count: int) -> None:
        module = ir.Module()
        function = ir.Function(module, ir.FunctionType(ir.VoidType(), [_INT.as_pointer()] * count), "run")
        builder = ir.IRBuilder(function.append_basic_block())
        define(*(Array(builder, argument) for argument in function.args))
        builder.ret_void()
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(opt=1, jit=True)
        self._engine = binding.create_mcjit_compiler(binding.parse_assembly(str(module)), machine)
        self._engine.finalize_object()
        signature = ctypes.CFUNCTYPE(None, *[np.ctypeslib.ndpointer(np.int64, flags="C")] * count)
        self._run = signature(self._engine.get_function_address("run"))

    def __call__(self, *arrays: np.ndarray) -> None:
        self._run(*arrays)
