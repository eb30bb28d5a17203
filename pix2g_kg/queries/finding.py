"""The answer to `find`. It never passes off "not seen yet" as "not there"."""

from __future__ import annotations

from collections.abc import Callable

from pix2g_kg.queries.answers import Found, Match
from pix2g_kg.queries.exploring import coverage
from pix2g_kg.queries.finder import Finder
from pix2g_kg.queries.phrases import SPACES
from pix2g_kg.queries.places import Atlas
from pix2g_kg.queries.word_index import lies_in
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Node

ByWalk = Callable[[list[Node], int], list[tuple[Node, float | None]]]
"""So many of the nodes, the nearest first, each with the metres to walk. None where no way is known."""


def find(atlas: Atlas, finder: Finder, what: str, within: str | None, limit: int, by_walk: ByWalk | None) -> Found:
    graph = atlas.graph
    found, unchecked, by_look = finder.search(graph, what)
    rooms = graph.labelled("Room")
    if within is not None:
        holder = atlas.node(within)
        if holder.label not in ("Site", *SPACES, "Object"):
            raise InputError(f"Nothing lies within {holder['name']}. Name a room or storey, or give it as `near`.")
        holders = {holder.uid}
        found, rooms = ([node for node in nodes if lies_in(graph, node, holders)] for nodes in (found, rooms))
    listed = by_walk(found, limit) if by_walk and found else [(node, None) for node in found[:limit]]
    notes = [
        f"Nothing recorded shows which of these fit {unchecked!r}." if unchecked else "",
        "These match by their look: check with `picture`." if by_look else "",
        coverage(graph, rooms),
    ]
    if not found:
        notes = [finder.why_not(graph, what), notes[-1], atlas.suggestion(what) if within is None else ""]
    matches = [_match(atlas, node, metres) for node, metres in listed]
    return {"matches": matches, "total": len(found), "note": " ".join(filter(None, notes))}


def as_text(found: Found) -> str:
    """A line for each match, for a language model."""
    more = found["total"] - len(found["matches"])
    return "\n".join([*map(_line, found["matches"]), *([f"And {more} more."] if more else []), found["note"]])


def _match(atlas: Atlas, node: Node, metres: float | None) -> Match:
    room = atlas.room_of(node) or next(iter(atlas.graph.targets(node.uid, "WINDOW_OF")), None)
    match: Match = {
        "uid": node.uid,
        "label": node.label,
        "name": node["name"],
        "type": node["type"],
        "position": [round(value, 2) for value in node.position],
        "room": {"uid": room.uid, "name": room["name"]} if room else None,
    }
    if metres is not None:
        match["distance"] = round(metres, 1)
    if "colour" in node.props:
        match["colour"] = node["colour"]
    if node.props.get("people"):
        match["people"], match["people_seen"] = node["people"], round(node["people_seen"])
    return match


def _line(match: Match) -> str:
    line = f"{match['uid'].partition(':')[2]} {match['name']}"
    traits = [match.get("colour"), match["type"] if match["type"] not in match["name"].casefold() else None]
    if traits := [trait for trait in traits if trait not in (None, "unknown")]:
        line += f" ({' '.join(map(str, traits))})"
    if match["room"] and match["room"]["uid"] != match["uid"]:
        line += f" in {match['room']['name']}"
    line += f" at {','.join(f'{value:.10g}' for value in match['position'])}"
    if "distance" in match:
        line += f", {match['distance']:g} m"
    if "people" in match:
        line += f", people: {match['people']} at time {match['people_seen']}"
    return line
