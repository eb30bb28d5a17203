"""Completes a room behind its furniture: a small notch in its outline where nothing at all was seen is a shadow."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely

from pix2g_kg.structure.raster import sample
from pix2g_kg.structure.rooms.corners import Side, joined
from pix2g_kg.structure.topdown import CELL

LARGEST_SHADOW = 2.0
"""Square metres."""
WALLED = 0.5
"""A notch with obstacles along this share of its edge is a shaft or a pillar."""


@dataclass(frozen=True)
class Shadows:
    labels: np.ndarray
    room: int
    free: np.ndarray
    obstacles: np.ndarray
    """With a margin, as an outline runs beside them."""

    def __call__(self, run: list[Side]) -> list[Side] | None:
        """The first and last sides made to meet, if those between go round a shadow."""
        before, *notch, after = run
        if not (notch and before.square and after.square) or sum(side.length for side in notch) > 2 * LARGEST_SHADOW:
            return None
        edge = [before.foot(before.end), *(side.end for side in notch[:-1]), after.foot(after.start)]
        if max(side.offset(*point) for side in (before, after) for point in edge) > 2 * CELL:
            return None
        corner, wall = before.crossing(after), None
        if corner is None and (before.dx * after.dx + before.dy * after.dy < 0 or not (wall := joined(before, after))):
            return None
        if len(outline := [*edge, corner] if corner else edge) < 3 or not self._unseen(edge, shapely.Polygon(outline)):
            return None
        if wall:
            return [wall]
        before.end = after.start = corner or before.end
        return [before, after]

    def fills(self, hole: list[Side]) -> bool:
        edge = [side.start for side in hole]
        return len(edge) < 3 or self._unseen([*edge, edge[0]], shapely.Polygon(edge))

    def _unseen(self, edge: list[tuple[float, float]], area: shapely.Polygon) -> bool:
        # With the room on its left, an edge runs clockwise round what the room lacks.
        if area.area > LARGEST_SHADOW or area.exterior.is_ccw:
            return False
        along = shapely.get_coordinates(shapely.segmentize(shapely.linestrings(edge), 2 * CELL))
        if sample(self.obstacles, *along.T).mean() >= WALLED:
            return False
        left, bottom, right, top = area.bounds
        x, y = np.meshgrid(np.arange(left, right, CELL), np.arange(bottom, top, CELL))
        inside = shapely.contains_xy(area, x, y)
        rooms, free = (sample(image, x[inside], y[inside]) for image in (self.labels, self.free))
        return bool(((rooms != self.room) & (free | (rooms > 0))).sum() <= 0.03 * len(rooms))
