"""The values of a register tile: a stage's values for several rows, in one graph."""

from collections.abc import Sequence

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.lanes import is_fixed, lane_axis
from workbench.compiler.algebra.sharing import share_groups, share_pairs
from workbench.compiler.algebra.stage import Stage
from workbench.errors import ScheduleError
from workbench.instructions.shapes import is_matrix
from workbench.language import canonical as c
from workbench.language.dtypes import I32, I64
from workbench.language.graph import Node, axis, make


def tile_values(
    stage: Stage, planes: Sequence[tuple[Node, ...]], rows: Sequence[Node], share: bool
) -> list[list[Node]]:
    """For each row of each plane, the stage's values there, with every border spelled out but the vector axis's."""
    values = []
    for plane in planes:
        here = stage.having(c.substitute_all(stage.values, dict(zip(stage.outer, plane, strict=False))))
        if stage.outer and any(_is_matrix_dot(node) for node in here.nodes):
            values += _in_pairs(here, rows)
        else:
            values += [v for row in rows for v in c.substitute_all(here.values, dict.fromkeys(stage.outer[-1:], row))]
    values = c.rewrite(share_groups(share_pairs(values)) if share else values, _resolve_border)
    return [values[start : start + len(stage.values)] for start in range(0, len(values), len(stage.values))]


def _resolve_border(node: Node) -> Node:
    if node.op != "read":  # A row of a constant border leaves an `at` that indices alone decide.
        return indices.inline_at(node) if node.op == "at" and not node.roles else node
    lane = lane_axis(node)
    return indices.resolve_border(node, keep=[lane] if lane and not is_fixed(node) else [])


def _is_matrix_dot(node: Node) -> bool:
    return node.op == "dot" and is_matrix(node.attr[0].entry)


def _in_pairs(stage: Stage, rows: Sequence[Node]) -> list[Node]:
    """A matrix multiply sums two rows at once, into the two halves of 64-bit lanes."""
    y, partner = stage.outer[-1], axis("partner", stage.height)
    paired: dict[Node, Node] = {}  # Each sum of nothing but matrix products, for both rows.

    def rule(node: Node) -> Node:
        if _is_matrix_dot(node):
            shared, own = node.args
            if y in shared.axes:
                raise ScheduleError("dot=8 needs one factor to be the same for every row.")
            paired[node] = make("dot", (shared, own, c.substitute(own, {y: partner})), (node.attr[0], I64.lo, I64.hi))
        elif node.op == "reduce" and node.attr == "add" and node.args[0] in paired and node.fits(I32):
            paired[node] = c.reduction("add", paired[node.args[0]], node.args[1:])
        elif node.op == "linear":
            pure = [term for term, scale in c.terms_of(node)[0] if term in paired and scale == 1]
            if len(pure) > 1 and (total := c.add(*pure)).fits(I32):
                whole = c.hold(total)
                paired[whole] = c.add(*(paired[term] for term in pure))
                return c.add(whole, c.sub(node, total))
        return node

    template = c.rewrite(stage.values, rule)
    wholes = {node: c.cast(pair, I64) for node, pair in paired.items()}
    values = []
    for k, row in enumerate(rows):
        first = k - k % 2
        halves = {n: c.known_as(c.cast(c.floordiv(p, 1 << 32 * (k % 2)), I32), n) for n, p in wholes.items()}
        place = {y: rows[first], partner: rows[min(first + 1, len(rows) - 1)]}
        halves = dict(
            zip(c.substitute_all([*halves], {y: row}), c.substitute_all([*halves.values()], place), strict=True)
        )
        values += [c.replace(value, halves) for value in c.substitute_all(template, {y: row})]
    return values
