"""Walls that stay editable: an axis, an extrusion, a layered type, joints, and openings that cut them."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Polygon

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.ifc.doors_and_windows import add_door_or_window
from pix2g_kg.exporters.ifc.model import Container, Model, boolean
from pix2g_kg.exporters.ifc.step import UNSET
from pix2g_kg.exporters.wall_joints import END, START, JoinedWall, cut_walls
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.model import OPENINGS

OVERSHOOT = 0.01
"""Metres by which an opening outreaches each face, so that every reader cuts right through."""
LINTEL = 0.05
"""Metres left at the top of a wall that its openings would otherwise remove entirely."""
FLOOR_DRIFT = 0.3
"""Metres above the foot of its wall within which a door is put on the floor."""
_ENDS = {START: ".ATSTART.", END: ".ATEND.", None: ".ATPATH."}


class Hole(NamedTuple):
    """A door or window in the frame of a wall that it cuts: along the axis, and up from the foot."""

    node: Node
    hosted: bool
    """The wall is its host, and not just a wall alongside that would block it."""
    start: float
    bottom: float
    height: float

    @property
    def face(self) -> Polygon:
        return shapely.box(self.start, self.bottom, self.start + self.node["width"], self.bottom + self.height)


def add_walls(model: Model, storey: Node, floor: Container, walls: Sequence[JoinedWall]) -> None:
    openings = [node for label in OPENINGS for node in shapes.children(model.graph, storey, label)]
    holes = _holes(model, openings, walls)
    for wall in walls:
        _add_wall(model, floor, wall, holes[wall.node.uid])
    for opening in openings:
        if opening.uid not in model.entities:
            _add_without_wall(model, storey, floor, opening)
    _add_joints(model, walls)


def _add_without_wall(model: Model, storey: Node, floor: Container, opening: Node) -> None:
    centre, yaw, depth = shapes.opening_placement(model.graph, opening)
    along = np.array([math.cos(yaw), math.sin(yaw)])
    x, y = np.subtract(centre, floor.origin[:2]) - along * opening["width"] / 2
    placement = model.solids.placement(floor.placement, x, y, _sill(opening, storey["elevation"]), yaw)
    add_door_or_window(model, opening, floor, placement, depth)


def _add_joints(model: Model, walls: Sequence[JoinedWall]) -> None:
    joined = set()
    for wall in walls:
        for end, other, other_end in wall.joints:
            key = "/".join(sorted((wall.node.uid, other)))
            if key not in joined:
                joined.add(key)
                elements = model.entities[wall.node.uid], model.entities[other]
                priorities, ends = ("()", "()"), (_ENDS[other_end], _ENDS[end])
                model.rooted("IfcRelConnectsPathElements", key, None, UNSET, *elements, *priorities, *ends)


def _sill(opening: Node, foot: float) -> float:
    """Metres from the foot of the wall up to the bottom of the opening."""
    sill = max(opening["z"] - foot, 0.0)
    return 0.0 if opening.label == "Door" and sill < FLOOR_DRIFT else sill


def _holes(model: Model, openings: list[Node], walls: Sequence[JoinedWall]) -> dict[str, list[Hole]]:
    holes: dict[str, list[Hole]] = defaultdict(list)
    for opening, cut in zip(openings, cut_walls(model.graph, openings, walls), strict=True):
        for wall in cut:
            start = wall.distance_to(opening) - opening["width"] / 2
            hole = Hole(opening, wall is cut[0], start, _sill(opening, wall.node["z"]), opening["height"])
            holes[wall.node.uid].append(hole)
    return holes


def _add_wall(model: Model, floor: Container, wall: JoinedWall, holes: list[Hole]) -> None:
    node, solids, profile = wall.node, model.solids, Polygon(wall.profile())
    height, thickness = node["height"], 2 * wall.half_thickness
    x, y = wall.start - floor.origin[:2]
    placement = solids.placement(floor.placement, x, y, 0, math.atan2(wall.along[1], wall.along[0]))
    shape = solids.shape([solids.prism(profile, 0, height, "wall")], solids.polyline([(0, 0), (wall.length, 0)]))
    entity = "IfcWall" if model.ifc4 else "IfcWallStandardCase"
    element = model.element(entity, node, floor, placement, shape, *model.since_ifc4(UNSET))
    exterior = node["type"] == "exterior"
    model.give_layered_type(node.uid, element, "Wall", "Exterior wall" if exterior else "Interior wall", thickness)
    model.properties(node.uid, element, "Pset_WallCommon", {"IsExternal": boolean(exterior)})

    gross = profile.area * height
    net = gross - _volume_removed(profile, height, holes)
    if net < profile.area * LINTEL / 2:
        holes = [hole._replace(height=min(hole.height, height - LINTEL - hole.bottom)) for hole in holes]
        net = gross - _volume_removed(profile, height, holes)
    for hole in holes:
        _add_opening(model, floor, wall, element, placement, hole)
    model.quantities(
        node.uid,
        element,
        "Wall",
        Length=profile.area / thickness,
        Width=thickness,
        Height=height,
        GrossFootprintArea=profile.area,
        GrossSideArea=gross / thickness,
        NetSideArea=net / thickness,
        GrossVolume=gross,
        NetVolume=net,
    )


def _volume_removed(profile: Polygon, height: float, holes: list[Hole]) -> float:
    """Volume of the wall inside its openings, which may overlap each other and the wall's ends."""
    faces = [hole.face.bounds for hole in holes]
    heights = {min(z, height) for _, bottom, _, top in faces for z in (bottom, top)}
    volume = 0.0
    for low, high in pairwise(sorted(heights)):
        spans = [(start, end) for start, bottom, end, top in faces if bottom <= low and high <= top]
        strips = shapely.union_all([shapely.box(start, -profile.length, end, profile.length) for start, end in spans])
        volume += profile.intersection(strips).area * (high - low)
    return volume


def _add_opening(model: Model, floor: Container, wall: JoinedWall, element: str, parent: str, hole: Hole) -> None:
    node, solids, depth = hole.node, model.solids, 2 * wall.half_thickness
    width, is_bare = node["width"], hole.hosted and shapes.is_bare_opening(hole.node)
    key = f"{node.uid}/opening" if hole.hosted else f"{node.uid}/opening/{wall.node.uid}"
    placement = solids.placement(parent, hole.start, 0, hole.bottom)
    shape = solids.shape([solids.box((width / 2, 0, 0), (width, depth + 2 * OVERSHOOT, hole.height), None)])
    kind = model.since_ifc4(".OPENING.")
    if is_bare:
        opening = model.element("IfcOpeningElement", node, None, placement, shape, *kind)
    else:
        opening = model.rooted("IfcOpeningElement", key, node["name"], UNSET, placement, shape, UNSET, *kind)
    model.rooted("IfcRelVoidsElement", f"{key}/voids", None, element, opening)
    area = width * hole.height
    sizes = {"Width": width, "Height": hole.height, "Depth": depth, "Area": area, "Volume": area * depth}
    model.quantities(key, opening, "OpeningElement", **sizes)
    if hole.hosted and not is_bare:
        filling = add_door_or_window(model, node, floor, solids.placement(placement), depth)
        model.rooted("IfcRelFillsElement", f"{key}/fills", None, opening, filling)
