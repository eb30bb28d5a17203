"""Telling the body of a cloud from stray returns."""

from __future__ import annotations

import numpy as np

from pix2g_kg.structure.grouping import cube_keys, grouped

STRAY_SHARE = 0.002
"""Up to this share of the points at each end of an axis may be strays."""
MARGIN = 0.5
"""The body reaches beyond the other points by at most this share of their extent."""
CUBES_ACROSS = 3
"""Cubes across the middle half of the points, when asking where they are crowded."""
LONELY = 0.05
"""Points in a cube with under this share of the usual count are reflections, or things far away."""


def subsample(points: np.ndarray, most: int) -> np.ndarray:
    """A repeatable random sample. A regular stride would keep only some of a LiDAR's rings."""
    if len(points) <= most:
        return points
    stride = len(points) / most
    places = np.random.default_rng(0).random(most)
    places += np.arange(most)
    return points.take((places * stride).astype(np.intp), axis=0)


def without_strays(points: np.ndarray) -> np.ndarray:
    """The points that lie in or near the box around nearly all of them. Works in any unit."""
    low, high = np.quantile(_in_crowded_cubes(subsample(points, 50_000)), [STRAY_SHARE, 1 - STRAY_SHARE], axis=0)
    margin = MARGIN * np.maximum(high - low, np.median(high - low) / 2)
    near = np.ones(len(points), bool)
    for axis in range(3):
        values = np.ascontiguousarray(points[:, axis])
        near &= (values >= low[axis] - margin[axis]) & (values <= high[axis] + margin[axis])
    return points if near.all() else points.compress(near, axis=0)


def _in_crowded_cubes(points: np.ndarray) -> np.ndarray:
    lower, middle, upper = np.quantile(points, [0.25, 0.5, 0.75], axis=0)
    edge = np.median(upper - lower) / CUBES_ACROSS or 1.0
    _, cube = grouped(cube_keys((points - middle).clip(-1e6 * edge, 1e6 * edge), edge))
    counts = np.bincount(cube)
    return points[counts[cube] >= LONELY * np.median(counts[cube])]
