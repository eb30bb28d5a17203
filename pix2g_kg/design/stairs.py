"""Stairs, with a walking line through the middles of their treads."""

from __future__ import annotations

import numpy as np
import shapely
from shapely import LineString, Point

from pix2g_kg.design.model_file import Body, Entity, own_properties
from pix2g_kg.design.sketch import Level, Sketch
from pix2g_kg.design.walls import OUTSIDE, long_side
from pix2g_kg.exporters.shapes import TREAD
from pix2g_kg.mapping.links import STAIR_REACH, nearest_room
from pix2g_kg.mapping.shapes import wkt
from pix2g_kg.schema.shapes import polygons

SMALLEST_TREAD = 0.05
"""Square metres. Smaller level faces are nosings and the tops of stringers."""
CLEAR_OF_STAIR = 1.5 * TREAD
"""Metres from the middle of the first or last tread to the floor where one stands."""


def stair_elements(sketch: Sketch) -> list[Entity]:
    loose_flights = [flight for flight in sketch.file.all("IfcStairFlight") if not flight.Decomposes]
    return (
        sketch.file.all("IfcStair") + loose_flights + [e for e in sketch.file.all("IfcTransportElement") if is_lift(e)]
    )


def is_lift(element: Entity) -> bool:
    return "ELEVATOR" in (getattr(element, "PredefinedType", None), getattr(element, "OperationType", None))


def add_stairs(sketch: Sketch) -> None:
    for element in stair_elements(sketch):
        body = sketch.file.body(element)
        parts = (
            polygons(body.shadow().buffer(TREAD, join_style="mitre").buffer(-TREAD, join_style="mitre")) if body else []
        )
        if not body or not parts or not (levels := sketch.levels_around(parts[0], OUTSIDE)):
            continue
        lower, upper = (min(levels, key=lambda level: abs(level.elevation - z)) for z in (body.bottom, body.top - 0.1))
        if lower is upper and not sketch.is_ours:
            continue
        path, width = _walking_line(body, parts[0], lower, upper)
        x, y, z = path[0]
        line = shapely.to_wkt(LineString(path).simplify(0.02), rounding_precision=3)
        shape = {"footprint": wkt(parts[0]), "path": line, "rise": path[-1, 2] - z}
        width = own_properties(element).get("Width") or width
        kind = "elevator" if is_lift(element) else "stair"
        stair = sketch.add("Stair", element, lower.uid, None, type=kind, x=x, y=y, z=z, width=width, **shape)
        stops = (lower, path[0]), (upper, path[-1])
        ends = [nearest_room(sketch.index, level.number, Point(end[:2]), STAIR_REACH) for level, end in stops]
        sketch.draft.link(stair.uid, "CONNECTS", sketch.rooms_of(element, filter(None, ends)))


def _walking_line(body: Body, outline: shapely.Polygon, lower: Level, upper: Level) -> tuple[np.ndarray, float]:
    corners = body.triangles
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    level = corners[normals[:, 2] > 0.999 * np.linalg.norm(normals, axis=1)]
    heights = level[:, 0, 2].round(2)
    treads = [Body(level[heights == z], 0.0) for z in np.unique(heights) if z <= upper.elevation + 0.1]
    shadows = [(tread, shadow) for tread in treads if (shadow := tread.shadow()).area > SMALLEST_TREAD]
    if len(shadows) < 3:
        width = float(body.box(long_side(outline))[1][1])
        return np.array([(*outline.centroid.coords[0], floor.elevation) for floor in (lower, upper)]), width
    middles = np.array([(*shadow.centroid.coords[0], tread.top) for tread, shadow in shadows])
    width = float(np.median([tread.box(long_side(shadow))[1][0] for tread, shadow in shadows]))
    ends = []
    for end, inner, floor in ((middles[0], middles[1], lower), (middles[-1], middles[-2], upper)):
        away = (end - inner)[:2] / max(float(np.hypot(*(end - inner)[:2])), 0.01)
        ends.append((*(end[:2] + away * CLEAR_OF_STAIR), floor.elevation))
    return np.vstack([ends[0], middles, ends[1]]), width
