"""A ROS map as the simulator's floor."""

from __future__ import annotations

import logging
import math
from pathlib import Path

import cv2
import numpy as np

from pix2g_kg.ingest.reading import blaming
from pix2g_kg.ingest.ros_map import open_ros_map
from pix2g_kg.navigation.chart import crop
from pix2g_kg.navigation.robot import Task
from pix2g_kg.navigation.sight import STEP
from pix2g_kg.queries.routes.grid_paths import least_along
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import FREE, Grid
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.transforms import moved

LARGEST = 500.0
"""Metres along a side of the map."""
NUDGE = 0.45
"""Metres by which a point beside a wall of a finer map may move, to where the robot's cell fits."""
_ROUNDING = 1e-6

Point = tuple[float, float]


class Course:
    """A map with other cells than the robot's is resampled around the start. What is not wholly free is blocked."""

    def __init__(self, grid: Grid, start: Point, exit_: Point | None) -> None:
        if max(grid.cells.shape) * grid.resolution > LARGEST:
            raise InputError(f"The map is over {LARGEST:g} m long. Check its resolution, or crop it.")
        self._grid, self._free = grid, grid.cells == FREE
        same = math.isclose(grid.resolution, STEP, rel_tol=1e-4)
        self._scale = 1.0 if same else STEP / grid.resolution
        first = self._free_cell(start)
        if first is None:
            raise InputError(f"The start {start[0]:g},{start[1]:g} is not on free floor of the map. {self._span()}")
        self._offset = (first + 0.5 - self._scale / 2 + _ROUNDING) % self._scale - _ROUNDING
        floor = self._free if same else self._resampled()
        spot = self._spot_for(first, floor)
        if spot is None:
            raise InputError(f"The robot, {STEP} m wide, does not fit at the start. Choose a more open place.")
        last = None if exit_ is None else self._free_cell(exit_)
        if exit_ is not None and last is None:
            logging.getLogger(__name__).warning(
                "The exit is not on free floor, so it cannot be found. Give a point just inside the door. %s",
                self._span(),
            )
        self.task = Task(floor, spot, None if last is None else self._spot_for(last, floor))

    def positions(self, cells: np.ndarray | list[np.ndarray]) -> np.ndarray:
        """(n, 2) x and y in the map's frame, for cells of the robot's chart."""
        return self._in_map(self._middles(np.reshape(cells, (-1, 2)) + self.task.start))

    def _in_map(self, places: np.ndarray) -> np.ndarray:
        metres = np.pad(places[:, ::-1] * self._grid.resolution, ((0, 0), (0, 1)))
        return moved(self._grid.map_from_grid, metres)[:, :2]

    def _middles(self, cells: np.ndarray) -> np.ndarray:
        return self._offset + (cells + 0.5) * self._scale

    def _free_cell(self, point: Point) -> np.ndarray | None:
        x, y, _ = moved(np.linalg.inv(self._grid.map_from_grid), np.array([[*point, 0.0]]))[0]
        place = np.array([y, x]) / self._grid.resolution + _ROUNDING
        if ((place >= 0) & (place < self._free.shape)).all() and self._free[*place.astype(int)]:
            return place.astype(int)
        return None

    def _resampled(self) -> np.ndarray:
        edges = (
            np.arange(at, size + _ROUNDING, self._scale)
            for at, size in zip(self._offset, self._free.shape, strict=True)
        )
        (tops, bottoms), (lefts, rights) = (
            ((each[:-1] + 2 * _ROUNDING).astype(int), np.ceil(each[1:] - 2 * _ROUNDING).astype(int)) for each in edges
        )
        sums = cv2.integral((~self._free).view(np.uint8))
        strips = sums[bottoms] - sums[tops]
        return strips[:, rights] == strips[:, lefts]

    def _spot_for(self, cell: np.ndarray, floor: np.ndarray) -> np.ndarray | None:
        """The nearest of the robot's free cells that can be seen from a cell of the map."""
        radius = math.ceil(NUDGE / STEP)
        corner = ((cell + 0.5 - self._offset) // self._scale).astype(int) - radius
        spots = np.argwhere(crop(floor, corner, (2 * radius + 1,) * 2)) + corner
        middles = self._middles(spots)
        order = np.hypot(*(middles - cell - 0.5).T).argsort(kind="stable")
        return next((spots[i] for i in order if least_along(self._free, cell, middles[i])), None)

    def _span(self) -> str:
        corners = self._in_map(np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * self._free.shape)
        (left, bottom), (right, top) = corners.min(0), corners.max(0)
        return f"In metres, the map spans x {left:.2f} to {right:.2f} and y {bottom:.2f} to {top:.2f}."


def open_course(path: Path, start: Point, exit_: Point | None) -> Course:
    with blaming(path):
        (grid,) = open_ros_map(path, Settings()).read()
    assert isinstance(grid, Grid)
    return Course(grid, start, exit_)
