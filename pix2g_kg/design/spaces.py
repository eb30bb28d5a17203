"""Buildings, storeys and rooms. A model without spaces gets the rooms that its walls enclose."""

from __future__ import annotations

from collections import Counter, defaultdict
from statistics import median
from typing import NamedTuple

import shapely
from ifcopenshell.util.element import get_aggregate, get_container, get_parts
from ifcopenshell.util.placement import get_local_placement
from shapely import Polygon

from pix2g_kg.design.model_file import Entity, ModelFile
from pix2g_kg.design.sketch import Level, Sketch
from pix2g_kg.design.words import room_type
from pix2g_kg.exporters.shapes import polygons
from pix2g_kg.mapping.shapes import wkt
from pix2g_kg.schema.model import UNKNOWN
from pix2g_kg.structure.walls.buildings import group_buildings

WALLS = ("IfcWall", "IfcCurtainWall")
SAME_FLOOR = 1.0
"""Metres by which a storey's stated level may differ from its rooms' floors before those are believed instead."""
WALL_GAP = 0.05
"""Metres. Walls that miss each other by less still enclose a room."""
SMALLEST_ROOM = 1.0
"""Square metres that walls must enclose; less is a duct."""
LOWEST_ROOM = 1.8
"""Metres of wall height; lower walls are foundations and parapets."""


class _Space(NamedTuple):
    element: Entity | None
    outline: Polygon
    bottom: float
    top: float


def add_spaces(sketch: Sketch, site: str) -> None:
    file = sketch.file
    by_storey = _drawn_spaces(file) or _enclosed_spaces(file)
    by_building: dict[Entity | None, list[Entity]] = defaultdict(list)
    for storey in by_storey:
        by_building[_above(storey, "IfcBuilding")].append(storey)
    names = Counter(_name(space.element) for spaces in by_storey.values() for space in spaces)
    for element, storeys in by_building.items():
        rooms = [space.outline for storey in storeys for space in by_storey[storey]]
        wings = shapely.union_all([outline for outline, _ in group_buildings(rooms)])
        outline = wings if isinstance(wings, Polygon) else wings.convex_hull
        elevations = {storey: _elevation(file, storey, by_storey[storey]) for storey in storeys}
        storeys.sort(key=elevations.__getitem__)
        middle = {"x": outline.centroid.x, "y": outline.centroid.y}
        building = sketch.add(
            "Building", element, site, None, footprint=wkt(outline), z=elevations[storeys[0]], **middle
        )
        sketch.index.add(building, -1)
        for number, (storey, above) in enumerate(zip(storeys, [*storeys[1:], None], strict=True)):
            z = elevations[storey]
            top = elevations[above] if above else median(space.top for space in by_storey[storey])
            node = sketch.add(
                "Storey", storey, building.uid, None, level=number, elevation=z, height=top - z, z=z, **middle
            )
            sketch.levels.append(level := Level(len(sketch.levels), node.uid, z, top))
            for space in by_storey[storey]:
                _add_room(sketch, level, space, names)


def _name(space: Entity | None) -> str:
    return " ".join((space.LongName or space.Name or "").split()) if space else ""


def _add_room(sketch: Sketch, level: Level, space: _Space, names: Counter[str]) -> None:
    element, outline = space.element, space.outline
    name, number = _name(element), (element.Name or "").strip() if element else ""
    kind = room_type(name, element.ObjectType, element.Description) if element else UNKNOWN
    if element and sketch.is_ours:
        name = element.LongName or name
    elif names[name] > 1 and number != name:
        name = f"{name} {number}".strip()
    radius = shapely.maximum_inscribed_circle(outline, 0.02)
    roomy = outline.contains(outline.centroid) and outline.boundary.distance(outline.centroid) > 0.8 * radius.length
    x, y = outline.centroid.coords[0] if roomy else radius.coords[0]
    sizes = {"area": outline.area, "floor_z": space.bottom, "height": space.top - space.bottom, "height_measured": True}
    state = {"explored": 0.0, "confidence": float(kind != UNKNOWN), "no_go": False}
    identity = {"name": name, "number": number or None, "type": kind}
    place = {"x": x, "y": y, "z": space.bottom, "footprint": wkt(outline)}
    room = sketch.add("Room", element, level.uid, level, **identity, **place, **sizes, **state)
    if element:
        sketch.rooms[element.id()] = room.uid


def _above(element: Entity | None, kind: str) -> Entity | None:
    seen = set()
    while element is not None and not element.is_a(kind) and element.id() not in seen:
        seen.add(element.id())
        element = get_aggregate(element) or get_container(element)
    return element if element is not None and element.is_a(kind) else None


def _stated_elevation(file: ModelFile, storey: Entity) -> float:
    z = get_local_placement(storey.ObjectPlacement)[2, 3] if storey.ObjectPlacement else storey.Elevation or 0.0
    return float(z * file.metres_per_unit + file.map_from_model[2, 3])


def _elevation(file: ModelFile, storey: Entity, spaces: list[_Space]) -> float:
    stated, floor = _stated_elevation(file, storey), median(space.bottom for space in spaces)
    return stated if abs(stated - floor) < SAME_FLOOR else floor


def _storey_of(file: ModelFile, element: Entity, z: float) -> Entity | None:
    return _above(element, "IfcBuildingStorey") or min(
        file.all("IfcBuildingStorey"), key=lambda storey: abs(_stated_elevation(file, storey) - z), default=None
    )


def _drawn_spaces(file: ModelFile) -> dict[Entity, list[_Space]]:
    found = defaultdict(list)
    for space in file.all("IfcSpace"):
        # Gross floor areas and flats are drawn as spaces too, over the rooms.
        covers_others = getattr(space, "PredefinedType", None) == "GFA" or any(
            p.is_a("IfcSpace") for p in get_parts(space)
        )
        body = None if covers_others else file.body(space)
        if body and (parts := polygons(body.shadow())) and (storey := _storey_of(file, space, body.bottom)):
            found[storey].append(_Space(space, parts[0], body.bottom, body.top))
    return found


def _enclosed_spaces(file: ModelFile) -> dict[Entity, list[_Space]]:
    walls = [(body.shadow(), body) for wall in file.all(*WALLS) if (body := file.body(wall))]
    levels = {storey: _stated_elevation(file, storey) for storey in file.all("IfcBuildingStorey")}
    found: dict[Entity, list[_Space]] = {}
    for storey, z in sorted(levels.items(), key=lambda item: item[1]):
        standing = [(shadow, body) for shadow, body in walls if body.bottom < z + 0.3 and body.top > z + LOWEST_ROOM]
        above = min((other for other in levels.values() if other > z + LOWEST_ROOM), default=float("inf"))
        taken = [space.outline for spaces in found.values() for space in spaces if space.top > z + 0.3]
        solid = shapely.union_all([shadow.buffer(WALL_GAP, join_style="mitre") for shadow, _ in standing] + taken)
        holes = [Polygon(ring).difference(solid) for part in polygons(solid) for ring in part.interiors]
        rooms = [polygons(hole)[0].buffer(WALL_GAP, join_style="mitre") for hole in holes if hole.area > SMALLEST_ROOM]
        if rooms:
            top = min(median(body.top for _, body in standing), above)
            found[storey] = [_Space(None, room, z, top) for room in rooms]
    return found
