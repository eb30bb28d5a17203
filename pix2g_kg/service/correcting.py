"""The operations that correct a site."""

from __future__ import annotations

from typing import Annotated, Any

import msgspec
from annotated_types import MaxLen, MinLen
from typing_extensions import TypedDict

from pix2g_kg.schema import corrections as edits
from pix2g_kg.service.marks import timeless, writes

Uid = Annotated[str, MaxLen(200), "The node's uid."]
Point2 = Annotated[list[float], MinLen(2), MaxLen(2), "[x, y] in metres."]
Point3 = Annotated[list[float], MinLen(3), MaxLen(3)]


class Corrected(TypedDict):
    """`id` is what `undo` takes."""

    id: int


class Corrections(TypedDict):
    corrections: list[dict[str, Any]]


class Correcting:
    @timeless
    def corrections(self) -> Corrections:
        """The operators' corrections that are in force, oldest first."""
        records = self._writer().corrections()
        return {"corrections": [{"id": r.id, **msgspec.to_builtins(r.correction), "was": r.before} for r in records]}

    @writes
    def rename(self, uid: Uid, name: Annotated[str, "The new name."]) -> Corrected:
        """Give a room, or any other node, a name that further mapping leaves alone."""
        return self._correct(edits.Rename(uid=uid, name=name))

    @writes
    def retype(self, uid: Uid, type: Annotated[str, "Such as 'meeting room'."]) -> Corrected:
        """Overrule the type of a room or object."""
        return self._correct(edits.Retype(uid=uid, type=type))

    @writes
    def merge_rooms(self, uids: Annotated[list[str], MinLen(2), MaxLen(100), "The rooms' uids."]) -> Corrected:
        """Join neighbouring rooms of one storey. The largest keeps its uid."""
        return self._correct(edits.Merge(uids=tuple(uids)))

    @writes
    def split_room(self, uid: Uid, start: Point2, end: Point2) -> Corrected:
        """Cut a room along the line through two points."""
        return self._correct(edits.Split(uid=uid, start=(start[0], start[1]), end=(end[0], end[1])))

    @writes
    def delete_object(self, uid: Uid) -> Corrected:
        """Remove a false object. Further sightings do not bring it back."""
        return self._correct(edits.Delete(uid=uid))

    @writes
    def mark_no_go(self, uid: Uid, closed: Annotated[bool, "False opens the room again."] = True) -> Corrected:
        """Close a room to routes."""
        return self._correct(edits.NoGo(uid=uid, closed=closed))

    @writes
    def add_lift(self, points: Annotated[list[Point3], MinLen(2), MaxLen(200), "One on each storey."]) -> Corrected:
        """Join storeys by an elevator, which routes take even when stairs are ruled out."""
        return self._correct(edits.AddLift(points=tuple((x, y, z) for x, y, z in points)))

    @writes
    def undo(self, id: Annotated[int, "From the correction's answer, or from `corrections`."]) -> Corrected:
        """Take a correction back."""
        self._writer().undo(id)
        return {"id": id}

    def _correct(self, correction: edits.Correction) -> Corrected:
        return {"id": self._writer().correct(correction)}

    def _writer(self) -> Any:
        raise NotImplementedError
