"""Keeps the graph's doors, windows, stairs and walls, and the edges that tie them to rooms."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from statistics import median

import numpy as np
import shapely
from shapely import Geometry

from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.mapping.hierarchy import nearest_level
from pix2g_kg.mapping.identities import heirs
from pix2g_kg.mapping.passages import PARTY_WALL, link_neighbours, set_adjacent, sharing_a_wall
from pix2g_kg.mapping.rooms import Rooms
from pix2g_kg.mapping.shapes import ShapeIndex, opening_shape, threshold, wkt
from pix2g_kg.mapping.stitching import carried_on
from pix2g_kg.schema.graph import Node
from pix2g_kg.structure.plan import Opening, StairShape
from pix2g_kg.structure.storeys.tracking import SAME_LEVEL
from pix2g_kg.structure.walls.finding import find_walls

THROUGH_WALL = 0.9
"""Metres from the middle of a door within which its rooms begin."""
BESIDE = 0.3
"""Metres by which two estimates of one door or wall may differ."""
WALL_HORIZON = 10.0
"""Metres beyond an update within which walls are measured again. A longer wall keeps its far end."""
STAIR_REACH = 1.5
"""Metres from the end of a stair to the room that it serves."""
_PROBES = np.outer((1, -1), np.arange(1, 6) * THROUGH_WALL / 5)


class Fabric:
    def __init__(self, draft: GraphDraft, index: ShapeIndex, rooms: Rooms) -> None:
        self._draft, self._graph, self._index, self._rooms = draft, draft.graph, index, rooms

    def replace_openings(
        self, level: int, found: Sequence[Opening], trusted: Geometry, imposed: Sequence[Opening]
    ) -> None:
        """What was found counts in and beside the trusted area. What an operator imposed counts anywhere."""
        spots = [shapely.Point(opening.centre) for opening in imposed]
        area = shapely.GeometryCollection([trusted, *spots]).buffer(BESIDE, join_style="mitre")
        found = [
            *imposed,
            *(o for o in found if not any(s.dwithin(shapely.Point(o.centre), 2 * BESIDE) for s in spots)),
        ]
        for label in ("Door", "Window"):
            new = [
                o for o in found if (o.kind == "window") == (label == "Window") and shapely.contains_xy(area, *o.centre)
            ]
            known = {
                uid: shape.buffer(BESIDE, 2) for uid, shape in self._index.near(label, level, area, BESIDE).items()
            }
            uids, _ = heirs(known, [threshold(o.centre, o.yaw, o.width).buffer(BESIDE, 2) for o in new])
            for uid in known:
                if uid not in uids and shapely.contains_xy(area, *self._graph.nodes[uid].position[:2]):
                    self.retire(uid)
            for match, o in zip(uids, new, strict=True):
                measured = {"height_measured": o.height_measured, "state": o.state} if label == "Door" else {}
                (x, y), yaw = o.centre, (o.yaw + math.pi / 4) % math.pi - math.pi / 4
                uid = match or self._draft.new_uid(label)
                self._put(
                    label,
                    uid,
                    level,
                    type=o.kind,
                    x=x,
                    y=y,
                    z=o.bottom_z,
                    yaw=yaw,
                    width=o.width,
                    height=o.height,
                    **measured,
                )

    def add_stair(self, stair: StairShape, lower: int, storey: str, is_lift: bool) -> str:
        near, height = self._index.near("Stair", lower, stair.footprint, BESIDE), np.ptp(stair.path[:, 2])
        # One shaft holds a ride to each storey.
        known = {uid: shape for uid, shape in near.items() if abs(self._graph.nodes[uid]["rise"] - height) < SAME_LEVEL}
        (uid,), _ = heirs(known, [stair.footprint])
        uid, (x, y, z), rise = uid or self._draft.new_uid("Stair"), stair.path[0], stair.path[-1, 2] - stair.path[0, 2]
        path = shapely.LineString(stair.path).simplify(0.05)
        kind = "stair" if path.length > rise / 2 and not is_lift else "elevator"
        shape = {"footprint": wkt(stair.footprint), "path": shapely.to_wkt(path, rounding_precision=3)}
        self._put("Stair", uid, lower, type=kind, x=x, y=y, z=z, width=stair.width, rise=rise, **shape)
        self._draft.set_parent(uid, storey)
        return uid

    def connect(self, level: int, area: Geometry, elevations: Sequence[float], rooms: Iterable[str]) -> None:
        """Finds the rooms of each opening and stair in the area, then the ways out of those and of `rooms`."""
        rooms = set(rooms)
        for label in ("Door", "Window"):
            for uid in self._index.near(label, level, area, THROUGH_WALL):
                sides = list(self._sides(self._graph.nodes[uid], level))
                if not sides or (len(sides) == 2 and sides[0][0] == sides[1][0]):
                    self.retire(uid)
                else:
                    self._share_storey(uid, sides[0][0])
                    rooms |= self._link_rooms(uid, [room for room, _ in sides if label == "Door"])
        for lower in range(len(elevations)):
            for uid in self._index.near("Stair", lower, area, STAIR_REACH):
                ends = shapely.get_coordinates(shapely.from_wkt(self._graph.nodes[uid]["path"]), include_z=True)[
                    [0, -1]
                ]
                served = [self._room_at(shapely.Point(x, y), nearest_level(elevations, z)) for x, y, z in ends]
                rooms |= self._link_rooms(uid, [room for room in served if room])
        # Edges run both ways, so a corridor's are all covered from its neighbours' side, unless its spot has moved.
        alive = sorted(rooms & self._graph.nodes.keys())
        hub = max(alive, key=lambda room: sum(1 for _ in self._graph.touching(room)), default=None)
        for room in alive:
            if room != hub or self._draft.has_moved(room):
                link_neighbours(self._draft, room)

    def rebuild_walls(self, level: int, area: Geometry) -> None:
        known = self._index.near("Wall", level, area)
        horizon = area.envelope.buffer(WALL_HORIZON, join_style="mitre")
        reach = shapely.GeometryCollection([area, *known.values()]).envelope & horizon
        rooms = self._index.near("Room", level, reach, PARTY_WALL)
        uids, footprints = list(rooms), list(rooms.values())
        openings = [
            self._graph.nodes[uid] for label in ("Door", "Window") for uid in self._index.near(label, level, reach, 1.0)
        ]
        shapes = [opening_shape(node, tuple(spot for _, spot in self._sides(node, level))) for node in openings]
        walls = (
            find_walls(footprints, shapes, area, frontiers=[self._rooms.frontier(uid) for uid in uids]) if rooms else []
        )
        axes = [shapely.LineString([wall.start, wall.end]) for wall in walls]
        known |= self._superseded(level, axes, known) if axes else {}
        axes = [carried_on(axis, known.values(), horizon) for axis in axes]
        matches, successors = heirs(dict(zip(known, _strips(known.values()), strict=True)), list(_strips(axes)))
        kept = [uid or self._draft.new_uid("Wall") for uid in matches]
        for uid, wall, axis in zip(kept, walls, axes, strict=True):
            bounded = [self._graph.nodes[uids[room]] for room in wall.rooms]
            if not horizon.contains(axis):
                bounded += [room for room in self._graph.targets(uid, "BOUNDS") if room.uid not in rooms]
            z, (x, y) = min(room["floor_z"] for room in bounded), shapely.get_coordinates(axis).mean(axis=0)
            self._put(
                "Wall",
                uid,
                level,
                type="exterior" if wall.exterior else "interior",
                x=x,
                y=y,
                z=z,
                axis=shapely.to_wkt(axis, rounding_precision=3),
                height=median(room["floor_z"] + room["height"] for room in bounded) - z,
                thickness=wall.thickness,
                thickness_measured=wall.thickness_measured,
            )
            self._draft.link(uid, "BOUNDS", [room.uid for room in bounded])
            self._share_storey(uid, bounded[0].uid)
        for uid in (uid for uid in known if uid not in kept):
            self.retire(uid, kept[successors[uid]] if uid in successors else None)
        for opening in openings:
            self._host(opening, level)

    def link_adjacent(self, level: int, changed: Iterable[str], area: Geometry) -> None:
        """Looks again at each pair of a changed room and a room in the area."""
        around = self._index.near("Room", level, area, PARTY_WALL)
        for room in (room for room in changed if room in self._index):
            was = {other.uid for other in self._graph.targets(room, "ADJACENT_TO")} & around.keys()
            others = {uid: shape for uid, shape in around.items() if uid != room}
            for other in sorted(was ^ sharing_a_wall(self._index[room], others)):
                set_adjacent(self._draft, room, other, other not in was)

    def _superseded(self, level: int, axes: list[Geometry], known: dict[str, Geometry]) -> dict[str, Geometry]:
        """Walls outside the area that a new, longer wall runs through."""
        lines = shapely.MultiLineString(axes)
        beside = {uid: other for uid, other in self._index.near("Wall", level, lines, 0.1).items() if uid not in known}
        others = np.array(list(beside.values()), object)
        other, axis = shapely.STRtree(axes).query(others, "dwithin", 0.1)
        lengths = shapely.length(shapely.intersection(others[other], _strips(axes[n] for n in axis)))
        through = other[lengths > np.maximum(0.5 * shapely.length(others[other]), 2 * BESIDE)]
        return {uid: line for number, (uid, line) in enumerate(beside.items()) if number in through}

    def _host(self, opening: Node, level: int) -> None:
        line = self._index[opening.uid]
        walls = self._index.near("Wall", level, line.centroid, BESIDE)
        gaps = {uid: shapely.distance(shapely.points(line.coords), axis).max() for uid, axis in walls.items()}
        host = min((uid for uid in gaps if gaps[uid] < BESIDE), key=gaps.__getitem__, default=None)
        for wall in self._graph.sources(opening.uid, "HOSTS"):
            if wall.uid != host:
                self._draft.remove_edge(wall.uid, "HOSTS", opening.uid)
        if host:
            self._draft.add_edge(host, "HOSTS", opening.uid)

    def _sides(self, opening: Node, level: int) -> Iterable[tuple[str, tuple[float, float]]]:
        """The first room in each direction through the opening, and a point in it."""
        x, y, _ = opening.position
        rooms = self._index.near("Room", level, shapely.Point(x, y), THROUGH_WALL)
        dx, dy = -math.sin(opening["yaw"]), math.cos(opening["yaw"])
        xs, ys, uids = x + dx * _PROBES, y + dy * _PROBES, list(rooms)
        inside = shapely.contains_xy(np.array(list(rooms.values()), object), xs[..., None], ys[..., None])
        for side in (0, 1):
            for step, room in np.argwhere(inside[side])[:1].tolist():
                yield uids[room], (float(xs[side, step]), float(ys[side, step]))

    def _room_at(self, point: Geometry, level: int) -> str | None:
        rooms = self._index.near("Room", level, point, STAIR_REACH)
        return min(rooms, key=lambda uid: rooms[uid].distance(point), default=None)

    def _link_rooms(self, uid: str, rooms: list[str]) -> set[str]:
        """Returns the rooms that it connects, or did."""
        before = {room.uid for room in self._graph.targets(uid, "CONNECTS")}
        self._draft.link(uid, "CONNECTS", rooms)
        return before | set(rooms)

    def _share_storey(self, uid: str, room: str) -> None:
        if storey := self._graph.parent(room):
            self._draft.set_parent(uid, storey.uid)

    def _put(self, label: str, uid: str, level: int, **props: object) -> None:
        if self._draft.put(label, uid, **props):
            self._index.add(self._graph.nodes[uid], level)

    def retire(self, uid: str, successor: str | None = None) -> None:
        rooms = [room.uid for room in self._graph.targets(uid, "CONNECTS")]
        self._draft.retire(uid, successor)
        self._index.remove(uid)
        for room in rooms:
            link_neighbours(self._draft, room)


def _strips(axes: Iterable[Geometry]) -> np.ndarray:
    return shapely.buffer(np.array(list(axes), object), BESIDE / 2, cap_style="flat")
