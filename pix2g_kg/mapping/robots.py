"""Where each robot is."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from msgspec import Struct

from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.schema.graph import label_of
from pix2g_kg.schema.transforms import yaw_of
from pix2g_kg.structure.plan import StairShape
from pix2g_kg.structure.storeys.shapes import lift
from pix2g_kg.structure.storeys.tracking import SHAFT


class Whereabouts(Struct):
    time: float
    pose: np.ndarray
    uid: str = ""
    level: int | None = None
    """The storey that the robot says it is on."""


def lift_between(before: Whereabouts, now: Whereabouts, storeys: dict[int, float]) -> StairShape | None:
    """A robot that names another storey, and has hardly moved in plan, has ridden a lift."""
    if before.level is None or now.level is None or before.level == now.level:
        return None
    start, end = np.append(before.pose[:2, 3], storeys[before.level]), np.append(now.pose[:2, 3], storeys[now.level])
    return lift(start, end) if math.dist(start[:2], end[:2]) < SHAFT else None


def publish_robots(
    draft: GraphDraft, robots: dict[str, Whereabouts], holder: Callable[[tuple[float, float, float]], str]
) -> None:
    for name, robot in sorted(robots.items()):
        robot.uid = robot.uid or draft.new_uid("Robot")
        x, y, z = robot.pose[:3, 3].tolist()
        draft.put("Robot", robot.uid, name=name, x=x, y=y, z=z, yaw=yaw_of(robot.pose), last_seen=robot.time)
        home = holder((x, y, z))
        draft.link(robot.uid, "LOCATED_IN", [home] if label_of(home) == "Room" else [])
