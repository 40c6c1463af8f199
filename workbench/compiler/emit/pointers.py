"""Loops that step their own pointers. LLVM would share too few, and add offsets to them at each access."""

from collections import defaultdict
from collections.abc import Sequence

from workbench.compiler.emit.scalars import Scalars
from workbench.compiler.emit.text import Typed
from workbench.compiler.emit.vectors import Vectors
from workbench.compiler.ordering.program import Body
from workbench.compiler.ordering.streams import Stream, streams
from workbench.compiler.storage import Address
from workbench.compiler.vector.values import Value
from workbench.instructions.sets import InstructionSet
from workbench.language.canonical import substitute
from workbench.language.graph import const


class SteppingVectors(Vectors):
    def __init__(self, scalars: Scalars, isa: InstructionSet) -> None:
        super().__init__(scalars, isa)
        self._pointers: dict[Value, tuple[Typed, int]] = {}  # For each access of the body being written.
        self._streams: dict[Body, list[Stream]] = {}

    def _of(self, body: Body, stepped: bool) -> list[Stream]:
        if body not in self._streams:
            self._streams[body] = streams(body.values, body.axis, self.isa)
        return [stream for stream in self._streams[body] if bool(stream.step) == stepped]

    def first_pointers(self, body: Body) -> list[Typed]:
        assert body.axis
        start = {body.axis: const(body.iterations.start)}
        addresses = (stream.address for stream in self._of(body, stepped=True))
        with self.f.side_by_side():
            return [self.scalars.pointer(Address(each.buffer, substitute(each.offset, start))) for each in addresses]

    def statements(self, body: Body, pointers: Sequence[Typed] = ()) -> list[Typed]:
        stepped = list(zip(self._of(body, stepped=True), pointers, strict=True))
        with self.f.side_by_side():
            based = [*stepped, *((stream, self.anchor(stream)) for stream in self._of(body, stepped=False))]
        own = {value: (pointer, offset) for stream, pointer in based for value, offset in stream.offsets.items()}
        advanced = {}
        moves = defaultdict(list)
        inside = set(body.values)  # The timetable's choice may have been hoisted out of the loop since.
        for stream, pointer in stepped:
            last = next(reversed(stream.offsets))
            moves[after if (after := body.steps.get(last, last)) in inside else last].append((pointer, stream.step))
        for statement in body.statements:
            self._pointers = own
            self.statement(statement)
            for pointer, step in moves.get(statement, ()) if isinstance(statement, Value) else ():
                advanced[pointer] = self.f.advance(pointer, step)
        return [advanced[pointer] for pointer in pointers]

    def anchor(self, stream: Stream) -> Typed:
        """The pointer of a stream that does not step."""
        return self.scalars.pointer(stream.address)

    def pointer(self, access: Value) -> Typed:
        return self.f.advance(*self._pointers[access])
