"""Walls that were built and not designed, found among the scan's points that the design leaves unexplained."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import cKDTree

from pix2g_kg.design.comparing.measuring import Scan
from pix2g_kg.design.comparing.strips import NOISE, wall_frame
from pix2g_kg.structure.grouping import components
from pix2g_kg.structure.registration.wall_points import as_complex

POINT_GAP, POINT_OFFSET = 0.16, 0.04
"""Metres along a face, and across it, between two of its points."""
SAME_DIRECTION = 0.3
"""Sine of the angle between the directions of two points of one face."""
FEWEST_POINTS = 5
SHORTEST_FACE, SHORTEST_WALL = 0.3, 0.6
"""Metres."""
THICKEST_WALL = 0.6
"""Metres between two faces of one wall."""
IN_LINE, PARALLEL = 0.06, 0.15
"""Metres of offset up to which one face carries another on, and the sine of the angle between them."""
DOORWAY = 2.1
"""Metres of gap in a line of faces that one wall runs on across."""
OVER_RAILINGS, OVER_FURNITURE = 1.2, 2.25
"""Metres of height above which a face is no railing, and no furniture."""
LONGER_THAN_COLUMNS, LONGER_THAN_FURNITURE = 0.8, 2.0
"""Metres."""
TOUCHING = 0.25
"""Metres from the end of a face to the wall that it abuts."""
ON_ROOM_EDGE = 0.08
"""Metres from the outline of a designed room."""
UNKNOWN_HEIGHT = 99.0
"""Metres. It stands for a 2-D map's infinite heights, of which no percentile can be taken."""


class _Face(NamedTuple):
    ends: np.ndarray
    indices: np.ndarray
    """Of its points in the scan."""

    @property
    def length(self) -> float:
        return math.dist(*self.ends)

    def local(self, xy: np.ndarray) -> np.ndarray:
        """Along the face and to its left."""
        return (xy - self.ends[0]) @ wall_frame(self.ends).T


def extra_walls(
    scan: Scan, unexplained: np.ndarray, on_walls: np.ndarray, walls: shapely.Geometry, room_edges: shapely.Geometry
) -> Iterator[tuple[np.ndarray, float]]:
    """The axis and thickness of each.

    `unexplained` and `on_walls` mark points of the scan. `walls` is where the design's walls were built.
    """
    tops = np.minimum(scan.tops, UNKNOWN_HEIGHT)
    wall_points, wall_tops = cKDTree(scan.points[on_walls]), tops[on_walls]
    faces = []
    for face in sorted(_straight_faces(scan, np.flatnonzero(unexplained)), key=lambda face: -face.length):
        top = float(np.percentile(tops[face.indices], 60))
        # A level scanner sees little height in a small room, so the walls nearby show how high it could see.
        nearby = np.concatenate([[], *wall_points.query_ball_point(face.ends, 1.0)]).astype(int)
        top_in_view = float(np.percentile(wall_tops[nearby], 30)) if len(nearby) else OVER_FURNITURE
        if _is_wall(face, top, top_in_view, walls, room_edges):
            faces.append(face)

    for longest, *others in _grouped_by_wall(faces):
        ends = longest.local(np.vstack([face.ends for face in (longest, *others)]))
        (start, right), (end, left) = ends.min(axis=0), ends.max(axis=0)
        if end - start > SHORTEST_WALL:
            axis = np.array([[start, (left + right) / 2], [end, (left + right) / 2]])
            yield longest.ends[0] + axis @ wall_frame(longest.ends), left - right


def _is_wall(
    face: _Face, top: float, top_in_view: float, walls: shapely.Geometry, room_edges: shapely.Geometry
) -> bool:
    """Tells a wall from furniture by its height, its length and what it touches."""
    joins_two_walls = bool(shapely.dwithin(walls, shapely.points(face.ends), TOUCHING).all())
    samples = shapely.LineString(face.ends).interpolate([0.2, 0.5, 0.8], normalized=True)
    is_on_room_edge = shapely.dwithin(room_edges, samples, ON_ROOM_EDGE).all()
    if is_on_room_edge and (joins_two_walls or top > min(OVER_RAILINGS, top_in_view - 0.3)):
        return True
    lowest_wall = max(min(OVER_FURNITURE, top_in_view - 0.2), OVER_RAILINGS)
    if top < lowest_wall:
        return False
    is_tall = OVER_FURNITURE <= top < UNKNOWN_HEIGHT
    return joins_two_walls or face.length > (LONGER_THAN_COLUMNS if is_tall else LONGER_THAN_FURNITURE)


def _grouped_by_wall(faces: list[_Face]) -> list[list[_Face]]:
    """The faces come longest first, and stay so within each group."""
    if not faces:
        return []
    lines = shapely.linestrings([face.ends for face in faces])
    pairs = shapely.STRtree(lines).query(lines, "dwithin", DOORWAY).T
    links = pairs[[i < j and _are_one_wall(faces[i], faces[j]) for i, j in pairs]]
    return [[faces[member] for member in group] for group in components(len(faces), links)]


def _are_one_wall(longer: _Face, shorter: _Face) -> bool:
    """Whether they are the two sides of a wall, or one side on either hand of a doorway."""
    along, across = longer.local(shorter.ends).T
    are_side_by_side = along.max() > 0 and along.min() < longer.length
    are_parallel = np.ptp(across) < PARALLEL * shorter.length
    return bool(are_parallel and np.abs(across).max() < (THICKEST_WALL if are_side_by_side else IN_LINE))


def _straight_faces(scan: Scan, indices: np.ndarray) -> Iterator[_Face]:
    xy = scan.points[indices]
    waiting = _runs(xy, scan.angles[indices])
    while waiting:
        run = waiting.pop()
        if len(run) < FEWEST_POINTS:
            continue
        centre = xy[run].mean(axis=0)
        offsets = xy[run] - centre
        normal, direction = np.linalg.eigh(np.cov(offsets.T)).eigenvectors.T
        along, across = offsets @ direction, offsets @ normal
        if np.ptp(along) <= SHORTEST_FACE:
            continue
        if np.std(across) < NOISE:
            yield _Face(centre + np.outer([along.min(), along.max()], direction), indices[run])
        else:
            # Both faces of a thin wall are parted lengthwise, and a curve is cut into straighter halves.
            is_thin_wall = np.ptp(across) < 1.5 * POINT_GAP
            in_first_half = (across if is_thin_wall else along) < 0
            waiting += [run[in_first_half], run[~in_first_half]]


def _runs(xy: np.ndarray, angles: np.ndarray) -> list[np.ndarray]:
    """Groups of points that follow each other. Each must lie ahead of the other, so a run ends at a corner."""
    pairs = cKDTree(xy).query_pairs(POINT_GAP, output_type="ndarray")
    steps = as_complex(xy[pairs[:, 1]] - xy[pairs[:, 0]])
    sideways = (steps[:, None] * np.exp(-1j * angles[pairs])).imag
    are_in_line = (np.abs(sideways) < POINT_OFFSET).all(axis=1)
    are_parallel = np.abs(np.sin(angles[pairs[:, 0]] - angles[pairs[:, 1]])) < SAME_DIRECTION
    return components(len(xy), pairs[are_in_line & are_parallel])
