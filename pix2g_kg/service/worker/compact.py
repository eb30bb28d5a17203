"""Leaves out what the mapper would not use, and rounds the rest so that it compresses."""

from __future__ import annotations

import numpy as np
from msgspec.structs import replace

from pix2g_kg.mapping.evidence import DEPTH, LASER, LIDAR, SensorKind
from pix2g_kg.schema.observations import Cloud, Frame, Observation, Scan
from pix2g_kg.schema.transforms import motion_between
from pix2g_kg.structure.fusion.voxels import thinned

SPACING_M = 0.03
"""Between the points that are kept. The map's cells are 5 cm."""
GRAIN_M = 1 / 256
"""A power of two, so that rounding to it leaves most bits of a float at zero. Sensors' noise is several times this."""

_DETECTED_DEPTH = replace(DEPTH, name="detected depth", step=0.1, turn=0.1, pause=0.25)
"""Each sighting needs its own depth image, and four a second are enough to confirm an object."""


class Pacer:
    """Picks sweeps by the mapper's own rule, so that the map is the same as if it had been sent them all."""

    def __init__(self) -> None:
        self._last: dict[tuple[str, bytes], tuple[float, np.ndarray]] = {}

    def keeps(self, observation: Observation) -> bool:
        match observation:
            case Scan(planar=planar, map_from_sensor=pose):
                return self._is_due(LASER if planar else LIDAR, b"", observation.time, pose)
            case Frame(depth=None, colour=None):
                return observation.detections is not None or observation.ground is not None
            case Frame(depth=None, detections=detections) if detections is not None:
                return True
            case Frame(detections=detections, intrinsics=camera, map_from_camera=pose):
                return self._is_due(
                    DEPTH if detections is None else _DETECTED_DEPTH, camera.tobytes(), observation.time, pose
                )
        return True

    def _is_due(self, kind: SensorKind, sensor: bytes, time: float, pose: np.ndarray) -> bool:
        # Without a time, a robot that stands still could never report a change.
        if time and (last := self._last.get((kind.name, sensor))):
            metres, radians = motion_between(last[1], pose)
            if metres < kind.step and radians < kind.turn and abs(time - last[0]) < kind.pause:
                return False
        self._last[kind.name, sensor] = time, pose.copy()
        return True


def compact(observation: Observation) -> Observation:
    match observation:
        case Scan(points=points, planar=False):
            return replace(observation, points=_rounded(thinned(points, SPACING_M).astype(np.float32)))
        case Cloud(points=points, replaces=True, voxel=0) if len(points):
            return replace(observation, points=_rounded(thinned(points - points[0], SPACING_M) + points[0]))
        case Frame(depth=depth, colour=colour, detections=detections):
            depth = None if depth is None else _rounded(depth.astype(np.float32))
            return replace(observation, depth=depth, colour=colour if detections is None else None)
    return observation


def _rounded(lengths: np.ndarray) -> np.ndarray:
    return np.round(lengths / GRAIN_M) * GRAIN_M
