"""Rooms as spaces, and the boundaries that tie them to walls, doors, windows and stairs."""

from __future__ import annotations

from collections.abc import Iterator

import shapely

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.ifc.doors_and_windows import is_external
from pix2g_kg.exporters.ifc.model import Container, Model, boolean, length
from pix2g_kg.exporters.ifc.solids import profiles
from pix2g_kg.exporters.ifc.step import UNSET, real, text
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.shapes import footprint

WINDOW_REACH = 0.3
"""Metres from a window's wall face within which a room counts as lit by it."""


def add_spaces(model: Model, storey: Node, floor: Container, above: Node | None) -> Iterator[tuple[Node, Container]]:
    rooms = shapes.children(model.graph, storey, "Room")
    outlines = [shapes.shifted(footprint(room), floor.origin) for room in rooms]
    index = shapely.STRtree(outlines)
    for number, (room, outline) in enumerate(zip(rooms, outlines, strict=True)):
        # Spaces may not overlap, so an older room keeps what two claim, and each stops under the next floor.
        for older in sorted(other for other in index.query(outline, "overlaps") if other < number):
            outline = outline.difference(outlines[older])
        height = min(room["height"], above["elevation"] - storey["elevation"]) if above else room["height"]
        parts = profiles(outline)
        placement = model.solids.placement(floor.placement)
        shape = model.solids.shape([model.solids.prism(part, 0, height, "space") for part in parts])
        head = text(room["type"]), placement, shape, text(room["name"]), ".ELEMENT."
        kind = ".SPACE." if model.ifc4 else ".INTERNAL."
        space = model.rooted("IfcSpace", room.uid, shapes.room_number(room), *head, kind, real(storey["elevation"]))
        model.aggregate(floor.uid, floor.entity, space)
        model.describe(room, space, FloorZ=length(room["floor_z"]))
        if model.ifc4:
            model.properties(room.uid, space, "Pset_SpaceCommon", {"IsExternal": boolean(False)})
        net = sum(part.area for part in parts)
        gross = sum(shapely.Polygon(part.exterior).area for part in parts)
        model.quantities(
            room.uid,
            space,
            "Space",
            Height=height,
            GrossPerimeter=sum(part.exterior.length for part in parts),
            GrossFloorArea=gross,
            NetFloorArea=net,
            GrossVolume=gross * height,
            NetVolume=net * height,
        )
        yield room, Container(room.uid, space, placement, floor.origin)


def add_boundaries(model: Model) -> None:
    graph = model.graph
    rooms = shapes.in_order(graph.labelled("Room"))
    for room in rooms:
        for element in shapes.in_order(graph.sources(room.uid, "BOUNDS") + graph.sources(room.uid, "CONNECTS")):
            _add_boundary(model, room, element, is_external(graph, element))
    index = shapely.STRtree([footprint(room) for room in rooms])
    for window in shapes.in_order(graph.labelled("Window")):
        if wall := shapes.host(graph, window):
            for near in sorted(index.query(shapes.opening_outline(graph, window, WINDOW_REACH), "intersects")):
                if (wall.uid, "BOUNDS", rooms[near].uid) in graph.edges:
                    _add_boundary(model, rooms[near], window, wall["type"] == "exterior")


def _add_boundary(model: Model, room: Node, element: Node, external: bool) -> None:
    if room.uid in model.entities and element.uid in model.entities:
        ends = model.entities[room.uid], model.entities[element.uid]
        # IFC2X3 lets an opening element be neither a virtual boundary nor, in truth, a physical one.
        kind = (".VIRTUAL." if model.ifc4 else ".NOTDEFINED.") if shapes.is_bare_opening(element) else ".PHYSICAL."
        side = ".EXTERNAL." if external else ".INTERNAL."
        model.rooted("IfcRelSpaceBoundary", f"{room.uid}/{element.uid}", "1stLevel", *ends, UNSET, kind, side)
