"""Reads a design model into the same kind of graph that a robot would map."""

from __future__ import annotations

import logging
from pathlib import Path

import numpy as np

from pix2g_kg.design.builder import GraphBuilder
from pix2g_kg.design.contents import add_objects, add_places, object_types
from pix2g_kg.design.model_file import Entity, ModelFile
from pix2g_kg.design.open_plan import join_open_spaces
from pix2g_kg.design.openings import add_openings, opening_elements
from pix2g_kg.design.spaces import ENCLOSING, WALLS, drawn_spaces, enclosed_spaces, rooms_among
from pix2g_kg.design.stairs import add_stairs, stair_elements
from pix2g_kg.design.storeys import add_buildings
from pix2g_kg.design.walls import add_walls
from pix2g_kg.mapping.passages import PARTY_WALL, link_neighbours, set_adjacent, sharing_a_wall
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Graph

NAMED_IN_WARNING = 3
"""How many of the elements that were left out a warning names."""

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
    objects = object_types(file)
    file.mesh([*file.all("IfcSpace", *ENCLOSING), *opening_elements(file), *stair_elements(file), *objects])

    spaces = drawn_spaces(file)
    if not file.is_own_export:
        spaces = rooms_among(spaces)
        spaces += enclosed_spaces(file, spaces)
    if not spaces:
        raise InputError(
            f"Found no room in {path}: it has no spaces, and no walls that enclose one. "
            "Export the architectural model, with its rooms as IfcSpace."
        )

    builder = GraphBuilder(file, site)
    root = _add_site(builder, path)
    add_buildings(builder, root, spaces)
    add_walls(builder)
    add_openings(builder)
    if not file.is_own_export:
        join_open_spaces(builder)
    add_stairs(builder)
    add_objects(builder, root, objects)
    add_places(builder, root)
    _link_rooms(builder)

    if undrawn := sum(space.element is None for space in spaces):
        log.warning("%s draws no space for %d of its rooms, so they follow its walls.", path.name, undrawn)
    _warn_of_what_is_left_out(builder, path, list(objects))
    return builder.graph


def _add_site(builder: GraphBuilder, path: Path) -> str:
    file = builder.file
    names = (element.Name for element in file.all("IfcSite" if file.is_own_export else "IfcProject"))
    name = next(filter(None, names), path.stem)
    element = next(iter(file.all("IfcSite")), None)
    frame = {"map_from_input": np.eye(4).ravel(), "crs": file.crs, "times_made_up": True, "last_delta": 0}
    return builder.add("Site", element, None, None, name=name, x=0, y=0, z=0, **frame).uid


def _link_rooms(builder: GraphBuilder) -> None:
    """Adds LEADS_TO and ADJACENT_TO."""
    index = builder.index
    for room in builder.graph.labelled("Room"):
        link_neighbours(builder.draft, room.uid)
        near = index.near("Room", index.level_of(room.uid), index[room.uid], PARTY_WALL)
        for uid in sorted(sharing_a_wall(index[room.uid], near) - {room.uid}):
            set_adjacent(builder.draft, room.uid, uid, True)


def _warn_of_what_is_left_out(builder: GraphBuilder, path: Path, objects: list[Entity]) -> None:
    file = builder.file
    kept = {node.props.get("design_id") for node in builder.graph.nodes.values()}
    for what, elements in (
        ("spaces that lie over other rooms, are voids or have no shape", file.all("IfcSpace")),
        ("walls that stand on no storey with rooms, or have no shape", file.all(*WALLS)),
        ("doors that stand on no floor, or have no shape", file.all("IfcDoor")),
        ("windows that are in no wall, or have no shape", file.all("IfcWindow")),
        ("stairs and lifts that join no two storeys", stair_elements(file)),
        ("ramps, which routes do not take", file.all("IfcRamp")),
        ("furnishings that have no shape", objects),
    ):
        if lost := [element for element in elements if element.GlobalId not in kept]:
            log.warning("Left out of %s: %s (%d): %s", path.name, what, len(lost), _first_few(lost))


def _first_few(elements: list[Entity]) -> str:
    names = []
    for element in elements[:NAMED_IN_WARNING]:
        name = getattr(element, "LongName", None) or element.Name or ""
        names.append(f"{name!r:.60} {element.GlobalId}")
    if len(elements) > NAMED_IN_WARNING:
        names.append("...")
    return ", ".join(names)
