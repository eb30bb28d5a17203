"""The rooms of a model: the spaces that it draws and, where it draws none, those that its walls enclose."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from statistics import median
from typing import Any, NamedTuple

import shapely
from ifcopenshell.util.element import get_pset
from shapely import Point, Polygon, STRtree

from pix2g_kg.design.bodies import Body
from pix2g_kg.design.model_file import Entity, ModelFile
from pix2g_kg.schema.shapes import polygons
from pix2g_kg.structure.survey import USUAL_HEIGHT

WALLS = ("IfcWall", "IfcCurtainWall")
ENCLOSING = (*WALLS, "IfcColumn")
STEP = 0.4
"""Metres up or down that leave one on the same floor."""
SAME_FLOOR = 1.0
"""Metres by which a storey's stated level may differ from the floor of a room on it."""
WALL_GAP = 0.05
"""Metres. Walls that miss each other by less still enclose a room."""
SMALLEST_ROOM = 1.0
"""Square metres; less is a duct."""
NARROWEST_ROOM = 0.6
"""Metres. A narrower strip beside a drawn space is only slack in the drawing."""
LOWEST_ROOM = 1.8
"""Metres of wall height; lower walls are foundations and parapets."""
FLAT = 0.05
"""Metres. A lower space is only an outline, and is given the usual height."""
VOID = 1.0
"""Metres. A lower space is the void above a ceiling or under a floor."""


class Space(NamedTuple):
    element: Entity | None
    """None where only walls show the room."""
    outline: Polygon
    bottom: float
    top: float
    anchor: Entity
    """The element that says which storey and building the file puts it in: the space itself, or one of its walls."""
    height_measured: bool = True


def drawn_spaces(file: ModelFile) -> list[Space]:
    """Each IfcSpace that has a shape. One that falls into several parts gives a space for each."""
    spaces = []
    for element in file.all("IfcSpace"):
        body = file.body(element) or file.body_from_outline(element)
        is_gross_floor_area = getattr(element, "PredefinedType", None) == "GFA"
        if not body or is_gross_floor_area:
            continue
        has_height = body.top - body.bottom >= FLAT
        top = body.top if has_height else body.bottom + USUAL_HEIGHT
        parts = polygons(body.footprint)
        outlines = parts[:1]
        if not file.own_properties(element):
            outlines += [part for part in parts[1:] if part.area > SMALLEST_ROOM]
        spaces += [Space(element, outline, body.bottom, top, element, has_height) for outline in outlines]
    return spaces


def rooms_among(spaces: list[Space]) -> list[Space]:
    """Leaves out voids, and the flats, zones and gross areas that are drawn as spaces over smaller ones."""
    index = STRtree([space.outline for space in spaces])
    kept: set[int] = set()
    for number, space in sorted(enumerate(spaces), key=lambda item: round(item[1].outline.area, 2)):
        smaller = [spaces[other] for other in index.query(space.outline) if other in kept]
        filled = shapely.union_all([each.outline for each in smaller if abs(each.bottom - space.bottom) < SAME_FLOOR])
        if space.top - space.bottom > VOID and filled.intersection(space.outline).area < space.outline.area / 2:
            kept.add(number)
    return [spaces[number] for number in sorted(kept)]


def enclosed_spaces(file: ModelFile, drawn: list[Space]) -> list[Space]:
    """The rooms that walls and columns enclose, and for which no space is drawn."""
    walls = {wall: body for wall in file.all(*ENCLOSING) if (body := file.body(wall))}
    doors = [body for door in file.all("IfcDoor") if (body := file.body(door))]
    floors = _floors(file, doors)
    found: list[Space] = []
    for z in floors:
        found += _enclosed_on_floor(z, floors, walls, doors, drawn + found)
    return _named(file, found)


def _enclosed_on_floor(
    z: float, floors: list[float], walls: dict[Entity, Body], doors: list[Body], known: list[Space]
) -> Iterator[Space]:
    walls = {wall: body for wall, body in walls.items() if body.bottom < z + STEP < body.top}
    tall_walls = {wall: body for wall, body in walls.items() if body.top > z + LOWEST_ROOM}
    if not tall_walls:
        return
    floors_above = [other for other in floors if other > z + LOWEST_ROOM]
    top = min([median(body.top for body in tall_walls.values()), *floors_above])
    on_this_floor = [space.outline for space in known if abs(space.bottom - z) < LOWEST_ROOM]
    rising_through = [space.outline for space in known if space.bottom < z < space.top - LOWEST_ROOM]

    enclosures = list(_enclosures(tall_walls, on_this_floor + rising_through))
    if not enclosures and not on_this_floor:
        # An attic has low walls under its eaves, between two gables.
        attics = _enclosures(walls, rising_through)
        enclosures = [(outline, around) for outline, around in attics if len(tall_walls.keys() & around) >= 2]
    doorways = shapely.GeometryCollection([door.hull for door in doors if abs(door.bottom - z) < SAME_FLOOR])
    for outline, around in enclosures:
        # Where the designer drew rooms, what is left over is a shaft or a courtyard unless a door and an inner wall
        # show it to be a room.
        if not on_this_floor or (outline.dwithin(doorways, STEP) and not all(map(is_external, around))):
            yield Space(None, outline, z, top, around[0])


def _floors(file: ModelFile, doors: list[Body]) -> list[float]:
    """The height of each storey, and of each floor that only doors show. Those nearest to a door's sill come first."""
    sills = sorted(door.bottom for door in doors)
    floors = [file.elevation(storey) for storey in file.all("IfcBuildingStorey")]
    for sill in sills:
        if all(abs(sill - z) > SAME_FLOOR for z in floors):
            floors.append(sill)

    def from_nearest_sill(z: float) -> float:
        return min((round(abs(z - sill), 2) for sill in sills), default=0)

    return sorted(floors, key=lambda z: (from_nearest_sill(z), z))


def is_external(wall: Entity) -> Any:
    """None where the file does not say."""
    return get_pset(wall, "Pset_CurtainWallCommon" if wall.is_a("IfcCurtainWall") else "Pset_WallCommon", "IsExternal")


def _enclosures(walls: dict[Entity, Body], taken: list[Polygon]) -> Iterator[tuple[Polygon, list[Entity]]]:
    """Each outline that the walls enclose and that is not taken, with the walls around it."""
    elements, margin = list(walls), NARROWEST_ROOM / 2
    grown_walls = STRtree([body.footprint.buffer(WALL_GAP, join_style="mitre") for body in walls.values()])
    grown_rooms = STRtree(shapely.buffer(taken, margin, join_style="mitre"))
    solid = shapely.union_all(grown_walls.geometries)
    holes = [Polygon(ring) for part in polygons(solid) for ring in part.interiors]
    for hole in holes:
        # The hole is shrunk before the taken rooms are cut out, so that no strip is left along their edges.
        shrunk = hole.difference(solid).buffer(WALL_GAP - margin, join_style="mitre")
        free = shrunk.difference(shapely.union_all(grown_rooms.geometries[grown_rooms.query(shrunk)]))
        around = [elements[number] for number in sorted(grown_walls.query(hole, "dwithin", WALL_GAP))]
        for outline in polygons(free.buffer(margin, join_style="mitre")):
            if outline.area > SMALLEST_ROOM:
                yield outline, around


def _named(file: ModelFile, enclosed: list[Space]) -> list[Space]:
    """Gives an enclosed room the IfcSpace without a shape that fits it, if that fits no other and has no rival."""
    candidates: dict[int, list[Entity]] = defaultdict(list)
    for element in file.all("IfcSpace"):
        if not element.Representation and len(fitting := _fitting(file, element, enclosed)) == 1:
            candidates[fitting[0]].append(element)
    elements = {number: found[0] for number, found in candidates.items() if len(found) == 1}
    return [space._replace(element=elements.get(number)) for number, space in enumerate(enclosed)]


def _fitting(file: ModelFile, element: Entity, enclosed: list[Space]) -> list[int]:
    """The numbers of the rooms that touch all of a space's bounding walls or, if it lists none, its origin."""
    x, y, z = file.pose(element)[:3, 3]
    bounding = (boundary.RelatedBuildingElement for boundary in element.BoundedBy)
    walls = [body.hull for each in bounding if each and each.is_a("IfcWall") and (body := file.body(each))]
    must_touch = walls or [Point(x, y)]
    return [
        number
        for number, space in enumerate(enclosed)
        if abs(space.bottom - z) < SAME_FLOOR and shapely.dwithin(space.outline, must_touch, WALL_GAP).all()
    ]
