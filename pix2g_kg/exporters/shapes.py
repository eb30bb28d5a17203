"""The outlines that nodes stand for, in the graph's metres."""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
import shapely
from shapely import Polygon

from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.model import OPENINGS, UNKNOWN
from pix2g_kg.schema.shapes import axis, footprint, object_outline, polygons, rectangle, shape_of, walking_line  # noqa: F401

Point2 = tuple[float, float]

NO_WALL = 0.08
"""Metres: the depth of a door or window that sits in no known wall."""
TREAD = 0.28
"""Metres of going in a usual step. Stairs are drawn with it, since their steps are not counted."""
FAR = 2000.0
"""Metres from the origin beyond which single precision, which viewers use, is too coarse for clean joints."""


def site_of(graph: Graph) -> Node:
    """A graph with nothing in it gets a nameless stand-in."""
    props = {"uid": "empty:site:1", "site": "empty", "name": "Site", "type": UNKNOWN, "times_made_up": True}
    return next(iter(graph.labelled("Site")), Node("Site", props | dict.fromkeys("xyz", 0.0)))


def local_origin(graph: Graph) -> tuple[float, float, float]:
    """A round point near a site that lies far out, else zero. It stays put while the site grows."""
    rooms = in_order(graph.labelled("Room") or graph.labelled("Object"))
    anchor = site_of(graph).position[:2]
    if rooms and math.dist(anchor, rooms[0].position[:2]) > FAR:
        anchor = rooms[0].position[:2]
    return (
        (round(anchor[0], -3) + 0.0, round(anchor[1], -3) + 0.0, 0.0) if math.hypot(*anchor) > FAR else (0.0, 0.0, 0.0)
    )


def shifted(geometry: shapely.Geometry, origin: tuple[float, float, float]) -> shapely.Geometry:
    return shapely.transform(geometry, lambda xy: xy - origin[:2]) if any(origin[:2]) else geometry


def iso_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def room_number(room: Node) -> str:
    return room.props.get("number") or room.uid.rpartition(":")[2]


def is_bare_opening(node: Node) -> bool:
    return node.label == "Door" and node["type"] == "opening"


def steps(stair: Node) -> np.ndarray:
    """(n, 3) points along the walking line, about a tread apart, its corners among them."""
    corners = walking_line(stair)
    runs = [
        np.linspace(start, end, max(round(math.dist(start[:2], end[:2]) / TREAD), 1), endpoint=False)
        for start, end in pairwise(corners)
    ]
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


def levels(graph: Graph) -> list[dict[str, list[Node]]]:
    """Lowest first, each level's nodes by label. Storeys of different buildings share a level."""
    found: dict[int, dict[str, list[Node]]] = defaultdict(lambda: defaultdict(list))
    for node in in_order(graph.nodes.values()):
        placed = graph.targets(node.uid, "LOCATED_IN")[:1] if node.label == "Robot" else []
        storey = node if node.label == "Storey" else ancestor(graph, placed[0] if placed else node, "Storey")
        if storey:
            found[storey["level"]][node.label].append(node)
    return [found[level] for level in sorted(found)]


def host(graph: Graph, opening: Node) -> Node | None:
    return next(iter(in_order(graph.sources(opening.uid, "HOSTS"))), None)


def seat(graph: Graph, opening: Node) -> tuple[Point2, float, float]:
    """Centre, direction and depth of a door or window, squared up with the wall that it sits in."""
    centre = np.array(opening.position[:2])
    wall = host(graph, opening)
    if wall is None:
        return (centre[0], centre[1]), opening.props.get("yaw", 0.0), NO_WALL
    start, end = axis(wall)
    yaw = math.atan2(end[1] - start[1], end[0] - start[0])
    along = np.array([math.cos(yaw), math.sin(yaw)])
    x, y = start + along * ((centre - start) @ along)
    return (x, y), yaw, wall["thickness"]


def opening_outline(graph: Graph, opening: Node, overshoot: float = 0.0) -> Polygon:
    centre, yaw, depth = seat(graph, opening)
    return rectangle(centre, yaw, opening["width"], depth + 2 * overshoot)


def outline_of(graph: Graph, node: Node) -> shapely.Geometry:
    """The one shape that best stands for any node in plan."""
    if "footprint" in node.props:
        return shapely.orient_polygons(footprint(node))
    return opening_outline(graph, node) if node.label in OPENINGS else shape_of(node)
