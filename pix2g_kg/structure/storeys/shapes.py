"""What makes a storey and a stair, whether they are found in a whole cloud or along a robot's path."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely

from pix2g_kg.schema.shapes import largest_polygon
from pix2g_kg.structure.plan import StairShape

SAME_LEVEL = 0.9
"""Metres. Floors closer than this are one storey, with drift or a few steps between them."""
LOWEST_STOREY = 2.0
"""Metres from floor to floor. What is level and nearer than this to a floor is a landing, a stage or a desk."""
LANDING = 3.0
"""Most metres from one flight of a stair to the next."""
USUAL_WIDTH = 1.0
"""Metres, for a stair or a lift whose width was not seen."""


def nearest_level(elevations: Sequence[float], z: float) -> int:
    return min(range(len(elevations)), key=lambda level: abs(elevations[level] - z))


def stair_along(path: np.ndarray, width: float = USUAL_WIDTH) -> StairShape:
    """`path` is the (n, 3) walking line from one floor to the other, upwards or downwards."""
    footprint = shapely.linestrings(path[:, :2]).buffer(
        width / 2, cap_style="flat", join_style="mitre", mitre_limit=1.5
    )
    rising = path if path[-1, 2] > path[0, 2] else path[::-1]
    return StairShape(largest_polygon(footprint.simplify(0.05)), rising, round(width, 1))


def lift(one_end: np.ndarray, other_end: np.ndarray) -> StairShape:
    """Between two points on floors."""
    path = np.array(sorted([one_end, other_end], key=lambda end: end[2]), float)
    return StairShape(shapely.Point(path[0, :2]).buffer(USUAL_WIDTH / 2, cap_style="square"), path, USUAL_WIDTH)
