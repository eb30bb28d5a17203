"""The process that runs users' queries. It caps its own time and memory, and ends when its input closes."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
from pathlib import Path

import msgspec

from pix2g_kg.schema.errors import QueryError, QueryLimitError
from pix2g_kg.store.embedded import EmbeddedGraph
from pix2g_kg.store.engine import OUT_OF_TIME, Reply, Request, receive, send
from pix2g_kg.store.results import stopped

POLITE_AFTER_SECONDS = 0.25
"""A query that runs longer than this gets only the CPU time that the mapper leaves."""
GRACE_SECONDS = 1.0
"""The engine stops most queries on time by itself, which saves loading the graph again."""


def _cap_memory(allowance: int | None) -> None:
    if sys.platform == "linux":
        import resource

        _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        cap = ceiling
        if allowance is not None:
            cap = int(Path("/proc/self/statm").read_bytes().split()[5]) * resource.getpagesize() + allowance
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (cap if ceiling < 0 else min(cap, ceiling), ceiling))


def _answer(graph: EmbeddedGraph, request: Request) -> Reply:
    try:
        _cap_memory(request.limits.memory_bytes)
        # By way of JSON, which has no NaN or infinity: both become null.
        answer = msgspec.json.encode(graph.query(request.query, request.limits))
        if len(answer) > request.limits.answer_bytes:
            raise request.limits.too_large()
    except QueryError as error:
        return Reply(error=str(error), at_limit=isinstance(error, QueryLimitError))
    except MemoryError:
        return Reply(error=str(stopped("its limit of memory")), at_limit=True)
    finally:
        _cap_memory(None)
    return Reply(answer)


def _watched_answer(graph: EmbeddedGraph, request: Request) -> Reply:
    # Each query has a thread of its own, because a priority that was lowered cannot be raised again.
    replies: list[Reply] = []
    runner = threading.Thread(target=lambda: replies.append(_answer(graph, request)))
    runner.start()
    runner.join(POLITE_AFTER_SECONDS)
    if runner.is_alive() and runner.native_id and sys.platform == "linux":
        with contextlib.suppress(ProcessLookupError):
            os.setpriority(os.PRIO_PROCESS, runner.native_id, 10)
    runner.join(request.limits.seconds + GRACE_SECONDS)
    if runner.is_alive():
        os._exit(OUT_OF_TIME)
    return replies[0] if replies else Reply(error="the embedded engine failed on this query, so it needs Neo4j.")


def main() -> None:
    graph = EmbeddedGraph()
    while request := receive(sys.stdin.buffer, Request):
        if request.anew:
            graph = EmbeddedGraph()
        for delta in request.deltas:
            graph.apply(delta)
        send(sys.stdout.buffer, _watched_answer(graph, request))


if __name__ == "__main__":
    main()
