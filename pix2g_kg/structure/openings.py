"""Doors, wide openings and windows: proposed by the segmenter or by holes in the walls, then measured."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import shapely

from pix2g_kg.structure.apertures import Aperture, lintel
from pix2g_kg.structure.buildings import OUTER_WALL
from pix2g_kg.structure.doorways import NARROWEST_DOOR, Gap
from pix2g_kg.structure.faces import CellMeans
from pix2g_kg.structure.interiors import BODY
from pix2g_kg.structure.raster import sample
from pix2g_kg.structure.stations import Sides, dot
from pix2g_kg.structure.topdown import CELL, TopDown

WIDEST_DOOR = 2.0
"""Metres, for a double door. Anything wider is an opening."""
OUTER_DOOR = (0.7, 2.3)
"""Metres: the least width of an outer door, and the greatest height that is usual."""
DEEPEST = 0.6
"""Metres from the middle of a threshold to the face of a room that it opens into."""
JAMB_SEARCH = 0.35
"""Metres beyond a proposal's ends."""


def find_gaps(
    view: TopDown, means: CellMeans, sides: Sides, proposals: Sequence[Gap], apertures: Sequence[Aperture]
) -> list[Gap]:
    blocked = view.occupied | (np.bitwise_count(view.columns & BODY) >= 3)
    tree = shapely.STRtree(sides.lines)
    gaps: list[Gap] = []
    for gap in proposals:
        _seat(gap, sides, tree)
        if gap.rooms and _measure(gap, blocked, view.columns, means):
            _add(gaps, gap)
    for aperture in apertures:
        (first, last), width = aperture.ends, math.dist(*aperture.ends)
        gap = Gap(
            (first + last) / 2, (last - first) / width, width + CELL, (aperture.room,), aperture.sill, aperture.head
        )
        if any(_same(other, gap) for other in gaps):
            continue
        gap.centre += gap.across * CELL
        _seat(gap, sides, tree)
        inner = len(gap.rooms) == 2
        gap.window = aperture.sill > 0 or not (inner or _leads_out(aperture, gap.width))
        framed = aperture.sill > 0 or aperture.head is not None or not gap.window
        if gap.rooms and framed and not (inner and aperture.backed):
            if not gap.window:
                _measure(gap, blocked, view.columns, means)
            _add(gaps, gap)
    return gaps


def _leads_out(aperture: Aperture, width: float) -> bool:
    """Whether a hole down to the floor in an outer wall is a door, rather than glazing."""
    if aperture.head is None or aperture.backed or not OUTER_DOOR[0] <= width <= WIDEST_DOOR:
        return False
    return aperture.head <= OUTER_DOOR[1] or aperture.floor_beyond


def _same(one: Gap, other: Gap) -> bool:
    if not any(room in other.rooms for room in one.rooms):
        return False
    apart = other.centre - one.centre
    return (
        abs(apart @ one.along) < max(one.width, other.width) / 2
        and abs(apart @ one.across) < DEEPEST
        and (abs(one.along @ other.along) > 0.7 or math.hypot(*apart) < NARROWEST_DOOR / 2)
    )


def _add(gaps: list[Gap], gap: Gap) -> None:
    if not any(_same(other, gap) for other in gaps):
        gaps.append(gap)


def _seat(gap: Gap, sides: Sides, tree: shapely.STRtree) -> None:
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


def _measure(gap: Gap, blocked: np.ndarray, columns: np.ndarray, means: CellMeans) -> bool:
    """Moves the gap's ends onto its jambs and looks for a lintel. False if nothing could pass."""
    step = CELL / 2
    half = round((gap.width / 2 + JAMB_SEARCH) / step)
    at = np.arange(-half, half + 1) * step
    x, y = gap.grid(at, np.arange(-2, 3) * CELL)
    solid = sample(blocked, x, y)
    shut = solid.any(0)
    edges = np.flatnonzero(np.diff(np.concatenate([[True], shut, [True]])))
    if not len(edges):
        return False
    low, high = at[edges[::2]] - step / 2, at[edges[1::2] - 1] + step / 2
    low[edges[::2] == 0], high[edges[1::2] == len(at)] = -gap.width / 2, gap.width / 2
    # A post or a chair may stand in the way, so every clear stretch that a walker fits through counts.
    clear = (np.minimum(high, gap.width / 2) - np.maximum(low, -gap.width / 2) > 0.2) & (
        high - low >= NARROWEST_DOOR - CELL
    )
    if not clear.any():
        return False
    first, last = low[clear][0], high[clear][-1]
    within = (at > first + 2 * CELL) & (at < last - 2 * CELL)
    gap.head = lintel(np.bitwise_or.reduce(sample(columns, x[:, within], y[:, within])))
    # A jamb's face is where its cells' points lie or, in a 2-D map, half way through its cells.
    cells = sample(means.index, x, y) * solid
    cells = cells[cells > 0]
    seen = (means.x[cells] - gap.centre[0]) * gap.along[0] + (means.y[cells] - gap.centre[1]) * gap.along[1]
    first = max(seen[(seen < first + CELL) & (seen > first - 2 * CELL)], default=first - CELL / 2)
    last = min(seen[(seen > last - CELL) & (seen < last + 2 * CELL)], default=last + CELL / 2)
    gap.centre, gap.width = gap.centre + gap.along * (first + last) / 2, float(last - first)
    return True
