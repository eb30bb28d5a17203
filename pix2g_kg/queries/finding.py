"""Where things are. An answer never passes off "not seen yet" as "not there"."""

from __future__ import annotations

import math

from pix2g_kg.queries import answers
from pix2g_kg.queries.exploring import coverage
from pix2g_kg.queries.places import Atlas, Where, effort, ref
from pix2g_kg.schema.graph import Graph, Node


def find(atlas: Atlas, what: str, near: Where | None, within: str | None, limit: int) -> answers.Found:
    graph, words = atlas.graph, what.strip().casefold()
    found = atlas.of_type(what) or atlas.named(what.strip())
    if not found and words:
        found = [n for label in ("Room", "Object") for n in graph.labelled(label) if words in n["name"].casefold()]
    rooms = graph.labelled("Room")
    if within is not None:
        holder = atlas.node(within).uid
        found, rooms = ([node for node in nodes if _lies_in(graph, node, holder)] for nodes in (found, rooms))
    origin = () if near is None else atlas.position(near)
    found = sorted(found, key=lambda n: (effort(origin, n.position) if origin else 0, len(n.uid), n.uid))
    matches: list[answers.Match] = []
    for node in found[:limit]:
        room = atlas.room_of(node)
        matches.append({**ref(node), "room": ref(room) if room else None})
        if origin:
            matches[-1]["distance"] = round(math.dist(origin, node.position[: len(origin)]), 2)
    note = coverage(graph, rooms)
    if not found:
        note = f"No {what[:80]!r} has been seen, which does not show that there is none. {note}"
        note += f" {atlas.suggestion(what)}" if within is None else ""
    return {"matches": matches, "total": len(found), "note": note.strip()}


def _lies_in(graph: Graph, node: Node | None, holder: str) -> bool:
    while node and node.uid != holder:
        node = graph.parent(node.uid) or next(iter(graph.targets(node.uid, "LOCATED_IN")), None)
    return node is not None
