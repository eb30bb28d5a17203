"""Poses as seven numbers (x, y, z, qx, qy, qz, qw), which is how ROS and TUM files write them."""

from __future__ import annotations

import numpy as np

LINK_FROM_OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], dtype=float)
"""A camera's link frame has x forward and z up; its optical frame has z forward and y down."""


def rigid(poses: np.ndarray) -> np.ndarray:
    """(..., 7) to (..., 4, 4). Quaternions need not have unit length, and all zeros means no rotation."""
    tx, ty, tz, x, y, z, w = np.moveaxis(poses, -1, 0)
    s = 2 / (x * x + y * y + z * z + w * w + 1e-300)
    zero = 0 * s
    rows = [
        [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), tx],
        [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), ty],
        [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), tz],
        [zero, zero, zero, zero + 1],
    ]
    return np.ascontiguousarray(np.moveaxis(np.array(rows), (0, 1), (-2, -1)))


def seven_numbers(poses: np.ndarray) -> np.ndarray:
    """(..., 4, 4) to (..., 7), taking the nearest true rotation."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(poses[..., :3, :3], (-2, -1), (0, 1))
    # For a true rotation this is 4 q q' less the identity, so q is its leading eigenvector.
    products = [
        [xx - yy - zz, xy + yx, xz + zx, zy - yz],
        [xy + yx, yy - xx - zz, yz + zy, xz - zx],
        [xz + zx, yz + zy, zz - xx - yy, yx - xy],
        [zy - yz, xz - zx, yx - xy, xx + yy + zz],
    ]
    vectors = np.linalg.eigh(np.moveaxis(np.array(products), (0, 1), (-2, -1)))[1]
    return np.concatenate([poses[..., :3, 3], vectors[..., -1]], axis=-1)


def blend(before: np.ndarray, after: np.ndarray, share: np.ndarray | float) -> np.ndarray:
    """The (..., 7) poses that lie `share` of the way between others with unit quaternions, turning the short way."""
    share = np.asarray(share)[..., None]
    cos = (before[..., 3:] * after[..., 3:]).sum(-1, keepdims=True)
    angle = np.arccos(np.minimum(np.abs(cos), 1)) + 1e-9
    turn = np.sin((1 - share) * angle) * before[..., 3:] + np.copysign(np.sin(share * angle), cos) * after[..., 3:]
    return np.concatenate([before[..., :3] + share * (after[..., :3] - before[..., :3]), turn / np.sin(angle)], axis=-1)
