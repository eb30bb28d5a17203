"""Where walls meet: mitred at corners, and stopped at the face of a wall that runs past."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Polygon

from pix2g_kg.exporters.shapes import host, opening_outline, opening_placement
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import axis

SLACK = 0.05
"""Metres by which measured walls may miss each other and still be joined."""
PARALLEL = 0.17
"""Sine of 10 degrees. Faces that meet at less would cross far from the joint."""
LEAST_OVERLAP = 0.002
"""Square metres that an opening must share with another wall than its host to cut that one too."""
LONGEST_MITRE = 1.5
"""In wall thicknesses: how far a joint may move a corner before a square end looks better."""
SHORTEST_FACE = 0.01
"""Metres that joints must leave of each face of a wall."""
SMALLEST_SIZE = 0.001
"""Metres of length and thickness below which a wall has no shape."""
START, END = 0, 1
RIGHT, LEFT = -1, 1


class JointKind(IntEnum):
    """Where a wall's end meets several walls, it is joined in the first of these ways that applies."""

    STRAIGHT = 0
    """The other wall carries on in about the same direction."""
    TEE = 1
    """The other wall runs past."""
    CORNER = 2
    """The other wall ends here too."""


class Joint(NamedTuple):
    end: int
    """`START` or `END`."""
    other: str
    """The other wall's uid."""
    other_end: int | None
    """None where the other wall runs past."""


@dataclass
class JoinedWall:
    node: Node
    start: np.ndarray
    along: np.ndarray
    length: float
    face_ends: np.ndarray
    """(2, 2) metres along the axis at which the right and the left face stop: a row for `START`, and one for `END`."""
    joints: list[Joint] = field(default_factory=list)

    @property
    def half_thickness(self) -> float:
        """Of the thickness rounded to the millimetre, so that walls can share a type."""
        return round(self.node["thickness"], 3) / 2

    @property
    def left(self) -> np.ndarray:
        return np.array([-self.along[1], self.along[0]])

    def tip(self, end: int) -> np.ndarray:
        return self.start + self.along * self.length * end

    def inward(self, end: int) -> np.ndarray:
        """The direction from that end into the wall."""
        return self.along if end == START else -self.along

    def distance_to(self, opening: Node) -> float:
        """Metres along the axis from the start to the middle of a door or window."""
        return float((opening.position[:2] - self.start) @ self.along)

    def profile(self) -> np.ndarray:
        """(4, 2) anticlockwise corners, along and to the left of the axis."""
        (right_start, left_start), (right_end, left_end) = self.face_ends
        half = self.half_thickness
        return np.array([[right_start, -half], [right_end, -half], [left_end, half], [left_start, half]])

    def outline(self) -> Polygon:
        return Polygon(self.start + self.profile() @ np.array([self.along, self.left]))


class _Meeting(NamedTuple):
    """A wall that the end of another one could be joined to."""

    kind: JointKind
    distance: float
    other: JoinedWall
    other_end: int
    """The end of the other wall that is nearer."""


def join_walls(nodes: Sequence[Node]) -> list[JoinedWall]:
    """The walls of one storey. A wall of no length or thickness has no shape, and is left out."""
    walls = []
    for node in nodes:
        start, end = axis(node)
        length = float(np.hypot(*(end - start)))
        if min(length, node["thickness"]) > SMALLEST_SIZE:
            square_ends = np.array([[0, 0], [length, length]])
            walls.append(JoinedWall(node, start, (end - start) / length, length, square_ends))
    if not walls:
        return []
    tips = np.array([[wall.tip(START), wall.tip(END)] for wall in walls])
    axes = shapely.STRtree(shapely.linestrings(tips))
    reach = 2 * max(wall.half_thickness for wall in walls) + SLACK
    pairs = axes.query(shapely.points(tips.reshape(-1, 2)), "dwithin", reach)
    neighbours: dict[tuple[int, int], list[JoinedWall]] = {}
    for tip, other in sorted(pairs.T.tolist()):
        number, which_end = divmod(tip, 2)
        if other != number:
            neighbours.setdefault((number, which_end), []).append(walls[other])
    for (number, which_end), others in neighbours.items():
        _join(walls[number], which_end, others)
    return walls


def cut_walls(graph: Graph, openings: Sequence[Node], walls: Sequence[JoinedWall]) -> list[list[JoinedWall]]:
    """For each door or window, its host and then any other wall along it that would block it."""
    by_uid = {wall.node.uid: wall for wall in walls}
    index = shapely.STRtree([wall.outline() for wall in walls])
    cuts = []
    for opening in openings:
        own, outline = host(graph, opening), opening_outline(graph, opening)
        yaw = opening_placement(graph, opening).yaw
        cut = [by_uid[own.uid]] if own and own.uid in by_uid else []
        for near in sorted(index.query(outline)):
            wall = walls[near]
            is_alongside = wall.node is not own and abs(wall.left @ [np.cos(yaw), np.sin(yaw)]) < 2 * PARALLEL
            if is_alongside and index.geometries[near].intersection(outline).area > LEAST_OVERLAP:
                cut.append(wall)
        cuts.append(cut)
    return cuts


def _join(wall: JoinedWall, end: int, others: list[JoinedWall]) -> None:
    """Joins one end of the wall to the best of its neighbours, and trims or extends its faces to fit."""
    meetings = [meeting for other in others if (meeting := _meeting(wall, end, other))]
    if not meetings:
        return
    best, *rest = sorted(meetings, key=lambda meeting: (meeting.kind, meeting.distance))
    other = best.other
    wall.joints.append(Joint(end, other.node.uid, None if best.kind == JointKind.TEE else best.other_end))

    face_ends = wall.face_ends.copy()
    face_ends[end] = _face_ends(wall, end, best, rest)
    mitre = np.abs(face_ends[end] - wall.length * end).max()
    thickness = 2 * max(wall.half_thickness, other.half_thickness)
    if mitre <= LONGEST_MITRE * thickness + SLACK and (face_ends[END] - face_ends[START]).min() > SHORTEST_FACE:
        wall.face_ends = face_ends


def _face_ends(wall: JoinedWall, end: int, meeting: _Meeting, rest: list[_Meeting]) -> list[float]:
    """Where the right and the left face stop at this joint. `rest` are the other walls that meet there."""
    kind, _, other, other_end = meeting
    if kind == JointKind.STRAIGHT:
        # Both walls stop at the line that halves the bend between them.
        middle = (wall.tip(end) + other.tip(other_end)) / 2
        normal = wall.inward(end) - other.inward(other_end)
        return [_crossing(wall, side, middle, normal) for side in (RIGHT, LEFT)]

    # If a third wall carries the other one on, the two run past like one wall, and there is no corner to mitre.
    is_mitred = kind == JointKind.CORNER and not any(_parallel(other, third.other) for third in rest)
    inner_side = np.sign(other.inward(other_end) @ wall.left)
    near_face = np.sign(wall.inward(end) @ other.left)
    face_ends = []
    for side in (RIGHT, LEFT):
        other_face = -near_face if is_mitred and side != inner_side else near_face
        on_other_face = other.start + other.left * other.half_thickness * other_face
        face_ends.append(_crossing(wall, side, on_other_face, other.left))
    return face_ends


def _meeting(wall: JoinedWall, end: int, other: JoinedWall) -> _Meeting | None:
    """How that end of the wall meets the other wall, if it does."""
    offset = wall.tip(end) - other.start
    along, aside = float(offset @ other.along), abs(float(offset @ other.left))
    other_end = END if along > other.length / 2 else START
    overlap = other.length - along if other_end == END else along  # Negative beyond the other wall's end.
    if _parallel(wall, other):
        reach = wall.half_thickness + other.half_thickness
        is_end_to_end = wall.inward(end) @ other.inward(other_end) < 0
        if is_end_to_end and abs(overlap) <= reach and aside < reach:
            return _Meeting(JointKind.STRAIGHT, abs(overlap) + aside, other, other_end)
        return None
    if aside > other.half_thickness + SLACK or overlap < -wall.half_thickness - SLACK:
        return None
    if overlap > wall.half_thickness + SLACK:
        return _Meeting(JointKind.TEE, aside, other, other_end)
    return _Meeting(JointKind.CORNER, aside + abs(overlap), other, other_end)


def _parallel(first: JoinedWall, second: JoinedWall) -> bool:
    return abs(first.along @ second.left) < PARALLEL


def _crossing(wall: JoinedWall, side: int, point: np.ndarray, normal: np.ndarray) -> float:
    """How far along the axis one face of the wall crosses the line through `point` that is square to `normal`."""
    from_face = point - wall.start - wall.left * wall.half_thickness * side
    return float(from_face @ normal / (wall.along @ normal))
