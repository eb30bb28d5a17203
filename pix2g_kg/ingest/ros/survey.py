"""A first look at a bag or a robot: one message of each usable topic, and the shape of the tf tree."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pix2g_kg.ingest.reading import Losses
from pix2g_kg.ingest.ros.messages import Topic
from pix2g_kg.ingest.ros.ranges import cloud_points, grid_cells, has_coordinates
from pix2g_kg.ingest.ros.tf import TransformTree
from pix2g_kg.schema.settings import RosSettings

TRANSFORM_KINDS = ("TFMessage", "tfMessage")
POSE_KINDS = ("Odometry", "PoseStamped", "PoseWithCovarianceStamped")
"""The most trusted first."""
RANGE_KINDS = ("PointCloud2", "LaserScan", "OccupancyGrid")
IMAGE_KINDS = ("Image", "CompressedImage")
_OTHER_KINDS = ("CameraInfo", "Detection2DArray", "LabelInfo", "Path", "OccupancyGridUpdate")
_KINDS = (*TRANSFORM_KINDS, *POSE_KINDS, *RANGE_KINDS, *IMAGE_KINDS, *_OTHER_KINDS)
_PACKAGES = ("tf", "tf2_msgs", "nav_msgs", "geometry_msgs", "sensor_msgs", "vision_msgs", "map_msgs")
LISTED_TOPICS = 20


def is_usable(topic: Topic) -> bool:
    is_standard = topic.kind in _KINDS and topic.type.partition("/")[0] in _PACKAGES
    return topic.encoding in ("cdr", "ros1") and (is_standard or topic.is_livox)


def is_static(topic: Topic) -> bool:
    return topic.name.endswith("static")


class Survey:
    def __init__(self, name: str, settings: RosSettings) -> None:
        self.name, self._settings = name, settings
        self.topics: list[Topic] = []
        """All of them, usable or not."""
        self.robots: tuple[str, ...] = ()
        """Namespaces that have a tf tree of their own, where there are several. Their frames' names clash."""
        self._others: tuple[str, ...] = ()
        self._not_tf: set[Topic] = set()
        self.samples: dict[Topic, Any] = {}
        self.tree = TransformTree()
        self._losses = Losses()

    def know(self, topics: Iterable[Topic]) -> None:
        self.topics = list(topics)
        ends = {topic: topic.name.rpartition("/")[2] for topic in self.topics if topic.kind in TRANSFORM_KINDS}
        # tf listens to two names. Transforms under another, such as /tf_old or Gazebo's true poses, contradict them.
        has_tf = "tf" in ends.values()
        self._not_tf = {topic for topic, end in ends.items() if has_tf and end not in ("tf", "tf_static")}
        spaces = {topic.name.rpartition("/")[0] + "/" for topic in ends.keys() - self._not_tf} - {"/"}
        self.robots = tuple(sorted(spaces)) if len(spaces) > 1 else ()
        listed = [f"/{name.lstrip('/')}" for name in self._settings.topics]
        self._others = tuple(space for space in self.robots if not any(name.startswith(space) for name in listed))

    def wants(self, topic: Topic) -> bool:
        if topic.name.startswith(self._others) or topic in self._not_tf:
            return False
        if topic.kind in TRANSFORM_KINDS or topic not in self.samples:
            return is_usable(topic)
        # Drivers often start with an empty cloud, which says nothing about the topic.
        return topic.kind == "PointCloud2" and not len(self.samples[topic].data)

    def see(self, topic: Topic, arrival: float, data: bytes | memoryview) -> None:
        with self._losses.spared(topic.name, f"A message on {topic.name}"):
            if topic.kind in TRANSFORM_KINDS:
                self.tree.add_message(topic.decode(data), arrival, static=is_static(topic))
                return
            sample = topic.decode(data)
            # These raise for a message whose size belies its data, and then the next one is taken.
            if topic.kind == "OccupancyGrid":
                grid_cells(sample)
            elif topic.kind == "PointCloud2" and has_coordinates(sample):
                cloud_points(sample, in_sensor_frame=True)
            self.samples[topic] = sample

    def of(self, *kinds: str) -> list[Topic]:
        """Sampled topics, by kind in the order given and then by name."""
        found = [topic for topic in self.samples if topic.kind in kinds]
        return sorted(found, key=lambda topic: (kinds.index(topic.kind), topic.name))

    def no_poses(self) -> str:
        frames = sorted({frame for child, joint in self.tree.joints.items() for frame in (child, joint.parent)})
        fixed = self._settings.map_frame or "a fixed frame such as map or odom"
        other = f", or name one of {', '.join(frames[:LISTED_TOPICS])} in ros.map_frame" if frames else ""
        return (
            f"{self.name} has no poses: nothing on /tf or an Odometry topic places its sensors in {fixed}. "
            f"Run a SLAM system on the data and record its /tf too{other}. {self.listing()}"
        )

    def listing(self) -> str:
        ranked = sorted(self.topics, key=lambda topic: (not is_usable(topic), topic.name))
        names = list(dict.fromkeys(f"{topic.name} ({topic.type})" for topic in ranked))
        more = f" and {len(names) - LISTED_TOPICS} more" if len(names) > LISTED_TOPICS else ""
        return f"Its topics are {', '.join(names[:LISTED_TOPICS])}{more}." if names else "It has no messages."
