"""The layered picture of a scene graph: objects, scenes, rooms and buildings, stacked above the map."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.palette import Colour, colour_of
from pix2g_kg.schema.graph import Graph, Node

Point3 = tuple[float, float, float]

RADII = {"Object": 0.14, "Scene": 0.28, "Room": 0.45, "Building": 0.9}
"""Metres, from the lowest layer up."""
GAP = 3.0
"""Metres of air between layers; more over a wide site, whose layers would otherwise hide each other."""


class Ball(NamedTuple):
    uid: str
    name: str
    centre: Point3
    colour: Colour


class Box(NamedTuple):
    """An object where it really stands."""

    uid: str
    centre: Point3
    size: Point3
    yaw: float
    colour: Colour


class Layer(NamedTuple):
    label: str
    radius: float
    balls: list[Ball]
    down: np.ndarray
    """(n, 2, 3) lines to what the nodes hold, or from an object to its box."""
    across: np.ndarray
    """(n, 2, 3) lines between rooms that lead to each other."""


def object_boxes(graph: Graph, origin: Point3 = (0, 0, 0)) -> list[Box]:
    return [
        Box(n.uid, _at(n, origin), (n["size_x"], n["size_y"], n["size_z"]), n.props.get("yaw", 0), colour_of(n["type"]))
        for n in shapes.in_order(graph.labelled("Object"))
    ]


def graph_layers(graph: Graph, origin: Point3 = (0, 0, 0)) -> list[Layer]:
    """Lowest first, without empty layers. Coordinates are less `origin`, for viewers that use single precision."""
    storeys = graph.labelled("Storey")
    ground = min((storey["elevation"] for storey in storeys), default=0.0)
    top = max((storey["elevation"] + storey["height"] for storey in storeys), default=ground)
    spots = np.array([room.position[:2] for room in graph.labelled("Room")] or [(0, 0)])
    step = top - ground + max(GAP, float(np.ptp(spots, axis=0).max()) / 12)
    centres: dict[str, Point3] = {}
    layers: list[Layer] = []
    for label, radius in RADII.items():
        if nodes := shapes.in_order(graph.labelled(label)):
            rise = step * (len(layers) + 1)
            centres |= {node.uid: _at(node, origin, rise) for node in nodes}
            balls = [Ball(n.uid, n["name"], centres[n.uid], _colour(graph, n)) for n in nodes]
            down = [(centres[node.uid], centres[held.uid]) for node in nodes for held in _held(graph, node)]
            down += [(centres[node.uid], _at(node, origin)) for node in nodes if label == "Object"]
            ways = [(node.uid, other.uid) for node in nodes for other in graph.targets(node.uid, "LEADS_TO")]
            across = [(centres[start], centres[end]) for start, end in sorted(ways) if start < end]
            layers.append(Layer(label, radius, balls, np.reshape(down, (-1, 2, 3)), np.reshape(across, (-1, 2, 3))))
    return layers


def _at(node: Node, origin: Point3, rise: float = 0.0) -> Point3:
    return node["x"] - origin[0], node["y"] - origin[1], node["z"] - origin[2] + rise


def _colour(graph: Graph, node: Node) -> Colour:
    """A scene takes its room's colour, which the room's points have too."""
    room = shapes.ancestor(graph, node, "Room") if node.label == "Scene" else None
    return colour_of(node["type"] if node.label == "Object" else (room or node).uid)


def _held(graph: Graph, node: Node) -> list[Node]:
    """Each object hangs from one node only: the first scene in its room that saw it, or else the room."""
    if node.label == "Building":
        return [room for storey in shapes.children(graph, node) for room in shapes.children(graph, storey, "Room")]
    if node.label == "Scene":
        return [thing for thing in shapes.in_order(graph.targets(node.uid, "OBSERVED")) if _scene(graph, thing) is node]
    return [child for child in shapes.children(graph, node) if _scene(graph, child) is None]


def _scene(graph: Graph, thing: Node) -> Node | None:
    room = graph.parent(thing.uid)
    return next((s for s in shapes.in_order(graph.sources(thing.uid, "OBSERVED")) if graph.parent(s.uid) is room), None)
