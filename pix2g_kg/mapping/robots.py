"""Where each robot is, and the trail that it has left."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from msgspec import Struct

from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.schema.graph import label_of
from pix2g_kg.schema.transforms import yaw_of


class Whereabouts(Struct):
    time: float
    pose: np.ndarray
    uid: str = ""


def publish_robots(
    draft: GraphDraft, robots: dict[str, Whereabouts], holder: Callable[[tuple[float, float, float]], str]
) -> None:
    for name, robot in sorted(robots.items()):
        robot.uid = robot.uid or draft.new_uid("Robot")
        x, y, z = robot.pose[:3, 3].tolist()
        draft.put("Robot", robot.uid, name=name, x=x, y=y, z=z, yaw=yaw_of(robot.pose), last_seen=robot.time)
        home = holder((x, y, z))
        draft.link(robot.uid, "LOCATED_IN", [home] if label_of(home) == "Room" else [])
