"""Stretches of wall from the footprints alone: two sides that face each other across a gap are one wall's faces."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from shapely import MultiLineString, Polygon

from pix2g_kg.structure.plan import Opening
from pix2g_kg.structure.rooms.probes import Sides, dot
from pix2g_kg.structure.walls.buildings import OUTER_WALL

THICKEST = 0.7
"""Metres. Faces further apart have something between them that was not seen."""
THINNEST = 0.04
"""Metres given to a wall that a map draws as a mere line."""
INNER_WALL = 0.12
"""Metres assumed where the room behind a wall was not seen."""
SHORTEST = 0.3
"""Metres."""
IN_LINE = 0.06
"""Metres by which two estimates of one face may disagree."""
PARALLEL = math.cos(math.radians(12))
UNSEEN_ROOM = 6.0
"""Metres. A wall with a room this near behind it is inside the building."""

_Spans = list[tuple[float, float]]


class Piece(NamedTuple):
    start: np.ndarray
    end: np.ndarray
    thickness: float
    measured: bool
    exterior: bool
    rooms: frozenset[int]


def find_pieces(
    footprints: Sequence[Polygon], openings: Sequence[Opening], frontiers: Sequence[MultiLineString]
) -> list[Piece]:
    sides = Sides.of(footprints)
    free = [[(0.0, length)] for length in sides.length.tolist()]
    for side, low, high in _unwalled(sides, openings, frontiers):
        free[side] = _without(free[side], low, high)
    pieces = list(_two_faced(sides, free))
    return pieces + _one_faced(sides, free, footprints)


def _without(spans: _Spans, low: float, high: float) -> _Spans:
    return [part for a, b in spans for part in ((a, min(b, low)), (max(a, high), b)) if part[1] > part[0]]


def _unwalled(
    sides: Sides, openings: Sequence[Opening], frontiers: Sequence[MultiLineString]
) -> list[tuple[int, float, float]]:
    """Stretches of the sides that lie on a frontier, or in an opening with no wall above it."""
    gaps = [o for o in openings if o.kind == "opening" and not o.height_measured]
    spans = [np.add(o.centre, np.outer((-0.5, 0.5), (math.cos(o.yaw), math.sin(o.yaw))) * o.width) for o in gaps]
    xy, line = shapely.get_coordinates(shapely.get_parts(np.array(frontiers, object)), return_index=True)
    ends = np.concatenate([np.reshape(spans, (-1, 2, 2)), np.stack([xy[:-1], xy[1:]], 1)[line[1:] == line[:-1]]])
    if not len(ends):
        return []
    bare = Sides.between(ends[:, 0], ends[:, 1])
    reach = np.where(np.arange(len(ends)) < len(spans), THICKEST / 2, IN_LINE)
    gap, side = shapely.STRtree(sides.lines).query(bare.lines, "dwithin", reach)
    parallel = np.abs(dot(sides.along[side], bare.along[gap])) > math.cos(math.radians(35))
    at = np.sort(dot(ends[gap] - sides.start[side, None], sides.along[side, None]))
    return list(zip(side[parallel].tolist(), *at[parallel].T.tolist(), strict=True))


def _two_faced(sides: Sides, free: list[_Spans]) -> Iterator[Piece]:
    """Thinnest first. What becomes wall is taken out of `free`."""
    start, end, along, out = sides.start, sides.end, sides.along, sides.out
    i, j = sides.near_pairs(THICKEST)
    opposed = (dot(along[i], along[j]) < -PARALLEL) & (i < j)
    i, j = i[opposed], j[opposed]
    low = dot(end[j] - start[i], along[i]).clip(0)
    high = np.minimum(dot(start[j] - start[i], along[i]), sides.length[i])
    gap = dot(start[i] + along[i] * ((low + high) / 2)[:, None] - start[j], out[j])
    # A place `at` along i lies at `offset + slope * at` along j.
    offset, slope = dot(start[i] - start[j], along[j]), dot(along[i], along[j])
    # Faces that are shorter than the gap between them belong to a niche or a pillar's ends, not to a wall.
    facing = np.flatnonzero((high - low > np.maximum(IN_LINE, 0.7 * gap)) & (gap > -THINNEST) & (gap <= THICKEST))
    for pair in facing[np.argsort(gap[facing], kind="stable")].tolist():
        a, b = i[pair], j[pair]
        for first, last in [(max(s, low[pair]), min(e, high[pair])) for s, e in free[a]]:
            if last - first > IN_LINE:
                face = start[a] + np.outer((first, last), along[a])
                axis = face - np.outer((face - start[b]) @ out[b] / 2, out[b])
                rooms = frozenset(sides.room[[a, b]].tolist())
                yield Piece(axis[0], axis[1], max(gap[pair], THINNEST), True, False, rooms)
        free[a] = _without(free[a], low[pair], high[pair])
        free[b] = _without(free[b], offset[pair] + slope[pair] * high[pair], offset[pair] + slope[pair] * low[pair])


def _one_faced(sides: Sides, free: list[_Spans], footprints: Sequence[Polygon]) -> list[Piece]:
    """What is left, but for scraps: they are where another wall abuts, or the free end of a wall."""
    left = [
        (side, first, last)
        for side, (spans, length) in enumerate(zip(free, sides.length.tolist(), strict=True))
        for first, last in spans
        if last - first > (THICKEST if last - first < length - 1e-6 else SHORTEST)
    ]
    if not left:
        return []
    side, first, last = (np.array(column) for column in zip(*left, strict=True))
    start, end = (sides.start[side] + sides.along[side] * at[:, None] for at in (first, last))
    out = sides.out[side]
    blocked = np.zeros(len(side))
    for share in (0.2, 0.5, 0.8):
        at = start + share * (end - start)
        rays = Sides.between(at + out * IN_LINE, at + out * UNSEEN_ROOM).lines
        blocked[shapely.STRtree(rays).query(footprints, "intersects")[1]] += 1
    exterior = blocked < 2
    thickness = np.where(exterior, OUTER_WALL, INNER_WALL)
    start, end = (face + out * thickness[:, None] / 2 for face in (start, end))
    rooms = sides.room[side].tolist()
    return [Piece(start[k], end[k], thickness[k], False, exterior[k], frozenset([rooms[k]])) for k in range(len(side))]
