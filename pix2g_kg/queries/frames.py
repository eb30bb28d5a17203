"""A robot's own map frame, which is not the graph's where its input was levelled, or moved to join the site."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from pix2g_kg.ingest.placing import given_pose
from pix2g_kg.queries import answers
from pix2g_kg.queries.places import Atlas, Place
from pix2g_kg.schema.errors import NotFoundError
from pix2g_kg.schema.settings import Settings, saved_settings
from pix2g_kg.schema.transforms import moved, planar_pose
from pix2g_kg.store import records


class RobotFrames:
    """The map frames of one robot. It may have one on each storey, and gets a new one when its SLAM restarts.

    With no robot named, they are those of the site's only robot, or else of the site's first input.
    """

    def __init__(self, atlas: Atlas, robot: str | None = None) -> None:
        self._atlas, self._settings, self._name = atlas, Settings(), ""
        self.problem = ""
        """Why there are no poses for now, if so."""
        visits: list[records.Visit] = []
        if folder := atlas.folder:
            with folder.steady():
                stored = filter(None, map(folder.state, folder.state_keys("visit/")))
                visits = sorted((records.decode(data, records.Visit) for data in stored), key=lambda v: v.number)
                if data := folder.state("settings"):
                    self._settings = saved_settings(records.decode(data, dict))
        robots = atlas.graph.labelled("Robot")
        if robot is None and len(robots) != 1:
            placed = [visit for visit in visits if visit.map_from_visit is not None]
            # The first input may name no level, and must not hide the same robot's maps of other storeys.
            by_level = [visit for visit in placed if visit.robot == placed[0].robot and visit.level is not None]
            self._visits = by_level + placed
            return
        name = self._name = self._name_in_input(robot or robots[0].uid, {visit.robot for visit in visits})
        own = [visit for visit in reversed(visits) if visit.robot == name]
        if own and own[0].map_from_visit is None and own[0].size:
            self.problem = f"The map frame of {name!r} has no place in the site yet. `status` says why."
        self._visits = [visit for visit in own if visit.map_from_visit is not None]

    def robot_from_map(self, z: float) -> np.ndarray:
        """On the storey at this height."""
        if self.problem:
            raise NotFoundError(self.problem)
        if not self._visits:  # A design model, Neo4j alone, or a site of format 1, which kept no visits.
            applied = self._settings.transforms.get(self._name, ())
            return _undone(applied) @ self._atlas.input_from_map
        storeys = self._atlas.graph.labelled("Storey")
        level = min(storeys, key=lambda storey: abs(storey["elevation"] - z))["level"] if storeys else None
        visit = next((visit for visit in self._visits if visit.level in (level, None)), self._visits[0])
        assert visit.map_from_visit is not None
        return _undone(visit.site_from_robot) @ np.linalg.inv(visit.map_from_visit)

    def stamped(self, position: Sequence[float], yaw: float) -> answers.PoseStamped:
        """A pose on the floor, as a geometry_msgs/PoseStamped. To tf, a stamp of zero means the latest transform."""
        robot_from_map = self.robot_from_map(position[2])
        x, y, z = (moved(robot_from_map, np.array([position]))[0].round(3) + 0.0).tolist()
        turn = (robot_from_map @ planar_pose(0, 0, yaw))[:3, :3]
        qx, qy, qz, qw = (round(part, 6) + 0.0 for part in _quaternion(turn / np.linalg.norm(turn[:, 0])))
        return {
            "header": {"stamp": {"sec": 0, "nanosec": 0}, "frame_id": self._settings.ros.map_frame or "map"},
            "pose": {"position": {"x": x, "y": y, "z": z}, "orientation": {"x": qx, "y": qy, "z": qz, "w": qw}},
        }

    def _name_in_input(self, robot: str, known: set[str]) -> str:
        """An operator may have renamed the robot's node since."""
        if robot in known:
            return robot
        nodes = [node for node in self._atlas.named(robot) if node.label == "Robot"]
        if not nodes:
            names = known | {node["name"] for node in self._atlas.graph.labelled("Robot")}
            raise NotFoundError(
                f"No robot is called {robot[:80]!r}. The site has: {', '.join(sorted(names)) or 'none'}."
            )
        data = self._atlas.folder and self._atlas.folder.state("mapper")
        robots = records.decode(data, records.Progress).robots if data else {}
        return next((name for name, seen in robots.items() if seen.uid == nodes[0].uid), nodes[0]["name"])


def frames_for(atlas: Atlas, robot: str | None, start: Place) -> RobotFrames:
    """A walk that starts at a robot is for that robot, unless another is named."""
    starts_at_robot = start.node is not None and start.node.label == "Robot"
    return RobotFrames(atlas, robot or (start.uid if starts_at_robot else None))


def _undone(transform: tuple[float, ...]) -> np.ndarray:
    """The inverse of an entry of the setting `transforms`."""
    return np.linalg.inv(given_pose(transform, "transforms")) if transform else np.eye(4)


def _quaternion(rotation: np.ndarray) -> list[float]:
    """x, y, z and w. SciPy's `Rotation` would take longer to import than a route takes."""
    axis_angle = cv2.Rodrigues(rotation)[0].ravel()
    angle = float(np.linalg.norm(axis_angle))
    axis = axis_angle / angle if angle else axis_angle
    return [*(axis * math.sin(angle / 2)).tolist(), math.cos(angle / 2)]
