"""Stores of a block's results, none of which touches a byte outside its row."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from workbench.compiler.storage import Address
from workbench.compiler.vector.layout import Layout, assemble, picks_from
from workbench.compiler.vector.values import Value, Values

Channels = Sequence[Sequence[Value]]  # The registers of each value that is interleaved.


@dataclass(frozen=True)
class Stores:
    values: Values
    layout: Layout
    address: Address
    run: int  # Lanes that stay together when the channels are interleaved.

    def of(self, channels: Channels, live: int, before: Channels = ()) -> list[Value]:
        """Stores the first `live` lanes. With the block `before`, a short last vector can overlap the one before it."""
        isa, lanes, count = self.layout.isa, self.layout.per_register, len(channels)
        overlaps = not isa.aligned_memory or self.address.alignment < isa.vector_bytes
        made = []
        for first in range(0, live, lanes):
            start, stop = first * count, min(first + lanes, live) * count
            if count in isa.interleaves and self.run == 1 and stop - start == lanes * count:
                picks = [(channel[first // lanes], k) for k in range(lanes) for channel in channels]
                made.append(self._store(self.values.shuffle(picks, self.layout.bits), range(start, stop)))
                continue
            for at in range(start, stop, lanes):
                elements = range(at, min(at + lanes, stop))
                if overlaps and (elements.stop >= lanes or (before and self.layout.lanes >= lanes)):
                    elements = range(elements.stop - lanes, elements.stop)
                made.append(self._store(self._merged(channels, before, elements), elements))
        return made

    def _merged(self, channels: Channels, before: Channels, elements: range) -> Value:
        layout, size = self.layout, self.layout.per_register
        registers = [register for channel in (*channels, *before) for register in channel]
        runs, within = np.divmod(np.array(elements), self.run)
        places, channel = np.divmod(runs, len(channels))
        block, lanes = np.divmod(places * self.run + within, layout.lanes)
        numbers, positions = layout.locate(lanes)
        numbers = numbers + (channel - block * len(channels)) * layout.registers
        if (
            layout.isa.deals_lanes
            and len(channels) == 3
            and elements.start % size == 0 < layout.lanes // size
            and elements.start >= 0
        ):
            picks = picks_from(partial(self._spread, channels), lanes // size * 3 + channel, np.arange(len(lanes)))
        else:
            picks = picks_from(registers.__getitem__, numbers, positions)
        return assemble(self.values, picks + [None] * (size - len(picks)), layout.bits)

    def _spread(self, channels: Channels, number: int) -> Value:
        """A register of one of three channels, with each lane where it will be stored, so that merging is all."""
        (register, channel), size = divmod(number, 3), self.layout.per_register
        lanes = register * size + np.argsort((3 * np.arange(size) + channel) % size)
        picks = picks_from(channels[channel].__getitem__, *self.layout.locate(lanes))
        return assemble(self.values, picks, self.layout.bits)

    def _store(self, value: Value, elements: range) -> Value:
        unit = self.layout.bits // 8
        target = self.address + elements.start * unit
        return self.values.make("store", 0, [value], (target.buffer, len(elements) * unit, unit), target.offset)
