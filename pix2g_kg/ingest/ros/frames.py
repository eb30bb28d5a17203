"""Finds the fixed frame, and what places a sensor in it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import takewhile

from pix2g_kg.ingest.ros.messages import Topic, frame_of
from pix2g_kg.ingest.ros.survey import POSE_KINDS, Survey
from pix2g_kg.ingest.ros.tf import TransformTree
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import RosSettings

_FIXED_NAMES = (
    r"map",
    r"(.*[/_])?(world|global|origin|enu)",
    r"(.*[/_])?map",
    r"(.*[/_])?(odom|odom_combined|odom_frame|odom_lidar|odometry|init)",
)
"""Frames that stay put, the best first. `camera_init` is the map frame of LOAM and its descendants."""
_BODY_NAME = re.compile(r"base|body|chassis")
_LIDAR_NAME = re.compile(r"lidar|velodyne|os_sensor|livox|hesai")
_NOT_THE_ROBOT = re.compile(r"goal|initial|target|setpoint|waypoint|object|marker|tag")


@dataclass(frozen=True)
class Anchoring:
    fixed: str
    body: str
    """The frame that moves with the robot, and that sensors missing from tf are taken to sit on."""
    poses: Topic | None = None
    """Places the body, where tf does not."""
    posed: str = ""
    """The frame of the robot that `poses` follows."""


def is_fixed(frame: str, settings: RosSettings) -> bool:
    return frame == settings.map_frame.lstrip("/") != "" or any(re.fullmatch(name, frame) for name in _FIXED_NAMES)


def anchor(survey: Survey, sensor: str, settings: RosSettings) -> Anchoring | None:
    """None where nothing says where `sensor` was."""
    by_tf, by_topic = _by_tf(survey.tree, sensor, settings), _by_topic(survey, sensor, settings)
    if by_tf and is_fixed(sensor, settings) and by_topic and by_topic.fixed != by_tf.fixed:
        return by_tf
    # tf comes first, unless nothing in it moves.
    return by_tf if by_tf and by_tf.body != by_tf.fixed and not settings.pose_topic else by_topic or by_tf


def _by_tf(tree: TransformTree, sensor: str, settings: RosSettings) -> Anchoring | None:
    moving = [frame for frame, joint in tree.joints.items() if not joint.static and not is_fixed(frame, settings)]
    moving += [
        joint.parent for frame, joint in tree.joints.items() if not joint.static and _BODY_NAME.match(joint.parent)
    ]
    moving.sort(key=lambda frame: (not _BODY_NAME.search(frame), len(tree.ancestry(frame))))
    relatives = tree.relatives(sensor)
    if fixed := _fixed_frame(tree, sensor, settings):
        return Anchoring(fixed, next((frame for frame in moving if frame in relatives), fixed))
    for body in moving:
        if body not in relatives and (fixed := _fixed_frame(tree, body, settings)):
            return Anchoring(fixed, body)
    return None


def _by_topic(survey: Survey, sensor: str, settings: RosSettings) -> Anchoring | None:
    tree = survey.tree
    for topic in _pose_topics(survey, settings):
        parent = frame_of(survey.samples[topic]) or "map"
        posed = getattr(survey.samples[topic], "child_frame_id", "").lstrip("/")
        start = sensor if sensor in tree.joints and not is_fixed(sensor, settings) else posed or sensor
        carried = list(takewhile(lambda frame: not is_fixed(frame, settings), tree.ancestry(start)))
        fixed = _fixed_frame(tree, parent, settings) or parent
        if settings.map_frame.lstrip("/") in ("", fixed):
            return Anchoring(fixed, carried[-1] if carried else "base_link", topic, posed)
    return None


def loose_root(tree: TransformTree, frame: str, anchoring: Anchoring, settings: RosSettings) -> str | None:
    """The top of the frame's tree, if nothing joins that to the robot."""
    mounted = {anchoring.fixed, anchoring.body, *(name.lstrip("/") for name in settings.mounts)}
    relatives = tree.relatives(frame)
    return None if mounted.intersection(relatives) else relatives[0]


def lidar_frame(tree: TransformTree, anchoring: Anchoring, settings: RosSettings) -> str:
    """Where the rays of a cloud that is already in a fixed frame began."""
    frames = [frame for frame in tree.relatives(anchoring.body) if not is_fixed(frame, settings)]
    return next((frame for frame in frames if _LIDAR_NAME.search(frame)), anchoring.body)


def _pose_topics(survey: Survey, settings: RosSettings) -> list[Topic]:
    topics = survey.of(*POSE_KINDS)
    if not settings.pose_topic:
        topics = [topic for topic in topics if not _NOT_THE_ROBOT.search(topic.name)]
        # A SLAM system's poses are in the map frame, and drift less than wheels do.
        return sorted(topics, key=lambda topic: "odom" in frame_of(survey.samples[topic]))
    if chosen := [topic for topic in topics if topic.name.lstrip("/") == settings.pose_topic.lstrip("/")]:
        return chosen
    raise InputError(f"{survey.name} has no poses on {settings.pose_topic}. Change ros.pose_topic. {survey.listing()}")


def _fixed_frame(tree: TransformTree, frame: str, settings: RosSettings) -> str | None:
    relatives = tree.relatives(frame)
    if settings.map_frame:
        return settings.map_frame.lstrip("/") if settings.map_frame.lstrip("/") in relatives else None
    for name in _FIXED_NAMES:
        for relative in dict.fromkeys([*reversed(tree.ancestry(frame)), *relatives]):
            if re.fullmatch(name, relative):
                return relative
    # A root of any name will do if the sensor moves in it, unless it is the robot and only a turret moves.
    moves = any(tree.joints[each].moves for each in tree.ancestry(frame)[:-1])
    return relatives[0] if moves and not _BODY_NAME.search(relatives[0]) else None
