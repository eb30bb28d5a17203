"""Cypher with no server: copies of the graph in processes that can be ended, each brought up to date by its query."""

from __future__ import annotations

import os
import queue
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import msgspec

from pix2g_kg.schema.errors import NeedsNeo4jError, Pix2gError, QueryLimitError
from pix2g_kg.schema.graph import Graph, GraphDelta
from pix2g_kg.store.results import Limits, Result, Translation, stopped

PROCESSES = 3
"""Two runaway queries still leave one for everybody else. The second and third start only when needed."""
OUT_OF_TIME = 75
"""Exit status of a process that ended itself."""
_SANDBOX = "pix2g_kg.store.sandbox"

Head = tuple[str, int]
"""A site's id and the number of a delta."""
Follow = Callable[[Head | None], tuple[Head, Graph | list[GraphDelta]]]
"""From where a copy is, to where it should be and how to get there."""


class Request(msgspec.Struct, frozen=True):
    anew: bool
    deltas: list[GraphDelta]
    query: Translation
    limits: Limits


class Reply(msgspec.Struct, frozen=True):
    answer: bytes = b""
    error: str = ""
    at_limit: bool = False


def send(pipe: IO[bytes], message: Request | Reply) -> None:
    body = msgspec.msgpack.encode(message)
    pipe.write(len(body).to_bytes(8) + body)
    pipe.flush()


def receive(pipe: IO[bytes], kind: type) -> Any:
    """None once the other end has gone."""
    size = int.from_bytes(pipe.read(8))
    body = pipe.read(size)
    return msgspec.msgpack.decode(body, type=kind) if 0 < size == len(body) else None


class _Copy:
    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self._head: Head | None = None

    def ask(self, follow: Follow, query: Translation, limits: Limits) -> Reply:
        if self.process is None or self.process.poll() is not None:
            self.end()
            self.process = _start()
        process = self.process
        assert process.stdin and process.stdout
        head, change = follow(self._head)
        deltas = [change.since(Graph(), head[0])] if isinstance(change, Graph) else change
        reply = None
        try:
            with suppress(BrokenPipeError):
                send(process.stdin, Request(isinstance(change, Graph), deltas, query, limits))
                reply = receive(process.stdout, Reply)
            if reply is None:
                raise _why_it_ended(process.wait(), limits)
        finally:
            self._head = head
            # An interrupted exchange would hand its reply to the next query, and a runaway leaves a swollen heap.
            if reply is None or reply.at_limit:
                self.end()
        return reply

    def end(self) -> None:
        process, self.process, self._head = self.process, None, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()


def _why_it_ended(status: int, limits: Limits) -> Pix2gError:
    if status == 1:
        return NeedsNeo4jError(
            f"the embedded engine failed. `python -m {_SANDBOX}` shows if it starts; or add --neo4j URI."
        )
    return limits.out_of_time() if status == OUT_OF_TIME else stopped("its limit of memory")


def _start() -> subprocess.Popen[bytes]:
    # -P keeps the working folder off the path; the child finds modules where this process does.
    path = os.pathsep.join([str(Path(__file__).parents[2]), *filter(None, sys.path[1:])])
    return subprocess.Popen(
        [sys.executable, "-P", "-S", "-m", _SANDBOX],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        # The engine's allocator would reserve a gigabyte at the start, which the cap on memory could not see.
        env=os.environ | {"PYTHONPATH": path, "MIMALLOC_ARENA_RESERVE": "32768"},
        process_group=0,  # Ctrl-C is for the parent, which then ends this process.
    )


class EmbeddedEngine:
    """Safe across threads."""

    def __init__(self, follow: Follow) -> None:
        self._follow = follow
        self._copies = [_Copy() for _ in range(PROCESSES)]
        self._idle: queue.LifoQueue[_Copy] = queue.LifoQueue()
        for copy in self._copies:
            self._idle.put(copy)

    def query(self, query: Translation, limits: Limits) -> Result:
        try:
            copy = self._idle.get(timeout=2 * limits.seconds)
        except queue.Empty:
            raise QueryLimitError("slow queries are keeping the embedded engine busy. Try again shortly.") from None
        try:
            reply = copy.ask(self._follow, query, limits)
        finally:
            self._idle.put(copy)
        if reply.error:
            raise (QueryLimitError if reply.at_limit else NeedsNeo4jError)(reply.error)
        return msgspec.json.decode(reply.answer, type=Result)

    def close(self) -> None:
        for copy in self._copies:
            copy.end()
