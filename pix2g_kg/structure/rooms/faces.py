"""Moves a room's sides onto the wall faces that the points show, which is finer than a cell."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from pix2g_kg.structure.rooms.corners import Side, lines_of
from pix2g_kg.structure.rooms.probes import WallProbes
from pix2g_kg.structure.topdown import CELL

WALL_BAND = (0.3, 1.95)
"""Metres above the floor: over skirting and under lintels."""
REACH, OUTWARDS = 0.2, 0.1
"""Metres within which a face is looked for. Further outwards it would be a thin wall's far face."""
STEP = 0.01
NOISE = 0.018
"""Metres by which points scatter about a face."""
STRONG = 0.35
"""The room's face is the innermost with this share of the best one's points. A thin wall's far face may have more."""
LEAST_SEEN = 0.15
"""Square metres of face, per metre of side."""


class CellMeans:
    """How many points of wall height each cell holds, and their mean. Index 0 stands for an empty cell."""

    def __init__(self, points: np.ndarray, shape: tuple[int, ...]) -> None:
        """`points` are (3, n): x and y from the corner of a window of this shape, and height above the floor."""
        x, y = points[:2].compress((points[2] > WALL_BAND[0]) & (points[2] < WALL_BAND[1]), axis=1)
        cell = (y * (1 / CELL)).astype(np.intp) * shape[1] + (x * (1 / CELL)).astype(np.intp)
        self.index = np.zeros(shape, np.int32)
        self.index.ravel()[cell] = np.arange(1, len(cell) + 1)
        column = self.index.ravel()[cell]  # every point of a cell takes the index of its last one
        self.count = np.bincount(column, minlength=1)
        self.x, self.y = (np.bincount(column, axis, 1) / np.maximum(self.count, 1) for axis in (x, y))

    def __bool__(self) -> bool:
        """False for a 2-D map."""
        return len(self.count) > 1


def place_faces(sides: Sequence[Side], means: CellMeans) -> None:
    probes = WallProbes.along(lines_of(sides), 2 * CELL)
    probed = probes.sample(means.index, -REACH - CELL, OUTWARDS + CELL)
    offset, probe = np.nonzero(probed)
    column, side = probed[offset, probe], probes.side[probe]
    weight = means.count[column]
    (at_x, at_y), (out_x, out_y) = probes.xy[probe].T, probes.out[probe].T
    outside = (means.x[column] - at_x) * out_x + (means.y[column] - at_y) * out_y

    half = round((REACH + 3 * CELL) / STEP)
    bins = side * (2 * half + 1) + np.rint(outside / STEP).astype(np.intp) + half
    histogram = np.bincount(bins, weight, len(sides) * (2 * half + 1)).reshape(len(sides), -1).astype(np.float32)
    density = cv2.GaussianBlur(histogram, (11, 1), NOISE / STEP)
    offsets = np.arange(-half, half + 1) * STEP
    # The walls that meet a side at its ends fill all offsets alike.
    density -= np.median(density[:, (offsets >= -REACH) & (offsets <= OUTWARDS)], axis=1, keepdims=True) * 0.5
    peak = (
        (density >= np.roll(density, 1, 1))
        & (density > np.roll(density, -1, 1))
        & (offsets >= -REACH)
        & (offsets <= OUTWARDS)
    )
    peak &= density >= STRONG * (density * peak).max(1, keepdims=True)
    near = histogram * (np.abs(offsets - offsets[peak.argmax(1), None]) <= 2.2 * NOISE)
    seen = near.sum(1)
    found = peak.any(1) & (seen * 0.01 >= LEAST_SEEN * probes.sides.length) & (seen > 0.3 * histogram.sum(1))
    for index in np.flatnonzero(found).tolist():
        sides[index].shift(float(near[index] @ offsets / seen[index]))
