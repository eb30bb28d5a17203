"""The faces of a graph's walls, as points that registration can use."""

from __future__ import annotations

import numpy as np
import shapely

from pix2g_kg.exporters.shapes import LevelNodes, opening_outline
from pix2g_kg.exporters.wall_joints import join_walls
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.shapes import footprint
from pix2g_kg.structure.registration.wall_points import WallPoints
from pix2g_kg.structure.topdown import CELL

ON_OUTLINE = 0.04
"""Metres between a wall's face and the outline of the room that it was measured from."""
WELD = 0.002
"""Metres by which walls are grown, so that those that touch become one solid."""
FINEST = 0.005
"""Metres. Smaller steps in a face are straightened."""


def wall_faces(graph: Graph, level: LevelNodes) -> WallPoints:
    """A point for each map cell's length of wall face, the reveals of doors and windows included."""
    corners, line = shapely.get_coordinates(_face_lines(graph, level), return_index=True)
    same_line = line[1:] == line[:-1]
    starts, sides = corners[:-1][same_line], np.diff(corners, axis=0)[same_line]

    counts = np.ceil(np.hypot(*sides.T) / CELL).astype(int)
    faces = np.repeat(np.arange(len(counts)), counts)
    first_on_face = np.cumsum(counts) - counts
    shares = (np.arange(len(faces)) - first_on_face[faces] + 0.5) / counts[faces]
    points = starts[faces] + sides[faces] * shares[:, None]
    angles = np.arctan2(sides[faces, 1], sides[faces, 0])
    return WallPoints(level["Storey"][0]["elevation"], points, angles, np.ones(len(points)), known_faces=faces)


def inner_faces(graph: Graph, level: LevelNodes) -> WallPoints:
    """The faces that a site's walls turn to its rooms. Unlike its scan, they have no furniture and no thin patches."""
    faces = wall_faces(graph, level)
    rooms = shapely.union_all([footprint(room).buffer(ON_OUTLINE) for room in level["Room"]])
    shapely.prepare(rooms)
    inner = shapely.contains_xy(rooms, *faces.points.T)
    return WallPoints(faces.elevation, faces.points[inner], faces.angles[inner], faces.weights[inner])


def _face_lines(graph: Graph, level: LevelNodes) -> np.ndarray:
    outlines = [wall.outline() for wall in join_walls(level["Wall"])]
    if not outlines:
        return np.empty(0, object)
    doorways = shapely.union_all([opening_outline(graph, door, CELL) for door in level["Door"]])
    solid = shapely.union_all(shapely.buffer(outlines, WELD, join_style="mitre"))
    solid = solid.difference(doorways).simplify(FINEST)
    reveals = [opening_outline(graph, window, CELL).boundary.intersection(solid) for window in level["Window"]]
    return shapely.get_parts([solid.boundary, *reveals])
