"""A workload's graph, written out again as equations."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, count
from typing import NamedTuple

from workbench.language.graph import Node, Tensor, walk
from workbench.language.workload import Workload

# Each operator with how tightly it binds, as in Python.
_INFIX = {
    "lt": ("<", 1), "le": ("<=", 1), "eq": ("==", 1), "or": ("|", 2), "xor": ("^", 3), "and": ("&", 4),
    "shl": ("<<", 5), "shr": (">>", 5), "add": ("+", 6), "sub": ("-", 6),
    "mul": ("*", 7), "div": ("/", 7), "floordiv": ("//", 7), "mod": ("%", 7),
}  # fmt: skip
_ATOM = 9
_CALLED = {"min": "minimum", "max": "maximum", "round": "saturate", "float": "float32"}
_SHARED_FROM = 32  # Characters past which a value that is used twice gets a name.
_LONGEST = 2000  # Characters of one equation.


class _Term(NamedTuple):
    text: str
    binding: int = _ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def tensor_names(workload: Workload) -> dict[Tensor, str]:
    outputs = workload.outputs
    names = {output: "out" if len(outputs) == 1 else f"out{at}" for at, output in enumerate(outputs)}
    return {tensor: names.get(tensor, tensor.name) for tensor in workload.tensors}


def equations(workload: Workload) -> list[str]:
    """One for each computed tensor, after those of the values that it uses more than once."""
    names = tensor_names(workload)
    return [line for tensor in workload.tensors if tensor.body for line in _equations(tensor, names)]


def _equations(tensor: Tensor, names: dict[Tensor, str]) -> Iterator[str]:
    taken = set(names.values())
    indices, reduced, shared = _fresh("ijklmn", taken), _fresh("pqrstuvw", taken), _fresh("abcdefgh", taken)
    terms = {axis: _Term(next(indices)) for axis in tensor.axes}
    nodes = list(walk([tensor.definition]))
    uses = Counter(arg for node in nodes for arg in node.args)
    for node in nodes:
        if node.op == "axis":
            terms[node] = terms.get(node) or _Term(next(reduced))
            continue
        term = terms[node] = _term(node, terms, names)
        if len(term.text) > _LONGEST:
            term = terms[node] = term._replace(text=f"{term.text[: _LONGEST // 2]} … {term.text[-_LONGEST // 4 :]}")
        if uses[node] > 1 and len(term.text) > _SHARED_FROM:
            terms[node] = _Term(next(shared))
            yield f"{terms[node].text} = {term.text}"
    yield f"{names[tensor]}[{', '.join(terms[axis].text for axis in tensor.axes)}] = {terms[tensor.definition].text}"


def _fresh(letters: str, taken: set[str]) -> Iterator[str]:
    return (name for name in chain(letters, (f"{letters[0]}{at}" for at in count(1))) if name not in taken)


def _term(node: Node, terms: dict[Node, _Term], names: dict[Tensor, str]) -> _Term:
    args = [terms[arg].text for arg in node.args]
    if node.op in _INFIX:
        return _infix(node.op, *(terms[arg] for arg in node.args))
    match node.op:
        case "const":
            return _Term(f"{node.attr:.9g}" if node.is_float else str(node.attr))
        case "read":
            return _Term(f"{names[node.attr]}[{', '.join(args)}]")
        case "reduce":
            ranges = " ".join(f"for {terms[axis].text} in range({axis.extent})" for axis in node.args[1:])
            return _Term(f"{'sum' if node.attr == 'add' else node.attr}({args[0]} {ranges})")
        case "min" if clip := _clip(node):
            return _Term(f"clip({', '.join(terms[part].text for part in clip)})")
        case "cast" | "round":
            args.append(str(node.attr))
        case "requantize":
            args.append(repr(node.attr))
    return _Term(f"{_CALLED.get(node.op, node.op)}({', '.join(args)})")


def _clip(node: Node) -> tuple[Node, ...]:
    """The value and its two constant bounds, if `node` clamps one."""
    if node.op != "min" or node.args[0].op != "max":
        return ()
    parts = (*node.args[0].args, node.args[1])
    return parts if parts[1].op == parts[2].op == "const" else ()


def _infix(op: str, left: _Term, right: _Term) -> _Term:
    neutral = {"add": "0", "sub": "0", "shl": "0", "mul": "1"}.get(op)
    if right.text == neutral:
        return left
    if left.text == neutral and op in ("add", "mul"):
        return right
    sign, binding = _INFIX[op]
    # Shifts, masks and comparisons bracket all that is not an atom: few people remember their order.
    first, second = (binding, binding + 1) if binding >= 6 else (_ATOM, _ATOM)
    after = right.within(second)
    if op == "add" and after.startswith("-") and not {"/", "%"} & set(after):
        sign, after = "-", after[1:].removeprefix("1 * ")
    return _Term(f"{left.within(first)} {sign} {after}", binding)
