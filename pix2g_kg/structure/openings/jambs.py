"""Seats a proposed door between the faces of its rooms, and measures it between its jambs."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np
import shapely

from pix2g_kg.structure.bands import BODY, UNDERFOOT
from pix2g_kg.structure.density import THIN_CLOUD
from pix2g_kg.structure.openings.apertures import lintel
from pix2g_kg.structure.openings.proposals import NARROWEST_DOOR, Gap
from pix2g_kg.structure.raster import morph, sample
from pix2g_kg.structure.rooms.faces import CellMeans
from pix2g_kg.structure.rooms.probes import Sides, dot
from pix2g_kg.structure.topdown import CELL, TopDown
from pix2g_kg.structure.walls.buildings import OUTER_WALL

DEEPEST = 0.6
"""Metres from the middle of a threshold to the face of a room that it opens into."""
WIDEST_OPENING = 3.5
"""Metres."""
JAMB_SEARCH = 0.35
"""Metres beyond a proposal's ends."""
LEAST_REACH = 0.5
"""Metres. The segmenter may have marked only one half of a door."""
JAMB_LAYERS = 3
"""Layers of a column that a jamb fills at least. In a thin cloud one must do."""


def seat(gaps: Sequence[Gap], sides: Sides) -> None:
    """Finds the rooms on either hand, and puts each gap midway between their faces and in line with them."""
    if not gaps:
        return
    centres, across = np.array([gap.centre for gap in gaps]), np.array([gap.across for gap in gaps])
    near, side = shapely.STRtree(sides.lines).query(shapely.points(centres), "dwithin", DEEPEST)
    facing, width = dot(sides.out[side], across[near]), np.array([gap.width for gap in gaps])[near]
    ahead, at = (dot(centres[near] - sides.start[side], axis[side]) for axis in (sides.out, sides.along))
    shared = np.minimum(at + width / 2, sides.length[side]) - np.maximum(at - width / 2, 0)
    fits = np.flatnonzero((ahead > -0.2) & (shared > 0) & (np.abs(facing) > 0.6))
    best_last = fits[np.argsort((shared / width * np.abs(facing) - np.abs(ahead))[fits], kind="stable")]
    hands = np.full((len(gaps), 2), -1)
    hands[near[best_last], (facing[best_last] < 0).astype(int)] = best_last
    for gap, both in zip(gaps, hands.tolist(), strict=True):
        faces = [face for face in both if face >= 0]
        rooms = tuple(sides.room[side[faces]].tolist())
        gap.rooms = rooms if len(set(rooms)) == len(rooms) else ()
        if gap.rooms:
            longest = max(faces, key=lambda face: sides.length[side[face]])
            if abs(facing[longest]) > math.cos(math.radians(25)):
                gap.along = sides.along[side[longest]]
            middle = ahead[faces] - (OUTER_WALL / 2 if len(faces) == 1 else 0)
            gap.centre = gap.centre - middle @ sides.out[side[faces]] / len(faces)
        if len(gap.rooms) == 2:
            starts, ends = (
                ((point[side[faces]] - gap.centre) @ gap.along).tolist() for point in (sides.start, sides.end)
            )
            gap.shared = -max(map(min, starts, ends)), min(map(max, starts, ends))


class JambFinder:
    def __init__(self, view: TopDown, doorways: np.ndarray, means: CellMeans) -> None:
        self._view, self._means = view, means
        layers = JAMB_LAYERS if view.spacing < THIN_CLOUD else 1
        self._blocked, self._passable = view.occupied, view.free | doorways
        if view.is_cloud:
            self._blocked = view.occupied | (np.bitwise_count(view.columns & BODY) >= layers)
            self._passable |= morph(view.has_points(UNDERFOOT), cv2.MORPH_DILATE, 0.35)

    def measure(self, gap: Gap) -> int | None:
        """Moves the gap's ends onto its jambs and looks for a lintel. Returns the jambs seen; None if it is shut."""
        step, reach = CELL / 2, gap.width / 2
        # A proposal may be a mere part of a wide opening.
        behind, ahead = (
            round((max(reach, LEAST_REACH, min(run, WIDEST_OPENING)) + JAMB_SEARCH) / step) for run in gap.shared
        )
        at = np.arange(-behind, ahead + 1) * step
        x, y = gap.grid(at, np.arange(-2, 3) * CELL)
        solid = sample(self._blocked, x, y)
        jamb = np.logical_or.reduce(solid)
        shut = jamb if gap.head else jamb | ~sample(self._passable, x, y).any(0)
        edges = np.flatnonzero(np.diff(np.concatenate([[True], shut, [True]])))
        low, high = at[edges[::2]] - step / 2, at[edges[1::2] - 1] + step / 2
        low[edges[::2] == 0], high[edges[1::2] == len(at)] = -reach, reach
        # A post or a chair may stand in the way, so every clear stretch that a walker fits through counts.
        clear = (np.minimum(high, reach) - np.maximum(low, -reach) > 0.2) & (high - low >= NARROWEST_DOOR - CELL)
        if not clear.any():
            return None
        first, last = low[clear][0], high[clear][-1]
        jambs = sum(int(jamb[np.abs(at - end) < JAMB_SEARCH].any()) for end in (first, last))
        within = (at > first + 2 * CELL) & (at < last - 2 * CELL)
        if self._means:
            gap.head = lintel(np.bitwise_or.reduce(sample(self._view.columns, x[:, within], y[:, within])))
        else:
            gap.seen_free = True
        # A jamb's face is where its cells' points lie or, in a 2-D map, just inside its cells.
        cells = sample(self._means.index, x, y) * solid
        cells = cells[cells > 0]
        seen = (np.column_stack([self._means.x[cells], self._means.y[cells]]) - gap.centre) @ gap.along
        first = max(seen[(seen < first + CELL) & (seen > first - 2 * CELL)], default=first - CELL / 4)
        last = min(seen[(seen > last - CELL) & (seen < last + 2 * CELL)], default=last + CELL / 4)
        gap.centre, gap.width = gap.centre + gap.along * (first + last) / 2, float(last - first)
        return jambs
