"""Which scans and frames are worth keeping. The mapper and its workers pick them by the same rule."""

from __future__ import annotations

import math
import zlib

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from pix2g_kg.schema.observations import Frame, Observation, Scan
from pix2g_kg.schema.transforms import motion_between
from pix2g_kg.structure.fusion.submaps import SweepKind

_SECTORS = 12
"""A sensor sees all round if it has returns in each."""

Moment = tuple[float, np.ndarray]
"""A time, and the sensor's pose then."""


class SensorKind(Struct, frozen=True):
    """A sweep is kept once the sensor has moved `step` metres, turned `turn` radians or waited `pause` seconds."""

    name: str
    sweep: SweepKind
    step: float
    turn: float
    pause: float
    effort: float
    """Share of a structural update that one kept sweep earns."""
    patience: int = 0
    """Sweeps to see before choosing the first floor."""

    def is_due(self, last: Moment, seen: Observation, pose: np.ndarray) -> bool:
        metres, radians = motion_between(last[1], pose)
        if metres >= self.step - 1e-6 or abs(seen.time - last[0]) >= self.pause:
            return True
        if radians >= self.turn and isinstance(seen, Scan) and _sees_all_round(seen.points):
            # Turning about its own axis shows such a sensor nothing new, but tilting does.
            return float(last[1][:3, 2] @ pose[:3, 2]) <= math.cos(self.turn)
        return radians >= self.turn


def _sees_all_round(points: np.ndarray) -> bool:
    x, y, _ = points[:: len(points) // 1000 + 1].T
    sectors = ((np.arctan2(y, x) + math.pi) * (_SECTORS / (2 * math.pi))).astype(np.intp)
    return bool(np.bincount(sectors % _SECTORS, minlength=_SECTORS).all())


LIDAR = SensorKind("lidar", "spatial", 0.4, 0.35, 1.0, 1 / 4, patience=6)
LASER = SensorKind("laser", "planar", 0.1, 0.1, 0.5, 1 / 16)
DEPTH = SensorKind("depth", "spatial", 0.2, 0.2, 1.0, 1 / 8, patience=30)
GROUND = SensorKind("ground", "ground", 0.2, 0.2, 1.0, 1 / 16)
_DETECTED_DEPTH = replace(DEPTH, name="detected depth", step=0.1, turn=0.1, pause=0.25)
"""Each sighting needs its own depth image, and four a second are enough to confirm an object."""


class Pacer:
    """Thins one robot's observations on their way to the map, which then is the same as if it had them all."""

    def __init__(self, last_kept: dict[str, Moment] | None = None) -> None:
        self._last_kept = {} if last_kept is None else last_kept

    def keeps(self, observation: Observation) -> bool:
        match observation:
            case Scan(planar=planar, map_from_sensor=pose):
                return self._is_due(LASER if planar else LIDAR, 0, observation, pose)
            case Frame(depth=None, colour=None):
                return observation.detections is not None or observation.ground is not None
            case Frame(depth=None, detections=detections) if detections is not None:
                return True
            case Frame(detections=detections, intrinsics=intrinsics, map_from_camera=pose):
                kind = DEPTH if detections is None else _DETECTED_DEPTH
                return self._is_due(kind, zlib.crc32(intrinsics.tobytes()), observation, pose)
        return True

    def _is_due(self, kind: SensorKind, camera: int, seen: Observation, pose: np.ndarray) -> bool:
        sensor = f"{kind.name}/{camera}"
        # Without a time, a robot that stands still could never report a change.
        if seen.time and sensor in self._last_kept and not kind.is_due(self._last_kept[sensor], seen, pose):
            return False
        self._last_kept[sensor] = seen.time, pose.copy()
        return True
