"""Where a robot may drive in a saved cloud, which has no rays to show what was seen free."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from pix2g_kg.structure.bands import UNDERFOOT
from pix2g_kg.structure.plan import Opening
from pix2g_kg.structure.raster import morph
from pix2g_kg.structure.topdown import CELL, TopDown, band

GAP_ON_THE_GROUND, GAP_UPSTAIRS = 14, 4
"""Widest gap between points that is still floor, in point spacings. Upstairs, a wider one may be a void."""
SUNKEN = band(-0.85, -0.25)
BRINK = 0.5
"""Metres around points under the floor that count as a drop, unless floor was measured there as well."""
LEAF_DEPTH = 0.3
"""Metres across a threshold in which the points of an open door are its own leaf, as another scan saw it."""
TRAIL_DEPTH = 0.6
"""The same, beside a trail."""
JAMB = 0.05
"""Metres."""


def free_floor(view: TopDown, *, on_the_ground: bool) -> np.ndarray:
    """bool: there is floor here, whatever stands on it.

    On the lowest storey any point shows that the sensor looked here, so a ceiling stands in for the floor that an
    upward-looking LiDAR or the foot of a tripod missed.
    """
    floor = morph(view.has_points(UNDERFOOT), cv2.MORPH_CLOSE, GAP_UPSTAIRS * view.spacing)
    if not on_the_ground:
        return floor
    looked_at = morph(view.has_points(), cv2.MORPH_CLOSE, GAP_ON_THE_GROUND * view.spacing)
    drop = morph(view.has_points(SUNKEN), cv2.MORPH_DILATE, BRINK)
    return floor | (looked_at & ~drop)


def out_of_the_way(view: TopDown, trails: np.ndarray, openings: Sequence[Opening]) -> np.ndarray:
    """bool: the cells whose points are no obstacle. In an open door, a trail looks like a leaf."""
    beside_a_trail = morph(trails, cv2.MORPH_DILATE, TRAIL_DEPTH)
    leaves, passages = (_open_thresholds(view, openings, depth) for depth in (LEAF_DEPTH, TRAIL_DEPTH))
    return trails | leaves | (passages & beside_a_trail)


def _open_thresholds(view: TopDown, openings: Sequence[Opening], depth: float) -> np.ndarray:
    """bool: the cells between the jambs of the doors that stand open."""
    cells = np.zeros(view.columns.shape, np.uint8)
    for door in openings:
        if door.state == "open":
            centre = (door.centre - view.origin) / CELL - 0.5
            size = (door.width - 2 * JAMB) / CELL - 1, depth / CELL
            corners = cv2.boxPoints((centre.tolist(), size, math.degrees(door.yaw)))
            cv2.fillConvexPoly(cells, np.rint(corners).astype(np.int32), (1,))
    return cells.view(bool)
