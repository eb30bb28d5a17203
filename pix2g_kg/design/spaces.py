"""The rooms of a model: the spaces that it draws and, where it draws none, those that its walls enclose."""

from __future__ import annotations

from collections.abc import Iterator
from statistics import median
from typing import Any, NamedTuple

import shapely
from ifcopenshell.util.element import get_pset
from shapely import Point, Polygon, STRtree

from pix2g_kg.design.model_file import Body, Entity, ModelFile, own_properties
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
VOID = 1.0
"""Metres. A lower space is the void above a ceiling or under a floor."""


class Space(NamedTuple):
    element: Entity | None
    outline: Polygon
    bottom: float
    top: float
    filed_with: Entity
    """The element whose storey and building the file would give it: itself, or one of its walls."""
    height_measured: bool = True


def drawn_spaces(file: ModelFile) -> list[Space]:
    spaces = []
    for element in file.all("IfcSpace"):
        body = file.body(element) or file.stand_in(element)
        if not body or getattr(element, "PredefinedType", None) == "GFA":
            continue
        is_flat = body.top - body.bottom < WALL_GAP
        top = body.bottom + USUAL_HEIGHT if is_flat else body.top
        parts = polygons(body.shadow())
        rooms = parts[:1] + [part for part in parts[1:] if part.area > SMALLEST_ROOM and not own_properties(element)]
        spaces += [Space(element, outline, body.bottom, top, element, not is_flat) for outline in rooms]
    return spaces


def rooms_among(spaces: list[Space]) -> list[Space]:
    """Flats, zones and gross areas are drawn as spaces too. They are told by the smaller spaces that fill them."""
    index = STRtree([space.outline for space in spaces])
    kept: set[int] = set()
    for number, space in sorted(enumerate(spaces), key=lambda item: round(item[1].outline.area, 2)):
        smaller = [spaces[other] for other in index.query(space.outline) if other in kept]
        filled = shapely.union_all([each.outline for each in smaller if abs(each.bottom - space.bottom) < SAME_FLOOR])
        if space.top - space.bottom > VOID and filled.intersection(space.outline).area < space.outline.area / 2:
            kept.add(number)
    return [spaces[number] for number in sorted(kept)]


def enclosed_spaces(file: ModelFile, drawn: list[Space]) -> list[Space]:
    walls = [(wall, body) for wall in file.all(*ENCLOSING) if (body := file.body(wall))]
    doors = [body for door in file.all("IfcDoor") if (body := file.body(door))]
    floors = _floors(file, doors)
    found: list[Space] = []
    for z in floors:
        standing = [(wall, body) for wall, body in walls if body.bottom < z + STEP < body.top]
        tall = {wall: body for wall, body in standing if body.top > z + LOWEST_ROOM}
        if not tall:
            continue
        above = [other for other in floors if other > z + LOWEST_ROOM]
        top = min([median(body.top for body in tall.values()), *above])
        beside = [space.outline for space in drawn + found if abs(space.bottom - z) < LOWEST_ROOM]
        rising = [space.outline for space in drawn + found if space.bottom < z < space.top - LOWEST_ROOM]
        thresholds = shapely.GeometryCollection([door.hull() for door in doors if abs(door.bottom - z) < SAME_FLOOR])
        enclosures = list(_enclosures(list(tall.items()), beside + rising))
        if not enclosures and not beside:  # An attic has low walls under its eaves, between two gables.
            attics = _enclosures(standing, rising)
            enclosures = [(outline, around) for outline, around in attics if len(tall.keys() & around) >= 2]
        for outline, around in enclosures:
            # Where the designer drew rooms, what is left over is a shaft or a courtyard, unless it is plainly a room.
            if not beside or (outline.dwithin(thresholds, STEP) and not all(map(is_external, around))):
                found.append(Space(None, outline, z, top, around[0]))
    return _named(file, found)


def _floors(file: ModelFile, doors: list[Body]) -> list[float]:
    """The height of each storey, and of each floor that only doors show. Those nearest to a door's sill come first."""
    sills = sorted(door.bottom for door in doors)
    floors = [file.elevation(storey) for storey in file.all("IfcBuildingStorey")]
    for sill in sills:
        if all(abs(sill - z) > SAME_FLOOR for z in floors):
            floors.append(sill)
    return sorted(floors, key=lambda z: (min((round(abs(z - sill), 2) for sill in sills), default=0), z))


def is_external(wall: Entity) -> Any:
    """None where the file does not say."""
    return get_pset(wall, "Pset_CurtainWallCommon" if wall.is_a("IfcCurtainWall") else "Pset_WallCommon", "IsExternal")


def _enclosures(walls: list[tuple[Entity, Body]], taken: list[Polygon]) -> Iterator[tuple[Polygon, list[Entity]]]:
    """Each outline that is not taken, with the walls around it."""
    solids = STRtree([body.shadow().buffer(WALL_GAP, join_style="mitre") for _, body in walls])
    solid, margin = shapely.union_all(solids.geometries), NARROWEST_ROOM / 2
    rooms = STRtree(shapely.buffer(taken, margin, join_style="mitre"))
    for ring in (Polygon(ring) for part in polygons(solid) for ring in part.interiors):
        # Outlines are shrunk before the taken ones are cut out, so that no strip is left along their edges.
        shrunk = ring.difference(solid).buffer(WALL_GAP - margin, join_style="mitre")
        free = shrunk.difference(shapely.union_all(rooms.geometries[rooms.query(shrunk)]))
        around = [walls[number][0] for number in sorted(solids.query(ring, "dwithin", WALL_GAP))]
        outlines = polygons(free.buffer(margin, join_style="mitre"))
        yield from ((outline, around) for outline in outlines if outline.area > SMALLEST_ROOM)


def _named(file: ModelFile, enclosed: list[Space]) -> list[Space]:
    """A space with no shape names the one enclosure that touches all its walls or, lacking those, its origin."""
    claims: dict[int, list[Entity]] = {}
    for element in file.all("IfcSpace"):
        if element.Representation:
            continue
        x, y, z = file.pose(element)[:3, 3]
        bounds = (tie.RelatedBuildingElement for tie in element.BoundedBy)
        walls = [body for each in bounds if each and each.is_a("IfcWall") and (body := file.body(each))]
        marks = [wall.hull() for wall in walls] or [Point(x, y)]
        fitting = [
            number
            for number, space in enumerate(enclosed)
            if abs(space.bottom - z) < SAME_FLOOR and shapely.dwithin(space.outline, marks, WALL_GAP).all()
        ]
        if len(fitting) == 1:
            claims.setdefault(fitting[0], []).append(element)
    names = {number: elements[0] for number, elements in claims.items() if len(elements) == 1}
    return [space._replace(element=names.get(number)) for number, space in enumerate(enclosed)]
