"""Any movement of bytes between HVX registers, as single instructions that can be shared and scheduled."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from workbench.compiler.vector import networks
from workbench.compiler.vector.values import Value, Values
from workbench.instructions import hvx


@dataclass(frozen=True, eq=False)
class Permute:
    """Byte i of its result is byte `places[i]` of its operands laid end to end, or anything if that is -1."""

    mnemonic: str
    places: tuple[int, ...]
    uses: Mapping[str, float]
    control: int | bytes | None = None  # A scalar operand, a network's control vector, or the mask of a `vmux`.


_Step = tuple[Permute, "_Tree"] | tuple[Permute, "_Tree", "_Tree"]
_Tree = int | tuple[int, _Step] | _Step  # The number of a source, one half of a pair, or an instruction's result.


class HvxValues(Values):
    def permuted(self, sources: Sequence[Value], lanes: Sequence[int], bits: int) -> Value:
        return self._made(_plan(tuple(lanes), bits // 8), sources)

    def _made(self, tree: _Tree, sources: Sequence[Value]) -> Value:
        match tree:
            case (Permute() as permute, *operands):
                return self.make("permute", len(permute.places), [self._made(x, sources) for x in operands], permute)
            case (int(half), pair):
                return self.part(self._made(pair, sources), half)
        assert isinstance(tree, int)
        return sources[tree]


@lru_cache(maxsize=4096)
def _plan(lanes: tuple[int, ...], unit: int) -> _Tree:
    places = np.maximum((np.array(lanes)[:, None] * unit + np.arange(unit)).ravel(), -1)
    return _gathered(list(range(places.max() // len(places) + 1)), places)


def _gathered(sources: Sequence[_Tree], places: np.ndarray) -> _Tree:
    size, wanted = len(places), places >= 0
    if len(sources) <= 2 and (found := _at_once(sources, places)) is not None:
        return found
    if len(sources) == 1:
        return _routed(sources[0], places)
    owner, local = np.divmod(places, size)
    if len(set(places[wanted].tolist())) == len(set(local[wanted].tolist())):
        # No two sources give the same position, so they are merged first and permuted once.
        parts = [(source, np.isin(np.arange(size), local[owner == k])) for k, source in enumerate(sources)]
        return _gathered([_blended(parts)], np.where(wanted, local, -1))
    return _blended([(_gathered([s], np.where(owner == k, local, -1)), owner == k) for k, s in enumerate(sources)])


def _at_once(sources: Sequence[_Tree], places: np.ndarray) -> _Tree | None:
    size, wanted, period = len(places), places >= 0, len(places) * len(sources)
    for low, high, order in ((sources[0], sources[-1], places), (sources[-1], sources[0], (places + size) % period)):
        moves = set(((order - np.arange(size)) % period)[wanted].tolist())
        if len(moves) == 1 and (move := moves.pop()) < size:
            return (_alignment(move, size), low, high) if move else low
        for permute, pattern in _fixed_permutes(size):
            for half, own in enumerate(pattern):
                if np.array_equal(own[wanted] % period, order[wanted]):
                    step: _Step = (permute, low, high) if pattern.max() >= size else (permute, low)
                    return (half, step) if len(pattern) > 1 else step
    return None


@cache
def _alignment(move: int, size: int) -> Permute:
    name, count = (
        ("valignbi", move) if move < 8 else ("vlalignbi", size - move) if size - move < 8 else ("valignb", move)
    )
    return Permute(name, tuple(range(move, move + size)), hvx.VP, count)


@cache
def _fixed_permutes(size: int) -> list[tuple[Permute, np.ndarray]]:
    """The cheapest first, each with its places as a row for each register of its result."""
    found = []
    for unit in (1 << bit for bit in range(size.bit_length() - 1)):
        (lane, byte), count = np.divmod(np.arange(size), unit), size // unit
        crossed = [lane % 2 * count + lane - lane % 2 + odd for odd in (0, 1)]
        zipped = [lane % 2 * count + lane // 2 + odd * count // 2 for odd in (0, 1)]
        dealt = [2 * lane + odd for odd in (0, 1)]
        forms = [("vshuffvdd", crossed, unit), ("vshuffvdd", zipped, -unit), ("vdealvdd", dealt, -unit)]
        options: list[tuple[str, list[np.ndarray], Mapping[str, float], int | None]]
        options = [(name, rows, hvx.VP_VS, control) for name, rows, control in forms]
        if unit <= 2:
            even, odd = ("vshuffeb", "vshuffob") if unit == 1 else ("vshufeh", "vshufoh")
            options += [(even, crossed[:1], hvx.VA, None), (odd, crossed[1:], hvx.VA, None)]
            options.append(("vshuff" + "bh"[unit - 1], [lane // 2 + lane % 2 * count // 2], hvx.VP, None))
            options.append(("vdeal" + "bh"[unit - 1], [2 * lane % count + 2 * lane // count], hvx.VP, None))
        for name, rows, uses, control in options:
            pattern = np.array(rows) * unit + byte
            found.append((Permute(name, tuple(pattern.ravel().tolist()), uses, control), pattern))
    return sorted(found, key=lambda item: len(item[0].uses))


def _routed(source: _Tree, places: np.ndarray) -> _Tree:
    wanted = places >= 0
    first, routed = _through_network(source, places)
    if np.array_equal(routed, wanted):
        return first
    if len(set(places[wanted].tolist())) < wanted.sum():  # Some bytes are copied, which two passes cannot always do.
        return _blended([(first, routed), (_routed(source, np.where(routed, -1, places)), wanted & ~routed)])
    middle, halfway = np.array(networks.midpoints(places.tolist())), np.full(len(places), -1)
    halfway[middle[wanted]] = places[wanted]
    return _through_network(_through_network(source, halfway)[0], np.where(wanted, middle, -1))[0]


def _through_network(source: _Tree, places: np.ndarray) -> tuple[_Tree, np.ndarray]:
    """The better of the two passes, and the bytes that it gets to their places."""
    passes = {
        name: networks.one_pass(places.tolist(), rising) for name, rising in (("vdelta", False), ("vrdelta", True))
    }
    name = max(passes, key=lambda name: passes[name][1].sum())
    control, routed = passes[name]
    return (Permute(name, tuple(np.where(routed, places, -1).tolist()), hvx.VP, control), source), routed


def _blended(parts: Sequence[tuple[_Tree, np.ndarray]]) -> _Tree:
    result = parts[0][0]
    for part, mask in parts[1:]:
        result = (_mux((mask * np.uint8(255)).tobytes()), result, part)
    return result


@lru_cache(maxsize=4096)
def _mux(mask: bytes) -> Permute:
    return Permute("vmux", tuple(k + len(mask) * bool(byte) for k, byte in enumerate(mask)), hvx.VA, mask)
