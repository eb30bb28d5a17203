"""A design's walls as straight pieces, one for each storey that they stand on."""

from __future__ import annotations

import math

import shapely
from shapely import LineString, Polygon

from pix2g_kg.design.bodies import Body, closed, long_side
from pix2g_kg.design.builder import GraphBuilder, Level
from pix2g_kg.design.model_file import Entity, representations
from pix2g_kg.design.spaces import SAME_FLOOR, STEP, WALLS, is_external
from pix2g_kg.mapping.links import FINISH, rooms_beside
from pix2g_kg.mapping.shapes import wkt
from pix2g_kg.schema.shapes import polygons, threshold
from pix2g_kg.structure.walls.finding import THICKEST, find_walls

THINNEST = 0.005
"""Metres. Anything thinner is a coat of paint."""
STRAIGHT = 0.9
"""Share of its centre line times its thickness that a straight wall covers, even with slanted ends."""
SHORTEST_AXIS = 0.25 / STRAIGHT
"""Share of the length of its box for which the centre line must run inside a straight wall."""


def add_walls(builder: GraphBuilder) -> None:
    for element in builder.file.all(*WALLS):
        if body := builder.file.body(element):
            for axis, thickness in _straight_pieces(element, body):
                for level in builder.levels_around(axis):
                    if _stands_on(body, level):
                        _add_wall(builder, element, body, level, axis, thickness)


def _stands_on(body: Body, level: Level) -> bool:
    highest_foot = min(level.ceiling - STEP, level.elevation + SAME_FLOOR)
    return body.bottom < highest_foot and body.top > level.elevation + STEP


def _straight_pieces(element: Entity, body: Body) -> list[tuple[LineString, float]]:
    """The axis and the thickness of each. Most walls are one piece; a bent or curved one is several."""
    footprint = closed(body.footprint, FINISH)
    if footprint.is_empty:
        return []
    has_axis = any(shape.RepresentationIdentifier == "Axis" for shape in representations(element))
    for yaw in [body.yaw, long_side(footprint)] if has_axis else [long_side(footprint)]:
        centre, (box_length, thickness, _) = body.box(yaw)
        inside = shapely.get_coordinates(threshold(tuple(centre), yaw, box_length).intersection(footprint))
        length = math.dist(inside[0], inside[-1]) if len(inside) else 0.0
        if length > SHORTEST_AXIS * box_length and footprint.area > STRAIGHT * length * thickness:
            return [(LineString(inside[[0, -1]]), thickness)] if thickness > THINNEST else []
    return _pieces_of_bent_wall(footprint)


def _pieces_of_bent_wall(footprint: shapely.Geometry) -> list[tuple[LineString, float]]:
    """The mapper finds walls between rooms, so it is given the space around this wall as rooms."""
    surroundings = Polygon(footprint.envelope.buffer(2 * THICKEST).exterior).difference(footprint.simplify(0.01))
    pieces = []
    for wall in find_walls(polygons(surroundings), []):
        axis = LineString([wall.start, wall.end])
        if wall.thickness_measured and footprint.intersects(axis.centroid):
            pieces.append((axis, wall.thickness))
    return pieces


def _add_wall(
    builder: GraphBuilder, element: Entity, body: Body, level: Level, axis: LineString, thickness: float
) -> None:
    left, right = rooms_beside(builder.index, level.number, axis, thickness)
    external = is_external(element)
    if external is None:
        external = not (left and right)
    keeps_its_height = level is builder.levels[-1] or builder.file.is_own_export
    top = body.top if keeps_its_height else min(body.top, level.ceiling)
    place = {"x": axis.centroid.x, "y": axis.centroid.y, "z": level.elevation, "axis": wkt(axis)}
    sizes = {"height": top - level.elevation, "thickness": thickness, "thickness_measured": True}
    wall = builder.add("Wall", element, level.uid, level, type="exterior" if external else "interior", **place, **sizes)
    builder.draft.link(wall.uid, "BOUNDS", builder.rooms_bounded_by(element, left + right))
