"""The schema as a planner needs it to write Cypher: names, units, the types now present, and examples."""

from __future__ import annotations

from collections import Counter

from pix2g_kg.queries import answers
from pix2g_kg.queries.named import named_queries
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.model import COMMON, LABELS, RELATIONSHIPS, Property

NOTES = (
    "Metres, z up. Times are seconds since the Unix epoch. Each node has one label.",
    "Filter on `type`, which is lower-case words. Hold on to `uid`, since names change.",
    "The graph holds what was seen so far. An empty result means not seen, which may differ from not there.",
)
EXAMPLES = {
    "Offices containing chairs": "MATCH (r:Room {type: 'office'})-[:CONTAINS]->(c:Object {type: 'chair'})\n"
    "RETURN r.uid AS uid, r.name AS office, count(c) AS chairs\nORDER BY chairs DESC",
    "The largest rooms": "MATCH (r:Room)\nRETURN r.uid AS uid, r.name AS room, r.area AS area\n"
    "ORDER BY area DESC LIMIT 5",
    "Doors narrower than a metre": "MATCH (d:Door) WHERE d.width < 1.0\n"
    "RETURN d.uid AS uid, d.name AS door, d.width AS width\nORDER BY width",
    "Rooms with one way out": "MATCH (r:Room)<-[:CONNECTS]-(d)\nWITH r, count(d) AS ways WHERE ways = 1\n"
    "RETURN r.uid AS uid, r.name AS room",
    "What stands on tables": "MATCH (o:Object)-[:RESTS_ON]->(:Object {type: 'table'})\n"
    "RETURN o.uid AS uid, o.name AS object",
}


def describe(graph: Graph) -> answers.Schema:
    return {
        "notes": list(NOTES),
        "common_properties": _properties(COMMON),
        "labels": {
            name: {
                "meaning": label.meaning,
                "properties": _properties({key: p for key, p in label.properties.items() if key not in COMMON}),
                "types": dict(Counter(node["type"] for node in graph.labelled(name)).most_common()),
            }
            for name, label in LABELS.items()
        },
        "relationships": {
            name: {
                "meaning": relationship.meaning,
                "between": [f"{start}->{end}" for start, end in relationship.ends],
                "properties": _properties(relationship.properties),
            }
            for name, relationship in RELATIONSHIPS.items()
        },
        "named_queries": {
            name: {
                "meaning": query.summary,
                "parameters": {
                    key: f"{p.kind}{'' if p.default is None else f' = {p.default!r}'}: {p.meaning}"
                    for key, p in query.parameters.items()
                },
            }
            for name, query in named_queries().items()
        },
        "examples": dict(EXAMPLES),
    }


def _properties(properties: dict[str, Property]) -> dict[str, answers.PropertySchema]:
    return {name: {"kind": p.kind, "unit": p.unit, "meaning": p.meaning} for name, p in properties.items()}
