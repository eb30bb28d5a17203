"""A class for each point of the map and each pixel of a depth frame.

Labels are read off the graph, which has already fused every view. So they follow loop closures, moved furniture and
an operator's corrections, and need no store of their own.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np
import shapely

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.model import UNKNOWN
from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.pinhole import depth_points
from pix2g_kg.schema.shapes import footprint
from pix2g_kg.schema.transforms import moved
from pix2g_kg.schema.vocabulary import OBJECTS, SURFACES
from pix2g_kg.semantics.boxes import Box
from pix2g_kg.semantics.priors import prior_of

SKIN = 0.05
"""Metres. A point this close to a floor, wall or ceiling is on it, whatever box it lies in."""
SLACK = 0.15
"""Metres. A point that nothing else claims goes to a surface or box this close."""
MAX_CLASSES = 256
SQUARE = 8.0
"""Metres. Points are labelled a square at a time, by the rooms and boxes that reach into it."""
_PIXEL = 0.01
"""Metres. A room's outline is drawn this finely, and points look up how near to it they are."""
_SUBPIXEL_BITS = 4
_BEYOND, _IN_WALL, _NEAR_WALL, _CORE = range(4)
"""In plan, a point lies over `2 * SLACK` outside a room, up to `SKIN` or `SLACK` inside it, or further in."""
_ON_A_LEVEL = np.array([0, SKIN / 3, SKIN, SKIN], np.float32)
_WALL_COSTS = np.array([np.inf, -1.0, 1.5 * SKIN, np.inf], np.float32)
"""These two are by zone."""


class _Claims:
    """Points that go each to the cheapest claim. One that gets no offer under `SLACK` keeps the code 0."""

    def __init__(self, points: np.ndarray) -> None:
        self.corner = points.min(axis=0) * (1, 1, 0)
        self.xyz = (points - self.corner).T.astype(np.float32, order="C")
        """(3, n), from the corner, so that single precision is enough."""
        self.low, self.high = self.xyz.min(axis=1) + self.corner, self.xyz.max(axis=1) + self.corner
        self.codes = np.zeros(len(points), np.uint8)
        self._costs = np.full(len(points), SLACK, np.float32)

    def between(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Indices of the points in the box with these corners."""
        low, high = (np.subtract(corner, self.corner).astype(np.float32)[:, None] for corner in (low, high))
        inside = (self.xyz >= low) & (self.xyz <= high)
        return np.flatnonzero(inside[0] & inside[1] & inside[2])

    def gaps_to(self, box: Box, indices: np.ndarray) -> np.ndarray:
        """How far each of these points lies outside the box, along the axis where that is furthest."""
        offsets = self.xyz.take(indices, axis=1) - np.subtract(box.centre, self.corner)[:, None]
        return (np.abs(box.axes @ offsets) - np.multiply(box.size, 0.5)[:, None]).max(axis=0)

    def offer(self, indices: np.ndarray, costs: np.ndarray, codes: np.ndarray | int) -> None:
        wins = np.flatnonzero(costs < self._costs.take(indices))
        winners = indices.take(wins)
        self._costs[winners] = costs.take(wins)
        self.codes[winners] = codes.take(wins) if isinstance(codes, np.ndarray) else codes


class _Room:
    def __init__(self, room: Node) -> None:
        self._footprint = footprint(room)
        self.floor, self.ceiling = room["floor_z"], room["floor_z"] + room["height"]
        left, front, right, back = np.add(self._footprint.bounds, np.multiply((-2, -2, 2, 2), SLACK))
        self.reach = (left, front, self.floor - SLACK), (right, back, self.ceiling + SLACK)

    def zones(self, xy: np.ndarray, corner: np.ndarray) -> np.ndarray:
        """For (2, n) points measured from the corner, one of `_BEYOND` to `_CORE` each."""
        pixels = (xy * np.float32(1 / _PIXEL)).astype(np.int32)
        least = pixels.min(axis=1)
        width, height = pixels.max(axis=1) - least + 1
        image = np.full((height, width), _BEYOND, np.uint8)
        for zone, rings in enumerate(self._outlines, _IN_WALL):
            corners = [((ring - corner[:2]) / _PIXEL - least - 0.5) * (1 << _SUBPIXEL_BITS) for ring in rings]
            if corners:
                cv2.fillPoly(image, [np.rint(ring).astype(np.int32) for ring in corners], zone, shift=_SUBPIXEL_BITS)
        return image.take((pixels[1] - least[1]) * width + (pixels[0] - least[0]))

    @cached_property
    def _outlines(self) -> list[list[np.ndarray]]:
        # Filling takes in each pixel that an edge touches, which half a pixel takes back.
        areas = shapely.buffer(self._footprint, np.array([2 * SLACK, -SKIN, -SLACK]) - _PIXEL / 2, quad_segs=4)
        return [list(map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(area)))) for area in areas]


class Labeller:
    """Codes index `names`. They are the same in every site, but for object types from outside the vocabulary."""

    def __init__(self, graph: Graph) -> None:
        listed = UNKNOWN, *SURFACES, *OBJECTS
        others = sorted({thing["type"] for thing in graph.labelled("Object")} - set(listed))
        self.names: tuple[str, ...] = (*listed, *others)[:MAX_CLASSES]
        self._codes = {name: code for code, name in enumerate(self.names)}
        transforms = [site.props.get("map_from_input") for site in graph.labelled("Site")]
        self._map_from_input = np.reshape(transforms[0], (4, 4)) if transforms and transforms[0] else np.eye(4)
        self._rooms = [_Room(room) for room in graph.labelled("Room")]
        self._doors = [_swing(door) for door in graph.labelled("Door") if door["type"] == "door"]
        self._objects = [(thing["type"], _box(thing)) for thing in graph.labelled("Object")]
        self._objects.sort(key=lambda entry: (math.prod(entry[1].size), entry[1].centre))
        self._room_reaches = np.reshape([room.reach for room in self._rooms], (-1, 2, 3))
        self._door_reaches = np.reshape([_reach(box) for box in self._doors], (-1, 2, 3))
        self._object_reaches = np.reshape([_reach(box) for _, box in self._objects], (-1, 2, 3))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """(n,) uint8 codes of (n, 3) points in the graph's frame."""
        points = np.asarray(points, float)
        codes = np.zeros(len(points), np.uint8)
        for rows in _squares(points):
            claims = _Claims(points[rows])
            for number, near in _within(self._room_reaches, claims):
                self._claim_surfaces(claims, near, self._rooms[number])
            for number, near in _within(self._object_reaches, claims):
                self._claim_object(claims, near, *self._objects[number])
            for number, near in _within(self._door_reaches, claims):
                inside = near[claims.gaps_to(self._doors[number], near) <= 0]
                claims.offer(inside, np.full(len(inside), 0.8 * SLACK), self._codes["door"])
            codes[rows] = claims.codes
        return codes

    def pixels(self, frame: Frame) -> np.ndarray:
        """(height, width) uint8 codes for a frame with depth, whose pose is in the input's frame."""
        if frame.depth is None:
            raise InputError("This frame has no depth image, so its pixels cannot be placed in the map.")
        known = np.isfinite(frame.depth) & (frame.depth > 0)
        points = depth_points(np.where(known, frame.depth, 0), frame.intrinsics)[known]
        codes = np.zeros(known.shape, np.uint8)
        codes[known] = self(moved(self._map_from_input @ frame.map_from_camera, points))
        return codes

    def _claim_surfaces(self, claims: _Claims, near: np.ndarray, room: _Room) -> None:
        xyz = claims.xyz.take(near, axis=1)
        zones, z = room.zones(xyz[:2], claims.corner), xyz[2]
        is_lower = z < (room.floor + room.ceiling) / 2
        gap = np.maximum(np.minimum(z - room.floor, room.ceiling - z), 0)
        # A wall's foot and head lie in the same few centimetres, so there the floor or ceiling must be closer still.
        level_cost = np.maximum(gap, SKIN)
        level_cost[gap < _ON_A_LEVEL.take(zones)] = -2.0
        wall_cost = _WALL_COSTS.take(zones)
        costs = np.minimum(level_cost, wall_cost)
        costs[zones == _BEYOND] = np.inf
        surfaces = np.array([self._codes[name] for name in ("ceiling", "floor", "wall", "wall")], np.uint8)
        claims.offer(near, costs, surfaces.take(is_lower.view(np.uint8) + 2 * (wall_cost < level_cost).view(np.uint8)))

    def _claim_object(self, claims: _Claims, near: np.ndarray, name: str, box: Box) -> None:
        gap, z = claims.gaps_to(box, near), claims.xyz[2].take(near)
        cost = np.maximum(gap, 0)
        if prior_of(name).stands != "floor":
            # It outranks the wall that it hangs on, and yields to the top that it stands on.
            cost = np.where(gap < 0, -1.5, cost) if box.size[1] < SLACK else cost
            cost = np.where(z < box.bottom + min(0.015, box.size[2] / 4), cost + SKIN, cost - 0.03)
        elif name == "table":
            # Chairs stand in a table's box, and only its top is surely its own.
            cost = np.where((np.abs(z - box.top) < SKIN) & (gap < 0.02), -0.01, cost + 0.04)
        claims.offer(near, cost, self._codes.get(name, 0))


def _squares(points: np.ndarray) -> list[np.ndarray | slice]:
    """The rows of the finite points, a square of the plan at a time."""
    if len(points) and np.ptp(points[:, :2], axis=0).max() <= SQUARE and np.isfinite(points[:, 2]).all():
        return [slice(None)]
    rows = np.flatnonzero(np.isfinite(points).all(axis=1))
    x, y = np.floor(points[rows, :2] / SQUARE).T
    order = np.lexsort((x, y))
    starts = np.flatnonzero((np.diff(x[order]) != 0) | (np.diff(y[order]) != 0)) + 1
    return list(np.split(rows[order], starts)) if len(rows) else []


def _within(reaches: np.ndarray, claims: _Claims) -> Iterator[tuple[int, np.ndarray]]:
    """Of (n, 2, 3) least and greatest corners, the number of each pair that has points between them, and those."""
    overlaps = (reaches[:, 0] <= claims.high).all(axis=1) & (reaches[:, 1] >= claims.low).all(axis=1)
    for number in np.flatnonzero(overlaps).tolist():
        if len(near := claims.between(*reaches[number])):
            yield number, near


def _reach(box: Box) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest corner of the space in which a box may claim points."""
    half = (np.multiply(box.size, 0.5) + SLACK + 0.03) @ np.abs(box.axes)
    return box.centre - half, box.centre + half


def _box(thing: Node) -> Box:
    return Box(thing.position, (thing["size_x"], thing["size_y"], thing["size_z"]), thing.props.get("yaw", 0.0))


def _swing(door: Node) -> Box:
    """The space in which the door's leaf can stand."""
    (x, y, z), width, height = door.position, door["width"], door["height"]
    return Box((x, y, z + height / 2), (width + 2 * SLACK, 2 * (width + SLACK), height), door.props.get("yaw", 0.0))
