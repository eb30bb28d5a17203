"""Buildings, storeys and their rooms. A room is on the storey where it stands, whichever the file puts it in."""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import count
from statistics import median
from typing import NamedTuple

import shapely
from ifcopenshell.util.element import get_aggregate, get_container
from shapely import Polygon

from pix2g_kg.design.builder import BUILDINGS_LEVEL, GraphBuilder, Level
from pix2g_kg.design.model_file import Entity, ModelFile
from pix2g_kg.design.names import room_type_in
from pix2g_kg.design.spaces import LOWEST_ROOM, SAME_FLOOR, STEP, Space
from pix2g_kg.mapping.shapes import wkt
from pix2g_kg.schema.model import UNKNOWN
from pix2g_kg.structure.walls.buildings import group_buildings

CENTRAL = 0.8
"""Share of the widest clearance in a room that its centroid must have to be the room's free spot."""


class _Storey(NamedTuple):
    element: Entity | None
    elevation: float
    spaces: list[Space]


def add_buildings(builder: GraphBuilder, site: str, spaces: list[Space]) -> None:
    by_building: dict[Entity | None, list[Space]] = defaultdict(list)
    stated = [_ancestor(space.anchor, "IfcBuilding") for space in spaces]
    first_stated = next(filter(None, stated), None)
    for space, building in zip(spaces, stated, strict=True):
        by_building[building or first_stated].append(space)
    names = Counter(_name(space.element) for space in spaces)
    for element, own_spaces in by_building.items():
        _add_building(builder, site, element, own_spaces, names)


def _add_building(
    builder: GraphBuilder, site: str, element: Entity | None, spaces: list[Space], names: Counter[str]
) -> None:
    wings = shapely.union_all([outline for outline, _ in group_buildings([space.outline for space in spaces])])
    outline = wings if isinstance(wings, Polygon) else wings.convex_hull
    storeys = _storeys(builder.file, element, spaces)
    middle = {"x": outline.centroid.x, "y": outline.centroid.y}
    building = builder.add("Building", element, site, None, footprint=wkt(outline), z=storeys[0].elevation, **middle)
    builder.index.add(building, BUILDINGS_LEVEL)
    for number, (storey, above) in enumerate(zip(storeys, [*storeys[1:], None], strict=True)):
        z = storey.elevation
        ceiling = above.elevation if above else median(space.top for space in storey.spaces)
        sizes = {"level": number, "elevation": z, "height": ceiling - z, "z": z}
        node = builder.add("Storey", storey.element, building.uid, None, **sizes, **middle)
        level = Level(len(builder.levels), node.uid, z, ceiling)
        builder.levels.append(level)
        for space in storey.spaces:
            _add_room(builder, level, space, names)


def _storeys(file: ModelFile, building: Entity | None, spaces: list[Space]) -> list[_Storey]:
    """From the lowest up. Stated storeys within a step of each other are one, and rooms far from any make a new one."""
    stated = {
        storey: file.elevation(storey)
        for storey in file.all("IfcBuildingStorey")
        if _ancestor(storey, "IfcBuilding") in (building, None)
    }
    placed = [(space, _stated_storey(space, stated)) for space in spaces]
    storeys: list[_Storey] = []
    # The spaces on stated storeys go first, so that the others can join those.
    for space, element in sorted(placed, key=lambda pair: pair[1] is None):
        z, reach = (stated[element], STEP) if element else (space.bottom, LOWEST_ROOM)
        nearest = min(storeys, key=lambda storey: abs(storey.elevation - z), default=None)
        if nearest and abs(nearest.elevation - z) < reach:
            nearest.spaces.append(space)
            continue
        element = element or _ancestor(space.anchor, "IfcBuildingStorey")
        is_unused = all(element != storey.element for storey in storeys)
        storeys.append(_Storey(element if is_unused else None, z, [space]))
    return sorted(map(_on_its_floor, storeys), key=lambda storey: storey.elevation)


def _stated_storey(space: Space, stated: dict[Entity, float]) -> Entity | None:
    """The storey that the file puts the space in if that is at its height, and else the nearest that is."""
    gaps = {storey: abs(z - space.bottom) for storey, z in stated.items() if abs(z - space.bottom) < SAME_FLOOR}
    own = _ancestor(space.anchor, "IfcBuildingStorey")
    return own if own in gaps else min(gaps, key=gaps.__getitem__, default=None)


def _on_its_floor(storey: _Storey) -> _Storey:
    """Moves a storey whose stated elevation is more than a step from the floor of its rooms."""
    floor = median(space.bottom for space in storey.spaces)
    return storey if abs(floor - storey.elevation) < STEP else storey._replace(elevation=floor)


def _name(space: Entity | None) -> str:
    return " ".join((space.LongName or space.Name or "").split()) if space else ""


def _add_room(builder: GraphBuilder, level: Level, space: Space, names: Counter[str]) -> None:
    element, outline = space.element, space.outline
    kind = room_type_in(_name(element), element.ObjectType, element.Description) if element else UNKNOWN
    number = (element.Name or "").strip() if element else ""
    x, y = _free_spot(outline)
    props = {
        "name": _unique_name(builder.file, element, number, names),
        "number": number or None,
        "type": kind,
        "x": x,
        "y": y,
        "z": space.bottom,
        "footprint": wkt(outline),
        "area": outline.area,
        "floor_z": space.bottom,
        "height": space.top - space.bottom,
        "height_measured": space.height_measured,
        "explored": 0.0,
        "confidence": 0.0 if kind == UNKNOWN else 1.0,
        "no_go": False,
    }
    room = builder.add("Room", element, level.uid, level, **props)
    if element:
        builder.room_uids.setdefault(element, room.uid)


def _unique_name(file: ModelFile, element: Entity | None, number: str, names: Counter[str]) -> str:
    """`names` counts the names in use, and gains this one. A name that repeats gets the room's number added."""
    name = _name(element)
    if element and file.is_own_export:
        name = element.LongName or name
    elif names[name] > 1 and number != name:
        name = f"{name} {number}".strip()
    if not name:
        name = next(f"Room {n}" for n in count(1) if f"Room {n}" not in names)
    names.setdefault(name, 1)
    return name


def _free_spot(outline: Polygon) -> tuple[float, ...]:
    """The centroid or, in a room so bent that this is near a wall, the point that is farthest from all walls."""
    radius, centroid = shapely.maximum_inscribed_circle(outline, 0.02), outline.centroid
    is_central = outline.contains(centroid) and outline.boundary.distance(centroid) > CENTRAL * radius.length
    return centroid.coords[0] if is_central else radius.coords[0]


def _ancestor(element: Entity | None, kind: str) -> Entity | None:
    """The building or storey that the file puts the element in. A faulty file may go round in a circle."""
    seen = set()
    while element is not None and not element.is_a(kind) and element.id() not in seen:
        seen.add(element.id())
        element = get_aggregate(element) or get_container(element)
    return element if element is not None and element.is_a(kind) else None
