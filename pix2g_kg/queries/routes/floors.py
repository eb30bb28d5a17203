"""Turns rooms, doors and stairs into floor to walk on, and remembers it until the graph or the map changes there."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import shapely
from cachetools import LRUCache
from shapely import Geometry

from pix2g_kg.queries.places import box_outline, footprint_of
from pix2g_kg.queries.routes.clearance import COMFORT, Body, Piece, pieces_of
from pix2g_kg.queries.routes.ground import Ground
from pix2g_kg.queries.routes.network import Way
from pix2g_kg.queries.routes.space import Space, Spots
from pix2g_kg.schema.graph import Graph, Node

LANDING = 1.5
"""Metres from a door, or from the end of a stair, within which the robot must find floor to stand on."""
_OVERHEAD = 1.5
"""Metres above the floor beyond which an object of a design model is not in the way."""
_BYTES_KEPT = 64 << 20


class Crossing(NamedTuple):
    points: list[list[float]]
    """From free floor in one room to free floor in the next."""
    shut: bool


class _Known(NamedTuple):
    shapes: object
    pieces: list[Piece]
    map_version: object
    space: Space


class Floors:
    """For one thread at a time."""

    def __init__(self, ground: Ground) -> None:
        self.ground = ground
        self._spaces: LRUCache[object, _Known] = LRUCache(
            _BYTES_KEPT, lambda known: min(6 * known.space.clearance.nbytes + 4096, _BYTES_KEPT // 2)
        )
        self._crossings: LRUCache[object, tuple[object, Crossing | None]] = LRUCache(4096)

    def of_room(self, graph: Graph, room: Node, body: Body) -> Space:
        passages, things = graph.sources(room.uid, "CONNECTS"), []
        if not self.ground.is_mapped:
            things = [thing for thing in graph.targets(room.uid, "CONTAINS", "Object") if _in_the_way(thing, room)]

        def outlines() -> tuple[Geometry, Geometry]:
            floor = footprint_of(room)
            doors = [door for door in passages if door.label == "Door"]
            throats = [_throat(door, _gap(door, floor) + max(body.radius, COMFORT)) for door in doors]
            # A stair is no floor, though rays pass over it and over the hole that it comes up through.
            blockers = [*map(box_outline, things), *(footprint_of(node) for node in passages if _is_flight(node))]
            return floor, shapely.union_all([floor, *throats]) - shapely.union_all(blockers)

        shapes = [_shape_of(node) for node in (room, *passages, *things)]
        return self._space((room.uid, body), shapes, outlines, room["floor_z"], body)

    def crossing(self, graph: Graph, way: Way, body: Body, spaces: tuple[Space, Space]) -> Crossing | None:
        """`spaces` are those of the two rooms. None if the robot cannot get through."""
        rooms = graph.nodes[way.source], graph.nodes[way.target]
        if way.passage.label == "Stair":
            ends = [
                space.near(way.line[i][:2], LANDING + body.radius) for space, i in zip(spaces, (0, -1), strict=True)
            ]
            if not all(len(end.cells) for end in ends):
                return None
            first, last = (
                [*s.xy(e.best().cells[0]), r["floor_z"]] for s, e, r in zip(spaces, ends, rooms, strict=True)
            )
            return Crossing([first, *map(list, way.line), last], False)
        door = way.passage

        def outlines() -> tuple[Geometry, Geometry]:
            floors = [footprint_of(room) for room in rooms]
            throat = _throat(door, max(_gap(door, floor) for floor in floors) + 0.1)
            near = _throat(door, LANDING + 2 * body.radius, 2 * (COMFORT + body.radius))
            both = shapely.union_all([throat, *(floor & near for floor in floors)])
            return both, both

        shapes = [_shape_of(node) for node in (door, *rooms)]
        doorway = self._space((door.uid, frozenset(way.key), body), set(shapes), outlines, rooms[0]["floor_z"], body)
        made_of = [space.number for space in (doorway, *spaces)]
        known = self._crossings.get((way.key, body))
        if known is None or known[0] != made_of:
            known = self._crossings[way.key, body] = made_of, _through(door, doorway, rooms, spaces, body)
        return known[1]

    def _space(
        self, name: object, shapes: object, outlines: Callable[[], tuple[Geometry, Geometry]], z: float, body: Body
    ) -> Space:
        known = self._spaces.get(name)
        if known and known.shapes == shapes:
            if known.map_version == self.ground.version:
                return known.space
            pieces = known.pieces
        else:
            pieces = pieces_of(*outlines(), z, body)
        space = known.space if known else None
        if space is None or not space.is_current(pieces, self.ground):
            space = Space(pieces, self.ground, space)
        self._spaces[name] = _Known(shapes, pieces, self.ground.version, space)
        return space


def _through(
    door: Node, doorway: Space, rooms: tuple[Node, Node], spaces: tuple[Space, Space], body: Body
) -> Crossing | None:
    """The walk starts and ends square in front of the door, if the floor allows."""
    middle, yaw = np.array(door.position[:2]), door.props.get("yaw", 0.0)
    cells = np.argwhere(doorway.clearance)
    offsets = doorway.xy(cells) - middle
    along, across = offsets @ (math.cos(yaw), math.sin(yaw)), np.abs(offsets @ (-math.sin(yaw), math.cos(yaw)))
    sides = []
    for room, space in zip(rooms, spaces, strict=True):
        ideal = _gap(door, footprint_of(room)) + max(body.radius, COMFORT) + 0.05
        inside = space.allows(offsets + middle)
        sides.append(Spots(cells[inside], (np.hypot(along, across - ideal) + doorway.cramp(cells))[inside]))
    if not all(len(side.cells) for side in sides):
        return None
    walk = doorway.walk(*sides)
    if shut := walk is None:
        if not body.optimistic:
            return None
        walk = doorway.xy(np.vstack([side.best().cells for side in sides]))
    assert walk is not None
    heights = [rooms[0]["floor_z"]] * (len(walk) - 1) + [rooms[1]["floor_z"]]
    return Crossing(np.column_stack([walk, heights]).tolist(), shut)


def _throat(door: Node, reach: float, wider: float = 0.0) -> Geometry:
    return box_outline(door, door["width"] + 2 * wider, 2 * reach)


def _gap(door: Node, floor: Geometry) -> float:
    """Metres from the middle of the wall to the room."""
    return min(shapely.distance(floor, shapely.points(door["x"], door["y"])), LANDING)


def _is_flight(passage: Node) -> bool:
    return passage.label == "Stair" and passage["type"] != "elevator"


def _in_the_way(thing: Node, room: Node) -> bool:
    return thing["z"] - thing["size_z"] / 2 < room["floor_z"] + _OVERHEAD


def _shape_of(node: Node) -> tuple[Any, ...]:
    """Seeing a node again changes the node, but not this."""
    get = node.props.get
    if "footprint" in node.props:
        return get("footprint"), get("floor_z")
    return get("x"), get("y"), get("yaw"), get("width"), get("size_x"), get("size_y")
