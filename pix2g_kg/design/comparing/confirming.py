"""A difference counts only if the mapped walls and doors show it as well as the points do.

Points alone take cupboards for extra walls, glass for missing ones and shut doors for no doors. The mapped model alone
would report each slip in finding rooms as a fault of the building.
"""

from __future__ import annotations

import numpy as np
import shapely

from pix2g_kg.design.comparing.gaps import Finding
from pix2g_kg.design.comparing.strips import NOISE, TOLERANCE
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.shapes import axis as wall_axis
from pix2g_kg.schema.transforms import moved_in_plan

MOSTLY = 0.7
"""Share of a designed wall that a mapped one must cover to be that wall."""
SAME_DOOR = 0.3
"""Metres between a gap in the points and the mapped door that it is."""


class MappedLevel:
    """One level's mapped walls and doors, in the design's frame."""

    def __init__(self, level: dict[str, list[Node]], design_from_site: np.ndarray) -> None:
        axes = [moved_in_plan(design_from_site, wall_axis(wall)) for wall in level["Wall"]]
        doors = np.reshape([door.position[:2] for door in level["Door"]], (-1, 2))
        self._axes = np.array([shapely.LineString(axis) for axis in axes], object)
        self._thicknesses = np.array([wall["thickness"] for wall in level["Wall"]])
        self._doors = shapely.multipoints(moved_in_plan(design_from_site, doors))

    def confirms(self, finding: Finding, designed_walls: shapely.Geometry, designed_doors: shapely.Geometry) -> bool:
        designed = finding.designed
        if designed and designed.label == "Door":
            return not self._doors.dwithin(shapely.Point(designed.position[:2]), TOLERANCE)
        if designed:
            return not self._has_wall(designed, finding)
        if finding.element == "door":
            doors = shapely.get_parts(self._doors)
            there = doors[shapely.dwithin(doors, finding.outline, SAME_DOOR)]
            return bool((~shapely.dwithin(designed_doors, there, TOLERANCE)).any())
        there = shapely.intersection(self._axes, finding.outline.buffer(self._thicknesses.max(initial=0) / 2 + NOISE))
        return bool(shapely.length(shapely.difference(there, designed_walls)).sum() > (1 - MOSTLY) * finding.metres)

    def _has_wall(self, wall: Node, finding: Finding) -> bool:
        """Whether the stretch of a designed wall that the finding is about was mapped as it was designed."""
        axis = shapely.LineString(wall_axis(wall))
        stretch = axis & finding.outline.buffer(NOISE) if finding.change == "missing" else axis
        near = self._axes[shapely.dwithin(self._axes, stretch, TOLERANCE)]
        covered = stretch & shapely.union_all(shapely.buffer(near, TOLERANCE * MOSTLY))
        return bool(covered.length > MOSTLY * stretch.length)


def confirmed(findings: list[Finding], mapped: MappedLevel, designed: dict[str, list[Node]]) -> list[Finding]:
    axes = [shapely.LineString(wall_axis(wall)) for wall in designed["Wall"]]
    halves = [wall["thickness"] / 2 + NOISE for wall in designed["Wall"]]
    walls = shapely.union_all(shapely.buffer(np.array(axes, object), halves))
    doors = shapely.multipoints(np.reshape([door.position[:2] for door in designed["Door"]], (-1, 2)))
    return [finding for finding in findings if mapped.confirms(finding, walls, doors)]
