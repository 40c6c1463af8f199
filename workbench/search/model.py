"""The learned cost model: a Gaussian process over schedules, which needs only a handful of trials to be useful."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
from threadpoolctl import ThreadpoolController

from workbench.compiler.schedule import Value
from workbench.search.region import Region, is_number
from workbench.search.shortlist import Point
from workbench.targets.paths import Path

# Prior variances, in squared log cost.
_LEVEL = 1.0  # The overall level.
_ADDITIVE = 0.008  # The effect of one choice, whatever the others are.
_LOCAL = 0.012  # Effects of choices together.
_NOISE = 0.0001

_REACH = 3.0  # Changed choices over which the joint effects fade.
_DEPARTURE = 0.06  # What a change from the default is expected to cost until it has been tried.
_OPTIMISM = 1.0  # Standard deviations by which an unknown schedule is given the benefit of the doubt.
_REMEMBERED = 1024  # Vectors of points.
_SCALE = 0.25  # Log costs this far above the best are compressed.


# On matrices this small, more threads only spin, on the cores that the workers need.
_one_thread = ThreadpoolController().wrap(limits=1, user_api="blas")


class Encoder:
    """Points as vectors whose squared distance counts changed choices. A step between numbers counts for less."""

    def __init__(self, regions: Mapping[Path, Region]) -> None:
        self._paths = {path: np.eye(len(regions))[at] for at, path in enumerate(regions)}
        values: dict[str, dict[Value | None, None]] = {}
        for region in regions.values():
            for name, own in region.choices.items():
                values.setdefault(name, {}).update(dict.fromkeys(own))
        self._codes = {name: _codes(list(own)) for name, own in values.items() if len(own) > 1}
        self._vector = lru_cache(_REMEMBERED)(self._encode)
        self._defaults = {path: self._vector(Point(path, region.nearest({}))) for path, region in regions.items()}

    def __call__(self, points: Sequence[Point]) -> tuple[np.ndarray, np.ndarray]:
        """The vectors, and what each is expected to cost above its path's default before anything is known."""
        vectors = np.array([self._vector(point) for point in points])
        return vectors, _DEPARTURE * np.square(vectors - [self._defaults[point.path] for point in points]).sum(1)

    def _encode(self, point: Point) -> np.ndarray:
        parts = (codes.get(point.schedule.get(name), codes[None]) for name, codes in self._codes.items())
        return np.concatenate([self._paths[point.path], *parts])


def _codes(values: list[Value | None]) -> dict[Value | None, np.ndarray]:
    count = len(values)
    table = np.eye(count) * np.sqrt(0.5)
    if count > 2 and all(value is not None and is_number(value) for value in values):
        values = sorted(values)  # type: ignore[type-var]
        table = np.hstack([table * np.sqrt(0.3), np.tri(count, count - 1, -1) * np.sqrt(1.4 / (count - 1))])
    return dict(zip(values, table, strict=True)) | {None: np.zeros(table.shape[1])}


class CostModel:
    """Predicts log costs from observed ones."""

    @_one_thread
    def __init__(self, encoder: Encoder, observed: Mapping[Point, float]) -> None:
        self._encoder = encoder
        self._vectors, prior = encoder(list(observed))
        costs = np.array(list(observed.values()))
        self._least = costs.min()
        # How much worse a bad schedule is says little about the good ones, and would drown their differences.
        residual = _SCALE * np.log1p((costs - self._least) / _SCALE) - prior
        self._level = residual.mean()
        self._inverse = np.linalg.inv(_covariance(self._vectors, self._vectors) + _NOISE * np.eye(len(costs)))
        self._dual = self._inverse @ (residual - self._level)

    @_one_thread
    def predict(self, points: Sequence[Point]) -> tuple[np.ndarray, np.ndarray]:
        """Each point's expected log cost, and the least that it may well have."""
        vectors, prior = self._encoder(points)
        cross = _covariance(vectors, self._vectors)
        mean = self._level + prior + cross @ self._dual
        variance = _LEVEL + _LOCAL + _ADDITIVE * np.square(vectors).sum(1) - ((cross @ self._inverse) * cross).sum(1)
        hoped = mean - _OPTIMISM * np.sqrt(np.maximum(variance, 0))
        return self._least + _SCALE * np.expm1(mean / _SCALE), self._least + _SCALE * np.expm1(hoped / _SCALE)


def _covariance(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    products = left @ right.T
    distances = np.square(left).sum(1)[:, None] + np.square(right).sum(1) - 2 * products
    return _LEVEL + _ADDITIVE * products + _LOCAL * np.exp(-distances / _REACH)
