"""A site that is open for mapping: its folder under the write lock, its mapper, and the feed to Neo4j."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.schema.errors import Pix2gError, SiteError
from pix2g_kg.schema.graph import GraphDelta
from pix2g_kg.schema.settings import Choices
from pix2g_kg.store.folder import SiteFolder

if TYPE_CHECKING:
    from pix2g_kg.store.feed import Neo4jFeed

T = TypeVar("T")
Step = Callable[[Mapper], Any]
_log = logging.getLogger(__name__)


class Session:
    """For one thread. A fault leaves the mapper half changed, so it is then made anew from the last commit, and the
    steps since then are taken again."""

    def __init__(self, db: Path, neo4j: str | None, settings: Choices | None, *, replace: bool, online: bool) -> None:
        self._settings, self._online = settings, online
        self.steps: list[Step] = []
        """Since the last commit."""
        self.on_commit: list[Callable[[GraphDelta | None], None]] = [lambda _: self.steps.clear()]
        self.fault: str | None = None
        """The latest that it has recovered from."""
        self.feed: Neo4jFeed | None = None
        self._banned: set[int] = set()
        with ExitStack() as stack:
            self.folder = stack.enter_context(SiteFolder.open(db, write=True, fresh=replace))
            self.mapper = self._restored()
            if neo4j:
                from pix2g_kg.store.feed import Neo4jFeed

                feed = self.feed = stack.enter_context(Neo4jFeed(db, neo4j))
                self.on_commit.append(lambda _: feed.notify())
            self._resources = stack.pop_all()

    def take(self, step: Step) -> None:
        """A step that nobody waits for. A fault costs only the observation that caused it, which is set aside and
        counted. A fault in segmenting costs none, as the tiles wait for a later update."""
        while True:
            try:
                return self.attempt(step, repeatable=True)
            except SiteError:
                raise
            except _Fault as fault:
                self._note(fault)
                if fault.culprits <= self._banned:
                    return self.attempt(lambda mapper: _without_segmenting(mapper, step), repeatable=True)
                self._banned |= fault.culprits

    def attempt(self, step: Callable[[Mapper], T], *, repeatable: bool) -> T:
        """If it raises, it has changed nothing. A step that is not `repeatable` must commit, and may raise
        `InputError` or `NotFoundError` only before it changes anything."""
        self.mapper.intake.at_work_on = ()
        try:
            result = step(self.mapper)
        except Exception as error:
            is_expected = isinstance(error, Pix2gError)
            culprits: set[int] = set(self.mapper.intake.at_work_on)
            if repeatable or not is_expected or isinstance(error, SiteError):
                self._roll_back()
            if is_expected and not (repeatable and culprits):
                raise
            raise _Fault(error, culprits) from error
        if repeatable:
            self.steps.append(step)
        return result

    def close(self) -> None:
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _roll_back(self) -> None:
        mapper = self._restored()
        for step in self.steps:
            step(mapper)
        self.mapper = mapper

    def _restored(self) -> Mapper:
        mapper = Mapper(self.folder, self._settings, online=self._online)
        mapper.on_commit, mapper.commits_itself, mapper.intake.banned = self.on_commit, False, self._banned
        return mapper

    def _note(self, fault: _Fault) -> None:
        if str(fault) != self.fault:
            _log.error("%s", fault, exc_info=fault.__cause__)
        self.fault = str(fault)


class _Fault(RuntimeError):
    def __init__(self, error: Exception, culprits: set[int]) -> None:
        outcome = f"{len(culprits)} observation(s) were set aside" if culprits else "No observation was lost"
        super().__init__(f"internal fault: {error!r}. {outcome}.")
        self.culprits = culprits


def _without_segmenting(mapper: Mapper, step: Step) -> None:
    mapper.segments = False
    try:
        step(mapper)
    finally:
        mapper.segments = True
