"""Learns which changes give a twin: the same machine code again, or other code with the same figures."""

from collections.abc import Sequence

import numpy as np

from workbench.log.row import Row
from workbench.search.encoding import Encoding
from workbench.search.winner import cost, work

_FADING = 0.8  # What evidence keeps of its weight, for each choice in which its schedule differs from the one in hand.
_OTHER_VALUES = 0.25  # The weight of evidence about other values of the same choice.
_DOUBT = 0.06  # The weight of the assumption that any change matters.
_SAME_COST = 0.003
_NEVER = 1e-9


def novelty(
    encoding: Encoding, candidates: np.ndarray, tried: np.ndarray, rows: Sequence[Row | None], near: np.ndarray
) -> np.ndarray:
    """The chance that each of `candidates`, which resemble `near`, is the twin of none of `tried`.

    `rows` has the valid row, if any, of each of those.
    """
    costs, works = np.array([(cost(row), work(row)) if row else (np.nan, np.nan) for row in rows]).T
    known = ~np.isnan(costs[:, None] + costs)
    alike = (works[:, None] == works) & np.isclose(costs[:, None], costs, rtol=_SAME_COST, atol=0)
    differs = tried[:, None] != tried
    # Twins clear every change between them. A difference can be blamed only on a lone change.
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
