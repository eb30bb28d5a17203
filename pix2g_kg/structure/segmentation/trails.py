"""The points that somebody passing, or the robot itself, left in a 3-D map."""

from __future__ import annotations

import cv2
import numpy as np

from pix2g_kg.structure.raster import morph
from pix2g_kg.structure.segmentation.encoding import BODY
from pix2g_kg.structure.topdown import TopDown

LIKELY, FAINT = 128, 25
"""Beliefs, of 255. A trail is doubted where it passes a door, so beside its sure parts a faint one is enough."""
BESIDE = 0.65
"""Metres across which a cell counts as beside a trail."""
PATCH = 2
"""Cells to each side of one, in which a level surface is looked for."""
SURFACE_LAYERS, SURFACE_CELLS = 2, 6
"""A patch with its points in so few layers, and in at least so many cells, is the top of something."""


def find_trails(belief: np.ndarray, view: TopDown) -> np.ndarray:
    body = view.columns & BODY
    sure = (body != 0) & (belief >= LIKELY)
    trails = (body != 0) & (belief >= FAINT) & morph(sure, cv2.MORPH_DILATE, BESIDE)
    rows, cols = np.nonzero(trails)
    trails[rows, cols] = ~_on_a_surface(body, rows, cols)
    return trails


def _on_a_surface(body: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """A person leaves points at all heights. The network can mistake a bed or a tread, which has them at one."""
    steps = np.arange(-PATCH, PATCH + 1)
    near_rows = (rows[:, None, None] + steps[:, None]).clip(0, body.shape[0] - 1)
    near_cols = (cols[:, None, None] + steps).clip(0, body.shape[1] - 1)
    patches = body[near_rows, near_cols]
    layers = np.bitwise_count(np.bitwise_or.reduce(patches, axis=(1, 2)))
    return (layers <= SURFACE_LAYERS) & (np.count_nonzero(patches, axis=(1, 2)) >= SURFACE_CELLS)
