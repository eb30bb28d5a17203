"""The one kind of top-down evidence that 2-D maps, laser scans and 3-D clouds all become."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from pix2g_kg.structure.density import FINEST, column_spacing

CELL = 0.05
"""Edge of a map cell in metres. Cell (row, column) spans y from row * CELL and x from column * CELL."""
LAYER = 0.1
"""Height of one layer of a column in metres."""
LAYERS = 64
BASE = -0.85
"""Bottom of layer 0 relative to the storey's floor: room for sunken floors, and the floor lies mid-layer."""


@dataclass(frozen=True)
class TopDown:
    """A window on one storey. Arrays are (rows, columns), with y rising along the rows."""

    corner: tuple[int, int]
    """Row and column, in the site's grid, of the window's cell (0, 0)."""
    floor_z: float
    occupied: np.ndarray
    """bool: a 2-D map or a planar laser shows an obstacle."""
    free: np.ndarray
    """bool: a ray passed through, or a map says free. All False for a static cloud."""
    columns: np.ndarray
    """uint64: bit k is set where a 3-D point lies in layer k, or above the top one. All 0 for 2-D input.

    Points run from just under this storey's floor to just under the next storey's, so the ceiling is included.
    """
    threshold: np.ndarray | None = None
    """float32: each tile's running wall threshold (the paper's equation 2), where the map has a history."""

    @property
    def origin(self) -> np.ndarray:
        """x and y of the window's outer corner."""
        return np.array(self.corner[::-1]) * CELL

    @cached_property
    def spacing(self) -> float:
        """Metres between the points on a typical surface: 0.1 in a dense map."""
        return column_spacing(self.columns) if self.is_cloud else FINEST

    @cached_property
    def is_cloud(self) -> bool:
        """It has 3-D points."""
        return bool(np.count_nonzero(self.columns))

    def has_points(self, layers: np.uint64 | None = None) -> np.ndarray:
        """bool: the cell has a point, in one of these layers if they are given."""
        if not self.is_cloud:
            return np.zeros(self.columns.shape, bool)
        return (self.columns if layers is None else self.columns & layers) != 0

    def cells_of(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns of (n, 2 or 3) points. They may lie outside the window."""
        return (
            np.floor(xy[:, 1] / CELL).astype(np.int64) - self.corner[0],
            np.floor(xy[:, 0] / CELL).astype(np.int64) - self.corner[1],
        )

    def mark(self, points: np.ndarray) -> None:
        """Sets the bits of `columns` for (n, 3) points, passing over those outside the window."""
        rows, cols = self.cells_of(points)
        layers = np.minimum(np.floor((points[:, 2] - self.floor_z - BASE) / LAYER), LAYERS - 1)
        height, width = self.columns.shape
        inside = (rows >= 0) & (rows < height) & (cols >= 0) & (cols < width) & (layers >= 0)
        bits = np.uint64(1) << layers[inside].astype(np.uint64)
        np.bitwise_or.at(self.columns, (rows[inside], cols[inside]), bits)

    @staticmethod
    def blank(corner: tuple[int, int], shape: tuple[int, int], floor_z: float) -> TopDown:
        return TopDown(corner, floor_z, np.zeros(shape, bool), np.zeros(shape, bool), np.zeros(shape, np.uint64))


@cache
def band(low: float, high: float) -> np.uint64:
    """Mask of the layers whose middles lie between two heights above the floor."""
    first, last = (min(max(round((z - BASE) / LAYER), 0), LAYERS) for z in (low, high))
    return np.uint64((1 << last) - (1 << first)) if last > first else np.uint64(0)


@dataclass(frozen=True)
class Segmentation:
    """What a segmenter makes of a `TopDown`, cell for cell."""

    rooms: np.ndarray
    """int32: 0 outside rooms, else the room's number. Rooms reach their wall faces and cover their furniture."""
    walls: np.ndarray
    """bool: the cell is wall, and not clutter."""
    doorways: np.ndarray
    """bool: the cell lies in the gap of a door or opening, between two rooms or to the outside."""
    glazing: np.ndarray
    """bool: a hole in a wall here is a window, and not a stretch that the sensor missed."""
    trails: np.ndarray
    """bool: the cell's points at body height were left by somebody passing, or are stray returns."""
