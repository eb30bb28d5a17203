"""Follows one robot's camera: which frames are worth a look, which way is up, and where the floor is."""

from __future__ import annotations

import logging
import math

import msgspec
import numpy as np

from pix2g_kg.ingest.posing.conventions import Convention
from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.transforms import motion_between
from pix2g_kg.schema.vocabulary import ALIVE, object_type

STEP, TURN, PAUSE = 0.3, math.radians(12), 1.0
"""A frame is a keyframe after this many metres, radians or seconds."""
FLOOR_MEMORY = 2.0
"""Metres that the camera may move before a higher surface can replace a floor that is out of sight."""

PATIENCE = 15
"""Keyframes."""
_READINGS = Convention(), Convention(axes="link"), Convention(inverted=True)
_READINGS_SAY = "", "seem to be for its link frame (x forward) and not its optical frame", "seem to be inverted"

_log = logging.getLogger(__name__)


def is_worth_tracking(seconds: float, step: float, turn: float) -> bool:
    """Whether a frame shows enough that is new, so long and so far after the last one that was tracked."""
    return not 0 < seconds < PAUSE or step >= STEP or turn >= TURN


class Camera(msgspec.Struct):
    pose: np.ndarray | None = None
    time: float = 0.0
    floor_z: float = math.nan
    floor_seen_from: tuple[float, float, float] = (0.0, 0.0, 0.0)
    uprightness: list[float] = msgspec.field(default_factory=lambda: [0.0] * len(_READINGS))
    """For each reading of the pose, the running mean of how nearly the image's down is the map's."""
    frames: int = 0
    reading: int = 0
    ever_lifted: bool = False
    unlifted: int = 0

    def upright(self, frame: Frame) -> Frame:
        """Puts right a pose that is inverted or is for the camera's link frame, either of which fells the camera.

        Frames with depth are left alone: a hand-held camera points anywhere, and their readers compare depth images.
        """
        if frame.depth is not None:
            return frame
        poses = [reading.map_from_sensor(frame.map_from_camera) for reading in _READINGS]
        self.frames += 1
        self.uprightness = [
            u + (-float(p[2, 1]) - u) / self.frames for u, p in zip(self.uprightness, poses, strict=True)
        ]
        best = int(np.argmax(self.uprightness))
        mistaken = self.uprightness[best] > 0.8 and self.uprightness[0] < self.uprightness[best] - 0.3
        if mistaken and best != self.reading:
            _log.warning("The camera poses of '%s' %s, and are read that way.", frame.robot, _READINGS_SAY[best])
        self.reading = best if mistaken else 0
        return msgspec.structs.replace(frame, map_from_camera=poses[self.reading])

    def takes(self, frame: Frame) -> bool:
        """Whether this is a keyframe. Without a running clock, all are."""
        pose = frame.map_from_camera
        if self.pose is not None and not is_worth_tracking(frame.time - self.time, *motion_between(self.pose, pose)):
            return False
        self.pose, self.time = pose, frame.time
        return True

    def note_lifting(self, frame: Frame, lifted: bool) -> None:
        """Says so once if detections keep coming and none has ever found its range points."""
        self.ever_lifted |= lifted
        if not self.ever_lifted and any(object_type(found.label) not in ALIVE for found in frame.detections or ()):
            self.unlifted += 1
            if self.unlifted == PATIENCE:
                _log.warning(
                    "No detection from '%s' has had range points behind it, so there are no objects. Check that a "
                    "LiDAR or depth image covers the camera's view, that boxes are in pixels, and the camera's pose.",
                    frame.robot,
                )

    def find_floor(self, eye: np.ndarray, lowest: float) -> float:
        """A camera that looks down at a table sees no floor, so a higher surface does not count at once."""
        stale = math.isnan(self.floor_z) or math.dist(eye, self.floor_seen_from) > FLOOR_MEMORY
        if not math.isnan(lowest) and (stale or lowest < self.floor_z + 0.1):
            x, y, z = eye.tolist()
            self.floor_z, self.floor_seen_from = lowest, (x, y, z)
        return self.floor_z
