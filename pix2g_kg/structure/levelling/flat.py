"""A cloud without height, as a 2-D SLAM system saves its map, read as the occupancy grid that it is."""

from __future__ import annotations

import cv2
import numpy as np

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import FREE, MAX_GRID_CELLS, OCCUPIED, Grid
from pix2g_kg.schema.transforms import planar_pose
from pix2g_kg.structure.levelling.strays import subsample, without_strays
from pix2g_kg.structure.raster import morph
from pix2g_kg.structure.topdown import CELL

THICKEST = 0.5
"""Metres from bottom to top. A thinner cloud is a slice."""
MARGIN = 1.0
"""Metres of outdoors around the points."""
POINT_SPACING = 0.25
"""Metres. Points this close together lie on one wall."""
THICKEST_WALL = 1.0
"""Metres. A wider patch of points is floor or ceiling."""


def is_flat(points: np.ndarray) -> bool:
    """`points` are in metres."""
    sample = subsample(points, 50_000)
    return bool(np.ptp(np.quantile(sample[:, 2], [0.002, 0.998])) < THICKEST)


def grid_of(points: np.ndarray) -> Grid:
    """Cells with a point are occupied. The cloud does not say what was seen free, so all others are."""
    points = without_strays(points)
    corner = np.floor((points[:, :2].min(axis=0) - MARGIN) / CELL) * CELL
    cols, rows = ((points[:, :2] - corner) / CELL).astype(np.int64).T
    shape = rows.max() + round(MARGIN / CELL), cols.max() + round(MARGIN / CELL)
    if shape[0] * shape[1] > MAX_GRID_CELLS:
        raise InputError(
            f"The cloud is flat, and as a 2-D map in metres it would be {max(shape) * CELL:,.0f} m long. "
            "Give --units (cm, mm, ft or in), or --crop."
        )
    occupied = np.zeros(shape, bool)
    occupied[rows, cols] = True
    occupied = morph(occupied, cv2.MORPH_CLOSE, POINT_SPACING)
    if morph(occupied, cv2.MORPH_OPEN, THICKEST_WALL).sum() > occupied.sum() / 2:
        raise InputError(
            "The cloud is flat and filled in, so it shows no walls and no rooms. Give a 3-D cloud, or a slice at the "
            "height of the walls. If its unit is not the metre, give --units."
        )
    cells = np.where(occupied, np.int8(OCCUPIED), np.int8(FREE))
    height = float(np.median(points[:, 2]))
    return Grid(cells=cells, resolution=CELL, map_from_grid=planar_pose(corner[0], corner[1], 0.0, height))
