"""Everything that the service offers. Each public method is a route, a tool and a method of the client.

To add one, write a method with annotated arguments, a docstring and a `TypedDict` for its answer: here, or in
`Questions` if `pix2g_kg.open` should have it too.
"""

from __future__ import annotations

import re
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import msgspec
from annotated_types import Ge, Le, MaxLen, MinLen
from typing_extensions import TypedDict

from pix2g_kg.navigation.answers import NextGoal
from pix2g_kg.queries import answers
from pix2g_kg.queries.description import describe
from pix2g_kg.queries.questions import Questions, Start, Width
from pix2g_kg.queries.reader import Limits, Reader
from pix2g_kg.schema import corrections as edits
from pix2g_kg.schema.errors import NotFoundError, Pix2gError
from pix2g_kg.schema.graph import Graph
from pix2g_kg.store.folder import NoSiteError

if TYPE_CHECKING:
    from pix2g_kg.service.mapper_process import MapperProcess

VIEWS_KEPT = 3
"""Each holds a copy of the graph. One that was dropped is made again from the log."""
MOST_ROWS = Limits().rows
ROWS_FOR_A_MODEL = 200
"""The default over MCP, where a long answer would fill the model's context."""

F = TypeVar("F", bound=Callable[..., Any])
Uid = Annotated[str, MaxLen(200), "The node's uid."]
Point2 = Annotated[list[float], MinLen(2), MaxLen(2), "[x, y] in metres."]
Point3 = Annotated[list[float], MinLen(3), MaxLen(3)]


class ReadOnlyError(Pix2gError):
    def __init__(self) -> None:
        super().__init__("This service only reads the site. Corrections are kept by the `pix2g serve` that maps it.")


class View(TypedDict):
    """Pass `view` to other operations."""

    view: str
    last_delta: int


class Corrected(TypedDict):
    """`id` is what `undo` takes."""

    id: int


class Corrections(TypedDict):
    corrections: list[dict[str, Any]]


class Visit(TypedDict):
    """A run of a robot that is held aside, or was moved to join the site by `map_from_visit` (row-major 4 x 4)."""

    robot: str
    stream: str
    held: int
    note: str
    map_from_visit: list[float] | None


class Mapping(TypedDict):
    """`lag` is the seconds that the latest observation waited. Observations are counted by kind."""

    received: dict[str, int]
    skipped: dict[str, int]
    queued: int
    lag: float
    last_delta: int
    neo4j_delta: int | None
    neo4j_error: str | None
    error: str | None
    stalled: bool
    visits: list[Visit]


class Status(TypedDict):
    """`site` is null until something is mapped, and `mapping` is null where the service only reads."""

    site: str | None
    last_delta: int
    mapping: Mapping | None
    source: str | None
    source_finished: bool


def _marked(mark: str) -> Callable[[F], F]:
    def decorate(method: F) -> F:
        method.__dict__["marks"] = {mark}
        return method

    return decorate


writes = _marked("writes")
"""It needs the write token."""
timeless = _marked("timeless")
"""It takes no `view`."""


def marks_of(method: Callable[..., Any]) -> set[str]:
    return getattr(method, "marks", set())


def operation_names() -> list[str]:
    return [name for kind in (Questions, Operations) for name in vars(kind) if not name.startswith("_")]


class Operations(Questions):
    def __init__(self, reader: Reader, mapper: MapperProcess | None = None) -> None:
        super().__init__(reader)
        self.mapper = mapper
        self.source: str | None = None
        self.source_finished = False
        self._views: OrderedDict[str, Operations] = OrderedDict()
        self._freezing = threading.RLock()

    def query(
        self,
        cypher: Annotated[str, "Read-only Cypher, or the name of a query that `schema` lists."],
        params: Annotated[dict[str, Any] | None, "Values for the query's $parameters."] = None,
        limit: Annotated[
            int, Ge(1), Le(MOST_ROWS), f"Most rows. Over MCP, {ROWS_FOR_A_MODEL} if left out."
        ] = MOST_ROWS,
    ) -> answers.Rows:
        """Run read-only Cypher on the building graph. `schema` gives its labels, properties and examples."""
        result = self.reader.query(cypher, params, limits=msgspec.structs.replace(self.reader.limits, rows=limit))
        return {"rows": result.rows, "truncated": result.truncated}

    def schema(self) -> answers.Schema:
        """Labels, relationships and properties with their units, the types now present, and example queries."""
        with suppress(NoSiteError):
            return describe(self.reader.graph())
        return describe(Graph())

    def next_goal(
        self,
        target: Annotated[str, MinLen(1), MaxLen(200), "'exit', 'coverage', or a type of object such as 'cup'."],
        start: Start = None,
        checked: Annotated[list[list[float]] | None, MaxLen(5000), "Points where the camera looked in vain."] = None,
        min_width: Width = 0.0,
        heat: Annotated[bool, "Also give the guessed heat map of the exit."] = False,
    ) -> NextGoal:
        """Where to go next in a search, by default from the robot. Go there, act as told, and ask again."""
        from pix2g_kg.navigation.goals import Guide

        return Guide(self, self._atlas(), start, checked or [], min_width).to(target, heat)

    @timeless
    def freeze(
        self, at: Annotated[float | None, "A past time, in seconds since the Unix epoch. Now if left out."] = None
    ) -> View:
        """Pin the graph at one moment, so that several answers agree while mapping goes on."""
        frozen = self.reader.frozen(at)
        return {"view": self._keep(frozen), "last_delta": frozen.head()[1]}

    @timeless
    def status(self) -> Status:
        """How far mapping has come, how far it lags, what it skipped, and which robots it holds aside."""
        site, seq = None, 0
        with suppress(NoSiteError):
            site, seq = self.reader.head()
        return {
            "site": site,
            "last_delta": seq,
            "mapping": msgspec.to_builtins(self.mapper.status()) if self.mapper else None,
            "source": self.source,
            "source_finished": self.source_finished,
        }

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

    def _writer(self) -> MapperProcess:
        if self.mapper is None:
            raise ReadOnlyError
        return self.mapper

    def _as_of(self, view: str) -> Operations:
        with self._freezing:
            if view not in self._views:
                moment = re.fullmatch(r"(\w+)@([0-9]{1,15})", view)
                if not moment or moment[1] != self.reader.site:
                    raise NotFoundError(f"{view[:80]!r} is not a view of this site. Get one from `freeze`.")
                view = self._keep(self.reader.frozen(at_seq=int(moment[2])))
            self._views.move_to_end(view)
            return self._views[view]

    def _keep(self, frozen: Reader) -> str:
        view, operations = "{}@{}".format(*frozen.head()), Operations(frozen)
        # Closed when the last request that uses it is done, which may be after it has lost its place here.
        weakref.finalize(operations, frozen.close)
        with self._freezing:
            self._views[view] = self._views.pop(view, operations)
            while len(self._views) > VIEWS_KEPT:
                self._views.popitem(last=False)
        return view
