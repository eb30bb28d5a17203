"""Everything in which one level, as built, differs from its design."""

from __future__ import annotations

import numpy as np
import shapely

from pix2g_kg.design.comparing.extras import OVER_RAILINGS, extra_walls
from pix2g_kg.design.comparing.gaps import Finding, check_gaps
from pix2g_kg.design.comparing.placing import place_walls
from pix2g_kg.design.comparing.strips import ALONG, NOISE, STATION, TOLERANCE, Strip
from pix2g_kg.design.comparing.surfaces import Surfaces
from pix2g_kg.exporters import shapes
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import axis as wall_axis
from pix2g_kg.schema.shapes import footprint, object_outline

LOWEST_SILL = 0.5
"""Metres. Under a lower opening there is too little wall to see."""
CLEARLY_ABOVE = 0.3
"""Metres over a piece of furniture."""
ON_WALL = 0.07
"""Metres outside a wall at which a post is still that wall's."""


def find_differences(design: Graph, level: dict[str, list[Node]], built: Surfaces) -> tuple[list[Finding], list[Node]]:
    """The findings, and the walls of which too little was seen to say. `built` is in the design's frame."""
    walls = [wall for wall in level["Wall"] if np.ptp(wall_axis(wall), axis=0).max() > STATION]
    strips = [Strip(built, wall_axis(wall), wall["thickness"]) for wall in walls]
    rooms = shapely.union_all([footprint(room) for room in level["Room"]])
    shapely.prepare(rooms)
    furnished = _on_furniture(level, built)
    openings = level["Door"] + level["Window"]
    holes = shapely.STRtree([shapes.opening_outline(design, opening) for opening in openings])

    def openings_in(strip: Strip, margin: float = 0.0) -> list[Node]:
        near = (openings[n] for n in sorted(holes.query(strip.outline(0, strip.length, 0, margin), "intersects")))
        return [node for node in near if abs(strip.axes[1] @ [np.cos(node["yaw"]), np.sin(node["yaw"])]) < ALONG]

    cuts = [openings_in(strip) for strip in strips]
    shifts = place_walls(strips, list(map(_standing, walls, strips, cuts)), rooms, furnished)
    findings, unseen = [], []
    for wall, strip, cut, shift in zip(walls, strips, cuts, shifts, strict=True):
        # Of a wall that was not seen, all that can be said is that it is not there.
        subjects = [wall, *([None, *design.targets(wall.uid, "HOSTS")] if shift is not None else [])]
        found = [finding for finding in check_gaps(strip, shift or 0.0, wall, cut) if finding.designed in subjects]
        if shift is not None and abs(shift) > TOLERANCE:
            findings.append(Finding("displaced", "wall", strip.outline(0, strip.length, shift), abs(shift), wall))
        findings += found
        unseen += [wall] if shift is None and not found else []

    as_built = [strip.outline(0, strip.length, shift or 0.0) for strip, shift in zip(strips, shifts, strict=True)]
    on_walls, structure, edges = _within(built, as_built, ON_WALL), shapely.union_all(as_built), rooms.boundary
    shapely.prepare([structure, edges])
    loose = ~(on_walls | furnished | _on_stairs(design, level, built))
    for axis, depth in extra_walls(built, loose, on_walls, structure, edges):
        strip = Strip(built, axis, max(depth, STATION))
        findings.append(Finding("extra", "wall", strip.outline(0, strip.length), strip.length))
        findings += check_gaps(strip, 0.0, None, openings_in(strip, STATION))
    return findings, unseen


def _standing(wall: Node, strip: Strip, openings: list[Node]) -> np.ndarray:
    standing = np.ones(len(strip.middles), bool)
    for start, end in (strip.span(opening) for opening in openings if opening["z"] < wall["z"] + LOWEST_SILL):
        standing &= (strip.middles < start) | (strip.middles > end)
    return standing


def _on_furniture(level: dict[str, list[Node]], built: Surfaces) -> np.ndarray:
    """A post that runs on above a designed desk is the wall behind it. A 2-D map cannot tell."""
    things, furnished = level["Object"], np.zeros(len(built.posts), bool)
    outlines = shapely.STRtree([object_outline(thing) for thing in things])
    posts, near = outlines.query(shapely.points(built.posts), "dwithin", NOISE)
    heights = np.array([thing["z"] + thing["size_z"] / 2 for thing in things]) - level["Storey"][0]["elevation"]
    furnished[posts[(built.tops[posts] < heights[near] + CLEARLY_ABOVE) | np.isinf(built.tops[posts])]] = True
    return furnished


def _on_stairs(design: Graph, level: dict[str, list[Node]], built: Surfaces) -> np.ndarray:
    """Strings and handrails are upright too, but do not run from floor to head as a wall beside a stair does."""
    stairs = [footprint(stair) for stair in level["Stair"]]
    wells = [footprint(s) for room in level["Room"] for s in design.sources(room.uid, "CONNECTS", "Stair")]
    beside = _within(built, stairs, 2 * ON_WALL) & (built.weights < 1)
    railing = _within(built, wells, 3 * ON_WALL) & (built.tops < OVER_RAILINGS)
    return _within(built, stairs, -2 * ON_WALL) | beside | railing


def _within(built: Surfaces, areas: list[shapely.Geometry], margin: float) -> np.ndarray:
    area = shapely.union_all(shapely.buffer(np.array(areas, object), margin, join_style="mitre"))
    shapely.prepare(area)
    return shapely.contains_xy(area, *built.posts.T)
