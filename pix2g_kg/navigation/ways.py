"""Shortest ways over the free floor of a part of the chart, and what the camera would see from there."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pix2g_kg.navigation.chart import FREE
from pix2g_kg.navigation.sight import STEP, SURE_RANGE, around, camera_views
from pix2g_kg.queries.routes.grid_paths import Lattice

_RIM = int(SURE_RANGE / STEP)


class Move(NamedTuple):
    path: np.ndarray
    """(n, 2) cells of the chart, from the robot's own to the interim goal."""
    camera: bool
    """Whether to use the camera there."""


class Ways:
    """A spot is a free cell, by its row in `cells`. Arrays of one value for each spot keep that order."""

    def __init__(self, window: np.ndarray, corner: np.ndarray, robot: np.ndarray) -> None:
        self._free = window >= FREE
        self._lattice = Lattice(np.argwhere(self._free))
        self.cells = self._lattice.cells + corner
        self.here = int(self._lattice.index_of(robot[None] - corner)[0])
        steps, self._before = self._lattice.spread(self.here)
        self.metres = steps * STEP
        """From the robot, and infinite where it cannot get."""
        self.sparse = ~(self.cells & 1).any(1)
        """Every other row and column, which is as finely as a camera spot needs choosing."""
        self._corner = corner

    def at_spots(self, image: np.ndarray) -> np.ndarray:
        """Values from an image of the window, and 0 where the robot cannot get."""
        return image[self._free] * np.isfinite(self.metres)

    def image(self, values: np.ndarray) -> np.ndarray:
        image = np.zeros(self._free.shape, np.float32)
        image[self._free] = values
        return image

    def metres_from(self, spot: int) -> np.ndarray:
        return self._lattice.spread(spot)[0] * STEP

    def nearest(self, wanted: np.ndarray) -> int:
        return int(np.where(wanted, self.metres, np.inf).argmin())

    def in_view(self, values: np.ndarray, spots: np.ndarray) -> np.ndarray:
        """For each of some spots, the sum of the values on the floor that the camera would check."""
        places = self._lattice.cells[spots] + _RIM
        views = camera_views(~np.pad(self._free, _RIM), places)
        return (views * around(np.pad(self.image(values), _RIM), places)).sum(1)

    def move(self, spot: int, *, camera: bool) -> Move:
        return Move(self._lattice.trace(self._before, spot) + self._corner, camera)
