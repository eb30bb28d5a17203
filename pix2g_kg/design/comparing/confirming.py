"""A difference counts only if the mapped walls and doors show it as well as the points do.

Points alone take cupboards for extra walls, glass for missing ones and shut doors for no doors. The mapped model alone
would report each slip in finding rooms as a fault of the building.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
import shapely

from pix2g_kg.design.comparing.gaps import Finding
from pix2g_kg.design.comparing.strips import NOISE, TOLERANCE
from pix2g_kg.exporters.shapes import LevelNodes
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.shapes import axis
from pix2g_kg.schema.transforms import moved_in_plan

MOSTLY = 0.7
"""Share of a designed wall that a mapped one must cover to be that wall."""
ON_AXIS = 0.7 * TOLERANCE
"""Metres between the axis of a designed wall and that of a mapped wall that covers it."""
SAME_DOOR = 0.3
"""Metres between a gap in the points and the mapped door that it is."""


class Plan:
    """The walls and doors of one level of a graph, in the design's frame."""

    def __init__(self, level: LevelNodes, design_from_graph: np.ndarray) -> None:
        axes = [moved_in_plan(design_from_graph, axis(wall)) for wall in level["Wall"]]
        doors = np.reshape([door.position[:2] for door in level["Door"]], (-1, 2))
        self.axes = np.array([shapely.LineString(ends) for ends in axes], object)
        self.thicknesses = np.array([wall["thickness"] for wall in level["Wall"]])
        self.doors = shapely.multipoints(moved_in_plan(design_from_graph, doors))

    @cached_property
    def walls(self) -> shapely.Geometry:
        return shapely.union_all(shapely.buffer(self.axes, self.thicknesses / 2 + NOISE))


def confirmed(findings: list[Finding], mapped: Plan, designed: Plan) -> list[Finding]:
    return [finding for finding in findings if _is_confirmed(finding, mapped, designed)]


def _is_confirmed(finding: Finding, mapped: Plan, designed: Plan) -> bool:
    if finding.designed is None:
        is_mapped = _is_extra_door_mapped if finding.element == "door" else _is_extra_wall_mapped
        return is_mapped(finding, mapped, designed)
    if finding.element == "door":
        return not mapped.doors.dwithin(shapely.Point(finding.designed.position[:2]), TOLERANCE)
    return not _is_mapped_as_designed(finding.designed, finding, mapped)


def _is_extra_door_mapped(finding: Finding, mapped: Plan, designed: Plan) -> bool:
    doors = shapely.get_parts(mapped.doors)
    doors = doors[shapely.dwithin(doors, finding.outline, SAME_DOOR)]
    return not shapely.dwithin(designed.doors, doors, TOLERANCE).all()


def _is_extra_wall_mapped(finding: Finding, mapped: Plan, designed: Plan) -> bool:
    around = finding.outline.buffer(mapped.thicknesses.max(initial=0) / 2 + NOISE)
    not_designed = shapely.difference(shapely.intersection(mapped.axes, around), designed.walls)
    return bool(shapely.length(not_designed).sum() > (1 - MOSTLY) * finding.metres)


def _is_mapped_as_designed(wall: Node, finding: Finding, mapped: Plan) -> bool:
    """Whether mapped walls cover the stretch of the designed wall that the finding is about."""
    stretch = shapely.LineString(axis(wall))
    if finding.change == "missing":
        stretch &= finding.outline.buffer(NOISE)
    near = mapped.axes[shapely.dwithin(mapped.axes, stretch, TOLERANCE)]
    covered = stretch & shapely.union_all(shapely.buffer(near, ON_AXIS))
    return bool(covered.length > MOSTLY * stretch.length)
