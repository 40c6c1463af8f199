"""A stencil's term, seen as a function of one place along an axis."""

from dataclasses import dataclass
from math import isfinite

from workbench.compiler.algebra import indices
from workbench.language import canonical as c
from workbench.language.graph import Border, Node, axis, const, walk
from workbench.language.oracle import evaluate
from workbench.language.tolerance import value_of


@dataclass(frozen=True)
class Tap:
    """A term that looks at one place along an axis: `function`, with its `own` axis at `index`."""

    index: Node
    own: Node
    function: Node
    border: Border


def as_tap(term: Node, along: Node, *others: Node) -> Tap | None:
    """`others` are the axes besides `along` that decide the place."""
    reads = [node for node in walk([term]) if node.op == "read" and along in node.axes]
    dims = {node: [dim for dim, index in enumerate(node.args) if along in index.axes] for node in reads}
    places = {(node.args[dim], node.attr.shape[dim]) for node in reads for dim in dims[node]}
    if len(places) != 1 or any(len(found) > 1 for found in dims.values()):
        return None
    ((index, extent),) = places
    own = axis(f"{(*others, along)[0].attr[0]}'", extent)
    moved = {node: indices.read(node.attr, [own if i is index else i for i in node.args]) for node in reads}
    function = c.replace(term, moved)
    borders = {node.attr.border for node in reads}
    if index.axes != {along, *others} or index.roles or index.axes & function.axes or len(borders) > 1 or extent == 1:
        return None
    return Tap(index, own, function, borders.pop())


def border_of(function: Node, own: Node, border: Border) -> Border:
    """The border of a tensor that applies `function` to tensors with `border`, or None if it has no such border."""
    if not isinstance(border, int | float):
        return border
    reads = (node for node in walk([function]) if node.op == "read" and own in node.axes)
    value = c.replace(function, dict.fromkeys(reads, const(border)))
    if value.is_float and not (value.roles or value.axes):
        return found if isfinite(found := float(value_of(evaluate(value, {})))) else None
    return value.attr if value.op == "const" else None
