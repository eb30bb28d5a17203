"""The CONTAINS tree as nested JSON: a site, its buildings, their storeys, their rooms, and what is in those."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import msgspec

from pix2g_kg.exporters import shapes
from pix2g_kg.schema.graph import Edge, Graph, Node
from pix2g_kg.schema.model import RELATIONSHIPS


def write_nested(graph: Graph, path: Path) -> None:
    tree = _branch(graph, shapes.site_of(graph))
    tree["robots"] = [_branch(graph, robot) for robot in shapes.in_order(graph.labelled("Robot"))]
    path.write_bytes(msgspec.json.format(msgspec.json.encode(tree), indent=1) + b"\n")


def _branch(graph: Graph, node: Node) -> dict[str, Any]:
    """Every list that the schema allows is there, even when empty. Other nodes are named by uid."""
    branch = {"uid": node.uid, "name": node["name"], "type": node["type"]} | dict(sorted(node.props.items()))
    edges = sorted((edge for edge in graph.touching(node.uid) if edge.start == node.uid), key=lambda edge: edge.end)
    for kind, about in RELATIONSHIPS.items():
        if kind != "CONTAINS" and any(start == node.label for start, _ in about.ends):
            branch[kind.lower()] = [_reference(edge) for edge in edges if edge.type == kind]
    for parent, label in RELATIONSHIPS["CONTAINS"].ends:
        if parent == node.label:
            branch[f"{label.lower()}s"] = [_branch(graph, child) for child in shapes.children(graph, node, label)]
    return branch


def _reference(edge: Edge) -> str | dict[str, Any]:
    """The uid at the edge's end, together with the edge's properties if it has any."""
    return {"uid": edge.end} | dict(sorted(edge.props.items())) if edge.props else edge.end
