"""The graph in the JSON of MIT's Spark-DSG 1.1, layered as Hydra does: buildings, rooms, places, objects.

Each room's free spot, each door or stair and each scene is a place. Every node keeps its properties as metadata.
"""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from shapely import Point

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.palette import colour_of
from pix2g_kg.schema.graph import Graph, Node

OBJECTS, PLACES, ROOMS, BUILDINGS = 2, 3, 4, 5
_NAMES = {"OBJECTS": OBJECTS, "AGENTS": OBJECTS, "PLACES": PLACES, "ROOMS": ROOMS, "BUILDINGS": BUILDINGS}
_UNTURNED = {"w": 1.0, "x": 0.0, "y": 0.0, "z": 0.0}
_NO_LABEL = 2**32 - 1
_PLACE = {"num_basis_points": 0, "num_frontier_voxels": 0, "frontier_scale": [0.0] * 3, "orientation": _UNTURNED}
_PLACE |= {"real_place": True} | dict.fromkeys(("active_frontier", "anti_frontier", "need_cleanup"), False)
_PLACE |= {f"{kind}_connections": [] for kind in ("deformation", "pcl_mesh", "voxblox_mesh")} | {
    "mesh_vertex_labels": []
}
_LAYERS: dict[int, tuple[str, str, dict[str, Any]]] = {
    OBJECTS: ("O", "ObjectNodeAttributes", {"mesh_connections": [], "registered": False, "world_R_object": _UNTURNED}),
    PLACES: ("p", "PlaceNodeAttributes", _PLACE),
    ROOMS: ("R", "RoomNodeAttributes", {"semantic_class_probabilities": {}}),
    BUILDINGS: ("B", "SemanticNodeAttributes", {}),
}
"""The letter of a node's symbol, its class, and the fields of that class which we have nothing for."""
_LABELS = {
    OBJECTS: ["Object"],
    PLACES: ["Room", "Door", "Stair", "Scene", "Place"],
    ROOMS: ["Room"],
    BUILDINGS: ["Building"],
}


def write_spark_dsg(graph: Graph, path: Path) -> None:
    # Its boxes are single precision, so a site that lies far out is brought near the origin.
    origin = shapes.local_origin(graph)
    words = {layer: sorted({n["type"] for n in graph.labelled(_LABELS[layer][0])}) for layer in (OBJECTS, ROOMS)}
    ids: dict[tuple[int, str], int] = {}
    nodes = []
    for layer, labels in _LABELS.items():
        for index, node in enumerate(shapes.in_order(node for label in labels for node in graph.labelled(label))):
            number = index if layer == PLACES else int(node.uid.rpartition(":")[2])
            ids[layer, node.uid] = ord(_LAYERS[layer][0]) << 56 | number
            attributes = _attributes(node, layer, origin, words.get(layer))
            nodes.append({"id": ids[layer, node.uid], "layer": layer, "partition": 0, "attributes": attributes})
    info = {"type": "EdgeAttributes", "weight": 1.0, "weighted": False, "metadata": {}}
    pairs = sorted({tuple(sorted((ids[start], ids[end]))) for start, end in _links(graph)})
    document = {
        "SPARK_DSG_header": {"project_name": "main", "version": {"major": 1, "minor": 1, "patch": 3}},
        "directed": False,
        "multigraph": False,
        "layer_keys": [{"layer": layer, "partition": 0} for layer in _LAYERS],
        "layer_names": {name: {"layer": layer, "partition": 0} for name, layer in _NAMES.items()},
        "metadata": {"origin": origin, "labelspaces": {f"_l{n}p0": list(enumerate(w)) for n, w in words.items()}},
        "nodes": nodes,
        "edges": [{"source": source, "target": target, "info": info} for source, target in pairs],
    }
    path.write_bytes(msgspec.json.encode(document))


def _links(graph: Graph) -> list[tuple[tuple[int, str], tuple[int, str]]]:
    links = []
    for room in graph.labelled("Room"):
        own, spot = (ROOMS, room.uid), (PLACES, room.uid)
        points = [(PLACES, node.uid) for node in graph.targets(room.uid, "CONTAINS") if node.label in _LABELS[PLACES]]
        building = shapes.ancestor(graph, room, "Building")
        links += [(own, other) for other in [spot, *points, *([(BUILDINGS, building.uid)] if building else [])]]
        links += [(own, (ROOMS, other.uid)) for other in graph.targets(room.uid, "LEADS_TO")]
        links += [(spot, place) for place in points + [(PLACES, n.uid) for n in graph.sources(room.uid, "CONNECTS")]]
        links += [(spot, (OBJECTS, thing.uid)) for thing in graph.targets(room.uid, "CONTAINS", "Object")]
    return links


def _attributes(node: Node, layer: int, origin: tuple[float, ...], words: list[str] | None) -> dict[str, Any]:
    position = np.subtract(node.position, origin).tolist()
    box = {"type": "INVALID", "dimensions": [0.0] * 3, "world_P_center": [0.0] * 3, "world_R_center": _UNTURNED}
    own: dict[str, Any] = {}
    if layer == OBJECTS:
        half_turn = node.props.get("yaw", 0.0) / 2
        turn = _UNTURNED | {"w": math.cos(half_turn), "z": math.sin(half_turn)}
        size = [node[f"size_{axis}"] for axis in "xyz"]
        box = {"type": "RAABB", "dimensions": size, "world_P_center": position, "world_R_center": turn}
    elif layer == ROOMS:
        low, high = np.reshape(shapes.footprint(node).bounds, (2, 2)) - origin[:2]
        centre = [*((low + high) / 2).tolist(), node["floor_z"] + node["height"] / 2]
        box |= {"type": "AABB", "dimensions": [*(high - low).tolist(), node["height"]], "world_P_center": centre}
    elif layer == PLACES:
        walls = shapes.footprint(node).boundary if node.label == "Room" else None
        own["distance"] = walls.distance(Point(node.position[:2])) if walls else node.props.get("width", 0.0) / 2
    colour = colour_of(node["type"] if layer == OBJECTS else node.uid)
    return (
        _LAYERS[layer][2]
        | own
        | {
            "type": _LAYERS[layer][1],
            "name": node["name"],
            "position": position,
            "color": dict(zip("rgba", (*colour, 255), strict=True)),
            "bounding_box": box,
            "semantic_label": words.index(node["type"]) if words else _NO_LABEL,
            "semantic_feature": {"rows": 0, "cols": 0, "data": None},
            "last_update_time_ns": max(round(node["last_seen"] * 1e9), 0),
            "is_active": False,
            "is_predicted": False,
            "metadata": dict(sorted(node.props.items())),
        }
    )
