"""Points thinned to one mean per voxel, and sorted into square tiles. A voxel is one layer of one map cell."""

from __future__ import annotations

import itertools

import numpy as np
from msgspec import Struct

from pix2g_kg.structure.grouping import cube_keys
from pix2g_kg.structure.topdown import BASE, CELL, LAYER, LAYERS

TILE_CELLS = 128
TILE = TILE_CELLS * CELL
"""Edge of a tile in metres."""
_VOXEL_BITS = (TILE_CELLS * TILE_CELLS * LAYERS - 1).bit_length()

Place = tuple[int, int]
"""Row and column of a tile."""


class Voxels(Struct):
    """The occupied voxels of one tile."""

    keys: np.ndarray
    """(n,) int32, rising: (row * TILE_CELLS + column) * LAYERS + layer."""
    means: np.ndarray
    """(3, n) float32 x, y and z, from the tile's corner on the floor."""

    @staticmethod
    def none() -> Voxels:
        return Voxels(np.empty(0, np.int32), np.empty((3, 0), np.float32))

    def columns(self) -> np.ndarray:
        """(TILE_CELLS, TILE_CELLS) uint64 with one bit per occupied layer."""
        columns = np.zeros(TILE_CELLS * TILE_CELLS, np.uint64)
        if len(self.keys):
            cells = self.keys // LAYERS
            starts = _run_starts(cells)
            bits = np.uint64(1) << (self.keys & (LAYERS - 1)).astype(np.uint64)
            columns[cells[starts]] = np.bitwise_or.reduceat(bits, starts)
        return columns.reshape(TILE_CELLS, TILE_CELLS)


def corner_of(place: Place) -> np.ndarray:
    """x, y and 0."""
    return np.array([place[1] * TILE, place[0] * TILE, 0.0])


def places_in(left: float, bottom: float, right: float, top: float) -> list[Place]:
    rows, cols = (range(int(low // TILE), int(high // TILE) + 1) for low, high in ((bottom, top), (left, right)))
    return [(row, col) for row in rows for col in cols]


def voxelise(points: np.ndarray) -> dict[Place, Voxels]:
    """(n, 3) points whose z is their height above the floor. Those under the lowest layer are left out.

    The top layer takes all that is higher, so that a tall hall has a ceiling and is not taken for a yard.
    """
    layers = np.minimum(np.floor((points[:, 2] - BASE) / LAYER), LAYERS - 1)
    within = layers >= 0
    if not within.any():
        return {}
    x, y, z = (points[:, axis][within] for axis in range(3))
    rows, cols = np.floor(y / CELL).astype(np.int64), np.floor(x / CELL).astype(np.int64)
    tile_rows, tile_cols = rows // TILE_CELLS, cols // TILE_CELLS
    first_row, first_col = int(tile_rows.min()), int(tile_cols.min())
    across = int(tile_cols.max()) - first_col + 1
    cells = (rows - tile_rows * TILE_CELLS) * TILE_CELLS + cols - tile_cols * TILE_CELLS
    tiles = (tile_rows - first_row) * across + tile_cols - first_col
    keys = tiles << _VOXEL_BITS | cells * LAYERS + layers[within].astype(np.int64)
    order = np.argsort(keys)
    keys = keys[order]
    starts = _run_starts(keys)
    counts = np.diff(starts, append=len(keys))
    local = (x - tile_cols * TILE, y - tile_rows * TILE, z)
    means = np.array([np.add.reduceat(axis[order], starts) / counts for axis in local], np.float32)
    keys = keys[starts]
    tiles, keys = keys >> _VOXEL_BITS, (keys & (1 << _VOXEL_BITS) - 1).astype(np.int32)
    edges = [*_run_starts(tiles), len(tiles)]
    return {
        (first_row + int(tiles[a]) // across, first_col + int(tiles[a]) % across): Voxels(keys[a:b], means[:, a:b])
        for a, b in itertools.pairwise(edges)
    }


def thinned(points: np.ndarray, spacing: float) -> np.ndarray:
    """One of the (n, 3) points from each cube of that edge. They must lie within 50 km of the origin."""
    cubes = np.floor(points * (1 / spacing)).astype(np.int64)
    keys = cube_keys(cubes)
    order = np.argsort(keys, kind="stable")
    return points[order[_run_starts(keys[order])]] if len(points) else points


def _run_starts(values: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.concatenate(([True], values[1:] != values[:-1])))
