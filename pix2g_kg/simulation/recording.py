"""Writes observations to an MCAP file, as the ROS 2 messages that a robot would have recorded."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from mcap.writer import Writer

from pix2g_kg.ingest.poses import seven_numbers
from pix2g_kg.ingest.ros.messages import standard_types
from pix2g_kg.schema.observations import Cloud, Detection, Frame, Grid, Observation, PoseCorrection, Scan

Published = tuple[str, float, Any]
"""Topic, time in seconds, and message."""


def write_mcap(path: Path, observations: Iterable[Observation]) -> None:
    """For one robot."""
    write_messages(path, itertools.chain.from_iterable(map(messages_of, observations)))


def write_messages(path: Path, published: Iterable[Published]) -> None:
    types = standard_types()
    channels: dict[str, int] = {}
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start("ros2")
        for topic, time, each in published:
            if topic not in channels:
                definition = types.generate_msgdef(each.__msgtype__, ros_version=2)[0]
                schema = writer.register_schema(each.__msgtype__, "ros2msg", definition.encode())
                channels[topic] = writer.register_channel(topic, "cdr", schema)
            data = bytes(types.serialize_cdr(each, each.__msgtype__))
            writer.add_message(channels[topic], round(time * 1e9), data, round(time * 1e9))
        writer.finish()


def messages_of(observation: Observation) -> Iterator[Published]:
    time = observation.time
    match observation:
        case Scan(points=points, map_from_sensor=pose):
            yield "/tf", time, transform(time, "map", "lidar", pose)
            yield "/points", time, point_cloud(time, "lidar", points)
        case Frame():
            yield "/tf", time, transform(time, "map", "camera_optical", observation.map_from_camera)
            yield from ((topic, time, each) for topic, each in _camera(observation))
        case PoseCorrection(times=times, map_from_sensor=poses):
            yield "/path", time, trajectory(time, "map", times, poses)
        case Cloud(points=points, replaces=replaces):
            yield "/cloud_map" if replaces else "/cloud_registered", time, point_cloud(time, "map", points)
        case Grid(cells=cells, resolution=resolution, map_from_grid=pose):
            info = message("nav_msgs/MapMetaData", _stamp(time), resolution, *cells.shape[::-1], pose_message(pose))
            yield "/map", time, message("nav_msgs/OccupancyGrid", header(time, "map"), info, cells.ravel())


def message(name: str, /, *fields: Any, **named: Any) -> Any:
    """A message of a type such as nav_msgs/Path."""
    return standard_types().types[name.replace("/", "/msg/")](*fields, **named)


def _stamp(time: float) -> Any:
    seconds, fraction = divmod(time, 1)
    return message("builtin_interfaces/Time", int(seconds), min(round(fraction * 1e9), 999_999_999))


def header(time: float, frame: str) -> Any:
    return message("std_msgs/Header", _stamp(time), frame)


def pose_message(pose: np.ndarray) -> Any:
    numbers = seven_numbers(pose).tolist()
    position, turn = message("geometry_msgs/Point", *numbers[:3]), message("geometry_msgs/Quaternion", *numbers[3:])
    return message("geometry_msgs/Pose", position, turn)


def transform(time: float, parent: str, child: str, parent_from_child: np.ndarray) -> Any:
    shift = message("geometry_msgs/Vector3", *parent_from_child[:3, 3])
    joint = message("geometry_msgs/Transform", shift, pose_message(parent_from_child).orientation)
    return message(
        "tf2_msgs/TFMessage", [message("geometry_msgs/TransformStamped", header(time, parent), child, joint)]
    )


def trajectory(time: float, frame: str, times: Iterable[float], poses: Iterable[np.ndarray]) -> Any:
    pairs = zip(times, poses, strict=True)
    stamped = [message("geometry_msgs/PoseStamped", header(when, frame), pose_message(pose)) for when, pose in pairs]
    return message("nav_msgs/Path", header(time, frame), stamped)


def point_cloud(time: float, frame: str, points: np.ndarray) -> Any:
    size = points.dtype.itemsize
    code = {4: 7, 8: 8}[size]  # PointField's FLOAT32 and FLOAT64
    fields = [message("sensor_msgs/PointField", axis, size * index, code, 1) for index, axis in enumerate("xyz")]
    data = np.frombuffer(points.tobytes(), np.uint8)
    layout = (1, len(points), fields, False, 3 * size, len(data))
    return message("sensor_msgs/PointCloud2", header(time, frame), *layout, data, True)


def image(time: float, frame: str, encoding: str, pixels: np.ndarray) -> Any:
    data, (height, width) = np.frombuffer(pixels.tobytes(), np.uint8), pixels.shape[:2]
    return message("sensor_msgs/Image", header(time, frame), height, width, encoding, 0, len(data) // height, data)


def camera_info(time: float, frame: str, intrinsics: np.ndarray, size: tuple[int, int]) -> Any:
    matrices = (intrinsics.astype(float).ravel(), np.eye(3).ravel(), (intrinsics @ np.eye(3, 4)).ravel())
    whole = message("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    lens = ("plumb_bob", np.zeros(5), *matrices)
    return message("sensor_msgs/CameraInfo", header(time, frame), *size[::-1], *lens, 0, 0, whole)


def detection_array(time: float, frame: str, detections: Iterable[Detection]) -> Any:
    top = header(time, frame)
    nowhere = message("geometry_msgs/PoseWithCovariance", pose_message(np.eye(4)), np.zeros(36))
    found = []
    for each in detections:
        left, upper, right, lower = each.box
        middle = message("vision_msgs/Point2D", (left + right) / 2, (upper + lower) / 2)
        box = message(
            "vision_msgs/BoundingBox2D", message("vision_msgs/Pose2D", middle, 0), right - left, lower - upper
        )
        guess = message("vision_msgs/ObjectHypothesis", each.label, each.score)
        results = [message("vision_msgs/ObjectHypothesisWithPose", guess, nowhere)]
        found.append(message("vision_msgs/Detection2D", top, results, box, ""))
    return message("vision_msgs/Detection2DArray", top, found)


def _camera(frame: Frame) -> Iterator[tuple[str, Any]]:
    time, name = frame.time, "camera_optical"
    yield "/camera/camera_info", camera_info(time, name, frame.intrinsics, frame.size)
    if frame.colour is not None:
        yield "/camera/image", image(time, name, "rgb8", frame.colour)
    if frame.depth is not None:
        yield "/camera/depth", image(time, name, "32FC1", frame.depth)
    if frame.detections is not None:
        yield "/camera/detections", detection_array(time, name, frame.detections)
