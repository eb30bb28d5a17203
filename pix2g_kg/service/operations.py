"""Everything that the service offers. Each public method is a route, a tool and a method of the client.

To add one, write a method with annotated arguments, a docstring and a `TypedDict` for its answer: here, or in
`Questions` if `pix2g_kg.open` should have it too.
"""

from __future__ import annotations

import re
import threading
import weakref
from collections import OrderedDict
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from annotated_types import Ge, Le, MaxLen, MinLen
from typing_extensions import TypedDict

from pix2g_kg.exporters.pictures import Pictures
from pix2g_kg.mapping.corrections.operations import Correcting
from pix2g_kg.navigation.answers import NextGoal
from pix2g_kg.queries import answers
from pix2g_kg.queries.description import describe, describe_briefly
from pix2g_kg.queries.near_misses import note_on
from pix2g_kg.queries.questions import Questions, Robot, Stairs, Start, Width
from pix2g_kg.queries.reader import Limits, Reader
from pix2g_kg.schema.errors import NotFoundError, Pix2gError
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.marks import timeless
from pix2g_kg.store.folder import NoSiteError

if TYPE_CHECKING:
    from pix2g_kg.service.mapper_process import MapperProcess

    Mapping = dict[str, Any]
else:  # It travels as a dictionary, which the API's description takes from the class.
    from pix2g_kg.schema.status import MappingStatus as Mapping

VIEWS_KEPT = 3
"""Each holds a copy of the graph. One that was dropped is made again from the log."""
MOST_ROWS = Limits().rows
ROWS_FOR_A_MODEL = 200
"""The default over MCP, where a long answer would fill the model's context."""


class ReadOnlyError(Pix2gError):
    def __init__(self) -> None:
        super().__init__("This service only reads the site. Corrections are kept by the `pix2g serve` that maps it.")


class View(TypedDict):
    """Pass `view` to other operations."""

    view: str
    last_delta: int


class Status(TypedDict):
    """`site` is null until something is mapped, and `mapping` is null where the service only reads."""

    site: str | None
    last_delta: int
    mapping: Mapping | None
    source: str | None
    source_finished: bool


def operation_names() -> list[str]:
    kinds = Questions, Pictures, Operations, Correcting
    return [name for kind in kinds for name in vars(kind) if not name.startswith("_")]


class Operations(Pictures, Correcting):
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
        rows: answers.Rows = {"rows": result.rows, "truncated": result.truncated}
        if note := note_on(cypher, params or {}, result.rows, self.reader):
            rows["note"] = note
        return rows

    def schema(
        self, brief: Annotated[bool, "As short text, which is all that writing a query needs."] = False
    ) -> answers.Schema | answers.BriefSchema:
        """Labels, relationships and properties with their units, the types now present, and example queries."""
        graph = Graph()
        with suppress(NoSiteError):
            graph = self.reader.graph()
        return describe_briefly(graph) if brief else describe(graph)

    def next_goal(
        self,
        target: Annotated[str, MinLen(1), MaxLen(200), "'exit', 'coverage', or a type of object such as 'cup'."],
        start: Start = None,
        checked: Annotated[list[list[float]] | None, MaxLen(5000), "Points where the camera looked in vain."] = None,
        min_width: Width = answers.ROBOT_WIDTH,
        heat: Annotated[bool, "Also give the guessed heat map of the exit."] = False,
        stairs: Stairs = True,
        robot: Robot = None,
        new: Annotated[bool, "Look for another such object than those that were seen."] = False,
    ) -> NextGoal:
        """Where to go next in a search, by default from the robot. Go there, act as told, and ask again."""
        from pix2g_kg.navigation.goals import Guide
        from pix2g_kg.queries.routes.walks import Rules

        return Guide(self._router, self._atlas(), start, checked or [], Rules(min_width, stairs), robot).to(
            target, heat, new
        )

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
