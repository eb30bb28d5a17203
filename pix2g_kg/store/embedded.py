"""The embedded engine, kglite, in memory. No other module imports it, and only `store.sandbox` runs this one."""

from __future__ import annotations

import datetime
from typing import Any

import kglite

from pix2g_kg.schema.errors import NeedsNeo4jError
from pix2g_kg.schema.graph import GraphDelta
from pix2g_kg.schema.model import LABELS
from pix2g_kg.store.batches import batches, statement
from pix2g_kg.store.results import Limits, Result, node_value, relationship_value, stopped


class EmbeddedGraph:
    def __init__(self) -> None:
        kglite.set_query_warning_policy("silent")
        self._graph = kglite.KnowledgeGraph()
        # The engine refuses to match on a property that it has never stored, so it stores each one once.
        for label, (_, properties) in LABELS.items():
            samples = {name: _SAMPLES[about.kind] for name, about in properties.items()}
            self._graph.cypher(f"CREATE (n:{label} {{id: ''}}) SET n = $samples", params={"samples": samples})
        self._graph.cypher("MATCH (n) DELETE n")

    def apply(self, delta: GraphDelta) -> None:
        for batch, rows in batches(delta).items():
            self._graph.cypher(statement(batch, "rows", key="id"), params={"rows": rows}, timeout_ms=0)
        self._graph.cypher("MATCH (site:Site) SET site.last_delta = $seq", params={"seq": delta.seq})

    def query(self, cypher: str, params: dict[str, Any], limits: Limits) -> Result:
        try:
            answer = self._graph.freeze().cypher(
                cypher, params=params, timeout_ms=max(1, round(limits.seconds * 1000)), row_limit=limits.rows + 1
            )
            rows = answer.to_list()
        except kglite.CypherTimeoutError:
            raise limits.out_of_time() from None
        except (kglite.KgError, ValueError, TypeError, OverflowError, RecursionError) as error:
            reason = str(error).splitlines()[0]
            if "max_work_units" in reason:
                raise stopped("its limit of memory") from None
            raise NeedsNeo4jError(
                f"the embedded engine cannot run this query ({reason}). If valid, it needs Neo4j: add --neo4j URI."
            ) from None
        plain = [{column: _plain(value) for column, value in row.items()} for row in rows[: limits.rows]]
        return Result(plain, len(rows) > limits.rows, answer.columns)


_SAMPLES = {"string": "", "float": 0.5, "integer": 0, "boolean": False, "strings": [""], "floats": [0.5]}
_NODE, _RELATIONSHIP = {"id", "labels", "properties"}, {"id", "start", "end", "type", "properties"}


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if not isinstance(value, dict):
        return value
    if value.keys() == _NODE and isinstance(value["id"], int):
        return node_value(value["labels"], _plain(value["properties"]))
    if value.keys() == _RELATIONSHIP and isinstance(value["start"], int):
        return relationship_value(value["type"], value["properties"])
    # The engine adds these two to every node's properties.
    invented = ("id", "title") if {"id", "title", "uid", "site"} <= value.keys() and value["id"] == value["uid"] else ()
    return {key: _plain(item) for key, item in value.items() if key not in invented}
