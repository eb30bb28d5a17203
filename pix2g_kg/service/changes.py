"""The change feed: the deltas after a number, waited for if there are none yet."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec
from typing_extensions import TypedDict

from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.errors import SiteError
from pix2g_kg.schema.graph import Graph
from pix2g_kg.store.engine import Head
from pix2g_kg.store.folder import NoSiteError

LONGEST_WAIT = 25.0
"""Seconds. Proxies commonly drop a request that is silent for half a minute."""
PAGE = 200
"""Deltas in one answer."""
LOOK_EVERY = 0.02
"""Seconds between looks at the folder, which another process may be writing. All who wait share one look."""
_LOOK_EVERY_IN_NEO4J = 0.25


class NodeChange(TypedDict):
    label: str
    props: dict[str, Any]


class EdgeChange(TypedDict):
    start: str
    type: str
    end: str
    props: dict[str, Any]


class Delta(TypedDict):
    """Removals apply first, and a removed node takes its edges along. Each node and edge replaces its namesake."""

    site: str
    seq: int
    time: float
    nodes: list[NodeChange]
    edges: list[EdgeChange]
    removed_nodes: list[str]
    removed_edges: list[list[str]]


class Changes(TypedDict):
    """With `snapshot`, the one delta is the whole graph: drop your copy first."""

    snapshot: bool
    deltas: list[Delta]


class Feed:
    def __init__(self, reader: Reader, stopping: Callable[[], bool]) -> None:
        self._reader, self._stopping = reader, stopping
        self._look: asyncio.Future[Head | None] | None = None
        self._pause = LOOK_EVERY

    async def after(self, site: str | None, seq: int | None, wait: float) -> bytes:
        """`Changes` as JSON."""
        end = time.monotonic() + wait
        head = await asyncio.to_thread(self._head)
        while (head is None or head == (site or head[0], seq)) and time.monotonic() < end and not self._stopping():
            if self._look is None or self._look.done():
                self._look = asyncio.ensure_future(self._head_soon())
            head = await asyncio.shield(self._look)
        return await asyncio.to_thread(self._page, site, seq)

    async def _head_soon(self) -> Head | None:
        await asyncio.sleep(self._pause)
        return await asyncio.to_thread(self._head)

    def _head(self) -> Head | None:
        with suppress(NoSiteError):
            return self._reader.head()
        return None

    def _page(self, site: str | None, seq: int | None) -> bytes:
        head = self._head()
        if head is None or head == (site or head[0], seq):
            return msgspec.json.encode({"snapshot": False, "deltas": []})
        change: Any = None
        try:
            folder = self._reader.folder
        except SiteError:  # Neo4j keeps no log, so every change is a snapshot.
            self._pause = _LOOK_EVERY_IN_NEO4J
        else:
            change = None if seq is None else folder.follow(site or head[0], seq, PAGE)
        if isinstance(change, list):
            return msgspec.json.encode({"snapshot": False, "deltas": change})
        # If the site was replaced just now, the id is stale, and the next request gets another snapshot.
        whole = (change or self._reader.graph()).since(Graph(), head[0])
        return msgspec.json.encode({"snapshot": True, "deltas": [whole]})
