"""The floor of a doorway, and what an operator's word on a door means for a robot."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import shapely
from shapely import Geometry

from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.shapes import parsed, rectangle

LANDING = 1.5
"""Metres from a door, or from the end of a stair, within which the robot must find floor to stand on."""
_BETWEEN_CROSSINGS = 0.5
"""Metres along a wide opening."""
_ROUGH_WALL = 0.25
"""Metres by which the measured cells of a wall or a door's leaf may stand out into a room."""


def is_locked(passage: Node) -> bool:
    return passage.props.get("state") == "locked"


def is_said_shut(door: Node) -> bool:
    return bool(door.props.get("corrected")) and door["state"] == "shut"


def is_said_open(door: Node) -> bool:
    """An operator has added the door, or has set it open."""
    return bool(door.props.get("corrected")) and door["state"] not in ("shut", "locked")


def throat(door: Node, reach: float, wider: float = 0.0) -> Geometry:
    """The strip through the door, which reaches so far to each side of the wall's middle."""
    return rectangle(door.position, door.props.get("yaw", 0.0), door["width"] + 2 * wider, 2 * reach)


def gap(door: Node, floor: Geometry) -> float:
    """Metres from the middle of the wall to the room."""
    return min(shapely.distance(floor, shapely.points(door["x"], door["y"])), LANDING)


def opened_doorway(door: Node, floors: list[Geometry]) -> Geometry:
    """What counts as free floor if the door `is_said_open`. `floors` are the footprints of its rooms."""
    return throat(door, max((gap(door, floor) for floor in floors), default=0.0) + _ROUGH_WALL)


def former_doorways(room: Node) -> Geometry:
    """Where doors stood between the rooms that were merged into this one. They count as free floor."""
    return parsed(room.props.get("doorways", "POLYGON EMPTY"))


def points_across(door: Node, margin: float) -> list[tuple[float, float, float]]:
    """Where the threshold may be crossed, keeping a margin from the jambs. In most doors, only in the middle."""
    yaw, (x, y, z) = door.props.get("yaw", 0.0), door.position
    steps = max(int((door["width"] / 2 - margin) / _BETWEEN_CROSSINGS), 0)
    offsets = (_BETWEEN_CROSSINGS * step for step in range(-steps, steps + 1))
    return [(x + offset * math.cos(yaw), y + offset * math.sin(yaw), z) for offset in offsets]


def from_the_front(door: Node, point: Sequence[float], xy: np.ndarray, ideal: float) -> np.ndarray:
    """For (n, 2) `xy`, the metres to the spot that lies `ideal` metres square in front of a point of the threshold."""
    yaw, offsets = door.props.get("yaw", 0.0), xy - point[:2]
    along, across = offsets @ (math.cos(yaw), math.sin(yaw)), offsets @ (-math.sin(yaw), math.cos(yaw))
    return np.hypot(along, np.abs(across) - ideal)
