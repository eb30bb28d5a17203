"""Points that go each to the cheapest claim. They are sorted into bins, so that a claim looks only at those near it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely

BIN = 1.0
"""Metres."""
_NONE = np.empty(0, np.intp)


class Claims:
    def __init__(self, points: np.ndarray, dearest: float) -> None:
        """A point that gets no offer under `dearest` keeps code 0."""
        self.points = points
        self.codes = np.zeros(len(points), np.uint8)
        self._costs = np.full(len(points), dearest)
        bins = np.floor(np.where(np.isfinite(points), points, 0) / BIN).T.astype(np.int64, order="C")
        self._low, self._high = (bins.min(axis=1) * BIN).tolist(), ((bins.max(axis=1) + 1) * BIN).tolist()
        self._order = np.argsort(keys := _key(*bins))
        self._keys = keys[self._order]

    def over(self, area: shapely.Geometry, reach: float, low: float, high: float) -> np.ndarray:
        """Indices of the points between two heights that are within `reach` of the area, and of some further off."""
        left, front, right, back = area.bounds
        if (bins := self._bins((left - reach, front - reach, low), (right + reach, back + reach, high))) is None:
            return _NONE
        squares = shapely.box(*(bins * BIN - reach), *((bins + 1) * BIN + reach))
        shapely.prepare(area)
        return self._in_bins(bins[:, shapely.intersects(area, squares)], low, high)

    def around(self, centre: Sequence[float], reach: float) -> np.ndarray:
        """Indices of the points within `reach` of the centre along each axis."""
        low, high = [at - reach for at in centre], [at + reach for at in centre]
        if (bins := self._bins(low, high)) is None:
            return _NONE
        found = self._in_bins(bins, low[2], high[2])
        return found[
            (abs(self.points[found, 0] - centre[0]) <= reach) & (abs(self.points[found, 1] - centre[1]) <= reach)
        ]

    def offer(self, indices: np.ndarray, costs: np.ndarray | float, code: int) -> None:
        costs = np.broadcast_to(costs, indices.shape)
        wins = costs < self._costs[indices]
        self._costs[indices[wins]], self.codes[indices[wins]] = costs[wins], code

    def _bins(self, low: Sequence[float], high: Sequence[float]) -> np.ndarray | None:
        """(2, n) numbers along x and y of the bins between two corners, or None if no point can be there."""
        limits = list(zip(map(max, low, self._low), map(min, high, self._high), strict=True))
        if any(first > last for first, last in limits):
            return None
        x, y = (np.arange(first // BIN, last // BIN + 1, dtype=np.int64) for first, last in limits[:2])
        return np.array([np.repeat(x, len(y)), np.tile(y, len(x))])

    def _in_bins(self, bins: np.ndarray, low: float, high: float) -> np.ndarray:
        ends = np.searchsorted(
            self._keys, _key(bins[0], bins[1], np.array([[low // BIN], [high // BIN + 1]], np.int64))
        )
        found = np.concatenate([_NONE, *(self._order[first:end] for first, end in ends.T)])
        z = self.points[found, 2]
        return found[(z >= low) & (z <= high)]


def _key(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> np.ndarray:
    return (x * 2**24 + y) * 2**14 + z
