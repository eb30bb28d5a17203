"""Topics, and turning their bytes into messages."""

from __future__ import annotations

import struct
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from pix2g_kg.ingest.reading import DamageError

MAX_DEFINITION_CHARACTERS = 200_000

_VISION_MSGS = {
    "Point2D": "float64 x; float64 y",
    "Pose2D": "Point2D position; float64 theta",
    "BoundingBox2D": "Pose2D center; float64 size_x; float64 size_y",
    "ObjectHypothesis": "string class_id; float64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose",
    "Detection2D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox; string id",
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
    "VisionClass": "uint16 class_id; string class_name",
    "LabelInfo": "std_msgs/Header header; VisionClass[] class_map; float32 threshold",
}
"""The layout of vision_msgs 4, which ROS 2 has had since Humble and which `rosbags` does not ship."""
_FOXY_VISION_MSGS = _VISION_MSGS | {
    "ObjectHypothesisWithPose": "string id; float64 score; geometry_msgs/PoseWithCovariance pose",
    "Detection2D": "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox; "
    "sensor_msgs/Image source_img; bool is_tracking; string tracking_id",
}
_GRID_UPDATE = "std_msgs/Header header; int32 x; int32 y; uint32 width; uint32 height; int8[] data"
_LIVOX_AXES = [SimpleNamespace(name=axis, offset=4 + 4 * index, datatype=7) for index, axis in enumerate("xyz")]
"""A Livox point is a uint32 time, x, y and z as float32, and three bytes."""


@dataclass(frozen=True)
class Topic:
    name: str
    type: str
    """Such as sensor_msgs/msg/Image or sensor_msgs/Image."""
    encoding: str
    definition: str = field(default="", repr=False)
    """Empty in bags from ROS 2 Humble and earlier."""

    @property
    def kind(self) -> str:
        """The type that `decode` gives, without its package."""
        return "PointCloud2" if self.is_livox else self.type.rpartition("/")[2]

    @property
    def is_livox(self) -> bool:
        return self.type.startswith("livox") and self.type.endswith("/CustomMsg")

    def decode(self, data: bytes | memoryview) -> Any:
        if self.is_livox:
            return _livox_cloud(bytes(data), is_cdr=self.encoding == "cdr")
        try:
            return _decoder(self)(data)
        except SerdeError:
            # Such a bag does not say which ROS wrote it, and only this type has changed its bytes since Foxy.
            if self.definition or self.kind != "Detection2DArray":
                raise
            return _foxy_types().deserialize_cdr(data, self.type)


def _livox_cloud(data: bytes, *, is_cdr: bool) -> Any:
    """A CustomMsg as a PointCloud2 over the same bytes. A general decoder would make an object of every point."""
    seconds, nanoseconds, length = struct.unpack_from("<III", data, 4)  # After CDR's tag, or ROS 1's counter.
    header = SimpleNamespace(
        stamp=SimpleNamespace(sec=seconds, nanosec=nanoseconds), frame_id=data[16 : 16 + length].decode().rstrip("\0")
    )
    # CDR aligns each number to its size, counting from the end of its tag. ROS 1 packs them.
    time_at = 16 + length + (-(12 + length) % 8 if is_cdr else 0)
    step = 20 if is_cdr else 19
    (count,) = struct.unpack_from("<I", data, time_at + 16)
    points = np.frombuffer(data + b"\0", np.uint8, count * step, time_at + 20)  # The last point has no padding.
    layout = {"height": 1, "width": count, "point_step": step, "row_step": 0, "is_bigendian": False}
    return SimpleNamespace(header=header, fields=_LIVOX_AXES, data=points, **layout)


@lru_cache(maxsize=1)
def standard_types() -> Typestore:
    types = _with_vision(_VISION_MSGS)
    types.register(get_types_from_msg(_GRID_UPDATE.replace("; ", "\n"), "map_msgs/msg/OccupancyGridUpdate"))
    return types


@lru_cache(maxsize=1)
def _foxy_types() -> Typestore:
    return _with_vision(_FOXY_VISION_MSGS)


def _with_vision(layouts: dict[str, str]) -> Typestore:
    types = get_typestore(Stores.ROS2_HUMBLE)
    for name, fields in layouts.items():
        types.register(get_types_from_msg(fields.replace("; ", "\n"), f"vision_msgs/msg/{name}"))
    return types


@lru_cache(maxsize=256)
def _decoder(topic: Topic) -> Callable[[bytes | memoryview], Any]:
    name = f"{topic.type.partition('/')[0]}/msg/{topic.kind}"
    types = _defined_types(name, topic.definition) if topic.definition else standard_types()
    if name not in types.fielddefs:
        raise DamageError(f"{topic.name} has no definition of its type {topic.type}. Record it as MCAP.")
    return partial(types.deserialize_ros1 if topic.encoding == "ros1" else types.deserialize_cdr, typename=name)


@lru_cache(maxsize=64)
def _defined_types(name: str, definition: str) -> Typestore:
    """Each definition has a store of its own, because two publishers may disagree about a type."""
    if len(definition) > MAX_DEFINITION_CHARACTERS:
        raise DamageError(f"The definition of {name} is too long to be a standard one. Record the standard type.")
    types = get_typestore(Stores.EMPTY)
    if len(parts := definition.split("=" * 80 + "\nIDL: ")) > 1:
        types.register({k: v for part in parts[1:] for k, v in get_types_from_idl(part.partition("\n")[2]).items()})
    else:
        types.register(get_types_from_msg(definition, name))
    return types


def stamp_of(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def frame_of(message: Any) -> str:
    """tf ignores the leading slash that old ROS 1 nodes write."""
    return message.header.frame_id.lstrip("/")


def pose_numbers(pose: Any) -> tuple[float, ...]:
    """x, y, z, qx, qy, qz, qw of a Pose, a PoseWithCovariance or a Transform."""
    pose = getattr(pose, "pose", pose)
    at, turn = (pose.position, pose.orientation) if hasattr(pose, "position") else (pose.translation, pose.rotation)
    return at.x, at.y, at.z, turn.x, turn.y, turn.z, turn.w
