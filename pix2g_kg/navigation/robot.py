"""The simulated robot. It alone holds the true map and the exit; a strategy gets only its chart."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pix2g_kg.navigation.chart import BLOCKED, CHECKED, FREE, Chart, crop
from pix2g_kg.navigation.sight import REACH, camera_disc, camera_views, laser_scan
from pix2g_kg.queries.routes.grid_paths import Lattice


class Task(NamedTuple):
    floor: np.ndarray
    """(rows, columns) bool of free cells, each `STEP` wide. All beyond its edges is blocked."""
    start: np.ndarray
    exit: np.ndarray | None

    def cells_to_exit(self) -> np.ndarray:
        """An image of the shortest walk from each cell to the exit, infinite where there is none."""
        lengths = np.full(self.floor.shape, np.inf)
        if self.exit is not None and self.floor[*self.exit]:
            lattice = Lattice(np.argwhere(self.floor))
            lengths[self.floor] = lattice.spread(lattice.index_of(self.exit[None])[0])[0]
        return lengths


class Robot:
    """It scans with its laser after every step. Its cells are those of its chart."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self.chart = Chart()
        self.path = [np.zeros(2, int)]
        self.camera_steps: list[int] = []
        """Where in `path` the camera was used."""
        self.exit: np.ndarray | None = None
        """Set when the camera sees it."""
        self._scan()

    @property
    def cell(self) -> np.ndarray:
        return self.path[-1]

    @property
    def steps(self) -> float:
        """The path's length in cells, so that a diagonal step counts as 1.41."""
        return float(np.hypot(*np.diff(self.path, axis=0).T).sum())

    def can_step(self, move: np.ndarray) -> bool:
        """To one of the eight neighbours, and never across a blocked corner."""
        near = crop(self._task.floor, self._task.start + self.cell - 1, (3, 3))
        return bool(near[1 + move[0], 1 + move[1]] and near[1 + move[0], 1] and near[1, 1 + move[1]])

    def step(self, move: np.ndarray) -> int:
        """Returns how many new cells the laser showed."""
        if not self.can_step(move):
            return 0
        self.path.append(self.cell + move)
        return self._scan()

    def view(self) -> np.ndarray:
        """Which cells of `camera_disc` the camera would see."""
        return camera_views(self._blocked(), np.full((1, 2), REACH))[0]

    def use_camera(self) -> None:
        self.camera_steps.append(len(self.path) - 1)
        checked, task = self.cell + camera_disc()[self.view()], self._task
        if task.exit is not None and (checked == task.exit - task.start).all(1).any():
            self.exit = task.exit - task.start
        self.chart.record(checked, CHECKED)

    def _scan(self) -> int:
        blocked = self._blocked()
        offsets = laser_scan(blocked, np.full(2, REACH))
        return self.chart.record(self.cell + offsets, np.where(blocked[*(offsets + REACH).T], BLOCKED, FREE))

    def _blocked(self) -> np.ndarray:
        return ~crop(self._task.floor, self._task.start + self.cell - REACH, (2 * REACH + 1,) * 2)
