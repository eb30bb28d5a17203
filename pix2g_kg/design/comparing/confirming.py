"""Keeps the findings at which the mapped model differs from the design too.

Points alone take cupboards for extra walls, glass for missing ones and shut doors for no doors. The mapped model alone
would report each slip in finding rooms as a fault of the building. So a finding in the points is dropped where the two
models have the same walls, doors and rooms.
"""

from __future__ import annotations

from functools import cached_property, partial

import numpy as np
import shapely

from pix2g_kg.design.comparing.gaps import Finding
from pix2g_kg.design.comparing.strips import NOISE, TOLERANCE
from pix2g_kg.exporters.shapes import LevelNodes
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.shapes import axis, footprint
from pix2g_kg.schema.transforms import moved_in_plan
from pix2g_kg.structure.registration.wall_points import WallPoints
from pix2g_kg.structure.topdown import CELL

MOSTLY = 0.7
"""Share of a designed wall that a mapped one must cover to be that wall."""
ON_AXIS = 0.7 * TOLERANCE
"""Metres between the axis of a designed wall and that of a mapped wall that covers it."""
ON_FACE = 2 * NOISE
"""Metres outside the outline of a finding at which a face or the edge of a room still runs along it."""
SAME_DOOR = 0.3
"""Metres between a gap in the points and the mapped door that it is."""


class Plan:
    """The walls, doors and rooms of one level of a graph, in the design's frame."""

    def __init__(self, level: LevelNodes, faces: WallPoints, design_from_graph: np.ndarray) -> None:
        axes = [moved_in_plan(design_from_graph, axis(wall)) for wall in level["Wall"]]
        doors = np.reshape([door.position[:2] for door in level["Door"]], (-1, 2))
        self.axes = np.array([shapely.LineString(ends) for ends in axes], object)
        self.thicknesses = np.array([wall["thickness"] for wall in level["Wall"]])
        self.faces = faces.moved(design_from_graph)
        self.doors = shapely.multipoints(moved_in_plan(design_from_graph, doors))
        edges = shapely.GeometryCollection([footprint(room).boundary for room in level["Room"]])
        self.room_edges = shapely.transform(edges, partial(moved_in_plan, design_from_graph))

    @cached_property
    def walls(self) -> shapely.Geometry:
        return shapely.union_all(shapely.buffer(self.axes, self.thicknesses / 2 + NOISE))


def confirmed(findings: list[Finding], mapped: Plan, designed: Plan) -> list[Finding]:
    return [finding for finding in findings if _is_confirmed(finding, mapped, designed)]


def _is_confirmed(finding: Finding, mapped: Plan, designed: Plan) -> bool:
    match finding:
        case Finding(element="door", designed=Node() as door):
            return not mapped.doors.dwithin(shapely.Point(door.position[:2]), TOLERANCE)
        case Finding(element="door"):
            return _has_new_door(finding, mapped, designed) or _is_open_only_in_map(finding, mapped, designed)
        case Finding(change="missing", designed=Node() as wall):
            return not _covers(mapped, shapely.LineString(axis(wall)) & finding.outline.buffer(NOISE))
        case Finding(change="displaced", designed=Node() as wall):
            return not _covers(mapped, shapely.LineString(axis(wall))) or _has_new_face(finding, mapped, designed)
    return any(sign(finding, mapped, designed) for sign in (_has_new_axis, _has_new_face, _ends_a_room_only_in_design))


def _covers(mapped: Plan, designed_axis: shapely.Geometry) -> bool:
    near = mapped.axes[shapely.dwithin(mapped.axes, designed_axis, TOLERANCE)]
    covered = designed_axis & shapely.union_all(shapely.buffer(near, ON_AXIS))
    return bool(covered.length > MOSTLY * designed_axis.length)


def _has_new_door(finding: Finding, mapped: Plan, designed: Plan) -> bool:
    doors = shapely.get_parts(mapped.doors)
    doors = doors[shapely.dwithin(doors, finding.outline, SAME_DOOR)]
    return not shapely.dwithin(designed.doors, doors, TOLERANCE).all()


def _is_open_only_in_map(finding: Finding, mapped: Plan, designed: Plan) -> bool:
    """The mapper finds no door into a closet that it took for part of the room, but it finds no wall there either."""
    middle = finding.outline.centroid
    return designed.walls.intersects(middle) and not mapped.walls.dwithin(middle, SAME_DOOR)


def _has_new_axis(finding: Finding, mapped: Plan, designed: Plan) -> bool:
    """Whether a mapped wall runs along the finding, outside all designed walls."""
    around = finding.outline.buffer(mapped.thicknesses.max(initial=0) / 2 + NOISE)
    not_designed = shapely.difference(shapely.intersection(mapped.axes, around), designed.walls)
    return _is_enough(shapely.length(not_designed).sum(), finding)


def _has_new_face(finding: Finding, mapped: Plan, designed: Plan) -> bool:
    """Whether the mapped walls have a face along the finding that no designed wall has.

    Axes alone miss some, since a robot maps a wall with its lining, or two walls with a void between, as one.
    """
    points = mapped.faces.points
    points = points[shapely.contains_xy(finding.outline.buffer(ON_FACE), *points.T)]
    distances, _ = designed.faces.tree.query(points)
    return _is_enough(np.count_nonzero(distances > TOLERANCE) * CELL, finding)


def _ends_a_room_only_in_design(finding: Finding, mapped: Plan, designed: Plan) -> bool:
    """The mapper misses a wall that parts none of its rooms. Along the edge of a designed room, it is no cupboard."""
    edges = designed.room_edges & finding.outline.buffer(ON_FACE)
    mapped_edges = mapped.room_edges & finding.outline.buffer(ON_FACE + TOLERANCE)
    return _is_enough((edges - mapped_edges.buffer(TOLERANCE)).length, finding)


def _is_enough(metres: float, finding: Finding) -> bool:
    wall_length = finding.outline.length / 2
    return bool(metres > (1 - MOSTLY) * wall_length)
