"""Turns rooms, doors and stairs into floor to walk on, and remembers it until the graph or the map changes there."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import shapely
from cachetools import LRUCache

from pix2g_kg.queries.routes import doors
from pix2g_kg.queries.routes.clearance import COMFORT, Body, Outlines, Piece, pieces_of
from pix2g_kg.queries.routes.ground import Ground
from pix2g_kg.queries.routes.network import Way, is_flight
from pix2g_kg.queries.routes.overlay import furniture_in
from pix2g_kg.queries.routes.space import Space, Spots
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import footprint, object_outline, offset
from pix2g_kg.structure.topdown import CELL

_BYTES_KEPT = 128 << 20
_NOWHERE = shapely.Polygon()
_SHAPE_PROPERTIES = "x", "y", "yaw", "width", "size_x", "size_y", "state", "corrected"


class Crossing(NamedTuple):
    points: list[list[float]]
    """From free floor in one room to free floor in the next."""
    shut: bool
    """No way through was seen, and the points run straight across."""
    brushes_strays: bool = False


class _Known(NamedTuple):
    moment: object
    """The graph and the map that it was last found to fit."""
    shapes: object
    pieces: list[Piece]
    space: Space


class Floors:
    """Hold `lock` to use it, its ground or any of its spaces."""

    def __init__(self, ground: Ground) -> None:
        self.ground, self.lock = ground, threading.RLock()
        self._spaces: LRUCache[object, _Known] = LRUCache(
            _BYTES_KEPT, lambda known: min(4 * known.space.clearance.nbytes + 4096, _BYTES_KEPT // 4)
        )
        self._crossings: LRUCache[object, tuple[object, Crossing | None]] = LRUCache(4096)

    def of_room(self, graph: Graph, room: Node, body: Body) -> Space:
        if space := self._unchanged(graph, name := (room.uid, body)):
            return space
        passages = graph.sources(room.uid, "CONNECTS")
        things = [] if self.ground.is_mapped else furniture_in(graph, room)
        shapes = [_shape_of(node) for node in (room, *passages, *things)]
        return self._space(graph, name, shapes, partial(_in_room, room, passages, things, body), room["floor_z"], body)

    def crossing(self, graph: Graph, way: Way, body: Body, spaces: tuple[Space, Space]) -> Crossing | None:
        """`spaces` are those of the two rooms. None if the robot cannot stand on both sides."""
        door, rooms = way.passage, (graph.nodes[way.source], graph.nodes[way.target])
        if door.label == "Stair":
            return _climb(way, rooms, spaces, body)
        if not (doorway := self._unchanged(graph, name := (frozenset(way.key), body))):
            is_only_way = _has_corrections(graph, min(rooms, key=lambda room: room["area"]))
            shapes = {is_only_way, *map(_shape_of, (door, *rooms))}
            outlines = partial(_around_door, door, rooms, body, is_only_way)
            doorway = self._space(graph, name, shapes, outlines, rooms[0]["floor_z"], body)
        made_of = [_shape_of(door), *(space.number for space in (doorway, *spaces))]
        known = self._crossings.get((way.key, way.line, body))
        if known is None or known[0] != made_of:
            known = self._crossings[way.key, way.line, body] = made_of, _through(way, doorway, rooms, spaces, body)
        return known[1]

    def _unchanged(self, graph: Graph, name: object) -> Space | None:
        known = self._spaces.get(name)
        return known.space if known and known.moment == (graph.seq, self.ground.version) else None

    def _space(
        self, graph: Graph, name: object, shapes: object, outlines: Callable[[], Outlines], z: float, body: Body
    ) -> Space:
        known = self._spaces.get(name)
        pieces = known.pieces if known and known.shapes == shapes else pieces_of(outlines(), z, body)
        space = known.space if known else None
        if space is None or not space.is_current(pieces, self.ground):
            space = Space(pieces, self.ground, space)
        self._spaces[name] = _Known((graph.seq, self.ground.version), shapes, pieces, space)
        return space


def _in_room(room: Node, passages: list[Node], things: list[Node], body: Body) -> Outlines:
    floor = footprint(room)
    unlocked = [door for door in passages if door.label == "Door" and not doors.is_locked(door)]
    throats = [doors.throat(door, doors.gap(door, floor) + max(body.radius, COMFORT)) for door in unlocked]
    around = shapely.union_all([floor, *throats]) if throats else floor
    # A stair is no floor, though rays pass over it and over the hole that it comes up through.
    if blockers := [*map(object_outline, things), *map(footprint, filter(is_flight, passages))]:
        around -= shapely.union_all(blockers)
    opened = [doors.opened_doorway(door, [floor]) for door in unlocked if doors.is_said_open(door)]
    return Outlines(floor, around, shapely.union_all([doors.former_doorways(room), *opened]))


def _around_door(door: Node, rooms: tuple[Node, Node], body: Body, is_only_way: bool) -> Outlines:
    """The floor of both rooms near the door. Rooms that touch are joined beside it too, unless `is_only_way`."""
    floors = [footprint(room) for room in rooms]
    near = doors.throat(door, doors.LANDING + 2 * body.radius, 2 * (COMFORT + body.radius))
    first, second = (floor & near for floor in floors)
    if is_only_way:
        first, second = first - offset(second, CELL), second - offset(first, CELL)
    throat = doors.throat(door, max(doors.gap(door, floor) for floor in floors) + 0.1)
    both = shapely.union_all([throat, first, second])
    return Outlines(both, both, doors.opened_doorway(door, floors) if doors.is_said_open(door) else _NOWHERE)


def _has_corrections(graph: Graph, room: Node) -> bool:
    """An operator has walled up or locked a part of its outline, which the map may show as free."""
    walls, passages = (graph.sources(room.uid, relationship) for relationship in ("BOUNDS", "CONNECTS"))
    return any(wall.props.get("corrected") for wall in walls) or any(map(doors.is_locked, passages))


def _through(
    way: Way, doorway: Space, rooms: tuple[Node, Node], spaces: tuple[Space, Space], body: Body
) -> Crossing | None:
    """The walk starts and ends square in front of the door, if the floor allows."""
    door, cells = way.passage, np.argwhere(doorway.clearance)
    xy = doorway.xy(cells)
    sides = []
    for room, space in zip(rooms, spaces, strict=True):
        ideal = doors.gap(door, footprint(room)) + max(body.radius, COMFORT) + CELL
        inside = space.allows(xy)
        if not inside.any():
            return None
        astray = doors.from_the_front(door, way.line[0], xy[inside], ideal)
        sides.append(Spots(cells[inside], astray + doorway.cramp(cells[inside])))
    path = doorway.walk(*sides)
    corners = path.xy if path else doorway.xy(np.array([side.best() for side in sides]))
    heights = [rooms[0]["floor_z"]] * (len(corners) - 1) + [rooms[1]["floor_z"]]
    points = np.column_stack([corners, heights]).tolist()
    brushes_strays = bool(path and path.brushes_strays)
    # A glass door leaves only a few points, which must not pass for strays.
    is_shut = path is None or doors.is_said_shut(door) or (brushes_strays and door.props.get("state") == "shut")
    return Crossing(points, is_shut, brushes_strays)


def _climb(way: Way, rooms: tuple[Node, Node], spaces: tuple[Space, Space], body: Body) -> Crossing | None:
    landings = []
    for end, room, space in zip((way.line[0], way.line[-1]), rooms, spaces, strict=True):
        spots = space.near(end, doors.LANDING + body.radius)
        if not len(spots.cells):
            return None
        landings.append([*space.xy(spots.best()).tolist(), room["floor_z"]])
    return Crossing([landings[0], *map(list, way.line), landings[1]], False)


def _shape_of(node: Node) -> tuple[Any, ...]:
    """Seeing a node again changes the node, but not this."""
    names = ("footprint", "floor_z", "doorways") if "footprint" in node.props else _SHAPE_PROPERTIES
    return tuple(map(node.props.get, names))
