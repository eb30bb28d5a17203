"""The walls of a design, and those of a mapped site, in the form that registration takes."""

from __future__ import annotations

import numpy as np
import shapely
from scipy.spatial import cKDTree

from pix2g_kg.exporters.shapes import opening_outline
from pix2g_kg.exporters.wall_joints import join_walls
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import footprint
from pix2g_kg.structure.topdown import CELL

ON_OUTLINE = 0.04
"""Metres between a wall's face and the outline of the room that it was measured from."""


class Faces:
    """Points along the faces of one level's walls, the reveals of doors and windows included."""

    def __init__(self, design: Graph, level: dict[str, list[Node]]) -> None:
        self.elevation: float = level["Storey"][0]["elevation"]
        outlines = [wall.outline() for wall in join_walls(level["Wall"])]
        solid = shapely.union_all(shapely.buffer(outlines, 0.002, join_style="mitre"))
        doors, windows = ([opening_outline(design, n, CELL) for n in level[label]] for label in ("Door", "Window"))
        solid = solid.difference(shapely.union_all(doors)).simplify(0.005)
        edges = [solid.boundary, *(window.boundary.intersection(solid) for window in windows)] if outlines else []
        corners, line = shapely.get_coordinates(shapely.get_parts(edges), return_index=True)
        starts, steps = (values[line[1:] == line[:-1]] for values in (corners[:-1], np.diff(corners, axis=0)))
        counts = np.ceil(np.hypot(*steps.T) / CELL).astype(int)
        self.numbers = np.repeat(np.arange(len(counts)), counts)
        """Of the straight face that each point lies on."""
        shares = (np.arange(len(self.numbers)) - (np.cumsum(counts) - counts)[self.numbers] + 0.5) / counts[
            self.numbers
        ]
        self.points = starts[self.numbers] + steps[self.numbers] * shares[:, None]
        self.angles = np.arctan2(*steps[self.numbers].T[::-1])
        self.tree = cKDTree(self.points)


class MappedFaces:
    """The faces that a site's walls turn to its rooms. Unlike its points, they hold no furniture and are never thin."""

    def __init__(self, site: Graph, level: dict[str, list[Node]]) -> None:
        faces = Faces(site, level)
        rooms = shapely.union_all([footprint(room).buffer(ON_OUTLINE) for room in level["Room"]])
        shapely.prepare(rooms)
        measured = shapely.contains_xy(rooms, *faces.points.T)
        self.elevation = faces.elevation
        self.posts, self.angles = faces.points[measured], faces.angles[measured]
        self.weights = np.ones(len(self.posts))
