"""Writing to Neo4j: constraints and indexes, one transaction per delta, and a snapshot where the log cannot help."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import msgspec

from pix2g_kg.schema.graph import Graph, GraphDelta
from pix2g_kg.schema.model import LABELS
from pix2g_kg.store.batches import IN_SCHEMA, Batch, batches, statement
from pix2g_kg.store.constraints import constraints
from pix2g_kg.store.server import Server

CHANGES_PER_TRANSACTION = 50_000
"""Fits a 1 GB heap. Only the first snapshot of a campus is larger, and goes in parts."""
INCOMPLETE = -1
"""`last_delta` of a site whose snapshot is still arriving."""
_PARTS = "removed_edges", "removed_nodes", "nodes", "edges"

# Setting the number to itself takes the lock before the comparison, so two senders cannot interleave.
_IF_NEXT = (
    "MATCH (site:Site) WHERE site.uid STARTS WITH $prefix SET site.last_delta = site.last_delta "
    "WITH site WHERE site.last_delta = $after WITH count(site) AS found WHERE found > 0 OR NOT $checked"
)
# Planning takes a second, and a growing graph would have it done again and again, always to the same index seeks.
_KEEP_PLAN = "CYPHER replan=skip"
_STAMP = "CALL { MATCH (site:Site) WHERE site.uid STARTS WITH $prefix SET site.last_delta = $seq } RETURN found"


def prepare(server: Server) -> None:
    with server.session(write=True) as session, session.begin_transaction() as transaction:
        for constraint in constraints():
            transaction.run(constraint)


def size(delta: GraphDelta) -> int:
    return sum(len(getattr(delta, part)) for part in _PARTS)


@lru_cache(maxsize=8)
def _program(kinds: frozenset[Batch]) -> tuple[str, dict[Batch, str]]:
    """One statement serves every delta, so Neo4j plans it once and a delta takes one round trip."""
    names = {batch: f"b{number}" for number, batch in enumerate(sorted(kinds))}
    return " ".join(f"CALL {{ {statement(batch, f'rows.{name}', key='uid')} }}" for batch, name in names.items()), names


def deliver(server: Server, delta: GraphDelta, *, checked: bool = True) -> bool:
    """False, with nothing changed, if the server's copy is not at the delta before this one."""
    rows = batches(delta)
    body, names = _program(IN_SCHEMA.union(rows))
    # In one map, because Neo4j keeps a separate plan for each size of each parameter that is a list.
    params: dict[str, Any] = {"rows": {names[batch]: found for batch, found in rows.items()}, "checked": checked}
    params |= {"prefix": f"{delta.site}:", "seq": delta.seq, "after": delta.seq - 1}
    with server.session(write=True) as session:
        return bool(session.run(f"{_KEEP_PLAN} {_IF_NEXT} {body} {_STAMP}", params).value())


def restore(server: Server, site: str, graph: Graph, on_progress: Callable[[], None] = lambda: None) -> None:
    """Makes the server's copy equal `graph`. Only differences are sent, so links from foreign nodes survive."""
    # In a cluster, a difference from a member that lags would not fit the leader's copy.
    for part in _in_parts(graph.since(server.contents(site, from_leader=True), site)):
        on_progress()
        deliver(server, part, checked=False)


def _in_parts(delta: GraphDelta) -> Iterator[GraphDelta]:
    if size(delta) <= CHANGES_PER_TRANSACTION:
        yield delta
        return
    empty = GraphDelta(site=delta.site, seq=INCOMPLETE, time=delta.time)
    for part in _PARTS:
        changes = getattr(delta, part)
        for start in range(0, len(changes), CHANGES_PER_TRANSACTION):
            yield msgspec.structs.replace(empty, **{part: changes[start : start + CHANGES_PER_TRANSACTION]})
    yield msgspec.structs.replace(empty, seq=delta.seq)


def remove_site(server: Server, site: str) -> None:
    """`Site` goes last, so a removal that was cut short is noticed and finished."""
    with server.session(write=True) as session:
        for label in sorted(LABELS, key="Site".__eq__):
            session.run(
                f"MATCH (n:{label}) WHERE n.uid STARTS WITH $prefix "
                "CALL { WITH n DETACH DELETE n } IN TRANSACTIONS OF 10000 ROWS",
                prefix=f"{site}:",
            ).consume()
