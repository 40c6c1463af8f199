"""Tells LLVM which plain loops it may vectorise for HVX, and how wide.

Left alone, it loads and stores parts of vectors, which its back end widens past the end of an array. It also takes
minutes over lanes that HVX lacks. So a loop is vectorised in whole vectors of contiguous elements, or not at all.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from workbench.compiler.algebra.indices import stride_along
from workbench.compiler.emit.scalars import Assignment, Nest, Scalars
from workbench.compiler.emit.text import Function, LoopState, Module, Typed
from workbench.compiler.storage import Address
from workbench.language.graph import Node

_UNMARKED_LOOP = re.compile(r"label %\w+, label %done\d*$", re.MULTILINE)


class HintedModule(Module):
    def __str__(self) -> str:
        """A loop's metadata is numbered by its lanes. LLVM ignores a width over 64, so `optimise` forces that one."""
        text = _UNMARKED_LOOP.sub(r"\g<0>, !llvm.loop !1", super().__str__())
        for lanes in (1, 16, 32, 64, 128):
            hints = [f'!"llvm.loop.vectorize.width", i32 {lanes}', '!"llvm.loop.interleave.count", i32 1']
            hints += ['!"llvm.loop.unroll.disable"'] * (lanes > 1)
            text += f"!{lanes} = distinct !{{!{lanes}, {', '.join(f'!{{{hint}}}' for hint in hints)}}}\n"
        return text


class HintedFunction(Function):
    def __init__(self, module: Module, index_bits: int, vector_bytes: int) -> None:
        super().__init__(module, index_bits)
        self.vector_bytes = vector_bytes
        self.touched: list[tuple[Address, int]] = []  # With the size of an element.

    @contextmanager
    def loop(self, axis: Node, initial: Sequence[Typed] = (), iterations: range | None = None) -> Iterator[LoopState]:
        first = len(self.touched)
        with super().loop(axis, initial, iterations) as state:
            yield state
            lanes = self._lanes(axis, self.touched[first:])
        if lanes:
            self.scopes[-1].lines[-2] += f", !llvm.loop !{lanes}"  # The branch back, before the next block's label.

    def _lanes(self, axis: Node, touched: Sequence[tuple[Address, int]]) -> int:
        moving = [(stride_along(place.offset, axis), size) for place, size in touched if axis in place.offset.axes]
        has_long_lanes = any("i64" in line for line in self.scopes[-1].lines)
        if not moving or has_long_lanes or any(stride != size for stride, size in moving):
            return 0
        lanes = self.vector_bytes // min(size for _, size in moving)
        return lanes if lanes <= axis.extent else 0


class HintedScalars(Scalars):
    f: HintedFunction

    def run(self, nest: Nest | Assignment) -> None:
        if isinstance(nest, Assignment):
            self.f.touched.append((nest.address, nest.bits // 8))
        super().run(nest)

    def _exact(self, node: Node) -> Typed:
        if node.op == "read":
            self.f.touched.append((self.storage.element(node.attr, node.args), node.attr.dtype.size))
        return super()._exact(node)
