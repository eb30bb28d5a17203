"""Sets the network's belief in a divide against what was measured there. Beliefs run from 0 to 255."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from pix2g_kg.structure.bands import CEILING, UP_TO_LINTEL
from pix2g_kg.structure.density import FINEST
from pix2g_kg.structure.raster import clearance, morph
from pix2g_kg.structure.topdown import CELL, TopDown, band

FLOOR = band(-0.15, 0.15)
SCAN_LINES = 0.55
"""Metres between the lines of a scan that still count as one surface, in a dense map."""
BLOCKED = 50
"""Added where a 2-D map shows no way through. Alone, that is too little to part two rooms."""
CLEAR, CLEAR_WAY = 150, 0.65
"""Taken off in a laser's map where a way of these metres is clear, since clutter there often lines up like a wall."""
SHADOWED = 0.005
"""Share of unseen cells on the floor, above which a 2-D map is a laser's and not a drawing."""
SOLID, BARE = 80, 140
"""Added where a 3-D map shows wall or a post, and taken off where it shows not even a lintel, as at a junction."""
SOLID_HEIGHT = 1.2
"""Metres of a column that a wall or a post fills at least."""
WALL_OR_LINTEL = band(0.95, 2.25)
WIDEST_PANE, THICKEST_WALL = 3.6, 0.7
"""Metres. Between two rooms, a wider gap with floor and ceiling running through it is no glass, and parts nothing."""
BESIDE = 0.25
"""Metres across which a point counts for the cells around it."""


class Borders(NamedTuple):
    floor: np.ndarray
    """bool."""
    divide: np.ndarray
    """uint8: where the floor is cut into pieces."""
    weight: np.ndarray
    """int16: what each cell adds to the divide, when it is decided whether two pieces are two rooms."""
    passable: np.ndarray
    """bool: pieces that meet here may be joined, even off the floor."""


def borders_in_grid(view: TopDown, floor: np.ndarray, divide: np.ndarray) -> Borders:
    # Beams fan out, and leave unseen cells between them that are no obstacle.
    free = morph(view.free, cv2.MORPH_CLOSE, 3 * CELL) & ~view.occupied
    # A drawing has no shadows, and its wide openings are meant.
    from_a_laser = np.count_nonzero(floor & ~view.free & ~view.occupied) > SHADOWED * np.count_nonzero(floor)
    weight = (
        morph(free, cv2.MORPH_ERODE, CLEAR_WAY) * np.int16(-CLEAR) if from_a_laser else np.zeros(free.shape, np.int16)
    )
    return Borders(floor, cv2.add(divide, ~free * np.uint8(BLOCKED)), weight, np.zeros(free.shape, bool))


def borders_in_cloud(
    view: TopDown, floor: np.ndarray, divide: np.ndarray, walls: np.ndarray, trails: np.ndarray
) -> Borders:
    body = view.columns & UP_TO_LINTEL
    seen_wall = (body != 0) & morph(walls, cv2.MORPH_DILATE, BESIDE)
    wide_open = roofed(view) & (clearance(~seen_wall) > WIDEST_PANE / 2) & morph(floor, cv2.MORPH_CLOSE, THICKEST_WALL)
    solid = morph(np.bitwise_count(body) >= SOLID_HEIGHT / view.spacing, cv2.MORPH_DILATE, BESIDE)
    bare = ~morph(view.has_points(WALL_OR_LINTEL) & ~trails, cv2.MORPH_DILATE, BESIDE)
    return Borders(floor | wide_open, divide * ~wide_open, solid * np.int16(SOLID) - bare * np.int16(BARE), bare)


def roofed(view: TopDown) -> np.ndarray:
    """Where a scanner's lines show both floor and ceiling."""
    gap = SCAN_LINES * view.spacing / FINEST
    below, above = (morph(view.has_points(layers), cv2.MORPH_CLOSE, gap) for layers in (FLOOR, CEILING))
    return below & above
