"""The cells whose middles lie in an area, row by row, at a cost that follows its outline and not its bounding box.

OpenCV's fill would take the cells on the edge as well.
"""

from __future__ import annotations

import numpy as np
import shapely

from pix2g_kg.structure.topdown import CELL


def spans(area: shapely.Geometry) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The row, first column and end column of each run of cells, in the site's grid."""
    corners, ring = shapely.get_coordinates(shapely.get_rings(shapely.get_parts(area)), return_index=True)
    corners = corners / CELL - 0.5  # The middles of cells now have whole coordinates.
    same_ring = ring[1:] == ring[:-1]
    x0, y0 = corners[:-1][same_ring].T
    x1, y1 = corners[1:][same_ring].T

    # Scanline fill: find where each edge crosses each row. Along a row, the crossings enter and leave in turn.
    first_row, end_row = np.ceil(np.sort([y0, y1], axis=0)).astype(np.int64)
    rows = _ranges(first_row, end_row)
    edge = np.repeat(np.arange(len(first_row)), end_row - first_row)
    crossings = x0[edge] + (rows - y0[edge]) * (x1 - x0)[edge] / (y1 - y0)[edge]
    order = np.lexsort((crossings, rows))
    columns = np.ceil(crossings[order]).astype(np.int64)
    return rows[order][::2], columns[::2], columns[1::2]


def cells_in(runs: tuple[np.ndarray, np.ndarray, np.ndarray], box: tuple[int, int, int, int]) -> np.ndarray:
    """The cells of some `spans` that lie in a box of the grid, numbered row by row within the box."""
    rows, first, end = runs
    bottom, left, top, right = box
    inside = slice(*np.searchsorted(rows, (bottom, top)))
    row_starts = (rows[inside] - bottom) * (right - left) - left
    first = np.minimum(np.maximum(first[inside], left), right)
    end = np.minimum(np.maximum(end[inside], left), right)
    return _ranges(row_starts + first, row_starts + end)


def _ranges(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The integers of each range, one after the other."""
    lengths = ends - starts
    return np.arange(lengths.sum()) + np.repeat(ends - lengths.cumsum(), lengths)
