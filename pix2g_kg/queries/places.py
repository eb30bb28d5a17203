"""Works out what a person or a model means by a place: a uid, a name, an everyday word, or a point."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np
import shapely
from shapely import Geometry

from pix2g_kg.queries import answers
from pix2g_kg.schema.errors import InputError, NotFoundError
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.model import LABELS
from pix2g_kg.schema.transforms import moved
from pix2g_kg.schema.vocabulary import object_type, place_type
from pix2g_kg.store.folder import SiteFolder

BESIDE = 1.0
"""Metres outside every room within which a point, in a doorway say, belongs to the nearest."""
UNDERFOOT = 0.4
"""Metres below a room's floor that still count as in it, since floors are not quite level."""
LISTED = 8
FURTHEST = 1e9
"""Metres from the origin. The Earth's grids stay far below it."""
_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*"
_POINT = re.compile(rf"[(\[]?{_NUMBER},{_NUMBER}(?:,{_NUMBER})?[)\]]?", re.ASCII)
_NAMED_FIRST = ("Room", "Robot", "Storey", "Building", "Site", "Object", "Door", "Stair", "Scene", "Window", "Wall")

Where = str | Sequence[float]
ByWalk = Callable[[list[Node], int], list[tuple[Node, float | None]]]
"""Picks so many of the nodes, nearest by walking first, each with its metres, or None where no way is known."""


class Place(NamedTuple):
    kind: Literal["room", "object", "point"]
    name: str
    position: tuple[float, float, float]
    room: Node
    node: Node | None = None


class Atlas:
    """Look-ups in one unchanging graph. Each index is made when it is first needed."""

    def __init__(self, graph: Graph, folder: SiteFolder | None = None) -> None:
        self.graph, self.folder = graph, folder
        self._names: dict[str, dict[str, list[Node]]] = {}

    def place(self, where: Where, near: Place | None = None) -> Place:
        """Where a word such as 'chair' fits several, `near` picks the nearest."""
        if point := self._as_point(where):
            return self._at(point, f"({', '.join(f'{value:g}' for value in point)})")
        assert isinstance(where, str)
        node = self.node(where, near)
        if node.label == "Room":
            return Place("room", node["name"], node.position, node, node)
        if node.label in ("Site", "Building", "Storey"):
            raise InputError(f"{node['name']} is a whole {node.label.lower()}. Name a room or an object in it.")
        room = self.room_of(node) or self._at(node.position, node["name"]).room
        return Place("object" if node.label == "Object" else "point", node["name"], node.position, room, node)

    def position(self, where: Where) -> tuple[float, ...]:
        """Two or three coordinates. Unlike a place, it may lie in no room."""
        return self._as_point(where) or self.node(str(where)).position

    def node(self, text: str, near: Place | None = None) -> Node:
        text = text.strip()
        found = self.named(text) or self.of_type(text)
        if len(found) == 1:
            return found[0]
        if found and near:
            return min(found, key=lambda node: (node.uid == near.room.uid, effort(near.position, node.position)))
        if found:
            listed = ", ".join(f"{node['name']} ({node.uid})" for node in found[:LISTED])
            raise InputError(f"{text[:80]!r} fits {len(found)} nodes. Give a uid or a name, such as: {listed}.")
        if heir := next((n for n in self.graph.nodes.values() if text in n.props.get("former_uids", ())), None):
            return heir
        raise NotFoundError(f"Nothing that was seen so far is called {text[:80]!r}. {self.suggestion(text)}".strip())

    def named(self, text: str) -> list[Node]:
        """By uid, with or without its site, by name, or by a design model's room number."""
        if node := self.graph.nodes.get(text) or self.graph.nodes.get(f"{self.site['site']}:{text.lower()}"):
            return [node]
        plain = _plain(text)
        return next(filter(None, (self._names_of(label).get(plain) for label in _NAMED_FIRST)), [])

    def of_type(self, word: str) -> list[Node]:
        """'toilet' is an object and a kind of room, and both are found."""
        word = re.sub(r"^(the|an?) ", "", _plain(word))
        kinds = {"Object": object_type(word), "Room": place_type(word)}
        found = [n for label, kind in kinds.items() for n in self.graph.labelled(label) if n["type"] in (kind, word)]
        label = word.removesuffix("s").capitalize()
        return found or (self.graph.labelled(label) if label in LABELS else [])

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
        return rooms, shapely.STRtree([footprint_of(room) for room in rooms])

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

    def _at(self, point: Sequence[float], name: str) -> Place:
        if not (room := self.room_at(point, BESIDE)):
            raise NotFoundError(f"{name} lies in no room that was mapped so far. Choose a place inside one.")
        return Place("point", name, (point[0], point[1], room["floor_z"]), room)


def ref(node: Node) -> answers.Ref:
    position = [round(value, 3) for value in node.position]
    return {"uid": node.uid, "label": node.label, "name": node["name"], "type": node["type"], "position": position}


def effort(start: Sequence[float], end: Sequence[float]) -> float:
    """Straight-line metres, with what lies on another storey counted as far away."""
    climb = abs(start[2] - end[2]) if len(start) > 2 else 0.0
    return math.dist(start[:2], end[:2]) + (10 * climb if climb > 2.0 else 0.0)


def footprint_of(node: Node) -> Geometry:
    return _parsed(node.props.get("footprint", "POLYGON EMPTY"))


def box_outline(node: Node, length: float | None = None, width: float | None = None) -> Geometry:
    """A rectangle along the node's yaw; by default an object's box."""
    yaw, half = node.props.get("yaw", 0.0), max(node["size_x"] if length is None else length, 0.01) / 2
    dx, dy = half * math.cos(yaw), half * math.sin(yaw)
    axis = shapely.linestrings([(node["x"] - dx, node["y"] - dy), (node["x"] + dx, node["y"] + dy)])
    return shapely.buffer(axis, max(node["size_y"] if width is None else width, 0.01) / 2, cap_style="flat")


@lru_cache(4096)
def _parsed(wkt: str) -> Geometry:
    return shapely.make_valid(shapely.from_wkt(wkt), method="structure", keep_collapsed=False)


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())
