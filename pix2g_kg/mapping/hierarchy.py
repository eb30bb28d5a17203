"""The upper part of the tree: which building and storey each room, wall and opening belongs to."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from statistics import median

import shapely
from shapely import Geometry

from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.mapping.evidence import storey_numbers
from pix2g_kg.mapping.identities import match_uids
from pix2g_kg.mapping.shapes import ShapeIndex, wkt
from pix2g_kg.schema.graph import Node, number_of
from pix2g_kg.schema.model import BUILT, CONTENTS
from pix2g_kg.schema.shapes import footprint, offset, polygons
from pix2g_kg.structure.storeys.floors import Floor
from pix2g_kg.structure.storeys.shapes import nearest_level
from pix2g_kg.structure.walls.buildings import OPEN_SPACE, SMALLEST_YARD, group_buildings

USUAL_STOREY_HEIGHT = 2.8
"""Metres, for a storey until its rooms or the floor above say more."""
_GROUND = -1
"""Buildings are indexed on a level of their own."""
_OUTGROWN = 4.0
"""Square metres of room outside a building's footprint that make a live update redraw it."""


class Hierarchy:
    def __init__(self, draft: GraphDraft, index: ShapeIndex, floors: Sequence[Floor], named: dict[int, float]) -> None:
        self._named = named
        self._draft, self._graph, self._index, self._floors = draft, draft.graph, index, floors
        self.reindex(self._graph.nodes)

    def reindex(self, uids: Iterable[str]) -> None:
        """Brings the index of shapes in line with these nodes, or with their absence."""
        levels: dict[str, int] = {}
        for uid in uids:
            node = self._graph.nodes.get(uid)
            if node is None:
                self._index.remove(uid)
            elif node.label == "Building":
                self._index.add(node, _GROUND)
            elif node.label in ("Room", *BUILT) and (storey := self._graph.parent(uid)):
                if storey.uid not in levels:
                    levels[storey.uid] = self.level_of(storey)
                self._index.add(node, levels[storey.uid])

    def level_of(self, storey: Node) -> int:
        return nearest_level([floor.elevation for floor in self._floors], storey["elevation"])

    def storey_around(self, shape: Geometry, level: int) -> str | None:
        for building in self._index.near("Building", _GROUND, shape):
            if storey := self._find_storey(building, level):
                return storey
        return None

    def assign_storey(self, room: str) -> None:
        """Gives one new or grown room its storey, at a cost that depends on its surroundings alone."""
        floor, level = self._index[room], self._index.level_of(room)
        near = self._index.near("Building", _GROUND, floor, OPEN_SPACE)
        uid = max(near, key=lambda uid: near[uid].area) if near else self._draft.new_uid("Building")
        if len(near) != 1 or (floor - near[uid]).area > _OUTGROWN:
            parts = [group_buildings([floor])[0][0], *near.values()]
            outline = shapely.union_all(parts)
            if len(polygons(outline)) > 1:
                outline = shapely.union_all([shape for shape, _ in group_buildings(parts)])
            self._put_building(uid, outline)
        self._draft.set_parent(room, self._storey(uid, level))
        for other in near.keys() - {uid}:
            self._dissolve(other, uid)

    def regroup(self) -> None:
        """Works out all buildings and storeys afresh."""
        rooms = sorted((room.uid for room in self._graph.labelled("Room")), key=number_of)
        groups = group_buildings([self._index[room] for room in rooms]) if rooms else []
        known = {node.uid: self._index[node.uid] for node in self._by_number("Building")}
        uids, successors = match_uids(known, [outline for outline, _ in groups])
        kept = [uid or self._draft.new_uid("Building") for uid in uids]
        for uid, (outline, members) in zip(kept, groups, strict=True):
            self._put_building(uid, outline)
            for room in (rooms[member] for member in members):
                storey = self._storey(uid, self._index.level_of(room))
                self._draft.set_parent(room, storey)
                walls = self._graph.sources(room, "BOUNDS")
                hosted = [opening for wall in walls for opening in self._graph.targets(wall.uid, "HOSTS")]
                for part in walls + hosted + self._graph.sources(room, "CONNECTS"):
                    if self._index.level_of(part.uid) == self._index.level_of(room):
                        self._draft.set_parent(part.uid, storey)
        for uid in sorted(known.keys() - set(kept)):
            self._dissolve(uid, kept[successors[uid]] if uid in successors else None)
        for node in self._by_number("Storey"):
            if not self._graph.targets(node.uid, "CONTAINS", "Room"):
                self._empty(node.uid, None)
        for uid in kept:
            self._number_storeys(uid)

    def shrink(self, storey: Node, gone: Geometry) -> None:
        """After a room with that footprint has left the storey. It looks at the surroundings alone."""
        (building,) = self._graph.sources(storey.uid, "CONTAINS")
        if not self._graph.targets(storey.uid, "CONTAINS", "Room"):
            self._empty(storey.uid, None)
        if not self._graph.targets(building.uid, "CONTAINS"):
            self._dissolve(building.uid, None)
            return
        outline, around = footprint(building), offset(gone, OPEN_SPACE / 2)
        near = [self._index.near("Room", level, gone, 2 * OPEN_SPACE) for level in range(len(self._floors))]
        rooms = [room for on_one_level in near for room in on_one_level.values()]
        groups = group_buildings(rooms) if rooms else []
        still_built = shapely.union_all([shapely.Polygon(), *(shape for shape, _ in groups)])
        parts = polygons(outline - (around - still_built))
        if parts and all(parts[0].intersects(room) for room in rooms if outline.intersects(room)):
            yards = [ring for ring in parts[0].interiors if shapely.Polygon(ring).area >= SMALLEST_YARD]
            self._draft.amend(building.uid, footprint=wkt(shapely.Polygon(parts[0].exterior, yards)))
            self.reindex([building.uid])

    def _by_number(self, label: str) -> list[Node]:
        return sorted(self._graph.labelled(label), key=lambda node: number_of(node.uid))

    def _put_building(self, uid: str, outline: Geometry) -> None:
        z = self._graph.nodes[uid]["z"] if uid in self._graph.nodes else 0.0
        self._draft.put("Building", uid, footprint=wkt(outline), x=outline.centroid.x, y=outline.centroid.y, z=z)
        self._draft.set_parent(uid, self._graph.labelled("Site")[0].uid)
        self._index.add(self._graph.nodes[uid], _GROUND)

    def _find_storey(self, building: str, level: int) -> str | None:
        return next((s.uid for s in self._graph.targets(building, "CONTAINS") if self.level_of(s) == level), None)

    def _storey(self, building: str, level: int) -> str:
        uid = self._find_storey(building, level)
        if uid is None:
            uid, z, (x, y, _) = (
                self._draft.new_uid("Storey"),
                self._floors[level].elevation,
                self._graph.nodes[building].position,
            )
            self._draft.put("Storey", uid, level=0, elevation=z, height=USUAL_STOREY_HEIGHT, x=x, y=y, z=z)
            self._draft.set_parent(uid, building)
            self._number_storeys(building)
        return uid

    def _number_storeys(self, building: str) -> None:
        storeys = sorted(self._graph.targets(building, "CONTAINS"), key=lambda storey: storey["elevation"])
        x, y, _ = self._graph.nodes[building].position
        self._draft.amend(building, z=storeys[0]["elevation"])
        numbers = storey_numbers([storey["elevation"] for storey in storeys], self._named)
        for number, storey, above in zip(numbers, storeys, [*storeys[1:], None], strict=True):
            heights = [room["height"] for room in self._graph.targets(storey.uid, "CONTAINS", "Room")]
            height = above["elevation"] - storey["elevation"] if above else median(heights or [USUAL_STOREY_HEIGHT])
            self._draft.amend(storey.uid, level=number, height=height, x=x, y=y)

    def _dissolve(self, building: str, successor: str | None) -> None:
        for storey in sorted(self._graph.targets(building, "CONTAINS"), key=lambda node: number_of(node.uid)):
            if successor and not self._find_storey(successor, self.level_of(storey)):
                self._draft.set_parent(storey.uid, successor)
            else:
                self._empty(storey.uid, successor and self._find_storey(successor, self.level_of(storey)))
        self._draft.retire(building, successor)
        self._index.remove(building)
        if successor:
            self._number_storeys(successor)

    def _empty(self, storey: str, successor: str | None) -> None:
        for node in self._graph.targets(storey, "CONTAINS"):
            if successor or node.label in CONTENTS:
                self._draft.set_parent(node.uid, successor or self._graph.labelled("Site")[0].uid)
            else:
                self._draft.retire(node.uid)
                self._index.remove(node.uid)
        self._draft.retire(storey, successor)
