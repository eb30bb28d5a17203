"""Finds loop closures in the Path that a SLAM system publishes again and again."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pix2g_kg.ingest.poses import interpolated, nearest_gaps
from pix2g_kg.ingest.ros.messages import Topic, frame_of, pose_numbers, stamp_of
from pix2g_kg.schema.observations import PoseCorrection, Scan

MIN_SHIFT_M = 0.05
"""One cell of the map."""
LEVER_M = 3.0
"""A turn counts for how far it moves a wall at this distance."""
SAME_MOMENT_S = 0.06
"""Half the period of a 10 Hz sensor, and a little more."""
REWRITTEN_PAUSE_S = 1.0
PATH_BYTES_PER_S = 50_000
"""Keeps the reading of paths to about a hundredth of a core."""
LONGER_IF_ONLY_GROWN = 10
_HEADER_BYTES = 96
"""Covers the stamp, the frame's name and the number of poses, which change every time."""


class PathWatch:
    """A Path grows with the mission, so reading each one would take longer and longer. Most only add poses."""

    def __init__(self) -> None:
        self.trajectory = Trajectory()
        self._newest: tuple[Topic, bytes, int] | None = None
        self._read = b""
        self._read_at = -np.inf
        self._rewritten = False

    def see(self, topic: Topic, data: bytes) -> None:
        self._newest = topic, data, len(self.trajectory)
        old_poses = slice(_HEADER_BYTES, len(self._read))
        self._rewritten = not self._read or data[old_poses] != self._read[old_poses]

    def due(
        self, now: float, mounts: Callable[[], Sequence[np.ndarray]], place: Callable[[str], np.ndarray | None]
    ) -> PoseCorrection | None:
        """`place` gives a frame's pose in the map, or None for one that moves in it."""
        if self._newest is None:
            return None
        topic, data, scans = self._newest
        pause = max(REWRITTEN_PAUSE_S, len(data) / PATH_BYTES_PER_S) * (1 if self._rewritten else LONGER_IF_ONLY_GROWN)
        if abs(now - self._read_at) < pause:
            return None
        self._newest, self._read, self._read_at = None, data, now
        path = topic.decode(data)
        if (map_from_path := place(frame_of(path))) is None:
            return None
        return self.trajectory.correction(path, map_from_path, scans, mounts())


class Trajectory:
    """Where the mapper has been told that the range sensor was."""

    def __init__(self) -> None:
        self._stamps: list[float] = []
        self._times: list[float] = []
        self._poses: list[np.ndarray] = []
        self._body_from_sensor: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self._times)

    def add(self, stamp: float, scan: Scan) -> None:
        self._stamps.append(stamp)
        self._times.append(scan.time)
        self._poses.append(scan.map_from_sensor)

    def correction(
        self, path: Any, map_from_path: np.ndarray, scans: int, mounts: Sequence[np.ndarray]
    ) -> PoseCorrection | None:
        """How `path` moves the first `scans` scans, if it does.

        A Path does not say which frame of the robot it follows, so `mounts` gives the sensor's pose in each.
        """
        stamps, first = np.unique([stamp_of(pose) for pose in path.poses], return_index=True)
        numbers = np.array([pose_numbers(pose.pose) for pose in path.poses]).reshape(-1, 7)[first]
        # A planner's route has one stamp throughout.
        if len(stamps) < max(2, len(path.poses) / 2) or not scans or not np.isfinite(numbers).all():
            return None
        taken, told = np.array(self._stamps[:scans]), np.array(self._poses[:scans])
        known = np.flatnonzero(nearest_gaps(stamps, taken) <= SAME_MOMENT_S)
        if len(known) < 2:
            return None
        body = map_from_path @ interpolated(stamps, numbers, np.nan_to_num(taken))
        if self._body_from_sensor is None:
            # Early poses have not drifted, so the right frame fits some of the path closely.
            misfits = [np.quantile(_shift(body[known] @ mount, told[known]), 0.1) for mount in mounts]
            self._body_from_sensor = mounts[int(np.argmin(misfits))]
        along = body @ self._body_from_sensor
        if _shift(along[known], told[known]).max() < MIN_SHIFT_M:
            return None
        corrected = _carried(told, along, known)
        self._poses[:scans] = corrected
        return PoseCorrection(times=np.array(self._times[:scans]), map_from_sensor=corrected, time=self._times[-1])


def _shift(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    difference = np.linalg.norm((one - other)[:, :3], axis=1)
    return difference[:, 3] + LEVER_M * difference[:, :3].max(axis=1)


def _carried(told: np.ndarray, along: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Moves each scan between the path's keyframes with one of them: a blend would smear a jump in the old poses."""
    moves = along[known] @ np.linalg.inv(told[known])
    after = np.searchsorted(known, np.arange(len(told)))
    with_last, with_next = (moves[index.clip(0, len(known) - 1)] @ told for index in (after - 1, after))
    corrected = np.where((_shift(with_last, along) < _shift(with_next, along))[:, None, None], with_last, with_next)
    corrected[known] = along[known]
    return corrected
