"""Which room each point of the map belongs to, and the colour that says so."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import shapely

from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.palette import colour_of
from pix2g_kg.exporters.spans import cells_in, spans
from pix2g_kg.schema.graph import Graph, number_of
from pix2g_kg.schema.shapes import footprint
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


class RoomColours:
    """Colours the map's points a tile at a time."""

    def __init__(self, graph: Graph) -> None:
        levels = [level["Room"] for level in shapes.levels(graph)]
        rooms = [room for level in levels for room in level]
        self._levels = np.repeat(np.arange(len(levels)), list(map(len, levels)))
        outlines = np.array([footprint(room) for room in rooms], object)
        with_walls = shapely.buffer(outlines, WALL_DEPTH)
        self._tree = shapely.STRtree(with_walls)
        self._spans = [list(map(spans, areas)) for areas in (with_walls, outlines)]
        # Each table ends with an entry for the points in no room, whose number is -1.
        bottoms = [room["floor_z"] - FLOOR_DEPTH for room in rooms]
        self._bottoms = np.append(np.where(self._levels > 0, bottoms, -math.inf), math.inf)
        self._ceilings = np.array([*(room["floor_z"] + room["height"] - CEILING_DEPTH for room in rooms), math.inf])
        self._numbers = np.array([*(number_of(room.uid) for room in rooms), 0], np.uint32)
        self._colours = np.array([*(colour_of(room.uid) for room in rooms), NO_ROOM], np.uint8)

    def __call__(self, points: np.ndarray, *, ceilings: bool = True) -> RoomCloud:
        """Its cost also follows the area that the (n, 3) points span."""
        owners = self._owners(points)
        if not ceilings:
            under = points[:, 2] < self._ceilings[owners]
            points, owners = points[under], owners[under]
        return RoomCloud(points, self._numbers.take(owners), self._colours.take(owners, axis=0))

    def _owners(self, points: np.ndarray) -> np.ndarray:
        """A point belongs to the highest room over whose floor it lies."""
        x, y, z = points.T
        columns, rows = np.floor(x / CELL).astype(np.int64), np.floor(y / CELL).astype(np.int64)
        left, bottom, right, top = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        cells = (rows - bottom) * (right - left) + (columns - left)
        near = np.sort(self._tree.query(shapely.box(*np.multiply((left, bottom, right, top), CELL))))
        near = near[self._bottoms[near] <= z.max()]
        owners = np.full(len(points), -1)
        for level in np.unique(self._levels[near])[::-1]:
            plan = np.full((top - bottom) * (right - left), -1)
            for spans_of_room in self._spans:
                for room in near[self._levels[near] == level]:
                    plan[cells_in(spans_of_room[room], (bottom, left, top, right))] = room
            found = plan.take(cells)
            owners = np.where((owners < 0) & (z >= self._bottoms.take(found)), found, owners)
            if owners.min() >= 0:
                break
        return owners


def colour_by_room(
    graph: Graph, chunks: Iterable[np.ndarray], *, most: int | None = None, ceilings: bool = True
) -> RoomCloud:
    """A picture wants at most `most` points, evenly picked, and no ceilings to hide the rooms."""
    colours = RoomColours(graph)
    nothing = RoomCloud(np.empty((0, 3)), np.empty(0, np.uint32), np.empty((0, 3), np.uint8))
    parts = [nothing, *(colours(chunk, ceilings=ceilings) for chunk in chunks)]
    cloud = RoomCloud(*map(np.concatenate, zip(*parts, strict=True)))
    if most and len(cloud.points) > most:
        picked = np.random.default_rng(0).choice(len(cloud.points), most, replace=False, shuffle=False)
        return RoomCloud(*(column[picked] for column in cloud))
    return cloud


def packed_colours(colours: np.ndarray) -> np.ndarray:
    """(n,) float32 whose bytes hold blue, green and red, as PCL and ROS expect of `rgb`."""
    return (colours.astype(np.uint32) @ np.array([1 << 16, 1 << 8, 1], np.uint32)).view(np.float32)
