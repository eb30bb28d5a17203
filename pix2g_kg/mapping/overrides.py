"""The operator's corrections. Each is tied to a place as well as a uid, so it outlasts merges and splits."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import shapely
from msgspec import Struct
from msgspec.structs import replace
from shapely import Geometry

from pix2g_kg.mapping.checkpoint import Checkpoint
from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.mapping.passages import PARTY_WALL
from pix2g_kg.mapping.shapes import ShapeIndex
from pix2g_kg.mapping.stitching import joined_rooms, polygons_of
from pix2g_kg.schema.corrections import AddLift, Correction, Delete, Merge, NoGo, Rename, Retype, Split
from pix2g_kg.schema.errors import InputError, NotFoundError
from pix2g_kg.schema.graph import Node
from pix2g_kg.structure.plan import Opening, RoomShape

LONGEST_NAME = 200
_CUT = 0.005
"""Half the gap, in metres, that a split leaves between the parts."""
_CUT_OVERRUN = 0.5
"""Metres by which a cut outreaches the room, whose walls may yet shift."""

NodeCorrection = Rename | Retype | NoGo | Delete | Merge | Split


class Record(Struct):
    """A correction in force."""

    id: int
    time: float
    correction: Correction
    level: int = 0
    anchor: str = "POINT EMPTY"
    """WKT: the room's footprint, the spots of merged rooms, or the cut."""
    before: dict[str, Any] = {}
    """What an undo brings back."""


class _State(Struct):
    count: int = 0
    records: list[Record] = []
    pins: dict[str, dict[str, Any]] = {}


class Overrides:
    def __init__(self, draft: GraphDraft, index: ShapeIndex, checkpoint: Checkpoint) -> None:
        self._draft, self._index, self._checkpoint = draft, index, checkpoint
        self._state: _State = checkpoint.get("corrections", _State) or _State()
        self.records = self._state.records
        draft.pins = self._state.pins

    def add(self, correction: NodeCorrection, rooms_near: Callable[[int, Geometry], dict[str, RoomShape]]) -> Record:
        """Raises, having changed nothing, if the correction cannot be made."""
        record = Record(self._state.count + 1, self._draft.now, _tidied(correction))
        uids = correction.uids if isinstance(correction, Merge) else (correction.uid,)
        label = {Delete: "Object", Rename: None, Retype: None}.get(type(correction), "Room")
        nodes = [self._node(uid, label) for uid in dict.fromkeys(uids)]
        if isinstance(correction, Merge) and len({self._index.level_of(node.uid) for node in nodes}) * 2 > len(nodes):
            raise InputError("A merge needs two or more rooms of one storey.")
        if isinstance(correction, Retype) and nodes[0].label not in ("Room", "Object", "Scene", "Building"):
            raise InputError(f"The type of a {nodes[0].label} is measured, and cannot be corrected.")
        record.before = {"name": nodes[0]["name"], "type": nodes[0]["type"]} if nodes else {}
        if nodes and nodes[0].label == "Room":
            footprint = self._index[nodes[0].uid]
            record.level, record.anchor = self._index.level_of(nodes[0].uid), _anchor(correction, nodes, footprint).wkt
        if isinstance(correction, Merge | Split):
            rooms = list(rooms_near(record.level, shapely.from_wkt(record.anchor)).values()) if nodes else []
            after = _reshaped(record, rooms)
            if isinstance(correction, Merge) and len(after) != 1:
                raise InputError("These rooms cannot be merged: each must be next to another of them.")
            if isinstance(correction, Split) and len(after) <= len(rooms):
                raise InputError("That line does not cut the room into parts of a square metre or more.")
        return self._keep(record)

    def note(self, correction: AddLift, before: dict[str, Any]) -> Record:
        """One that has been made already, and that segmenting leaves alone."""
        return self._keep(Record(self._state.count + 1, self._draft.now, correction, before=before))

    def _keep(self, record: Record) -> Record:
        self._state.count = record.id
        self.records.append(record)
        self._save()
        return record

    def remove(self, number: int) -> Record:
        record = next((record for record in self.records if record.id == number), None)
        if record is None:
            raise NotFoundError(f"No correction {number} is in force. List the corrections to see their numbers.")
        self.records.remove(record)
        self._save()
        return record

    def reshape(self, level: int, rooms: list[RoomShape]) -> list[RoomShape]:
        for record in self.records:
            if record.level == level and isinstance(record.correction, Merge | Split):
                rooms = _reshaped(record, rooms)
        return rooms

    def openings(self, level: int, rooms: list[RoomShape]) -> Iterator[Opening]:
        """One can walk across a split."""
        for record in self.records:
            if record.level == level and isinstance(record.correction, Split):
                cut = shapely.from_wkt(record.anchor)
                parts = [room for room in rooms if room.footprint.dwithin(cut, 3 * _CUT)]
                floor = shapely.union_all([room.footprint.buffer(3 * _CUT, join_style="mitre") for room in parts])
                for line in shapely.get_parts(cut & floor):
                    if line.length > _CUT_OVERRUN:
                        (x0, y0), (x1, y1) = line.coords[0], line.coords[-1]
                        middle, yaw = ((x0 + x1) / 2, (y0 + y1) / 2), math.atan2(y1 - y0, x1 - x0)
                        yield Opening("opening", middle, yaw, line.length, parts[0].floor_z, parts[0].height, False, ())

    def pin(self, undone: Record | None = None) -> list[str]:
        """Writes names, types and no-go marks onto the nodes that they now belong to. Returns those nodes."""
        pins: dict[str, dict[str, Any]] = {}
        for record in self.records:
            for uid, props in self._pins_of(record):
                pins.setdefault(uid, {}).update(props)
        old, nodes = self._draft.pins, self._draft.graph.nodes
        if pins == old and all(nodes[uid].props.items() >= props.items() for uid, props in pins.items()):
            return []
        self._draft.pins = self._state.pins = pins
        self._save()
        changed = sorted((old.keys() | pins.keys()) & nodes.keys())
        for uid in changed:
            usual = {"name": None, "no_go": False}
            if undone and getattr(undone.correction, "uid", None) == uid:
                usual |= undone.before
            freed = old.get(uid, {}).keys() - pins.get(uid, {}).keys()
            self._draft.amend(uid, **{name: usual[name] for name in freed & usual.keys()})
        return changed

    def shift(self, mover: Callable[[int, Geometry], Geometry]) -> None:
        for record in self.records:
            record.anchor = mover(record.level, shapely.from_wkt(record.anchor)).wkt
        self._save()

    def _pins_of(self, record: Record) -> Iterator[tuple[str, dict[str, Any]]]:
        correction = record.correction
        if not isinstance(correction, Rename | Retype | NoGo):
            return
        area = shapely.from_wkt(record.anchor)
        rooms = self._index.near("Room", record.level, area)
        shares = {uid: (shape & area).area / min(shape.area, area.area) for uid, shape in rooms.items()}
        heirs = sorted((uid for uid in shares if shares[uid] > 0.5), key=lambda uid: -shares[uid])
        uids = [correction.uid, *heirs] if correction.uid in self._draft.graph.nodes else heirs
        if isinstance(correction, NoGo):
            yield from ((uid, {"no_go": correction.closed}) for uid in uids)
        elif uids:
            yield uids[0], {"name": correction.name} if isinstance(correction, Rename) else {"type": correction.type}

    def _node(self, uid: str, label: str | None) -> Node:
        node = self._draft.graph.nodes.get(uid)
        if node is None:
            raise NotFoundError(f"No node has the uid {uid!r}. It may have been merged: look for it in former_uids.")
        if label not in (None, node.label):
            raise InputError(f"{node['name']!r} is a {node.label}, and this correction is for the label {label}.")
        return node

    def _save(self) -> None:
        self._checkpoint.put("corrections", self._state)


def _tidied(correction: Correction) -> Correction:
    if isinstance(correction, Rename | Retype):
        text = correction.name.strip() if isinstance(correction, Rename) else " ".join(correction.type.lower().split())
        if not 0 < len(text) <= LONGEST_NAME or not text.isprintable():
            raise InputError(f"A name or type needs 1 to {LONGEST_NAME} printable characters.")
        return replace(correction, **{"name" if isinstance(correction, Rename) else "type": text})
    return correction


def _anchor(correction: Correction, rooms: list[Node], footprint: Geometry) -> Geometry:
    if isinstance(correction, Merge):
        return shapely.MultiPoint([room.position[:2] for room in rooms])
    if not isinstance(correction, Split):
        return footprint
    (x0, y0), (x1, y1) = correction.start, correction.end
    length = math.hypot(x1 - x0, y1 - y0)
    if not _CUT < length < 1e6 or not shapely.Point(x0, y0).dwithin(footprint, 1e6):
        raise InputError("A split needs two different points near the room.")
    stretch = (footprint.length + shapely.Point(x0, y0).distance(footprint)) / length
    dx, dy = (x1 - x0) * stretch, (y1 - y0) * stretch
    chords = shapely.LineString([(x0 - dx, y0 - dy), (x0 + dx, y0 + dy)]) & footprint.buffer(_CUT_OVERRUN)
    drawn = shapely.LineString([correction.start, correction.end])
    return shapely.MultiLineString(
        [chord for chord in shapely.get_parts(chords) if chord.length and chord.dwithin(drawn, _CUT)]
    )


def _reshaped(record: Record, rooms: list[RoomShape]) -> list[RoomShape]:
    anchor = shapely.from_wkt(record.anchor)
    if isinstance(record.correction, Merge):
        held = [room for room in rooms if room.footprint.intersects(anchor)]
        held.sort(key=lambda room: -room.footprint.area)
        merged = joined_rooms([(room.footprint, room) for room in held], PARTY_WALL / 2) if len(held) > 1 else held
        return [room for room in rooms if not room.footprint.intersects(anchor)] + merged
    result = []
    for room in rooms:
        pieces = polygons_of(room.footprint - anchor.buffer(_CUT)) if room.footprint.intersects(anchor) else []
        parts = [part for piece in pieces for part in joined_rooms([(piece, room)], _CUT / 2)]
        result += parts if len(parts) > 1 else [room]
    return result
