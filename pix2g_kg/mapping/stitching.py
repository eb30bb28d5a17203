"""Joins the rooms found in one window to those known around it, so that no update has to see a whole corridor."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely import Geometry, LineString, MultiPolygon, Polygon

from pix2g_kg.mapping.shapes import GRID, shared_area
from pix2g_kg.schema.shapes import offset, polygons, valid
from pix2g_kg.structure.grouping import components
from pix2g_kg.structure.plan import SMALLEST_ROOM, RoomShape

EDGE = 0.8
"""Metres. A room that comes this near a window's edge may run on beyond it."""
_GRAZE = 0.2
"""Square metres of overlap that come from two estimates of one wall."""
_SLIVER = 0.1
"""Half the width, in metres, of the strips left where a wall's estimate has moved."""
_SEAM = 0.015
"""Metres by which an outline may be straightened where two estimates of it meet."""

_Part = tuple[Geometry, RoomShape]


def stitch(
    found: Sequence[RoomShape], known: Sequence[RoomShape], window: Polygon, core: Polygon
) -> tuple[list[RoomShape], Geometry]:
    """Returns the rooms that replace `known` (the same objects where untouched), and the area decided anew."""
    inner = window.buffer(-EDGE, join_style="mitre")
    in_core = [room.footprint for room in known if _overlap(room.footprint, core) > _GRAZE]
    found = [room for room in found if any(_overlap(room.footprint, area) > _GRAZE for area in (core, *in_core))]
    whole = [room for room in found if inner.contains(room.footprint)]
    cut = [room for room in found if not inner.contains(room.footprint)]
    trusted = shapely.union_all([core, *(room.footprint for room in whole if not core.contains(room.footprint))])
    untouched, outside = [], []
    for room in known:
        if _overlap(room.footprint, trusted) <= _GRAZE:
            untouched.append(room)
        elif not inner.contains(room.footprint) or any(room.footprint.intersects(other.footprint) for other in cut):
            outside += [(piece, room) for piece in polygons(_remainder(room.footprint, trusted))]
    taken = np.array([piece for piece, _ in outside] + [room.footprint for room in untouched], object)
    parts: list[_Part] = []
    for room in cut:
        in_the_way = shapely.union_all(taken[shapely.intersects(room.footprint, taken)])
        parts.append((_remainder(room.footprint, in_the_way), room))
    links = []
    for piece, room in outside:
        continued = _continuations(piece, cut, window, core)
        if continued or not inner.contains(piece):
            links += [(len(parts), index) for index in continued]
            parts.append((piece, room))
    groups = components(len(parts), np.array(links, int).reshape(-1, 2))
    # Known pieces come first in each group, so that a room keeps its spot.
    joined = [room for group in groups for room in _joined([parts[index] for index in group[::-1]])]
    return [*untouched, *whole, *joined], trusted


def _joined(parts: Sequence[_Part]) -> list[RoomShape]:
    """One room from parts that meet, or several where they do not. The first part's spot wins."""
    grown = shapely.union_all([offset(area, _SEAM) for area, _ in parts])
    total = sum(area.area for area, _ in parts)
    largest = max(parts, key=lambda part: part[0].area)[1]
    walled = shapely.union_all([_walled(room) for _, room in parts])
    rooms = []
    for footprint in polygons(valid(offset(grown, -_SEAM).simplify(_SEAM))):
        if footprint.area >= SMALLEST_ROOM:
            spots = (room.spot for _, room in parts if shapely.contains_xy(footprint, *room.spot))
            spot = next(spots, None) or shapely.maximum_inscribed_circle(footprint, 0.1).coords[0]
            explored = sum(area.area * room.explored for area, room in parts) / total
            frontier = shapely.MultiLineString(_lines_of(footprint.boundary - walled))
            rooms.append(
                replace(largest, footprint=footprint, spot=(spot[0], spot[1]), explored=explored, frontier=frontier)
            )
    return rooms


def _lines_of(edges: Geometry) -> list[Geometry]:
    return [line for line in shapely.get_parts(shapely.line_merge(edges)) if line.length > 4 * _SLIVER]


def _walled(room: RoomShape) -> Geometry:
    """A strip along the part of the outline where the room was seen to end."""
    edges = room.footprint.boundary
    if not room.frontier.is_empty:
        edges -= room.frontier.buffer(_SEAM, quad_segs=1)
    return edges.buffer(_SLIVER, quad_segs=1)


def extended_past_horizon(axis: LineString, known: Iterable[Geometry], horizon: Polygon) -> LineString:
    """A wall measured up to the horizon, a box, continued to the far end of the known wall that it is part of."""
    ends = shapely.get_coordinates(axis)
    left, bottom, right, top = horizon.bounds
    at_horizon = ((ends <= (left + EDGE, bottom + EDGE)) | (ends >= (right - EDGE, top - EDGE))).any(axis=1)
    if not at_horizon.any():
        return axis
    walls = np.array(list(known), object)
    for end in np.flatnonzero(at_horizon):
        last_stretch = shapely.points([ends[end], axis.interpolate(EDGE if end == 0 else -EDGE).coords[0]])
        continuing = walls[shapely.dwithin(walls[:, None], last_stretch, _SLIVER).all(axis=1)]
        outwards = ends[end] - ends[1 - end]
        ends[end] = max([ends[end], *shapely.get_coordinates(continuing)], key=outwards.dot)
    return LineString(ends)


def _continuations(piece: Polygon, cut: Sequence[RoomShape], window: Polygon, core: Polygon) -> list[int]:
    """The cut rooms that a known piece runs on from: both estimates give them the same part of the margin."""
    in_margin = _overlap(piece, window)
    return [
        index
        for index, room in enumerate(cut)
        if (shared := _overlap(piece, room.footprint)) > 0
        and shared > 0.5 * min(in_margin, room.footprint.area - _overlap(room.footprint, core))
    ]


def _overlap(a: Geometry, b: Geometry) -> float:
    if not a.intersects(b):
        return 0.0
    return a.area if b.covers(a) else shared_area(a, b)


def _remainder(footprint: Geometry, taken: Geometry) -> Geometry:
    """Without slivers."""
    area = footprint if taken.is_empty else MultiPolygon(polygons(footprint.difference(taken, grid_size=GRID)))
    return MultiPolygon(polygons(offset(offset(area, -_SLIVER), _SLIVER).intersection(area, grid_size=GRID)))
