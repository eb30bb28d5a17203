"""Range points as one camera frame sees them."""

from __future__ import annotations

import math
from functools import cached_property

import numpy as np

from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.pinhole import depth_points, is_sparse

NEAR, FAR = 0.2, 10.0
"""Metres of depth. Further off, a LiDAR puts too few points on furniture to tell it from its background."""
DEPTH_SAMPLES = 20_000
"""A depth image is thinned to about this many pixels."""
COLUMN = 0.1
OCCLUSION_CELL = math.radians(2.5)
"""A little over the gap between a VLP-16's beams, so that no cell looks between two of them."""


class View:
    """`offsets` (n, 3) run from the camera to each point in view, along the map's axes.

    `u`, `v` and `depth` place the points in the image; `reach` is their distance in plan.
    """

    def __init__(self, frame: Frame, points: np.ndarray | None) -> None:
        self.frame = frame
        self.eye = frame.map_from_camera[:3, 3]
        self.pixels_from_offset = frame.intrinsics @ frame.map_from_camera[:3, :3].T
        self.offset_from_pixels = np.linalg.inv(self.pixels_from_offset)
        self.focal = float(frame.intrinsics[0, 0])
        self.dense = frame.depth is not None and not is_sparse(frame.depth)
        if frame.depth is not None:
            offsets = frame.map_from_camera[:3, :3] @ _depth_samples(frame, frame.depth).T
        else:
            offsets = np.empty((3, 0 if points is None else len(points)), np.float32)
            if points is not None:
                np.subtract(points.T, self.eye[:, None], out=offsets, casting="same_kind")
        offsets = np.ascontiguousarray(offsets, np.float32)
        self.lowest = _lowest(offsets) + float(self.eye[2])
        """z of the lowest surface close by, in any direction. NaN if there is none."""
        u, v, depth = self.pixels_from_offset.astype(np.float32) @ offsets
        width, height = frame.size
        shown = np.flatnonzero(
            (depth > NEAR) & (depth < FAR) & (u >= 0) & (u < width * depth) & (v >= 0) & (v < height * depth)
        )
        self.depth, self.offsets = depth[shown], offsets.take(shown, axis=1).T
        self.u, self.v = u[shown] / self.depth, v[shown] / self.depth
        self.reach = np.sqrt(self.offsets[:, 0] ** 2 + self.offsets[:, 1] ** 2)
        self._cell = OCCLUSION_CELL * self.focal
        self._cells_a_row = int(width / self._cell) + 2

    @cached_property
    def _nearest(self) -> np.ndarray:
        """The least depth in each cell of the image."""
        nearest = np.full(self._cells_a_row * (int(self.frame.size[1] / self._cell) + 2), np.inf, np.float32)
        np.minimum.at(nearest, self._cell_of(self.u, self.v), self.depth)
        return nearest

    def project(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Pixel column, row and depth of (n, 3) map points. The paper's equation 4."""
        u, v, depth = self.pixels_from_offset @ (points - self.eye).T
        scale = np.maximum(depth, 1e-3)
        return u / scale, v / scale, depth

    def clearance(self, points: np.ndarray) -> np.ndarray:
        """How far behind each map point the nearest surface lies: negative if it is hidden, NaN if nothing is known."""
        u, v, depth = self.project(points)
        shown = (depth > NEAR) & (u >= 0) & (u < self.frame.size[0]) & (v >= 0) & (v < self.frame.size[1])
        nearest = self._nearest[self._cell_of(u * shown, v * shown)]
        return np.where(shown & np.isfinite(nearest), nearest - depth, np.nan)

    @cached_property
    def columns(self) -> np.ndarray:
        """For each point, a number for the upright column that it lies in, `COLUMN` wide."""
        x, y = ((self.offsets.T[:2] + 3 * FAR).clip(0, 6 * FAR) / COLUMN).astype(np.intp)
        if not len(x):
            return x
        y -= y.min()
        return (x - x.min()) * (y.max() + 1) + y

    @cached_property
    def column_count(self) -> int:
        return int(self.columns.max(initial=0)) + 1

    def box_per_metre(self, box: tuple[float, ...]) -> tuple[float, float, float]:
        """Width of a pixel box, and height of its top and bottom above the eye, for each metre of range in plan."""
        left, top, right, bottom = box
        u, v = (left + right) / 2, (top + bottom) / 2
        x, y, z = self.offset_from_pixels @ [[left, right, u, u], [v, v, top, bottom], [1, 1, 1, 1]]
        # Sorted out by direction, because the camera may be rolled.
        bearings = np.arctan2(x[2] * y - y[2] * x, x[2] * x + y[2] * y).tolist()
        slopes = (z / np.maximum(np.hypot(x, y), 1e-3)).tolist()
        return max(bearings) - min(bearings), max(slopes), min(slopes)

    def cut_edges(self, box: tuple[float, ...]) -> list[bool]:
        """Left, top, right and bottom: whether the object may go on beyond the image."""
        width, height = self.frame.size
        slack_x, slack_y = 0.01 * width + 0.05 * (box[2] - box[0]), 0.01 * height + 0.05 * (box[3] - box[1])
        return [box[0] < slack_x, box[1] < slack_y, box[2] > width - slack_x, box[3] > height - slack_y]

    def _cell_of(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return (v / self._cell).astype(np.intp) * self._cells_a_row + (u / self._cell).astype(np.intp)


def _depth_samples(frame: Frame, depth: np.ndarray) -> np.ndarray:
    """(n, 3) points in the camera's frame."""
    step = max(1, round(math.sqrt(depth.size / DEPTH_SAMPLES)))
    intrinsics = np.diag([depth.shape[1] / frame.size[0], depth.shape[0] / frame.size[1], 1]) @ frame.intrinsics
    points = depth_points(depth, intrinsics, step).reshape(-1, 3)
    return points.compress((points[:, 2] > NEAR) & (points[:, 2] < FAR), axis=0)


def _lowest(offsets: np.ndarray) -> float:
    x, y, z = offsets[:, :: 1 + offsets.shape[1] // 4000]
    # A 2-D laser's points all lie at one height, which says nothing about the floor.
    below = z[(z < -0.1) & (z > -2.3) & (x * x + y * y < 7**2)]
    if len(below) < 20 or z.max() - z.min() < 0.1:
        return math.nan
    return float(np.partition(below, len(below) // 50)[len(below) // 50])
