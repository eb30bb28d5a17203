"""What a loop closure does to one robot's sweeps."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from pix2g_kg.schema.observations import PoseCorrection
from pix2g_kg.schema.transforms import planar_pose, yaw_of
from pix2g_kg.structure.fusion.submaps import Sweep

NOTICEABLE = 0.02
"""Metres that a return at `_LEVER` must move before its sweep is fused again."""
_LEVER = 5.0
_SAME_SCAN = 0.03
"""Seconds. A corrected pose this close in time is that of the very scan."""
_OVERHANG = 3.0
"""Seconds past the corrected path through which its last shift carries on."""

ShiftNear = Callable[[int, float, float], np.ndarray | None]


def shifts(sweeps: Sequence[Sweep], correction: PoseCorrection) -> Callable[[float], np.ndarray]:
    """`new_from_old` at any time, given the range sensor's sweeps.

    A corrected path is often sparser than the scans. Odometry is better than interpolation between its poses, so
    the shift is measured where a pose belongs to a sweep, and the sweeps around it move with that one.
    """
    times, poses = correction.times, correction.map_from_sensor
    if not len(times):
        return lambda _: np.eye(4)
    covered = [sweep for sweep in sweeps if times[0] - _SAME_SCAN <= sweep.time <= times[-1] + _SAME_SCAN]
    covered.sort(key=lambda sweep: sweep.time)
    nearest = _nearest(times, np.array([sweep.time for sweep in covered]))
    anchors = [
        (sweep.time, poses[index] @ np.linalg.inv(sweep.map_from_sensor))
        for sweep, index in zip(covered, nearest, strict=True)
        if abs(times[index] - sweep.time) < _SAME_SCAN
    ]
    if len(anchors) * 10 < len(covered):
        anchors = [(sweep.time, _interpolated_shift(sweep, times, poses)) for sweep in covered]
    anchor_times = np.array([time for time, _ in anchors])

    def new_from_old(time: float) -> np.ndarray:
        if not anchors or not times[0] - _OVERHANG <= time <= times[-1] + _OVERHANG:
            return np.eye(4)
        return anchors[_nearest(anchor_times, np.array([time]))[0]][1]

    return new_from_old


def shifts_by_place(sweeps: Sequence[Sweep], corrected: Sequence[Sweep]) -> ShiftNear:
    """The shift of the sweep that was taken nearest to a place on a level, or None if that one stays."""
    poses = {sweep.number: sweep.map_from_sensor for sweep in corrected}
    sweeps = sorted(sweeps, key=lambda sweep: sweep.number)
    positions = np.array([sweep.map_from_sensor[:2, 3] for sweep in sweeps])
    levels = np.array([-1 if sweep.level is None else sweep.level for sweep in sweeps])

    def shift_near(level: int, x: float, y: float) -> np.ndarray | None:
        sweep = sweeps[np.where(levels == level, np.hypot(*(positions - (x, y)).T), np.inf).argmin()]
        moves = sweep.level == level and sweep.number in poses
        return poses[sweep.number] @ np.linalg.inv(sweep.map_from_sensor) if moves else None

    return shift_near


def is_noticeable(old: np.ndarray, new: np.ndarray) -> bool:
    change = new - old
    return bool(np.linalg.norm(change[:3, 3]) + _LEVER * np.abs(change[:3, :3]).max() > NOTICEABLE)


def _interpolated_shift(sweep: Sweep, times: np.ndarray, poses: np.ndarray) -> np.ndarray:
    """In position and heading only: roll and pitch sway too fast to interpolate."""
    after = int(np.searchsorted(times, sweep.time))
    near = slice(max(after - 1, 0), after + 1)
    yaws = np.unwrap([yaw_of(pose) for pose in poses[near]])
    x, y, z, yaw = (np.interp(sweep.time, times[near], values) for values in (*poses[near, :3, 3].T, yaws))
    old = sweep.map_from_sensor
    return planar_pose(x, y, yaw, z) @ np.linalg.inv(planar_pose(old[0, 3], old[1, 3], yaw_of(old), old[2, 3]))


def _nearest(rising: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.searchsorted((rising[1:] + rising[:-1]) / 2, values)
