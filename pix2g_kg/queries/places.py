"""Works out what a person or a model means by a place: a uid, a name, an everyday word, or a point."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import shapely

from pix2g_kg.queries import answers
from pix2g_kg.queries.finder import Finder
from pix2g_kg.schema.errors import InputError, NotFoundError
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.model import FURTHEST, LABELS, OPENINGS
from pix2g_kg.schema.shapes import footprint, walking_line
from pix2g_kg.schema.transforms import moved
from pix2g_kg.store.folder import SiteFolder

BESIDE = 1.0
"""Metres outside every room within which a point, in a doorway say, belongs to the nearest."""
UNDERFOOT = 0.4
"""Metres below a room's floor that still count as in it, since floors are not quite level."""
LISTED = 8
LONGEST_PHRASE = 200
_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*"
_POINT = re.compile(rf"[(\[]?{_NUMBER},{_NUMBER}(?:,{_NUMBER})?[)\]]?", re.ASCII)
_UID = re.compile(r"(?:\w+:)?[a-z]+:\d+", re.IGNORECASE)
_NAMED_FIRST = tuple(dict.fromkeys(("Room", "Place", "Robot", "Storey", "Building", "Site", "Object", *LABELS)))
"""Where nodes of several labels share a name, the order in which they are meant."""
_LEVELS = "Site", "Building", "Storey"
_KINDS: dict[str, Literal["room", "object", "point"]] = {"Room": "room", "Object": "object"}

Where = str | Sequence[float]
ByWalk = Callable[[list[Node], int], list[tuple[Node, float | None]]]
"""Picks so many of the nodes, nearest by walking first, each with its metres, or None where no way is known."""


class Place(NamedTuple):
    """Somewhere that a robot can go. An 'opening' is a door or window, as seen from one of its rooms."""

    kind: Literal["room", "object", "opening", "point"]
    name: str
    position: tuple[float, float, float]
    room: Node
    node: Node | None = None

    @property
    def uid(self) -> str:
        """Empty for a bare point."""
        return self.node.uid if self.node else ""


class Atlas:
    """Look-ups in one unchanging graph. Each index is made when it is first needed."""

    def __init__(self, graph: Graph, folder: SiteFolder | None = None, finder: Finder | None = None) -> None:
        """Without a finder, it knows uids and names but no other words."""
        self.graph, self.folder, self._finder = graph, folder, finder
        self._names: dict[str, dict[str, list[Node]]] = {}

    def place(self, where: Where) -> Place:
        """The words must fit one node."""
        return self.places(where if self._as_point(where) else self.node(str(where)).uid)[0]

    def places(self, where: Where) -> list[Place]:
        """All that it may mean, of which the caller takes the nearest. There is at least one."""
        if point := self._as_point(where):
            name = f"({', '.join(f'{value:g}' for value in point)})"
            room = self.room_at(point, BESIDE)
            places = [Place("point", name, (point[0], point[1], room["floor_z"]), room)] if room else []
        else:
            nodes = self.nodes(str(where))
            name, places = nodes[0]["name"], [place for node in nodes for place in self.places_of(node)]
            if not places and nodes[0].label in _LEVELS:
                raise InputError(f"{name} is a whole {nodes[0].label.lower()}. Name a room or an object in it.")
        if not places:
            raise NotFoundError(f"{name} lies in no room that was mapped so far. Choose a place inside one.")
        return places

    def places_of(self, node: Node) -> list[Place]:
        """A door has one on each side, a stair one at each end, and what lies in no room has none."""
        if node.label in _LEVELS:
            return []
        own = self.room_of(node)
        rooms = [own] if own else self.graph.targets(node.uid, "CONNECTS") + self.graph.targets(node.uid, "WINDOW_OF")
        rooms = rooms or [room for _, room in self.rooms_near(node.position, BESIDE)[:1]]
        kind = "opening" if node.label in OPENINGS else _KINDS.get(node.label, "point")
        return [Place(kind, node["name"], _position_from(room, node), room, node) for room in rooms]

    @staticmethod
    def elsewhere(places: list[Place], here: Place | None) -> list[Place]:
        """From one office, 'office' means another."""
        return [place for place in places if not here or place.uid != here.room.uid] or places

    def robot_place(self) -> Place | None:
        """Of the site's only robot."""
        robots = self.graph.labelled("Robot")
        return self.place(robots[0].uid) if len(robots) == 1 else None

    def start(self, where: Where | None, argument: str = "start") -> Place:
        """By default the site's only robot."""
        if place := self.robot_place() if where is None else self.place(where):
            return place
        robots = len(self.graph.labelled("Robot"))
        raise InputError(f"The site has {robots} robots, so it is not clear from where to look. Give `{argument}`.")

    def position(self, where: Where) -> tuple[float, ...]:
        """Two or three coordinates. Unlike a place, it may lie in no room."""
        return self._as_point(where) or self.node(str(where)).position

    def node(self, text: str) -> Node:
        found = self.nodes(text)
        if len(found) > 1:
            listed = ", ".join(f"{node['name']} ({node.uid})" for node in found[:LISTED])
            raise InputError(f"{text[:80]!r} fits {len(found)} nodes. Give a uid or a name, such as: {listed}.")
        return found[0]

    def nodes(self, text: str) -> list[Node]:
        """At least one."""
        if found := self.matching(text):
            return found
        hint = self.suggestion(text)
        if self._finder and not hint and re.fullmatch(r"\s*[^\W\d]\D*", text):  # Words, and not a number or a slip.
            hint = self._finder.why_not(self.graph, text[:LONGEST_PHRASE])
        raise NotFoundError(f"Nothing that was seen so far is called {text[:80]!r}. {hint}".strip())

    def every(self, text: str) -> list[Node]:
        """At least one. Here a node that is named 'Office' does not hide the other offices."""
        meant = self.nodes(text)
        if self._finder and self.named(text):
            meant = meant + self._finder.matching(self.graph, text[:LONGEST_PHRASE])
        return list({node.uid: node for node in meant}.values())

    def matching(self, text: str) -> list[Node]:
        """By uid or name, by a retired uid, or else by what the phrase means."""
        text = text.strip()
        if found := self.named(text):
            return found
        if _UID.fullmatch(text):
            uids = {text, f"{self.site['site']}:{text.lower()}"}
            return [
                node for node in self.graph.nodes.values() if not uids.isdisjoint(node.props.get("former_uids", ()))
            ]
        return self._finder.matching(self.graph, text[:LONGEST_PHRASE]) if self._finder else []

    def named(self, text: str) -> list[Node]:
        """By uid, with or without its site, by name, or by a design model's room number."""
        if node := self.graph.nodes.get(text) or self.graph.nodes.get(f"{self.site['site']}:{text.lower()}"):
            return [node]
        plain = _plain(text)
        return next(filter(None, (self._names_of(label).get(plain) for label in _NAMED_FIRST)), [])

    def suggestion(self, text: str) -> str:
        import difflib

        words = {node["type"] for label in ("Room", "Object") for node in self.graph.labelled(label)}
        words |= {room["name"] for room in self.graph.labelled("Room")}
        spelt = {word.lower(): word for word in sorted(words)}
        close = difflib.get_close_matches(text[:80].lower(), spelt, 3, 0.7)
        return f"Did you mean {' or '.join(repr(spelt[word]) for word in close)}?" if close else ""

    def room_of(self, node: Node) -> Node | None:
        rooms = self.graph.sources(node.uid, "CONTAINS", "Room") or self.graph.targets(node.uid, "LOCATED_IN")
        return node if node.label == "Room" else next(iter(rooms), None)

    def rooms_in(self, node: Node) -> list[Node]:
        """Of a storey, a building or the site. Anything else has none."""
        parts = self.graph.targets(node.uid, "CONTAINS") if node.label in _LEVELS else []
        return [room for part in parts for room in ([part] if part.label == "Room" else self.rooms_in(part))]

    def rooms_near(self, point: Sequence[float], reach: float) -> list[tuple[float, Node]]:
        """With their distances in plan, nearest first. A point with a z picks out the storey under it."""
        rooms, tree = self._rooms
        spot = shapely.Point(point[:2])
        near = [(tree.geometries[i].distance(spot), rooms[i]) for i in tree.query(spot, "dwithin", reach)]
        if len(point) == 3:
            near = [pair for pair in near if -UNDERFOOT < point[2] - pair[1]["floor_z"] < pair[1]["height"] + UNDERFOOT]
        return sorted(near, key=lambda pair: (pair[0], -pair[1]["floor_z"], pair[1].uid))

    def room_at(self, point: Sequence[float], reach: float) -> Node | None:
        near = self.rooms_near(point, reach)
        tied = [room for distance, room in near if distance == near[0][0]]
        if len(point) == 2 and len({room["floor_z"] // 1 for room in tied}) > 1:
            listed = ", ".join(f"{room['floor_z']:.1f} for {room['name']}" for room in tied[:LISTED])
            raise InputError(f"Several storeys lie at ({point[0]:g}, {point[1]:g}). Add a z: {listed}.")
        return next(iter(tied), None)

    @cached_property
    def site(self) -> Node:
        return self.graph.labelled("Site")[0]

    @cached_property
    def is_levelled(self) -> bool:
        return not np.allclose(self.input_from_map, np.eye(4), atol=1e-9)

    def in_input(self, points: list[list[float]]) -> list[list[float]]:
        return moved(self.input_from_map, np.reshape(points, (-1, 3))).round(4).tolist()

    @cached_property
    def input_from_map(self) -> np.ndarray:
        return np.linalg.inv(np.reshape(self.site.props.get("map_from_input", np.eye(4)), (4, 4)))

    @cached_property
    def _rooms(self) -> tuple[list[Node], shapely.STRtree]:
        rooms = self.graph.labelled("Room")
        return rooms, shapely.STRtree([footprint(room) for room in rooms])

    def _names_of(self, label: str) -> dict[str, list[Node]]:
        if label not in self._names:
            names = defaultdict(list)
            for node in self.graph.labelled(label):
                for name in {_plain(node["name"]), _plain(node.props.get("number", ""))} - {""}:
                    names[name].append(node)
            self._names[label] = names
        return self._names[label]

    def _as_point(self, where: Where) -> tuple[float, ...]:
        """Empty if it is a name."""
        if isinstance(where, str):
            match = _POINT.fullmatch(where.strip()[:200])
            if not match or self.named(where):
                return ()
            where = [float(number) for number in match.groups() if number]
        if len(where) not in (2, 3) or not all(abs(value) < FURTHEST for value in where):
            raise InputError("A point is x,y or x,y,z, in metres.")
        return tuple(map(float, where))


def ref(node: Node) -> answers.Ref:
    position = [round(value, 3) for value in node.position]
    return {"uid": node.uid, "label": node.label, "name": node["name"], "type": node["type"], "position": position}


def _position_from(room: Node, node: Node) -> tuple[float, float, float]:
    """Of a stair, the end that is in the room."""
    if "path" not in node.props:
        return node.position
    x, y, z = min(walking_line(node)[[0, -1]].tolist(), key=lambda end: abs(end[2] - room["floor_z"]))
    return x, y, z


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
