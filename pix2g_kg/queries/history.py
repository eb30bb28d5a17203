"""What a person would say has changed since a moment. Seeing the same things again, a little better, is no change."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from pix2g_kg.queries import answers
from pix2g_kg.queries.times import OTHER_CLOCK, last_change, local_time, now_of, parse_time
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.model import CONTENTS, LABELS, UNKNOWN
from pix2g_kg.store.folder import SiteFolder

COLUMNS = "change", "label", "uid", "name", "type", "before", "after", "room", "what"
MOVED = 0.5
"""Metres by which a thing must have moved, or half its length if that is more, since its box settles with time."""
RESIZED = 0.25
"""The share of its area by which a room must have grown or shrunk."""
_LISTED = [label for label in LABELS if label not in ("Site", "Wall", "Scene")]
"""Walls follow from the rooms, and a scene only says where a camera was."""
_STATED = "type", "state", "no_go", "note", "tags", "people"
"""Properties of which any change matters."""


def changes_since(
    folder: SiteFolder, since: str | float, limit: int | None = None, until: int | None = None
) -> answers.ChangesSince:
    """`until` is the number of a delta, and by default the last."""
    with folder.steady():
        moment, latest = parse_time(since, now_of(folder)), last_change(folder)
        last = folder.last_seq() if until is None else until
        first = min(folder.seq_at(moment), last)  # A frozen view may end before the moment.
        changes = list(changes_between(folder.graph(at_seq=first), folder.graph(at_seq=last)))
    changes.sort(key=lambda change: change["change"] == "added")  # While a robot explores, these would bury the rest.
    note = f"From {local_time(moment)}. The site last changed at {local_time(latest)}, by its sensors' clock."
    if 0 < moment < OTHER_CLOCK < latest - OTHER_CLOCK:
        note += " A bare number counts seconds since 1970. For an age, add a unit, as in 60s or 2h."
    if any(change["change"] == "added" for change in changes):
        note += " What was added may have been there before, unseen."
    return {"changes": changes[:limit], "total": len(changes), "since": moment, "note": note}


def changes_between(then: Graph, now: Graph) -> Iterator[answers.Change]:
    """The net change of each node."""
    for label in _LISTED:
        added = {node.uid: node for node in now.labelled(label) if node.uid not in then.nodes}
        removed = {node.uid: node for node in then.labelled(label) if node.uid not in now.nodes}
        _drop_renewed(added, removed)
        for node in sorted(now.labelled(label), key=lambda node: (len(node.uid), node.uid)):
            absorbed = [removed.pop(uid) for uid in node.props.get("former_uids", ()) if uid in removed]
            if node.uid in added:
                yield _change("added", now, node, "new")
            elif node.uid in then.nodes and (change := _difference(then, now, node, absorbed)):
                yield change
        yield from (_change("removed", then, node, "gone") for node in removed.values())


def _drop_renewed(added: dict[str, Node], removed: dict[str, Node]) -> None:
    """A thing that was lost and found again in the same spot has a new uid, but has not changed."""
    gone_by_type = defaultdict(list)
    for node in removed.values():
        gone_by_type[node["type"]].append(node)
    for node in list(added.values()):
        gone = gone_by_type[node["type"]]
        if node.label != "Place" and (twin := next((old for old in gone if not _has_moved(old, node)), None)):
            gone.remove(twin)
            del added[node.uid], removed[twin.uid]


def _difference(then: Graph, now: Graph, node: Node, absorbed: list[Node]) -> answers.Change | None:
    old = then.nodes[node.uid]
    names = [name for name in _STATED if _stated(old, name) != _stated(node, name)]
    if old["name"] != node["name"] and not ("type" in names and _is_named_for_type(node)):
        names.insert(0, "name")
    if "type" in names and old["type"] == UNKNOWN and node.props.get("confidence", 1) < 1:
        names.remove("type")  # It was recognised, and nobody retyped it.
    phrases = [f"{name} {_shown(old.props.get(name))} -> {_shown(node.props.get(name))}" for name in names]
    before, after = ({name: each.props.get(name) for name in names} for each in (old, node))
    if node.label == "Room":
        if absorbed:
            phrases.append(f"took in {', '.join(repr(room['name']) for room in absorbed)}")
        if absorbed or abs(node["area"] - old["area"]) > RESIZED * old["area"]:
            phrases.append(f"area {old['area']:.0f} -> {node['area']:.0f} m2")
            before["area"], after["area"] = old["area"], node["area"]
    elif node.label in CONTENTS and _has_moved(old, node):
        was_in, is_in = _room_of(then, old), _room_of(now, node)
        origin = f" from {was_in['name']!r}" if was_in and (not is_in or is_in.uid != was_in.uid) else ""
        phrases.append(f"moved {math.dist(old.position, node.position):.1f} m{origin}")
        for axis in (axis for axis in "xyz" if old[axis] != node[axis]):
            before[axis], after[axis] = old[axis], node[axis]
    return _change("changed", now, node, "; ".join(phrases), before, after) if phrases else None


def _stated(node: Node, name: str) -> object:
    """Finding out that a door is open, or that nobody is in a room, is what one had assumed."""
    value = node.props.get(name)
    return None if name == "state" and value in ("open", UNKNOWN) else value or None


def _has_moved(old: Node, new: Node) -> bool:
    length = max(node.props.get(name, 0.0) for node in (old, new) for name in ("size_x", "size_y", "size_z"))
    return math.dist(old.position, new.position) > max(MOVED, length / 2)


def _is_named_for_type(node: Node) -> bool:
    return node["name"].lower().rpartition(" ")[0] in (node["type"], node.label.lower())


def _room_of(graph: Graph, node: Node) -> Node | None:
    rooms = graph.sources(node.uid, "CONTAINS", "Room")
    for relationship in ("LOCATED_IN", "WINDOW_OF", "CONNECTS"):
        rooms += graph.targets(node.uid, relationship)
    # A door is best known by its smaller room, and not by the corridor.
    return min(rooms, key=lambda room: room["area"], default=None)


def _shown(value: object) -> str:
    return "unset" if value is None else repr(value)


def _change(change: str, graph: Graph, node: Node, what: str, before: Any = None, after: Any = None) -> answers.Change:
    room = _room_of(graph, node)
    return {
        "change": change,
        "label": node.label,
        "uid": node.uid,
        "name": node["name"],
        "type": node["type"],
        "room": room["name"] if room else None,
        "what": what,
        "before": before,
        "after": after,
    }
