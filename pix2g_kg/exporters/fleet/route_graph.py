"""The graph that Nav2's route server loads, as GeoJSON: one file for each level."""

from __future__ import annotations

import itertools
import json
from pathlib import Path
from typing import Any

from pix2g_kg.exporters.fleet.lanes import Lanes, lanes_by_level
from pix2g_kg.exporters.fleet.levels import Level, levels_of
from pix2g_kg.exporters.fleet.lifts import lifts_of
from pix2g_kg.mapping.stored import StoredMap
from pix2g_kg.schema.graph import Graph, Node


def write_route_graph(graph: Graph, path: Path, stored: StoredMap | None, robot: str | None, min_width: float) -> None:
    levels = levels_of(graph, stored, robot)
    for level, lanes in zip(
        levels, lanes_by_level(graph, levels, lifts_of(graph, levels), stored, min_width), strict=True
    ):
        if len(lanes.lanes):  # Nav2 refuses a graph with no edges.
            features = ",\n".join(json.dumps(feature) for feature in _features(level, lanes))
            text = (
                f'{{"type": "FeatureCollection", "notes": {json.dumps(level.notes)}, "features": [\n{features}\n]}}\n'
            )
            level.file(path, ".graph.geojson").write_text(text)


def _features(level: Level, lanes: Lanes) -> list[dict[str, Any]]:
    """Nodes and edges are numbered in one series. An edge leads one way, so each lane gives two."""
    points, features = level.for_robot(lanes.points).tolist(), []
    for number, point in enumerate(points):
        properties = {"id": number, "frame": level.frame} | _metadata(lanes.stops.get(number), level)
        features.append(_feature(properties, "Point", point))
    numbers = itertools.count(len(points))
    for row, ends in enumerate(lanes.lanes.tolist()):
        for start, end in (ends, ends[::-1]):
            properties = {"id": next(numbers), "startid": start, "endid": end} | _metadata(lanes.doors.get(row), level)
            features.append(_feature(properties, "LineString", [points[start], points[end]]))
    return features


def _feature(properties: dict[str, Any], shape: str, coordinates: list[Any]) -> dict[str, Any]:
    return {"type": "Feature", "properties": properties, "geometry": {"type": shape, "coordinates": coordinates}}


def _metadata(node: Node | None, level: Level) -> dict[str, Any]:
    """Nav2 fails on a null here. `class` is the key that its semantic scorer reads."""
    if node is None:
        return {}
    about = {"uid": node.uid, "name": node["name"], "label": node.label, "class": node["type"]}
    if node.label == "Place":
        about["yaw"] = level.yaw_for_robot(node.props.get("yaw", 0.0))
    if node.label == "Door":
        about |= {"width": float(node["width"]), "state": node.props.get("state", "unknown")}
    return {"metadata": about}
