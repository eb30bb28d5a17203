"""Which room each point of the map belongs to, and the colour that says so."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.palette import colour_of
from pix2g_kg.exporters.spans import ranges, spans
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.shapes import footprint
from pix2g_kg.semantics.point_labels import BLOCK
from pix2g_kg.structure.topdown import CELL

NO_ROOM = (150, 150, 150)
WALL_DEPTH = 0.12
"""Metres beyond a footprint in which points are that room's wall."""
FLOOR_DEPTH = 0.12
"""Metres under a room's floor height in which points are its floor, and not the ceiling below."""
CEILING_DEPTH = 0.25
"""Metres under a room's height from which points count as its ceiling."""
_ROW = 2**32


class RoomCloud(NamedTuple):
    points: np.ndarray
    """(n, 3) float64."""
    rooms: np.ndarray
    """(n,) uint32: the number that ends the room's uid, or 0."""
    colours: np.ndarray
    """(n, 3) uint8."""


def colour_by_room(
    graph: Graph, chunks: Iterable[np.ndarray], *, most: int | None = None, ceilings: bool = True
) -> RoomCloud:
    """A picture wants at most `most` points, evenly picked, and no ceilings to hide the rooms."""
    points = np.vstack([np.empty((0, 3)), *chunks])
    if most and len(points) > most:
        points = points[np.random.default_rng(0).choice(len(points), most, replace=False, shuffle=False)]
    rooms: list[Node] = []
    layers = []
    for depth, level in enumerate(shapes.levels(graph)):
        for reach in (WALL_DEPTH, 0):
            for number, room in enumerate(level["Room"], len(rooms)):
                rows, first, end = spans(footprint(room).buffer(reach))
                layers.append(
                    (number, rows * _ROW + (first, end), room["floor_z"] - FLOOR_DEPTH if depth else -math.inf)
                )
        rooms += level["Room"]
    owner = np.full(len(points), -1, np.int32)
    for start in range(0, len(points), BLOCK):
        x, y, z = points[start : start + BLOCK].T
        cells = np.floor(y / CELL).astype(np.int64) * _ROW + np.floor(x / CELL).astype(np.int64)
        cells, top = cells[order := np.argsort(cells)], z.max()
        for number, runs, lowest in (layer for layer in layers if layer[2] <= top):
            over = order[ranges(*np.searchsorted(cells, runs))]
            owner[start + over[z[over] >= lowest]] = number
    if not ceilings:
        tops = np.array([*(room["floor_z"] + room["height"] - CEILING_DEPTH for room in rooms), math.inf])
        under = points[:, 2] < tops[owner]
        points, owner = points[under], owner[under]
    numbers = np.array([*(int(room.uid.rpartition(":")[2]) for room in rooms), 0], np.uint32)
    colours = np.array([*(colour_of(room.uid) for room in rooms), NO_ROOM], np.uint8)
    return RoomCloud(points, numbers[owner], colours[owner])


def packed_colours(colours: np.ndarray) -> np.ndarray:
    """(n,) float32 whose bytes hold blue, green and red, as PCL and ROS expect of `rgb`."""
    return (colours.astype(np.uint32) @ np.array([1 << 16, 1 << 8, 1], np.uint32)).view(np.float32)
