"""The embedded engine, kglite, in memory. No other module imports it, and only `store.sandbox` runs this one."""

from __future__ import annotations

import datetime
from typing import Any

import kglite

from pix2g_kg.schema.errors import NeedsNeo4jError
from pix2g_kg.schema.graph import GraphDelta
from pix2g_kg.schema.model import LABELS
from pix2g_kg.store.batches import PUT_EDGES, PUT_NODES, batches, statement
from pix2g_kg.store.constraints import SEARCHED
from pix2g_kg.store.results import (
    KEY_PREFIX,
    TRAP,
    Limits,
    Result,
    Translation,
    node_value,
    relationship_value,
    stopped,
)

_SAMPLES = {"string": "", "float": 0.5, "integer": 0, "boolean": False, "strings": [""], "floats": [0.5]}
_SCALARS = {str, float, int, bool, type(None)}
_UNTRUSTED_PASSES = [n for n in kglite.cypher_pass_names() if n[:5] == "fuse_" and n != "fuse_match_return_aggregate"]
"""Short cuts in the engine's planner, some of which miscount. The one left on serves a form that is tested."""


class EmbeddedGraph:
    def __init__(self, image: bytes | None = None) -> None:
        """Empty, or as it was when `image` was taken."""
        kglite.set_query_warning_policy("silent")
        if image:
            self._graph = kglite.from_bytes(image)
            return
        self._graph = kglite.KnowledgeGraph()
        # The engine refuses to match on a property that it has never stored, so it stores each one once.
        for label, about in LABELS.items():
            samples = _stored({name: _SAMPLES[spec.kind] for name, spec in about.properties.items()})
            self._graph.cypher(f"CREATE (n:{label} {{id: ''}}) SET n = $samples", params={"samples": samples})
        self._graph.cypher("MATCH (n) DELETE n")
        for label in LABELS:
            for name in ("uid", *SEARCHED.get(label, ())):
                self._graph.create_index(label, KEY_PREFIX + name)

    def image(self) -> bytes:
        """It loads some thirty times as fast as the deltas that made it."""
        return self._graph.to_bytes()

    def apply(self, delta: GraphDelta) -> None:
        for batch, rows in batches(delta).items():
            if batch[0] == PUT_NODES:
                rows = [_stored(props) | {"id": props["uid"]} for props in rows]
            elif batch[0] == PUT_EDGES:
                rows = [[start, end, _stored(props)] for start, end, props in rows]
            self._graph.cypher(statement(batch, "rows", key="id"), params={"rows": rows}, timeout_ms=0)
        self._graph.cypher(f"MATCH (site:Site) SET site.{KEY_PREFIX}last_delta = $seq", params={"seq": delta.seq})

    def query(self, query: Translation, limits: Limits) -> Result:
        try:
            answer: Any = self._graph.cypher(
                query.cypher,
                params=query.params,
                timeout_ms=max(1, round(limits.seconds * 1000)),
                row_limit=limits.rows + 1,
                disabled_passes=_UNTRUSTED_PASSES,
                write_scope=[],
            )
            rows = answer.to_list()
        except kglite.CypherTimeoutError:
            raise limits.out_of_time() from None
        except (kglite.KgError, ValueError, TypeError, OverflowError, RecursionError) as error:
            reason = str(error).splitlines()[0]
            if "max_work_units" in str(error) or "MiB" in reason:
                raise stopped("its limit of memory") from None
            if TRAP in reason:
                raise NeedsNeo4jError(f"{reason.split(TRAP)[1]} needs Neo4j: add --neo4j URI.") from None
            raise NeedsNeo4jError(
                f"the embedded engine cannot run this query ({reason}). If valid, it needs Neo4j: add --neo4j URI."
            ) from None
        names = list(zip(query.columns, answer.columns, strict=False))
        plain = [
            {name: v if type(v := row[own]) in _SCALARS else _plain(v) for name, own in names}
            for row in rows[: limits.rows]
        ]
        return Result(plain, len(rows) > limits.rows, query.columns)


def _plain(value: Any) -> Any:
    if type(value) in _SCALARS:
        return value
    match value:
        case list():
            return [_plain(item) for item in value]
        case datetime.date():
            return value.isoformat()
        case {"labels": labels, "properties": properties}:
            return node_value(labels, _plain(properties))
        case {"type": kind, "properties": properties}:
            return relationship_value(kind, _plain(properties))
        case {"nodes": nodes, "relationships": relationships}:
            return {"nodes": _plain(nodes), "relationships": _plain(relationships)}
        case {"months": _, "days": _, "seconds": _}:
            from neo4j.time import Duration

            return Duration(**value).iso_format()
    return {key[len(KEY_PREFIX) :]: _plain(item) for key, item in value.items() if key.startswith(KEY_PREFIX)}


def _stored(properties: dict[str, Any]) -> dict[str, Any]:
    return {KEY_PREFIX + name: value for name, value in properties.items()}
