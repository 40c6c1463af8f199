"""The two functions of the exported C interface, round the code that fills them."""

from collections.abc import Iterable

from workbench.compiler.emit.scalars import Assignment, Nest, Scalars
from workbench.compiler.emit.text import POINTER, Function, Module, Typed
from workbench.compiler.storage import ALIGNMENT, Storage
from workbench.language import graph
from workbench.language.graph import make
from workbench.language.workload import Workload

MISALIGNED = 1  # The status for an array that does not start on a vector boundary.


def _arguments(kind: str, count: int) -> list[str]:
    return [f"%{kind}{position}" for position in range(count)]


def _define(function: Function, symbol: str, arguments: Iterable[str]) -> None:
    function.write("ret i32 0")
    aligned = {"%packed": f"align {ALIGNMENT} ", "%scratch": f"align {ALIGNMENT} "}
    listed = ", ".join(f"ptr noalias {aligned.get(name, '')}{name}" for name in arguments)
    function.define(f'dso_local i32 @"{symbol}"({listed})')


def define_kernel(function: Function, workload: Workload, symbol: str) -> None:
    inputs, outputs = _arguments("input", len(workload.inputs)), _arguments("output", len(workload.outputs))
    _define(function, symbol, [*inputs, "%packed", *outputs, "%scratch"])


def refuse_misaligned(function: Function, workload: Workload, alignment: int) -> None:
    """An aligned vector load drops the low bits of its address, which would give wrong data."""
    names = [*_arguments("input", len(workload.inputs)), *_arguments("output", len(workload.outputs))]
    bits, *others = (function.convert("ptrtoint", Typed(POINTER, name), function.index) for name in names)
    for other in others:
        bits = function.binary("or", bits, other)
    aligned = function.compare("icmp eq", function.binary("and", bits, alignment - 1), 0)
    function.write(f"br {aligned}, label %aligned, label %misaligned")
    function.begin_block("misaligned")
    function.write(f"ret i32 {MISALIGNED}")
    function.begin_block("aligned")


def define_pack(
    module: Module, index_bits: int, workload: Workload, storage: Storage, nests: Iterable[Nest], symbol: str
) -> None:
    """Call after the kernel is written, which decides the weights that are copied as they are."""
    scalars = Scalars(Function(module, index_bits), storage, packing=True)
    for nest in nests:
        scalars.run(nest)
    for tensor in storage.copied_weights:
        axes = tuple(graph.axis(f"w{dim}", extent) for dim, extent in enumerate(tensor.shape))
        copy = Assignment(storage.element(tensor, axes), tensor.dtype.bits, make("read", axes, tensor))
        scalars.run(Nest.over(axes, [copy]))
    _define(scalars.f, f"{symbol}_pack", [*_arguments("weights", len(workload.weights)), "%packed"])
