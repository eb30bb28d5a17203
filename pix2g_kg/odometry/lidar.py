"""A LiDAR's path, by KISS-ICP. It closes no loops, so a long walk drifts."""

from __future__ import annotations

import numpy as np
from kiss_icp.config import KISSConfig
from kiss_icp.kiss_icp import KissICP

VOXEL_M = 0.2
"""KISS-ICP's own metre suits streets; it would merge the two walls of a corridor."""
MIN_RANGE_M, MAX_RANGE_M = 0.5, 50.0
"""Nearer returns are the robot or its bearer, and move with the sensor."""
FIRST_MOTION_M = 0.5
FEWEST_POINTS = 100


class LidarOdometry:
    def __init__(self) -> None:
        config = KISSConfig()
        config.data.min_range, config.data.max_range, config.data.deskew = MIN_RANGE_M, MAX_RANGE_M, False
        config.mapping.voxel_size = VOXEL_M
        config.adaptive_threshold.initial_threshold = FIRST_MOTION_M
        config.registration.max_num_threads = 1  # The order of a parallel sum varies, and a replay must not.
        self._icp = KissICP(config)

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """first_scan_from_scan for the next (n, 3) scan, in the sensor's frame."""
        if len(points) >= FEWEST_POINTS:
            self._icp.register_frame(points.astype(np.float64), np.empty(0))
        return self._icp.last_pose.copy()
