"""Merges, splits and deletes rooms. Walls and doors are edited where they stand, so that nothing else changes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import shapely
from shapely import Geometry, LineString, Polygon

from pix2g_kg.mapping.corrections import walls
from pix2g_kg.mapping.corrections.edit import CERTAIN, Edit
from pix2g_kg.mapping.draft import has_default_name
from pix2g_kg.mapping.elements import BESIDE
from pix2g_kg.mapping.links import THROUGH_WALL, link_opening, rooms_beside, rooms_through
from pix2g_kg.mapping.rooms import is_well_inside
from pix2g_kg.mapping.shapes import wkt
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.shapes import footprint, offset, parsed, polygons, rectangle, shape_of, walking_line
from pix2g_kg.structure.walls.pieces import INNER_WALL, THICKEST, UNSEEN_ROOM

SMALLEST_PART = 1.0
"""Square metres that a split leaves on each side."""
HAIR = 0.01
"""Metres: the gap that a split leaves where there is no wall, and the tolerance where two shapes meet."""
LARGEST_TABLE = 4.0
"""Square metres."""
OUTGROWN = 2.0
"""A deleted room that has grown to this many times its area has been entered, and is a real one."""


def merge(edit: Edit, rooms: Sequence[Node]) -> None:
    """The first room takes over the others, and the floor where the walls between them stood."""
    if len(rooms) == 1:
        return
    if len({edit.storey_of(room).uid for room in rooms}) > 1:
        raise InputError("These rooms cannot be merged: they are not all on one storey.")
    if len({room["no_go"] for room in rooms}) > 1:
        closed = next(room for room in rooms if room["no_go"])
        raise InputError(f"{closed['name']} is closed to routes, and not all the others are. Make them alike first.")
    doors = _doors_among(edit, rooms)
    if locked := [door for door in doors if door["state"] == "locked"]:
        raise InputError(
            f"{locked[0]['name']} between these rooms is locked, and a merge would open it. Unlock it first."
        )
    seam = _seam_between(edit, rooms, doors)
    parts = polygons(offset(shapely.union_all([seam, *(offset(footprint(room), HAIR) for room in rooms)]), -HAIR))
    if not parts[0].intersects([shapely.Point(room.position) for room in rooms]).all():
        raise InputError("These rooms cannot be merged: each must be next to another of them.")
    furniture = _closed_in(edit, parts[0], rooms)
    floor = shapely.union_all([parts[0], furniture]).simplify(HAIR / 2)

    doorways = [_doorway(door, 2 * BESIDE) for door in doors if door["state"] != "shut"]
    doorways += [parsed(room["doorways"]) for room in rooms if "doorways" in room.props]
    merged = edit.set(
        rooms[0],
        footprint=wkt(floor),
        area=floor.area,
        explored=round(np.average([room["explored"] for room in rooms], weights=[room["area"] for room in rooms]), 2),
        doorways=_wkt_of_all(doorways),
        **_said_of(rooms),
    )
    between = offset(seam | offset(furniture, BESIDE), HAIR) & offset(floor, -HAIR)
    bounding = {wall.uid: wall for room in rooms for wall in edit.graph.sources(room.uid, "BOUNDS", "Wall")}
    hosted = [opening for uid in bounding for opening in edit.graph.targets(uid, "HOSTS")]
    for opening in [*doors, *(each for each in hosted if between.contains(shape_of(each).centroid))]:
        edit.remove(opening)
    _hand_over(edit, rooms, [merged])
    for uid in sorted(bounding):
        walls.cut_away(edit, bounding[uid], between, merged)
    edit.infer_types([merged])


def with_largest_on_the_left(room: Node, start: list[float], end: list[float]) -> tuple[list[float], list[float]]:
    """The part on the left of a cut keeps the room's uid, however the parts grow."""
    if math.dist(start, end) < HAIR:
        raise InputError("A split needs two different points.")
    parts, _ = _cut(footprint(room), start, end, HAIR)
    return (start, end) if _is_on_the_left(parts[0], start, end) else (end, start)


def split(edit: Edit, rooms: Sequence[Node], start: list[float], end: list[float], with_wall: bool) -> None:
    """Cuts the first of the rooms that the line crosses."""
    gap = INNER_WALL if with_wall else HAIR
    for room in rooms:
        parts, chords = _cut(footprint(room), start, end, gap)
        if len(parts) > 1:
            break
    else:
        return _keep_parted(edit, rooms[0], start, end, with_wall)

    kept = next((part for part in parts if _is_on_the_left(part, start, end)), parts[0])
    storey, shared = edit.storey_of(room), edit.props_to_copy(room)
    new = [edit.add("Room", storey, **shared | _part_of(room, part)) for part in parts if part is not kept]
    former = [uid for uid in room.props.get("former_uids", ()) if uid not in edit.graph.nodes]
    new.append(edit.set(room, former_uids=former or None, **_part_of(room, kept)))
    _hand_over(edit, [room], new)
    for chord in chords:
        sides = [part for part in new if footprint(part).dwithin(chord.centroid, gap)]
        if with_wall:
            walls.add_wall(edit, chord, gap, sides)
        else:
            place = {"x": chord.centroid.x, "y": chord.centroid.y, "z": room["floor_z"], "yaw": walls.direction(chord)}
            size = {"width": chord.length, "height": room["height"], "height_measured": False}
            way = edit.add("Door", storey, type="opening", state="open", **place, **size)
            link_opening(edit.draft, way, [side.uid for side in sides])
    edit.link_neighbours(new)
    edit.infer_types(new)
    return None


def delete(edit: Edit, rooms: Sequence[Node], area_then: float) -> None:
    edit.reach += UNSEEN_ROOM
    for room in rooms:
        if not edit.is_new and room["area"] > OUTGROWN * area_then > 0:
            raise InputError(f"{room['name']} has grown to {room['area']:.0f} m² since it was deleted, so it is kept.")
        storey = edit.storey_of(room)
        bounding = sorted(edit.graph.sources(room.uid, "BOUNDS", "Wall"), key=lambda wall: wall.uid)
        _hand_over(edit, [room], [])
        for wall in bounding:
            is_shared = bool(edit.graph.targets(wall.uid, "BOUNDS"))
            needless = offset(footprint(room) if is_shared else shape_of(wall), wall["thickness"] + THICKEST)
            for piece in walls.cut_away(edit, wall, needless, room):
                if walls.faces_outdoors(edit, piece):
                    edit.set(piece, type="exterior")
        edit.layout.hierarchy.shrink(storey, footprint(room))


def _hand_over(edit: Edit, old: Sequence[Node], new: Sequence[Node]) -> None:
    """Ties all that belonged to the old rooms to the new ones, and removes the old rooms that are not among those."""
    draft, level, storey = edit.draft, edit.index.level_of(old[0].uid), edit.storey_of(old[0])
    uids = [room.uid for room in new]

    def nearest(node: Node) -> list[str]:
        ends = walking_line(node)[[0, -1]] if node.label == "Stair" else [node.position]
        spot = shapely.Point(min(ends, key=lambda end: abs(end[2] - old[0]["floor_z"]))[:2])
        return sorted(uids, key=lambda uid: edit.index[uid].distance(spot))[:1]

    def bounded_by(wall: Node) -> list[str]:
        if len(touched := [uid for uid in uids if edit.index[uid].dwithin(shape_of(wall), THICKEST)]) == 1:
            return touched
        left, right = rooms_beside(edit.index, level, shape_of(wall), wall["thickness"])
        return [uid for uid in uids if uid in left or uid in right] or nearest(wall)

    for room in old:
        for thing in edit.graph.targets(room.uid, "CONTAINS"):
            draft.set_parent(thing.uid, next(iter(nearest(thing)), storey.uid))
        for edge in list(edit.graph.touching(room.uid)):
            node = edit.graph.nodes[edge.start]
            if edge.end == room.uid and node.label not in ("Room", "Storey"):
                draft.remove_edge(*edge.key)
                for uid in bounded_by(node) if node.label == "Wall" else nearest(node):
                    draft.add_edge(node.uid, edge.type, uid)
                if node.label not in ("Wall", "Robot") and not edit.graph.targets(node.uid, edge.type):
                    edit.remove(node)
    for room in old:
        if room.uid not in uids:
            edit.remove(room, new[0] if new else None)
    edit.link_neighbours(new)
    edit.layout.elements.link_adjacent(level, uids, shapely.GeometryCollection([footprint(room) for room in old]))


def _said_of(rooms: Sequence[Node]) -> dict[str, object]:
    """What operators have said of the parts holds for the merged room. The first name and type win."""
    said: dict[str, object] = {
        "note": "\n".join(dict.fromkeys(room["note"] for room in rooms if "note" in room.props)) or None,
        "tags": list(dict.fromkeys(tag for room in rooms for tag in room.props.get("tags", ()))) or None,
    }
    for room in reversed(rooms):
        if not has_default_name(room):
            said["name"] = room["name"]
        if room["confidence"] == CERTAIN:
            said |= {"type": room["type"], "confidence": CERTAIN}
    return said


def _doors_among(edit: Edit, rooms: Sequence[Node]) -> list[Node]:
    uids = {room.uid for room in rooms}
    doors = {door.uid: door for room in rooms for door in edit.graph.sources(room.uid, "CONNECTS", "Door")}
    sides = {uid: {room.uid for room in edit.graph.targets(uid, "CONNECTS")} for uid in doors}
    return [doors[uid] for uid in sorted(doors) if len(sides[uid] & uids) == 2]


def _doorway(door: Node, depth: float) -> Polygon:
    return rectangle(door.position, door["yaw"], door["width"], depth)


def _seam_between(edit: Edit, rooms: Sequence[Node], doors: Sequence[Node]) -> Geometry:
    """The strips between the rooms: where they are a wall's thickness apart, or a door joins them."""
    floors, radius = [footprint(room) for room in rooms], THICKEST / 2 + HAIR
    closed = offset(offset(shapely.union_all(floors), radius), -radius)
    reaches = [floor.buffer(THICKEST + HAIR, quad_segs=2) for floor in floors]
    strips = [closed & one & other for one, other in combinations(reaches, 2) if one.intersects(other)]
    for door in doors:
        tunnel = _doorway(door, 2 * THROUGH_WALL)
        strips.append(shapely.convex_hull(shapely.GeometryCollection([tunnel & floor for floor in floors])) & tunnel)
    seam = shapely.union_all([Polygon(), *(part for strip in strips for part in polygons(strip))])
    near = edit.index.near("Room", edit.index.level_of(rooms[0].uid), seam)
    others = [offset(shape, 2 * HAIR) for uid, shape in near.items() if all(uid != room.uid for room in rooms)]
    return seam - shapely.union_all([Polygon(), *others])


def _closed_in(edit: Edit, merged: Polygon, rooms: Sequence[Node]) -> Geometry:
    """The small holes that lie between the rooms. Mostly they are the tables along which a hall was wrongly parted."""
    level, own = edit.index.level_of(rooms[0].uid), {room.uid for room in rooms}
    holes = [hole for hole in map(Polygon, merged.interiors) if hole.area < LARGEST_TABLE]
    beside = [edit.index.near("Room", level, hole, 2 * HAIR).keys() for hole in holes]
    shared = [hole for hole, uids in zip(holes, beside, strict=True) if len(uids) > 1 and uids <= own]
    return shapely.union_all([Polygon(), *shared])


def _cut(floor: Geometry, start: list[float], end: list[float], gap: float) -> tuple[list[Polygon], list[LineString]]:
    """The parts, largest first, and the chords between them.

    The line runs on from wall to wall, however the room has grown. It does not reach into another wing of the room.
    """
    drawn = LineString([start, end])
    along = np.subtract(end, start) / drawn.length
    middle = np.add(start, along * (np.subtract(floor.centroid.coords[0], start) @ along))
    line = LineString([middle - along * floor.length, middle + along * floor.length])
    # A pillar or the stub of a wall does not end the cut.
    runs = [run for run in shapely.get_parts(line & floor.buffer(BESIDE)) if run.dwithin(drawn, HAIR)]
    chords = [chord for run in runs for chord in shapely.get_parts(shapely.line_merge(run & floor)) if chord.length]
    while chords:
        strips = [chord.buffer(gap / 2, cap_style="square") for chord in chords]
        parts = polygons(floor - shapely.union_all(strips))
        beside = [[part for part in parts if part.dwithin(strip, HAIR / 10)] for strip in strips]
        parting = [len(sides) > 1 and sides[-1].area >= SMALLEST_PART for sides in beside]
        if all(parting):
            return parts, [LineString(shapely.get_coordinates(chord)[[0, -1]]) for chord in chords]
        # A chord that only nips off a corner is left out, the shortest first.
        chords.remove(min((c for c, parts_it in zip(chords, parting, strict=True) if not parts_it), key=shapely.length))
    return polygons(floor), []


def _is_on_the_left(part: Polygon, start: list[float], end: list[float]) -> bool:
    """Judged where the part is nearest to the cut, as it may bend round the cut's end."""
    nearest = shapely.shortest_line(offset(part, -HAIR), LineString([start, end]).centroid).coords[0]
    (dx, dy), (x, y) = np.subtract(end, start), np.subtract(nearest, start)
    return dx * y - dy * x > 0


def _part_of(room: Node, part: Polygon) -> dict[str, object]:
    x, y, _ = room.position
    if not is_well_inside(part, x, y):
        x, y = shapely.maximum_inscribed_circle(part, 0.05).coords[0]
    doorways = polygons(parsed(room.props.get("doorways", "POLYGON EMPTY")) & part)
    return {"footprint": wkt(part), "area": part.area, "x": x, "y": y, "doorways": _wkt_of_all(doorways)}


def _wkt_of_all(areas: Sequence[Geometry]) -> str | None:
    return shapely.to_wkt(shapely.union_all(areas), rounding_precision=3) if areas else None


def _keep_parted(edit: Edit, room: Node, start: list[float], end: list[float], with_wall: bool) -> None:
    """Mapping may have come to part the room along the same line, and then only the wall can be missing."""
    line, level = LineString([start, end]), edit.index.level_of(room.uid)
    sides = {uid for uid, _ in rooms_through(edit.index, level, line.centroid.coords[0], walls.direction(line))}
    if edit.is_new or len(sides) < 2:
        raise InputError(f"That line does not cut {room['name']} into parts of a square metre or more.")
    for door in _doors_among(edit, [edit.graph.nodes[uid] for uid in sides]) if with_wall else ():
        if line.dwithin(shape_of(door).centroid, THROUGH_WALL):
            walls.wall_up(edit, door)
