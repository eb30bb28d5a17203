"""Seats a proposed door between the faces of its rooms, and measures it between its jambs."""

from __future__ import annotations

import math

import cv2
import numpy as np
import shapely

from pix2g_kg.structure.apertures import lintel
from pix2g_kg.structure.buildings import OUTER_WALL
from pix2g_kg.structure.doorways import NARROWEST_DOOR, Gap
from pix2g_kg.structure.faces import CellMeans
from pix2g_kg.structure.interiors import BODY, UNDERFOOT
from pix2g_kg.structure.raster import sample
from pix2g_kg.structure.stations import Sides, dot
from pix2g_kg.structure.topdown import CELL, TopDown

DEEPEST = 0.6
"""Metres from the middle of a threshold to the face of a room that it opens into."""
JAMB_SEARCH = 0.35
"""Metres beyond a proposal's ends."""


def seat(gap: Gap, sides: Sides, tree: shapely.STRtree) -> None:
    """Finds the rooms on either hand, and puts the gap midway between their faces and in line with them."""
    near = tree.query(shapely.points(gap.centre), "dwithin", DEEPEST)
    facing = sides.out[near] @ gap.across
    ahead = dot(gap.centre - sides.start[near], sides.out[near])
    at = dot(gap.centre - sides.start[near], sides.along[near])
    shared = np.minimum(at + gap.width / 2, sides.length[near]) - np.maximum(at - gap.width / 2, 0)
    merit = np.where((ahead > -0.2) & (shared > 0), shared / gap.width * np.abs(facing) - np.abs(ahead), -np.inf)
    faces = []
    for hand in (facing > 0.6, facing < -0.6):
        if (merit[hand] > -np.inf).any():
            faces.append(np.flatnonzero(hand)[merit[hand].argmax()])
    gap.rooms = tuple(sides.room[near[faces]].tolist())
    if len(set(gap.rooms)) < len(gap.rooms):
        gap.rooms = ()
    if not gap.rooms:
        return
    best = max(faces, key=lambda face: sides.length[near[face]])
    if abs(facing[best]) > math.cos(math.radians(25)):
        gap.along = sides.along[near[best]]
    middle = ahead[faces] - (OUTER_WALL / 2 if len(faces) == 1 else 0)
    gap.centre = gap.centre - middle @ sides.out[near[faces]] / len(faces)


class Thresholds:
    def __init__(self, view: TopDown, doorways: np.ndarray, means: CellMeans) -> None:
        self._view, self._means = view, means
        self._blocked = view.occupied | (np.bitwise_count(view.columns & BODY) >= 3)
        floor = cv2.dilate(((view.columns & UNDERFOOT) != 0).view(np.uint8), np.ones((7, 7), np.uint8))
        self._passable = view.free | doorways | floor.view(bool)

    def measure(self, gap: Gap) -> int | None:
        """Moves the gap's ends onto its jambs and looks for a lintel. Returns the jambs seen; None if it is shut."""
        step, reach = CELL / 2, gap.width / 2
        half = round((reach + JAMB_SEARCH) / step)
        at = np.arange(-half, half + 1) * step
        x, y = gap.grid(at, np.arange(-2, 3) * CELL)
        solid = sample(self._blocked, x, y)
        jamb = solid.any(0)
        shut = jamb if gap.head else jamb | ~sample(self._passable, x, y).any(0)
        edges = np.flatnonzero(np.diff(np.concatenate([[True], shut, [True]])))
        low, high = at[edges[::2]] - step / 2, at[edges[1::2] - 1] + step / 2
        low[edges[::2] == 0], high[edges[1::2] == len(at)] = -reach, reach
        # A post or a chair may stand in the way, so every clear stretch that a walker fits through counts.
        clear = (np.minimum(high, reach) - np.maximum(low, -reach) > 0.2) & (high - low >= NARROWEST_DOOR - CELL)
        if not clear.any():
            return None
        first, last = low[clear][0], high[clear][-1]
        jambs = int(jamb[at < first].any()) + int(jamb[at > last].any())
        within = (at > first + 2 * CELL) & (at < last - 2 * CELL)
        if len(self._means.count) > 1:
            gap.head = lintel(np.bitwise_or.reduce(sample(self._view.columns, x[:, within], y[:, within])))
        else:
            gap.seen_free = True
        # A jamb's face is where its cells' points lie or, in a 2-D map, half way through its cells.
        cells = sample(self._means.index, x, y) * solid
        cells = cells[cells > 0]
        seen = (np.column_stack([self._means.x[cells], self._means.y[cells]]) - gap.centre) @ gap.along
        first = max(seen[(seen < first + CELL) & (seen > first - 2 * CELL)], default=first - CELL / 2)
        last = min(seen[(seen > last - CELL) & (seen < last + 2 * CELL)], default=last + CELL / 2)
        gap.centre, gap.width = gap.centre + gap.along * (first + last) / 2, float(last - first)
        return jambs
