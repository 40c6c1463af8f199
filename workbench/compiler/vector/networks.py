"""Controls for HVX's butterfly networks. At each step a byte stays, or comes from the place one bit away."""

from collections.abc import Sequence

import numpy as np


def _steps(size: int) -> list[int]:
    return [1 << bit for bit in range(size.bit_length() - 1)]


def one_pass(places: Sequence[int], rising: bool) -> tuple[bytes, np.ndarray]:
    """The control that brings the most bytes from their `places`, and which bytes get through."""
    size = len(places)
    holds: dict[tuple[int, int], int] = {}
    control, routed = bytearray(size), np.zeros(size, bool)
    for goal in (goal for goal in range(size) if places[goal] >= 0):
        source = position = places[goal]
        path = []
        for step in _steps(size)[:: 1 if rising else -1]:
            crosses = (position ^ goal) & step
            position ^= crosses
            path.append((step, position, crosses))
        if all(holds.get((step, position), source) == source for step, position, _ in path):
            routed[goal] = True
            for step, position, crosses in path:
                holds[step, position] = source
                control[position] |= crosses
    return bytes(control), routed


def midpoints(places: Sequence[int]) -> list[int]:
    """Where each byte can wait, so that a falling pass and then a rising one make any permutation: a Beneš network."""
    size = len(places)
    spare = iter(set(range(size)) - set(places))
    sources, goals = [place if place >= 0 else next(spare) for place in places], list(range(size))
    for step in reversed(_steps(size)):
        at_source, at_goal = ({place: byte for byte, place in enumerate(ends)} for ends in (sources, goals))
        sides: dict[int, int] = {}
        for byte in range(size):
            while byte not in sides:  # Two bytes that meet at either end must take different sides.
                partner = at_source[sources[byte] ^ step]
                sides[byte], sides[partner] = 0, step
                byte = at_goal[goals[partner] ^ step]
        sources, goals = ([place & ~step | sides[byte] for byte, place in enumerate(ends)] for ends in (sources, goals))
    return sources
