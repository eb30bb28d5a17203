"""The shapes of the graph's rooms, walls and openings, indexed by where they are."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely
from shapely import Geometry

from pix2g_kg.schema.graph import Node, number_of
from pix2g_kg.schema.shapes import shape_of, valid
from pix2g_kg.structure.plan import Opening, RoomShape

GRID = 1e-5
"""Metres. Two estimates of one room have edges that all but coincide. GEOS then sometimes finds, without an error,
that they share nothing, unless it works on a grid."""
_SQUARE = 16.0
"""Metres along each side of the index's squares: a few rooms."""


def shared_area(a: Any, b: Any) -> Any:
    """Of two shapes, or of two arrays of them. The grid is slow, so it only checks a finding of nothing."""
    areas = np.array(shapely.area(shapely.intersection(a, b)))
    if (is_nothing := areas == 0).any():
        a, b = (np.broadcast_to(np.array(shapes, object), areas.shape)[is_nothing] for shapes in (a, b))
        areas[is_nothing] = shapely.area(shapely.intersection(a, b, grid_size=GRID))
    return areas[()]


def wkt(shape: Geometry) -> str:
    """To the millimetre, and still valid after rounding."""
    rounded = shapely.set_precision(valid(shape), 0.001)
    largest = max(shapely.get_parts(rounded), key=lambda part: part.area, default=shape)
    return shapely.to_wkt(shapely.orient_polygons(largest), rounding_precision=3)


def opening_yaw(yaw: float) -> float:
    """An opening has no front, so of its two directions this picks one. It flips far from where walls usually run."""
    return (yaw + math.pi / 4) % math.pi - math.pi / 4


def room_shape(node: Node, footprint: Geometry, frontier: Geometry) -> RoomShape:
    measured, spot = node.props.get("height_measured", True), node.position[:2]
    return RoomShape(footprint, spot, node["floor_z"], node["height"], measured, node["explored"], frontier)


def opening_shape(node: Node) -> Opening:
    measured = node.props.get("height_measured", True)
    centre = node.position[:2]
    return Opening(node["type"], centre, node["yaw"], node["width"], node["z"], node["height"], measured)


class ShapeIndex:
    """Answers come in order of uid, so that a restarted mapper decides as the unbroken one would."""

    def __init__(self) -> None:
        self._shapes: dict[str, tuple[Geometry, int, str]] = {}
        self._squares: dict[tuple[int, str, int, int], set[str]] = defaultdict(set)

    def __getitem__(self, uid: str) -> Geometry:
        return self._shapes[uid][0]

    def __contains__(self, uid: str) -> bool:
        return uid in self._shapes

    def level_of(self, uid: str) -> int:
        return self._shapes[uid][1]

    def add(self, node: Node, level: int) -> None:
        entry, known = (shape_of(node), level, node.label), self._shapes.get(node.uid)
        if known and known[0] is entry[0] and known[1] == level:
            return
        self.remove(node.uid)
        self._shapes[node.uid] = entry
        for square in _squares(*entry):
            self._squares[square].add(node.uid)

    def remove(self, uid: str) -> None:
        if entry := self._shapes.pop(uid, None):
            for square in _squares(*entry):
                self._squares[square].discard(uid)

    def near(self, label: str, level: int, area: Geometry, distance: float = 0.0) -> dict[str, Geometry]:
        squares = _squares(area, level, label, distance)
        uids = sorted({uid for square in squares for uid in self._squares.get(square, ())}, key=number_of)
        shapes = [self[uid] for uid in uids]
        hits = shapely.dwithin(area, shapes, distance) if shapes else []
        return {uid: shape for uid, shape, hit in zip(uids, shapes, hits, strict=True) if hit}


def _squares(shape: Geometry, level: int, label: str, margin: float = 0.0) -> Iterator[tuple[int, str, int, int]]:
    if not shape.is_empty:
        left, bottom, right, top = shape.bounds
        for row in range(int((bottom - margin) // _SQUARE), int((top + margin) // _SQUARE) + 1):
            for col in range(int((left - margin) // _SQUARE), int((right + margin) // _SQUARE) + 1):
                yield level, label, row, col
