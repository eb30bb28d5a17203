"""How far apart a cloud's points lie. Every step that looks for surfaces takes its scale from this."""

from __future__ import annotations

import math

import numpy as np

from pix2g_kg.structure.grouping import distinct

FINEST = 0.1
"""Metres. Closer points count as one, so that the spot where the sensor stood still does not speak for the map."""
THIN_CLOUD = 0.135
"""Metres between points, beyond which an empty patch of wall says little."""
CUBE = 8
"""Edge, in steps of `FINEST`, of the cubes in which points are counted."""


def point_spacing(points: np.ndarray) -> float:
    """Metres between neighbours on a typical surface, for (n, 3) points in metres that are free of strays."""
    keys = np.zeros(len(points), np.int64)
    for axis in points.T:
        cells = np.floor(axis * (1 / FINEST)).astype(np.int64)
        keys = keys << 21 | cells - cells.min()
    within_cube = (CUBE - 1) * (1 << 42 | 1 << 21 | 1)
    return _spacing(np.unique(distinct(keys) & ~within_cube, return_counts=True)[1])


def column_spacing(columns: np.ndarray) -> float:
    """The same for a map's columns, whose layers are `FINEST` high and whose cells are half as wide."""
    if not columns.any():
        return FINEST
    padded = np.pad(columns, [(0, -extent % (2 * CUBE)) for extent in columns.shape])
    voxels = padded[::2, ::2] | padded[1::2, ::2] | padded[::2, 1::2] | padded[1::2, 1::2]
    per_byte = np.bitwise_count(voxels.view(np.uint8)).reshape(len(voxels) // CUBE, CUBE, -1)
    counts = per_byte.sum(axis=1, dtype=np.uint16).reshape(-1, CUBE, voxels.itemsize).sum(axis=1)
    return _spacing(counts[counts > 0])


def _spacing(counts: np.ndarray) -> float:
    typical_count = np.quantile(counts, 0.5, weights=counts, method="inverted_cdf")
    return max(CUBE * FINEST / math.sqrt(typical_count), FINEST)
