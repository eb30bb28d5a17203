"""Stairs and lifts. A stair's walking line runs through the middles of its treads."""

from __future__ import annotations

import numpy as np
import shapely
from shapely import LineString, Point

from pix2g_kg.design.bodies import Body, closed, long_side
from pix2g_kg.design.builder import GraphBuilder, Level
from pix2g_kg.design.model_file import Entity, ModelFile
from pix2g_kg.exporters.shapes import TREAD
from pix2g_kg.mapping.links import STAIR_REACH, nearest_room
from pix2g_kg.mapping.shapes import wkt
from pix2g_kg.schema.shapes import polygons

SMALLEST_TREAD = 0.05
"""Square metres. Smaller level faces are nosings and the tops of stringers."""
FEWEST_TREADS = 3
"""With fewer, as in a lift, the walking line goes straight up."""
LEVEL_FACE = 0.999
"""Cosine of the slope up to which a face is level."""
ABOVE_FLOOR = 0.1
"""Metres by which the head of a stair may stand above the floor that it reaches."""
CLEAR_OF_STAIR = 1.5 * TREAD
"""Metres from the middle of the first or last tread to the floor where one stands."""


def stair_elements(file: ModelFile) -> list[Entity]:
    loose_flights = [flight for flight in file.all("IfcStairFlight") if not flight.Decomposes]
    lifts = [element for element in file.all("IfcTransportElement") if is_lift(element)]
    return file.all("IfcStair") + loose_flights + lifts


def is_lift(element: Entity) -> bool:
    return "ELEVATOR" in (getattr(element, "PredefinedType", None), getattr(element, "OperationType", None))


def add_stairs(builder: GraphBuilder) -> None:
    for element in stair_elements(builder.file):
        if body := builder.file.body(element):
            _add_stair(builder, element, body)


def _add_stair(builder: GraphBuilder, element: Entity, body: Body) -> None:
    parts = polygons(closed(body.footprint, 2 * TREAD))
    levels = builder.levels_around(parts[0]) if parts else []
    if not levels:
        return
    lower, upper = _nearest(levels, body.bottom), _nearest(levels, body.top - ABOVE_FLOOR)
    if lower is upper and not builder.file.is_own_export:
        return
    path, width = _walking_line(body, parts[0], lower, upper)
    foot, head = path[0], path[-1]
    props = {
        "type": "elevator" if is_lift(element) else "stair",
        "x": foot[0],
        "y": foot[1],
        "z": foot[2],
        "width": builder.file.own_properties(element).get("Width") or width,
        "footprint": wkt(parts[0]),
        "path": shapely.to_wkt(LineString(path).simplify(0.02), rounding_precision=3),
        "rise": head[2] - foot[2],
    }
    stair = builder.add("Stair", element, lower.uid, None, **props)
    below = nearest_room(builder.index, lower.number, Point(foot[:2]), STAIR_REACH)
    above = nearest_room(builder.index, upper.number, Point(head[:2]), STAIR_REACH)
    builder.draft.link(stair.uid, "CONNECTS", builder.rooms_bounded_by(element, filter(None, (below, above))))


def _nearest(levels: list[Level], z: float) -> Level:
    return min(levels, key=lambda level: abs(level.elevation - z))


def _walking_line(body: Body, outline: shapely.Polygon, lower: Level, upper: Level) -> tuple[np.ndarray, float]:
    """(n, 3) points from the lower floor to the upper, and the width of the flight."""
    treads = _treads(body, upper.elevation + ABOVE_FLOOR)
    if len(treads) < FEWEST_TREADS:
        _, (_, width, _) = body.box(long_side(outline))
        x, y = outline.centroid.coords[0]
        return np.array([(x, y, lower.elevation), (x, y, upper.elevation)]), float(width)
    middles = np.array([(*tread.footprint.centroid.coords[0], tread.top) for tread in treads])
    foot = *_clear_of(middles[0, :2], middles[1, :2]), lower.elevation
    head = *_clear_of(middles[-1, :2], middles[-2, :2]), upper.elevation
    sizes = [tread.box(long_side(tread.footprint))[1] for tread in treads]
    return np.vstack([foot, middles, head]), float(np.median([length for length, _, _ in sizes]))


def _treads(body: Body, highest: float) -> list[Body]:
    """The level faces that point up, one body for each height, lowest first."""
    corners = body.triangles
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    level_faces = corners[normals[:, 2] > LEVEL_FACE * np.linalg.norm(normals, axis=1)]
    heights = level_faces[:, 0, 2].round(2)
    treads = [Body(level_faces[heights == z]) for z in np.unique(heights) if z <= highest]
    return [tread for tread in treads if tread.footprint.area > SMALLEST_TREAD]


def _clear_of(last_tread: np.ndarray, tread_before: np.ndarray) -> np.ndarray:
    """Where one stands after walking on from the last tread."""
    step = last_tread - tread_before
    return last_tread + step / max(float(np.hypot(*step)), 0.01) * CLEAR_OF_STAIR
