"""Reading a site, from its folder or from Neo4j: Cypher, named queries and the whole graph."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pix2g_kg.queries import guard, named
from pix2g_kg.queries.parameters import checked_parameters
from pix2g_kg.schema.errors import NeedsNeo4jError, SiteError
from pix2g_kg.schema.graph import Graph, GraphDelta
from pix2g_kg.store import DEFAULT_DB
from pix2g_kg.store.engine import EmbeddedEngine, Head
from pix2g_kg.store.folder import SiteFolder
from pix2g_kg.store.results import Limits, Result

if TYPE_CHECKING:
    from pix2g_kg.store.server import Server

__all__ = ["Limits", "Reader", "Result"]

REPLAYED_DELTAS = 500
"""A copy that is further behind than this loads the graph afresh, which is then quicker."""


class Reader:
    """Always current, and safe across threads. Nothing is opened until it is needed.

    With `neo4j`, named queries run there and keep to one site. Raw Cypher runs there too and sees all that the server
    holds; without `whole_server`, it runs here on the site's own graph instead. The graph and the history come from
    `db` where there is one. With neither, `db` is ./pix2g-site.
    """

    def __init__(
        self,
        db: Path | str | None = None,
        neo4j: str | None = None,
        site: str | None = None,
        *,
        limits: Limits | None = None,
        whole_server: bool = True,
    ) -> None:
        self.limits, self._whole_server = limits or Limits(), whole_server
        self.db = Path(db) if db is not None else None if neo4j else DEFAULT_DB
        self._wanted_site = site
        self._server: Server | None = None
        if neo4j:
            from pix2g_kg.store import server  # The driver takes longer to import than a query takes to answer.

            self._server = server.Server(neo4j)
            self._server.names_other_sites = whole_server
        self._engine = EmbeddedEngine(self._follow)
        self._lock = threading.RLock()
        self._folder: SiteFolder | None = None
        self._head: Head | None = None
        self._graph = Graph()

    @property
    def folder(self) -> SiteFolder:
        if self.db is None:
            raise SiteError("this needs the map or the log, which Neo4j does not hold. Give the site folder with --db.")
        with self._lock:
            if self._folder is None:
                folder = SiteFolder.open(self.db)
                if self._wanted_site not in (None, own := folder.site):
                    folder.close()
                    raise SiteError(f"{self.db} holds site {own}, not {self._wanted_site}. Drop --site or --db.")
                self._folder = folder
            return self._folder

    @property
    def site(self) -> str:
        return self.head()[0]

    def head(self) -> Head:
        """The site's id and the number of its last delta. Cheap, so it can key a cache."""
        if self._server and self.db is None:
            node = self._server.choose_site(self._wanted_site)
            return node["site"], node["last_delta"]
        return self.folder.head()

    def query(
        self, cypher_or_name: str, params: dict[str, Any] | None = None, *, limits: Limits | None = None
    ) -> Result:
        """Rows of plain JSON values: a node is its properties and `_labels`, and NaN is None."""
        cypher, params, limits = cypher_or_name, checked_parameters(params or {}), limits or self.limits
        if query := named.find(cypher_or_name):
            cypher, params = query.cypher, query.bind(params)
            if self._server:
                cypher, params = query.within_site(), params | {"site": self.site}
        if self._server and (query or self._whole_server):
            return self._server.query(guard.for_neo4j(cypher, params, self._server.names), params, limits)
        try:
            return self._engine.query(guard.for_embedded(cypher, params), limits)
        except NeedsNeo4jError as error:
            if self._server:
                raise NeedsNeo4jError(f"{error} This service runs Cypher there only with --whole-server.") from None
            raise

    def graph(self) -> Graph:
        """The graph now. It never changes afterwards, and callers share it, so they must not edit it."""
        with self._lock:
            self._head, change = self._follow(self._head)
            if isinstance(change, Graph):
                self._graph = change
            elif change:
                self._graph = self._graph.after(change)
            return self._graph

    def is_input(self, path: Path) -> bool:
        """Whether the site was built from this file. Neo4j alone does not know."""
        from pix2g_kg.store.inputs import is_input

        return self.db is not None and is_input(self.folder, path)

    def frozen(self, at_time: float | None = None, *, at_seq: int | None = None) -> Reader:
        """A reader of the graph as it is now, or was at a time or after a delta. It uses the embedded engine."""
        if at_time is None and at_seq is None:
            with self._lock:
                graph = self.graph()
                assert self._head
                return _Frozen(self, self._head[0], graph)
        folder = self.folder
        with folder.steady():
            return _Frozen(self, folder.site, folder.graph(at_time, at_seq=at_seq))

    def close(self) -> None:
        for resource in (self._engine, self._folder, self._server):
            if resource:
                resource.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _follow(self, known: Head | None) -> tuple[Head, Graph | list[GraphDelta]]:
        if self._server and self.db is None:
            if (head := self.head()) == known:
                return head, []
            graph = self._server.graph(head[0])
            return (head[0], graph.seq), graph
        folder = self.folder
        with folder.steady():
            head = folder.head()
            if known is None or head[1] - known[1] > REPLAYED_DELTAS:
                return head, folder.graph()
            return head, [] if head == known else folder.follow(*known)


class _Frozen(Reader):
    def __init__(self, origin: Reader, site: str, graph: Graph) -> None:
        super().__init__(limits=origin.limits)
        self.db, self._graph, self._moment = origin.db, graph, (site, graph.seq)
        self._engine = EmbeddedEngine(self._follow, beside=origin._engine)

    def head(self) -> Head:
        return self._moment

    def _follow(self, known: Head | None) -> tuple[Head, Graph | list[GraphDelta]]:
        return self._moment, [] if known else self._graph
