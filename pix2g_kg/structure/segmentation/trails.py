"""The points that somebody passing, or the robot itself, left in a 3-D map."""

from __future__ import annotations

import cv2
import numpy as np

from pix2g_kg.structure.bands import UP_TO_LINTEL
from pix2g_kg.structure.raster import morph
from pix2g_kg.structure.topdown import TopDown, band

ABOVE_THE_FLOOR = band(0.15, 1.95)
SPECK = 4
"""Points in a patch. So few, at the height of an ankle, are the noise of the floor."""
LIKELY, FAINT = 128, 25
"""Beliefs, of 255. A trail is doubted where it passes a door, so beside its sure parts a faint one is enough."""
BESIDE = 0.65
"""Metres across which a cell counts as beside a trail."""
PATCH = 2
"""Cells to each side of one, that make its patch."""
SURFACE_LAYERS, SURFACE_CELLS = 2, 6
"""A patch with its points in so few layers, and in at least so many cells, is the top of something."""


def find_trails(belief: np.ndarray, view: TopDown) -> np.ndarray:
    standing = view.columns & ABOVE_THE_FLOOR
    sure = view.has_points(UP_TO_LINTEL) & (belief >= LIKELY)
    rows, cols = np.nonzero((standing != 0) & (belief >= FAINT))
    patches = _patches(standing, rows, cols)
    cells = np.count_nonzero(patches, axis=(1, 2))
    layers = np.bitwise_count(np.bitwise_or.reduce(patches, axis=(1, 2)))
    is_noise = (standing[rows, cols] & UP_TO_LINTEL == 0) & (np.bitwise_count(patches).sum(axis=(1, 2)) <= SPECK)
    # A person leaves points at all heights. The network can mistake a bed or a tread, which has them at one.
    is_surface = (layers <= SURFACE_LAYERS) & (cells >= SURFACE_CELLS)
    trails = np.zeros(standing.shape, bool)
    trails[rows, cols] = is_noise | (morph(sure, cv2.MORPH_DILATE, BESIDE)[rows, cols] & ~is_surface)
    return trails


def _patches(columns: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """(n, side, side): the columns around each of these cells."""
    steps = np.arange(-PATCH, PATCH + 1)
    near_rows = (rows[:, None, None] + steps[:, None]).clip(0, columns.shape[0] - 1)
    near_cols = (cols[:, None, None] + steps).clip(0, columns.shape[1] - 1)
    return columns[near_rows, near_cols]
