"""Loop nests and expressions as text for people."""

from collections.abc import Iterator

from workbench.compiler.emit.scalars import Assignment, Nest
from workbench.compiler.storage import Address
from workbench.language import canonical as c
from workbench.language.graph import Node

_INFIX = {
    "add": "+", "sub": "-", "mul": "*", "div": "/", "floordiv": "//", "mod": "%", "shl": "<<", "shr": ">>",
    "and": "&", "or": "|", "xor": "^", "lt": "<", "le": "<=", "eq": "==",
}  # fmt: skip


def formula(node: Node, depth: int = 3) -> str:
    """`node` as a user would write it, down to `depth` operations."""
    if node.op in ("const", "axis"):
        return str(node.attr if node.op == "const" else node.attr[0])
    if node.op in ("hold", "at"):  # These only say where a value is computed.
        return formula(node.args[0], depth)
    if node.op == "read":
        return f"{node.attr.name}[{', '.join(formula(index, 2) for index in node.args)}]"
    if not depth:
        return "..."
    parts = [formula(arg, depth - 1) for arg in node.args[:6]]
    if node.op == "linear":
        scaled = [part if scale == 1 else f"{scale}*{part}" for part, scale in zip(parts, node.attr[0], strict=False)]
        ending = ["..."] if len(node.args) > len(parts) else [str(node.attr[1])] if node.attr[1] else []
        return f"({' + '.join(scaled + ending).replace('+ -', '- ')})"
    return f"({f' {_INFIX[node.op]} '.join(parts)})" if node.op in _INFIX else f"{node.op}({', '.join(parts)})"


def place(address: Address) -> str:
    offset = formula(address.offset)
    return f"{address.buffer}[{offset[1:-1] if c.terms_of(address.offset)[0] and offset[0] == '(' else offset}]"


def loop_header(axis: Node) -> str:
    return f"for {axis.attr[0]} in range({f'{axis.lo}, ' if axis.lo else ''}{axis.hi + 1}):"


def describe_plain(nest: Nest | Assignment, indent: str = "") -> Iterator[str]:
    if isinstance(nest, Assignment):
        yield f"{indent}{place(nest.address)} = {formula(nest.value)}"
        return
    if nest.axis:
        yield indent + loop_header(nest.axis)
    for part in nest.body:
        yield from describe_plain(part, indent + ("    " if nest.axis else ""))
