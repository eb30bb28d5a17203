"""Keeps the graph's rooms in step with what segmentation finds, under lasting uids."""

from __future__ import annotations

from collections.abc import Sequence

import shapely
from msgspec import Struct
from shapely import Geometry

from pix2g_kg.mapping.checkpoint import Checkpoint
from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.mapping.identities import match_uids
from pix2g_kg.mapping.shapes import GRID, ShapeIndex, room_shape, shared_area, wkt
from pix2g_kg.schema.graph import Node
from pix2g_kg.store.records import frontier_name
from pix2g_kg.structure.plan import RoomShape

RETURNING = 0.5
"""Least IoU with a lately retired room for a new one to be that room again, and get its uid back."""
_REMEMBERED = 256
_SPOT_CLEARANCE = 0.3
"""Metres from the outline within which a room's spot is chosen anew. Otherwise it stays, and so do distances."""


class _Retired(Struct):
    level: int
    node: Node


class Rooms:
    def __init__(self, draft: GraphDraft, index: ShapeIndex, checkpoint: Checkpoint) -> None:
        self._draft, self._index, self._checkpoint = draft, index, checkpoint
        self._retired: list[_Retired] = checkpoint.get("rooms/retired", list[_Retired]) or []

    def near(self, level: int, area: Geometry) -> dict[str, RoomShape]:
        nodes = self._draft.graph.nodes
        found = self._index.near("Room", level, area)
        return {uid: room_shape(nodes[uid], footprint, self.frontier(uid)) for uid, footprint in found.items()}

    def frontier(self, uid: str) -> Geometry:
        return shapely.from_wkt(self._checkpoint.get(frontier_name(uid), str) or "MULTILINESTRING EMPTY")

    def replace(
        self, level: int, known: dict[str, RoomShape], found: Sequence[RoomShape]
    ) -> tuple[list[str], list[Geometry]]:
        """Returns the rooms that were made or rewritten, and the footprints of those made or retired."""
        same = {id(room) for room in found} & {id(room) for room in known.values()}
        before = {uid: room.footprint for uid, room in known.items() if id(room) not in same}
        found = [room for room in found if id(room) not in same]
        # A merge that comes apart again returns each uid, whichever part is the larger by now.
        absorbed = {former for uid in before for former in self._draft.graph.nodes[uid].props.get("former_uids", ())}
        parted = absorbed if len(found) > len(before) else set()
        returned = [self._returning(level, room, parted) if parted else None for room in found]
        matches, successors = match_uids(
            before, [shapely.Polygon() if uid else room.footprint for uid, room in zip(returned, found, strict=True)]
        )
        uids = [
            back or uid or self._returning(level, room) or self._draft.new_uid("Room")
            for back, uid, room in zip(returned, matches, found, strict=True)
        ]
        changed = [uid for uid, room in zip(uids, found, strict=True) if self._put(uid, level, room)]
        turned_over = [room.footprint for uid, room in zip(matches, found, strict=True) if uid is None]
        for uid in (uid for uid in before if uid not in uids):
            self._retire(uid, level, uids[successors[uid]] if uid in successors else None)
            turned_over.append(before[uid])
        return changed, turned_over

    def add_floor(self, uid: str, area: Geometry) -> None:
        footprint = self._index[uid]
        if not footprint.covers(area):
            footprint = footprint.union(area, grid_size=GRID)
            self._draft.overrule(uid, footprint=wkt(footprint), area=footprint.area)
            self._index.add(self._draft.graph.nodes[uid], self._index.level_of(uid))

    def _put(self, uid: str, level: int, room: RoomShape) -> bool:
        old = self._draft.graph.nodes.get(uid)
        x, y = room.spot
        if old and old["explored"] >= room.explored and is_well_inside(room.footprint, old["x"], old["y"]):
            x, y = old["x"], old["y"]
        self._checkpoint.put(frontier_name(uid), shapely.to_wkt(room.frontier, rounding_precision=3))
        self._draft.put(
            "Room",
            uid,
            x=x,
            y=y,
            z=room.floor_z,
            footprint=wkt(room.footprint),
            area=room.footprint.area,
            floor_z=room.floor_z,
            height=room.height,
            height_measured=room.height_measured,
            explored=round(room.explored, 2),
            **({} if old else {"confidence": 0.0, "no_go": False}),
        )
        node = self._draft.graph.nodes[uid]
        if node is not old:
            self._index.add(node, level)
        return node is not old

    def _retire(self, uid: str, level: int, successor: str | None) -> None:
        graph = self._draft.graph
        self._retired = [*self._retired[-_REMEMBERED:], _Retired(level, graph.nodes[uid])]
        self._checkpoint.put("rooms/retired", self._retired)
        self._checkpoint.delete(frontier_name(uid))
        for thing in graph.targets(uid, "CONTAINS"):
            self._draft.set_parent(thing.uid, successor or graph.labelled("Site")[0].uid)
        self._draft.retire(uid, successor)
        self._index.remove(uid)

    def _returning(self, level: int, room: RoomShape, among: set[str] | None = None) -> str | None:
        """A planner may still hold the uid of a room that one doubtful update merged away."""
        for entry in reversed(self._retired):
            node = entry.node
            wanted = entry.level == level and (among is None or node.uid in among)
            if wanted and shapely.contains_xy(room.footprint, node["x"], node["y"]):
                footprint = shapely.from_wkt(node["footprint"])
                shared = shared_area(footprint, room.footprint)
                if shared > RETURNING * (footprint.area + room.footprint.area - shared):
                    self._retired.remove(entry)
                    self._checkpoint.put("rooms/retired", self._retired)
                    self._disown(node.uid, level, footprint)
                    return node.uid
        return None

    def _disown(self, uid: str, level: int, footprint: Geometry) -> None:
        for other in self._index.near("Room", level, footprint):
            former = self._draft.graph.nodes[other].props.get("former_uids", [])
            if uid in former:
                self._draft.amend(other, former_uids=[each for each in former if each != uid] or None)


def is_well_inside(footprint: Geometry, x: float, y: float) -> bool:
    spot = shapely.Point(x, y)
    return footprint.contains(spot) and footprint.boundary.distance(spot) > _SPOT_CLEARANCE
