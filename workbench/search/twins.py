"""Learns which changes leave the machine code as it was, since compiling a duplicate costs most of a trial."""

import numpy as np

from workbench.search.encoding import Encoding

_FADING = 0.8  # What evidence keeps of its weight, for each choice in which its schedule differs from the one in hand.
_OTHER_VALUES = 0.25  # The weight of evidence about other values of the same choice.
_DOUBT = 0.06  # The weight of the assumption that any change matters.
_NEVER = 1e-9


def novelty(
    encoding: Encoding, candidates: np.ndarray, tried: np.ndarray, outcomes: np.ndarray, near: np.ndarray
) -> np.ndarray:
    """The chance that each of `candidates`, which resemble `near`, gives other code than all of `tried` did.

    Those of `tried` with equal `outcomes` gave the same code. A negative outcome is not known yet.
    """
    differs = tried[:, None] != tried
    alike = outcomes[:, None] == outcomes
    known = (outcomes[:, None] >= 0) & (outcomes >= 0)
    # Equal code clears every change between two schedules. Different code can be blamed only on a lone change.
    one, other, choice = np.nonzero(differs & (known & (alike | (differs.sum(2) == 1)))[..., None])
    changed = tried[one] != near
    weights = _FADING ** (changed.sum(1) - changed[np.arange(len(one)), choice])
    evidence = np.zeros((2, encoding.size, encoding.size))
    np.add.at(evidence, (alike[one, other].astype(int), tried[one, choice], tried[other, choice]), weights)
    same_choice = encoding.choice_of[:, None] == encoding.choice_of
    pairs = np.maximum(same_choice @ evidence.any(0).astype(float) @ same_choice, 1)
    mattered, idle = evidence + _OTHER_VALUES * (same_choice @ evidence @ same_choice) / pairs
    chances = np.maximum(idle / (idle + mattered + _DOUBT), np.eye(encoding.size))
    logs = np.log(np.maximum(chances, _NEVER)) * same_choice
    return 1 - np.exp((encoding.indicators(candidates) @ logs @ encoding.indicators(tried).T).max(1))
