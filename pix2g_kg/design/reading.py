"""A design model as the same graph that a robot would map."""

from __future__ import annotations

import logging
from pathlib import Path

import numpy as np
import shapely
from ifcopenshell.util.element import get_predefined_type, get_type

from pix2g_kg.design.model_file import Entity, ModelFile, own_properties
from pix2g_kg.design.openings import add_openings
from pix2g_kg.design.sketch import Sketch
from pix2g_kg.design.spaces import ENCLOSING, WALLS, drawn_spaces, enclosed_spaces, rooms_among
from pix2g_kg.design.stairs import add_stairs, is_lift, stair_elements
from pix2g_kg.design.storeys import add_buildings
from pix2g_kg.design.walls import OUTSIDE, add_walls
from pix2g_kg.design.words import thing_type
from pix2g_kg.mapping.passages import PARTY_WALL, link_neighbours, set_adjacent, sharing_a_wall
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.model import UNKNOWN
from pix2g_kg.schema.transforms import yaw_of

IN_WALL = 0.3
"""Metres outside a room at which an object, such as a built-in cupboard, is still that room's."""

log = logging.getLogger(__name__)


def read_design(path: Path, site: str) -> Graph:
    """Reads .ifc or .ifczip in any length unit. A georeferenced model comes in its map coordinates."""
    try:
        return _read(Path(path), site)
    except (AttributeError, TypeError, IndexError, RuntimeError) as error:
        # The parser skips what it cannot read, and leaves holes where the schema promises a value.
        raise InputError(f"{path} breaks the IFC schema ({error}). Export the model again.") from error


def _read(path: Path, site: str) -> Graph:
    file = ModelFile(path)
    sketch = Sketch(file, site)
    things = _things(sketch)
    # The opening gives a window's place and size, and is far simpler to mesh.
    fillings = file.all("IfcDoor") + [e for e in file.all("IfcWindow") if not any(map(_fills_alone, e.FillsVoids))]
    file.mesh(
        [
            *file.all("IfcSpace", "IfcOpeningElement", *ENCLOSING),
            *fillings,
            *stair_elements(sketch),
            *(t for t, _ in things),
        ]
    )

    names = [element.Name for element in file.all("IfcSite" if sketch.is_ours else "IfcProject") if element.Name]
    frame = {"map_from_input": np.eye(4).ravel(), "crs": file.crs, "times_made_up": True, "last_delta": 0}
    ground = next(iter(file.all("IfcSite")), None)
    root = sketch.add("Site", ground, None, None, name=[*names, path.stem][0], x=0, y=0, z=0, **frame)
    spaces = drawn_spaces(file)
    if not sketch.is_ours:
        spaces = rooms_among(spaces)
        spaces += enclosed_spaces(file, spaces)
    add_buildings(sketch, root.uid, spaces)
    if not sketch.levels:
        raise InputError(
            f"Found no room in {path}: it has no spaces, and no walls that enclose one. "
            "Export the architectural model, with its rooms as IfcSpace."
        )
    add_walls(sketch)
    add_openings(sketch)
    add_stairs(sketch)
    for element, kind in things:
        _add_thing(sketch, element, kind, root.uid)
    for annotation in file.all("IfcAnnotation") if sketch.is_ours else ():
        _add_place(sketch, annotation, root.uid)
    for room in sketch.graph.labelled("Room"):
        link_neighbours(sketch.draft, room.uid)
        footprint = sketch.index[room.uid]
        near = sketch.index.near("Room", sketch.index.level_of(room.uid), footprint, PARTY_WALL)
        for uid in sorted(sharing_a_wall(footprint, near) - {room.uid}):
            set_adjacent(sketch.draft, room.uid, uid, True)
    if unnamed := sum(space.element is None for space in spaces):
        log.warning("%s draws no space for %d of its rooms, so they follow its walls.", path.name, unnamed)
    _say_what_is_left_out(sketch, path, [element for element, _ in things])
    return sketch.graph


def _say_what_is_left_out(sketch: Sketch, path: Path, things: list[Entity]) -> None:
    file, kept = sketch.file, {node.props.get("design_id") for node in sketch.graph.nodes.values()}
    for what, elements in (
        ("spaces that lie over other rooms, are voids or have no shape", file.all("IfcSpace")),
        ("walls that stand on no storey with rooms, or have no shape", file.all(*WALLS)),
        ("doors that stand on no floor, or have no shape", file.all("IfcDoor")),
        ("windows that are in no wall, or have no shape", file.all("IfcWindow")),
        ("stairs and lifts that join no two storeys", stair_elements(sketch)),
        ("ramps, which routes do not take", file.all("IfcRamp")),
        ("furnishings that have no shape", things),
    ):
        if lost := [element for element in elements if element.GlobalId not in kept]:
            names = ", ".join(f"{getattr(e, 'LongName', None) or e.Name or ''!r:.60} {e.GlobalId}" for e in lost[:3])
            log.warning("Left out of %s: %s (%d): %s%s", path.name, what, len(lost), names, ", ..." * (len(lost) > 3))


def _fills_alone(tie: Entity) -> bool:
    return len(tie.RelatingOpeningElement.HasFillings) == 1 and bool(tie.RelatingOpeningElement.Representation)


def _things(sketch: Sketch) -> list[tuple[Entity, str]]:
    """All furniture, and of terminals and proxies those that a camera would name: not sockets, say."""
    things = []
    for element in sketch.file.all(
        "IfcFurnishingElement", "IfcFlowTerminal", "IfcBuildingElementProxy", "IfcTransportElement"
    ):
        family = get_type(element)
        kind = thing_type(get_predefined_type(element), element.Name, element.ObjectType, getattr(family, "Name", None))
        if not is_lift(element) and (kind != UNKNOWN or element.is_a("IfcFurnishingElement") or sketch.is_ours):
            things.append((element, kind))
    return things


def _add_place(sketch: Sketch, annotation: Entity, site: str) -> None:
    if own_properties(annotation):
        pose = sketch.file.pose(annotation)
        rooms = [sketch.rooms.get(tie.RelatingStructure.id()) for tie in annotation.ContainedInStructure]
        x, y, z = pose[:3, 3]
        sketch.add("Place", annotation, next(filter(None, rooms), site), None, x=x, y=y, z=z, yaw=yaw_of(pose))


def _add_thing(sketch: Sketch, element: Entity, kind: str, site: str) -> None:
    if not (body := sketch.file.body(element)):
        return
    (x, y, z), size = body.box(body.yaw)
    parent, spot = site, shapely.Point(x, y)
    for level in [level for level in sketch.levels_around(spot, OUTSIDE) if level.elevation <= z][-1:]:
        rooms = sketch.index.near("Room", level.number, spot, IN_WALL)
        parent = min(rooms, key=lambda uid: rooms[uid].distance(spot), default=level.uid)
    is_in_a_room = sketch.graph.nodes[parent].label == "Room"
    for tie in element.ContainedInStructure if sketch.is_ours or not is_in_a_room else ():
        parent = sketch.rooms.get(tie.RelatingStructure.id(), parent)
    box = {"x": x, "y": y, "z": z, "yaw": body.yaw} | dict(zip(("size_x", "size_y", "size_z"), size, strict=True))
    sketch.add("Object", element, parent, None, type=kind, confidence=float(kind != UNKNOWN), sightings=0, **box)
