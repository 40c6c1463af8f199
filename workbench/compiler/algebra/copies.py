"""Copies made before a stage runs, so that its loop stays simple: inputs padded, widened or aligned."""

from collections import defaultdict
from collections.abc import Callable
from math import prod

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.lanes import is_fixed, is_uniform, lane_axis
from workbench.compiler.algebra.stage import Stage
from workbench.language import canonical as c
from workbench.language.dtypes import DType
from workbench.language.graph import Node, Tensor, axis, const, make, walk

Store = Callable[[Tensor], None]

_MOST_GROWTH = 16  # A read that wanders further from its tensor than this is not worth a copy.


def pad_inputs(stage: Stage, always: bool, store: Store) -> Stage:
    """Pads the tensors whose borders would otherwise be tested in the innermost loop."""
    loops = {*stage.outer, stage.lane}

    def awkward(node: Node, index: Node) -> bool:
        entangled = lane_axis(index) is not None and len(index.axes) > 1
        return always or entangled or is_uniform(node) or any(not (i in loops or lane_axis(i)) for i in index.axes)

    reads = defaultdict(list)
    for node in walk(stage.values):
        if indices.is_plain_read(node):
            reads[node.attr].append(node)
    moved = {}
    for tensor, nodes in reads.items():
        if not any(awkward(node, node.args[dim]) for node in nodes for dim in indices.bordered_dims(node)):
            continue
        spans = [
            range(min(0, *(index.lo for index in given)), max(extent, *(index.hi + 1 for index in given)))
            for extent, given in zip(tensor.shape, zip(*(node.args for node in nodes), strict=True), strict=True)
        ]
        axes = tuple(axis(f"p{dim}", len(span)) for dim, span in enumerate(spans))
        source = indices.read(tensor, (c.add(index, span.start) for index, span in zip(axes, spans, strict=True)))
        padded = indices.intermediate("padded", axes, source)
        if padded.nbytes <= _MOST_GROWTH * tensor.nbytes + (1 << 16):
            store(padded)
            for node in nodes:
                moved[node] = indices.read(
                    padded, (c.sub(i, span.start) for i, span in zip(node.args, spans, strict=True))
                )
    return stage.replacing(moved)


def widen_scalars(stage: Stage, dtype: DType, store: Store) -> Stage:
    """Keeps a wider copy of each narrow input that every lane multiplies by, so that a group of it is one load."""
    copies: dict[Tensor, Tensor] = {}

    def rule(node: Node) -> Node:
        narrow = node.op == "read" and node.attr.dtype.bits < dtype.bits and not indices.bordered_dims(node)
        if not narrow or is_fixed(node) or not is_uniform(node) or node.axes <= set(stage.outer):
            return node
        if node.attr not in copies:
            axes = tuple(axis(f"p{dim}", extent) for dim, extent in enumerate(node.attr.shape))
            copies[node.attr] = indices.intermediate("widened", axes, indices.read(node.attr, axes), dtype)
            store(copies[node.attr])
        return indices.read(copies[node.attr], node.args)

    return stage.having(c.rewrite(stage.values, rule))


def align_words(stage: Stage, store: Store) -> Stage:
    """Copies each word of an input, from every element on, where a scalar load would take one byte by byte."""
    starts: dict[Tensor, dict[Node, Node]] = defaultdict(dict)
    for node in walk(stage.values):
        is_word = node.op == "group" and is_uniform(node) and node.axes and node.dtype.bits <= 32
        if is_word and (start := indices.word_start(node)) and c.multiples(start, len(node.args))[1] is not const(0):
            starts[node.args[0].attr][node] = start
    moved = {}
    for tensor, words in starts.items():
        if tensor.size <= _MOST_GROWTH * sum(prod(index.extent for index in node.axes) for node in words):
            axes = (axis("p0", tensor.size), axis("p1", 32 // tensor.dtype.bits))
            source = indices.read(tensor, indices.unflatten(c.minimum(c.add(*axes), tensor.size - 1), tensor.shape))
            store(copy := indices.intermediate("words", axes, source, tensor.dtype))
            for node, start in words.items():
                members = (indices.read(copy, (start, const(k))) for k in range(len(node.args)))
                moved[node] = make("group", tuple(members), node.attr)
    return stage.replacing(moved)
