"""The mesh of one element, and the shapes in plan that follow from it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from pix2g_kg.schema.transforms import moved, planar_pose

CRACK = 0.002
"""Metres. Rounding leaves narrower gaps between the triangles of one mesh."""
UPRIGHT_AREA = 1e-8
"""Square metres. A triangle that covers less in plan stands upright."""


@dataclass(frozen=True, eq=False)
class Body:
    triangles: np.ndarray
    """(n, 3, 3) in metres on the map, wound anticlockwise as seen from outside."""
    yaw: float = 0.0
    """Of the element's own x axis."""

    @property
    def points(self) -> np.ndarray:
        return self.triangles.reshape(-1, 3)

    @cached_property
    def bottom(self) -> float:
        return float(self.triangles[..., 2].min())

    @cached_property
    def top(self) -> float:
        return float(self.triangles[..., 2].max())

    @cached_property
    def footprint(self) -> shapely.Geometry:
        """All that it covers, seen from above."""
        faces = shapely.polygons(self.triangles[..., :2])
        union = shapely.union_all(faces[shapely.area(faces) > UPRIGHT_AREA])
        return closed(union, CRACK).simplify(CRACK / 2)

    @cached_property
    def hull(self) -> shapely.Geometry:
        """Convex, in plan."""
        return shapely.linestrings(self.points[:, :2]).convex_hull

    def box(self, yaw: float) -> tuple[np.ndarray, np.ndarray]:
        """Centre and size of the upright box around it whose length runs along `yaw`."""
        map_from_box = planar_pose(self.points[0, 0], self.points[0, 1], yaw)
        local = moved(np.linalg.inv(map_from_box), self.points)
        low, high = local.min(axis=0), local.max(axis=0)
        return moved(map_from_box, (low + high) / 2), high - low


def closed(area: shapely.Geometry, gap: float) -> shapely.Geometry:
    """The area with its gaps of up to that many metres filled."""
    return area.buffer(gap / 2, join_style="mitre").buffer(-gap / 2, join_style="mitre")


def long_side(outline: shapely.Geometry) -> float:
    """The direction of the longer side of the smallest rectangle around the outline."""
    corner = shapely.get_coordinates(outline)[0]
    near_origin = shapely.transform(outline, lambda xy: xy - corner)  # Map coordinates would cost precision.
    sides = np.diff(shapely.get_coordinates(near_origin.oriented_envelope), axis=0)
    if not len(sides):
        return 0.0
    dx, dy = max(sides, key=lambda side: side @ side)
    return math.atan2(dy, dx)
