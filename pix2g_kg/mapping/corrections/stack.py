"""The corrections of a site, stacked on the measured graph in the order in which they were made.

Each keeps the part of the graph that it covers. They are lifted off before the mapper changes anything, and put back
after it. So the measured graph never depends on them, and an undo leaves exactly what the others make of it.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, get_type_hints

import shapely
from msgspec.structs import asdict, replace
from shapely import Geometry

from pix2g_kg.mapping.checkpoint import Checkpoint
from pix2g_kg.mapping.corrections.edit import Edit
from pix2g_kg.mapping.corrections.kinds import Correction, Split
from pix2g_kg.mapping.corrections.record import Anchor, Record
from pix2g_kg.mapping.corrections.rooms import merge
from pix2g_kg.mapping.draft import GraphDraft, Patch
from pix2g_kg.mapping.layout import Layout
from pix2g_kg.mapping.progress import Progress
from pix2g_kg.schema.errors import InputError, NotFoundError, Pix2gError
from pix2g_kg.schema.graph import Node, label_of
from pix2g_kg.schema.model import BUILT
from pix2g_kg.schema.shapes import offset, parsed, shape_of

PLAYING = 60.0
"""Seconds after an update during which input is taken to be still coming."""
UNIX_TIMES = 1e9
"""Smaller times count from a robot's start or a simulation's, and not from 1970."""
_EVERYWHERE = ("Site", "Building", "Storey")
"""These change with any room, so they say nothing of where a change was."""


class CorrectionStack:
    def __init__(self, draft: GraphDraft, layout: Layout, checkpoint: Checkpoint, progress: Progress) -> None:
        self._draft, self._layout, self._checkpoint, self._progress = draft, layout, checkpoint, progress
        self.records: list[Record] = sorted(checkpoint.values("corrections/record/", Record), key=lambda each: each.id)
        self._mapped_at = -PLAYING
        self._surroundings: dict[int, Geometry] = {}
        """By id. Until mapping changes something in this box, the correction need not be worked out again."""
        if not all(record.summary for record in self.records):
            with self.lifted():
                self._mend_splits_of_format_1()

    def add(self, correction: Correction) -> int:
        """Raises, having changed nothing, if the correction cannot be made."""
        correction = self._with_full_uids(_checked(correction))
        number = (self._checkpoint.get("corrections/count", int) or 0) + 1
        record = Record(number, self._draft.now, correction, {uid: self._anchor(uid) for uid in _uids_in(correction)})
        record.correction = correction.prepared(self._edit(record, is_new=True))
        self._draft.take_undo()
        self._apply(record, is_new=True)
        self.records = [*self.records, record]
        self._draft.latest = self._now()
        self._checkpoint.put("corrections/count", number)
        self._mark_overruled()
        return number

    def record(self, number: int) -> Record:
        for record in self.records:
            if record.id == number:
                return record
        raise NotFoundError(f"There is no correction {number}. List the corrections to see their numbers.")

    def remove(self, undone: Record) -> None:
        self._draft.latest = self._now()
        with self.lifted():
            self.records = [record for record in self.records if record is not undone]
            self._checkpoint.delete(_key(undone))
            for record in self.records:
                # What was said of a part of a split room, say, must not pass to the whole.
                for uid in record.anchors.keys() & set(undone.uids):
                    record.anchors[uid].shape = ""
            self._surroundings.clear()

    @contextmanager
    def lifted(self) -> Iterator[None]:
        """Inside, the draft holds the measured graph."""
        redo = {record.id: self._draft.restore(record.undo) for record in reversed(self.records)}
        self._layout.hierarchy.reindex({uid for patch in redo.values() for uid in patch.nodes})
        self._draft.take_undo()
        yield
        mapped = self._draft.take_undo()
        if mapped.nodes:
            self._mapped_at = time.monotonic()
        changed = self._shapes_in(mapped) if self.records else []
        for record in self.records:
            box = self._surroundings.get(record.id)
            if box and not shapely.intersects(box, changed).any() and self._draft.holds(record.undo):
                self._draft.restore(redo[record.id])
                self._layout.hierarchy.reindex(record.undo.nodes)
            else:
                self._apply(record, is_new=False)
                if not self._draft.holds(redo[record.id]) or record.undo.nodes.keys() != redo[record.id].nodes.keys():
                    changed += self._shapes_in(redo[record.id]) + self._shapes_in(record.undo)
        self._mark_overruled()

    def move(self, mover: Callable[[int, Geometry], Geometry]) -> None:
        """After a loop closure, while they are lifted. `mover` carries a shape along with the evidence of a level."""
        for record in self.records:
            for anchor in record.anchors.values():
                anchor.shape = anchor.shape and mover(anchor.level, parsed(anchor.shape)).wkt

            def move(point: Sequence[float], anchors: Iterable[Anchor] = record.anchors.values()) -> list[float]:
                level = self._layout.level_under(point[2]) if len(point) == 3 else next(iter(anchors)).level
                return [*mover(level, shapely.Point(point[:2])).coords[0], *point[2:]]

            record.correction = record.correction.moved(move)
        self._surroundings.clear()

    def _mend_splits_of_format_1(self) -> None:
        """That format split the measured rooms themselves. Once they are whole again, a split is an ordinary one."""
        nodes = self._draft.graph.nodes
        for record in reversed(self.records):
            parts = [nodes[uid] for uid in (*record.anchors, *record.uids) if uid in nodes and label_of(uid) == "Room"]
            if isinstance(record.correction, Split) and len(parts) > 1:
                with suppress(InputError):
                    merge(self._edit(record, is_new=False), parts)
                    self._draft.overrule(parts[0].uid, doorways=None)
                    record.is_in_measured_graph = False

    def _now(self) -> float:
        """The time of day, so that a correction counts as a change "since noon". But the log must not run ahead of
        input that has a clock of its own, or all that it maps afterwards would get one time."""
        draft = self._draft
        is_playing = time.monotonic() < self._mapped_at + PLAYING and bool(self._progress.robots)
        has_own_epoch = 0 < draft.now < UNIX_TIMES and not self._progress.times_made_up
        return max(draft.latest, draft.now if is_playing or has_own_epoch else time.time())

    def _apply(self, record: Record, *, is_new: bool) -> None:
        edit = self._edit(record, is_new)
        try:
            with self._draft.repeating(record.time, record.uids):
                record.summary, record.in_force = record.correction.apply(edit), True
        except Pix2gError as error:
            self._layout.hierarchy.reindex(self._draft.restore(self._draft.take_undo()).nodes)
            if is_new:
                raise
            record.summary, record.in_force = str(error), False
        record.undo = self._draft.take_undo()
        if edit.points:
            x, y, z = edit.points[0]
            record.position = x, y, z
        self._surroundings.pop(record.id, None)
        if record.in_force:
            # A long wall that it has cut is watched by its undo, and would only widen the box.
            nodes = [node for node in record.undo.nodes.values() if node and node.label not in ("Wall", *_EVERYWHERE)]
            places = [shapely.Point(point[:2]) for point in edit.points]
            shapes = [*places, *map(shape_of, nodes), *map(edit.shape_then, record.anchors)]
            self._surroundings[record.id] = offset(shapely.GeometryCollection(shapes).envelope, edit.reach)
        self._checkpoint.put(_key(record), record)

    def _mark_overruled(self) -> None:
        now = self._draft.graph.nodes
        covered: dict[str, Node | None] = {}
        passed_on: set[str] = set()  # A merged room or a replaced door has handed over what was said of it.
        for record in reversed(self.records):
            own = record.undo.nodes.keys() & {*record.anchors, *record.uids}
            lasting = [
                uid in passed_on or _lasts(record.undo.nodes[uid], covered.get(uid, now.get(uid)), now.get(uid))
                for uid in own
            ]
            is_overruled = bool(lasting) and not any(lasting)
            if is_overruled != record.is_overruled:
                record.is_overruled = is_overruled
                self._checkpoint.put(_key(record), record)
            covered |= record.undo.nodes
            successors = (now[uid] for uid in record.undo.nodes if uid in now)
            passed_on.update(uid for node in successors for uid in node.props.get("former_uids", ()))

    def _edit(self, record: Record, is_new: bool) -> Edit:
        return Edit(self._draft, self._layout, record, is_new=is_new, is_design=self._progress.is_design)

    def _shapes_in(self, patch: Patch) -> list[Geometry]:
        """Where the patch differs from the graph: its nodes both ways, and the smaller end of each of its edges."""

        def shapes(*nodes: Node | None) -> list[Geometry]:
            return [shape_of(node) for node in nodes if node and node.label not in _EVERYWHERE]

        now = self._draft.graph.nodes
        found = shapes(*patch.nodes.values(), *map(now.get, patch.nodes))
        for start, _, end in patch.edges:
            if start not in patch.nodes and end not in patch.nodes:
                found += sorted(shapes(now.get(start), now.get(end)), key=shapely.length)[:1]
        return found

    def _anchor(self, uid: str) -> Anchor:
        node = self._draft.graph.nodes[uid]
        measured = next((each.undo.nodes[uid] for each in self.records if uid in each.undo.nodes), None) or node
        shape = shape_of(node)
        if node.label == "Room" and measured is not node:
            # Floor that a merge added is not the room's once that merge is undone.
            shape &= shape_of(measured)
        is_on_a_storey = node.label in ("Room", *BUILT)
        level = self._layout.index.level_of(uid) if is_on_a_storey else self._layout.level_under(node["z"])
        newest = self._draft.counters.get(node.label, 0)
        return Anchor(node["name"], measured["type"], level, shape.wkt, node["z"], newest, node.props.get("area", 0.0))

    def _with_full_uids(self, correction: Any) -> Correction:
        if hasattr(correction, "uids"):
            return replace(correction, uids=[self._named(text).uid for text in correction.uids])
        return replace(correction, uid=self._named(correction.uid).uid) if hasattr(correction, "uid") else correction

    def _named(self, text: str) -> Node:
        nodes, text = self._draft.graph.nodes, text.strip()
        uids = text.lower(), f"{self._draft.site}:{text.lower()}"
        found = [nodes[uid] for uid in uids if uid in nodes]
        found = found or [node for node in nodes.values() if node["name"].lower() == text.lower()]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"{len(found)} nodes are called {text!r}. Give a uid, such as {found[0].uid}.")
        for node in nodes.values():
            if not set(uids).isdisjoint(node.props.get("former_uids", ())):
                raise NotFoundError(f"{text} is now part of {node['name']} ({node.uid}). Correct that, if you mean it.")
        raise NotFoundError(f"No node has the uid or name {text!r}.")


def _key(record: Record) -> str:
    return f"corrections/record/{record.id}"


def _lasts(before: Node | None, after: Node | None, now: Node | None) -> bool:
    """Whether any of the change that a correction made to a node is still there."""
    if after is None or after is now:
        return True
    if now is None:
        return False
    old = before.props if before else {}
    changed = [name for name in old.keys() | after.props.keys() if old.get(name) != after.props.get(name)]
    if {"footprint", "axis"} & set(changed):  # A later merge or split builds on this one.
        return True
    marks = {"confidence", "corrected"}
    return not changed or any(now.props.get(name) == after.props.get(name) for name in set(changed) - marks)


def _uids_in(correction: Any) -> list[str]:
    return [correction.uid] if hasattr(correction, "uid") else getattr(correction, "uids", [])


def _checked(correction: Correction) -> Correction:
    """With its arguments within their limits and as plain values. Those from Python may be anything."""
    from pydantic import ValidationError

    values = {}
    for name, value in asdict(correction).items():
        try:
            values[name] = _validator(type(correction), name).validate_python(value)
        except ValidationError as error:
            raise InputError(f"{name}: {error.errors()[0]['msg']}.") from None
    return replace(correction, **values)


@cache
def _validator(kind: type, name: str) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(get_type_hints(kind, include_extras=True)[name])
