"""Pixels to points in a camera's optical frame, and back. A pixel's centre has whole-number coordinates."""

from __future__ import annotations

import numpy as np

SPARSE = 0.1
"""The share of a depth image's pixels that have a reading."""
_SAMPLED_COLUMNS = 31


def unproject(intrinsics: np.ndarray, columns: np.ndarray, rows: np.ndarray, depth: np.ndarray | float) -> np.ndarray:
    """(..., 3) points that lie `depth` metres along z."""
    (fx, _, cx), (_, fy, cy), _ = intrinsics
    return np.stack(np.broadcast_arrays((columns - cx) / fx * depth, (rows - cy) / fy * depth, depth), axis=-1)


def depth_points(depth: np.ndarray, intrinsics: np.ndarray, stride: int = 1) -> np.ndarray:
    """(rows, columns, 3): the point of every `stride`-th pixel, and (0, 0, 0) where there is no reading."""
    rows, columns = np.ogrid[: depth.shape[0] : stride, : depth.shape[1] : stride]
    if stride == 1 or not is_sparse(depth):
        return unproject(intrinsics, columns, rows, depth[::stride, ::stride])
    # A stride could step over every reading, so each block of pixels gives one that it has.
    points = np.zeros((rows.size, columns.size, 3))
    rows, columns = np.nonzero(depth > 0)
    points[rows // stride, columns // stride] = unproject(intrinsics, columns, rows, depth[rows, columns])
    return points


def is_sparse(depth: np.ndarray) -> bool:
    """Whether few pixels have a reading, as where the rings of a LiDAR were projected into the image."""
    sample = depth[:, ::_SAMPLED_COLUMNS]
    return bool(np.count_nonzero(sample > 0) < SPARSE * sample.size)


def project(intrinsics: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(n, 3) points in front of the camera to (n, 2) columns and rows."""
    return points[:, :2] / points[:, 2:] * intrinsics.diagonal()[:2] + intrinsics[:2, 2]
