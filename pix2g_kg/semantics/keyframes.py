"""Follows one robot's camera: which frames are worth a look, and where the floor is."""

from __future__ import annotations

import math

import numpy as np
from msgspec import Struct

from pix2g_kg.schema.observations import Frame

STEP, TURN, PAUSE = 0.3, math.radians(12), 1.0
"""A frame is a keyframe after this many metres, radians or seconds."""
FLOOR_MEMORY = 2.0
"""Metres that the camera may move before a higher surface can replace a floor that is out of sight."""


class Camera(Struct):
    pose: np.ndarray | None = None
    time: float = 0.0
    floor_z: float = math.nan
    floor_seen_from: tuple[float, float, float] = (0.0, 0.0, 0.0)

    def takes(self, frame: Frame) -> bool:
        """Whether this is a keyframe. Without a running clock, or when detections are few and far between, all are."""
        pose = frame.map_from_camera
        if self.pose is not None and 0 < frame.time - self.time < PAUSE:
            still = math.dist(pose[:3, 3], self.pose[:3, 3]) < STEP
            if still and pose[:3, 2] @ self.pose[:3, 2] > math.cos(TURN):
                return False
        self.pose, self.time = pose, frame.time
        return True

    def find_floor(self, eye: np.ndarray, lowest: float) -> float:
        """A camera that looks down at a table sees no floor, so a higher surface does not count at once."""
        stale = math.isnan(self.floor_z) or math.dist(eye, self.floor_seen_from) > FLOOR_MEMORY
        if not math.isnan(lowest) and (stale or lowest < self.floor_z + 0.1):
            x, y, z = eye.tolist()
            self.floor_z, self.floor_seen_from = lowest, (x, y, z)
        return self.floor_z
