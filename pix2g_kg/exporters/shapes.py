"""The outlines that nodes stand for, in the graph's metres."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import shapely
from shapely import Polygon

from pix2g_kg.schema.graph import Graph, Node

Point2 = tuple[float, float]

ASSUMED_THICKNESS = 0.15
"""Metres: the depth of a door or window that sits in no known wall."""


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


def polygons(geometry: shapely.Geometry) -> list[Polygon]:
    """The parts that have an area, largest first."""
    parts = shapely.get_parts(shapely.get_parts(geometry))
    return sorted((part for part in parts if part.area > 0), key=lambda part: -part.area)


def footprint(node: Node) -> shapely.Geometry:
    outline = shapely.from_wkt(node.props.get("footprint", "POLYGON EMPTY"))
    return outline if outline.is_valid else shapely.MultiPolygon(polygons(shapely.make_valid(outline)))


def axis(wall: Node) -> np.ndarray:
    """(2, 2) start and end."""
    return shapely.get_coordinates(shapely.from_wkt(wall["axis"]))[[0, -1]]


def rectangle(centre: Point2, yaw: float, length: float, width: float) -> Polygon:
    along = np.array([math.cos(yaw), math.sin(yaw)])
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [length / 2, width / 2]
    return Polygon(centre + corners @ np.array([along, [-along[1], along[0]]]))


def object_outline(thing: Node) -> Polygon:
    return rectangle(thing.position[:2], thing.props.get("yaw", 0.0), thing["size_x"], thing["size_y"])


def host(graph: Graph, opening: Node) -> Node | None:
    return next(iter(in_order(graph.sources(opening.uid, "HOSTS"))), None)


def seat(graph: Graph, opening: Node) -> tuple[Point2, float, float]:
    """Centre, direction and depth of a door or window, squared up with the wall that it sits in."""
    centre = np.array(opening.position[:2])
    wall = host(graph, opening)
    if wall is None:
        return (centre[0], centre[1]), opening.props.get("yaw", 0.0), ASSUMED_THICKNESS
    start, end = axis(wall)
    yaw = math.atan2(end[1] - start[1], end[0] - start[0])
    along = np.array([math.cos(yaw), math.sin(yaw)])
    x, y = start + along * ((centre - start) @ along)
    return (x, y), yaw, wall["thickness"]


def opening_outline(graph: Graph, opening: Node, overshoot: float = 0.0) -> Polygon:
    centre, yaw, depth = seat(graph, opening)
    return rectangle(centre, yaw, opening["width"], depth + 2 * overshoot)
