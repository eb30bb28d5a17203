"""What an operator can correct. To add a kind, write a class here and give it a line in `operations.py`.

The fields are the operation's arguments, and the docstring is what a language model reads. A field called `uid` or
`uids` names nodes: it arrives as full uids, and `edit.node` finds those nodes again however the map has changed.
Geometry is imported on first use, so that opening a site stays quick.
"""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Literal, Self

from annotated_types import Ge, Le, MaxLen, MinLen
from msgspec import Struct
from msgspec.structs import replace

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.model import CONTENTS, FURTHEST, OPENINGS

if TYPE_CHECKING:
    from pix2g_kg.mapping.corrections.edit import Edit

LONGEST_NAME = 200

Uid = Annotated[str, MaxLen(200), "A uid, which may be short, as in 'room:3', or a name."]
Metres = Annotated[float, Ge(-FURTHEST), Le(FURTHEST)]
Point2 = Annotated[list[Metres], MinLen(2), MaxLen(2), "[x, y] in metres."]
Point3 = Annotated[list[Metres], MinLen(3), MaxLen(3)]
Point = Annotated[list[Metres], MinLen(2), MaxLen(3), "[x, y], with z if there are several storeys."]
Move = Callable[[Sequence[float]], list[float]]


class Correction(Struct, frozen=True, tag_field="kind", tag=str.lower, forbid_unknown_fields=True):
    def prepared(self, edit: Edit) -> Self:
        """Settles, when the correction is made, whatever must not change with further mapping."""
        return self

    def apply(self, edit: Edit) -> str:
        """Changes the graph, and says what it did. It runs again whenever mapping has changed something nearby.

        A `Pix2gError` refuses a new correction, and marks an older one as not in force for now.
        """
        raise NotImplementedError

    def moved(self, move: Move) -> Self:
        """After a loop closure. Only a kind that holds coordinates needs it."""
        return self


class Rename(Correction, frozen=True):
    """Give a room, or any other node, a name that further mapping leaves alone."""

    uid: Uid
    name: Annotated[str, "The new name."]

    def prepared(self, edit: Edit) -> Self:
        return replace(self, name=_one_line(self.name))

    def apply(self, edit: Edit) -> str:
        node = edit.node(self.uid)
        edit.set(node, name=self.name)
        return f"{node['name']} is called {self.name}."


class Retype(Correction, frozen=True):
    """Overrule the type of a room, object or place."""

    uid: Uid
    type: Annotated[str, "Such as 'meeting room'."]

    def prepared(self, edit: Edit) -> Self:
        return replace(self, type=_one_line(" ".join(self.type.lower().split())))

    def apply(self, edit: Edit) -> str:
        node = edit.node(self.uid, "Room", "Building", *CONTENTS)
        edit.set_type(node, self.type)
        return f"{node['name']} has the type '{self.type}'."


class Annotate(Correction, frozen=True):
    """Set the note or the tags of any node. What is left out stays, and an empty value clears."""

    uid: Uid
    note: Annotated[str | None, MaxLen(2000), "Free text."] = None
    tags: Annotated[list[str] | None, MaxLen(50), "Words by which `find` knows it."] = None

    def prepared(self, edit: Edit) -> Self:
        if self.note is None and self.tags is None:
            raise InputError("Give a note, tags, or both.")
        note = self.note and "\n".join(self.note.strip().splitlines())
        if note and not _is_printable("".join(note.split())):
            raise InputError("A note may hold only printable characters and line breaks.")
        tags = self.tags and list(dict.fromkeys(_one_line(tag) for tag in self.tags if tag.strip()))
        return replace(self, note=note, tags=tags)

    def apply(self, edit: Edit) -> str:
        node = edit.node(self.uid)
        given = {name: value for name, value in (("note", self.note), ("tags", self.tags)) if value is not None}
        edit.set(node, **{name: value or None for name, value in given.items()})
        return f"The {' and '.join(given)} of {node['name']} changed."


class NoGo(Correction, frozen=True):
    """Close a room to routes."""

    uid: Uid
    closed: Annotated[bool, "False opens the room again."] = True

    def apply(self, edit: Edit) -> str:
        room = edit.node(self.uid, "Room")
        # If mapping has parted the room since, all of it stays closed.
        rooms = edit.all_in_place_of(self.uid) if self.closed else [room]
        for part in rooms:
            edit.set(part, no_go=self.closed)
        names, area = " and ".join(part["name"] for part in rooms), sum(part["area"] for part in rooms)
        return f"{'Closed' if self.closed else 'Opened'} to routes: {names}, now {area:.0f} m²."


class Merge(Correction, frozen=True):
    """Join neighbouring rooms of one storey into one. The largest keeps its uid."""

    uids: Annotated[list[Uid], MinLen(2), MaxLen(100), "The rooms' uids."]

    def prepared(self, edit: Edit) -> Self:
        if len(set(self.uids)) < 2:
            raise InputError("A merge needs two or more different rooms.")
        return replace(self, uids=sorted(set(self.uids), key=lambda uid: (-edit.node(uid, "Room")["area"], uid)))

    def apply(self, edit: Edit) -> str:
        from pix2g_kg.mapping.corrections.rooms import merge

        rooms = [edit.node(uid, "Room") for uid in self.uids]
        parts = {part.uid: part for uid in self.uids for part in edit.all_in_place_of(uid)}
        merge(edit, list(parts.values()))
        names = list(dict.fromkeys(room["name"] for room in rooms))
        return f"{' and '.join(names)} {'are' if len(names) > 1 else 'is'} one room."


class Split(Correction, frozen=True):
    """Cut a room along the line through two points. The larger part keeps its uid."""

    uid: Uid
    start: Point2
    end: Point2
    wall: Annotated[bool, "True makes the cut a wall. Otherwise one can walk across it."] = False

    def prepared(self, edit: Edit) -> Self:
        from pix2g_kg.mapping.corrections.rooms import with_largest_on_the_left

        start, end = with_largest_on_the_left(edit.node(self.uid, "Room"), self.start, self.end)
        return replace(self, start=start, end=end)

    def apply(self, edit: Edit) -> str:
        from pix2g_kg.mapping.corrections.rooms import split

        room = edit.node(self.uid, "Room")
        split(edit, edit.all_in_place_of(self.uid), self.start, self.end, self.wall)
        return f"{room['name']} is split{' by a wall' if self.wall else ''}."

    def moved(self, move: Move) -> Self:
        return replace(self, start=move(self.start), end=move(self.end))


class DeleteRoom(Correction, frozen=True):
    """Remove a false room, with the walls and openings that only it has."""

    uid: Uid

    def apply(self, edit: Edit) -> str:
        from pix2g_kg.mapping.corrections.rooms import delete

        delete(edit, edit.all_in_place_of(self.uid, "Room"), edit.area_then(self.uid))
        return f"{edit.name_then(self.uid)} is deleted."


class Delete(Correction, frozen=True):
    """Remove a false object or stair, or a named place. Further sightings do not bring it back."""

    uid: Uid

    def apply(self, edit: Edit) -> str:
        for thing in edit.all_in_place_of(self.uid, "Object", "Stair", "Place"):
            edit.remove(thing)
        return f"{edit.name_then(self.uid)} is deleted."


class AddDoor(Correction, frozen=True):
    """Put a door in the wall nearest to a point. It replaces any door or window that is there."""

    point: Point
    width: Annotated[float, Ge(0.3), Le(20), "In metres."] = 0.9

    def prepared(self, edit: Edit) -> Self:
        return replace(self, point=edit.on_floor(self.point))

    def apply(self, edit: Edit) -> str:
        from pix2g_kg.mapping.corrections.walls import add_door

        door = add_door(edit, self.point, self.width)
        rooms = " and ".join(room["name"] for room in edit.graph.targets(door.uid, "CONNECTS"))
        return f"{door['name']} is added to {rooms}."

    def moved(self, move: Move) -> Self:
        return replace(self, point=move(self.point))


class DeleteOpening(Correction, frozen=True):
    """Remove a false door or window. There is wall in its place."""

    uid: Uid

    def apply(self, edit: Edit) -> str:
        from pix2g_kg.mapping.corrections.walls import lies_in_one_room, wall_up

        openings = edit.all_in_place_of(self.uid, *OPENINGS)
        if not openings and lies_in_one_room(edit, self.uid):
            raise InputError(
                f"There is no wall any more where {edit.name_then(self.uid)} was. Split the room with one."
            )
        for opening in openings:
            wall_up(edit, opening)
        return f"{edit.name_then(self.uid)} is deleted."


class AddWall(Correction, frozen=True):
    """Put a wall where the edge of a room has none, as where glass was not seen. To part a room, split it."""

    start: Point
    end: Point

    def prepared(self, edit: Edit) -> Self:
        start = edit.on_floor(self.start)
        return replace(self, start=start, end=edit.on_floor([*self.end[:2], start[2]]))

    def apply(self, edit: Edit) -> str:
        from pix2g_kg.mapping.corrections.walls import fill_gap

        rooms = fill_gap(edit, self.start, self.end)
        return f"A wall is added to {' and '.join(room['name'] for room in rooms)}."

    def moved(self, move: Move) -> Self:
        return replace(self, start=move(self.start), end=move(self.end))


class DeleteWall(Correction, frozen=True):
    """Remove a stray wall, with its windows. To remove the wall between two rooms, merge them."""

    uid: Uid

    def apply(self, edit: Edit) -> str:
        from pix2g_kg.mapping.corrections.walls import delete_stray

        for wall in edit.all_in_place_of(self.uid, "Wall"):
            delete_stray(edit, wall, edit.shape_then(self.uid))
        return f"{edit.name_then(self.uid)} is deleted."


class SetDoor(Correction, frozen=True):
    """Say whether a door is open, shut or locked. Routes never pass a locked door."""

    uid: Uid
    state: Annotated[Literal["open", "shut", "locked", "unknown"], "It outranks what the map shows."]

    def apply(self, edit: Edit) -> str:
        door = edit.node(self.uid, "Door")
        edit.set(door, state=self.state, corrected=True)
        edit.link_neighbours(edit.graph.targets(door.uid, "CONNECTS"))
        return f"{door['name']} is {self.state}."


class AddLift(Correction, frozen=True):
    """Join storeys by an elevator, which routes take even when stairs are ruled out."""

    points: Annotated[list[Point3], MinLen(2), MaxLen(200), "One [x, y, z] on each storey, in or just before the lift."]

    def prepared(self, edit: Edit) -> Self:
        stops = sorted((edit.on_floor(point) for point in self.points), key=lambda stop: stop[2])
        if len({edit.level_at(stop) for stop in stops}) < len(stops):
            raise InputError("A lift needs one point on each of two or more storeys. Its z picks the storey.")
        return replace(self, points=stops)

    def apply(self, edit: Edit) -> str:
        rooms = [edit.room_at(stop) for stop in self.points]
        edit.layout.add_lift(self.points)
        return f"A lift joins {' and '.join(room['name'] for room in rooms)}."

    def moved(self, move: Move) -> Self:
        return replace(self, points=[move(point) for point in self.points])


class AddPlace(Correction, frozen=True):
    """Remember a point by name, as a goal for routes. A place that has this name already is moved."""

    name: Annotated[str, "Such as 'dock'."]
    point: Point
    yaw: Annotated[float, Ge(-100), Le(100), "The heading there, in radians."] = 0.0
    type: Annotated[str | None, "'dock' if the name says so, and otherwise 'waypoint'."] = None

    def prepared(self, edit: Edit) -> Self:
        usual = "dock" if any(word in self.name.lower() for word in ("dock", "charg")) else "waypoint"
        kind = _one_line(self.type or usual).lower()
        return replace(self, name=_one_line(self.name), point=edit.on_floor(self.point), type=kind)

    def apply(self, edit: Edit) -> str:
        room = edit.room_at(self.point)
        namesakes = (place for place in edit.graph.labelled("Place") if place["name"].lower() == self.name.lower())
        uid = next((place.uid for place in namesakes), None)
        x, y, _ = self.point
        edit.add("Place", room, uid, name=self.name, type=self.type, x=x, y=y, z=room["floor_z"], yaw=self.yaw)
        return f"{self.name} was placed in {room['name']}."

    def moved(self, move: Move) -> Self:
        x, y, z = self.point
        here, ahead = move(self.point), move([x + math.cos(self.yaw), y + math.sin(self.yaw), z])
        return replace(self, point=here, yaw=math.atan2(ahead[1] - here[1], ahead[0] - here[0]))


if TYPE_CHECKING:
    AnyCorrection = Correction
else:
    from typing import Union

    AnyCorrection = Union[*Correction.__subclasses__()]


def _one_line(text: str) -> str:
    text = text.strip()
    if not 0 < len(text) <= LONGEST_NAME or not _is_printable(text):
        raise InputError(f"A name, type or tag needs 1 to {LONGEST_NAME} printable characters.")
    return text


def _is_printable(text: str) -> bool:
    """`str.isprintable` would refuse the spaces and joiners that many scripts and emoji need."""
    reorders = any(unicodedata.bidirectional(letter) in ("LRO", "RLO") for letter in text)
    kinds = {unicodedata.category(letter) for letter in text}
    return not reorders and kinds.isdisjoint({"Cc", "Cs", "Zl", "Zp"}) and not {"\ufffe", "\uffff"} & set(text)
