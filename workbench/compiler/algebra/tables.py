"""Look-ups by value: making them of long functions of one byte, and splitting them into look-ups of single bytes."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cache

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.lanes import is_fixed, is_uniform
from workbench.compiler.algebra.stage import Stage
from workbench.language import canonical as c
from workbench.language import limits
from workbench.language.dtypes import U8
from workbench.language.graph import Node, Tensor, axis, make, walk

_LEAST_WORK = 8  # For each byte of the result, in bytes computed.
_DIVISION = 5  # Operations, at the least.
_LEAST_USES = 4096  # Of a table that each call must fill, as it depends on operands.


def functions_of_a_byte(stage: Stage) -> Iterator[tuple[Node, Node, int]]:
    """The largest expressions that one small value decides: each with that value, and its work for a byte of result."""
    decided_by: dict[Node, Node | None] = {}
    is_small = stage.tensors[0].size < _LEAST_USES
    for node in stage.nodes:
        sources = {decided_by.get(arg) for arg in node.args if arg.op != "const" and (arg.axes or is_small)}
        is_function = node.op not in ("at", "reduce") and not (node.is_float or indices.is_plain_read(node))
        if (
            is_function
            and len(sources) == 1
            and None not in sources
            and (node.op != "read" or node.attr.role == "constant" or not is_small)
        ):
            decided_by[node] = sources.pop()
        elif not (node.is_float or is_fixed(node) or is_uniform(node)) and node.extent <= limits.TABLE_ENTRIES:
            decided_by[node] = node

    uses = c.use_counts(stage.values)

    @cache
    def work(node: Node) -> int:
        """Of what only this node needs."""
        if not (source := decided_by.get(node)) or node.dtype.bits > 16:
            return 0
        own = Counter(arg for inner in walk([node], lambda inner: inner is not source) for arg in inner.args)

        def is_saved(inner: Node) -> bool:
            return inner is not source and (inner is node or own[inner] == uses[inner])

        return sum(_effort(inner) for inner in walk([node], is_saved) if is_saved(inner)) // node.dtype.size

    known = set(stage.nodes)
    for node in walk(stage.values, lambda node: node in known and work(node) < _LEAST_WORK):
        if (source := decided_by.get(node)) and work(node) >= _LEAST_WORK:
            yield node, source, work(node)


def _effort(node: Node) -> int:
    if is_uniform(node):
        return 0
    by_value = node.op in ("floordiv", "mod") and node.args[1].op != "const"
    return _DIVISION * node.args[0].dtype.size if by_value else node.dtype.size * bool(node.args)


def tabulate_functions(stage: Stage, store: Callable[[Tensor], None]) -> Stage:
    looked_up = {}
    for node, source, _ in functions_of_a_byte(stage):
        place = axis("p0", source.extent)
        entry = c.replace(node, {source: c.add(place, source.lo)})
        if entry.roles <= {"constant"}:
            table = indices.table(entry, place, node.dtype)
        else:
            store(table := indices.intermediate("entries", (place,), entry, node.dtype))
        looked_up[node] = c.known_as(make("read", (c.sub(source, source.lo),), table), node)
    return stage.having([c.replace(value, looked_up) for value in stage.values])


def split_tables(stage: Stage, store: Callable[[Tensor], None]) -> Stage:
    """Turns each look-up by value into look-ups of single bytes, which is what the instructions do."""
    planes: dict[Tensor, list[Tensor]] = {}

    def plane(tensor: Tensor, byte: int) -> Tensor:
        place = axis("p0", min(tensor.size, limits.TABLE_ENTRIES))
        value = c.cast(c.floordiv(indices.read(tensor, (place,)), 1 << 8 * byte), U8)
        if tensor.data is not None:
            return indices.table(value, place, U8)
        store(stored := indices.intermediate("plane", (place,), value, U8))
        return stored

    def rule(node: Node) -> Node:
        if node.op != "read" or is_uniform(node) or is_fixed(node) or node.is_float or indices.is_plain_read(node):
            return node
        tensor: Tensor = node.attr
        if tensor not in planes:
            planes[tensor] = [plane(tensor, byte) for byte in range(tensor.dtype.size)]
        index = indices.fold_index(node.args[0], tensor.size, tensor.border)
        found = [make("read", (index,), plane) for plane in planes[tensor]]
        value = found[0] if len(found) == 1 else make("group", tuple(found), U8)
        return indices.with_fill(c.cast(value, tensor.dtype), [(node.args[0], tensor.size)], tensor.border)

    return stage.having(c.rewrite(stage.values, rule))
