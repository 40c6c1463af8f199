"""Values that every lane shares. Neighbours in memory are loaded together, and then picked apart."""

import struct
from collections import defaultdict
from collections.abc import Iterable, Sequence

from workbench.compiler.algebra import indices
from workbench.compiler.algebra.lanes import is_fixed, is_uniform
from workbench.compiler.storage import Address
from workbench.compiler.vector.context import Context
from workbench.compiler.vector.values import Value
from workbench.language.dtypes import DType
from workbench.language.graph import Node, make, walk
from workbench.language.oracle import evaluate


class Uniforms:
    def __init__(self, context: Context, roots: Iterable[Node]) -> None:
        self.context = context
        self.values, self.isa, self.storage, self.packer = context.values, context.isa, context.storage, context.packer
        self.chunk = min(self.isa.scalar_chunk, 8) if context.choices.split_loads else self.isa.scalar_chunk
        self.read: dict[Address, set[int]] = defaultdict(set)  # The tile's bytes, by what they are near.
        for node in walk(roots):
            if node.op in ("read", "group") and is_uniform(node) and (word := self._word(node)):
                near, offset, size = word
                self.read[near].update(range(offset, offset + size))

    def _word(self, node: Node) -> tuple[Address, int, int] | None:
        """A place, an offset from it and a size, if `node` is just the bytes that lie there."""
        members = node.args if node.op == "group" else (node,)
        first, start = members[0], indices.word_start(node)
        if start is None or (node is not first and start.hi + len(members) > self.storage.readable(first.attr)):
            return None
        return *self.storage.element(first.attr, first.args).split(), len(members) * first.attr.dtype.size

    def _chunk(self, near: Address, offset: int, size: int, largest: int) -> tuple[int, int]:
        """The start and size of the load that serves this word and its neighbours."""
        read = self.read[near]
        start = offset
        while start - 1 in read:
            start -= 1
        while True:
            length = max(largest, size)
            while length > 1 and not all(start + k in read for k in range(length)):
                length //= 2
            if offset < start + length:
                fits = offset + size <= start + length and (offset - start) % size == 0
                return (start, length) if fits else (offset, size)
            start += length

    def _load(self, address: Address, count: int, size: int, is_scalar: bool) -> Value:
        unit = min(address.alignment, count) if self.isa.aligned_memory else 1
        return self.values.make(
            "load", size, attr=(address.buffer, count, unit), place=address.offset, is_scalar=is_scalar
        )

    def scalar(self, node: Node, bits: int) -> Value:
        size = bits // 8
        if node.roles and is_fixed(node) and node.op != "const":
            family, offset = self.packer.scalar(node, bits)
            if self.isa.scalar_chunk != 2 * size or self.isa.multiplies_by_lane:
                return self.values.make(
                    "packed", size, attr=(family, offset, None), place=family.record(), is_scalar=True
                )
            both = self.values.make(
                "packed", 2 * size, attr=(family, offset & -2 * size, None), place=family.record(), is_scalar=True
            )
            return self.values.part(both, offset // size % 2)
        word = self._word(node)
        if not word or word[2] != size:
            return self.values.make("scalar", size, place=node, is_scalar=True)
        near, offset, _ = word
        start, length = self._chunk(near, offset, size, 2 * size if self.isa.scalar_chunk == 2 * size else size)
        if length == size or (near + start).alignment < length:
            return self._load(near + offset, size, size, is_scalar=True)
        return self.values.part(self._load(near + start, length, length, is_scalar=True), (offset - start) // size)

    def splat(self, nodes: Sequence[Node], bits: int) -> Value:
        """A vector that holds `nodes` over and over."""
        if len(nodes) == 1 and all(part.op == "const" for part in (nodes[0].args if nodes[0].op == "group" else nodes)):
            return constant(self.context, nodes[0], bits)
        picks = [self._lane(node, bits) for node in nodes]
        if len(nodes) == 1 and picks[0][0].kind == "splat":
            return picks[0][0]
        return self.values.shuffle(picks * (self.isa.lanes(bits) // len(picks)), bits)

    def _lane(self, node: Node, bits: int) -> tuple[Value, int]:
        """A vector with `node` in one of its lanes."""
        size, chunk = self.isa.vector_bytes, self.chunk
        if self.isa.multiplies_by_lane and node.roles and is_fixed(node):
            family, offset = self.packer.scalar(node, bits)
            return self.values.make(
                "packed", size, attr=(family, offset & -size, None), place=family.record()
            ), offset % size * 8 // bits
        word = self._word(node) if self.isa.multiplies_by_lane else None
        if word and (word[2] * 8 == bits or (node.op == "read" and word[2] * 16 == bits)):
            near, offset, own = word
            start, length = self._chunk(near, offset, own, min(chunk, size * own * 8 // bits))
            if length > own:
                loaded = self._load(near + start, length, size, is_scalar=False)
                if own * 8 < bits:
                    entry = next(
                        e for e in self.isa.converters(own * 8, bits) if e.operands[0].dtype == node.attr.dtype
                    )
                    loaded = self.values.make("apply", size, [self.values.part(loaded, 0)], (entry, None))
                return loaded, (offset - start) // own
        if bits < 32 and node.roles and is_fixed(node) and not node.is_float:  # Packed as a whole word, ready to splat.
            node, bits = make("group", (node,) * (32 // bits), DType("uint", bits)), 32
        return self.values.make("splat", size, [self.scalar(node, bits)]), 0


def constant(context: Context, node: Node, bits: int) -> Value:
    """A vector that holds a constant, or a group of them, in every lane."""
    number = node.attr if node.op == "const" else int(evaluate(node, {}))
    data = struct.pack("<f", number) if node.is_float else (number % (1 << bits)).to_bytes(bits // 8, "little")
    data, size = data * context.isa.lanes(bits), context.isa.vector_bytes
    if len(context.constants) < context.isa.registers or data in context.constants:
        context.constants.add(data)
        return context.values.make("constant", size, attr=data)
    address = context.storage.literal(data)  # A loop can then load it again, and need not keep it.
    return context.values.make("load", size, attr=(address.buffer, size, bits // 8), place=address.offset)
