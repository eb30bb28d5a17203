"""Keeps the graph's doors, windows, stairs and walls, and the edges that tie them to rooms."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from statistics import median

import numpy as np
import shapely
from shapely import Geometry

from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.mapping.identities import match_uids
from pix2g_kg.mapping.links import STAIR_REACH, THROUGH_WALL, host_wall, link_opening, nearest_room, rooms_through
from pix2g_kg.mapping.passages import PARTY_WALL, link_neighbours, set_adjacent, sharing_a_wall
from pix2g_kg.mapping.rooms import Rooms
from pix2g_kg.mapping.shapes import ShapeIndex, opening_shape, opening_yaw, wkt
from pix2g_kg.mapping.stitching import extended_past_horizon
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.model import OPENINGS
from pix2g_kg.schema.shapes import threshold, walking_line
from pix2g_kg.structure.plan import Opening, StairShape
from pix2g_kg.structure.storeys.shapes import SAME_LEVEL, nearest_level
from pix2g_kg.structure.walls.finding import find_walls

BESIDE = 0.3
"""Metres by which two estimates of one door or wall may differ."""
WALL_HORIZON = 10.0
"""Metres beyond an update within which walls are measured again. A longer wall keeps its far end."""


class BuildingElements:
    def __init__(self, draft: GraphDraft, index: ShapeIndex, rooms: Rooms) -> None:
        self._draft, self._graph, self._index, self._rooms = draft, draft.graph, index, rooms

    def replace_openings(self, level: int, found: Sequence[Opening], trusted: Geometry) -> None:
        """What was found counts in and beside the trusted area."""
        area = trusted.buffer(BESIDE, join_style="mitre")
        found = [opening for opening in found if shapely.contains_xy(area, *opening.centre)]
        for label in OPENINGS:
            new = [opening for opening in found if (opening.kind == "window") == (label == "Window")]
            near = self._index.near(label, level, area, BESIDE)
            known = {uid: line.buffer(BESIDE, 2) for uid, line in near.items()}
            uids, _ = match_uids(known, [threshold(o.centre, o.yaw, o.width).buffer(BESIDE, 2) for o in new])
            for uid in known:
                if uid not in uids and shapely.contains_xy(area, *self._graph.nodes[uid].position[:2]):
                    self._retire(uid)
            for match, opening in zip(uids, new, strict=True):
                self._put_opening(label, match or self._draft.new_uid(label), level, opening)

    def _put_opening(self, label: str, uid: str, level: int, opening: Opening) -> None:
        x, y = opening.centre
        props = {"x": x, "y": y, "z": opening.bottom_z, "yaw": opening_yaw(opening.yaw)}
        props |= {"width": opening.width, "height": opening.height}
        seen = {"height_measured": opening.height_measured, "state": opening.state} if label == "Door" else {}
        self._put(label, uid, level, type=opening.kind, **props, **seen)

    def add_stair(self, stair: StairShape, lower: int, storey: str, is_lift: bool) -> str:
        near, height = self._index.near("Stair", lower, stair.footprint, BESIDE), np.ptp(stair.path[:, 2])
        # One shaft holds a ride to each storey.
        known = {uid: shape for uid, shape in near.items() if abs(self._graph.nodes[uid]["rise"] - height) < SAME_LEVEL}
        (uid,), _ = match_uids(known, [stair.footprint])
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
        for label in OPENINGS:
            for uid in self._index.near(label, level, area, THROUGH_WALL):
                opening = self._graph.nodes[uid]
                beside = list(rooms_through(self._index, level, opening.position, opening["yaw"]))
                sides = [room for room, _ in beside]
                is_within_a_room = len(sides) == 2 and sides[0] == sides[1]
                if is_within_a_room and opening.props.get("state") == "open":
                    # Two rooms have turned out to be one. Their threshold would be taken for a wall, and is floor.
                    way = shapely.LineString([spot for _, spot in beside])
                    self._rooms.add_floor(sides[0], way.buffer(opening["width"] / 2, cap_style="flat"))
                if not sides or is_within_a_room:
                    self._retire(uid)
                    continue
                self._share_storey(uid, sides[0])
                rooms |= self._connected_by(uid)
                link_opening(self._draft, opening, sides)
                rooms |= self._connected_by(uid)
        for lower in range(len(elevations)):
            for uid in self._index.near("Stair", lower, area, STAIR_REACH):
                rooms |= self.link_stair(uid, elevations)
        # Edges run both ways, so a corridor's are all covered from its neighbours' side, unless its spot has moved.
        alive = sorted(rooms & self._graph.nodes.keys())
        hub = max(alive, key=lambda room: sum(1 for _ in self._graph.touching(room)), default=None)
        for room in alive:
            if room != hub or self._draft.has_moved(room):
                link_neighbours(self._draft, room)

    def link_stair(self, uid: str, elevations: Sequence[float]) -> set[str]:
        """Returns the rooms that it connects, or did."""
        before = self._connected_by(uid)
        served = [
            nearest_room(self._index, nearest_level(elevations, z), shapely.Point(x, y), STAIR_REACH)
            for x, y, z in walking_line(self._graph.nodes[uid])[[0, -1]]
        ]
        self._draft.link(uid, "CONNECTS", [room for room in served if room])
        return before | self._connected_by(uid)

    def rebuild_walls(self, level: int, area: Geometry) -> None:
        known = self._index.near("Wall", level, area)
        horizon = area.envelope.buffer(WALL_HORIZON, join_style="mitre")
        reach = shapely.GeometryCollection([area, *known.values()]).envelope & horizon
        rooms = self._index.near("Room", level, reach, PARTY_WALL)
        uids, footprints = list(rooms), list(rooms.values())
        openings = [self._graph.nodes[uid] for label in OPENINGS for uid in self._index.near(label, level, reach, 1.0)]
        shapes = [opening_shape(node) for node in openings]
        walls = (
            find_walls(footprints, shapes, area, frontiers=[self._rooms.frontier(uid) for uid in uids]) if rooms else []
        )
        axes = [shapely.LineString([wall.start, wall.end]) for wall in walls]
        known |= self._superseded(level, axes, known) if axes else {}
        axes = [extended_past_horizon(axis, known.values(), horizon) for axis in axes]
        matches, successors = match_uids(dict(zip(known, _strips(known.values()), strict=True)), list(_strips(axes)))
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
            self._retire(uid, kept[successors[uid]] if uid in successors else None)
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
        host = host_wall(walls, line, lambda _, distance: distance < BESIDE)
        for wall in self._graph.sources(opening.uid, "HOSTS"):
            if wall.uid != host:
                self._draft.remove_edge(wall.uid, "HOSTS", opening.uid)
        if host:
            self._draft.add_edge(host, "HOSTS", opening.uid)

    def _connected_by(self, uid: str) -> set[str]:
        return {room.uid for room in self._graph.targets(uid, "CONNECTS")}

    def _share_storey(self, uid: str, room: str) -> None:
        if storey := self._graph.parent(room):
            self._draft.set_parent(uid, storey.uid)

    def _put(self, label: str, uid: str, level: int, **props: object) -> None:
        if self._draft.put(label, uid, **props):
            self._index.add(self._graph.nodes[uid], level)

    def _retire(self, uid: str, successor: str | None = None) -> None:
        rooms = [room.uid for room in self._graph.targets(uid, "CONNECTS")]
        self._draft.retire(uid, successor)
        self._index.remove(uid)
        for room in rooms:
            link_neighbours(self._draft, room)


def _strips(axes: Iterable[Geometry]) -> np.ndarray:
    return shapely.buffer(np.array(list(axes), object), BESIDE / 2, cap_style="flat")
