"""Which room holds a point, and what is left to see. An answer never passes off "not seen yet" as "not there"."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, TypeVar

import shapely

from pix2g_kg.queries import answers
from pix2g_kg.queries.places import Atlas, Place, ref
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import footprint
from pix2g_kg.store import records
from pix2g_kg.store.folder import SiteFolder

EXPLORED = 0.9
"""The share of a room that must have been seen. Furniture always hides a little."""
NEARBY = 30.0
"""Metres within which a nearest room is worth naming."""
NARROWEST_FRONTIER = 0.5
"""Metres. Nothing gets through a shorter gap."""

Entry = TypeVar("Entry", answers.PartlySeen, answers.Frontier)


class Nearness(NamedTuple):
    origin: tuple[float, ...]
    walks: Callable[[Sequence[Place], int], dict[int, float]]
    """Gives the indexes of so many of the places, nearest by walking first, with their metres."""

    def ordered(self, entries: list[Entry], places: list[Place], limit: int) -> list[Entry]:
        """Those with no known walk come last, by straight line."""
        metres = self.walks(places, limit)
        for index, distance in metres.items():
            entries[index]["distance"] = distance
        rest = [entry for entry in entries if "distance" not in entry]
        rest.sort(key=lambda entry: math.dist(self.origin, entry["position"][: len(self.origin)]))
        return [entries[index] for index in metres] + rest


def locate(atlas: Atlas, point: tuple[float, ...]) -> answers.Location:
    if room := atlas.room_at(point, 0.0):
        storey = atlas.graph.parent(room.uid)
        return {"room": ref(room), "storey": ref(storey) if storey else None, "nearest_room": ref(room), "note": ""}
    near = atlas.rooms_near(point, NEARBY)
    note = "No mapped room holds the point. It lies in a wall or doorway, outdoors, or in a part not seen yet."
    return {"room": None, "storey": None, "nearest_room": ref(near[0][1]) if near else None, "note": note}


def unexplored(atlas: Atlas, near: Nearness | None, limit: int) -> answers.Unexplored:
    """Without `near`, the least explored rooms and the widest frontiers come first."""
    graph = atlas.graph
    rooms = sorted(graph.labelled("Room"), key=lambda room: (room["explored"], len(room.uid), room.uid))
    has_camera = bool(graph.labelled("Scene"))
    partly: list[answers.PartlySeen] = [
        {**ref(room), "explored": room["explored"], "seen_by_camera": seen_by_camera(graph, room)}
        for room in rooms
        if room["explored"] < EXPLORED or (has_camera and not seen_by_camera(graph, room))
    ]
    frontiers = _edges(graph, atlas.folder) if atlas.folder else []
    for door in graph.labelled("Door"):
        if len(sides := graph.targets(door.uid, "CONNECTS")) == 1 and door.props.get("state") != "locked":
            frontiers.append(_frontier("door", sides[0], door["x"], door["y"], door["width"]))
    frontiers.sort(key=lambda frontier: -frontier["width"])
    note = f"{coverage(graph, rooms)} There are {len(frontiers)} frontiers; a door among them may lead outdoors."
    if not atlas.folder:
        note += " Open edges need the map: give the site folder with --db."
    if near:
        spots = [Place("point", "", tuple(f["position"]), graph.nodes[f["room"]["uid"]]) for f in frontiers]  # type: ignore[arg-type]
        frontiers = near.ordered(frontiers, spots, limit)
        partly = near.ordered(partly, [atlas.place(room["uid"]) for room in partly], limit)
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
    held = (edge.end for edge in graph.touching(room.uid) if edge.type == "CONTAINS" and edge.start == room.uid)
    return any(graph.nodes[uid].label != "Place" for uid in held)


def _edges(graph: Graph, folder: SiteFolder) -> list[answers.Frontier]:
    """They are stored by the room as it was mapped, which a correction may have merged or split since."""
    found = []
    rooms = graph.labelled("Room")
    successors = {uid: room for room in rooms for uid in (*room.props.get("former_uids", ()), room.uid)}
    with folder.steady():
        stored = [(room, folder.state(records.frontier_name(uid))) for uid, room in successors.items()]
    for room, data in stored:
        for line in shapely.get_parts(shapely.line_merge(shapely.from_wkt(data and records.decode(data, str)))):
            if line.length >= NARROWEST_FRONTIER:
                middle = line.interpolate(line.length / 2)
                holder = min(
                    [room, *graph.targets(room.uid, "ADJACENT_TO")], key=lambda r: footprint(r).distance(middle)
                )
                found.append(_frontier("edge", holder, middle.x, middle.y, line.length))
    return found


def _frontier(kind: Literal["edge", "door"], room: Node, x: float, y: float, width: float) -> answers.Frontier:
    position = [round(value, 3) for value in (x, y, room["floor_z"])]
    return {"kind": kind, "room": ref(room), "position": position, "width": round(width, 2)}
