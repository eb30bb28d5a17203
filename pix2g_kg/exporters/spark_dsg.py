"""The graph in the JSON of MIT's Spark-DSG 1.1, layered as Hydra does: buildings, rooms, places, objects.

Each room's free spot, each door or stair and each scene is a place. Every node keeps its properties as metadata.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from shapely import Point

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.palette import colour_of
from pix2g_kg.schema.graph import Graph, Node, number_of
from pix2g_kg.schema.shapes import footprint

OBJECTS, PLACES, ROOMS, BUILDINGS = 2, 3, 4, 5
_NAMES = {"OBJECTS": OBJECTS, "AGENTS": OBJECTS, "PLACES": PLACES, "ROOMS": ROOMS, "BUILDINGS": BUILDINGS}
_NO_ROTATION = {"w": 1.0, "x": 0.0, "y": 0.0, "z": 0.0}
_NO_LABEL = 2**32 - 1
_LETTER_SHIFT = 56
"""A node's id has its layer's letter in the top byte, and its number below that."""

_Key = tuple[int, str]
"""Layer and uid. A room is a node in two layers."""


class _Layer(NamedTuple):
    labels: tuple[str, ...]
    letter: str
    attribute_class: str
    blanks: dict[str, Any]
    """The fields which that class requires, and for which the graph has nothing."""


_BLANK_OBJECT = {"mesh_connections": [], "registered": False, "world_R_object": _NO_ROTATION}
_BLANK_PLACE = {
    "num_basis_points": 0,
    "num_frontier_voxels": 0,
    "frontier_scale": [0.0, 0.0, 0.0],
    "orientation": _NO_ROTATION,
    "real_place": True,
    "active_frontier": False,
    "anti_frontier": False,
    "need_cleanup": False,
    "deformation_connections": [],
    "pcl_mesh_connections": [],
    "voxblox_mesh_connections": [],
    "mesh_vertex_labels": [],
}
_LAYERS = {
    OBJECTS: _Layer(("Object",), "O", "ObjectNodeAttributes", _BLANK_OBJECT),
    PLACES: _Layer(("Room", "Door", "Stair", "Scene", "Place"), "p", "PlaceNodeAttributes", _BLANK_PLACE),
    ROOMS: _Layer(("Room",), "R", "RoomNodeAttributes", {"semantic_class_probabilities": {}}),
    BUILDINGS: _Layer(("Building",), "B", "SemanticNodeAttributes", {}),
}


def write_spark_dsg(graph: Graph, path: Path) -> None:
    # Its boxes are single precision, so a site that lies far out is brought near the origin.
    origin = shapes.local_origin(graph)
    ids: dict[_Key, int] = {}
    nodes, label_spaces = [], {}
    for layer, about in _LAYERS.items():
        members = shapes.in_order(node for label in about.labels for node in graph.labelled(label))
        types = []
        if layer in (OBJECTS, ROOMS):
            types = sorted({node["type"] for node in members})
            label_spaces[f"_l{layer}p0"] = list(enumerate(types))
        for index, node in enumerate(members):
            # Places come from several labels, whose uids repeat each other's numbers.
            number = index if layer == PLACES else number_of(node.uid)
            ids[layer, node.uid] = ord(about.letter) << _LETTER_SHIFT | number
            attributes = _attributes(node, layer, origin, types)
            nodes.append({"id": ids[layer, node.uid], "layer": layer, "partition": 0, "attributes": attributes})
    info = {"type": "EdgeAttributes", "weight": 1.0, "weighted": False, "metadata": {}}
    pairs = {tuple(sorted((ids[start], ids[end]))) for start, end in _links(graph)}
    document = {
        "SPARK_DSG_header": {"project_name": "main", "version": {"major": 1, "minor": 1, "patch": 3}},
        "directed": False,
        "multigraph": False,
        "layer_keys": [{"layer": layer, "partition": 0} for layer in _LAYERS],
        "layer_names": {name: {"layer": layer, "partition": 0} for name, layer in _NAMES.items()},
        "metadata": {"origin": origin, "labelspaces": label_spaces},
        "nodes": nodes,
        "edges": [{"source": source, "target": target, "info": info} for source, target in sorted(pairs)],
    }
    path.write_bytes(msgspec.json.encode(document))


def _links(graph: Graph) -> Iterator[tuple[_Key, _Key]]:
    for room in graph.labelled("Room"):
        as_room, free_spot = (ROOMS, room.uid), (PLACES, room.uid)
        yield as_room, free_spot
        if building := shapes.ancestor(graph, room, "Building"):
            yield as_room, (BUILDINGS, building.uid)
        for neighbour in graph.targets(room.uid, "LEADS_TO"):
            yield as_room, (ROOMS, neighbour.uid)
        for passage in graph.sources(room.uid, "CONNECTS"):
            yield free_spot, (PLACES, passage.uid)
        for content in graph.targets(room.uid, "CONTAINS"):
            if content.label in _LAYERS[PLACES].labels:
                yield as_room, (PLACES, content.uid)
                yield free_spot, (PLACES, content.uid)
            elif content.label in _LAYERS[OBJECTS].labels:
                yield free_spot, (OBJECTS, content.uid)


def _attributes(node: Node, layer: int, origin: tuple[float, ...], types: list[str]) -> dict[str, Any]:
    """`types` is the layer's label space, and is empty if it has none."""
    attributes = dict(_LAYERS[layer].blanks)
    if layer == PLACES:
        attributes["distance"] = _clearance(node)
    red, green, blue = colour_of(node["type"] if layer == OBJECTS else node.uid)
    return attributes | {
        "type": _LAYERS[layer].attribute_class,
        "name": node["name"],
        "position": np.subtract(node.position, origin).tolist(),
        "color": {"r": red, "g": green, "b": blue, "a": 255},
        "bounding_box": _bounding_box(node, layer, origin),
        "semantic_label": types.index(node["type"]) if types else _NO_LABEL,
        "semantic_feature": {"rows": 0, "cols": 0, "data": None},
        "last_update_time_ns": max(round(node["last_seen"] * 1e9), 0),
        "is_active": False,
        "is_predicted": False,
        "metadata": dict(sorted(node.props.items())),
    }


def _clearance(place: Node) -> float:
    """Metres to the nearest wall or jamb, or zero where that is unknown."""
    if place.label == "Room" and (walls := footprint(place).boundary):
        return walls.distance(Point(place.position[:2]))
    return place.props.get("width", 0.0) / 2


def _bounding_box(node: Node, layer: int, origin: tuple[float, ...]) -> dict[str, Any]:
    kind, size, centre, rotation = "INVALID", [0.0, 0.0, 0.0], [0.0, 0.0, 0.0], _NO_ROTATION
    if layer == OBJECTS:
        kind, size = "RAABB", [node["size_x"], node["size_y"], node["size_z"]]
        centre = np.subtract(node.position, origin).tolist()
        half_yaw = node.props.get("yaw", 0.0) / 2
        rotation = _NO_ROTATION | {"w": math.cos(half_yaw), "z": math.sin(half_yaw)}
    elif layer == ROOMS:
        low, high = np.reshape(footprint(node).bounds, (2, 2)) - origin[:2]
        kind, size = "AABB", [*(high - low).tolist(), node["height"]]
        centre = [*((low + high) / 2).tolist(), node["floor_z"] + node["height"] / 2]
    return {"type": kind, "dimensions": size, "world_P_center": centre, "world_R_center": rotation}
