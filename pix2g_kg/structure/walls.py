"""Walls from the footprints alone: two sides that face each other across a gap are the faces of one wall."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from shapely import MultiLineString, Polygon

from pix2g_kg.structure.buildings import OUTER_WALL
from pix2g_kg.structure.grouping import components
from pix2g_kg.structure.plan import Opening, WallShape

THICKEST = 0.7
"""Metres. Faces further apart have something between them that was not seen."""
THINNEST = 0.04
"""Metres given to a wall that a map draws as a mere line."""
INNER_WALL = 0.12
"""Metres assumed where the room behind a wall was not seen."""
SHORTEST = 0.25
"""Metres."""
IN_LINE = 0.06
"""Metres by which the faces of two pieces of one wall may disagree."""
PARALLEL = math.cos(math.radians(12))
CONTEXT = 12.0
"""Metres. A room this near behind a wall shows that the wall may be inside the building."""


@dataclass
class _Pieces:
    """Stretches of wall, as parallel arrays."""

    start: np.ndarray
    end: np.ndarray
    thickness: np.ndarray
    measured: np.ndarray
    exterior: np.ndarray
    rooms: list[set[int]]


def find_walls(
    footprints: Sequence[Polygon],
    openings: Sequence[Opening],
    within: Polygon | None = None,
    frontiers: Sequence[MultiLineString] = (),
) -> list[WallShape]:
    """With `within`, the whole walls that touch it. No wall is put along `frontiers`, where the map merely ends."""
    if not len(footprints):
        return []
    pieces = _pieces(footprints, openings, frontiers)
    if not pieces.rooms:
        return []
    walls = _runs(pieces)
    _join_corners(walls)
    axes = shapely.linestrings(np.stack([walls.start, walls.end], 1))
    keep = shapely.length(axes) >= SHORTEST
    if within is not None:
        keep &= shapely.dwithin(axes, within, walls.thickness / 2)
    starts, ends = walls.start.round(3).tolist(), walls.end.round(3).tolist()
    return [
        WallShape(
            *sorted((tuple(starts[i]), tuple(ends[i]))),
            round(float(walls.thickness[i]), 3),
            bool(walls.measured[i]),
            bool(walls.exterior[i]),
            tuple(sorted(walls.rooms[i])),
        )
        for i in np.flatnonzero(keep)
    ]


def _frames(start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Length, direction and right-hand normal of segments."""
    length = np.hypot(*(end - start).T)
    along = (end - start) / np.maximum(length, 1e-9)[:, None]
    return length, along, along[:, ::-1] * (1, -1)


def _near_pairs(start: np.ndarray, end: np.ndarray, distance: float) -> tuple[np.ndarray, np.ndarray]:
    lines = shapely.linestrings(np.stack([start, end], 1))
    i, j = shapely.STRtree(lines).query(lines, "dwithin", distance)
    return i[i != j], j[i != j]


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1]


def _remainder(spans: list[tuple[float, float]], low: float, high: float) -> list[tuple[float, float]]:
    return [part for a, b in spans for part in ((a, min(b, low)), (max(a, high), b)) if part[1] > part[0]]


def _pieces(
    footprints: Sequence[Polygon], openings: Sequence[Opening], frontiers: Sequence[MultiLineString]
) -> _Pieces:
    rings, room = shapely.get_rings(shapely.orient_polygons(footprints), return_index=True)
    xy, ring = shapely.get_coordinates(rings, return_index=True)
    linked = ring[1:] == ring[:-1]
    start, end, room = xy[:-1][linked], xy[1:][linked], room[ring[1:][linked]]
    length, along, out = _frames(start, end)
    bare = [[(0.0, span)] for span in length.tolist()]
    for side, low, high in _unwalled(start, end, openings, frontiers):
        bare[side] = _remainder(bare[side], low, high)

    i, j = _near_pairs(start, end, THICKEST)
    opposed = _dot(along[i], along[j]) < -PARALLEL
    i, j = i[opposed & (i < j)], j[opposed & (i < j)]
    low, high = _dot(end[j] - start[i], along[i]).clip(0), np.minimum(_dot(start[j] - start[i], along[i]), length[i])
    gap = _dot(start[i] + along[i] * ((low + high) / 2)[:, None] - start[j], out[j])
    facing = np.flatnonzero((high - low > IN_LINE) & (gap > -THINNEST) & (gap <= THICKEST))
    rows = []
    for pair in facing[np.argsort(gap[facing], kind="stable")].tolist():
        a, b = i[pair], j[pair]
        for first, last in [(max(s, low[pair]), min(e, high[pair])) for s, e in bare[a]]:
            if last - first > IN_LINE:
                face = start[a] + np.outer((first, last), along[a])
                axis = face - np.outer(_dot(face - start[b], out[b]) / 2, out[b])
                rows.append((*axis, max(gap[pair], THINNEST), True, False, {int(room[a]), int(room[b])}))
        bare[a] = _remainder(bare[a], low[pair], high[pair])
        bare[b] = _remainder(
            bare[b], *_dot(start[a] + np.outer((high[pair], low[pair]), along[a]) - start[b], along[b])
        )

    # What is left has one face. Short scraps are where another wall abuts, or the end of a wall.
    single = [
        (a, s, e)
        for a, spans in enumerate(bare)
        for s, e in spans
        if e - s > (THICKEST if e - s < length[a] - 1e-6 else SHORTEST)
    ]
    if single:
        side, first, last = (np.array(column) for column in zip(*single, strict=True))
        a, b = (start[side] + along[side] * at[:, None] for at in (first, last))
        exterior = _faces_outdoors(footprints, (a + b) / 2, out[side])
        thickness = np.where(exterior, OUTER_WALL, INNER_WALL)
        shift = out[side] * thickness[:, None] / 2
        rooms = [{number} for number in room[side].tolist()]
        rows += zip(a + shift, b + shift, thickness, [False] * len(side), exterior, rooms, strict=True)
    return _Pieces(*(np.array([row[k] for row in rows]) for k in range(5)), [row[5] for row in rows])


def _unwalled(
    start: np.ndarray, end: np.ndarray, openings: Sequence[Opening], frontiers: Sequence[MultiLineString]
) -> list[tuple[int, float, float]]:
    """Stretches of the sides that lie on a frontier, or in an opening with no wall above it."""
    gaps = [o for o in openings if o.kind == "opening" and not o.height_measured]
    spans = [np.add(o.centre, np.outer((-0.5, 0.5), (math.cos(o.yaw), math.sin(o.yaw))) * o.width) for o in gaps]
    lines = [shapely.get_coordinates(line)[[0, -1]] for line in shapely.get_parts(frontiers)] if len(frontiers) else []
    if not spans + lines:
        return []
    ends, reach = np.array(spans + lines), np.repeat([THICKEST / 2, IN_LINE], [len(spans), len(lines)])
    sides = shapely.STRtree(shapely.linestrings(np.stack([start, end], 1)))
    gap, side = sides.query(shapely.linestrings(ends), "dwithin", reach)
    along = _frames(start, end)[1][side]
    parallel = np.abs(_dot(along, _frames(ends[:, 0], ends[:, 1])[1][gap])) > math.cos(math.radians(35))
    at = np.sort(_dot(ends[gap] - start[side, None], along[:, None]))
    return list(zip(side[parallel].tolist(), *at[parallel].T.tolist(), strict=True))


def _faces_outdoors(footprints: Sequence[Polygon], middles: np.ndarray, out: np.ndarray) -> np.ndarray:
    rays = shapely.linestrings(np.stack([middles + out * IN_LINE, middles + out * CONTEXT / 2], 1))
    return np.bincount(shapely.STRtree(footprints).query(rays, "intersects")[0], minlength=len(middles)) == 0


def _runs(pieces: _Pieces) -> _Pieces:
    """Joins pieces that continue one another past the walls that abut them."""
    length, along, out = _frames(pieces.start, pieces.end)
    middle = (pieces.start + pieces.end) / 2
    i, j = _near_pairs(pieces.start, pieces.end, THICKEST + IN_LINE)
    aside = np.maximum(*(np.abs(_dot(point[j] - middle[i], out[i])) for point in (pieces.start, pieces.end)))
    alike = (pieces.measured[i] == pieces.measured[j]) & (pieces.exterior[i] == pieces.exterior[j])
    alike &= (length[i] >= length[j]) & (aside + np.abs(pieces.thickness[i] - pieces.thickness[j]) / 2 <= IN_LINE)
    alike &= np.abs(_dot(along[i], along[j])) > PARALLEL
    rows = []
    for group in components(len(length), np.column_stack([i, j])[alike]):
        first = group[0]
        if len(group) == 1:
            rows.append((pieces.start[first], pieces.end[first], pieces.thickness[first], first, pieces.rooms[first]))
            continue
        ends, weights = np.vstack([pieces.start[group], pieces.end[group]]), length[group] / length[group].sum()
        centre = weights @ middle[group]
        spread = (ends - centre) * np.sqrt(np.tile(weights, 2))[:, None]
        direction = np.linalg.eigh(spread.T @ spread)[1][:, 1]
        at = (ends - centre) @ direction
        rooms = set().union(*(pieces.rooms[member] for member in group))
        rows.append(
            (
                centre + at.min() * direction,
                centre + at.max() * direction,
                weights @ pieces.thickness[group],
                first,
                rooms,
            )
        )
    start, end, thickness, first = (np.array([row[k] for row in rows]) for k in range(4))
    return _Pieces(start, end, thickness, pieces.measured[first], pieces.exterior[first], [row[4] for row in rows])


def _join_corners(walls: _Pieces) -> None:
    """Moves each end along its axis onto the nearest axis that crosses it, so that walls meet in a BIM tool."""
    length, along, out = _frames(walls.start, walls.end)
    i, j = _near_pairs(walls.start, walls.end, THICKEST + IN_LINE)
    sine = _dot(along[i], out[j])
    i, j, sine = (values[np.abs(sine) > 0.1] for values in (i, j, sine))
    at = _dot(walls.start[j] - walls.start[i], out[j]) / sine
    crossing = walls.start[i] + along[i] * at[:, None]
    on_other = _dot(crossing - walls.start[j], along[j])
    beyond = np.maximum(-on_other, on_other - length[j]).clip(0)
    for ends, extension in ((walls.start, -at), (walls.end, at - length[i])):
        fits = (extension > -np.minimum(walls.thickness[j], length[i] / 3)) & (
            extension <= walls.thickness[j] / 2 + THICKEST / 2
        )
        fits &= beyond <= walls.thickness[i] / 2 + THICKEST / 2
        worst_first = np.flatnonzero(fits)[np.argsort(-(np.abs(extension) + beyond)[fits], kind="stable")]
        ends[i[worst_first]] = crossing[worst_first]
