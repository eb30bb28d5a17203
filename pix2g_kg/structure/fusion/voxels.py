"""Points thinned to one mean per voxel, and sorted into square tiles. A voxel is one layer of one map cell."""

from __future__ import annotations

import itertools

import numpy as np
from msgspec import Struct

from pix2g_kg.structure.grouping import cube_keys, grouped, sorted_with_order, starts_a_run
from pix2g_kg.structure.topdown import BASE, CELL, LAYER, LAYERS

_TILE_BITS = 7
TILE_CELLS = 1 << _TILE_BITS
TILE = TILE_CELLS * CELL
"""Edge of a tile in metres."""
_VOXEL_BITS = (TILE_CELLS * TILE_CELLS * LAYERS - 1).bit_length()
_NO_COLUMNS = np.zeros((TILE_CELLS, TILE_CELLS), np.uint64)
"""All the tiles of a 2-D map share it."""
_NO_COLUMNS.flags.writeable = False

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
        if not len(self.keys):
            return _NO_COLUMNS
        columns = np.zeros(TILE_CELLS * TILE_CELLS, np.uint64)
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
    x, y, z = points.T
    if not (within := z >= BASE).all():
        x, y, z = points.T.compress(within, axis=1)
    if not len(z):
        return {}
    first_row, first_col = (int(np.floor(axis.min() / CELL)) // TILE_CELLS for axis in (y, x))
    rows = np.floor(y / CELL).astype(np.int64) - first_row * TILE_CELLS
    cols = np.floor(x / CELL).astype(np.int64) - first_col * TILE_CELLS
    layers = np.minimum((z - BASE) / LAYER, LAYERS - 1).astype(np.int64)
    across = int(cols.max()) // TILE_CELLS + 1
    tiles = (rows >> _TILE_BITS) * across + (cols >> _TILE_BITS)
    cells = (rows & TILE_CELLS - 1) << _TILE_BITS | cols & TILE_CELLS - 1
    keys, voxel = grouped(tiles << _VOXEL_BITS | cells * LAYERS + layers)
    counts = np.bincount(voxel)
    sums = [np.bincount(voxel, axis) for axis in (x, y, z)]
    tiles, keys = keys >> _VOXEL_BITS, (keys & (1 << _VOXEL_BITS) - 1).astype(np.int32)
    found = {}
    for start, stop in itertools.pairwise([*_run_starts(tiles).tolist(), len(tiles)]):
        row, col = divmod(int(tiles[start]), across)
        place = first_row + row, first_col + col
        means = np.array([total[start:stop] for total in sums]) / counts[start:stop] - corner_of(place)[:, None]
        found[place] = Voxels(keys[start:stop], means.astype(np.float32))
    return found


def voxel_filtered(points: np.ndarray, edge: float) -> np.ndarray:
    """The first of the (n, 3) points in each cube of that edge."""
    cubes, order = sorted_with_order(cube_keys(points, edge))
    return points.take(order.compress(starts_a_run(cubes)), axis=0)


def _run_starts(values: np.ndarray) -> np.ndarray:
    return np.flatnonzero(starts_a_run(values))
