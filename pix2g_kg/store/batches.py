"""A delta as Cypher: one statement for each label or kind of edge, each over a list of rows."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from pix2g_kg.schema.graph import EdgeKey, GraphDelta, label_of
from pix2g_kg.schema.model import LABELS, RELATIONSHIPS

Batch = tuple[int, tuple[str, ...]]
"""A step, and the label (or start label, type and end label) that it works on. Batches run in sorted order."""

REMOVE_EDGES, REMOVE_NODES, PUT_NODES, PUT_EDGES = range(4)
_ENDS = "MATCH (a:`{0}` {{{key}: row[0]}}) MATCH (b:`{2}` {{{key}: row[1]}}) WITH a, b, row"
_STEPS = {
    REMOVE_EDGES: _ENDS + " MATCH (a)-[r:`{1}`]->(b) DELETE r",
    REMOVE_NODES: "MATCH (n:`{0}` {{{key}: row}}) DETACH DELETE n",
    PUT_NODES: "MERGE (n:`{0}` {{{key}: row.{key}}}) SET n = row",
    PUT_EDGES: _ENDS + " MERGE (a)-[r:`{1}`]->(b) SET r = row[2]",
}

EDGE_KINDS = [(start, name, end) for name, relationship in RELATIONSHIPS.items() for start, end in relationship.ends]
IN_SCHEMA: frozenset[Batch] = frozenset(
    [(step, (label,)) for step in (REMOVE_NODES, PUT_NODES) for label in LABELS]
    + [(step, kind) for step in (REMOVE_EDGES, PUT_EDGES) for kind in EDGE_KINDS]
)


def statement(batch: Batch, rows: str, key: str) -> str:
    """Reads the parameter named `rows`, and finds nodes by the property named `key`."""
    step, names = batch
    return f"UNWIND ${rows} AS row " + _STEPS[step].format(*(name.replace("`", "``") for name in names), key=key)


def batches(delta: GraphDelta) -> dict[Batch, list[Any]]:
    rows: dict[Batch, list[Any]] = defaultdict(list)
    for key in delta.removed_edges:
        rows[REMOVE_EDGES, _kind(key)].append([key[0], key[2]])
    for uid in delta.removed_nodes:
        rows[REMOVE_NODES, (label_of(uid),)].append(uid)
    for node in delta.nodes:
        rows[PUT_NODES, (node.label,)].append(node.props)
    for edge in delta.edges:
        rows[PUT_EDGES, _kind(edge.key)].append([edge.start, edge.end, edge.props])
    return dict(sorted(rows.items()))


def _kind(key: EdgeKey) -> tuple[str, str, str]:
    return label_of(key[0]), key[1], label_of(key[2])
