"""The learned cost model: a Gaussian process over schedules, which needs only a handful of trials to be useful."""

from collections.abc import Mapping, Sequence

import numpy as np

from workbench.compiler.schedule import Value
from workbench.search.region import Region, is_number
from workbench.search.shortlist import Point
from workbench.targets.paths import Path

# Prior variances, in squared log cost.
_LEVEL = 1.0  # The overall level.
_ADDITIVE = 0.01  # The effect of one choice, whatever the others are.
_LOCAL = 0.02  # Effects of choices together.
_NOISE = 0.0004
_REACH = 3.0  # Changed choices over which the joint effects fade.


class Encoder:
    """Points as vectors whose squared distance counts changed choices. A step between numbers counts for less."""

    def __init__(self, regions: Mapping[Path, Region]) -> None:
        self._paths = {path: np.eye(len(regions))[at] for at, path in enumerate(regions)}
        values: dict[str, dict[Value | None, None]] = {}
        for region in regions.values():
            for name, own in region.choices.items():
                values.setdefault(name, {}).update(dict.fromkeys(own))
        self._codes = {name: _codes(list(own)) for name, own in values.items() if len(own) > 1}

    def __call__(self, points: Sequence[Point]) -> np.ndarray:
        return np.array([self._vector(point) for point in points])

    def _vector(self, point: Point) -> np.ndarray:
        parts = (codes.get(point.schedule.get(name), codes[None]) for name, codes in self._codes.items())
        return np.concatenate([self._paths[point.path], *parts])


def _codes(values: list[Value | None]) -> dict[Value | None, np.ndarray]:
    count = len(values)
    table = np.eye(count) * np.sqrt(0.5)
    if count > 2 and all(value is not None and is_number(value) for value in values):
        values = sorted(values)  # type: ignore[type-var]
        table = np.hstack([table * np.sqrt(0.3), np.tri(count, count - 1, -1) * np.sqrt(1.4 / (count - 1))])
    return dict(zip(values, table, strict=True)) | {None: np.zeros(table.shape[1])}


class Regression:
    """Fits `observed = effect(vectors) + signals @ weights`, where `prior` is what the weights are thought to be."""

    def __init__(
        self,
        vectors: np.ndarray,
        observed: np.ndarray,
        signals: np.ndarray,
        prior: Sequence[float] = (),
        doubt: Sequence[float] = (),
    ) -> None:
        self._vectors = vectors
        centred = signals - signals.mean(0)
        scaled = centred * np.square(doubt)
        residual = observed - signals @ prior
        covariance = _covariance(vectors, vectors) + scaled @ centred.T + _NOISE * np.eye(len(vectors))
        self._inverse = np.linalg.inv(covariance)
        self._dual = self._inverse @ (residual - residual.mean())
        learned = scaled.T @ self._dual
        self.weights = prior + learned
        self._level = residual.mean() - signals.mean(0) @ learned

    def effect(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of each vector's effect."""
        cross = _covariance(vectors, self._vectors)
        own = _LEVEL + _LOCAL + _ADDITIVE * np.square(vectors).sum(1)
        variance = own - ((cross @ self._inverse) * cross).sum(1)
        return self._level + cross @ self._dual, np.sqrt(np.maximum(variance, 0))


def _covariance(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    products = left @ right.T
    distances = np.square(left).sum(1)[:, None] + np.square(right).sum(1) - 2 * products
    return _LEVEL + _ADDITIVE * products + _LOCAL * np.exp(-distances / _REACH)
