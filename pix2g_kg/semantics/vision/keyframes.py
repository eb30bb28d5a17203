"""Which frames are worth the detector's time. The choice follows poses and stamps, never the wall clock."""

from __future__ import annotations

import numpy as np

from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.transforms import motion_between
from pix2g_kg.semantics.keyframes import is_worth_tracking

NEW_VIEW_M, NEW_VIEW_RAD = 0.2, np.radians(10)
"""A walking camera then sees each object several times before it leaves the view."""
MIN_GAP_S = 0.6
"""One core needs about 0.5 s for a keyframe. Made-up times promise no such pace, so they hold nothing back."""
MAX_GAP_S = 3.0
"""A camera that stands still looks again, to confirm what it saw and to notice changes."""


class Keyframes:
    def __init__(self, sparseness: float = 1.0) -> None:
        """`sparseness` multiplies every distance, angle and time above."""
        self._sparseness = sparseness
        self._last: dict[tuple[str, bytes], tuple[float, np.ndarray]] = {}

    def take(self, frame: Frame) -> bool:
        """Call for each frame in order. A robot's cameras are told apart by their calibration."""
        camera = frame.robot, frame.intrinsics.tobytes()
        if camera in self._last:
            time, pose = self._last[camera]
            gap, (distance, turn) = abs(frame.time - time), motion_between(pose, frame.map_from_camera)
            gap, distance, turn = (each / self._sparseness for each in (gap, distance, turn))
            new_view = distance >= NEW_VIEW_M or turn >= NEW_VIEW_RAD
            in_time = frame.time_made_up or gap >= MIN_GAP_S
            if gap < MAX_GAP_S and not (new_view and in_time and is_worth_tracking(gap, distance, turn)):
                return False
        self._last[camera] = frame.time, frame.map_from_camera
        return True
