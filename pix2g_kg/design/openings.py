"""Doors, windows, bare openings, and the places where two spaces meet with no wall between."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np
import shapely
from shapely import LineString, Point

from pix2g_kg.design.model_file import Body, Entity, ModelFile, own_properties
from pix2g_kg.design.sketch import Level, Sketch
from pix2g_kg.design.spaces import STEP
from pix2g_kg.design.walls import OUTSIDE, long_side
from pix2g_kg.mapping.links import THROUGH_WALL, link_opening, rooms_through
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.transforms import moved

NARROWEST, LOWEST = 0.5, 1.5
"""Metres of width and height that make a hole in a wall a way through."""
TRIM = 0.2
"""Metres by which a door with its frame may be wider or narrower than its opening."""
OPEN_GAP = 0.35
"""Metres between two spaces that may still be open floor."""
FILLED = 0.3
"""The share of a hole's face that doors, windows and curtain walls cover if it is theirs."""


def add_openings(sketch: Sketch) -> None:
    file = sketch.file
    fillings = [(wall, body) for wall in file.all("IfcCurtainWall") if (body := file.body(wall))]
    for element in file.all("IfcDoor", "IfcWindow"):
        holes = [tie.RelatingOpeningElement for tie in element.FillsVoids]
        alone = len(holes) == 1 and len(holes[0].HasFillings) == 1
        if body := (file.body(holes[0]) if alone else None) or file.body(element):
            _add(sketch, element, body, "door" if element.is_a("IfcDoor") else "window", holes)
            fillings.append((element, body))
    index = shapely.STRtree([body.hull() for _, body in fillings])
    for hole in file.all("IfcOpeningElement"):
        wanted = own_properties(hole) if sketch.is_ours else getattr(hole, "PredefinedType", None) != "RECESS"
        if wanted and not hole.HasFillings and (body := file.body(hole)):
            near = index.query(body.hull(), "dwithin", OPEN_GAP)
            if sketch.is_ours or not _is_filled(file, hole, body, [fillings[number] for number in near]):
                _add(sketch, hole, body, "opening", [hole])
    if sketch.is_ours:
        for element in file.all("IfcVirtualElement"):
            _add(sketch, element, _virtual_body(sketch, element), "opening", [])
    else:
        for level in sketch.levels:
            _join_open_spaces(sketch, level)


def _is_filled(file: ModelFile, hole: Entity, body: Body, near: list[tuple[Entity, Body]]) -> bool:
    """Files often omit what fills a hole, or cut a hole in each leaf of a wall and fill only one."""
    cut = [tie.RelatingBuildingElement for tie in hole.VoidsElements]
    yaw = long_side(next(filter(None, map(file.body, cut)), body).hull())
    face_from_map = np.array([[math.cos(yaw), math.sin(yaw), 0], [0, 0, 1]])
    bodies = [body, *(filling for element, filling in near if element not in cut)]
    face, *covers = (shapely.multipoints(each.points @ face_from_map.T).envelope for each in bodies)
    return shapely.union_all(covers).intersection(face).area > FILLED * face.area


def _virtual_body(sketch: Sketch, element: Entity) -> Body:
    sizes = own_properties(element)
    map_from_element = sketch.file.pose(element)
    width, height = sizes.get("Width", NARROWEST), sizes.get("Height", LOWEST)
    corners = moved(map_from_element, np.array([[0, 0, 0], [width, 0, 0], [width, 0, height]]))
    return Body(corners[None], math.atan2(*map_from_element[1::-1, 0]))


def _add(sketch: Sketch, element: Entity, body: Body, kind: str, holes: list[Entity]) -> None:
    outline = body.hull()
    under = [level for level in sketch.levels_around(outline, OUTSIDE) if level.elevation < body.bottom + STEP]
    if not under:
        return
    level = under[-1]
    cut = {tie.RelatingBuildingElement.GlobalId for hole in holes for tie in hole.VoidsElements}
    wall = _host(sketch, level, outline, cut) if cut or not sketch.is_ours else None
    yaw = body.yaw if sketch.is_ours else long_side(sketch.index[wall.uid] if wall else outline)
    centre, (width, depth, height) = body.box(yaw)
    if not sketch.is_ours:
        raised = body.bottom > level.elevation + (STEP if kind == "opening" else 1.0)
        if (kind != "door" and not wall) or (kind != "window" and raised):
            return
        if kind == "opening" and wall and (width < NARROWEST or height < LOWEST or depth < 0.95 * wall["thickness"]):
            return
    if kind == "door" and (leaf := sketch.file.body(element)):
        # A door that was dragged along its wall may have left its opening behind.
        middle, size = leaf.box(yaw)
        centre = middle if abs(size[0] - width) < TRIM and math.dist(middle[:2], centre[:2]) < width else centre
    spot = shapely.shortest_line(sketch.index[wall.uid], Point(centre[:2])).coords[0] if wall else centre[:2]
    across = np.array([-math.sin(yaw), math.cos(yaw)])
    x, y = centre[:2] + across * ((spot - centre[:2]) @ across)
    z = body.bottom if kind == "window" else max(body.bottom, level.elevation)
    props = {"type": kind, "x": x, "y": y, "z": z, "yaw": yaw, "width": width, "height": body.top - z}
    if kind == "window":
        node = sketch.add("Window", element, level.uid, level, **props)
    else:
        node = sketch.add("Door", element, level.uid, level, height_measured=True, state="unknown", **props)
    face = wall["thickness"] / 2 if wall else 0.0
    sides = [uid for uid, _ in rooms_through(sketch.index, level.number, (x, y), yaw, face + 0.05, face + OPEN_GAP)]
    link_opening(sketch.draft, node, sides if kind == "window" else sketch.rooms_of(element, sides))
    if wall:
        sketch.draft.add_edge(wall.uid, "HOSTS", node.uid)


def _host(sketch: Sketch, level: Level, outline: shapely.Geometry, cut: set[str]) -> Node | None:
    """The piece of the wall that the file says is cut or, if it says nothing, the wall that the opening lies in."""
    walls = [sketch.graph.nodes[uid] for uid in sketch.index.near("Wall", level.number, outline, THROUGH_WALL)]
    gaps = {wall.uid: sketch.index[wall.uid].distance(outline.centroid) for wall in walls}
    fitting = [w for w in walls if (w["design_id"] in cut if cut else gaps[w.uid] < w["thickness"] / 2 + 0.1)]
    return min(fitting, key=lambda wall: gaps[wall.uid], default=None)


def _join_open_spaces(sketch: Sketch, level: Level) -> None:
    graph, index = sketch.graph, sketch.index
    for room in graph.targets(level.uid, "CONTAINS", "Room"):
        for uid, other in index.near("Room", level.number, index[room.uid], OPEN_GAP).items():
            if uid <= room.uid or abs(graph.nodes[uid]["floor_z"] - room["floor_z"]) > STEP:
                continue
            edge = index[room.uid].boundary.intersection(other.buffer(OPEN_GAP, join_style="mitre"))
            sides = (LineString(ends) for run in shapely.get_parts(edge) for ends in pairwise(run.coords))
            spans = [span for side in sides for span in _open_parts(sketch, level, side, other)]
            if spans:
                span = max(spans, key=lambda span: span.length)
                place = {"x": span.centroid.x, "y": span.centroid.y, "z": room["floor_z"], "yaw": long_side(span)}
                sizes = {"width": span.length, "height": min(room["height"], graph.nodes[uid]["height"])}
                door = sketch.add(
                    "Door", None, level.uid, level, type="opening", state="open", height_measured=True, **place, **sizes
                )
                sketch.draft.link(door.uid, "CONNECTS", [room.uid, uid])


def _open_parts(sketch: Sketch, level: Level, side: LineString, other: shapely.Geometry) -> list[LineString]:
    """What is left of a room's side, moved halfway to the other room, once the walls there are taken out."""
    if side.length < NARROWEST:
        return []
    here, there = shapely.get_coordinates(shapely.shortest_line(side.centroid, other))
    halfway = shapely.transform(side, lambda xy: xy + (there - here) / 2)
    walls = sketch.index.near("Wall", level.number, halfway, THROUGH_WALL)
    reach = math.dist(here, there) / 2 + 0.03
    solid = [
        axis.buffer(sketch.graph.nodes[uid]["thickness"] / 2 + reach, cap_style="flat") for uid, axis in walls.items()
    ]
    free = halfway.intersection(other.buffer(reach)).difference(shapely.union_all(solid))
    return [part for part in shapely.get_parts(free) if part.length >= NARROWEST]
