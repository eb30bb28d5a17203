"""Everything in which the scan of one level differs from its design."""

from __future__ import annotations

import numpy as np
import shapely

from pix2g_kg.design.comparing.extras import OVER_RAILINGS, extra_walls
from pix2g_kg.design.comparing.gaps import Finding, check_gaps
from pix2g_kg.design.comparing.measuring import Scan
from pix2g_kg.design.comparing.shifts import wall_shifts
from pix2g_kg.design.comparing.strips import BIN, NOISE, TOLERANCE, Strip
from pix2g_kg.exporters.shapes import LevelNodes, opening_outline
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.model import OPENINGS
from pix2g_kg.schema.shapes import axis, footprint, object_outline

LOWEST_SILL = 0.5
"""Metres. Under a lower opening there is too little wall to see."""
CLEARLY_ABOVE = 0.3
"""Metres over a piece of furniture."""
ON_WALL = 0.07
"""Metres outside a wall at which a point is still that wall's."""


def find_differences(design: Graph, level: LevelNodes, scan: Scan) -> tuple[list[Finding], list[Node]]:
    """The findings, and the walls of which too little was seen to say. The scan is in the design's frame."""
    walls = [wall for wall in level["Wall"] if np.ptp(axis(wall), axis=0).max() > BIN]
    strips = [Strip(scan, axis(wall), wall["thickness"]) for wall in walls]
    rooms = shapely.union_all([footprint(room) for room in level["Room"]])
    shapely.prepare(rooms)
    on_furniture = _on_furniture(level, scan)
    openings = _Openings(design, level)

    wall_openings = [openings.within(strip) for strip in strips]
    solid = list(map(_solid_bins, walls, strips, wall_openings))
    shifts = wall_shifts(strips, solid, rooms, on_furniture)
    findings, unseen = [], []
    for wall, strip, own_openings, shift in zip(walls, strips, wall_openings, shifts, strict=True):
        found = _check_wall(design, wall, strip, own_openings, shift)
        findings += found
        if shift is None and not found:
            unseen.append(wall)

    as_built = [strip.outline(shift or 0.0) for strip, shift in zip(strips, shifts, strict=True)]
    on_walls = _within(scan, as_built, ON_WALL)
    unexplained = ~(on_walls | on_furniture | _on_stairs(design, level, scan))
    all_walls, room_edges = shapely.union_all(as_built), rooms.boundary
    shapely.prepare([all_walls, room_edges])
    for ends, thickness in extra_walls(scan, unexplained, on_walls, all_walls, room_edges):
        strip = Strip(scan, ends, max(thickness, BIN))
        findings.append(Finding("extra", "wall", strip.outline(), strip.length))
        findings += check_gaps(strip, 0.0, None, openings.within(strip, margin=BIN))
    return findings, unseen


class _Openings:
    """The doors and windows of a designed level, by where they are."""

    def __init__(self, design: Graph, level: LevelNodes) -> None:
        self._nodes = [node for label in OPENINGS for node in level[label]]
        self._index = shapely.STRtree([opening_outline(design, node) for node in self._nodes])

    def within(self, strip: Strip, margin: float = 0.0) -> list[Node]:
        touching = sorted(self._index.query(strip.outline(margin=margin), "intersects"))
        return [self._nodes[number] for number in touching if strip.runs_along(self._nodes[number])]


def _check_wall(design: Graph, wall: Node, strip: Strip, openings: list[Node], shift: float | None) -> list[Finding]:
    if shift is None:
        # Of a wall that was not seen, all that can be said is that it is not there.
        return [finding for finding in check_gaps(strip, 0.0, wall, openings) if finding.designed == wall]
    findings = []
    if abs(shift) > TOLERANCE:
        findings.append(Finding("displaced", "wall", strip.outline(shift), abs(shift), wall))
    # A door may cut several leaves of a wall, and is reported only for the one that hosts it.
    own = [None, wall, *design.targets(wall.uid, "HOSTS")]
    return findings + [finding for finding in check_gaps(strip, shift, wall, openings) if finding.designed in own]


def _solid_bins(wall: Node, strip: Strip, openings: list[Node]) -> np.ndarray:
    """Which bins of the strip lie outside the wall's doors and low windows."""
    solid = np.ones(len(strip.bin_centres), bool)
    for opening in openings:
        if opening["z"] < wall["z"] + LOWEST_SILL:
            start, end = strip.span(opening)
            solid &= (strip.bin_centres < start) | (strip.bin_centres > end)
    return solid


def _on_furniture(level: LevelNodes, scan: Scan) -> np.ndarray:
    """Which points lie on designed furniture. One that runs on above a desk is the wall behind it."""
    things = level["Object"]
    heights = np.array([thing["z"] + thing["size_z"] / 2 for thing in things]) - level["Storey"][0]["elevation"]
    outlines = shapely.STRtree([object_outline(thing) for thing in things])
    points, near = outlines.query(shapely.points(scan.points), "dwithin", NOISE)
    tops = scan.tops[points]
    is_low = (tops < heights[near] + CLEARLY_ABOVE) | np.isinf(tops)  # A 2-D map cannot tell.
    on_furniture = np.zeros(len(scan.points), bool)
    on_furniture[points[is_low]] = True
    return on_furniture


def _on_stairs(design: Graph, level: LevelNodes, scan: Scan) -> np.ndarray:
    """Which points lie on stairs. Stringers and handrails are upright too, but lower than a wall beside them."""
    flights = [footprint(stair) for stair in level["Stair"]]
    stairwells = [footprint(stair) for room in level["Room"] for stair in design.sources(room.uid, "CONNECTS", "Stair")]
    on_steps = _within(scan, flights, -2 * ON_WALL)
    on_stringers = _within(scan, flights, 2 * ON_WALL) & (scan.weights < 1)
    on_railings = _within(scan, stairwells, 3 * ON_WALL) & (scan.tops < OVER_RAILINGS)
    return on_steps | on_stringers | on_railings


def _within(scan: Scan, areas: list[shapely.Geometry], margin: float) -> np.ndarray:
    area = shapely.union_all(shapely.buffer(np.array(areas, object), margin, join_style="mitre"))
    shapely.prepare(area)
    return shapely.contains_xy(area, *scan.points.T)
