"""What a plan shows of one level, layer by layer, in the graph's metres. Paper and DXF both start here."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from shapely import LineString

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.plan.drawing import GREY, INK, WHITE, Style
from pix2g_kg.exporters.wall_joints import JoinedWall, cut_walls, join_walls
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import footprint, object_outline, polygons, rectangle

GRID = 0.001
"""Metres. Snapping closes the hairline cracks between mitred walls."""
OVERSHOOT = 0.003
"""Metres by which an opening outreaches its wall, so that no sliver of wall stays."""
HATCH_SPACING = 0.4
"""Metres between the lines across a no-go room."""
PLACE_SIZE = 0.25
"""Metres from a named place to the tip of its arrow."""

Linework = dict[str, list[shapely.Geometry]]


class Layer(NamedTuple):
    meaning: str
    """In the key. Empty for a layer that only adds detail to another."""
    style: Style
    in_cad: str
    cad_colour: int
    """AutoCAD's colour index."""


LAYERS = {
    "no-go": Layer("no-go", Style((253, 232, 234), (201, 47, 59), 0.2), "NO-GO", 1),
    "hatching": Layer("", Style(stroke=(238, 160, 168), width=0.2), "NO-GO", 1),
    "stairs": Layer("", Style(WHITE, GREY), "STAIRS", 9),
    "treads": Layer("", Style(stroke=GREY), "STAIRS", 9),
    "objects": Layer("object", Style(WHITE, (135, 142, 152), 0.12), "OBJECTS", 5),
    "assumed walls": Layer("wall, thickness assumed", Style((104, 111, 122), (104, 111, 122), 0.1), "WALLS-ASSUMED", 8),
    "walls": Layer("wall", Style(INK, INK, 0.1), "WALLS", 7),
    "openings": Layer("opening", Style((255, 244, 220), (226, 178, 104), 0.12), "OPENINGS", 40),
    "doors": Layer("door", Style((244, 168, 74), (196, 116, 22), 0.12), "DOORS", 30),
    "locks": Layer("locked door", Style((214, 40, 57), (140, 20, 32), 0.2), "DOORS-LOCKED", 1),
    "windows": Layer("window", Style((226, 242, 252), (44, 120, 180), 0.12), "WINDOWS", 4),
    "glass": Layer("", Style(stroke=(44, 120, 180), width=0.12), "WINDOWS", 4),
    "places": Layer("named place", Style((150, 96, 220), (98, 48, 168), 0.15), "PLACES", 6),
}
"""From the bottom up. Rooms are not among them, since each format styles and labels them itself."""


def linework(graph: Graph, level: dict[str, list[Node]]) -> Linework:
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
        return polygons(merged.difference(holes))

    def leaves(doors: list[Node]) -> list[shapely.Geometry]:
        return [gaps[door.uid] for door in doors]

    lowest_first = sorted(level["Object"], key=lambda thing: thing["z"] + thing["size_z"] / 2)
    closed = [footprint(room) for room in level["Room"] if room.props.get("no_go")]
    return {
        "no-go": closed,
        "hatching": [_hatching(outline) for outline in closed if not outline.is_empty],
        "stairs": [footprint(stair) for stair in level["Stair"]],
        "treads": [line for stair in level["Stair"] for line in _stair_symbol(stair)],
        "objects": [object_outline(thing) for thing in lowest_first],
        "openings": leaves([door for door in level["Door"] if shapes.is_bare_opening(door)]),
        "doors": leaves([door for door in level["Door"] if not shapes.is_bare_opening(door)]),
        "assumed walls": solid(False),
        "walls": solid(True),
        "windows": leaves(level["Window"]),
        "glass": [_midline(graph, window) for window in level["Window"]],
        "locks": [_lock(graph, door) for door in level["Door"] if door.props.get("state") == "locked"],
        "places": [_arrow(place) for place in level["Place"]],
    }


def _hatching(outline: shapely.Geometry) -> shapely.Geometry:
    """Lines at 45 degrees to the room's own sides."""
    corner, next_corner = shapely.get_coordinates(shapely.oriented_envelope(outline))[:2]
    yaw = math.atan2(*(next_corner - corner)[::-1]) % (math.pi / 2) + math.pi / 4
    along, across = np.array([math.cos(yaw), math.sin(yaw)]), np.array([-math.sin(yaw), math.cos(yaw)])
    reach = math.dist(outline.bounds[:2], outline.bounds[2:])
    middles = corner + np.arange(-reach, reach, HATCH_SPACING)[:, None] * across
    return shapely.multilinestrings(np.stack([middles - reach * along, middles + reach * along], axis=1)) & outline


def _lock(graph: Graph, door: Node) -> shapely.Geometry:
    """A bar across the doorway with a knob on it, which shows even in a thin wall."""
    knob = shapely.Point(shapes.opening_placement(graph, door).centre).buffer(0.18, quad_segs=4)
    return shapes.opening_outline(graph, door) | knob


def _arrow(place: Node) -> shapely.Polygon:
    yaw = place.props.get("yaw", 0.0)
    axes = np.array([[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]])
    corners = np.array([(1, 0), (-0.7, 0.7), (-0.3, 0), (-0.7, -0.7)]) * PLACE_SIZE
    return shapely.Polygon(place.position[:2] + corners @ axes)


def _gap(wall: JoinedWall, opening: Node) -> shapely.Polygon:
    x, y = wall.start + wall.along * wall.distance_to(opening)
    return rectangle((x, y), math.atan2(wall.along[1], wall.along[0]), opening["width"], 2 * wall.half_thickness)


def _midline(graph: Graph, window: Node) -> LineString:
    centre, yaw, _ = shapes.opening_placement(graph, window)
    reach = np.array([math.cos(yaw), math.sin(yaw)]) * window["width"] / 2
    return LineString([centre - reach, centre + reach])


def _stair_symbol(stair: Node) -> Iterator[shapely.Geometry]:
    """Treads across the walking line, and an arrow that points up the stair. A lift is crossed out, as is usual."""
    outline = footprint(stair)
    path = shapely.force_2d(shapely.from_wkt(stair["path"]))
    if stair["type"] == "elevator" and outline.area:
        corners = shapely.get_coordinates(shapely.oriented_envelope(outline))
        yield from (LineString(corners[[0, 2]]), LineString(corners[[1, 3]]))
        return
    if path.length < 2 * shapes.TREAD:
        return
    marks = shapes.steps(stair)[:, :2]
    for here, step in zip(marks, np.diff(marks, axis=0), strict=False):
        across = np.array([-step[1], step[0]]) / max(float(np.hypot(*step)), GRID) * stair["width"] / 2
        yield LineString([here - across, here + across]).intersection(outline)
    tail, head = shapely.get_coordinates(path.interpolate([path.length - shapes.TREAD, path.length]))
    barb = (head - tail)[::-1] * [-0.4, 0.4]
    yield from (path, LineString([tail + barb, head, tail - barb]))
