"""What a sweep's rays say about empty space. `offsets` are (n, 3) returns less the sensor's position, z up."""

from __future__ import annotations

import cv2
import numpy as np

from pix2g_kg.structure.topdown import CELL

STAND_OFF = 0.08
"""Metres short of its return that a ray counts as free, so that pose noise does not eat walls."""
SEE_THROUGH = 0.25
"""Metres by which every nearby ray must outreach a voxel before it counts as gone."""
_AZIMUTHS, _ELEVATIONS = 180, 72
"""Bins of 2 by 2.5 degrees: coarse enough that a 16-beam LiDAR leaves no empty row."""
_FAN_BINS = 720
_ANGLES = (np.arange(_FAN_BINS) + 0.5) * (2 * np.pi / _FAN_BINS) - np.pi
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_WIDEST_GAP = 6
"""Bins, of half a degree, between neighbouring returns. A wider gap is glass, open sky or outside the field of view."""
_SUBCELL_BITS = 4
_JUST_UNDER = 1 - 1e-6
"""Keeps an angle of pi in the last bin."""


def free_fan(offsets: np.ndarray, sensor: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Boolean raster of the cells that rays crossed. `sensor` is x and y from the raster's corner."""
    x, y, _ = offsets.T
    azimuths, ranges = np.arctan2(y, x), np.sqrt(x * x + y * y)
    reach = np.zeros(_FAN_BINS, ranges.dtype)
    np.maximum.at(reach, _bins(azimuths, _FAN_BINS), ranges)
    filled = np.flatnonzero(reach)
    fan = np.zeros(shape, np.uint8)
    if len(filled) > 1:
        following = np.append(filled[1:], filled[0])
        wedges = np.maximum(np.minimum(reach[filled], reach[following]) - STAND_OFF, 0)
        wedges[(following - filled) % _FAN_BINS > _WIDEST_GAP] = 0
        # Each wedge runs from its own bin to the next, at the lesser of their two ranges.
        directions = _DIRECTIONS.take(np.column_stack([filled, following]).ravel(), axis=0)
        outline = (directions * wedges.repeat(2)[:, None] + sensor) / CELL - 0.5
        cv2.fillPoly(fan, [np.round(outline * 2**_SUBCELL_BITS).astype(np.int32)], (1,), shift=_SUBCELL_BITS)
    return fan.view(bool)


class RangeImage:
    """The least range of the rays around each direction, and 0 where one of them gave no return."""

    def __init__(self, offsets: np.ndarray) -> None:
        pixels, ranges = _polar(*offsets.T.astype(np.float32, copy=False))
        nearest = np.full(_ELEVATIONS * _AZIMUTHS, np.inf, np.float32)
        np.minimum.at(nearest, pixels, ranges)
        nearest[np.isinf(nearest)] = 0
        wrapped = cv2.copyMakeBorder(nearest.reshape(_ELEVATIONS, _AZIMUTHS), 0, 0, 1, 1, cv2.BORDER_WRAP)
        self._clear_to = cv2.erode(wrapped, np.ones((3, 3), np.uint8))[:, 1:-1].ravel() - np.float32(SEE_THROUGH)

    def sees_through(self, offsets: np.ndarray) -> np.ndarray:
        """Which of (3, n) float32 positions, less the sensor's, the sweep shows to be empty."""
        pixels, ranges = _polar(*offsets)
        return ranges < self._clear_to.take(pixels)


def _polar(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    level = x * x + y * y
    rows = _bins(np.arctan2(z, np.sqrt(level)) * 2, _ELEVATIONS)
    return rows * _AZIMUTHS + _bins(np.arctan2(y, x), _AZIMUTHS), np.sqrt(level + z * z)


def _bins(angles: np.ndarray, count: int) -> np.ndarray:
    """Angles from -pi to pi."""
    return ((angles + np.pi) * (count / (2 * np.pi) * _JUST_UNDER)).astype(np.int32)
