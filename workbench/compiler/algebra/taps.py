"""A stencil's term, seen as a function of one place along an axis."""

from dataclasses import dataclass

from workbench.compiler.algebra import indices
from workbench.language import canonical as c
from workbench.language.graph import Border, Node, axis, walk


@dataclass(frozen=True)
class Tap:
    """A term that looks at one place along an axis: `function`, with its `own` axis at `index`."""

    index: Node
    own: Node
    function: Node
    border: Border


def as_tap(term: Node, along: Node) -> Tap | None:
    reads = [node for node in walk([term]) if node.op == "read" and along in node.axes]
    dims = {node: [dim for dim, index in enumerate(node.args) if along in index.axes] for node in reads}
    places = {(node.args[dim], node.attr.shape[dim]) for node in reads for dim in dims[node]}
    if len(places) != 1 or any(len(found) > 1 for found in dims.values()):
        return None
    ((index, extent),) = places
    own = axis(f"{along.attr[0]}'", extent)
    moved = {node: indices.read(node.attr, [own if i is index else i for i in node.args]) for node in reads}
    function = c.replace(term, moved)
    borders = {node.attr.border for node in reads}
    if index.axes != {along} or index.roles or along in function.axes or len(borders) > 1 or extent == 1:
        return None
    return Tap(index, own, function, borders.pop())
