"""A connection to Neo4j: its faults in a user's words, users' queries, and a site's graph read back."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from time import sleep
from typing import Any, ParamSpec, Self, TypeVar
from urllib.parse import urlsplit

import msgspec
import neo4j
from neo4j import exceptions, graph, spatial, time

from pix2g_kg.schema import deadline
from pix2g_kg.schema.errors import InputError, LinkError, QueryError, SiteError
from pix2g_kg.schema.graph import Edge, Graph, Node
from pix2g_kg.schema.model import LABELS, RELATIONSHIPS
from pix2g_kg.store.results import Limits, Result, node_value, relationship_value, stopped

CONNECT_SECONDS = 10.0
READ_ATTEMPTS = 5
"""Neo4j shows a reader each commit as it lands, so a graph that changed while being read is read again."""
RETRY_PAUSES_S = (0.25, 1.0, 2.0, 4.0, 8.0)
"""Long enough together for a cluster to elect a leader, as Aura's do at each update."""
_TLS_ADVICE = "+s needs TLS with a trusted certificate, and +ssc accepts a self-signed one. "
_ADVICE = {
    "neo4j": "Aura needs neo4j+s://, and a server behind a tunnel or another port needs bolt://. ",
    "neo4j+s": _TLS_ADVICE,
    "bolt+s": _TLS_ADVICE,
}
"""By scheme. With routing, the driver gives the same words for every cause."""

P = ParamSpec("P")
T = TypeVar("T")

# Every fault reaches the user as an exception; the driver would also write it to stderr.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


class RefusedError(LinkError):
    """Neo4j answered, and trying again will not change its answer."""

    retryable = False


class _PassingError(LinkError):
    """Neo4j is there, and the same work should succeed in a moment."""


def patiently(work: Callable[P, T]) -> Callable[P, T]:
    """For work that is safe to repeat. The driver's own retries would also wait for a server that is not there."""

    @wraps(work)
    def attempts(*args: P.args, **options: P.kwargs) -> T:
        pauses = iter(RETRY_PAUSES_S)
        while True:
            try:
                return work(*args, **options)
            except _PassingError as error:
                if (pause := next(pauses, None)) is None:
                    raise LinkError(str(error)) from error
                sleep(pause)
                deadline.check()

    return attempts


class Server:
    """Reads NEO4J_USERNAME, NEO4J_PASSWORD and NEO4J_DATABASE. Connects on first use. Safe across threads."""

    def __init__(self, uri: str) -> None:
        if "@" in uri:
            raise InputError("the Neo4j URI holds a user or password. Give them in NEO4J_USERNAME and NEO4J_PASSWORD.")
        self.uri = uri
        self.names_other_sites = True
        """In the message that asks which site is meant."""
        self._user = os.environ.get("NEO4J_USERNAME") or "neo4j"
        password = os.environ.get("NEO4J_PASSWORD")
        self._database = os.environ.get("NEO4J_DATABASE") or None
        self._bookmarks = neo4j.GraphDatabase.bookmark_manager()
        try:
            if not uri.startswith(("bolt", "neo4j")) or urlsplit(uri).port == 0:
                raise ValueError("not a Bolt address")
            self._driver = neo4j.GraphDatabase.driver(
                uri,
                auth=(self._user, password) if password else None,
                connection_timeout=CONNECT_SECONDS,
                connection_acquisition_timeout=2 * CONNECT_SECONDS,
                liveness_check_timeout=1.0,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        except (exceptions.ConfigurationError, ValueError) as error:
            raise InputError(
                f"{uri!r} is not a Neo4j URI. It looks like bolt://localhost:7687, or neo4j+s://HOST for Aura."
            ) from error

    def close(self) -> None:
        self._driver.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def session(self, *, write: bool = False) -> Iterator[neo4j.Session]:
        """The server itself refuses writes in any other session. In a cluster, reads see earlier writes."""
        try:
            with self._driver.session(
                database=self._database,
                default_access_mode=neo4j.WRITE_ACCESS if write else neo4j.READ_ACCESS,
                bookmark_manager=self._bookmarks,
            ) as session:
                yield session
        except exceptions.Neo4jError as error:
            if "Bookmark" in (error.code or ""):
                # A server that was restored from a back-up never reaches the transaction that we last saw.
                self._bookmarks = neo4j.GraphDatabase.bookmark_manager()
            raise self._refusal(error) from error
        except exceptions.ConfigurationError as error:
            raise RefusedError(f"Neo4j at {self.uri} is too old. Use version 5.26 or later.") from error
        except (exceptions.DriverError, OSError, ValueError) as error:  # The last is a host name that is no good.
            # The first of these is a cluster's member that went away; the others may be there.
            passing = isinstance(error, exceptions.SessionExpired | exceptions.IncompleteCommit)
            raise (_PassingError if passing else LinkError)(
                f"cannot reach Neo4j at {self.uri}. Check that it runs, and that this is its Bolt port (usually 7687). "
                f"{_ADVICE.get(urlsplit(self.uri).scheme, '')}The driver says: {str(error).splitlines()[0].rstrip(':')}"
            ) from error

    def _refusal(self, error: exceptions.Neo4jError) -> LinkError:
        code, says = error.code or "", f"Neo4j at {self.uri} says: {error.message}"
        if re.search("Unauthorized|AuthenticationRateLimit", code):
            return RefusedError(
                f"Neo4j at {self.uri} refused the password of user {self._user!r}. "
                "Set NEO4J_USERNAME and NEO4J_PASSWORD."
            )
        if "DatabaseNotFound" in code:
            return RefusedError(
                f"{says.rstrip('.')}. Correct NEO4J_DATABASE, or unset it for the user's home database."
            )
        if error.is_retryable() or re.search("EquivalentSchemaRule|Bookmark", code):
            return _PassingError(says)
        # A hook is a rule of the server's, such as a limit on the number of nodes.
        return LinkError(says) if ".Transaction." in code and "HookFailed" not in code else RefusedError(says)

    @patiently
    def query(self, cypher: str, params: dict[str, Any], limits: Limits) -> Result:
        """For queries that have passed the guard."""
        with self.session() as session:
            try:
                answer = session.run(neo4j.Query(cypher, timeout=limits.seconds), params)
                rows, size = [], 0
                for record in answer:
                    deadline.check()
                    rows.append(msgspec.json.encode({key: _plain(value) for key, value in record.items()}))
                    size += len(rows[-1])
                    if size > limits.answer_bytes:
                        raise limits.too_large()
                    if len(rows) > limits.rows:
                        break
                plain = [msgspec.json.decode(row) for row in rows[: limits.rows]]
                return Result(plain, len(rows) > limits.rows, list(answer.keys()))
            except exceptions.Neo4jError as error:
                code = error.code or ""
                if "TimedOut" in code:
                    raise limits.out_of_time() from None
                if re.search("Memory|StackOverFlow", code):
                    raise stopped("Neo4j's limit of memory") from None
                if re.search(r"\.(Statement|Procedure|Schema)\.|Forbidden|UnknownError", code):
                    raise QueryError(f"Neo4j says: {error.message}") from None
                raise
            except (exceptions.BrokenRecordError, RecursionError, TypeError) as error:
                raise QueryError(f"the answer has a value that JSON cannot hold ({error}). Use toString().") from None

    @patiently
    def names(self) -> frozenset[str]:
        """Every label, relationship type and property on the server, other people's included."""
        with self.session() as session:
            procedures = "labels", "relationshipTypes", "propertyKeys"
            return frozenset(name for procedure in procedures for name in session.run(f"CALL db.{procedure}()").value())

    @patiently
    def sites(self) -> dict[str, Node]:
        with self.session() as session:
            found = session.run("MATCH (s:Site) WHERE s.last_delta IS NOT NULL AND s.uid STARTS WITH s.site RETURN s")
            return {site["site"]: Node("Site", dict(site)) for site in found.value()}

    def choose_site(self, wanted: str | None) -> Node:
        """By id or by name. With one site on the server there is no need to say."""
        sites = self.sites()
        chosen = [node for site, node in sites.items() if wanted in (None, site, node.props.get("name"))]
        if len(chosen) == 1:
            return chosen[0]
        if not sites:
            raise SiteError(f"Neo4j at {self.uri} holds no site. Send one with `pix2g sync`.")
        listed = ", ".join(f"{site} ({node.props.get('name')})" for site, node in sorted(sites.items()))
        problem = "several sites" if chosen else f"no site {wanted!r}"
        choice = f" and one of these ids: {listed}" if self.names_other_sites else ", whose ids `pix2g query` lists"
        raise SiteError(f"Neo4j at {self.uri} holds {problem}. Give --site{choice}.")

    def graph(self, site: str) -> Graph:
        """The site as it was after one whole delta."""
        for _ in range(READ_ATTEMPTS):
            before = self.choose_site(site)["last_delta"]
            found = self.contents(site)
            if self.choose_site(site)["last_delta"] == before >= 0:
                found.seq = before
                return found
        raise LinkError(f"site {site} keeps changing in Neo4j while it is read. Try again, or read it with --db.")

    @patiently
    def contents(self, site: str, *, from_leader: bool = False) -> Graph:
        """Whatever is there of the site's own nodes, and the schema's edges between them."""
        found = Graph()
        own = "MATCH (n:{}) WHERE n.uid STARTS WITH $prefix"
        edges = f"MATCH (n)-[r:{'|'.join(RELATIONSHIPS)}]->(m) RETURN n.uid, type(r), m.uid, properties(r)"
        with self.session(write=from_leader) as session:
            for label in LABELS:
                for (props,) in session.run(f"{own.format(label)} RETURN properties(n)", prefix=f"{site}:"):
                    found.put_node(Node(label, props))
            for label in LABELS:
                for start, kind, end, props in session.run(f"{own.format(label)} {edges}", prefix=f"{site}:"):
                    if start in found.nodes and isinstance(end, str) and end in found.nodes:
                        found.put_edge(Edge(start, kind, end, props))
        return found


def _plain(value: Any) -> Any:
    match value:
        case graph.Node():
            return node_value(value.labels, _plain(dict(value)))
        case graph.Relationship():
            return relationship_value(value.type, _plain(dict(value)))
        case graph.Path():
            return {"nodes": _plain(value.nodes), "relationships": _plain(value.relationships)}
        case time.Duration():
            return value.iso_format()
        case time.Date() | time.Time() | time.DateTime():
            return value.to_native().isoformat()
        case spatial.Point():
            return {"srid": value.srid, **dict(zip("xyz", value, strict=False))}
        case list() | tuple():
            return [_plain(item) for item in value]
        case dict():
            return {key: _plain(item) for key, item in value.items()}
    return value
