"""Doors, windows, and the empty openings in walls that one can walk through."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np
import shapely
from shapely import Point

from pix2g_kg.design.bodies import Body, long_side
from pix2g_kg.design.builder import GraphBuilder, Level
from pix2g_kg.design.model_file import Entity, ModelFile
from pix2g_kg.design.spaces import SAME_FLOOR, STEP
from pix2g_kg.mapping.links import FINISH, THROUGH_WALL, host_wall, link_opening, rooms_through
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.transforms import moved, yaw_of

Kind = Literal["door", "window", "opening"]

NARROWEST, LOWEST = 0.5, 1.5
"""Metres of width and height that make an opening in a wall a way through."""
RIGHT_THROUGH = 0.95
"""Share of a wall's thickness. A shallower opening is a niche."""
TRIM = 0.2
"""Metres by which a door with its frame may be wider or narrower than its opening."""
OPEN_GAP = 0.35
"""Metres between a space and a wall, or between two spaces, that may still be open floor."""
FILLED = 0.3
"""The share of an opening's face that doors, windows and curtain walls must cover to fill it."""


def opening_elements(file: ModelFile) -> list[Entity]:
    """The elements whose meshes are needed. A window's opening gives its place and size, and is far simpler to mesh."""
    windows = [window for window in file.all("IfcWindow") if not _own_opening(window)]
    return [*file.all("IfcOpeningElement", "IfcDoor"), *windows]


def add_openings(builder: GraphBuilder) -> None:
    file = builder.file
    fillings = {wall: body for wall in file.all("IfcCurtainWall") if (body := file.body(wall))}
    for element in file.all("IfcDoor", "IfcWindow"):
        opening = _own_opening(element)
        if body := (opening and file.body(opening)) or file.body(element):
            _add_opening(builder, element, body, "door" if element.is_a("IfcDoor") else "window")
            fillings[element] = body
    _add_empty_openings(builder, fillings)
    if file.is_own_export:
        for element in file.all("IfcVirtualElement"):
            _add_opening(builder, element, _virtual_body(file, element), "opening")


def _own_opening(element: Entity) -> Entity | None:
    """The IfcOpeningElement that a door or window fills, if it has a shape and nothing else fills it."""
    if len(element.FillsVoids) != 1:
        return None
    opening = element.FillsVoids[0].RelatingOpeningElement
    return opening if len(opening.HasFillings) == 1 and opening.Representation else None


def _walls_cut_by(element: Entity) -> list[Entity]:
    """The walls that the file says are cut by an opening, or for a door or window."""
    if element.is_a("IfcOpeningElement"):
        openings = [element]
    else:
        openings = [fills.RelatingOpeningElement for fills in element.FillsVoids]
    return [voids.RelatingBuildingElement for opening in openings for voids in opening.VoidsElements]


def _add_empty_openings(builder: GraphBuilder, fillings: dict[Entity, Body]) -> None:
    file, elements = builder.file, list(fillings)
    index = shapely.STRtree([body.hull for body in fillings.values()])
    for opening in file.all("IfcOpeningElement"):
        body = file.body(opening)
        if not body or opening.HasFillings:
            continue
        if file.is_own_export:
            is_wanted = bool(file.own_properties(opening))
        else:
            near = [elements[number] for number in index.query(body.hull, "dwithin", OPEN_GAP)]
            is_recess = getattr(opening, "PredefinedType", None) == "RECESS"
            is_wanted = not is_recess and not _is_filled(file, opening, body, {each: fillings[each] for each in near})
        if is_wanted:
            _add_opening(builder, opening, body, "opening")


def _is_filled(file: ModelFile, opening: Entity, body: Body, near: dict[Entity, Body]) -> bool:
    """Files often omit what fills an opening, or cut one in each leaf of a wall and fill only the first."""
    walls = _walls_cut_by(opening)
    wall_body = next(filter(None, map(file.body, walls)), body)
    yaw = long_side(wall_body.hull)
    elevation_from_map = np.array([[math.cos(yaw), math.sin(yaw), 0], [0, 0, 1]])

    def in_elevation(each: Body) -> shapely.Geometry:
        return shapely.multipoints(each.points @ elevation_from_map.T).envelope

    face = in_elevation(body)
    covered = shapely.union_all([in_elevation(filling) for element, filling in near.items() if element not in walls])
    return covered.intersection(face).area > FILLED * face.area


def _virtual_body(file: ModelFile, element: Entity) -> Body:
    """An opening with no wall is exported without a shape. One upright triangle has its width and height."""
    sizes, map_from_element = file.own_properties(element), file.pose(element)
    width, height = sizes.get("Width", NARROWEST), sizes.get("Height", LOWEST)
    corners = moved(map_from_element, np.array([[0, 0, 0], [width, 0, 0], [width, 0, height]]))
    return Body(corners[None], yaw_of(map_from_element))


def _add_opening(builder: GraphBuilder, element: Entity, body: Body, kind: Kind) -> None:
    below = [level for level in builder.levels_around(body.hull) if level.elevation < body.bottom + STEP]
    if not below:
        return
    level, is_own_export = below[-1], builder.file.is_own_export
    wall = _host(builder, level, element, body)
    axis = builder.index[wall.uid] if wall else None
    yaw = body.yaw if is_own_export else long_side(axis or body.hull)
    centre, (width, depth, _) = body.box(yaw)
    if not is_own_export and not _is_plausible(kind, body, width, depth, level, wall):
        return

    if kind == "door" and (leaf := builder.file.body(element)):
        # A door that was dragged along its wall may have left its opening behind.
        leaf_centre, (leaf_width, _, _) = leaf.box(yaw)
        if abs(leaf_width - width) < TRIM and math.dist(leaf_centre[:2], centre[:2]) < width:
            centre = leaf_centre
    x, y = _moved_onto(axis, centre[:2], yaw) if axis else centre[:2]
    z = body.bottom if kind == "window" else max(body.bottom, level.elevation)
    props = {"type": kind, "x": x, "y": y, "z": z, "yaw": yaw, "width": width, "height": body.top - z}

    to_face = wall["thickness"] / 2 if wall else 0.0
    beyond = rooms_through(builder.index, level.number, (x, y), yaw, to_face + FINISH / 2, to_face + OPEN_GAP)
    rooms = [uid for uid, _ in beyond]
    if kind == "window":
        node = builder.add("Window", element, level.uid, level, **props)
    else:
        node = builder.add("Door", element, level.uid, level, height_measured=True, state="unknown", **props)
        rooms = builder.rooms_bounded_by(element, rooms)
    link_opening(builder.draft, node, rooms)
    if wall:
        builder.draft.add_edge(wall.uid, "HOSTS", node.uid)


def _is_plausible(kind: Kind, body: Body, width: float, depth: float, level: Level, wall: Node | None) -> bool:
    """Rules out skylights, hatches, niches and holes for pipes."""
    sill = body.bottom - level.elevation
    if kind == "door":
        return sill <= SAME_FLOOR
    if wall is None:
        return False
    if kind == "window":
        return True
    is_large = width >= NARROWEST and body.top - body.bottom >= LOWEST
    return sill <= STEP and is_large and depth >= RIGHT_THROUGH * wall["thickness"]


def _moved_onto(axis: shapely.Geometry, centre: np.ndarray, yaw: float) -> np.ndarray:
    """The centre of an opening, moved straight through its wall to the axis."""
    on_axis = shapely.shortest_line(axis, Point(centre)).coords[0]
    across = np.array([-math.sin(yaw), math.cos(yaw)])
    return centre + across * ((on_axis - centre) @ across)


def _host(builder: GraphBuilder, level: Level, element: Entity, body: Body) -> Node | None:
    """The piece of the wall that the file says is cut or, if it says nothing, the wall that the opening lies in."""
    nodes, stated = builder.graph.nodes, {wall.GlobalId for wall in _walls_cut_by(element)}
    if builder.file.is_own_export and not stated:
        return None

    def fits(uid: str, distance: float) -> bool:
        return nodes[uid]["design_id"] in stated if stated else distance < nodes[uid]["thickness"] / 2 + FINISH

    uid = host_wall(builder.index.near("Wall", level.number, body.hull, THROUGH_WALL), body.hull.centroid, fits)
    return nodes[uid] if uid else None
