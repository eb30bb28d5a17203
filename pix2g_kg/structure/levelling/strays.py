"""Telling the body of a cloud from stray returns."""

from __future__ import annotations

import numpy as np

STRAY_SHARE = 0.002
"""Up to this share of the points at each end of an axis may be strays."""
MARGIN = 0.5
"""The body reaches beyond the other points by at most this share of their extent."""


def thinned(points: np.ndarray, most: int) -> np.ndarray:
    """A repeatable random sample. A regular stride would keep only some of a LiDAR's rings."""
    if len(points) <= most:
        return points
    stride = len(points) / most
    return points[((np.arange(most) + np.random.default_rng(0).random(most)) * stride).astype(np.intp)]


def without_strays(points: np.ndarray) -> np.ndarray:
    """The points that lie in or near the box around nearly all of them. Works in any unit."""
    low, high = np.quantile(thinned(points, 50_000), [STRAY_SHARE, 1 - STRAY_SHARE], axis=0)
    margin = MARGIN * np.maximum(high - low, np.median(high - low) / 2)
    near = np.ones(len(points), bool)
    for axis in range(3):
        near &= (points[:, axis] >= low[axis] - margin[axis]) & (points[:, axis] <= high[axis] + margin[axis])
    return points if near.all() else points[near]
