"""What lies in a design's rooms: furniture and equipment, and the named places in an export of pix2g."""

from __future__ import annotations

import shapely
from ifcopenshell.util.element import get_predefined_type, get_type

from pix2g_kg.design.builder import GraphBuilder
from pix2g_kg.design.model_file import Entity, ModelFile
from pix2g_kg.design.names import object_type_in
from pix2g_kg.design.stairs import is_lift
from pix2g_kg.mapping.links import nearest_room
from pix2g_kg.schema.model import UNKNOWN
from pix2g_kg.schema.transforms import yaw_of

IN_WALL = 0.3
"""Metres outside a room at which an object, such as a built-in cupboard, is still that room's."""
_CLASSES = "IfcFurnishingElement", "IfcFlowTerminal", "IfcBuildingElementProxy", "IfcTransportElement"


def object_types(file: ModelFile) -> dict[Entity, str]:
    """The elements that become objects: all furniture, and whatever else a camera would name. Sockets are left out."""
    types = {}
    for element in file.all(*_CLASSES):
        type_name = getattr(get_type(element), "Name", None)
        kind = object_type_in(get_predefined_type(element), element.Name, element.ObjectType, type_name)
        is_wanted = kind != UNKNOWN or element.is_a("IfcFurnishingElement") or file.is_own_export
        if is_wanted and not is_lift(element):
            types[element] = kind
    return types


def add_objects(builder: GraphBuilder, site: str, types: dict[Entity, str]) -> None:
    for element, kind in types.items():
        if body := builder.file.body(element):
            (x, y, z), (length, width, height) = body.box(body.yaw)
            parent = _parent(builder, element, shapely.Point(x, y), z) or site
            box = {"x": x, "y": y, "z": z, "yaw": body.yaw, "size_x": length, "size_y": width, "size_z": height}
            confidence = 0.0 if kind == UNKNOWN else 1.0
            builder.add("Object", element, parent, None, type=kind, confidence=confidence, sightings=0, **box)


def add_places(builder: GraphBuilder, site: str) -> None:
    file = builder.file
    if not file.is_own_export:
        return
    for annotation in filter(file.own_properties, file.all("IfcAnnotation")):
        pose = file.pose(annotation)
        x, y, z = pose[:3, 3]
        parent = builder.room_containing(annotation) or site
        builder.add("Place", annotation, parent, None, x=x, y=y, z=z, yaw=yaw_of(pose))


def _parent(builder: GraphBuilder, element: Entity, spot: shapely.Point, z: float) -> str | None:
    """The room or else the storey of an object. Where it stands outranks what another program's file states."""
    stated = builder.room_containing(element)
    if stated and builder.file.is_own_export:
        return stated
    below = [level for level in builder.levels_around(spot) if level.elevation <= z]
    if not below:
        return stated
    return nearest_room(builder.index, below[-1].number, spot, IN_WALL) or stated or below[-1].uid
