"""What runs in a query's process: a copy of the graph, and a cap on the memory that a query adds to it."""

from __future__ import annotations

import os
import sys
import threading
from contextlib import suppress
from pathlib import Path

import msgspec

from pix2g_kg.schema.errors import NeedsNeo4jError, QueryError
from pix2g_kg.schema.graph import GraphDelta
from pix2g_kg.store.embedded import EmbeddedGraph
from pix2g_kg.store.results import Limits, Translation, stopped


class Sandbox:
    def __init__(self) -> None:
        self._graph = EmbeddedGraph()
        self._query_thread = 0

    def load(self, image: bytes | None) -> None:
        self._graph = EmbeddedGraph(image)

    def image(self) -> bytes:
        return self._graph.image()

    def apply(self, deltas: bytes) -> None:
        """`deltas` are MessagePack, which is several times as quick as pickling them."""
        for delta in msgspec.msgpack.decode(deltas, type=list[GraphDelta]):
            self._graph.apply(delta)

    def query(self, query: Translation, limits: Limits) -> bytes:
        """The `Result` as JSON, which has no NaN or infinity: both become null."""
        self._query_thread = threading.get_native_id()
        try:
            _cap_memory(limits.memory_bytes)
            answer = msgspec.json.encode(self._graph.query(query, limits))
        except QueryError:
            raise
        except MemoryError:
            raise stopped("its limit of memory") from None
        except BaseException:  # A panic in the engine is no Exception.
            raise NeedsNeo4jError("the embedded engine failed on this query, so it needs Neo4j.") from None
        finally:
            _cap_memory(None)
        if len(answer) > limits.answer_bytes:
            raise limits.too_large()
        return answer

    def lower_priority(self) -> None:
        """Of the running query alone. On Linux each thread has its own, and the next query gets a new thread."""
        if sys.platform == "linux" and self._query_thread:
            with suppress(ProcessLookupError):
                os.setpriority(os.PRIO_PROCESS, self._query_thread, 10)


def _cap_memory(allowance: int | None) -> None:
    if sys.platform == "linux":
        import resource

        _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        cap = ceiling
        if allowance is not None:
            data_pages = int(Path("/proc/self/statm").read_bytes().split()[5])
            cap = data_pages * resource.getpagesize() + allowance
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (cap if ceiling < 0 else min(cap, ceiling), ceiling))
