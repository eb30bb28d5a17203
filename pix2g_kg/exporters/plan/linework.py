"""What a plan shows of one level, layer by layer, in the graph's metres. Paper and DXF both start here."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import shapely
from shapely import LineString

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.wall_joints import JoinedWall, cut_walls, join_walls
from pix2g_kg.schema.graph import Graph, Node

GRID = 0.001
"""Metres. Snapping closes the hairline cracks between mitred walls."""
OVERSHOOT = 0.003
"""Metres by which an opening outreaches its wall, so that no sliver of wall stays."""


def linework(graph: Graph, level: dict[str, list[Node]]) -> dict[str, list[shapely.Geometry]]:
    """Layers from the bottom up. Rooms are not among them, since each format styles and labels them itself."""
    walls, openings = join_walls(level["Wall"]), level["Door"] + level["Window"]
    gaps = {
        opening.uid: shapely.union_all(
            [_gap(wall, opening) for wall in cut] or [shapes.opening_outline(graph, opening)]
        )
        for opening, cut in zip(openings, cut_walls(graph, openings, walls), strict=True)
    }
    holes = shapely.union_all(shapely.buffer(list(gaps.values()), OVERSHOOT, join_style="mitre"))

    def solid(measured: bool) -> list[shapely.Geometry]:
        outlines = [wall.outline() for wall in walls if wall.node["thickness_measured"] == measured]
        merged = shapely.union_all(shapely.buffer(outlines, GRID, join_style="mitre"))
        return shapes.polygons(merged.difference(holes))

    def leaves(doors: list[Node]) -> list[shapely.Geometry]:
        return [gaps[door.uid] for door in doors]

    lowest_first = sorted(level["Object"], key=lambda thing: thing["z"] + thing["size_z"] / 2)
    return {
        "stairs": [shapes.footprint(stair) for stair in level["Stair"]],
        "treads": [line for stair in level["Stair"] for line in _stair_symbol(stair)],
        "objects": [shapes.object_outline(thing) for thing in lowest_first],
        "openings": leaves([door for door in level["Door"] if shapes.is_bare_opening(door)]),
        "doors": leaves([door for door in level["Door"] if not shapes.is_bare_opening(door)]),
        "assumed walls": solid(False),
        "walls": solid(True),
        "windows": leaves(level["Window"]),
        "glass": [_midline(graph, window) for window in level["Window"]],
    }


def _gap(wall: JoinedWall, opening: Node) -> shapely.Polygon:
    x, y = wall.start + wall.along * wall.station(opening)
    return shapes.rectangle((x, y), math.atan2(wall.along[1], wall.along[0]), opening["width"], 2 * wall.half)


def _midline(graph: Graph, window: Node) -> LineString:
    centre, yaw, _ = shapes.seat(graph, window)
    reach = np.array([math.cos(yaw), math.sin(yaw)]) * window["width"] / 2
    return LineString([centre - reach, centre + reach])


def _stair_symbol(stair: Node) -> Iterator[shapely.Geometry]:
    """Treads across the walking line, and an arrow that points up the stair."""
    outline = shapes.footprint(stair)
    path = shapely.force_2d(shapely.from_wkt(stair["path"]))
    if path.length < 2 * shapes.TREAD:
        return
    marks = shapes.steps(stair)[:, :2]
    for here, step in zip(marks, np.diff(marks, axis=0), strict=False):
        across = np.array([-step[1], step[0]]) / max(float(np.hypot(*step)), GRID) * stair["width"] / 2
        yield LineString([here - across, here + across]).intersection(outline)
    tail, head = shapely.get_coordinates(path.interpolate([path.length - shapes.TREAD, path.length]))
    barb = (head - tail)[::-1] * [-0.4, 0.4]
    yield from (path, LineString([tail + barb, head, tail - barb]))
