"""Poses as seven numbers (x, y, z, qx, qy, qz, qw), which is how ROS and TUM files write them."""

from __future__ import annotations

import numpy as np

LINK_FROM_OPTICAL = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], dtype=float)
"""A camera's link frame has x forward and z up; its optical frame has z forward and y down."""
LEVEL_SINE = 0.35
"""An axis within 20 degrees of the horizontal counts as level."""


def is_link_frame(upright_from_camera: np.ndarray) -> bool:
    """An optical frame's y axis points down. A link frame's is level, and its z axis points up."""
    return bool(abs(upright_from_camera[2, 1]) < LEVEL_SINE < upright_from_camera[2, 2])


def rigid(poses: np.ndarray) -> np.ndarray:
    """(..., 7) to (..., 4, 4). Quaternions need not have unit length, and all zeros means no rotation."""
    is_single = poses.ndim == 1  # Plain floats are then several times quicker.
    tx, ty, tz, x, y, z, w = poses.tolist() if is_single else np.moveaxis(poses, -1, 0)
    s = 2 / (x * x + y * y + z * z + w * w + 1e-300)
    zero = 0 * s
    rows = [
        [1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), tx],
        [s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), ty],
        [s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), tz],
        [zero, zero, zero, zero + 1],
    ]
    return np.array(rows) if is_single else np.ascontiguousarray(np.moveaxis(np.array(rows), (0, 1), (-2, -1)))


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


def interpolated(known: np.ndarray, poses: np.ndarray, times: np.ndarray) -> np.ndarray:
    """(m, 4, 4) poses at `times`, from (n, 7) poses at `known` times. Beyond the ends, the end pose holds."""
    order = np.argsort(known, kind="stable")
    known, poses = known[order], poses[order]
    after = np.searchsorted(known, times).clip(0, len(known) - 1)
    before = np.maximum(after - 1, 0)
    share = ((times - known[before]) / np.maximum(known[after] - known[before], 1e-9)).clip(0, 1)
    return rigid(blend(poses[before], poses[after], share))


def nearest_gaps(rising: np.ndarray, times: np.ndarray) -> np.ndarray:
    """How far each of `times` is from the nearest of `rising`."""
    after = np.searchsorted(rising, times).clip(0, len(rising) - 1)
    return np.minimum(abs(times - rising[np.maximum(after - 1, 0)]), abs(times - rising[after]))
