"""What can be read off the placed program before LLVM sees it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from math import prod

from workbench.compiler.code import Access, Estimate, Loop
from workbench.compiler.describe import formula, loop_header, place
from workbench.compiler.ordering.cores import is_free
from workbench.compiler.ordering.program import Body, address_of
from workbench.compiler.ordering.reuse import pressure
from workbench.compiler.vector.values import Value
from workbench.instructions.sets import InstructionSet
from workbench.language import canonical as c
from workbench.language.graph import Node, axis, walk

_SLOTS = 4  # Instructions that a core can start at once.


def _uses(value: Value, isa: InstructionSet) -> Mapping[str, float]:
    match value.kind:
        case "apply":
            return {**value.attr[0].uses, "slot": 1}
        case "permute":
            return {**value.attr.uses, "slot": 1}
        case "shuffle" if not is_free(value, isa):
            count = max(1, len(value.args) - 1)
            return {"pipe": count, "permute": count, "slot": count}
        case "load" | "packed" | "store":
            count = max(1, value.size // isa.vector_bytes)
            resource = "store" if value.kind == "store" else "load"
            return (
                {"slot": 1} if value.is_scalar else {resource: count, "slot": count, "pipe": 0.5 * isa.aligned_memory}
            )
        case "lookup":
            return dict.fromkeys(("pipe", "permute", "slot"), value.attr[1] / 32)
        case "scalarise":
            return {"slot": 12 * value.attr.lane.extent}
        case "splat" | "scalar" | "ramp":
            return {"slot": 1, "pipe": value.kind != "scalar"}
    return {}


def _cycles(body: Body, isa: InstructionSet) -> float:
    used: Counter[str] = Counter({"slot": 2})
    for value in body.values:
        used.update(_uses(value, isa))
    return max(amount / isa.capacity.get(resource, _SLOTS) for resource, amount in used.items())


def _scalar_loops(body: Body) -> list[Node]:
    """The reductions that scalar code runs, as no vector loop has taken them."""
    scalars = (value.node for value in body.values if value.kind == "scalar")
    return [node for node in walk(scalars, lambda node: node.op != "reduce") if node.op == "reduce"]


def _steps(node: Node) -> int:
    inner = (_steps(each) if each.op == "reduce" else 1 for each in walk(node.args, lambda each: each.op != "reduce"))
    return prod(index.extent for index in node.args[1:]) * sum(inner)


def estimate(stages: Sequence[Body], isa: InstructionSet) -> Estimate:
    costs = {
        body: times * ((body.cycles or _cycles(body, isa)) + sum(map(_steps, _scalar_loops(body))) / _SLOTS)
        for stage in stages
        for body, times in stage.loops()
    }
    hottest = max(costs, key=costs.__getitem__)
    registers = pressure(hottest.values, hottest.carried, isa)
    return Estimate(sum(costs.values()), registers, isa.registers - registers)


def _mnemonic(value: Value) -> str | None:
    return value.attr[0].mnemonic if value.kind == "apply" else value.attr.mnemonic if value.kind == "permute" else None


def instructions(stages: Sequence[Body]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for body, times in (loop for stage in stages for loop in stage.loops()):
        for value in body.values:
            if name := _mnemonic(value):
                counts[name] += times
    return dict(counts.most_common())


def fallbacks(stages: Sequence[Body]) -> tuple[str, ...]:
    bodies = [body for stage in stages for body, _ in stage.loops()]
    reasons = [value.attr.reason for body in bodies for value in body.values if value.kind == "scalarise"]
    for node in (node for body in bodies for node in _scalar_loops(body)):
        reasons.append(f"{formula(node, 2)} runs in scalar code, because it does not vary along the vector axis.")
    return tuple(dict.fromkeys(reasons))


def accesses(body: Body, narrowed: Mapping[Node, Node]) -> Iterator[Loop | Access]:
    for statement in body.statements:
        if isinstance(statement, Body):
            assert statement.axis
            own = axis(statement.axis.attr[0], len(statement.iterations), statement.iterations.start)
            yield Loop(
                own,
                tuple(accesses(statement, narrowed if own is statement.axis else {**narrowed, statement.axis: own})),
            )
        elif statement.kind in ("load", "packed", "store", "prefetch"):
            address = address_of(statement)
            kind, shape = (
                ("load", [statement.size]) if statement.kind == "packed" else (statement.kind, statement.attr[1:])
            )
            yield Access(
                kind, address.buffer, c.substitute(address.offset, narrowed), *shape[: 3 if kind == "prefetch" else 1]
            )


def loop_nest(body: Body, indent: str = "") -> Iterator[str]:
    """The loops, with a count of what each stretch between them does."""
    stretch: list[Value] = []
    for statement in [*body.statements, None]:
        if isinstance(statement, Value):
            stretch.append(statement)
            continue
        yield from (indent + line for line in _summary(stretch))
        stretch = []
        if statement and statement.axis:
            header = loop_header(axis(statement.axis.attr[0], len(statement.iterations), statement.iterations.start))
            yield indent + header + (f"  # carries {len(statement.carried)} registers" if statement.carried else "")
            yield from loop_nest(statement, indent + "    ")


def _summary(stretch: Sequence[Value]) -> Iterator[str]:
    def counted(names: list[str]) -> str:
        return ", ".join(f"{count} {name}" for name, count in Counter(names).items())

    for value in stretch:
        if value.kind == "prefetch":
            yield f"prefetch {value.attr[1] * value.attr[2]} bytes of {value.attr[0]}"
    if loads := [f"from {address_of(value).buffer}" for value in stretch if value.kind in ("load", "packed")]:
        yield f"load {counted(loads)}"
    work = [_mnemonic(v) or v.kind for v in stretch if _mnemonic(v) or v.kind in ("shuffle", "lookup", "scalarise")]
    if work:
        yield counted(work)
    if stores := [value for value in stretch if value.kind == "store"]:
        yield f"store {len(stores)} from {place(address_of(stores[0]))}"
