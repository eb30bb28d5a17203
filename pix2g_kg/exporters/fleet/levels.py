"""The levels that have rooms, each with the map frame in which a robot drives there."""

from __future__ import annotations

import logging
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pix2g_kg.exporters import shapes
from pix2g_kg.mapping.stored import StoredMap
from pix2g_kg.queries.frames import RobotFrames
from pix2g_kg.queries.places import Atlas
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Graph, Node

STEEPEST_TILT = math.radians(30)
"""A frame that leans more than this has another axis up, and no robot navigates in its x and y."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Level:
    nodes: dict[str, list[Node]]
    """By label."""
    robot_from_plan: np.ndarray
    """2 x 3, from x and y on this floor in the graph to x and y in the robot's map frame."""
    frame: str
    """The name of that frame in tf."""
    is_lowest: bool
    notes: list[str]
    """What the user should know about this level. They go into its file, since a download shows no log."""

    @property
    def number(self) -> int:
        return self.nodes["Storey"][0]["level"]

    @property
    def elevation(self) -> float:
        return self.nodes["Storey"][0]["elevation"]

    def for_robot(self, xy: np.ndarray) -> np.ndarray:
        """(..., 2) points in the robot's frame, to the millimetre."""
        return (xy @ self.robot_from_plan[:, :2].T + self.robot_from_plan[:, 2]).round(3) + 0.0

    def yaw_for_robot(self, yaw: float) -> float:
        x, y = self.robot_from_plan[:, :2] @ (math.cos(yaw), math.sin(yaw))
        return round(math.atan2(y, x), 4)

    def warn(self, note: str) -> None:
        _log.warning("%s", note)
        self.notes.append(note)

    def file(self, path: Path, extension: str, part: str = "") -> Path:
        """Nav2 knows one floor at a time, so each level above the lowest adds its number to the name."""
        stem, ending = path.name[: -len(extension)], path.name[-len(extension) :]
        return path.with_name(f"{stem}{'' if self.is_lowest else f'_level{self.number}'}{part}{ending}")


def levels_of(graph: Graph, stored: StoredMap | None, robot: str | None) -> list[Level]:
    """Lowest first."""
    with_rooms = [nodes for nodes in shapes.levels(graph) if nodes["Room"]]
    if not with_rooms:
        raise InputError("The graph has no rooms, so a robot's map would be blank. Map the site first.")
    is_design = any("design_id" in room.props for nodes in with_rooms for room in nodes["Room"])
    if stored is None and not is_design:
        raise InputError(
            "A robot's map needs the measured obstacles, which Neo4j does not hold. Give the site folder with --db."
        )
    frames = RobotFrames(Atlas(graph, stored.folder if stored else None), robot)
    elevations = [nodes["Storey"][0]["elevation"] for nodes in with_rooms]
    transforms = [frames.robot_from_map(z) for z in elevations]
    is_drivable = all(map(_is_drivable, transforms))
    frame = frames.stamped((0, 0, 0), 0)["header"]["frame_id"]
    levels = [
        Level(nodes, _on_floor(robot_from_map if is_drivable else np.eye(4), z), frame, nodes is with_rooms[0], [])
        for nodes, robot_from_map, z in zip(with_rooms, transforms, elevations, strict=True)
    ]
    if not is_drivable:
        levels[0].warn("The input's frame is not in metres with z up, so this is in the graph's frame, which is.")
    return levels


def _is_drivable(robot_from_map: np.ndarray) -> bool:
    up = robot_from_map[:3, 2]
    return math.isclose(np.linalg.norm(up), 1, rel_tol=1e-3) and up[2] > math.cos(STEEPEST_TILT)


def _on_floor(robot_from_map: np.ndarray, z: float) -> np.ndarray:
    """In a frame that leans a little, x and y are those of points on the floor, as in the poses of a route."""
    return np.column_stack([robot_from_map[:2, :2], robot_from_map[:2, 3] + z * robot_from_map[:2, 2]])
