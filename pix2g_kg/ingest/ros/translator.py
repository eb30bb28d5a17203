"""Turns ROS messages into observations, holding each back until its pose is known."""

from __future__ import annotations

import logging
import math
import zlib
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from pix2g_kg.ingest.clock import EPOCH_RANGE_S, Clock
from pix2g_kg.ingest.placing import given_pose
from pix2g_kg.ingest.poses import rigid, seven_numbers
from pix2g_kg.ingest.reading import Losses
from pix2g_kg.ingest.ros.camera import Camera
from pix2g_kg.ingest.ros.frames import Anchoring
from pix2g_kg.ingest.ros.messages import Topic, frame_of, pose_numbers, stamp_of
from pix2g_kg.ingest.ros.paths import PathWatch
from pix2g_kg.ingest.ros.plan import Plan
from pix2g_kg.ingest.ros.ranges import cloud_points, grid_cells, laser_points, updated_grid, within
from pix2g_kg.ingest.ros.roles import PLANAR, REGISTERED, WHOLE_MAPS
from pix2g_kg.ingest.ros.survey import TRANSFORM_KINDS, Survey, is_static
from pix2g_kg.ingest.ros.tf import Moment, TransformTree
from pix2g_kg.schema.observations import Cloud, Grid, Observation, Scan
from pix2g_kg.schema.settings import RosSettings
from pix2g_kg.schema.transforms import moved

log = logging.getLogger(__name__)

MAX_WAIT_S = 2.0
"""For a pose or a detector's answer. SLAM systems lag by a few tenths of a second."""
MAX_WAITING = 200
_ALWAYS = Moment(0, 0)


class _Waiting(NamedTuple):
    topic: Topic
    moment: Moment
    frame: str
    message: Any


class Translator:
    def __init__(self, survey: Survey, plan: Plan, settings: RosSettings) -> None:
        """A plan without poses gives scans or frames with the identity for a pose."""
        self._survey, self._settings = survey, settings
        self._anchoring = plan.anchoring or Anchoring("", "")
        self._tree = TransformTree()
        for child, joint in survey.tree.joints.items():
            if joint.static and not (self._anchoring.poses and child == self._anchoring.body):
                self._tree.add(joint.parent, child, _ALWAYS, joint.poses[-1], static=True)
        self._waiting: deque[_Waiting] = deque()
        self._clocks: defaultdict[Topic, Clock] = defaultdict(Clock)
        self._last_stamps: dict[Topic, float] = {}
        self._last_maps: dict[Topic, int] = {}
        self._grids: dict[str, tuple[Topic, Any]] = {}
        """The newest of each grid, by the name of the topic that updates it."""
        self._paths = PathWatch()
        self._cameras: list[Camera] = []
        self.unplaced: Counter[str] = Counter()
        """Messages left out for want of a pose, by topic."""
        self.losses = Losses()
        self.adopt(plan)

    def adopt(self, plan: Plan) -> None:
        """Also for topics that a live robot starts later."""
        self.plan = plan
        known = {camera.plan: camera for camera in self._cameras}
        self._cameras = [
            known.get(each) or Camera(each, self._survey, self._settings, maps_structure=not plan.ranges)
            for each in plan.cameras
        ]
        for frame, numbers in self._settings.mounts.items():
            self._mount(frame.lstrip("/"), given_pose(numbers, f"ros.mounts.{frame}"))
        for frame in plan.unmounted:
            self._mount(frame, np.eye(4))

    def _mount(self, frame: str, body_from_sensor: np.ndarray) -> None:
        if frame not in self._tree.joints:
            self._tree.add(self._anchoring.body, frame, _ALWAYS, tuple(seven_numbers(body_from_sensor)), static=True)

    def leading_topics(self) -> list[Topic]:
        """Those whose messages each become an observation."""
        return [*self.plan.ranges, *(camera.leader for camera in self._cameras)]

    def wants(self, topic: Topic) -> bool:
        companions = (camera.companion for camera in self._cameras)
        chosen = (*self.leading_topics(), self.plan.path, self._anchoring.poses, *companions)
        if topic.kind == "OccupancyGridUpdate":
            return any(topic.name == f"{each.name}_updates" for each in self.plan.ranges)
        return topic in chosen or (topic.kind in TRANSFORM_KINDS and self._survey.wants(topic))

    def feed(self, topic: Topic, arrival: float, data: bytes | memoryview) -> Iterator[Observation]:
        with self._spared(topic):
            self._take(topic, arrival, data)
        yield from self.release(arrival)

    def _spared(self, topic: Topic) -> AbstractContextManager[None]:
        return self.losses.spared(f"messages on {topic.name}", f"A message on {topic.name}")

    def _take(self, topic: Topic, arrival: float, data: bytes | memoryview) -> None:
        fixed, body, poses = self._anchoring.fixed, self._anchoring.body, self._anchoring.poses
        if topic.kind in TRANSFORM_KINDS:
            self._tree.add_message(topic.decode(data), arrival, static=is_static(topic), but=body if poses else None)
        elif topic == poses:
            self._add_pose(topic.decode(data), arrival)
        elif topic == self.plan.path:
            self._waiting.append(_Waiting(topic, Moment(math.nan, arrival), fixed, bytes(data)))
        elif self._led_by(topic) or topic in self.plan.ranges:
            self._enqueue(topic, topic.decode(data), arrival)
        elif topic.name in self._grids:
            grid_topic, grid = self._grids[topic.name]
            self._enqueue(grid_topic, updated_grid(grid, topic.decode(data)), arrival)
        for each in self._cameras:
            if topic == each.companion:
                each.keep(topic.decode(data), arrival)

    def _enqueue(self, topic: Topic, message: Any, arrival: float) -> None:
        if topic.kind == "OccupancyGrid":
            self._grids[f"{topic.name}_updates"] = topic, message
        stamp, last = stamp_of(message), self._last_stamps.get(topic)
        self._last_stamps[topic] = stamp
        frame = camera.frame if (camera := self._led_by(topic)) else frame_of(message)
        moment = Moment(math.nan if stamp in (0, last) else stamp, arrival)
        self._waiting.append(_Waiting(topic, moment, frame, message))

    def release(self, now: float) -> Iterator[Observation]:
        """What is ready or has waited long enough. At the end of the input, `now` is infinite."""
        while self._waiting and (len(self._waiting) > MAX_WAITING or self._is_ready(self._waiting[0], now)):
            with self._spared(self._waiting[0].topic):
                if observation := self._translate(self._waiting.popleft()):
                    yield observation
        if self.plan.path:
            with self._spared(self.plan.path):
                if correction := self._paths.due(now, self._mounts, self._pinned):
                    yield correction

    def _add_pose(self, message: Any, arrival: float) -> None:
        anchoring, pose = self._anchoring, pose_numbers(message.pose)
        moment = Moment(stamp_of(message), arrival)
        # An estimator often follows the IMU, which tf hangs below the body.
        if anchoring.posed in self._tree.joints and anchoring.posed != anchoring.body:
            offset = self._tree.lookup(anchoring.posed, anchoring.body, moment)
            if offset is not None and math.isfinite(sum(pose)):
                pose = tuple(seven_numbers(rigid(np.array(pose)) @ offset))
        self._tree.add(frame_of(message) or anchoring.fixed, anchoring.body, moment, pose)

    def _led_by(self, topic: Topic) -> Camera | None:
        return next((camera for camera in self._cameras if camera.leader == topic), None)

    def _is_ready(self, waiting: _Waiting, now: float) -> bool:
        topic, moment, frame, _ = waiting
        if abs(now - moment.arrival) > MAX_WAIT_S:
            return True
        camera = self._led_by(topic)
        frames = (frame, self.plan.sensor) if self.plan.ranges.get(topic) in REGISTERED else (frame,)
        fixed = self._anchoring.fixed
        placed = not self.plan.anchoring or all(self._tree.has_passed(fixed, each, moment) for each in frames)
        return placed and (camera is None or camera.has_passed(moment))

    def _translate(self, waiting: _Waiting) -> Observation | None:
        topic, moment, frame, message = waiting
        if topic.kind == "Path":
            self._paths.see(topic, message)
            return None
        pose = self._tree.lookup(self._anchoring.fixed, frame, moment) if self.plan.anchoring else np.eye(4)
        if pose is None:
            if not self.unplaced[topic.name]:
                log.warning("Leaving out messages on %s for which %s has no pose. %s", topic.name, frame, _REMEDY)
            self.unplaced[topic.name] += 1
            return None
        if camera := self._led_by(topic):
            observation: Observation | None = camera.assemble(message, moment, pose, self._tree)
        else:
            observation = self._ranged(waiting, pose) if topic in self.plan.ranges else None
        if observation is None:
            return None
        # The time of arrival beats a stamp that is absent, or that counts from when the sensor was switched on.
        stamped = moment.stamp >= (EPOCH_RANGE_S[0] if moment.arrival >= EPOCH_RANGE_S[0] else 0)
        time, made_up = self._clocks[topic].tick(moment.stamp if stamped else moment.arrival)
        observation = replace(observation, time=time, time_made_up=made_up or not stamped)
        if self.plan.path and isinstance(observation, Scan):
            self._paths.trajectory.add(moment.stamp, observation)
        return observation

    def _ranged(self, waiting: _Waiting, pose: np.ndarray) -> Observation | None:
        topic, moment, _, message = waiting
        role = self.plan.ranges[topic]
        if role in WHOLE_MAPS:
            return self._whole_map(topic, message, pose)
        if role not in REGISTERED:
            points = laser_points(message) if role == "laser" else cloud_points(message, in_sensor_frame=True)
            return Scan(points=within(points, self._settings), map_from_sensor=pose, planar=role in PLANAR)
        # The points are in a fixed frame, so the robot's pose has to say where their rays began.
        points = moved(pose, cloud_points(message, in_sensor_frame=False))
        if self.plan.sensor == self._anchoring.fixed:
            return Cloud(points=points) if len(points) else None
        if (body := self._tree.lookup(self._anchoring.fixed, self.plan.sensor, moment)) is None:
            self.unplaced[topic.name] += 1
            return None
        points = moved(np.linalg.inv(body), points).astype(np.float32)
        return Scan(points=within(points, self._settings), map_from_sensor=body, planar=role in PLANAR)

    def _whole_map(self, topic: Topic, message: Any, pose: np.ndarray) -> Observation | None:
        if topic.kind == "OccupancyGrid":
            pose = pose @ rigid(np.array(pose_numbers(message.info.origin)))
        checksum, last = zlib.crc32(message.data, zlib.crc32(pose.tobytes())), self._last_maps.get(topic)
        self._last_maps[topic] = checksum
        if checksum == last or not len(message.data):
            return None
        if topic.kind == "PointCloud2":
            return Cloud(points=moved(pose, cloud_points(message, in_sensor_frame=False)), replaces=True)
        # The message holds 0.05 as float32, and the error would add up across the map.
        return Grid(cells=grid_cells(message), resolution=round(message.info.resolution, 7), map_from_grid=pose)

    def _mounts(self) -> list[np.ndarray]:
        """The range sensor's pose in each frame that is fixed to it."""
        poses = (self._tree.lookup(frame, self.plan.sensor, _ALWAYS) for frame in self._tree.fixed_to(self.plan.sensor))
        return [pose for pose in poses if pose is not None]

    def _pinned(self, frame: str) -> np.ndarray | None:
        """The pose of a frame that has not moved in the map. One that tf does not know is taken for the map's."""
        fixed = self._anchoring.fixed
        if frame not in self._tree.relatives(fixed):
            return np.eye(4)
        return self._tree.lookup(fixed, frame, _ALWAYS) if frame in self._tree.fixed_to(fixed) else None


_REMEDY = "If tf lacks that frame, give its place on the robot in the setting ros.mounts."
