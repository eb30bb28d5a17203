"""The layered picture as a ROS 2 bag in one MCAP file, for RViz and Foxglove."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from mcap.writer import Writer
from rosbags.typesys import Stores, get_typestore

from pix2g_kg.exporters.layers import Point3, graph_layers, object_boxes
from pix2g_kg.exporters.palette import Colour
from pix2g_kg.exporters.room_colours import colour_by_room, packed_colours
from pix2g_kg.exporters.shapes import local_origin
from pix2g_kg.schema.graph import Graph

if TYPE_CHECKING:
    from pix2g_kg.mapping.stored import StoredMap

FRAME = "pix2g"
"""The graph's frame, `map`, moved near the site, since viewers draw in single precision."""
MOST_POINTS = 1_000_000
"""Keeps the cloud's one message to 16 MB."""
CUBE, SPHERE, LINE_LIST, TEXT = 1, 2, 5, 9
FLOAT32 = 7
_LINES, _WAYS, _WORDS = (150, 150, 150), (244, 168, 74), (235, 235, 235)
_FOREVER = "{sec: 0, nsec: 0}"
_LATCHED = (
    f"- {{history: 1, depth: 1, reliability: 1, durability: 1, deadline: {_FOREVER}, lifespan: {_FOREVER},"
    f" liveliness: 1, liveliness_lease_duration: {_FOREVER}, avoid_ros_namespace_conventions: false}}"
)
"""Keep last, reliable and transient local, so that a viewer may subscribe late."""
_TYPES = get_typestore(Stores.ROS2_HUMBLE)


def write_bag(graph: Graph, path: Path, stored: StoredMap | None) -> None:
    origin = local_origin(graph)
    second = max(int(max((node["last_seen"] for node in graph.nodes.values()), default=0)), 1)
    stamp = _make("builtin_interfaces/Time", min(second, 2**31 - 1), 0)
    header = _make("std_msgs/Header", stamp, FRAME)
    offset = _make("geometry_msgs/Transform", _make("geometry_msgs/Vector3", *origin), _turn(0))
    anchor = _make("geometry_msgs/TransformStamped", _make("std_msgs/Header", stamp, "map"), FRAME, offset)
    topics = {
        "/tf_static": _make("tf2_msgs/TFMessage", [anchor]),
        "/pix2g/graph": _make("visualization_msgs/MarkerArray", list(_markers(graph, origin, header))),
    }
    if stored:
        cloud = colour_by_room(graph, stored.points(), most=MOST_POINTS, ceilings=False)
        topics["/pix2g/cloud"] = _point_cloud(cloud.points - origin, cloud.colours, header)
    with path.open("wb") as file:
        writer = Writer(file)
        writer.start(profile="ros2")
        # A second apart, so that a player has time to be discovered and the frame comes first.
        for delay, (topic, message) in enumerate(topics.items()):
            kind, moment = message.__msgtype__, (second + delay) * 10**9
            schema = writer.register_schema(kind, "ros2msg", _TYPES.generate_msgdef(kind, ros_version=2)[0].encode())
            channel = writer.register_channel(topic, "cdr", schema, {"offered_qos_profiles": _LATCHED})
            writer.add_message(channel, moment, bytes(_TYPES.serialize_cdr(message, kind)), moment)
        writer.finish()


def _make(kind: str, *fields: Any, **named: Any) -> Any:
    return _TYPES.types[kind.replace("/", "/msg/")](*fields, **named)


def _turn(yaw: float) -> Any:
    return _make("geometry_msgs/Quaternion", 0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2))


def _markers(graph: Graph, origin: Point3, header: Any) -> Iterator[Any]:
    nothing = np.empty(0, np.uint8)
    unused = {
        "action": 0,
        "lifetime": _make("builtin_interfaces/Duration", 0, 0),
        "frame_locked": False,
        "colors": [],
        "texture_resource": "",
        "texture": _make("sensor_msgs/CompressedImage", header, "", nothing),
        "uv_coordinates": [],
        "mesh_resource": "",
        "mesh_file": _make("visualization_msgs/MeshFile", "", nothing),
        "mesh_use_embedded_materials": False,
    }

    def marker(
        group: str, number: int, kind: int, centre: Sequence[float], size: Sequence[float], colour: Colour, **own: Any
    ) -> Any:
        pose = _make("geometry_msgs/Pose", _make("geometry_msgs/Point", *centre), _turn(own.pop("yaw", 0.0)))
        paint = _make("std_msgs/ColorRGBA", *(part / 255 for part in colour), 0.6 if kind == CUBE else 1.0)
        placed = {
            "pose": pose,
            "scale": _make("geometry_msgs/Vector3", *size),
            "color": paint,
            "points": [],
            "text": "",
        }
        return _make("visualization_msgs/Marker", header, group, number, kind, **unused, **placed | own)

    for number, box in enumerate(object_boxes(graph, origin)):
        yield marker("object boxes", number, CUBE, box.centre, box.size, box.colour, yaw=box.yaw)
    for layer in graph_layers(graph, origin):
        name = layer.label.lower()
        for number, (_, words, (x, y, z), colour) in enumerate(layer.balls):
            yield marker(f"{name}s", number, SPHERE, (x, y, z), [2 * layer.radius] * 3, colour)
            above = x, y, z + 2 * layer.radius
            yield marker(f"{name} names", number, TEXT, above, [1.2 * layer.radius] * 3, _WORDS, text=words)
        for number, (lines, width, colour) in enumerate([(layer.down, 0.015, _LINES), (layer.across, 0.08, _WAYS)]):
            if points := [_make("geometry_msgs/Point", *point) for point in lines.reshape(-1, 3).tolist()]:
                yield marker(f"{name} edges", number, LINE_LIST, (0, 0, 0), (width, 0, 0), colour, points=points)


def _point_cloud(points: np.ndarray, colours: np.ndarray, header: Any) -> Any:
    data = np.column_stack([points.astype("<f4"), packed_colours(colours)]).view(np.uint8).ravel()
    fields = [_make("sensor_msgs/PointField", name, 4 * at, FLOAT32, 1) for at, name in enumerate([*"xyz", "rgb"])]
    return _make("sensor_msgs/PointCloud2", header, 1, len(points), fields, False, 16, len(data), data, True)
