"""What a correction works with: it finds the nodes that the operator meant, and changes them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

import shapely
from shapely import Geometry

from pix2g_kg.mapping.corrections.record import Record
from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.mapping.elements import BESIDE
from pix2g_kg.mapping.layout import OVERHEAD, Layout
from pix2g_kg.mapping.links import nearest_room
from pix2g_kg.mapping.passages import link_neighbours
from pix2g_kg.mapping.shapes import shared_area
from pix2g_kg.schema.errors import InputError, NotFoundError
from pix2g_kg.schema.graph import Node, label_of, number_of
from pix2g_kg.schema.model import BUILT, CONTENTS
from pix2g_kg.schema.shapes import footprint, parsed, shape_of
from pix2g_kg.semantics.room_types import type_room

AIM = 1.0
"""Metres by which a point that an operator gives may miss its room or wall."""
REACH = 2.0
"""Metres around a correction's nodes within which mapping may change its outcome, unless it says more."""
SAME_HEIGHT = 0.7
"""Metres by which two estimates of one object's height may differ."""
CERTAIN = 1.0
"""The confidence in a type that an operator gave."""
_ONE_OF_A_KIND = {"uid", "name", "former_uids", "note", "tags", "design_id", "number", "people", "people_seen"}


class Edit:
    """One application of one correction."""

    def __init__(self, draft: GraphDraft, layout: Layout, record: Record, *, is_new: bool, is_design: bool) -> None:
        self.draft, self.graph, self.layout, self.index = draft, draft.graph, layout, layout.index
        self.is_new = is_new
        self.points: list[Sequence[float]] = []
        """The places that it has asked about."""
        self.reach = REACH
        self._anchors, self._uids, self._is_design = record.anchors, record.uids, is_design

    def node(self, uid: str, *labels: str) -> Node:
        """The node itself or, if mapping has replaced it, the one in its place. It must have one of the labels."""
        found = self.all_in_place_of(uid, *labels)
        if not found and self._anchors[uid].shape:
            found = self._successors(uid)
        if not found:
            raise NotFoundError(f"{self.name_then(uid)} is no longer in the graph.")
        return found[0]

    def all_in_place_of(self, uid: str, *labels: str) -> list[Node]:
        """The node, if it is still there, and then all that mapping has since put in its place."""
        anchor, label = self._anchors[uid], label_of(uid)
        if labels and label not in labels:
            raise InputError(f"{anchor.name} has the label {label}. This correction is for: {', '.join(labels)}.")
        found = [self.graph.nodes[uid]] if uid in self.graph.nodes else []
        if anchor.shape:
            others = self._rooms_in_place_of(uid) if label == "Room" else self._newer_in_place_of(uid)
            found += [node for node in others if node.uid != uid]
        self.points += [node.position for node in found]
        return found

    def name_then(self, uid: str) -> str:
        return self._anchors[uid].name

    def shape_then(self, uid: str) -> Geometry:
        return parsed(self._anchors[uid].shape or "POLYGON EMPTY")

    def level_then(self, uid: str) -> int:
        return self._anchors[uid].level

    def area_then(self, uid: str) -> float:
        return self._anchors[uid].area

    def on_floor(self, point: Sequence[float]) -> list[float]:
        """The point with the z of its floor. Without a z, only one storey may lie there."""
        elevations, spot = self.layout.elevations(), shapely.Point(point[:2])
        levels = [self.level_at(point)] if len(point) == 3 else range(len(elevations))
        rooms = [self.graph.nodes[uid] for level in levels if (uid := nearest_room(self.index, level, spot, AIM))]
        if not rooms or (len(point) == 3 and not -OVERHEAD < point[2] - rooms[0]["floor_z"] < OVERHEAD):
            raise InputError(f"No room lies at or beside {_text(point)}.")
        if len(rooms) > 1:
            choices = ", ".join(f"{room['floor_z']:.1f} for {room['name']}" for room in rooms[:8])
            raise InputError(f"Several storeys lie at {_text(point)}. Add a z: {choices}.")
        return [point[0], point[1], elevations[self.index.level_of(rooms[0].uid)]]

    def level_at(self, point: Sequence[float]) -> int:
        self.points.append(point)
        return self.layout.level_under(point[2])

    def room_at(self, point: Sequence[float]) -> Node:
        uid = nearest_room(self.index, self.level_at(point), shapely.Point(point[:2]), AIM)
        if uid is None:
            raise InputError(f"No room lies at or beside {_text(point)}.")
        return self.graph.nodes[uid]

    def set(self, node: Node, **props: Any) -> Node:
        """None unsets a property. Returns the node as it now is."""
        self.draft.overrule(node.uid, **props)
        if props.keys() & {"footprint", "axis"}:
            self.layout.hierarchy.reindex([node.uid])
        return self.graph.nodes[node.uid]

    def set_type(self, node: Node, kind: str) -> None:
        self.set(node, type=kind, **({"confidence": CERTAIN} if "confidence" in node.props else {}))
        self.infer_types(self.graph.sources(node.uid, "CONTAINS", "Room"))

    def add(self, label: str, parent: Node, uid: str | None = None, /, **props: Any) -> Node:
        """Given a uid, it takes that node over, and keeps the uid even if the node's own correction is undone."""
        uid = uid or self.draft.new_uid(label)
        if uid not in self._uids:
            self._uids.append(uid)
        self.draft.put(label, uid, **props)
        self.draft.set_parent(uid, parent.uid)
        self.layout.hierarchy.reindex([uid])
        return self.graph.nodes[uid]

    def remove(self, node: Node, successor: Node | None = None) -> None:
        holders = self.graph.sources(node.uid, "CONTAINS", "Room")
        joined = self.graph.targets(node.uid, "CONNECTS")
        self.draft.retire(node.uid, successor.uid if successor else None)
        self.index.remove(node.uid)
        self.link_neighbours(joined)
        self.infer_types(holders)

    def props_to_copy(self, node: Node) -> dict[str, Any]:
        """What a part that is cut off a room or wall has in common with it."""
        return {name: value for name, value in node.props.items() if name not in _ONE_OF_A_KIND}

    def storey_of(self, node: Node) -> Node:
        (storey,) = self.graph.sources(node.uid, "CONTAINS", "Storey")
        return storey

    def link_neighbours(self, rooms: Iterable[Node]) -> None:
        for room in rooms:
            link_neighbours(self.draft, room.uid)

    def infer_types(self, rooms: Iterable[Node]) -> None:
        """Works out the rooms' types again, unless an operator or a design gave them."""
        for room in (self.graph.nodes[each.uid] for each in rooms):
            if room["confidence"] < CERTAIN and not self._is_design:
                kind, confidence = type_room(self.graph, room)
                self.draft.amend(room.uid, type=kind, confidence=confidence)

    def _rooms_in_place_of(self, uid: str) -> list[Node]:
        """Those that lie mostly where the room was, or hold most of it. The largest share comes first."""
        area = self.shape_then(uid)
        rooms = [self.graph.nodes[other] for other in self.index.near("Room", self._anchors[uid].level, area)]
        rooms = [room for room in rooms if room.uid != uid]
        shared = {room.uid: shared_area(footprint(room), area) for room in rooms}
        rooms = [room for room in rooms if shared[room.uid] > min(room["area"], area.area) / 2]
        return sorted(rooms, key=lambda room: -shared[room.uid])

    def _newer_in_place_of(self, uid: str) -> list[Node]:
        anchor, label, shape = self._anchors[uid], label_of(uid), self.shape_then(uid)
        if label in BUILT:
            near = [self.graph.nodes[other] for other in self.index.near(label, anchor.level, shape, BESIDE)]
        else:
            near = [node for node in self.graph.labelled(label) if label in CONTENTS and node["type"] == anchor.type]
        middle, reach = shape.centroid.coords[0], max(BESIDE, shapely.minimum_bounding_radius(shape))

        def is_there(node: Node) -> bool:
            if math.dist(node.position[:2], middle) > reach or abs(node["z"] - anchor.z) > SAME_HEIGHT:
                return False
            return shape.dwithin(shape_of(node).centroid, BESIDE)

        found = [node for node in near if is_there(node)] + self._successors(uid)
        newer = {node.uid: node for node in found if number_of(node.uid) > anchor.newest}
        return [newer[other] for other in sorted(newer, key=number_of)]

    def _successors(self, uid: str) -> list[Node]:
        if uid in self.graph.nodes:
            return []
        return [node for node in self.graph.labelled(label_of(uid)) if uid in node.props.get("former_uids", ())]


def _text(point: Sequence[float]) -> str:
    return f"({', '.join(f'{value:.2f}' for value in point)})"
