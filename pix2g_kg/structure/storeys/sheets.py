"""The level surfaces of a cloud (floors, ceilings, table tops), followed from tile to tile so that they may drift."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from pix2g_kg.structure.density import point_spacing
from pix2g_kg.structure.grouping import components, distinct, grouped
from pix2g_kg.structure.levelling.strays import subsample

TILE = 1.0
"""Metres. Even a drifting floor is level across a tile."""
SPOTS = 5
"""A tile has this many spots along each side. Counting spots, not points, makes dense and sparse clouds alike."""
SLICE = 0.05
"""Metres of height in one slice."""
UPRIGHT = 0.45
"""Metres. What goes on for this height is upright; a slab with both its faces is thinner."""
LEAST_COVER = 0.2
"""Share of a tile that a level patch covers at least."""
STEEPEST = 0.05
"""Rise from tile to tile within one sheet. Ramps are steeper, so they do not join storeys."""


@dataclass(frozen=True)
class Profiles:
    """For each tile that holds points, how much of it is filled at each height."""

    tiles: np.ndarray
    """(n, 2) column and row, counted from `corner`."""
    corner: np.ndarray
    """x, y and z where the first tile and slice begin."""
    level: np.ndarray
    """(n, slices) spots filled by thin, level things."""
    upright: np.ndarray
    """(n, slices) spots filled by walls and the sides of furniture."""

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.tiles[:, 1].max()) + 1, int(self.tiles[:, 0].max()) + 1

    def cells(self, tiles: np.ndarray | slice = np.s_[:]) -> tuple[np.ndarray, np.ndarray]:
        """Rows and columns of some tiles in a grid of `shape`."""
        return self.tiles[tiles, 1], self.tiles[tiles, 0]

    def upright_near(self, tiles: np.ndarray, z: np.ndarray, low: float, high: float) -> float:
        """Mean count of upright spots in some tiles, from `low` to `high` above the height `z` of each."""
        slices = ((z[:, None] - self.corner[2] + np.arange(low, high, SLICE)) / SLICE).astype(int)
        return float(self.upright[tiles[:, None], slices.clip(0, self.upright.shape[1] - 1)].sum() / slices.shape[1])


@dataclass(frozen=True)
class Sheet:
    tiles: np.ndarray
    """Indices into `Profiles.tiles`."""
    z: np.ndarray
    area: float
    """Square metres seen."""


def profile(points: np.ndarray) -> Profiles:
    """`points` must be free of strays."""
    corner = np.array([np.floor(points[:, axis].min()) - 1 for axis in range(3)])
    x, y = (((points[:, axis] - corner[axis]) * (SPOTS / TILE)).astype(np.int64) for axis in (0, 1))
    z = ((points[:, 2] - corner[2]) / SLICE).astype(np.int64)
    rows, slices = int(y.max()) + 1, int(z.max()) + round(1 / SLICE)
    spots, z = np.divmod(distinct((x * rows + y) * slices + z), slices)
    x, y = np.divmod(spots, rows)
    keys, tile = grouped(x // SPOTS * rows + y // SPOTS)
    filled: np.ndarray = np.zeros((len(keys), slices), np.uint8)
    np.add.at(filled.ravel(), tile * slices + z, np.uint8(1))
    # A thin cloud leaves spots empty, and slices between the rows of its voxels.
    spacing = point_spacing(subsample(points, 400_000))
    filled = cv2.convertScaleAbs(filled, alpha=max(spacing * SPOTS / TILE, 1) ** 2)
    solid = cv2.morphologyEx(filled, cv2.MORPH_CLOSE, _slices(1.3 * spacing))
    upright = cv2.morphologyEx(solid, cv2.MORPH_OPEN, _slices(max(UPRIGHT, 2 * spacing)))
    return Profiles(np.column_stack(np.divmod(keys, rows)), corner, cv2.subtract(filled, upright), upright)


def _slices(height: float) -> np.ndarray:
    return np.ones((1, round(height / SLICE) | 1), np.uint8)


def find_sheets(profiles: Profiles) -> list[Sheet]:
    """Largest first."""
    level = profiles.level
    blurred = cv2.filter2D(level, cv2.CV_16S, np.array([[3, 4, 2]], np.float32))  # lopsided, to break ties
    summit = (blurred == cv2.dilate(blurred, np.ones((1, 5), np.uint8))) & (level >= LEAST_COVER * SPOTS**2)
    tile, slices = np.nonzero(summit)
    if not len(tile):
        return []
    around = level[tile[:, None], slices[:, None] + (-1, 0, 1)].astype(float)
    z = profiles.corner[2] + (slices + 0.5 + (around[:, 2] - around[:, 0]) / around.sum(1)) * SLICE
    cover = around.max(1) * (TILE / SPOTS) ** 2

    height = level.shape[1] * SLICE + 1
    rows = profiles.shape[0] + 4
    keys = (profiles.tiles[tile] @ (rows, 1)) * height + z - profiles.corner[2]
    links = []
    for step in (1, rows - 1, rows, rows + 1, 2, 2 * rows):
        other = np.searchsorted(keys, keys + step * height - STEEPEST).clip(max=len(keys) - 1)
        linked = np.abs(keys[other] - keys - step * height) <= STEEPEST
        links.append(np.column_stack([np.flatnonzero(linked), other[linked]]))
    sheets = [Sheet(tile[part], z[part], float(cover[part].sum())) for part in components(len(tile), np.vstack(links))]
    return sorted(sheets, key=lambda sheet: -sheet.area)
