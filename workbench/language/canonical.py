"""Constructors that simplify, so that every spelling of an expression becomes the same node.

Integer sums are `linear`, constant shifts and masks are `floordiv` and `mod`, and whatever the ranges decide is gone.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from workbench.language.dtypes import DType
from workbench.language.graph import Node, const, make, walk

Operand = Node | int
Terms = list[tuple[Node, int]]

_COMMUTATIVE = {"mul", "and", "or", "xor", "min", "max", "eq"}
_FOLD: dict[str, Callable[[int, int], int]] = {"and": int.__and__, "or": int.__or__, "xor": int.__xor__}


def node_of(value: Operand) -> Node:
    return value if isinstance(value, Node) else const(value)


def terms_of(node: Node) -> tuple[Terms, int]:
    """An integer as weighted terms and a constant."""
    if node.op == "linear":
        return list(zip(node.args, node.attr[0], strict=True)), node.attr[1]
    return ([], node.attr) if node.op == "const" else ([(node, 1)], 0)


def linear(terms: Iterable[tuple[Node, int]], constant: int = 0) -> Node:
    scales: dict[Node, int] = {}
    for node, scale in terms:
        if node.op == "linear":
            constant += scale * node.attr[1]
            for term, inner in zip(node.args, node.attr[0], strict=True):
                scales[term] = scales.get(term, 0) + scale * inner
        elif node.lo == node.hi:
            constant += scale * node.lo
        else:
            scales[node] = scales.get(node, 0) + scale
    for node, scale in scales.items():
        if node.op == "mod" and scale and not node.roles and node.args[1].op == "const":
            # d * (x // d) + x % d is x, which keeps a fused index contiguous.
            whole = linear([(floordiv(*node.args), scale * node.args[1].attr)])
            if all(scales.get(term) == factor for term, factor in terms_of(whole)[0]) and whole.op != "const":
                return linear([*scales.items(), (node, -scale), (whole, -1), (node.args[0], scale)], constant)
    kept = [node for node, scale in scales.items() if scale]
    if not kept:
        return const(constant)
    if len(kept) > 1:
        kept.sort(key=Node.order)
    elif scales[kept[0]] == 1 and not constant:
        return kept[0]
    return make("linear", tuple(kept), (tuple([scales[node] for node in kept]), constant))


def add(*values: Operand) -> Node:
    return linear([(node_of(value), 1) for value in values])


def sub(a: Operand, b: Operand) -> Node:
    return linear([(node_of(a), 1), (node_of(b), -1)])


def mul(left: Operand, right: Operand) -> Node:
    a, b = node_of(left), node_of(right)
    if a.lo == a.hi or b.lo == b.hi:
        return linear([(b, a.lo) if a.lo == a.hi else (a, b.lo)])
    if a is b and a.roles and absolute(a).dtype.bits < a.dtype.bits:
        return mul(absolute(a), absolute(a))
    for factor, other in ((a, b), (b, a)):
        if factor.op in ("lt", "le", "eq"):
            return where(factor, other, 0)
        if factor.op == "linear" and len(factor.args) == 1 and not factor.attr[1]:
            return linear([(mul(factor.args[0], other), factor.attr[0][0])])
    return _plain("mul", a, b)


def floordiv(a: Node, divisor: Operand) -> Node:
    d = node_of(divisor)
    if d.op == "const" and (d.attr == 1 or not a.roles):
        whole, rest = multiples(a, d.attr)
        if rest.op == "floordiv" and rest.args[1].op == "const":
            return add(whole, floordiv(rest.args[0], rest.args[1].attr * d.attr))
        return add(whole, _plain("floordiv", rest, d))
    return _plain("floordiv", a, d)


def mod(a: Node, divisor: Operand) -> Node:
    d = node_of(divisor)
    if d.op != "const":
        return _plain("mod", a, d)
    rest = a if a.roles else multiples(a, d.attr)[1]
    if rest.lo // d.attr == rest.hi // d.attr:
        return sub(rest, rest.lo // d.attr * d.attr)
    return _plain("mod", rest, d)


def multiples(a: Node, divisor: int) -> tuple[Node, Node]:
    """`a` as `whole * divisor + rest`."""
    terms, constant = terms_of(a)
    whole = linear([(term, scale // divisor) for term, scale in terms if scale % divisor == 0], constant // divisor)
    return whole, linear([(term, scale) for term, scale in terms if scale % divisor], constant % divisor)


def shl(a: Operand, count: Node) -> Node:
    return mul(a, 1 << min(count.lo, 64)) if count.lo == count.hi else _plain("shl", node_of(a), count)


def shr(a: Node, count: Node) -> Node:
    return floordiv(a, 1 << min(count.lo, 63)) if count.lo == count.hi else _plain("shr", a, count)


def bitwise(op: str, left: Operand, right: Operand) -> Node:
    a, b = sorted((node_of(left), node_of(right)), key=lambda node: node.op == "const")
    if b.op == "const":
        if a.op == "const":
            return const(_FOLD[op](a.attr, b.attr))
        if b.attr == (-1 if op == "and" else 0):
            return a
        if op == "and" and b.attr >= 0 and b.attr & (b.attr + 1) == 0:
            return mod(a, b.attr + 1)
    if op == "xor" and (differ := _signs_differ(a, b)):
        return differ
    for high, low in ((a, b), (b, a)) if op != "and" else ():
        if high.op == "linear" and low.lo >= 0 and multiples(high, 1 << low.hi.bit_length())[1] is const(0):
            return add(high, low)  # Fields of bits that do not overlap.
    return _plain(op, a, b)


def _signs_differ(a: Node, b: Node) -> Node | None:
    """One test for two of the form `x < 0`."""
    if all(test.op == "lt" and test.args[1] is const(0) for test in (a, b)):
        return less(bitwise("xor", a.args[0], b.args[0]), 0)
    return None


def minimum(left: Operand, right: Operand) -> Node:
    a, b = sorted((node_of(left), node_of(right)), key=lambda node: node.op == "const")
    if a is b or a.hi <= b.lo or b.hi <= a.lo:
        return a if a.hi <= b.lo else b
    if b.op == "const" and a.op == "min" and a.args[1].op == "const":
        return minimum(a.args[0], b)
    return _plain("min", a, b)


def maximum(left: Operand, right: Operand) -> Node:
    a, b = sorted((node_of(left), node_of(right)), key=lambda node: node.op == "const")
    if a is b or a.lo >= b.hi or b.lo >= a.hi:
        return a if a.lo >= b.hi else b
    if b.op == "const" and a.op in ("min", "max") and a.args[1].op == "const":
        inner = maximum(a.args[0], b)  # A clamp always has its minimum outermost.
        return minimum(inner, a.args[1]) if a.op == "min" else inner
    return _plain("max", a, b)


def clip(a: Node, lo: int, hi: int) -> Node:
    return minimum(maximum(a, lo), hi)


def is_power_of_two(node: Node) -> bool:
    return node.op == "const" and node.attr > 0 and node.attr.bit_count() == 1


def is_shift(node: Node) -> bool:
    return node.op == "floordiv" and is_power_of_two(node.args[1])


def without_clamps(node: Node) -> Node:
    while node.op in ("min", "max") and node.args[1].op == "const":
        node = node.args[0]
    return node


def less(a: Operand, b: Operand) -> Node:
    return _plain("lt", node_of(a), node_of(b))


def where(test: Node, if_true: Operand, if_false: Operand) -> Node:
    a, b = node_of(if_true), node_of(if_false)
    if a is b or test.lo > 0 or test.hi < 0:
        return a
    if test.lo == test.hi:
        return b
    if test.op == "xor" and test.args[1] is const(1) and test.lo == 0 and test.hi == 1:
        return where(test.args[0], b, a)
    if test.op == "le" and not test.args[0].is_float:
        return where(less(test.args[1], test.args[0]), b, a)
    if test.op == "lt" and not a.is_float and {a, b} == set(test.args):
        return minimum(a, b) if a is test.args[0] else maximum(a, b)
    return _plain("where", test, a, b)


def absolute(a: Node) -> Node:
    return a if a.lo >= 0 else mul(a, -1) if a.hi <= 0 else _plain("abs", a)


def cast(a: Node, dtype: DType) -> Node:
    if a.fits(dtype):
        return a
    if a.op == "const":
        return const(dtype.wrap(a.attr))
    if a.op == "cast" and a.attr.bits >= dtype.bits:
        return cast(a.args[0], dtype)
    return make("cast", (a,), dtype)


def _plain(op: str, *args: Node, attr: Any = None) -> Node:
    if op in _COMMUTATIVE:
        args = tuple(sorted(args, key=lambda node: (node.op == "const", node.order())))
    node = make(op, args, attr)
    return const(node.lo) if node.lo == node.hi and not node.is_float else node


def _read(node: Node, indices: Sequence[Node]) -> Node:
    tensor = node.attr
    if tensor.data is not None and all(index.op == "const" for index in indices):
        return const(tensor.data[tuple(index.attr for index in indices)].item())
    return _plain("read", *indices, attr=tensor)


_INTEGER_RULES: dict[str, Callable[..., Node]] = {
    "add": add, "sub": sub, "mul": mul, "floordiv": floordiv, "mod": mod, "shl": shl, "shr": shr,
    "min": minimum, "max": maximum, "abs": absolute,
}  # fmt: skip


def rebuild(node: Node, args: Sequence[Node]) -> Node:
    """The simplest form of `node`'s operation on `args`."""
    op = node.op
    if op in _INTEGER_RULES and not node.is_float:
        return _INTEGER_RULES[op](*args)
    match op:
        case "linear":
            return linear(zip(args, node.attr[0], strict=True), node.attr[1])
        case "read":
            return _read(node, args)
        case "and" | "or" | "xor":
            return bitwise(op, *args)
        case "eq" if differ := _signs_differ(*args):
            return bitwise("xor", differ, 1)
        case "where":
            return where(*args)
        case "cast":
            return cast(args[0], node.attr)
        case "popcount" if args[0].op == "const":
            return const(args[0].attr.bit_count())
        case "reduce":
            return reduction(node.attr, args[0], args[1:])
        case "hold" if not node.attr:
            return hold(args[0])
        case "group" | "dot" | "pieces" | "opaque":
            return make(op, tuple(args), node.attr)
    return _plain(op, *args, attr=node.attr)


def combine(op: str, values: Sequence[Node]) -> Node:
    """`values` joined by "add", "min" or "max", from the left."""
    if op == "add" and not values[0].is_float:
        return add(*values)
    total = values[0]
    for value in values[1:]:
        total = make(op, (total, value)) if total.is_float else _INTEGER_RULES[op](total, value)
    return total


def reduction(op: str, body: Node, axes: Iterable[Node]) -> Node:
    kept = tuple(axis for axis in axes if axis.op == "axis" and axis.extent > 1)
    return _plain("reduce", body, *kept, attr=op) if kept else body


def rewrite(roots: Sequence[Node], rule: Callable[[Node], Node]) -> list[Node]:
    """`roots` with `rule` applied to every node, after its arguments."""
    done: dict[Node, Node] = {}
    for node in walk(roots):
        args = tuple([done[arg] for arg in node.args])
        done[node] = rule(node if args == node.args else rebuild(node, args))
    return [done[root] for root in roots]


def substitute_all(roots: Sequence[Node], values: Mapping[Node, Node]) -> list[Node]:
    """`roots` with axes replaced by `values`."""
    done = dict(values)
    replaced = frozenset(values)

    def is_open(node: Node) -> bool:
        """Whether its arguments get the same values, as no axis that it binds is among them."""
        return not node.axes.isdisjoint(replaced) and replaced.isdisjoint(_bound_axes(node))

    for node in walk(roots, is_open):
        if node.axes.isdisjoint(replaced):
            done[node] = node
        elif not replaced.isdisjoint(bound := _bound_axes(node)):
            body = substitute(node.args[0], {axis: value for axis, value in values.items() if axis not in bound})
            done[node] = rebuild(
                node, [body, *(bound if node.op == "reduce" else substitute_all(node.args[1:], values))]
            )
        elif node not in done:
            done[node] = rebuild(node, [done[arg] for arg in node.args])
    return [done[root] for root in roots]


def _bound_axes(node: Node) -> Sequence[Node]:
    return node.args[1:] if node.op == "reduce" else [node.attr.axis] if node.op == "at" else ()


def substitute(root: Node, values: Mapping[Node, Node]) -> Node:
    return root if root.axes.isdisjoint(values) else substitute_all([root], values)[0]


def replace(root: Node, nodes: Mapping[Node, Node]) -> Node:
    """`root` with whole subexpressions replaced."""
    done = dict(nodes)
    for node in walk([root], lambda node: node not in nodes):
        if node not in done:
            args = tuple(done[arg] for arg in node.args)
            done[node] = node if args == node.args else rebuild(node, args)
    return done[root]


def hold(node: Node) -> Node:
    """`node`, shielded from being merged into the expression round it."""
    return make("hold", (node,)) if node.op in ("linear", "min", "max", "floordiv", "mul") else node


def known_as(value: Node, original: Node) -> Node:
    """`value`, which equals `original`, with any tighter range that was proved for that."""
    tight = value.is_float or (original.lo <= value.lo and value.hi <= original.hi)
    return value if tight else make("hold", (value,), (original.lo, original.hi))


def use_counts(roots: Sequence[Node]) -> Counter[Node]:
    return Counter([*roots, *(arg for node in walk(roots) for arg in node.args)])


def simplify(root: Node) -> Node:
    """The canonical form of an expression as the user wrote it."""
    uses = use_counts([root])
    done: dict[Node, Node] = {}
    open_sums: dict[Node, Terms] = {}  # A long sum is sorted once, and not again for each term.

    def closed(node: Node) -> Node:
        if node not in done:
            done[node] = linear(open_sums.pop(node))
        return done[node]

    for node in walk([root]):
        if node.op in ("add", "sub") and not node.is_float:
            a, b = node.args
            terms = open_sums.pop(a) if a in open_sums and uses[a] == 1 else [(closed(a), 1)]
            terms.append((closed(b), 1 if node.op == "add" else -1))
            open_sums[node] = terms
        else:
            done[node] = rebuild(node, [closed(arg) for arg in node.args])
    return closed(root)
