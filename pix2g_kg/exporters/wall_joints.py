"""Where walls meet: mitred at corners, and stopped at the face of a wall that runs past."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Polygon

from pix2g_kg.exporters.shapes import axis, host, opening_outline, seat
from pix2g_kg.schema.graph import Graph, Node

SLACK = 0.05
"""Metres by which measured walls may miss each other and still be joined."""
PARALLEL = 0.17
"""Sine of 10 degrees. Faces that meet at less would cross far from the joint."""
LEAST_OVERLAP = 0.002
"""Square metres that an opening must share with another wall than its host to cut that one too."""
LONGEST_REACH = 1.5
"""In wall thicknesses: how far a cut may move a corner before a square end looks better."""


class Joint(NamedTuple):
    end: int
    """0 at the wall's start, 1 at its end."""
    other: str
    other_end: int | None
    """None where the other wall runs past."""


@dataclass
class JoinedWall:
    node: Node
    start: np.ndarray
    along: np.ndarray
    length: float
    stations: np.ndarray
    """(end, side): distance along the axis at which the right (0) and the left (1) face stop."""
    joints: list[Joint] = field(default_factory=list)

    @property
    def half(self) -> float:
        """To the millimetre, so that walls can share a type."""
        return round(self.node["thickness"], 3) / 2

    @property
    def left(self) -> np.ndarray:
        return np.array([-self.along[1], self.along[0]])

    def tip(self, end: int) -> np.ndarray:
        return self.start + self.along * self.length * end

    def station(self, opening: Node) -> float:
        return float((opening.position[:2] - self.start) @ self.along)

    def profile(self) -> np.ndarray:
        """(4, 2) anticlockwise corners, along and to the left of the axis."""
        (right_0, left_0), (right_1, left_1) = self.stations
        return np.array([[right_0, -self.half], [right_1, -self.half], [left_1, self.half], [left_0, self.half]])

    def outline(self) -> Polygon:
        return Polygon(self.start + self.profile() @ np.array([self.along, self.left]))


def join_walls(nodes: Sequence[Node]) -> list[JoinedWall]:
    """The walls of one storey. A wall of no length or thickness has no shape, and is left out."""
    walls = []
    for node in nodes:
        start, end = axis(node)
        if (length := float(np.hypot(*(end - start)))) > 1e-3 and node["thickness"] > 1e-3:
            walls.append(JoinedWall(node, start, (end - start) / length, length, np.array([[0, 0], [length] * 2])))
    if not walls:
        return []
    tips = np.array([[wall.tip(0), wall.tip(1)] for wall in walls])
    reach = 2 * max(wall.half for wall in walls) + SLACK
    pairs = shapely.STRtree(shapely.linestrings(tips)).query(shapely.points(tips.reshape(-1, 2)), "dwithin", reach)
    near: dict[int, list[JoinedWall]] = {}
    for tip, other in sorted(pairs.T.tolist()):
        if tip // 2 != other:
            near.setdefault(tip, []).append(walls[other])
    for tip, others in near.items():
        _join(walls[tip // 2], tip % 2, others)
    return walls


def cut_walls(graph: Graph, openings: Sequence[Node], walls: Sequence[JoinedWall]) -> list[list[JoinedWall]]:
    """For each door or window, its host and then any other wall along it that would block it."""
    by_uid = {wall.node.uid: wall for wall in walls}
    index = shapely.STRtree([wall.outline() for wall in walls])
    cuts = []
    for opening in openings:
        own, outline, (_, yaw, _) = host(graph, opening), opening_outline(graph, opening), seat(graph, opening)
        others = [
            walls[near]
            for near in sorted(index.query(outline))
            if walls[near].node is not own
            and abs(walls[near].left @ [np.cos(yaw), np.sin(yaw)]) < 2 * PARALLEL
            and index.geometries[near].intersection(outline).area > LEAST_OVERLAP
        ]
        cuts.append([by_uid[own.uid], *others] if own and own.uid in by_uid else others)
    return cuts


def _join(wall: JoinedWall, end: int, others: list[JoinedWall]) -> None:
    meetings = sorted(filter(None, (_meeting(wall, end, other) for other in others)), key=lambda found: found[:2])
    if not meetings:
        return
    rank, _, other, other_end = meetings[0]
    wall.joints.append(Joint(end, other.node.uid, other_end))
    inward = wall.along * (1 - 2 * end)
    if rank == 0:
        assert other_end is not None
        # Both walls stop at the line that halves the bend between them.
        across = inward - other.along * (1 - 2 * other_end)
        middle = (wall.tip(end) + other.tip(other_end)) / 2
        stations = [_station(wall, side, middle, across) for side in (-1, 1)]
    else:
        near_side = np.sign(inward @ other.left)
        faces = [near_side, near_side]
        ends_here = [found[2] for found in meetings if found[0] == 2]
        if rank == 2 and not any(_parallel(other, third) for third in ends_here[1:]):
            assert other_end is not None
            inner = np.sign(other.along * (1 - 2 * other_end) @ wall.left)
            faces = [near_side if side == inner else -near_side for side in (-1, 1)]
        stations = [
            _station(wall, side, other.start + other.left * other.half * face, other.left)
            for side, face in zip((-1, 1), faces, strict=True)
        ]
    cut = wall.stations.copy()
    cut[end] = stations
    moved = np.abs(cut[end] - wall.length * end).max()
    if moved <= LONGEST_REACH * 2 * max(wall.half, other.half) + SLACK and (cut[1] - cut[0]).min() > 0.01:
        wall.stations = cut


def _meeting(wall: JoinedWall, end: int, other: JoinedWall) -> tuple[int, float, JoinedWall, int | None] | None:
    """Rank (0 runs on, 1 runs past, 2 corner), distance, the other wall and its end; None if they do not meet."""
    offset = wall.tip(end) - other.start
    station, aside = float(offset @ other.along), abs(float(offset @ other.left))
    other_end = int(station > other.length / 2)
    inside = other.length - station if other_end else station
    if _parallel(wall, other):
        facing = (wall.along @ other.along > 0) == (end != other_end)
        touching = abs(inside) <= wall.half + other.half and aside < wall.half + other.half
        return (0, abs(inside) + aside, other, other_end) if facing and touching else None
    if aside > other.half + SLACK or inside < -wall.half - SLACK:
        return None
    return (1, aside, other, None) if inside > wall.half + SLACK else (2, aside + abs(inside), other, other_end)


def _parallel(first: JoinedWall, second: JoinedWall) -> bool:
    return abs(first.along @ second.left) < PARALLEL


def _station(wall: JoinedWall, side: int, point: np.ndarray, normal: np.ndarray) -> float:
    """How far along the axis one face of the wall crosses the line through `point` that is square to `normal`."""
    return float((point - wall.start - wall.left * wall.half * side) @ normal / (wall.along @ normal))
