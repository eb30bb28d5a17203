"""The lines along the middle of the free floor, where a round robot fits: a generalised Voronoi diagram."""

from __future__ import annotations

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay

from pix2g_kg.structure.topdown import CELL

SPACING = 0.2
"""Metres between the points that stand for a straight wall. A line is then within a centimetre of the middle."""
ROOMY = 1.0
"""Metres of clearance beyond which more is no better."""
_MARGIN = 0.002
"""Metres. Coordinates are rounded to the millimetre when they are written."""


class FreeFloor:
    """Coordinates are metres from the corner of the grid, which keeps them precise on a site that lies far out."""

    def __init__(self, free: np.ndarray, radius: float) -> None:
        """`free` is a grid of bools whose outermost cells are false."""
        self._free, self.radius = free, radius
        along_x, along_y = _runs(free[1:] != free[:-1]), _runs((free[:, 1:] != free[:, :-1]).T)[..., ::-1]
        self.edges = shapely.linestrings(np.concatenate([along_x, along_y]) * CELL)
        """Between free cells and the others."""
        self._tree = shapely.STRtree(self.edges)

    def is_free(self, points: np.ndarray) -> np.ndarray:
        columns, rows = np.floor(points / CELL).clip(0, np.subtract(self._free.shape[::-1], 1)).astype(int).T
        return self._free[rows, columns]

    def clearances(self, points: np.ndarray) -> np.ndarray:
        return self._tree.query_nearest(shapely.points(points), return_distance=True, all_matches=False)[1]

    def are_clear(self, lines: np.ndarray, clearance: float = 0.0) -> np.ndarray:
        """For (n, 2, 2) straight lines, whether the robot can drive each, with at least this from its middle."""
        clear = self.is_free(lines[:, 0])
        reach = max(clearance, self.radius + _MARGIN)
        # A line of no length is no valid geometry, and would be near nothing.
        ends = lines[clear] + np.array([(0, 0), (1e-6, 0)])
        too_near = self._tree.query(shapely.linestrings(ends), "dwithin", reach)[0]
        clear[np.flatnonzero(clear)[too_near]] = False
        return clear

    def is_clear(self, start: np.ndarray, end: np.ndarray, clearance: float = 0.0) -> bool:
        return bool(self.are_clear(np.array([[start, end]]), clearance)[0])


class CentreLines:
    """A graph of short straight steps. It joins two spots if the robot can drive from one to the other."""

    def __init__(self, floor: FreeFloor) -> None:
        corners = np.unique(shapely.get_coordinates(shapely.segmentize(floor.edges, SPACING)).round(6), axis=0)
        triangles = Delaunay(corners)
        centres, radii = _circumcircles(corners[triangles.simplices])
        fits = (radii > floor.radius) & floor.is_free(centres)
        # The four corners of a rectangle make two triangles with one centre.
        self.points, first, numbers = np.unique(centres[fits].round(5), axis=0, return_index=True, return_inverse=True)
        self.clearances = radii[fits][first]
        point_of = np.full(len(centres) + 1, -1)  # The last is for the neighbour -1, outside the hull.
        point_of[:-1][fits] = numbers
        steps = np.column_stack([np.repeat(point_of[:-1], 3), point_of[triangles.neighbors].ravel()])
        steps = np.unique(steps[(steps[:, 0] >= 0) & (steps[:, 0] < steps[:, 1])], axis=0)
        self.steps = steps[floor.are_clear(self.points[steps])]
        """(n, 2) rows of `points`."""

        lengths = np.hypot(*np.subtract(*self.points[self.steps.T]).T)
        squeeze = 1 - np.minimum(self.clearances[self.steps].min(axis=1), ROOMY) / ROOMY
        self.costs = lengths * (1 + squeeze)
        self.graph = coo_array((self.costs, self.steps.T), (len(self.points),) * 2).tocsr()
        parts = connected_components(self.graph, directed=False)[1]
        self.reach = np.bincount(parts[self.steps[:, 0]], lengths, len(parts))[parts]
        """For each point, the metres of line that it is joined to."""


def _runs(differs: np.ndarray) -> np.ndarray:
    """(n, 2, 2) ends as (column, row) of each run of true values, on the grid line above the row that holds it."""
    rows, columns = np.nonzero(differs[:, 1:] != differs[:, :-1])
    return np.column_stack([columns + 1, rows + 1]).reshape(-1, 2, 2)


def _circumcircles(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Centres and radii of (n, 3, 2) triangles. One that is flat gets the radius 0."""
    (ax, ay), (bx, by) = (triangles[:, 1] - triangles[:, 0]).T, (triangles[:, 2] - triangles[:, 0]).T
    a_squared, b_squared = ax**2 + ay**2, bx**2 + by**2
    cross = ax * by - ay * bx
    cross[np.abs(cross) < 1e-9] = np.inf
    offsets = np.array([by * a_squared - ay * b_squared, ax * b_squared - bx * a_squared]) / (2 * cross)
    return triangles[:, 0] + offsets.T, np.hypot(*offsets)
