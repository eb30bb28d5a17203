"""Cypher with no server: copies of the graph in processes that can be ended, each brought up to date by its query.

One query at a time has its full limits. Any other is tried under small ones, which nearly all queries fit, and waits
for its turn only if it does not. So runaway queries take the memory of one, and never hold up the small ones.
"""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from pix2g_kg.schema import deadline
from pix2g_kg.schema.errors import NeedsNeo4jError, QueryLimitError
from pix2g_kg.schema.graph import Graph, GraphDelta
from pix2g_kg.store.child import ChildProcess
from pix2g_kg.store.results import Limits, Result, Translation, stopped

PROCESSES = 4
"""All but the first start only when needed."""
TRIAL = Limits(seconds=0.1, memory_bytes=128 << 20, answer_bytes=4 << 20)
MOST_WAITING = 8
"""Queries that may wait for the full limits. More are refused at once, as each holds one of the server's threads."""
POLITE_AFTER_SECONDS = 0.25
"""A query that runs longer than this gets only the CPU time that the mapper leaves."""
GRACE_SECONDS = 0.1
"""The engine stops most queries on time by itself, which saves starting a process."""
IMAGE_EVERY = 50
"""Deltas after which a new image of the graph is taken."""
_BUSY = "slow queries are keeping the embedded engine busy. Try again shortly."

Head = tuple[str, int]
"""A site's id and the number of a delta."""
Follow = Callable[[Head | None], tuple[Head, Graph | list[GraphDelta]]]
"""From where a copy is, to where it should be and how to get there."""


@dataclass
class _Image:
    """The graph as one copy had it lately, from which the others start."""

    latest: tuple[Head, bytes] | None = None

    def is_outdated_at(self, head: Head) -> bool:
        if self.latest is None:
            return True
        site, seq = self.latest[0]
        return site != head[0] or not 0 <= head[1] - seq < IMAGE_EVERY


class _Copy:
    def __init__(self, follow: Follow, image: _Image) -> None:
        self._follow, self._image = follow, image
        self._child: ChildProcess | None = None
        self._head: Head | None = None

    @property
    def is_loaded(self) -> bool:
        return self._head is not None

    def ask(self, query: Translation, limits: Limits) -> Result:
        child = self._updated()
        answer, start = child.submit("query", query, limits), time.monotonic()
        try:
            if not deadline.wait(answer, min(POLITE_AFTER_SECONDS, limits.seconds)):
                child.submit("lower_priority")
                if not deadline.wait(answer, start + limits.seconds + GRACE_SECONDS - time.monotonic()):
                    raise limits.out_of_time()
            return msgspec.json.decode(answer.result(), type=Result)
        finally:
            # A query that is still running must be ended, and a runaway leaves a swollen heap.
            is_swollen = answer.done() and isinstance(answer.exception(), QueryLimitError)
            if not answer.done() or (is_swollen and limits.memory_bytes > TRIAL.memory_bytes):
                self.end()

    def end(self) -> None:
        child, self._child, self._head = self._child, None, None
        if child:
            self._kill_with_us.detach()
            child.close()

    def _updated(self) -> ChildProcess:
        if self._child is None or self._child.ended.done():
            self.end()
            self._child = ChildProcess(
                "pix2g_kg.store.sandbox:Sandbox",
                if_ended=stopped("its limit of memory"),  # The engine aborts when it cannot get any.
                quiet=True,
                # Its allocator would reserve a gigabyte at the start, which the cap on memory could not see.
                environment={"MIMALLOC_ARENA_RESERVE": "32768"},
            )
            # For a reader that is dropped without being closed.
            self._kill_with_us = weakref.finalize(self, self._child.process.kill)
        try:
            self._catch_up(self._child)
        except BaseException as error:
            self.end()  # It may be half way through a change.
            if not isinstance(error, QueryLimitError | RuntimeError):
                raise
            raise NeedsNeo4jError(
                "the embedded engine failed. `python -c 'import kglite'` shows if it starts; or add --neo4j URI."
            ) from error
        return self._child

    def _catch_up(self, child: ChildProcess) -> None:
        known = self._head
        if known is None and (latest := self._image.latest):
            known, image = latest
            child.submit("load", image).result()
        head, change = self._follow(known)
        if isinstance(change, Graph):
            child.submit("load", None).result()
            change = [change.since(Graph(), head[0])]
        if change:
            child.submit("apply", msgspec.msgpack.encode(change)).result()
        if self._image.is_outdated_at(head):
            self._image.latest = head, child.submit("image").result()
        self._head = head


class EmbeddedEngine:
    """Safe across threads."""

    def __init__(self, follow: Follow, beside: EmbeddedEngine | None = None) -> None:
        """It takes turns at the full limits with the engine `beside` it."""
        image = _Image()
        self._copies = [_Copy(follow, image) for _ in range(PROCESSES)]
        self._idle = list(self._copies)
        self._any_idle = threading.Semaphore(PROCESSES)
        self._choosing = threading.Lock()
        self._full_limits: threading.Lock = beside._full_limits if beside else threading.Lock()
        self._places: threading.Semaphore = beside._places if beside else threading.Semaphore(MOST_WAITING)

    def query(self, query: Translation, limits: Limits) -> Result:
        if not self._full_limits.acquire(blocking=False):
            with suppress(QueryLimitError):
                return self._ask(query, _trial_of(limits))
            self._wait_for_turn(2 * limits.seconds)
        try:
            return self._ask(query, limits)
        finally:
            self._full_limits.release()

    def close(self) -> None:
        for copy in self._copies:
            copy.end()

    def _wait_for_turn(self, patience: float) -> None:
        if not self._places.acquire(blocking=False):
            raise QueryLimitError(_BUSY)
        try:
            if not deadline.acquire(self._full_limits, patience):
                raise QueryLimitError(_BUSY)
        finally:
            self._places.release()

    def _ask(self, query: Translation, limits: Limits) -> Result:
        with deadline.holding(self._any_idle):
            with self._choosing:
                copy = max(self._idle, key=lambda copy: copy.is_loaded)
                self._idle.remove(copy)
            try:
                return copy.ask(query, limits)
            finally:
                with self._choosing:
                    self._idle.insert(0, copy)


def _trial_of(limits: Limits) -> Limits:
    return Limits(
        rows=limits.rows,
        seconds=min(limits.seconds, TRIAL.seconds),
        memory_bytes=min(limits.memory_bytes, TRIAL.memory_bytes),
        answer_bytes=min(limits.answer_bytes, TRIAL.answer_bytes),
    )
