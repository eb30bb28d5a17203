"""Buildings, storeys and their rooms. A room is on the storey where it stands, wherever the file has filed it."""

from __future__ import annotations

from collections import Counter, defaultdict
from itertools import count
from statistics import median
from typing import NamedTuple

import shapely
from ifcopenshell.util.element import get_aggregate, get_container
from shapely import Polygon

from pix2g_kg.design.model_file import Entity, ModelFile
from pix2g_kg.design.sketch import Level, Sketch
from pix2g_kg.design.spaces import LOWEST_ROOM, SAME_FLOOR, STEP, Space
from pix2g_kg.design.words import room_type
from pix2g_kg.mapping.shapes import wkt
from pix2g_kg.schema.model import UNKNOWN
from pix2g_kg.structure.walls.buildings import group_buildings


class _Storey(NamedTuple):
    element: Entity | None
    elevation: float
    spaces: list[Space]


def add_buildings(sketch: Sketch, site: str, spaces: list[Space]) -> None:
    by_building: dict[Entity | None, list[Space]] = defaultdict(list)
    usual = next(filter(None, (_above(space.filed_with, "IfcBuilding") for space in spaces)), None)
    for space in spaces:
        by_building[_above(space.filed_with, "IfcBuilding") or usual].append(space)
    names = Counter(_name(space.element) for space in spaces)
    for element, own in by_building.items():
        wings = shapely.union_all([outline for outline, _ in group_buildings([space.outline for space in own])])
        outline = wings if isinstance(wings, Polygon) else wings.convex_hull
        storeys = _storeys(sketch.file, element, own)
        middle = {"x": outline.centroid.x, "y": outline.centroid.y}
        building = sketch.add("Building", element, site, None, footprint=wkt(outline), z=storeys[0].elevation, **middle)
        sketch.index.add(building, -1)
        for number, (storey, above) in enumerate(zip(storeys, [*storeys[1:], None], strict=True)):
            z = storey.elevation
            top = above.elevation if above else median(space.top for space in storey.spaces)
            sizes = {"level": number, "elevation": z, "height": top - z, "z": z}
            node = sketch.add("Storey", storey.element, building.uid, None, **sizes, **middle)
            sketch.levels.append(level := Level(len(sketch.levels), node.uid, z, top))
            for space in storey.spaces:
                _add_room(sketch, level, space, names)


def _storeys(file: ModelFile, building: Entity | None, spaces: list[Space]) -> list[_Storey]:
    """From the lowest up. Stated storeys within a step of each other are one, and rooms far from any make a new one."""
    in_building = [each for each in file.all("IfcBuildingStorey") if _above(each, "IfcBuilding") in (building, None)]
    stated = {storey: file.elevation(storey) for storey in in_building}
    placed = [(space, _stated_storey(space, stated)) for space in spaces]
    storeys: list[_Storey] = []
    for space, element in sorted(placed, key=lambda pair: pair[1] is None):
        z, reach = (stated[element], STEP) if element else (space.bottom, LOWEST_ROOM)
        nearest = min(storeys, key=lambda storey: abs(storey.elevation - z), default=None)
        if nearest and abs(nearest.elevation - z) < reach:
            nearest.spaces.append(space)
            continue
        element = element or _above(space.filed_with, "IfcBuildingStorey")
        is_free = all(element != storey.element for storey in storeys)
        storeys.append(_Storey(element if is_free else None, z, [space]))
    return sorted(map(_on_its_floor, storeys), key=lambda storey: storey.elevation)


def _stated_storey(space: Space, stated: dict[Entity, float]) -> Entity | None:
    """The one that it is filed under if that is at its height, and else the nearest that is."""
    gaps = {storey: abs(z - space.bottom) for storey, z in stated.items() if abs(z - space.bottom) < SAME_FLOOR}
    filed = _above(space.filed_with, "IfcBuildingStorey")
    return filed if filed in gaps else min(gaps, key=gaps.__getitem__, default=None)


def _on_its_floor(storey: _Storey) -> _Storey:
    floor = median(space.bottom for space in storey.spaces)
    return storey if abs(floor - storey.elevation) < STEP else storey._replace(elevation=floor)


def _name(space: Entity | None) -> str:
    return " ".join((space.LongName or space.Name or "").split()) if space else ""


def _add_room(sketch: Sketch, level: Level, space: Space, names: Counter[str]) -> None:
    element, outline = space.element, space.outline
    name, number = _name(element), (element.Name or "").strip() if element else ""
    kind = room_type(name, element.ObjectType, element.Description) if element else UNKNOWN
    if element and sketch.is_ours:
        name = element.LongName or name
    elif names[name] > 1 and number != name:
        name = f"{name} {number}".strip()
    name = name or next(free for n in count(1) if (free := f"Room {n}") not in names)
    names.setdefault(name, 1)
    radius = shapely.maximum_inscribed_circle(outline, 0.02)
    roomy = outline.contains(outline.centroid) and outline.boundary.distance(outline.centroid) > 0.8 * radius.length
    x, y = outline.centroid.coords[0] if roomy else radius.coords[0]
    sizes = {"area": outline.area, "floor_z": space.bottom, "height": space.top - space.bottom}
    sizes["height_measured"] = space.height_measured
    state = {"explored": 0.0, "confidence": float(kind != UNKNOWN), "no_go": False}
    identity = {"name": name, "number": number or None, "type": kind}
    place = {"x": x, "y": y, "z": space.bottom, "footprint": wkt(outline)}
    room = sketch.add("Room", element, level.uid, level, **identity, **place, **sizes, **state)
    if element:
        sketch.rooms.setdefault(element.id(), room.uid)


def _above(element: Entity | None, kind: str) -> Entity | None:
    seen = set()
    while element is not None and not element.is_a(kind) and element.id() not in seen:
        seen.add(element.id())
        element = get_aggregate(element) or get_container(element)
    return element if element is not None and element.is_a(kind) else None
