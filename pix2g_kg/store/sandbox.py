"""The process that runs users' queries. It caps its own time and memory, and ends when its input closes."""

from __future__ import annotations

import contextlib
import os
import sys
import threading
import time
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
    except BaseException:  # A panic in the engine is no Exception.
        return Reply(error="the embedded engine failed on this query, so it needs Neo4j.")
    finally:
        _cap_memory(None)
    return Reply(answer)


class _Runner(threading.Thread):
    """Takes requests itself, as handing each to another thread would cost as much as a small query."""

    def __init__(self, graph: EmbeddedGraph) -> None:
        super().__init__()
        self.graph = graph
        self.busy: tuple[float, float] | None = None
        """Since when a query runs, and how many seconds it has."""
        self.lowered = False
        """A priority cannot be raised again, so the thread then ends with its query."""
        self.exit_status: int | None = 1

    def run(self) -> None:
        while not self.lowered:
            if not (request := receive(sys.stdin.buffer, Request)):
                self.exit_status = 0
                return
            if request.anew:
                self.graph = EmbeddedGraph()
            for delta in request.deltas:
                self.graph.apply(delta)
            self.busy = time.monotonic(), request.limits.seconds
            reply = _answer(self.graph, request)
            self.busy = None
            send(sys.stdout.buffer, reply)
        self.exit_status = None

    def watch(self) -> int | None:
        """Runs the thread to its end. Returns the process's exit status, or None if another thread is to go on."""
        self.start()
        while self.is_alive():
            self.join(POLITE_AFTER_SECONDS / 2)
            if not (busy := self.busy):
                continue
            spent = time.monotonic() - busy[0]
            if spent > busy[1] + GRACE_SECONDS:
                os._exit(OUT_OF_TIME)
            if spent > POLITE_AFTER_SECONDS and self.native_id and sys.platform == "linux":
                self.lowered = True
                with contextlib.suppress(ProcessLookupError):
                    os.setpriority(os.PRIO_PROCESS, self.native_id, 10)
        return self.exit_status


def main() -> None:
    runner = _Runner(EmbeddedGraph())
    while (status := runner.watch()) is None:
        runner = _Runner(runner.graph)
    sys.exit(status)


if __name__ == "__main__":
    main()
