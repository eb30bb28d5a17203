"""Where the graph overrules the measured map, for those who read a whole storey of it and not room by room."""

from __future__ import annotations

from collections.abc import Sequence

from shapely import Geometry

from pix2g_kg.queries.routes import doors
from pix2g_kg.queries.routes.network import is_flight
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import footprint, object_outline, shape_of

_HALF_A_LEAF = 0.05
"""Metres to each side of a shut door's threshold."""
_AROUND_A_WINDOW = 0.15
"""Metres to each side of a window, and beyond its ends. Rays pass over a sill that the map may not show."""
_OVERHEAD = 1.5
"""Metres above the floor beyond which an object is not in the way."""


def opened_areas(graph: Graph, rooms: Sequence[Node]) -> list[Geometry]:
    """Free floor on an operator's word: doors that were added or set open, and those inside merged rooms."""
    areas = [doors.former_doorways(room) for room in rooms]
    for door in _linked(graph, rooms, "CONNECTS"):
        if doors.is_said_open(door):
            areas.append(doors.opened_doorway(door, [footprint(room) for room in graph.targets(door.uid, "CONNECTS")]))
    return [area for area in areas if not area.is_empty]


def closed_areas(graph: Graph, rooms: Sequence[Node]) -> list[Geometry]:
    """No floor, however free the map shows it: stairs, windows, and the doors and walls that an operator closed."""
    areas = []
    for passage in _linked(graph, rooms, "CONNECTS"):
        if is_flight(passage):
            areas.append(footprint(passage))
        elif doors.is_locked(passage) or doors.is_said_shut(passage):
            areas.append(doors.throat(passage, _HALF_A_LEAF, 2 * _HALF_A_LEAF))
    for wall in _linked(graph, rooms, "BOUNDS"):
        windows = graph.targets(wall.uid, "HOSTS", "Window")
        areas += [doors.throat(window, _AROUND_A_WINDOW, _AROUND_A_WINDOW) for window in windows]
        if wall.props.get("corrected"):
            areas.append(_solid_part(graph, wall))
    return areas


def hidden_obstacles(graph: Graph, rooms: Sequence[Node]) -> list[Geometry]:
    """Furniture, and walls with windows. Rays pass over these, so the map shows their hidden parts as free."""
    walls = [wall for wall in _linked(graph, rooms, "BOUNDS") if graph.targets(wall.uid, "HOSTS", "Window")]
    things = [thing for room in rooms for thing in furniture_in(graph, room)]
    return [*(_solid_part(graph, wall) for wall in walls), *map(object_outline, things)]


def furniture_in(graph: Graph, room: Node) -> list[Node]:
    """The objects that are low enough to be in a robot's way."""
    return [thing for thing in graph.targets(room.uid, "CONTAINS", "Object") if is_in_the_way(thing, room["floor_z"])]


def is_in_the_way(thing: Node, floor_z: float) -> bool:
    underside = thing["z"] - thing["size_z"] / 2
    return underside < floor_z + _OVERHEAD


def _solid_part(graph: Graph, wall: Node) -> Geometry:
    solid = shape_of(wall).buffer(max(wall["thickness"] / 2, _HALF_A_LEAF), cap_style="square")
    for door in graph.targets(wall.uid, "HOSTS", "Door"):
        solid -= doors.throat(door, doors.LANDING)
    return solid


def _linked(graph: Graph, rooms: Sequence[Node], relationship: str) -> list[Node]:
    return list({node.uid: node for room in rooms for node in graph.sources(room.uid, relationship)}.values())
