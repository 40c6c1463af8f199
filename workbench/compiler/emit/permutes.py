"""Any movement of bytes between HVX registers, by the fewest permutes that can be found quickly."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from workbench.compiler.emit.text import INT32, Typed, literal

if TYPE_CHECKING:
    from workbench.compiler.emit.hexagon import HexagonVectors


@cache
def _fixed_patterns(size: int) -> list[tuple[str, int, int, np.ndarray]]:
    """Instructions on a low and a high register: name, element size, result half, and the byte that each byte gets."""
    patterns = []
    for unit, letter in ((1, "b"), (2, "h"), (4, "")):
        lane, byte = np.divmod(np.arange(size), unit)
        count = size // unit
        for odd, parity in enumerate("eo"):
            if letter:
                name = {"b": f"vshuff{parity}b", "h": f"vshuf{parity}h"}[letter]
                patterns.append((name, 0, 0, (lane % 2 * count + lane - lane % 2 + odd) * unit + byte))
                patterns.append((f"vpack{parity}{letter}", 0, 0, (2 * lane + odd) * unit + byte))
            else:
                patterns.append(("vshuffvdd", unit, odd, (lane % 2 * count + lane - lane % 2 + odd) * unit + byte))
                patterns.append(("vdealvdd", -unit, odd, (2 * lane + odd) * unit + byte))
            patterns.append(("vshuffvdd", -unit, odd, (lane % 2 * count + lane // 2 + odd * count // 2) * unit + byte))
    return patterns


@lru_cache(maxsize=1024)
def _one_instruction(listed: bytes, period: int) -> tuple[str, int | None, int | None] | None:
    """The instruction that picks these places from a low and a high register, its scalar, and its result's half."""
    places = np.frombuffer(listed, np.int64)
    size, wanted = len(places), places >= 0
    moves = set(((places - np.arange(size)) % period)[wanted].tolist())
    if len(moves) == 1 and (move := moves.pop()) < size:
        if 0 < move < 8:
            return "valignbi", move, None
        return ("vlalignbi", size - move, None) if size - move < 8 else ("valignb", move, None)
    for name, unit, half, pattern in _fixed_patterns(size):
        if np.array_equal(pattern[wanted] % period, places[wanted]):
            return (name, unit, half) if unit else (name, None, None)
    return None


@lru_cache(maxsize=1024)
def _controls(places: tuple[int, ...], rising: bool) -> tuple[np.ndarray, np.ndarray]:
    """Routes bytes through a butterfly network. Gives its control vector, and which bytes got through."""
    size = len(places)
    steps = [1 << bit for bit in range(size.bit_length() - 1)][:: 1 if rising else -1]
    holds: dict[tuple[int, int], int] = {}
    control, routed = np.zeros(size, np.uint8), np.zeros(size, bool)
    for goal in (goal for goal in range(size) if places[goal] >= 0):
        source = position = places[goal]
        path = []
        for step in steps:
            crosses = (position ^ goal) & step
            position ^= crosses
            path.append((step, position, crosses))
        if all(holds.get((step, position), source) == source for step, position, _ in path):
            routed[goal] = True
            for step, position, crosses in path:
                holds[step, position] = source
                control[position] |= crosses
    return control, routed


class Permutes:
    def __init__(self, emitter: HexagonVectors) -> None:
        self.e, self.size = emitter, emitter.isa.vector_bytes

    def shuffle(self, sources: Sequence[Typed], places: np.ndarray) -> Typed:
        """Byte i of the result is byte `places[i]` of the sources laid end to end, or anything if that is -1."""
        wanted = places >= 0
        owner, local = np.divmod(places, self.size)
        if len(sources) <= 2:
            swapped = np.where(wanted, (places + self.size) % (2 * self.size), -1)
            orders = (
                [(sources, places), (sources[::-1], swapped)] if len(sources) == 2 else [([sources[0]] * 2, places)]
            )
            for (low, high), order in orders:
                if found := self._at_once(low, high, order, self.size * len(sources)):
                    return found
        if len(sources) > 1 and len(set(places[wanted].tolist())) == len(set(local[wanted].tolist())):
            # No two sources give the same position, so they are merged first and permuted once.
            merged = self._blend(
                [(source, np.isin(np.arange(self.size), local[owner == k])) for k, source in enumerate(sources)]
            )
            return self.shuffle([merged], np.where(wanted, local, -1))
        if len(sources) > 1:
            parts = [
                (self.shuffle([source], np.where(owner == k, local, -1)), owner == k)
                for k, source in enumerate(sources)
            ]
            return self._blend(parts)
        return self._blend(list(self._routed(sources[0], places)))

    def _at_once(self, low: Typed, high: Typed, places: np.ndarray, period: int) -> Typed | None:
        e = self.e
        match _one_instruction(places.tobytes(), period):
            case ("valignb", 0, _):
                return low
            case (name, None, _):
                return e.hvx(name, e.word, high, low)
            case (name, int(count), None):
                return e.hvx(name, e.word, high, low, literal(INT32, count))
            case (name, int(count), int(half)):
                return e.hvx(("lo", "hi")[half], e.word, e.hvx(name, e.pair, high, low, literal(INT32, count)))
        return None

    def _routed(self, source: Typed, places: np.ndarray) -> Iterator[tuple[Typed, np.ndarray]]:
        while (places >= 0).any():
            routes = {
                name: _controls(tuple(places.tolist()), rising)
                for name, rising in (("vdelta", False), ("vrdelta", True))
            }
            name = max(routes, key=lambda name: routes[name][1].sum())
            control, routed = routes[name]
            yield self.e.hvx(name, self.e.word, source, self.e.bytes_constant(control.tobytes())), routed
            places = np.where(routed, -1, places)

    def _blend(self, parts: Sequence[tuple[Typed, np.ndarray]]) -> Typed:
        result = parts[0][0]
        for part, mask in parts[1:]:
            chosen = self.e.predicate(self.e.bytes_constant((mask * np.uint8(255)).tobytes()))
            result = self.e.hvx("vmux", self.e.word, chosen, part, result)
        return result
