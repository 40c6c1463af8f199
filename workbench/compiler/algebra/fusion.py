"""Which tensors are stored, and which are computed in registers where they are read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import prod

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.lanes import LANE, is_uniform
from workbench.language import canonical as c
from workbench.language.graph import Frame, Node, Tensor, axis, make, tensors_read, walk

_MOST_COPIES = 64  # Of one tensor's definition in a loop body, which multiply along a chain of stencils.
_MOST_SHIFTS = 6  # Along such a chain, each of which keeps another block live.


@dataclass(frozen=True)
class Group:
    """Stored tensors of one shape that share their loops."""

    tensors: tuple[Tensor, ...]
    axes: tuple[Node, ...]
    bodies: tuple[Node, ...]

    @staticmethod
    def of(tensor: Tensor) -> Group:
        return Group((tensor,), tensor.axes, tuple(c.substitute_all([tensor.definition], _fixed(tensor.axes))))

    @property
    def work(self) -> int:
        steps = (prod(i.extent for i in node.args[1:]) if node.op == "reduce" else 1 for node in walk(self.bodies))
        return self.tensors[0].size * sum(steps)


def _fixed(axes: Sequence[Node]) -> dict[Node, Node]:
    return {index: c.node_of(0) for index in axes if index.extent == 1}


def inlined_tensors(bodies: Mapping[Tensor, Node], outputs: Sequence[Tensor], fuse: bool) -> set[Tensor]:
    """Those that can be computed in registers with no more work than storing them takes. `bodies` is in order."""
    readers: dict[Tensor, list[tuple[Tensor, Node]]] = defaultdict(list)
    for tensor, body in bodies.items():
        for node in walk([body]):
            if node.op == "read":
                readers[node.attr].append((tensor, node))
    copies: dict[Tensor, int] = {}
    depths: dict[Tensor, int] = {}
    from_inputs: set[Tensor] = set()
    for tensor, body in bodies.items():
        if any(source.role == "input" or source in from_inputs for source in tensors_read([body])):
            from_inputs.add(tensor)
    for tensor in reversed(list(bodies)):
        reads = readers[tensor]
        if tensor in outputs or any(index.roles for _, node in reads for index in node.args):
            continue
        rows = {(reader, node.args[:-1]) for reader, node in reads}
        count = sum(copies.get(reader, 1) for reader, _ in rows)
        reduces = any(node.op == "reduce" for node in walk([bodies[tensor]]))
        once = all(node.axes == set(reader.axes) - set(_fixed(reader.axes)) for reader, node in reads)
        cheap = (
            (fuse or (len(reads) == 1 and not reduces))
            and once
            and count <= (1 if reduces else _MOST_COPIES)
            and (len(reads) == 1 or not reduces)
        )
        depth = max((depths.get(reader, 0) for reader, _ in reads), default=0) + (len(reads) > len(rows))
        if (
            (cheap and depth <= _MOST_SHIFTS)
            or indices.is_plain_read(bodies[tensor])
            or (tensor not in from_inputs and not reduces)
        ):
            copies[tensor], depths[tensor] = count, depth
    return set(copies)


def stored_groups(bodies: Mapping[Tensor, Node], inlined: Mapping[Tensor, Node]) -> list[Group]:
    """The loops to run, in order. Neighbouring tensors of one shape share theirs where they can."""
    groups: list[Group] = []
    for tensor, body in bodies.items():
        if tensor in inlined:
            continue
        if groups and (joined := _joined(groups[-1], tensor, body, inlined)):
            groups[-1] = joined
        else:
            groups.append(Group((tensor,), tensor.axes, (body,)))
    return groups


def _joined(group: Group, tensor: Tensor, body: Node, inlined: Mapping[Tensor, Node]) -> Group | None:
    """`tensor` may read the group's own, but only the elements that are in registers when it is computed."""
    if group.tensors[0].shape != tensor.shape:
        return None
    body = c.substitute(body, dict(zip(tensor.axes, group.axes, strict=True)))
    at_hand = zip(group.tensors, group.bodies, strict=True)
    body = c.replace(body, {indices.read(own, group.axes): c.hold(value) for own, value in at_hand})
    if set(group.tensors) & set(_sources(body, inlined)):
        return None
    return Group((*group.tensors, tensor), group.axes, (*group.bodies, body))


def _sources(body: Node, inlined: Mapping[Tensor, Node]) -> Iterator[Tensor]:
    for tensor in tensors_read([body]):
        yield from _sources(inlined[tensor], inlined) if tensor in inlined else [tensor]


def inline(roots: Sequence[Node], inlined: Mapping[Tensor, Node]) -> list[Node]:
    """Replaces each read of an inlined tensor with its value.

    A read that is shifted along the vector axis becomes an `at`, so that each block of the tensor is computed once.
    """
    done: dict[Node, Node] = {}
    places: dict[Tensor, set[tuple[Node, ...]]] = defaultdict(set)
    for node in walk(roots):
        if node.op == "read" and node.attr in inlined:
            places[node.attr].add(tuple(index for index in node.args if not is_uniform(index)))

    def rule(node: Node) -> Node:
        if node.op != "read" or node.attr not in inlined:
            return node
        if node not in done:
            done[node] = _value(node, inlined, shifted=len(places[node.attr]) > 1)
        return done[node]

    return c.rewrite(roots, rule)


def _value(node: Node, inlined: Mapping[Tensor, Node], shifted: bool) -> Node:
    tensor: Tensor = node.attr
    body = inlined[tensor]
    moving = [dim for dim, index in enumerate(node.args) if not is_uniform(index)]
    shape = tuple(tensor.shape[dim] for dim in moving)
    given = [node.args[dim] for dim in moving]
    in_place = not moving or (
        indices.flatten(given, shape).op == "axis" and not set(moving) & set(indices.bordered_dims(node))
    )
    framed = (
        (shifted or not in_place)
        and not indices.is_plain_read(body)
        and all(len(index.axes) == 1 for index in given)
        and prod(shape) > 1
    )
    still = [dim for dim in range(len(node.args)) if not (framed and dim in moving)]
    values = {
        tensor.axes[dim]: indices.fold_index(node.args[dim], tensor.shape[dim], tensor.border)
        if tensor.border is not None
        else node.args[dim]
        for dim in still
    }
    own = axis(f"{LANE} of {tensor.name}", prod(shape))
    if framed:
        values |= zip((tensor.axes[dim] for dim in moving), indices.unflatten(own, shape), strict=True)
    value = c.hold(inline([c.substitute(body, values)], inlined)[0])
    if framed:
        value = c.rebuild(at := make("at", (value, *given), Frame(own, shape, tensor.border)), at.args)
    return indices.with_fill(value, ((node.args[dim], tensor.shape[dim]) for dim in still), tensor.border)
