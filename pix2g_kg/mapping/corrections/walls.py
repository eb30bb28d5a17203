"""Corrections to walls, and to the doors in them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import shapely
from shapely import Geometry, LineString, Polygon

from pix2g_kg.mapping.corrections.edit import AIM, Edit
from pix2g_kg.mapping.elements import BESIDE
from pix2g_kg.mapping.links import link_opening, rooms_beside, rooms_through
from pix2g_kg.mapping.shapes import opening_yaw, wkt
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.model import OPENINGS, UNKNOWN
from pix2g_kg.schema.shapes import axis, footprint, offset, shape_of, threshold
from pix2g_kg.structure.openings.finding import WIDEST_DOOR
from pix2g_kg.structure.walls.buildings import OUTER_WALL
from pix2g_kg.structure.walls.pieces import IN_LINE, INNER_WALL, SHORTEST, THICKEST, THINNEST, UNSEEN_ROOM

DOOR_HEIGHT = 2.05
"""Metres, assumed for a door that an operator adds."""
STUB = THICKEST / 2 + 0.05
"""Metres. What is left of a wall and is shorter than this only reached into the wall that it met."""


def add_door(edit: Edit, point: Sequence[float], width: float) -> Node:
    level, spot = edit.level_at(point), shapely.Point(point[:2])
    walls = edit.index.near("Wall", level, spot, AIM)
    if not walls:
        raise InputError(f"No wall lies within {AIM:g} m of ({point[0]:.2f}, {point[1]:.2f}).")
    # Beside a corner or a step, the nearest wall may be a stub that cannot be meant.
    nearest = min(line.distance(spot) for line in walls.values())
    lengths = {uid: line.length for uid, line in walls.items() if line.distance(spot) < nearest + BESIDE}
    fitting = [uid for uid in lengths if lengths[uid] >= width]
    if not fitting:
        longest = max(lengths.values())
        raise InputError(f"The wall there is only {longest:.2f} m long. Give a narrower door, or another point.")
    wall = edit.graph.nodes[min(fitting, key=lambda uid: walls[uid].distance(spot))]
    line = walls[wall.uid]
    centre = line.interpolate(np.clip(line.project(spot), width / 2, line.length - width / 2)).coords[0]
    yaw = direction(line)

    rooms = [edit.graph.nodes[uid] for uid, _ in rooms_through(edit.index, level, centre, yaw)]
    if not rooms or rooms[:1] == rooms[1:]:
        raise InputError(f"A door in {wall['name']} there would lead from no room to another, nor outside.")
    replaced = _openings_along(edit, level, threshold(centre, yaw, width / 2))
    state = next((old["state"] for old in replaced if old.props.get("corrected")), UNKNOWN)

    kind = "door" if width <= WIDEST_DOOR else "opening"
    place = {"x": centre[0], "y": centre[1], "z": max(room["floor_z"] for room in rooms), "yaw": yaw}
    size = {"width": width, "height": min(DOOR_HEIGHT, wall["height"]), "height_measured": False}
    door = edit.add("Door", edit.storey_of(wall), type=kind, state=state, corrected=True, **place, **size)
    for old in replaced:
        edit.remove(old, door if old.label == "Door" else None)
    edit.draft.add_edge(wall.uid, "HOSTS", door.uid)
    link_opening(edit.draft, door, [room.uid for room in rooms])
    edit.link_neighbours(rooms)
    return door


def wall_up(edit: Edit, opening: Node) -> None:
    """Removes a door or window. If it sat in no wall, a wall takes its place."""
    rooms = edit.graph.targets(opening.uid, "CONNECTS") + edit.graph.targets(opening.uid, "WINDOW_OF")
    hosts = edit.graph.sources(opening.uid, "HOSTS")
    if hosts and opening.label == "Door":
        edit.set(hosts[0], corrected=True)
    if rooms and not hosts:
        line = shape_of(opening)
        gap = sum(footprint(room).distance(line.centroid) for room in rooms)
        add_wall(edit, line, max(gap, THINNEST) if len(rooms) == 2 else OUTER_WALL, rooms)
    edit.remove(opening)


def lies_in_one_room(edit: Edit, uid: str) -> bool:
    """Whether mapping has since joined the two sides of an opening."""
    line = edit.shape_then(uid)
    if line.is_empty:
        return False
    sides = [
        room for room, _ in rooms_through(edit.index, edit.level_then(uid), line.centroid.coords[0], direction(line))
    ]
    return len(sides) == 2 and sides[0] == sides[1]


def fill_gap(edit: Edit, start: Sequence[float], end: Sequence[float]) -> list[Node]:
    """Walls the stretches of a line along the edge of rooms that have no wall yet. Returns those rooms."""
    level, line = edit.level_at(start), LineString([start[:2], end[:2]])
    if line.length < SHORTEST:
        raise InputError(f"A wall needs two points that are at least {SHORTEST} m apart.")
    near = edit.index.near("Room", level, line, THICKEST)
    for uid, floor in near.items():
        if line.intersection(offset(floor, -BESIDE)).length > SHORTEST:
            raise InputError(f"That line runs through {edit.graph.nodes[uid]['name']}. Split the room with a wall.")
    yaw, standing = direction(line), edit.index.near("Wall", level, line, BESIDE).values()
    alongside = [wall.buffer(BESIDE, cap_style="flat") for wall in standing if _are_parallel(direction(wall), yaw)]
    gaps = [gap for gap in shapely.get_parts(line - shapely.union_all([Polygon(), *alongside])) if gap.length > IN_LINE]
    if edit.is_new and not gaps:
        raise InputError("A wall stands along all of that line already.")
    for gap in gaps:
        rooms = _rooms_along(edit, level, gap)
        if not rooms:
            raise InputError("No room lies along that line.")
        wall = add_wall(edit, gap, INNER_WALL if len(rooms) > 1 else OUTER_WALL, rooms)
        for opening in _openings_along(edit, level, gap):
            if not edit.graph.sources(opening.uid, "HOSTS"):
                edit.draft.add_edge(wall.uid, "HOSTS", opening.uid)
    return _rooms_along(edit, level, line)


def delete_stray(edit: Edit, wall: Node, was: Geometry) -> None:
    line = shape_of(wall)
    left, right = rooms_beside(edit.index, edit.index.level_of(wall.uid), line, wall["thickness"])
    if left and right and set(left) != set(right) and line.length > AIM:
        raise InputError(f"{wall['name']} parts two rooms. Merge them, or add a door.")
    if line.length > was.length + AIM > AIM:
        raise InputError(f"{wall['name']} has grown to {line.length:.1f} m since it was deleted, so it is kept.")
    for window in edit.graph.targets(wall.uid, "HOSTS", "Window"):
        edit.remove(window)
    edit.remove(wall)


def add_wall(edit: Edit, line: LineString, thickness: float, rooms: Sequence[Node]) -> Node:
    """It runs on to the walls at its ends, so that they meet in a BIM tool."""
    level, z = edit.index.level_of(rooms[0].uid), min(room["floor_z"] for room in rooms)
    start, end = shapely.get_coordinates(line)
    line = LineString([_carried_to_a_wall(edit, level, start, end), _carried_to_a_wall(edit, level, end, start)])
    wall = edit.add(
        "Wall",
        edit.storey_of(rooms[0]),
        type="interior" if len(rooms) > 1 else "exterior",
        z=z,
        height=max(room["floor_z"] + room["height"] for room in rooms) - z,
        thickness=thickness,
        thickness_measured=False,
        corrected=True,
        **_placed_on(line),
    )
    edit.draft.link(wall.uid, "BOUNDS", [room.uid for room in rooms])
    return wall


def cut_away(edit: Edit, wall: Node, area: Geometry, room: Node) -> list[Node]:
    """Takes out the stretch of a room's wall that lies in the area, unless another room has it too.

    Returns what is left. The longest piece keeps the uid.
    """
    line, bounded = shape_of(wall), {each.uid for each in edit.graph.targets(wall.uid, "BOUNDS")}
    for other in sorted(bounded - {room.uid}):
        area -= offset(edit.index[other], wall["thickness"] / 2 + IN_LINE)
    if line.intersection(area).length < THINNEST:
        return [wall]
    level, storey = edit.index.level_of(wall.uid), edit.storey_of(wall)
    openings = edit.graph.targets(wall.uid, "HOSTS")
    pieces: list[Node] = []
    for rest in sorted(shapely.get_parts(line - area), key=lambda rest: -rest.length):
        sides = rooms_beside(edit.index, level, rest, wall["thickness"]) if rest.length > 2 * IN_LINE else []
        rooms = sorted(bounded.intersection(uid for side in sides for uid in side))
        if rooms and (rest.length > STUB or rooms != [room.uid]):
            props = edit.props_to_copy(wall) | _placed_on(rest)
            piece = edit.add("Wall", storey, **props) if pieces else edit.set(wall, **_placed_on(rest))
            edit.draft.link(piece.uid, "BOUNDS", rooms)
            hosted = [opening.uid for opening in openings if rest.dwithin(shape_of(opening).centroid, BESIDE)]
            edit.draft.link(piece.uid, "HOSTS", hosted)
            openings = [opening for opening in openings if opening.uid not in hosted]
            pieces.append(piece)
    if not pieces:
        edit.remove(wall)
    return pieces


def faces_outdoors(edit: Edit, wall: Node) -> bool:
    """Along most of it, no room lies behind one of its faces."""
    start, end = axis(wall)
    across = np.array([start[1] - end[1], end[0] - start[0]]) / math.dist(start, end)
    level = edit.index.level_of(wall.uid)

    def is_open(share: float, side: int) -> bool:
        foot = start + share * (end - start)
        return not edit.index.near("Room", level, LineString([foot, foot + side * UNSEEN_ROOM * across]))

    return any(sum(is_open(share, side) for share in (0.2, 0.5, 0.8)) >= 2 for side in (1, -1))


def direction(line: LineString) -> float:
    (x0, y0), (x1, y1) = shapely.get_coordinates(line)[[0, -1]]
    return opening_yaw(math.atan2(y1 - y0, x1 - x0))


def _are_parallel(yaw: float, other: float) -> bool:
    return abs(math.cos(yaw - other)) > math.cos(math.pi / 4)


def _rooms_along(edit: Edit, level: int, line: LineString) -> list[Node]:
    left, right = rooms_beside(edit.index, level, line, THICKEST)
    return [edit.graph.nodes[uid] for uid in dict.fromkeys(left + right)]


def _openings_along(edit: Edit, level: int, line: LineString) -> list[Node]:
    near = [edit.graph.nodes[uid] for label in OPENINGS for uid in edit.index.near(label, level, line, BESIDE)]
    return [opening for opening in near if _are_parallel(opening["yaw"], direction(line))]


def _placed_on(line: LineString) -> dict[str, object]:
    return {"axis": wkt(line), "x": line.centroid.x, "y": line.centroid.y}


def _carried_to_a_wall(edit: Edit, level: int, tip: np.ndarray, tail: np.ndarray) -> np.ndarray:
    onward = LineString([tip, tip + (tip - tail) / math.dist(tip, tail) * STUB])
    crossings = [line & onward for line in edit.index.near("Wall", level, onward).values()]
    return min(shapely.get_coordinates(crossings), key=lambda point: math.dist(point, tip), default=tip)
