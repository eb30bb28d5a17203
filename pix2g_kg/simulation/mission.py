"""A robot's walk through a generated building, as the observations that it would send."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

import numpy as np
import shapely

from pix2g_kg.schema.observations import Frame, Observation, PoseCorrection, Scan
from pix2g_kg.schema.transforms import planar_pose
from pix2g_kg.simulation import sensors
from pix2g_kg.simulation.route import Route
from pix2g_kg.simulation.world import SHAFT, SOLID, Solid, World

START = 1_750_000_000.0
SCAN_RATE, FRAME_RATE = 2.0, 4.0
"""Hertz. Real sensors run at 10 and 15, but at a walking pace the mapper would skip most of the rest."""
LIDAR_HEIGHT = 0.8
REACH = 30.0
"""Metres; things further off return nothing."""
SWAY = np.radians(2.0)
"""Pitch and roll of a walking robot's LiDAR."""


def walk(
    world: World,
    seed: int,
    *,
    robot: str = "robot",
    scan_rate: float = SCAN_RATE,
    frame_rate: float = FRAME_RATE,
    azimuths: int = 1800,
    start: float = START,
    duration: float | None = None,
    rooms: Sequence[int] | None = None,
    share: tuple[int, int] = (0, 1),
    person: bool = False,
    drift: float = 0.0,
    depth: bool = False,
    labels: dict[int, np.ndarray] | None = None,
) -> Iterator[Observation]:
    """Scans and frames in time order. Rates are in hertz, and 0 switches a sensor off.

    `rooms` and `share` choose the route (see `Route`). `duration` cuts it short, or has the robot patrol it to and
    fro. With `person`, someone paces the corridor. With `drift`, reported poses stray by about that many metres by
    the end, and a `PoseCorrection` comes last. With `depth`, frames carry a depth image at a quarter of the
    resolution, and a dictionary given as `labels` receives each one's true pixel labels by `seq`.
    """
    route = Route(world, rooms, share)
    end = duration or route.duration
    rng = np.random.default_rng([seed, zlib.crc32(robot.encode())])
    stream = f"simulation-{seed}-{robot}-{start:.0f}"
    seqs = count(1)
    surroundings = _Surroundings(world)
    scan_times, frame_times = (np.arange(np.ceil(end * rate)) / (rate or 1) for rate in (scan_rate, frame_rate))
    true_poses = []
    for elapsed, is_frame in sorted([(float(t), False) for t in scan_times] + [(float(t), True) for t in frame_times]):
        body = route.map_from_body(elapsed)
        solids = surroundings.of(body[:3, 3], elapsed if person else None)
        strayed = drift * elapsed / end
        odometry_from_map = planar_pose(0.8 * strayed, -0.5 * strayed, 0.02 * strayed)
        stamp: dict[str, Any] = {"robot": robot, "stream": stream, "seq": next(seqs), "time": start + elapsed}
        if is_frame:
            distances, seen = sensors.render(solids, body)
            if labels is not None:
                labels[stamp["seq"]] = sensors.true_labels(solids, seen)
            picture = sensors.picture(distances if depth else None, sensors.detect(solids, seen, rng), rng)
            yield Frame(**stamp, **picture, map_from_camera=odometry_from_map @ body @ sensors.BODY_FROM_CAMERA)
        else:
            true_poses.append(body @ _body_from_lidar(elapsed))
            points = sensors.sweep(solids, true_poses[-1], azimuths, rng)
            yield Scan(**stamp, points=points, map_from_sensor=odometry_from_map @ true_poses[-1])
    if drift and true_poses:
        stamp = {"robot": robot, "stream": stream, "seq": next(seqs), "time": start + end}
        yield PoseCorrection(**stamp, times=start + scan_times, map_from_sensor=np.array(true_poses))


def _body_from_lidar(elapsed: float) -> np.ndarray:
    pitch, roll = SWAY * np.sin(4.1 * elapsed), SWAY * np.sin(2.9 * elapsed)
    (cp, cr), (sp, sr) = np.cos([pitch, roll]), np.sin([pitch, roll])
    return np.array([[cp, sp * sr, sp * cr, 0], [0, cr, -sr, 0], [-sp, cp * sr, cp * cr, LIDAR_HEIGHT], [0, 0, 0, 1]])


class _Surroundings:
    """The solids that can be seen from about here. They are picked again every few metres."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._stairwell = next(room.footprint for room in world.rooms if room.type == "stairwell")
        self._place: tuple[int, ...] = ()
        self._near = world.solids

    def of(self, position: np.ndarray, person_time: float | None) -> np.ndarray:
        x, y, z = position
        storey = int(np.searchsorted(self._world.elevations, z + LIDAR_HEIGHT)) - 1
        on_stairs = bool(shapely.contains_xy(self._stairwell, x, y))
        if (place := (int(x // 4), int(y // 4), storey, on_stairs)) != self._place:
            solids = self._world.solids
            gap = np.hypot(solids["x"] - x, solids["y"] - y) - np.hypot(solids["half_x"], solids["half_y"])
            in_shaft = (solids["storey"] == SHAFT) & (np.abs(solids["bottom"] - z) < 8)
            level = np.abs(solids["storey"] - storey) <= on_stairs
            self._place, self._near = place, solids[(gap < REACH) & (in_shaft | level)]
        if person_time is None:
            return self._near
        return np.concatenate([self._near, np.array([self._person(storey, person_time)], SOLID)])

    def _person(self, storey: int, elapsed: float) -> Solid:
        start, end = np.array(self._world.corridors[storey])
        length = float(np.linalg.norm(end - start))
        dx, dy, _ = (end - start) / length
        along = abs(1.3 * elapsed % (2 * length) - length)
        x, y, z = start + np.array([along * dx - 0.6 * dy, along * dy + 0.6 * dx, 0])
        yaw = np.arctan2(dy, dx)
        return Solid(x, y, 0.14, 0.24, yaw, z, z + 1.75, storey, "person", owner=len(self._world.objects))
