"""The tree of coordinate frames, and where one frame was in another at a given moment."""

from __future__ import annotations

import math
from bisect import bisect_right
from typing import Any, NamedTuple

import numpy as np

from pix2g_kg.ingest.poses import blend, rigid
from pix2g_kg.ingest.posing.pose_files import MAX_POSE_GAP_S
from pix2g_kg.ingest.ros.messages import frame_of, pose_numbers, stamp_of

KEPT_SAMPLES = 4000
"""Ten seconds of a 400 Hz estimator."""
MAX_FRAMES = 10_000


class Moment(NamedTuple):
    stamp: float
    """From the message's header, or NaN where that cannot be trusted."""
    arrival: float
    """When it was recorded or received. It stands in where stamps fail or come from another clock."""


class _Joint:
    """The recent poses of one frame in its parent, in order of arrival."""

    def __init__(self, parent: str, *, static: bool, holds: bool) -> None:
        self.parent, self.static, self.moves = parent, static, False
        self._holds = static or holds
        self._stamps: list[float] = []
        self._arrivals: list[float] = []
        self.poses: list[tuple[float, ...]] = []

    def add(self, moment: Moment, pose: tuple[float, ...]) -> None:
        if self.static or len(self.poses) > 2 * KEPT_SAMPLES:
            for samples in (self._stamps, self._arrivals, self.poses):
                del samples[: None if self.static else KEPT_SAMPLES]
        self.moves = self.moves or bool(self.poses and pose != self.poses[-1])
        if self._stamps and moment.stamp == self._stamps[-1] and pose == self.poses[-1]:
            self._arrivals[-1] = moment.arrival
            return
        self._stamps.append(moment.stamp)
        self._arrivals.append(moment.arrival)
        self.poses.append(pose)

    def has_passed(self, moment: Moment) -> bool:
        return self._holds or (self._arrivals[-1] >= moment.arrival and not self._stamps[-1] < moment.stamp)

    def at(self, moment: Moment) -> np.ndarray | None:
        if not self.moves:
            return rigid(np.array(self.poses[-1]))
        stamps, last = self._stamps, len(self.poses) - 1
        index = arrived = max(bisect_right(self._arrivals, moment.arrival) - 1, 0)
        # Stamps are followed only while they rise, so a clock that jumps back cannot lead to another lap's poses.
        while index > 0 and moment.stamp < stamps[index] > stamps[index - 1]:
            index -= 1
        while index < last and stamps[index] < stamps[index + 1] <= moment.stamp:
            index += 1
        for times, before, time in ((stamps, index, moment.stamp), (self._arrivals, arrived, moment.arrival)):
            after = min(before + 1, last)
            if min(abs(time - times[before]), abs(time - times[after])) <= MAX_POSE_GAP_S:
                if self._holds or not times[before] < time < times[after]:
                    return rigid(np.array(self.poses[before]))
                share = (time - times[before]) / (times[after] - times[before])
                return rigid(blend(np.array(self.poses[before]), np.array(self.poses[after]), share))
        return rigid(np.array(self.poses[arrived])) if self._holds else None


class TransformTree:
    def __init__(self) -> None:
        self.joints: dict[str, _Joint] = {}
        """By child frame."""

    def add(self, parent: str, child: str, moment: Moment, pose: tuple[float, ...], *, static: bool = False) -> None:
        if not math.isfinite(sum(pose)) or not (length := math.hypot(*pose[3:])):
            return
        joint = self.joints.get(child)
        if joint is None or joint.parent != parent:
            if child in self.ancestry(parent) or len(self.joints) >= MAX_FRAMES:
                return
            # A localiser's correction to odometry comes in steps, and stands until the next.
            joint = self.joints[child] = _Joint(parent, static=static, holds=child.endswith("odom"))
        joint.add(moment, (*pose[:3], *(part / length for part in pose[3:])))

    def add_message(self, message: Any, arrival: float, *, static: bool, but: str | None = None) -> None:
        for each in message.transforms:
            if (child := each.child_frame_id.lstrip("/")) != but:
                moment = Moment(stamp_of(each), arrival)
                self.add(frame_of(each), child, moment, pose_numbers(each.transform), static=static)

    def ancestry(self, frame: str) -> list[str]:
        """The frame, its parent, and so on to the root."""
        frames = [frame]
        while frames[-1] in self.joints:
            frames.append(self.joints[frames[-1]].parent)
        return frames

    def relatives(self, frame: str) -> list[str]:
        """Every frame of the same tree, the root first."""
        root = self.ancestry(frame)[-1]
        return [root, *(child for child in self.joints if self.ancestry(child)[-1] == root)]

    def fixed_to(self, frame: str) -> list[str]:
        """The frames that have not moved against this one, itself first."""
        branches = {other: self._branches(other, frame) or [] for other in (frame, *self.relatives(frame))}
        return [other for other, both in branches.items() if not any(joint.moves for side in both for joint in side)]

    def has_passed(self, target: str, source: str, moment: Moment) -> bool:
        """Whether waiting for more transforms would not change `lookup`."""
        branches = self._branches(target, source)
        return branches is not None and all(joint.has_passed(moment) for branch in branches for joint in branch)

    def lookup(self, target: str, source: str, moment: Moment) -> np.ndarray | None:
        """target_from_source, or None where it is not known."""
        if (branches := self._branches(target, source)) is None:
            return None
        ends = [np.eye(4), np.eye(4)]
        for side, branch in enumerate(branches):
            for joint in branch:
                if (pose := joint.at(moment)) is None:
                    return None
                ends[side] = pose @ ends[side]
        return np.linalg.inv(ends[0]) @ ends[1] if branches[0] else ends[1]

    def _branches(self, target: str, source: str) -> list[list[_Joint]] | None:
        """The joints from each frame up to their nearest common ancestor."""
        lines = self.ancestry(target), self.ancestry(source)
        if not (shared := set(lines[0]) & set(lines[1])):
            return None
        return [[self.joints[frame] for frame in line if frame not in shared] for line in lines]
