"""The two baselines: each tensor in turn, in the loops that a C programmer would write."""

from collections.abc import Iterator

from workbench.compiler import llvm
from workbench.compiler.algebra import indices
from workbench.compiler.algebra.fixed_point import expand_requantize
from workbench.compiler.algebra.reductions import unroll_stencils
from workbench.compiler.code import Access, Code, Loop
from workbench.compiler.describe import describe_plain
from workbench.compiler.emit import interface
from workbench.compiler.emit.hints import HintedFunction, HintedModule, HintedScalars
from workbench.compiler.emit.scalars import Assignment, Nest, Scalars
from workbench.compiler.emit.text import Function, Module
from workbench.compiler.schedule import Schedule
from workbench.compiler.storage import Storage
from workbench.language import canonical as c
from workbench.language.graph import Node, Tensor, axis, walk
from workbench.language.workload import Workload
from workbench.targets.cores import Target
from workbench.targets.paths import Path


def build_baseline(workload: Workload, target: Target, path: Path, symbol: str) -> Code:
    storage = Storage(workload)
    scalars = _emitter(storage, target, path)
    module = scalars.f.module
    nests = [
        _loops(tensor, storage, path is Path.STANDARD, target.hvx_bytes) for tensor in workload.tensors if tensor.body
    ]
    for nest in nests:
        scalars.run(nest)
        scalars.f.forget()
    interface.define_kernel(scalars.f, workload, symbol)
    interface.define_pack(module, target.arch.pointer_bits, workload, storage, (), symbol)
    ir = llvm.optimise(str(module), target, path, vectorise=path is Path.STANDARD)
    return Code(
        workload,
        target,
        path,
        Schedule(),
        symbol,
        storage.sizes["packed"],
        storage.sizes["scratch"],
        llvm.compile_object(ir, target, path),
        ir,
        "\n".join(line for nest in nests for line in describe_plain(nest)),
        tuple(access for nest in nests for access in _accesses(nest, storage)),
    )


def _emitter(storage: Storage, target: Target, path: Path) -> Scalars:
    attributes, index_bits = llvm.function_attributes(target, path), target.arch.pointer_bits
    if path is Path.STANDARD and target.hvx_bytes:
        return HintedScalars(HintedFunction(HintedModule(attributes), index_bits, target.hvx_bytes), storage)
    return Scalars(Function(Module(attributes), index_bits), storage)


def _loops(tensor: Tensor, storage: Storage, for_vectoriser: bool, hvx_bytes: int) -> Nest:
    (body,) = c.rewrite([c.simplify(tensor.definition)], expand_requantize)
    if for_vectoriser:  # It takes only the innermost loop, which a small window should not be.
        body = unroll_stencils(body)
    if not tensor.axes:
        return Nest(None, (Assignment(storage.home(tensor), tensor.dtype.bits, body),))
    *outer, last = tensor.axes
    # A vectoriser gives up on a loop with clamped indices, so the borders get loops of their own.
    inside = indices.interior((body,), last) if for_vectoriser else range(0)
    parts = []
    for part in filter(
        None, (range(inside.start), *_in_whole_vectors(inside, hvx_bytes), range(inside.stop, last.extent))
    ):
        own = axis(last.attr[0], len(part), part.start)
        store = Assignment(storage.element(tensor, (*outer, own)), tensor.dtype.bits, c.substitute(body, {last: own}))
        parts.append(Nest(own, (store,)))
    return Nest.over(outer, parts)


def _in_whole_vectors(run: range, lanes: int) -> tuple[range, ...]:
    """On HVX the end of a loop stays scalar. Where that is most of a vector, one overlapping vector takes its place."""
    left_over = len(run) % lanes if len(run) > lanes > 0 else 0
    return (run[:-left_over], run[-lanes:]) if 4 * left_over > 3 * lanes else (run,)


def _accesses(nest: Nest | Assignment, storage: Storage) -> Iterator[Loop | Access]:
    if isinstance(nest, Assignment):
        yield from _loads(nest.value, storage)
        yield Access("store", nest.address.buffer, nest.address.offset, nest.bits // 8)
    else:
        inner = tuple(access for part in nest.body for access in _accesses(part, storage))
        yield from [Loop(nest.axis, inner)] if nest.axis else inner


def _loads(value: Node, storage: Storage) -> Iterator[Loop | Access]:
    for node in walk(c.rewrite([value], indices.resolve_border), lambda node: node.op != "reduce"):
        if node.op == "reduce":
            yield Loop(node.args[1], tuple(_loads(c.reduction(node.attr, node.args[0], node.args[2:]), storage)))
        elif node.op == "read" and not any(index.roles for index in node.args):
            address = storage.element(node.attr, node.args)
            yield Access("load", address.buffer, address.offset, node.attr.dtype.size)
