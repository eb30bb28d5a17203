"""The adaptive bird's-eye view of Pixels-to-Graph: tall, dense columns are walls (its equations 1 and 2)."""

from __future__ import annotations

import numpy as np

from pix2g_kg.structure.topdown import TopDown, band

DENSITY_WEIGHT, SPAN_WEIGHT = 0.4, 0.6
MEMORY = 0.85
"""Share of the previous threshold that an update keeps."""
ABOVE_FLOOR = band(0.15, 2.35)
"""The floor is filtered out first. So is the ceiling, or every table under it would span the room's height."""


def column_scores(columns: np.ndarray) -> np.ndarray:
    """Equation 1 for each column, with both the count and the height difference in voxels."""
    bits = columns & ABOVE_FLOOR
    filled = bits != 0
    bits = bits[filled]
    highest, lowest = np.frexp(bits.astype(float))[1], np.frexp((bits & (~bits + np.uint64(1))).astype(float))[1]
    scores = np.zeros(columns.shape, np.float32)
    scores[filled] = DENSITY_WEIGHT * np.bitwise_count(bits) + SPAN_WEIGHT * (highest - lowest)
    return scores


def next_threshold(previous: float | None, columns: np.ndarray) -> float:
    """Equation 2: a running mean of the mean score of the columns that hold anything."""
    scores = column_scores(columns)
    if not scores.any():
        return previous or 0.0
    current = float(scores[scores > 0].mean())
    return MEMORY * previous + (1 - MEMORY) * current if previous else current


def birds_eye(view: TopDown) -> np.ndarray:
    """bool: the cells that look like wall from above."""
    scores = column_scores(view.columns)
    threshold = next_threshold(None, view.columns) if view.threshold is None else view.threshold
    return view.occupied | ((scores > 0) & (scores >= threshold))
