"""The graph as text for a language model: as much as fits a budget of tokens, and the rest folded."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from pix2g_kg.queries import answers
from pix2g_kg.queries.exploring import EXPLORED, seen_by_camera
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.model import UNKNOWN

_LEVELS = ("Site", "Building", "Storey")
_PIECE = re.compile(r"[A-Za-z]{1,5}|\d{1,3}|^ | (?= )|\n|[^\sA-Za-z\d]")
_OF_NO_USE = {"footprint", "doorways", "path", "axis", "map_from_input", "first_seen"}
_HIDDEN = {"uid", "site", "name", "type", "x", "y", "z"} | _OF_NO_USE
_KEY = "Pass an id such as room:3 to `outline` to unfold it, or to any other tool."
_CUT = "(cut short: unfold one node, or raise the budget)"


def tokens_in(text: str) -> int:
    """An estimate that errs high: each mark counts, as do five letters, three digits, and a byte beyond ASCII."""
    return len(_PIECE.findall(text)) + len(text.encode()) - len(text)


def outline(graph: Graph, node: Node, budget: int) -> answers.Outline:
    """The richest form that fits. The poorest is cut at a line if it must be."""
    forms = (
        (_tree(graph, node, detail, "") for detail in (4, 3, 2, 1, 0))
        if node.label in _LEVELS
        else _close_ups(graph, node)
    )
    lines: list[str] = []
    for number, form in enumerate(forms):
        lines, spent = [], tokens_in(_KEY)
        for line in form:
            line = line if line.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in line)
            if (spent := spent + tokens_in(line) + 1) > budget:
                break
            lines.append(line)
        else:
            return {"text": "\n".join([*lines, _KEY]), "complete": number == 0}
    return {"text": "\n".join([*lines, _CUT]), "complete": False}


def _tree(graph: Graph, node: Node, detail: int, indent: str) -> Iterator[str]:
    """Rooms are counted at detail 0, grouped by type at 1, and listed at 2; 3 adds objects, and 4 areas and ways."""
    held = _held(graph, node)
    yield f"{indent}{_titled(node)}" + (f", floor at z={node['elevation']:.1f}" if node.label == "Storey" else "")
    indent += " "
    for robot in graph.labelled("Robot") if node.label == "Site" else ():
        yield f"{indent}{_titled(robot)} in {_ids(graph.targets(robot.uid, 'LOCATED_IN')) or 'no mapped room'}"
    rooms = held["Room"]
    if detail >= 2:
        for room in rooms:
            yield indent + _room_line(graph, room, detail)
    elif detail == 1:
        yield from (indent + line for line in _grouped(graph, rooms))
    elif rooms:
        yield f"{indent}{len(rooms)} rooms: {_counted(rooms)}"
    for stair in held["Stair"] if detail else ():
        yield f"{indent}{_titled(stair)} joins {_ids(graph.targets(stair.uid, 'CONNECTS'))}"
    for room in rooms if detail else ():
        yield from (f"{indent}{_titled(place)} in {_ids([room])}" for place in _held(graph, room)["Place"])
    for door in held["Door"] if detail else ():
        if door.props.get("state") == "locked":
            yield f"{indent}{_titled(door)} [locked] between {_ids(graph.targets(door.uid, 'CONNECTS'))}"
    if held["Object"]:
        yield f"{indent}in no room: {_counted(held['Object'])}"
    if detail in (1, 2) and (things := [thing for room in rooms for thing in _held(graph, room)["Object"]]):
        yield f"{indent}objects: {_counted(things)}"
    for part in held["Building"] + held["Storey"]:
        yield from _tree(graph, part, detail, indent)


def _room_line(graph: Graph, room: Node, detail: int) -> str:
    line = _titled(room) + "".join(f" [{flag}]" for flag in _flags(graph, room))
    if detail > 2:
        things, onward = _held(graph, room)["Object"], _ordered(graph.targets(room.uid, "LEADS_TO"))
        line += f", {room['area']:.0f} m2" if detail > 3 else ""
        line += f": {_counted(things)}" if things else ""
        line += f"; to {_ids(onward)}" if onward and detail > 3 else ""
    return line


def _grouped(graph: Graph, rooms: list[Node]) -> Iterator[str]:
    groups: dict[str, list[Node]] = defaultdict(list)
    for room in rooms:
        for group in (room["type"], *_flags(graph, room)):
            groups[group].append(room)
    yield from (f"{group}: {_ids(members)}" for group, members in groups.items())
    yield from (_titled(room) for room in rooms if not _is_plainly_named(room))


def _close_ups(graph: Graph, node: Node) -> Iterator[Iterator[str]]:
    return (_close_up(graph, node, each) for each in (True, False))


def _close_up(graph: Graph, node: Node, each: bool) -> Iterator[str]:
    yield f"{_titled(node)} at {_where(node)}" + "".join(f" [{flag}]" for flag in _flags(graph, node))
    facts = {name: value for name, value in node.props.items() if name not in _HIDDEN}
    yield " " + ", ".join(f"{name}={round(v, 2) if isinstance(v, float) else v}" for name, v in facts.items())
    if parent := graph.parent(node.uid):
        yield f" in {_titled(parent)}"
    things = _held(graph, node)["Object"]
    if things and not each:
        yield f" holds {_counted(things)}"
    for thing in things if each else ():
        under = graph.targets(thing.uid, "RESTS_ON")
        yield f" {_titled(thing)} at {_where(thing)}" + (f" on {_ids(under)}" if under else "")
    for other in _held(graph, node)["Place"] + _ordered(graph.sources(node.uid, "WINDOW_OF")):
        yield f" {_titled(other)} at {_where(other)}"
    for passage in _ordered(graph.sources(node.uid, "CONNECTS")):
        beyond = [_titled(room) for room in graph.targets(passage.uid, "CONNECTS") if room is not node]
        state = f" [{passage['state']}]" if passage.props.get("state") in ("shut", "locked") else ""
        leads_to = ", ".join(beyond) or "outdoors or the unseen"
        yield f" {_titled(passage)}{state}, {passage['width']:.1f} m wide, to {leads_to}"
    for verb, related in (
        ("joins", graph.targets(node.uid, "CONNECTS")),
        ("is in", graph.targets(node.uid, "LOCATED_IN")),
        ("rests on", graph.targets(node.uid, "RESTS_ON")),
        ("carries", graph.sources(node.uid, "RESTS_ON")),
        ("shows", graph.targets(node.uid, "OBSERVED")),
    ):
        if related:
            yield f" {verb} {', '.join(map(_titled, _ordered(related)))}"


def _flags(graph: Graph, node: Node) -> list[str]:
    if node.label != "Room":
        return []
    unviewed = not seen_by_camera(graph, node) and bool(graph.labelled("Scene"))
    flags = {
        "no-go": node.props.get("no_go"),
        "partly seen": 0 < node["explored"] < EXPLORED,
        "contents unseen": unviewed,
    }
    return [flag for flag, holds in flags.items() if holds]


def _titled(node: Node) -> str:
    """A name that people gave is quoted, so that it reads as a name whatever it says."""
    kind = "" if node["type"] in (UNKNOWN, node.label.lower()) else f" {node['type']}"
    return node.uid.partition(":")[2] + kind + ("" if _is_plainly_named(node) else f" {node['name']!r}")


def _is_plainly_named(node: Node) -> bool:
    number = node.uid.rpartition(":")[2]
    return node["name"].lower() in (f"{node['type']} {number}", f"{node.label.lower()} {number}")


def _where(node: Node) -> str:
    return ",".join(f"{value:.1f}" for value in node.position)


def _ids(nodes: list[Node]) -> str:
    """'room:1,2,7'. The nodes share a label."""
    return ",".join(
        node.uid.partition(":")[2] if i == 0 else node.uid.rpartition(":")[2] for i, node in enumerate(nodes)
    )


def _counted(nodes: Iterable[Node]) -> str:
    return ", ".join(f"{count} {kind}" for kind, count in Counter(node["type"] for node in nodes).most_common())


def _held(graph: Graph, node: Node) -> dict[str, list[Node]]:
    held = defaultdict(list)
    for child in _ordered(graph.targets(node.uid, "CONTAINS")):
        held[child.label].append(child)
    return held


def _ordered(nodes: Iterable[Node]) -> list[Node]:
    return sorted(nodes, key=lambda node: (node.props.get("level", 0), len(node.uid), node.uid))
