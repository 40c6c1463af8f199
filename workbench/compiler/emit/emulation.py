"""Runs another core's vector code on any machine, with each instruction as a function made from its meaning."""

from collections.abc import Callable, Hashable, Sequence

from workbench.compiler.emit.meanings import by_meaning
from workbench.compiler.emit.scalars import Scalars
from workbench.compiler.emit.text import Function, Type, Typed, literal
from workbench.compiler.emit.vectors import Vectors
from workbench.compiler.vector.values import Value
from workbench.instructions.sets import InstructionSet


class EmulatedVectors(Vectors):
    def __init__(self, scalars: Scalars, isa: InstructionSet) -> None:
        super().__init__(scalars, isa)
        self._functions: dict[Hashable, Typed] = {}  # Each one's name and result type.

    def _outlined(self, key: Hashable, args: Sequence[Typed], write: Callable[[Function, list[Typed]], Typed]) -> Typed:
        """Wide generic vectors take LLVM long to compile, so each operation is compiled once."""
        args = [self.f.cast(arg, Type(8, arg.type.size)) if arg.type.lanes else arg for arg in args]
        if key not in self._functions:
            function = Function(self.f.module, self.f.index.bits)
            parameters = [Typed(arg.type, f"%a{k}") for k, arg in enumerate(args)]
            function.write(f"ret {(result := write(function, parameters))}")
            self._functions[key] = Typed(result.type, f"step{len(self._functions)}")
            function.define(f"internal {result.type} @{self._functions[key].name}({', '.join(map(str, parameters))})")
        return self.f.call(self._functions[key].name, self._functions[key].type, *args)

    def _apply(self, value: Value) -> Typed:
        entry, shift = value.attr
        return self._outlined(
            value.attr, self.operands(value), lambda f, args: by_meaning(f, self.isa, entry, shift, args, value.size)
        )

    def _shuffle(self, value: Value) -> Typed:
        bits, lanes = (8, value.attr.places) if value.kind == "permute" else value.attr

        def write(f: Function, args: list[Typed]) -> Typed:
            sources = [f.cast(arg, self.lanes_of(bits, arg.type.size)) for arg in args]
            return f.shuffle(f.concatenate(sources), None, [None if lane < 0 else lane for lane in lanes])

        return self._outlined(value.attr, [self.known[arg] for arg in value.args], write)

    _permute = _shuffle

    def _begun(self, value: Value) -> Typed:
        return self._undefined(value.args[0])

    def _lookup(self, value: Value) -> Typed:
        table, entries = value.attr

        def write(f: Function, args: list[Typed]) -> Typed:
            places, contents = args
            result = Typed(places.type, "undef")
            for lane in range(places.type.lanes):
                place = f.value(Type(8), f"extractelement {places}, i32 {lane}")
                place = f.call("llvm.umin", Type(8), place, literal(Type(8), entries - 1))
                found = f.load(Type(8), f.advance(contents, f.resize(place, 32, False)), 1)
                result = f.value(result.type, f"insertelement {result}, {found}, i32 {lane}")
            return result

        return self._outlined(entries, [self.known[value.args[0]], self.scalars.pointer(table)], write)
