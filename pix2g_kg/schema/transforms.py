"""Rigid transforms as 4 x 4 arrays, named for their frames: `moved(map_from_camera, points_in_camera)`."""

from __future__ import annotations

import math

import numpy as np


def moved(target_from_source: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(n, 3) points in the source frame to (n, 3) float64 points in the target frame."""
    return points @ target_from_source[:3, :3].T + target_from_source[:3, 3]


def moved_in_plan(target_from_source: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """The same for (n, 2) points, where the transform only turns about z."""
    return xy @ target_from_source[:2, :2].T + target_from_source[:2, 3]


def planar_pose(x: float, y: float, yaw: float, z: float = 0.0) -> np.ndarray:
    cos, sin = np.cos(yaw), np.sin(yaw)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, z], [0, 0, 0, 1]], dtype=float)


def yaw_of(pose: np.ndarray) -> float:
    return float(np.arctan2(pose[1, 0], pose[0, 0]))


def motion_between(before: np.ndarray, after: np.ndarray) -> tuple[float, float]:
    """Metres moved and radians turned from one pose to another."""
    cos = (float(np.vdot(before[:3, :3], after[:3, :3])) - 1) / 2
    return math.dist(before[:3, 3].tolist(), after[:3, 3].tolist()), math.acos(min(max(cos, -1), 1))
