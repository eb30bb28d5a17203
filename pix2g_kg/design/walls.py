"""A design's walls as straight pieces, one for each storey that they stand on."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import shapely
from shapely import LineString, Polygon

from pix2g_kg.design.model_file import Body, Entity
from pix2g_kg.design.sketch import Level, Sketch
from pix2g_kg.design.spaces import STEP, WALLS, is_external
from pix2g_kg.mapping.links import FINISH, rooms_beside
from pix2g_kg.mapping.shapes import wkt
from pix2g_kg.schema.shapes import polygons, threshold
from pix2g_kg.structure.walls.finding import THICKEST, find_walls

OUTSIDE = 5.0
"""Metres from a building beyond which a wall belongs to the garden."""


def add_walls(sketch: Sketch) -> None:
    for element in sketch.file.all(*WALLS):
        if body := sketch.file.body(element):
            for axis, thickness in _pieces(element, body):
                for level in sketch.levels_around(axis, OUTSIDE):
                    if body.top > level.elevation + STEP and body.bottom < min(
                        level.ceiling - STEP, level.elevation + 1
                    ):
                        _add(sketch, element, body, level, axis, thickness)


def long_side(outline: shapely.Geometry) -> float:
    """The direction of the longer side of the smallest rectangle around it."""
    corner = shapely.get_coordinates(outline)[0]
    sides = np.diff(
        shapely.get_coordinates(shapely.transform(outline, lambda xy: xy - corner).oriented_envelope), axis=0
    )
    return math.atan2(*max(sides, key=lambda side: side @ side)[::-1]) if len(sides) else 0.0


def _pieces(element: Entity, body: Body) -> Iterator[tuple[LineString, float]]:
    shadow = body.shadow().buffer(FINISH / 2, join_style="mitre").buffer(-FINISH / 2, join_style="mitre")
    drawn = element.Representation.Representations if element.Representation else ()
    has_axis = any(shape.RepresentationIdentifier == "Axis" for shape in drawn)
    if shadow.is_empty:
        return
    for yaw in [body.yaw] * has_axis + [long_side(shadow)]:
        centre, (length, thickness, _) = body.box(yaw)
        middle = shapely.get_coordinates(threshold(tuple(centre), yaw, length).intersection(shadow))
        # Slanted ends leave the area what the middle line and the thickness make it. A bend does not.
        if len(middle) and shadow.area > 0.9 * thickness * math.dist(middle[0], middle[-1]) > 0.25 * thickness * length:
            if thickness > 0.005:
                yield LineString(middle[[0, -1]]), thickness
            return
    around = polygons(Polygon(shadow.envelope.buffer(2 * THICKEST).exterior).difference(shadow.simplify(0.01)))
    for wall in find_walls(around, []):
        if wall.thickness_measured and shadow.intersects(LineString([wall.start, wall.end]).centroid):
            yield LineString([wall.start, wall.end]), wall.thickness


def _add(sketch: Sketch, element: Entity, body: Body, level: Level, axis: LineString, thickness: float) -> None:
    sides = rooms_beside(sketch.index, level.number, axis, thickness)
    external = is_external(element)
    kind = "exterior" if (not all(sides) if external is None else external) else "interior"
    top = body.top if level is sketch.levels[-1] or sketch.is_ours else min(body.top, level.ceiling)
    place = {"x": axis.centroid.x, "y": axis.centroid.y, "z": level.elevation, "axis": wkt(axis)}
    sizes = {"height": top - level.elevation, "thickness": thickness, "thickness_measured": True}
    wall = sketch.add("Wall", element, level.uid, level, type=kind, **place, **sizes)
    sketch.draft.link(wall.uid, "BOUNDS", sketch.rooms_of(element, sides[0] + sides[1]))
