"""The learned cost model: a Gaussian process over schedules, which needs only a handful of trials to be useful.

A shortfall is the sum of each choice's own effect and of their joint effects. How much each choice matters is fitted
too, so that trials go to the choices that move this kernel.
"""

import numpy as np

from workbench.search.encoding import Encoding

# Prior variances, in squared log cost.
_LEVEL = 1.0  # The overall level.
_ADDITIVE = 0.004  # The effect of one choice, whatever the others are.
_JOINT = 0.004  # Effects of choices together.
_NOISE = 0.00005

_REACH = 3.0  # Changed choices over which the joint effects fade.
_DEPARTURE = 0.03  # What a change from the best is expected to cost until it has been tried.
_SCALE = 0.2  # Shortfalls beyond this are compressed.
_MARGIN = 0.005  # A gain that is not worth a trial.
_LUCK, _LUCKS_REACH = 0.0005, 0.1  # The gain from what the model cannot foresee, and the shortfall over which it fades.
_NORMAL = 1.7  # The slope at which the logistic curve stands in for the normal distribution.

_SPREAD = 1.2  # The prior standard deviation of each fitted logarithm.
_FITTING_STEPS = 4  # For each trial. They go on from where the last ones ended.
_RATE = 0.25
_LONGEST_STEP = 0.4


class CostModel:
    def __init__(self, encoding: Encoding) -> None:
        self._encoding = encoding
        self._logs = np.zeros(len(encoding.names) + 1)  # Of factors on each choice's variance, and on the noise.

    def learn(self, codes: np.ndarray, shortfalls: np.ndarray, best: np.ndarray) -> None:
        """Climbs the likelihood of what has been seen. It replaces all that was seen before."""
        self._seen, self._best = self._encoding.indicators(codes), self._encoding.indicators(best[None])
        # How much worse a bad schedule is says little about the good ones, and would drown their differences.
        self._values = _SCALE * np.arcsinh(shortfalls / _SCALE)
        for _ in range(_FITTING_STEPS):
            self._logs += np.clip(_RATE * (self._slopes() - self._logs / _SPREAD**2), -_LONGEST_STEP, _LONGEST_STEP)

    def gains(self, codes: np.ndarray, under_way: np.ndarray) -> np.ndarray:
        """How much each of `codes` is expected to improve on the best. What is under way will settle its neighbours."""
        mean, deviation = self._predict(codes, under_way)
        expected = deviation * np.logaddexp(0, -_NORMAL * (mean + _MARGIN) / deviation)
        # Once nothing is likely to gain, a near miss is a better bet than a bad schedule that is merely uncertain.
        return expected + _LUCK * np.exp(-np.maximum(mean, 0) / _LUCKS_REACH)

    def _predict(self, codes: np.ndarray, under_way: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        asked, known = self._encoding.indicators(codes), np.vstack([self._seen, self._encoding.indicators(under_way)])
        cross, seen = self._covariance(asked, known), len(self._seen)
        covariance = self._covariance(known, known) + self._noise * np.eye(len(known))
        dual = np.linalg.solve(covariance[:seen, :seen], self._values - self._departures(self._seen).sum(1))
        mean = self._departures(asked).sum(1) + cross[:, :seen] @ dual
        prior = _LEVEL + _JOINT + _ADDITIVE * ((asked @ self._likeness) * asked).sum(1)
        return mean, np.sqrt(np.maximum(prior - ((cross @ np.linalg.inv(covariance)) * cross).sum(1), 1e-12))

    @property
    def _noise(self) -> float:
        return float(_NOISE * np.exp(self._logs[-1]))

    @property
    def _likeness(self) -> np.ndarray:
        return self._encoding.likeness * np.exp(self._logs[self._encoding.choice_of])

    def _departures(self, points: np.ndarray) -> np.ndarray:
        """The prior mean of each point, spread over its slots."""
        moves = points - self._best
        return _DEPARTURE * (moves @ self._encoding.likeness) * moves * np.exp(self._logs[self._encoding.choice_of] / 2)

    def _joint(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        own, other = left @ self._likeness, right @ self._likeness
        distances = (own * left).sum(1)[:, None] + (other * right).sum(1) - 2 * own @ right.T
        return _JOINT * np.exp(-distances / _REACH)

    def _covariance(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return _LEVEL + _ADDITIVE * left @ self._likeness @ right.T + self._joint(left, right)

    def _slopes(self) -> np.ndarray:
        """Of the log likelihood, against each fitted logarithm."""
        seen, departures = self._seen, self._departures(self._seen)
        inverse = np.linalg.inv(self._covariance(seen, seen) + self._noise * np.eye(len(seen)))
        dual = inverse @ (self._values - departures.sum(1))
        by_covariance = (np.outer(dual, dual) - inverse) / 2
        joint = by_covariance * self._joint(seen, seen)
        by_products = _ADDITIVE * by_covariance + 2 / _REACH * (joint - np.diag(joint.sum(1)))
        by_slot = ((by_products @ seen) * (seen @ self._likeness)).sum(0) + dual @ departures / 2
        return np.append(np.bincount(self._encoding.choice_of, by_slot), self._noise * np.trace(by_covariance))
