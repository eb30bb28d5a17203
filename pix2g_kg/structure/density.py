"""How far apart a cloud's points lie. Every step that looks for surfaces takes its scale from this."""

from __future__ import annotations

import math

import numpy as np

from pix2g_kg.structure.grouping import distinct

FINEST = 0.1
"""Metres. Closer points count as one, so that the spot where the sensor stood still does not speak for the map."""
CUBE = 8
"""Edge, in steps of `FINEST`, of the cubes in which points are counted."""


def point_spacing(points: np.ndarray) -> float:
    """Metres between neighbours on a typical surface, for (n, 3) points in metres that are free of strays."""
    cells = np.floor(points * (1 / FINEST)).astype(np.int64)
    cells -= cells.min(axis=0)
    keys = distinct((cells[:, 0] << 42) + (cells[:, 1] << 21) + cells[:, 2])
    within_cube = (CUBE - 1) * (1 << 42 | 1 << 21 | 1)
    counts = np.unique(keys & ~within_cube, return_counts=True)[1]
    typical_count = np.quantile(counts, 0.5, weights=counts, method="inverted_cdf")
    return max(CUBE * FINEST / math.sqrt(typical_count), FINEST)
