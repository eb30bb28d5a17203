"""Range points as one camera frame sees them."""

from __future__ import annotations

import math

import numpy as np

from pix2g_kg.schema.observations import Frame

NEAR, FAR = 0.2, 10.0
"""Metres of depth. Further off, a LiDAR puts too few points on furniture to tell it from its background."""
DEPTH_SAMPLES = 20_000
"""A depth image is thinned to about this many pixels."""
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
        self.dense = frame.depth is not None
        if frame.depth is not None:
            offsets = self.offset_from_pixels @ _depth_samples(frame.depth, frame.size)
        else:
            offsets = np.empty((3, 0)) if points is None else points.T - self.eye[:, None]
        offsets = offsets.astype(np.float32, order="C")
        self.lowest = _lowest(offsets) + float(self.eye[2])
        """z of the lowest surface close by, in any direction. NaN if there is none."""
        u, v, depth = self.pixels_from_offset.astype(np.float32) @ offsets
        width, height = frame.size
        shown = np.flatnonzero(
            (depth > NEAR) & (depth < FAR) & (u >= 0) & (u < width * depth) & (v >= 0) & (v < height * depth)
        )
        self.depth, self.offsets = depth[shown], offsets.take(shown, axis=1).T
        self.u, self.v = u[shown] / self.depth, v[shown] / self.depth
        self.reach = np.hypot(self.offsets[:, 0], self.offsets[:, 1])
        self._cell = OCCLUSION_CELL * self.focal
        self._columns = int(width / self._cell) + 2
        self._nearest = np.full(self._columns * (int(height / self._cell) + 2), np.inf, np.float32)
        np.minimum.at(self._nearest, self._cell_of(self.u, self.v), self.depth)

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

    def _cell_of(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return (v / self._cell).astype(np.intp) * self._columns + (u / self._cell).astype(np.intp)


def _depth_samples(depth: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(3, n) homogeneous pixel coordinates, scaled by depth."""
    step = max(1, round(math.sqrt(depth.size / DEPTH_SAMPLES)))
    thinned = depth[::step, ::step]
    rows, columns = np.nonzero((thinned > NEAR) & (thinned < FAR))
    z = thinned[rows, columns]
    return np.stack([columns * (step * size[0] / depth.shape[1]) * z, rows * (step * size[1] / depth.shape[0]) * z, z])


def _lowest(offsets: np.ndarray) -> float:
    x, y, z = offsets[:, :: 1 + offsets.shape[1] // 4000]
    # A 2-D laser's points all lie at one height, which says nothing about the floor.
    below = z[(z < -0.1) & (z > -2.3) & (x * x + y * y < 7**2)]
    if len(below) < 20 or z.max() - z.min() < 0.1:
        return math.nan
    return float(np.partition(below, len(below) // 50)[len(below) // 50])
