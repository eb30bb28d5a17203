"""The map's evidence. A `Sweep` hangs on a robot's pose and can move; a `Patch` is one tile of a finished map."""

from __future__ import annotations

from functools import cached_property
from typing import Literal

import cv2
import numpy as np
from msgspec import Struct

from pix2g_kg.schema.observations import FREE, OCCUPIED, Grid
from pix2g_kg.schema.transforms import moved, planar_pose
from pix2g_kg.structure.fusion import rays
from pix2g_kg.structure.fusion.outdoors import without_outdoors
from pix2g_kg.structure.fusion.voxels import (
    TILE,
    TILE_CELLS,
    Place,
    Voxels,
    corner_of,
    places_in,
    voxel_filtered,
    voxelise,
)
from pix2g_kg.structure.topdown import CELL

MAX_RANGE = 30.0
"""Metres. Farther returns are too sparse, and too sensitive to heading error, to map rooms with."""
MIN_RANGE = 0.3
"""Metres. Nearer returns are the robot itself."""
LOWEST = -0.6
"""Metres under the floor. Lower returns belong to the storey below, seen down a stair."""
GRAZING = 0.05
"""Metres by which pose noise can put a ray on the wrong side of a wall."""
RETURN_STEP = 0.001
"""Metres per unit of a stored return: MAX_RANGE fits 16 bits."""

SweepKind = Literal["spatial", "planar", "ground"]
"""Returns in 3-D, returns of a 2-D laser, or bare floor that a camera saw."""


class Sweep(Struct):
    """The anchor of one kept scan. Its returns are stored apart, as they never change."""

    number: int
    robot: str
    sensor: str
    time: float
    kind: SweepKind
    map_from_sensor: np.ndarray
    level: int | None = None
    """None while the robot is between floors."""
    height: float = 0.0
    """Of the sensor above the floor."""
    places: tuple[Place, ...] = ()
    """The tiles that it touches."""
    is_first_view: bool = True
    """It showed floor or walls that no earlier sweep had."""


class Patch(Struct):
    voxels: Voxels
    occupied: np.ndarray | None = None
    free: np.ndarray | None = None


def kept_returns(points: np.ndarray, kind: SweepKind) -> np.ndarray:
    """(n, 3) points in the sensor's frame to the int16 returns that a sweep stores."""
    squares = (points * points) @ np.ones(3, points.dtype)
    if not (in_range := (squares > MIN_RANGE**2) & (squares < MAX_RANGE**2)).all():
        points = points.compress(in_range, axis=0)
    if kind == "spatial":
        points = voxel_filtered(points, CELL)
    return np.rint(points / RETURN_STEP).astype(np.int16)


class RayCast:
    """A sweep laid over the map's tiles."""

    def __init__(self, sweep: Sweep, offsets: np.ndarray) -> None:
        """`offsets` are its (n, 3) returns less the sensor's position, along the map's axes."""
        self.kind = sweep.kind
        self.sensor = np.array([*sweep.map_from_sensor[:2, 3], sweep.height])
        if self.kind == "spatial":
            offsets = offsets.T.compress(offsets[:, 2] > LOWEST - sweep.height, axis=1).T
        self._offsets = offsets
        points = (offsets.T + self.sensor[:, None]).T
        self.voxels = voxelise(points) if self.kind == "spatial" else {}
        x, y = (np.append(points[:, axis], self.sensor[axis]) for axis in range(2))
        places = places_in(x.min(), y.min(), x.max(), y.max())
        self._first = places[0]
        rows, cols = (np.subtract(places[-1], places[0]) + 1) * TILE_CELLS
        corner = corner_of(self._first)
        self._hits = np.zeros((rows, cols), bool)
        if self.kind != "spatial":
            cells = np.clip((points[:, 1::-1] - corner[1::-1]) / CELL, 0, (rows - 1, cols - 1)).astype(int)
            self._hits[cells[:, 0], cells[:, 1]] = True
        if self.kind == "ground":
            self._free = cv2.dilate(self._hits.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)
        else:
            self._free = rays.free_fan(self._offsets, (self.sensor - corner)[:2], (rows, cols))
        self.places = tuple(p for p in places if p in self.voxels or self.free(p).any() or self.hits(p).any())

    @cached_property
    def range_image(self) -> rays.RangeImage:
        return rays.RangeImage(self._offsets)

    def free(self, place: Place) -> np.ndarray:
        return _tile_of(self._free, place, self._first)

    def surely_free(self, place: Place) -> np.ndarray:
        return _tile_of(self._surely_free, place, self._first)

    @cached_property
    def _surely_free(self) -> np.ndarray:
        """Well away from the fan's edge, where a ray that grazes a wall cannot be told from one that passes it."""
        side = 2 * round(GRAZING / CELL) + 1
        return cv2.erode(self._free.view(np.uint8), np.ones((side, side), np.uint8)).view(bool)

    def hits(self, place: Place) -> np.ndarray:
        return _tile_of(self._hits, place, self._first)


def patches_of_grid(grid: Grid) -> dict[Place, Patch]:
    """Resamples to the map's cells. A cell is occupied if much of it is, so thin walls survive a finer grid."""
    rows, cols = grid.cells.shape
    corners = moved(
        grid.map_from_grid, np.array([[0, 0, 0], [cols, 0, 0], [0, rows, 0], [cols, rows, 0]]) * grid.resolution
    )
    grid_from_map = np.linalg.inv(grid.map_from_grid)
    samples = int(np.clip(np.ceil(CELL / grid.resolution - 0.01), 1, 4))
    cells = without_outdoors(grid)
    coded = (cells == OCCUPIED).view(np.uint8) * 2 + (cells == FREE)
    patches = {}
    for place in places_in(*corners[:, :2].min(0), *corners[:, :2].max(0)):
        step = CELL / samples
        x, y, _ = corner_of(place) + step / 2
        grid_from_first = grid_from_map @ planar_pose(x, y, 0.0)
        lookup = np.column_stack([grid_from_first[:2, :2] * step, grid_from_first[:2, 3]]) / grid.resolution
        lookup[:, 2] -= 0.5
        size = TILE_CELLS * samples
        fine = cv2.warpAffine(coded, lookup, (size, size), flags=cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP)
        if fine.any():
            occupied, free = (_share(fine == code) for code in (2, 1))
            patches[place] = Patch(Voxels.none(), occupied > 0.2, (occupied <= 0.2) & (free >= 0.5))
    return patches


def patches_of_cloud(points: np.ndarray, free: np.ndarray, voxel: float) -> dict[Place, Patch]:
    """`points` and the centres of `free` voxels have z from the floor. `voxel` is their edge, or 0 for points."""
    patches = {place: Patch(voxels) for place, voxels in voxelise(_spread(points, voxel)).items()}
    footholds = voxel_filtered(free * (1, 1, 0), CELL)
    for place, voxels in voxelise(_spread(footholds, voxel)).items():
        patches.setdefault(place, Patch(Voxels.none())).free = voxels.columns() > 0
    return patches


def _spread(centres: np.ndarray, voxel: float) -> np.ndarray:
    """Points across each voxel's plan, close enough that a voxel wider than a cell leaves no holes."""
    count = int(np.ceil(min(voxel, TILE) / CELL - 0.01))
    if count <= 1:
        return centres
    steps = ((np.arange(count) + 0.5) / count - 0.5) * voxel
    return (centres[:, None] + np.array([(x, y, 0) for x in steps for y in steps])).reshape(-1, 3)


def _share(fine: np.ndarray) -> np.ndarray:
    return cv2.resize(fine.astype(np.float32), (TILE_CELLS, TILE_CELLS), interpolation=cv2.INTER_AREA)


def _tile_of(raster: np.ndarray, place: Place, first: Place) -> np.ndarray:
    row, col = (place[0] - first[0]) * TILE_CELLS, (place[1] - first[1]) * TILE_CELLS
    return raster[row : row + TILE_CELLS, col : col + TILE_CELLS]
