"""The shapes that nodes stand for in plan, in the graph's metres, and the repair of polygons."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import shapely
from shapely import Geometry, LineString, Polygon

from pix2g_kg.schema.graph import Node

THINNEST_BOX = 0.01
"""Metres. A flat object, such as a picture, still has an outline with an area."""


def valid(shape: Geometry) -> Geometry:
    """Offsetting, straightening or rounding an outline now and then makes it cross itself, and overlays then fail."""
    return shape if shape.is_valid else shapely.make_valid(shape, method="structure", keep_collapsed=False)


def polygons(shape: Geometry) -> list[Polygon]:
    """The parts that have an area, largest first."""
    parts = shapely.get_parts(shapely.get_parts(shape))
    return sorted((part for part in parts if part.area > 0), key=lambda part: -part.area)


def largest_polygon(shape: Geometry) -> Polygon:
    """Empty if no part has an area."""
    return shape if isinstance(shape, Polygon) else next(iter(polygons(shape)), Polygon())


def offset(area: Geometry, distance: float) -> Geometry:
    """Grown, or shrunk if the distance is negative, with its corners kept sharp."""
    return valid(area.buffer(distance, join_style="mitre"))


@lru_cache(4096)
def parsed(wkt: str) -> Geometry:
    return valid(shapely.from_wkt(wkt))


def footprint(node: Node) -> Geometry:
    """Of a building, room or stair. Empty for any other node."""
    return parsed(node.props.get("footprint", "POLYGON EMPTY"))


def axis(wall: Node) -> np.ndarray:
    """(2, 2) start and end."""
    return shapely.get_coordinates(parsed(wall["axis"]))[[0, -1]]


def walking_line(stair: Node) -> np.ndarray:
    """(n, 3) corners, from foot to head."""
    return shapely.get_coordinates(shapely.from_wkt(stair["path"]), include_z=True)


def threshold(centre: Sequence[float], yaw: float, width: float) -> LineString:
    dx, dy = math.cos(yaw) * width / 2, math.sin(yaw) * width / 2
    return LineString([(centre[0] - dx, centre[1] - dy), (centre[0] + dx, centre[1] + dy)])


def rectangle(centre: Sequence[float], yaw: float, length: float, width: float) -> Polygon:
    along = np.array([math.cos(yaw), math.sin(yaw)])
    across = np.array([-along[1], along[0]])
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [length / 2, width / 2]
    return Polygon(np.asarray(centre[:2]) + corners @ np.array([along, across]))


def object_outline(thing: Node) -> Polygon:
    length, width = max(thing["size_x"], THINNEST_BOX), max(thing["size_y"], THINNEST_BOX)
    return rectangle(thing.position, thing.props.get("yaw", 0.0), length, width)


def shape_of(node: Node) -> Geometry:
    """A footprint, a wall's axis, a door's or window's threshold, an object's box, or else a point."""
    if text := node.props.get("footprint") or node.props.get("axis"):
        return parsed(text)
    if "width" in node.props:
        return threshold(node.position, node.props.get("yaw", 0.0), node["width"])
    return object_outline(node) if "size_x" in node.props else shapely.Point(node.position[:2])
