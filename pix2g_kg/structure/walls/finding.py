"""Whole walls from their pieces: each runs on past the walls that abut it, and ends on the axis of the next."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely
from shapely import MultiLineString, Polygon

from pix2g_kg.structure.grouping import components
from pix2g_kg.structure.plan import Opening, Point2, WallShape
from pix2g_kg.structure.rooms.probes import Sides, dot
from pix2g_kg.structure.walls.pieces import IN_LINE, PARALLEL, SHORTEST, THICKEST, Piece, find_pieces

JOINT = THICKEST + IN_LINE
"""Metres between pieces that may meet: the thickest wall fits between them."""


def find_walls(
    footprints: Sequence[Polygon],
    openings: Sequence[Opening],
    within: Polygon | None = None,
    frontiers: Sequence[MultiLineString] = (),
) -> list[WallShape]:
    """With `within`, the whole walls that touch it. No wall is put along `frontiers`, where the map merely ends."""
    pieces = find_pieces(footprints, openings, frontiers) if len(footprints) else []
    walls = [wall for wall in _runs(pieces) if np.hypot(*(wall.end - wall.start)) >= SHORTEST] if pieces else []
    if not walls:
        return []
    axes = _joined_at_corners(_axes(walls), np.array([wall.thickness for wall in walls]))
    near = shapely.dwithin(axes.lines, within, [w.thickness / 2 for w in walls]) if within else [True] * len(walls)
    return [
        WallShape(
            _point(min(start, end)),
            _point(max(start, end)),
            round(float(wall.thickness), 3),
            bool(wall.measured),
            bool(wall.exterior),
            tuple(sorted(wall.rooms)),
        )
        for wall, start, end, wanted in zip(walls, axes.start.tolist(), axes.end.tolist(), near, strict=True)
        if wanted
    ]


def _point(xy: list[float]) -> Point2:
    return round(xy[0], 3), round(xy[1], 3)


def _axes(pieces: list[Piece]) -> Sides:
    return Sides.between(np.array([piece.start for piece in pieces]), np.array([piece.end for piece in pieces]))


def _runs(pieces: list[Piece]) -> list[Piece]:
    axes = _axes(pieces)
    thickness, kind = np.array([(piece.thickness, piece.measured + 2 * piece.exterior) for piece in pieces]).T
    i, j = axes.near_pairs(JOINT)
    aside = np.maximum(*(np.abs(dot(ends[j] - axes.start[i], axes.out[i])) for ends in (axes.start, axes.end)))
    alike = (kind[i] == kind[j]) & (axes.length[i] >= axes.length[j])
    alike &= aside + np.abs(thickness[i] - thickness[j]) / 2 <= IN_LINE
    alike &= np.abs(dot(axes.along[i], axes.along[j])) > PARALLEL
    runs = []
    for group in components(len(pieces), np.column_stack([i, j])[alike]):
        run = pieces[group[0]]
        if len(group) > 1:
            ends = np.vstack([axes.start[group], axes.end[group]])
            weights = np.tile(axes.length[group], 2) / axes.length[group].sum() / 2
            centre = weights @ ends
            direction = np.linalg.eigh((ends - centre).T * weights @ (ends - centre))[1][:, 1]
            at = (ends - centre) @ direction
            run = run._replace(
                start=centre + at.min() * direction,
                end=centre + at.max() * direction,
                thickness=weights @ np.tile(thickness[group], 2),
                rooms=run.rooms.union(*(pieces[member].rooms for member in group)),
            )
        runs.append(run)
    return runs


def _joined_at_corners(axes: Sides, thickness: np.ndarray) -> Sides:
    """Moves each end along its axis onto the nearest axis that crosses it, so that walls meet in a BIM tool."""
    i, j = axes.near_pairs(JOINT)
    sine = dot(axes.along[i], axes.out[j])
    i, j, sine = (values[np.abs(sine) > 0.1] for values in (i, j, sine))
    at = dot(axes.start[j] - axes.start[i], axes.out[j]) / sine
    crossing = axes.start[i] + axes.along[i] * at[:, None]
    on_other = dot(crossing - axes.start[j], axes.along[j])
    beyond = np.maximum(-on_other, on_other - axes.length[j]).clip(0)
    start, end = axes.start.copy(), axes.end.copy()
    for ends, extension in ((start, -at), (end, at - axes.length[i])):
        fits = (extension > -np.minimum(thickness[j], axes.length[i] / 3)) & (extension <= (thickness[j] + JOINT) / 2)
        fits &= beyond <= (thickness[i] + JOINT) / 2
        best_last = np.flatnonzero(fits)[np.argsort(-(np.abs(extension) + beyond)[fits], kind="stable")]
        ends[i[best_last]] = crossing[best_last]
    return Sides.between(start, end)
