"""Which room each point of the map belongs to, and the colour that says so."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import shapely

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.palette import colour_of
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.structure.topdown import CELL

NO_ROOM = (150, 150, 150)
WALL_DEPTH = 0.12
"""Metres beyond a footprint in which points are that room's wall."""
FLOOR_DEPTH = 0.12
"""Metres under a room's floor height in which points are its floor, and not the ceiling below."""
CEILING_DEPTH = 0.25
"""Metres under a room's height from which points count as its ceiling."""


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
    cells = np.floor(points[:, :2] / CELL).astype(np.int64)
    _, first, cell_of = np.unique(cells[:, 0] * 2**32 + cells[:, 1], return_index=True, return_inverse=True)
    middles = shapely.STRtree(shapely.points((cells[first] + 0.5) * CELL))
    rooms: list[Node] = []
    owner = np.full(len(points), -1)
    for depth, level in enumerate(shapes.levels(graph)):
        floors = np.array([shapes.footprint(room) for room in level["Room"]], object)
        in_cell = np.full(len(first), -1)
        for areas in (shapely.buffer(floors, WALL_DEPTH), floors):
            room_index, cell_index = middles.query(areas, "intersects")
            in_cell[cell_index] = room_index
        lowest = np.array(
            [*(room["floor_z"] - FLOOR_DEPTH if depth else -math.inf for room in level["Room"]), math.inf]
        )
        here = in_cell[cell_of]
        owner = np.where(points[:, 2] >= lowest[here], here + len(rooms), owner)
        rooms += level["Room"]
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
