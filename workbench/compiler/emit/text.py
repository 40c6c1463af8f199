"""A function under construction: typed values, nested loops, and hoisting out of them."""

import hashlib
import re
import struct
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from typing import NamedTuple

from workbench.language.graph import Node


class Type(NamedTuple):
    bits: int
    lanes: int = 0  # 0 for a scalar.
    is_float: bool = False

    @cache  # noqa: B019 - there are few types.
    def __str__(self) -> str:
        floating = "double" if self.bits == 64 else "float"
        element = "ptr" if not self.bits else floating if self.is_float else f"i{self.bits}"
        return f"<{self.lanes} x {element}>" if self.lanes else element

    @property
    def size(self) -> int:
        return self.bits * max(self.lanes, 1) // 8

    def resized(self, bits: int) -> Type:
        return Type(bits, self.lanes)


POINTER, INT32 = Type(0), Type(32)


class Typed(NamedTuple):
    type: Type
    name: str

    def __str__(self) -> str:
        return f"{self.type} {self.name}"


def literal(kind: Type, value: int | float) -> Typed:
    if kind.is_float:
        text = "0x" + struct.pack(">d", value).hex()
    else:
        half = 1 << (kind.bits - 1)
        text = str((int(value) + half) % (2 * half) - half)
    return Typed(kind, f"splat ({kind._replace(lanes=0)} {text})" if kind.lanes else text)


def vector_literal(bits: int, values: Iterable[int | None]) -> Typed:
    lanes = [f"i{bits} {'undef' if value is None else value}" for value in values]
    return Typed(Type(bits, len(lanes)), f"<{', '.join(lanes)}>")


@dataclass
class Module:
    """What stands beside the functions: declarations, constants and helpers, each written once."""

    attributes: str
    items: dict[str, str] = field(default_factory=dict)

    def constant(self, data: bytes, alignment: int) -> Typed:
        name, escaped = f"@table{hashlib.sha256(data).hexdigest()[:16]}", "\\" + data.hex("\\")
        self.items[name] = f'{name} = private unnamed_addr constant [{len(data)} x i8] c"{escaped}", align {alignment}'
        return Typed(POINTER, name)

    def __str__(self) -> str:
        return "\n".join([*self.items.values(), f"attributes #0 = {{ {self.attributes} }}", ""])


@dataclass
class Scope:
    axis: Node | None
    label: str  # Of the block that ends the scope so far.
    counter: Typed | None = None
    lines: list[str] = field(default_factory=list)
    known: dict[Hashable, Typed] = field(default_factory=dict)


@dataclass
class LoopState:
    """Values carried between iterations. The body reads `current` and sets `following`."""

    current: list[Typed]
    following: list[Typed] = field(default_factory=list)


class Function:
    def __init__(self, module: Module, index_bits: int, counts_down: bool = False) -> None:
        """With `counts_down`, a loop ends on a second counter, whose step also sets the flags."""
        self.module, self.index, self.counts_down = module, Type(index_bits), counts_down
        self.scopes = [Scope(None, "entry")]
        self._names = count()
        self._stack: list[str] = []

    def define(self, signature: str) -> None:
        body = "\n".join(line if line.endswith(":") else "  " + line for line in self._stack + self.scopes[0].lines)
        self.module.items[signature] = f"define {signature} #0 {{\nentry:\n{body}\n}}"

    def fresh(self, prefix: str = "%v") -> str:
        return f"{prefix}{next(self._names)}"

    def write(self, line: str) -> None:
        self.scopes[-1].lines.append(line)

    def begin_block(self, label: str) -> None:
        self.write(f"{label}:")
        self.scopes[-1].label = label

    def value(self, kind: Type, operation: str) -> Typed:
        name = self.fresh()
        self.write(f"{name} = {operation}")
        return Typed(kind, name)

    def binary(self, operation: str, a: Typed, b: Typed | int) -> Typed:
        return self.value(a.type, f"{operation} {a}, {(literal(a.type, b) if isinstance(b, int) else b).name}")

    def compare(self, predicate: str, a: Typed, b: Typed | int) -> Typed:
        return self.binary(predicate, a, b)._replace(type=a.type.resized(1))

    def select(self, test: Typed, a: Typed, b: Typed) -> Typed:
        return self.value(a.type, f"select {test}, {a}, {b}")

    def convert(self, operation: str, value: Typed, kind: Type) -> Typed:
        return value if value.type == kind else self.value(kind, f"{operation} {value} to {kind}")

    def cast(self, value: Typed, kind: Type) -> Typed:
        return Typed(kind, "undef") if value.name == "undef" else self.convert("bitcast", value, kind)

    def concatenate(self, parts: Sequence[Typed]) -> Typed:
        """The parts end to end, with undefined ones after them up to a power of two."""
        while len(parts) > 1:
            pairs = zip(parts[::2], [*parts[1::2], None], strict=False)
            parts = [self.shuffle(a, b, range(2 * a.type.lanes)) for a, b in pairs]
        return parts[0]

    def resize(self, value: Typed, bits: int, signed: bool) -> Typed:
        operation = "trunc" if bits < value.type.bits else "sext" if signed else "zext"
        return self.convert(operation, value, value.type.resized(bits))

    def shuffle(self, a: Typed, b: Typed | None, lanes: Sequence[int | None]) -> Typed:
        second = b or Typed(a.type, "undef")
        return self.value(
            a.type._replace(lanes=len(lanes)), f"shufflevector {a}, {second}, {vector_literal(32, lanes)}"
        )

    def call(self, name: str, result: Type | None, *args: Typed) -> Typed:
        """LLVM declares an intrinsic by itself, and refuses one that it does not know."""
        kind = result or "void"
        text = f"call {kind} @{name}({', '.join(map(str, args))})"
        if result is None:
            self.write(text)
            return Typed(POINTER, "undef")
        return self.value(result, text)

    def advance(self, pointer: Typed, offset: Typed | int) -> Typed:
        step = literal(self.index, offset) if isinstance(offset, int) else offset
        return pointer if step.name == "0" else self.value(POINTER, f"getelementptr i8, {pointer}, {step}")

    def load(self, kind: Type, pointer: Typed, alignment: int, atomic: bool = False, volatile: bool = False) -> Typed:
        source = f"atomic {kind}, {pointer} monotonic" if atomic else f"{'volatile ' * volatile}{kind}, {pointer}"
        return self.value(kind, f"load {source}, align {alignment}")

    def store(self, value: Typed, pointer: Typed, alignment: int) -> None:
        self.write(f"store {value}, {pointer}, align {alignment}")

    def allocate(self, size: int, alignment: int) -> Typed:
        self._stack.append(f"{(name := self.fresh('%stack'))} = alloca [{size} x i8], align {alignment}")
        return Typed(POINTER, name)

    def counter(self, axis: Node) -> Typed:
        return next(scope.counter for scope in reversed(self.scopes) if scope.axis is axis and scope.counter)

    def depth(self, axes: Set[Node]) -> int:
        """The outermost scope in which `axes` all have values."""
        for depth in range(len(self.scopes) - 1, 0, -1):
            if self.scopes[depth].axis in axes:
                return depth
        return 0

    def hoisted(self, key: Hashable, axes: Set[Node], emit: Callable[[], Typed]) -> Typed:
        """The value that `emit` makes, made once, outside every loop that it does not depend on."""
        depth = self.depth(axes)
        known = self.scopes[depth].known
        if key not in known:
            everything, self.scopes = self.scopes, self.scopes[: depth + 1]
            known[key] = emit()
            self.scopes = everything
        return known[key]

    @contextmanager
    def side_by_side(self) -> Iterator[None]:
        """Interleaves the independent chains of arithmetic written inside, so that an in-order core can pack them."""
        lines, start = self.scopes[-1].lines, len(self.scopes[-1].lines)
        yield
        if all(" = " in line for line in lines[start:]):
            level: dict[str, int] = {}
            for line in lines[start:]:
                name, *used = re.findall(r"%\w+", line)
                level[name] = 1 + max((level.get(other, 0) for other in used), default=0)
            lines[start:] = sorted(lines[start:], key=lambda line: level[line.split()[0]])

    def forget(self) -> None:
        """Drops hoisted values, so that none stays in a register from one stage to the next."""
        self.scopes[0].known.clear()

    @contextmanager
    def loop(self, axis: Node, initial: Sequence[Typed] = (), iterations: range | None = None) -> Iterator[LoopState]:
        iterations = iterations or range(axis.lo, axis.hi + 1)
        head, done = self.fresh("loop"), self.fresh("done")
        counter = Typed(self.index, self.fresh("%i"))
        state = LoopState([Typed(value.type, self.fresh("%carried")) for value in initial])
        self.scopes.append(Scope(axis, head, counter))
        yield state
        step = self.binary("add nsw", counter, 1)
        flows = [(counter, literal(self.index, iterations.start), step)]
        if self.counts_down:
            left = Typed(self.index, self.fresh("%left"))
            flows.append((left, literal(self.index, len(iterations)), self.binary("sub", left, 1)))
        more = self.compare("icmp ne", flows[-1][2], 0 if self.counts_down else iterations.stop)
        flows += zip(state.current, initial, state.following, strict=True)
        body = self.scopes.pop()
        outer = self.scopes[-1]
        outer.lines += [f"br label %{head}", f"{head}:"]
        for phi, first, following in flows:
            self.write(f"{phi.name} = phi {phi.type} [{first.name}, %{outer.label}], [{following.name}, %{body.label}]")
        outer.lines += body.lines
        self.write(f"br {more}, label %{head}, label %{done}")
        self.begin_block(done)
