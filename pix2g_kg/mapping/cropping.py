"""Limits the input to the box of the `crop` setting, which is in the input's own frame and unit."""

from __future__ import annotations

import numpy as np
from msgspec.structs import replace

from pix2g_kg.schema.observations import UNSEEN, Cloud, Frame, Grid, Observation, Scan
from pix2g_kg.schema.pinhole import depth_points
from pix2g_kg.schema.transforms import moved

Box = tuple[float, ...]
"""The least x and y, then the greatest; or the least x, y and z, then the greatest. Empty for no limit."""


def cropped(observation: Observation, box: Box) -> Observation:
    if not box:
        return observation
    match observation:
        case Cloud(points=points, free=free):
            free = None if free is None else points_in(free, box)
            return replace(observation, points=points_in(points, box), free=free)
        case Scan(points=points, map_from_sensor=pose):
            return replace(observation, points=points[_inside(moved(pose, points), box)])
        case Frame(depth=np.ndarray() as depth):
            points = moved(observation.map_from_camera, depth_points(depth, observation.intrinsics, 1).reshape(-1, 3))
            return replace(observation, depth=depth * _inside(points, box).reshape(depth.shape))
        case Grid():
            return replace(observation, cells=_cells_in(observation, box))
    return observation


def points_in(points: np.ndarray, box: Box) -> np.ndarray:
    return points[_inside(points, box)] if box else points


def _inside(points: np.ndarray, box: Box) -> np.ndarray:
    low, high = np.reshape(box, (2, -1))
    points = points[:, : len(low)]
    return ((points >= low) & (points <= high)).all(axis=1)


def _cells_in(grid: Grid, box: Box) -> np.ndarray:
    cells = grid.cells.copy()
    centres = np.zeros((cells.shape[1], 3))
    centres[:, 0] = (np.arange(cells.shape[1]) + 0.5) * grid.resolution
    for number, row in enumerate(cells):
        centres[:, 1] = (number + 0.5) * grid.resolution
        row[~_inside(moved(grid.map_from_grid, centres), box)] = UNSEEN
    return cells
