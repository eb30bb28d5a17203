"""The schema as a planner needs it to write Cypher: names, units, the types now present, and examples."""

from __future__ import annotations

from collections import Counter, defaultdict

from pix2g_kg.queries import answers
from pix2g_kg.queries.named import named_queries
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.model import COMMON, LABELS, RELATIONSHIPS, UNKNOWN, Property

NOTES = (
    "Metres and radians, z up. Times are seconds since the Unix epoch. Each node has one label.",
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
_EXPLAINED = frozenset({"explored", "state", "people", "level", "via", "former_uids", "footprint", "rise"})
"""The properties that the brief schema explains."""
_KIND_MARKS = {"boolean": " (bool)", "strings": " (list)", "floats": " (list)"}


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


def describe_briefly(graph: Graph) -> answers.BriefSchema:
    """The same for a language model, which pays for each word. A property whose name says it all is only named."""
    lines = [*NOTES, f"Every node: {_brief_properties(COMMON)}"]
    for name, label in LABELS.items():
        own = _brief_properties({key: p for key, p in label.properties.items() if key not in COMMON})
        lines.append(f"{name} ({label.meaning}): {own}")
        counts = Counter(node["type"] for node in graph.labelled(name)).most_common()
        if counts and [kind for kind, _ in counts] not in ([UNKNOWN], [name.lower()]):
            lines.append(f" types: {', '.join(f'{kind!r} {count}' for kind, count in counts)}")
    for name, relationship in RELATIONSHIPS.items():
        ends = defaultdict(list)
        for start, end in relationship.ends:
            ends[start].append(end)
        between = ", ".join(f"{start}->{'|'.join(each)}" for start, each in ends.items())
        own = f" {{{_brief_properties(relationship.properties)}}}" if relationship.properties else ""
        lines.append(f"{name}{own}: {between}. {relationship.meaning}")
    calls = (f"{name}({', '.join(query.parameters)})".removesuffix("()") for name, query in named_queries().items())
    lines.append(f"Named queries: {', '.join(calls)}")
    lines.append(f"Example: {' '.join(next(iter(EXAMPLES.values())).split())}")
    return {"text": "\n".join(lines)}


def _brief_properties(properties: dict[str, Property]) -> str:
    def brief(name: str, about: Property) -> str:
        if name in _EXPLAINED:
            return f"{name} ({about.meaning.partition('; unset')[0]})"
        return name + _KIND_MARKS.get(about.kind, "")

    return ", ".join(brief(name, about) for name, about in properties.items())


def _properties(properties: dict[str, Property]) -> dict[str, answers.PropertySchema]:
    return {name: {"kind": p.kind, "unit": p.unit, "meaning": p.meaning} for name, p in properties.items()}
