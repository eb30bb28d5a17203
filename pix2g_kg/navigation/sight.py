"""What the laser and the camera can see from a cell. Both look all round, and neither slips between diagonal cells."""

from __future__ import annotations

import math
from functools import cache

import numpy as np
from scipy.sparse import csr_array

STEP = 0.14
"""Metres. The edge of a cell, and so one step of the robot."""
LASER_RANGE = 9.0
CAMERA_RANGE = 1.7
SURE_RANGE = CAMERA_RANGE - STEP / math.sqrt(2)
"""Metres to the middle of the farthest cell that lies wholly in the camera's range. It checks no others."""
REACH = math.ceil(LASER_RANGE / STEP) + 1
"""Cells that an array needs on every side of a sensor."""
_BEAMS = 720


def laser_scan(blocked: np.ndarray, cell: np.ndarray) -> np.ndarray:
    """(n, 2) offsets from `cell` of the cells that beams cross or end in."""
    beams, size = _beams(), 2 * REACH + 1
    row, col = cell - REACH
    hits = blocked[row : row + size, col : col + size].ravel().take(beams)
    hits[:, -1] = True
    seen = np.zeros(size * size, bool)
    seen[beams[np.arange(beams.shape[1]) <= hits.argmax(1)[:, None]]] = True
    return np.column_stack(np.divmod(np.flatnonzero(seen), size)) - REACH


def camera_views(blocked: np.ndarray, spots: np.ndarray) -> np.ndarray:
    """(spots, offsets) bool: from each of (n, 2) cells, which cells of `camera_disc` are in plain view."""
    return (_in_the_way() @ around(blocked, spots).T.astype(np.uint8, order="C")).T == 0


def around(image: np.ndarray, spots: np.ndarray) -> np.ndarray:
    """(spots, offsets) values of the image in the `camera_disc` of each spot."""
    strides = (image.shape[1], 1)
    return image.ravel().take((spots @ strides)[:, None] + camera_disc() @ strides)


@cache
def camera_disc() -> np.ndarray:
    """(n, 2) offsets of the cells that lie wholly in the camera's range."""
    radius = int(SURE_RANGE / STEP)
    offsets = np.argwhere(np.ones((2 * radius + 1,) * 2)) - radius
    return offsets[np.hypot(*offsets.T) * STEP <= SURE_RANGE]


@cache
def _in_the_way() -> csr_array:
    """[j, i] is 1 where the line to offset j touches cell i, be it only at a corner."""
    cells, ends = camera_disc()[:, None], camera_disc()[None]
    between = ((cells >= np.minimum(ends, 0)) & (cells <= np.maximum(ends, 0))).all(2)
    aside = np.abs(cells[..., 0] * ends[..., 1] - cells[..., 1] * ends[..., 0])
    return csr_array((between & (2 * aside <= np.abs(ends).sum(2))).T.astype(np.uint8))


@cache
def _beams() -> np.ndarray:
    """(beams, length) flat places in the square around the sensor, in order. Short beams repeat their last cell."""
    angles = (np.arange(_BEAMS) + 0.5) * (2 * np.pi / _BEAMS)
    heading = np.column_stack([np.sin(angles), np.cos(angles)])
    crossings = ((np.arange(REACH) + 0.5) / np.abs(heading)[:, :, None]).reshape(_BEAMS, -1)
    order = crossings.argsort(1)[:, : math.ceil(REACH * math.sqrt(2))]
    moves = np.take_along_axis(np.sign(heading).astype(int) * (2 * REACH + 1, 1), order // REACH, 1)
    moves[np.take_along_axis(crossings, order, 1) * STEP > LASER_RANGE] = 0
    return np.pad(moves, ((0, 0), (1, 0))).cumsum(1) + REACH * (2 * REACH + 2)
