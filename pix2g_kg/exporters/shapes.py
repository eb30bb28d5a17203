"""What exports need beyond `schema.shapes`: nodes in a stable order and by level, and openings in their walls."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Polygon

from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.model import OPENINGS, UNKNOWN
from pix2g_kg.schema.shapes import axis, footprint, rectangle, shape_of, walking_line

LevelNodes = dict[str, list[Node]]
"""The nodes of one level, by label. A label that the level lacks gives an empty list."""

DEPTH_WITHOUT_WALL = 0.08
"""Metres: the depth of a door or window that sits in no known wall."""
TREAD = 0.28
"""Metres of going in a usual step. Stairs are drawn with it, since their steps are not counted."""
FAR = 2000.0
"""Metres from the origin beyond which single precision, which viewers use, is too coarse for clean joints."""


class OpeningPlacement(NamedTuple):
    centre: tuple[float, float]
    yaw: float
    """Along the opening's width."""
    depth: float
    """Through the wall."""


def site_of(graph: Graph) -> Node:
    """The `Site` node. An empty graph has none, and gets a stand-in so that it can be exported too."""
    if sites := graph.labelled("Site"):
        return sites[0]
    props = {"uid": "empty:site:1", "site": "empty", "name": "Site", "type": UNKNOWN, "times_made_up": True}
    return Node("Site", props | {"x": 0.0, "y": 0.0, "z": 0.0})


def local_origin(graph: Graph) -> tuple[float, float, float]:
    """Zero, or for a site far from zero the nearest whole kilometre. It does not move as the site grows."""
    oldest_first = in_order(graph.labelled("Room") or graph.labelled("Object"))
    x, y, _ = site_of(graph).position
    if oldest_first and math.dist((x, y), oldest_first[0].position[:2]) > FAR:
        x, y, _ = oldest_first[0].position
    if math.hypot(x, y) <= FAR:
        return 0.0, 0.0, 0.0
    return round(x, -3) + 0.0, round(y, -3) + 0.0, 0.0  # Adding zero turns -0.0 into 0.0.


def shifted(geometry: shapely.Geometry, origin: tuple[float, float, float]) -> shapely.Geometry:
    return shapely.transform(geometry, lambda xy: xy - origin[:2]) if any(origin[:2]) else geometry


def iso_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def room_number(room: Node) -> str:
    return room.props.get("number") or room.uid.rpartition(":")[2]


def is_bare_opening(node: Node) -> bool:
    """Whether the node is a way between rooms that has no door leaf."""
    return node.label == "Door" and node["type"] == "opening"


def steps(stair: Node) -> np.ndarray:
    """(n, 3) points along the walking line, about a tread apart, its corners among them."""
    corners = walking_line(stair)
    runs = []
    for start, end in pairwise(corners):
        treads = max(round(math.dist(start[:2], end[:2]) / TREAD), 1)
        runs.append(np.linspace(start, end, treads, endpoint=False))
    return np.vstack([*runs, corners[-1:]])


def in_order(nodes: Iterable[Node]) -> list[Node]:
    """Oldest uid first, so that an export does not depend on the engine that the graph came from."""
    return sorted(nodes, key=lambda node: (node.label, len(node.uid), node.uid))


def children(graph: Graph, parent: Node, label: str | None = None) -> list[Node]:
    return in_order(graph.targets(parent.uid, "CONTAINS", label))


def ancestor(graph: Graph, node: Node, label: str) -> Node | None:
    above = graph.parent(node.uid)
    while above and above.label != label:
        above = graph.parent(above.uid)
    return above


def levels(graph: Graph) -> list[LevelNodes]:
    """The nodes of each level, lowest first. Storeys of different buildings share a level."""
    found: dict[int, LevelNodes] = defaultdict(lambda: defaultdict(list))
    for node in in_order(graph.nodes.values()):
        if storey := _storey_of(graph, node):
            found[storey["level"]][node.label].append(node)
    return [found[level] for level in sorted(found)]


def _storey_of(graph: Graph, node: Node) -> Node | None:
    if node.label == "Storey":
        return node
    if node.label == "Robot" and (rooms := graph.targets(node.uid, "LOCATED_IN")):
        node = rooms[0]
    return ancestor(graph, node, "Storey")


def host(graph: Graph, opening: Node) -> Node | None:
    """The wall that a door or window sits in."""
    walls = in_order(graph.sources(opening.uid, "HOSTS"))
    return walls[0] if walls else None


def opening_placement(graph: Graph, opening: Node) -> OpeningPlacement:
    """Where to draw a door or window: on the axis of its wall and parallel to it, if it has a wall."""
    wall = host(graph, opening)
    if wall is None:
        return OpeningPlacement(opening.position[:2], opening.props.get("yaw", 0.0), DEPTH_WITHOUT_WALL)
    start, end = axis(wall)
    yaw = math.atan2(end[1] - start[1], end[0] - start[0])
    along = np.array([math.cos(yaw), math.sin(yaw)])
    x, y = start + along * ((opening.position[:2] - start) @ along)
    return OpeningPlacement((x, y), yaw, wall["thickness"])


def opening_outline(graph: Graph, opening: Node, overshoot: float = 0.0) -> Polygon:
    """The hole that a door or window makes in plan, reaching `overshoot` metres past each face of the wall."""
    centre, yaw, depth = opening_placement(graph, opening)
    return rectangle(centre, yaw, opening["width"], depth + 2 * overshoot)


def outline_of(graph: Graph, node: Node) -> shapely.Geometry:
    """The one shape that best stands for any node in plan."""
    if "footprint" in node.props:
        return shapely.orient_polygons(footprint(node))
    return opening_outline(graph, node) if node.label in OPENINGS else shape_of(node)
