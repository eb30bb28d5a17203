"""Which room holds a point, and what is left to see. An answer never passes off "not seen yet" as "not there"."""

from __future__ import annotations

from typing import Literal

import shapely

from pix2g_kg.queries import answers
from pix2g_kg.queries.places import Atlas, Where, effort, ref
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.store.folder import SiteFolder

EXPLORED = 0.9
"""The share of a room that must have been seen. Furniture always hides a little."""
NEARBY = 30.0
"""Metres within which a nearest room is worth naming."""
NARROWEST_FRONTIER = 0.5
"""Metres. Nothing gets through a shorter gap."""


def locate(atlas: Atlas, point: tuple[float, ...]) -> answers.Location:
    if room := atlas.room_at(point, 0.0):
        storey = atlas.graph.parent(room.uid)
        return {"room": ref(room), "storey": ref(storey) if storey else None, "nearest_room": ref(room), "note": ""}
    near = atlas.rooms_near(point, NEARBY)
    note = "No mapped room holds the point. It lies in a wall or doorway, outdoors, or in a part not seen yet."
    return {"room": None, "storey": None, "nearest_room": ref(near[0][1]) if near else None, "note": note}


def unexplored(atlas: Atlas, folder: SiteFolder | None, near: Where | None, limit: int) -> answers.Unexplored:
    graph = atlas.graph
    rooms = sorted(graph.labelled("Room"), key=lambda room: (room["explored"], len(room.uid), room.uid))
    has_camera = bool(graph.labelled("Scene"))
    partly: list[answers.PartlySeen] = [
        {**ref(room), "explored": room["explored"], "seen_by_camera": seen_by_camera(graph, room)}
        for room in rooms
        if room["explored"] < EXPLORED or (has_camera and not seen_by_camera(graph, room))
    ]
    frontiers = _edges(graph, folder) if folder else []
    for door in graph.labelled("Door"):
        if len(sides := graph.targets(door.uid, "CONNECTS")) == 1:
            frontiers.append(_frontier("door", sides[0], door["x"], door["y"], door["width"]))
    origin = () if near is None else atlas.position(near)
    frontiers.sort(key=lambda f: effort(origin, f["position"]) if origin else -f["width"])
    if origin:
        partly.sort(key=lambda room: effort(origin, room["position"]))
    note = f"{coverage(graph, rooms)} There are {len(frontiers)} frontiers; a door among them may lead outdoors."
    if not folder:
        note += " Open edges need the map: give the site folder with --db."
    for frontier in frontiers[:limit] if atlas.is_levelled else ():
        frontier["position_in_input"] = atlas.in_input([frontier["position"]])[0]
    return {"rooms": partly[:limit], "frontiers": frontiers[:limit], "note": note}


def coverage(graph: Graph, rooms: list[Node]) -> str:
    partly = sum(room["explored"] < EXPLORED for room in rooms)
    said = f"Of {len(rooms)} mapped room{'s' * (len(rooms) != 1)}, {partly} partly explored"
    if not (graph.labelled("Scene") or graph.labelled("Object")):
        return f"{said}. No camera has looked for objects in this site."
    return f"{said} and {sum(not seen_by_camera(graph, room) for room in rooms)} with no objects or camera views."


def seen_by_camera(graph: Graph, room: Node) -> bool:
    return any(edge.type == "CONTAINS" and edge.start == room.uid for edge in graph.touching(room.uid))


def _edges(graph: Graph, folder: SiteFolder) -> list[answers.Frontier]:
    from pix2g_kg.store import records

    found = []
    with folder.steady():
        for room in graph.labelled("Room"):
            data = folder.state(records.frontier_name(room.uid))
            for line in shapely.get_parts(shapely.line_merge(shapely.from_wkt(data and records.decode(data, str)))):
                if line.length >= NARROWEST_FRONTIER:
                    middle = line.interpolate(line.length / 2)
                    found.append(_frontier("edge", room, middle.x, middle.y, line.length))
    return found


def _frontier(kind: Literal["edge", "door"], room: Node, x: float, y: float, width: float) -> answers.Frontier:
    position = [round(value, 3) for value in (x, y, room["floor_z"])]
    return {"kind": kind, "room": ref(room), "position": position, "width": round(width, 2)}
