"""Walls that were built and not designed, found among the posts that the design leaves unexplained."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import cKDTree

from pix2g_kg.design.comparing.surfaces import Surfaces
from pix2g_kg.structure.grouping import components

JOINED = 0.16
"""Metres between posts of one face."""
SHORTEST_FACE = 0.3
THICKEST = 0.6
DOORWAY = 2.1
"""Metres of gap in a line of faces that one wall runs on across."""
OVER_FURNITURE = 2.25
"""Metres. What stands higher is no furniture."""
LONGER_THAN_FURNITURE = 2.0
OVER_RAILINGS = 1.2
TOUCHING = 0.25
"""Metres from the end of a face to the wall that it abuts."""


class _Face(NamedTuple):
    ends: np.ndarray
    posts: np.ndarray

    @property
    def length(self) -> float:
        return math.dist(*self.ends)


def extra_walls(
    surfaces: Surfaces, loose: np.ndarray, on_walls: np.ndarray, walls: shapely.Geometry, room_edges: shapely.Geometry
) -> Iterator[tuple[np.ndarray, float]]:
    """Axis and thickness of each. `loose` and `on_walls` mark posts; `walls` is where the design's were built."""
    faces = sorted(_faces(surfaces, np.flatnonzero(loose)), key=lambda face: -face.length)
    known = cKDTree(surfaces.posts[on_walls])
    known_tops = surfaces.tops[on_walls]

    def is_wall(face: _Face) -> bool:
        top = float(np.percentile(np.minimum(surfaces.tops[face.posts], 99), 60))
        around = np.concatenate([[], *known.query_ball_point(face.ends, 1.0)]).astype(int)
        # A level scanner sees little height in a small room, so the walls nearby show how high it could see.
        in_view = float(np.percentile(np.minimum(known_tops[around], 99), 30)) if len(around) else OVER_FURNITURE
        line = shapely.LineString(face.ends)
        abuts = int(shapely.dwithin(walls, shapely.points(face.ends), TOUCHING).sum())
        on_edge = shapely.dwithin(room_edges, line.interpolate([0.2, 0.5, 0.8], normalized=True), 0.08).all()
        if on_edge and (top > min(OVER_RAILINGS, in_view - 0.3) or abuts == 2):
            return True
        if top < max(min(OVER_FURNITURE, in_view - 0.2), OVER_RAILINGS):
            return False
        clear_of_furniture = OVER_FURNITURE <= top < 99 and face.length > 2 * SHORTEST_FACE + 0.2
        return abuts == 2 or clear_of_furniture or face.length > LONGER_THAN_FURNITURE

    faces = [face for face in faces if is_wall(face)]
    if not faces:
        return
    lines = shapely.linestrings([face.ends for face in faces])
    pairs = shapely.STRtree(lines).query(lines, "dwithin", DOORWAY).T
    for group in components(len(faces), pairs[[i < j and _one_wall(faces[i], faces[j]) for i, j in pairs]]):
        lead = faces[min(group)]
        axes = _axes(lead)
        local = (np.vstack([faces[member].ends for member in group]) - lead.ends[0]) @ axes.T
        (start, right), (end, left) = local.min(axis=0), local.max(axis=0)
        if end - start > 2 * SHORTEST_FACE:
            yield lead.ends[0] + np.array([[start, (left + right) / 2], [end, (left + right) / 2]]) @ axes, left - right


def _axes(face: _Face) -> np.ndarray:
    x, y = (face.ends[1] - face.ends[0]) / face.length
    return np.array([[x, y], [-y, x]])


def _one_wall(longer: _Face, shorter: _Face) -> bool:
    stations, offsets = ((shorter.ends - longer.ends[0]) @ _axes(longer).T).T
    beside = stations.max() > 0 and stations.min() < longer.length
    return bool(np.ptp(offsets) < 0.15 * shorter.length and np.abs(offsets).max() < (THICKEST if beside else 0.06))


def _faces(surfaces: Surfaces, loose: np.ndarray) -> Iterator[_Face]:
    """Straight runs of posts. Linking only to a post that lies ahead keeps runs from turning corners."""
    xy, angles = surfaces.posts[loose], surfaces.angles[loose]
    pairs = cKDTree(xy).query_pairs(JOINED, output_type="ndarray")
    steps = (xy[pairs[:, 1]] - xy[pairs[:, 0]]) @ np.array([1, 1j])
    ahead = (np.abs((steps[:, None] * np.exp(-1j * angles[pairs])).imag) < 0.04).all(axis=1)
    alike = np.abs(np.sin(angles[pairs[:, 0]] - angles[pairs[:, 1]])) < 0.3
    waiting = [group for group in components(len(xy), pairs[ahead & alike]) if len(group) > 4]
    while waiting:
        group = waiting.pop()
        centre = xy[group].mean(axis=0)
        across, along = np.linalg.eigh(np.cov((xy[group] - centre).T))[1].T
        stations = (xy[group] - centre) @ along
        if np.ptp(stations) > SHORTEST_FACE:
            offsets = (xy[group] - centre) @ across
            if np.std(offsets) < 0.035:
                yield _Face(centre + np.outer([stations.min(), stations.max()], along), loose[group])
            else:  # Both faces of a thin wall are parted lengthwise, and a curve is cut into straighter halves.
                side = (offsets if np.ptp(offsets) < 1.5 * JOINED else stations) < 0
                waiting += [half for half in (group[side], group[~side]) if len(half) > 4]
