"""A class for each point of the map and each pixel of a depth frame.

Labels are read off the graph, which has already fused every view. So they follow loop closures, moved furniture and
an operator's corrections, and need no store of their own.
"""

from __future__ import annotations

import math

import numpy as np
import shapely

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.model import UNKNOWN
from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.pinhole import depth_points
from pix2g_kg.schema.transforms import moved
from pix2g_kg.schema.vocabulary import OBJECTS, SURFACES
from pix2g_kg.semantics.boxes import Box
from pix2g_kg.semantics.claims import Claims
from pix2g_kg.semantics.priors import prior_of

SKIN = 0.05
"""Metres. A point this close to a floor, wall or ceiling is on it, whatever box it lies in."""
SLACK = 0.15
"""Metres. A point that nothing else claims goes to a surface or box this close."""
MAX_CLASSES = 256
BLOCK = 250_000
"""Points that are worked on at once, which bounds the memory."""


class Labeller:
    """Codes index `names`. They are the same in every site, but for object types from outside the vocabulary."""

    def __init__(self, graph: Graph) -> None:
        listed = UNKNOWN, *SURFACES, *OBJECTS
        others = sorted({thing["type"] for thing in graph.labelled("Object")} - set(listed))
        self.names: tuple[str, ...] = (*listed, *others)[:MAX_CLASSES]
        self._codes = {name: code for code, name in enumerate(self.names)}
        transforms = [site.props.get("map_from_input") for site in graph.labelled("Site")]
        self._map_from_input = np.reshape(transforms[0], (4, 4)) if transforms and transforms[0] else np.eye(4)
        self._rooms = [(room, shapely.from_wkt(room["footprint"])) for room in graph.labelled("Room")]
        self._doors = [_swing(door) for door in graph.labelled("Door") if door["type"] == "door"]
        self._objects = [(thing["type"], _box(thing)) for thing in graph.labelled("Object")]
        self._objects.sort(key=lambda entry: (math.prod(entry[1].size), entry[1].centre))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """(n,) uint8 codes of (n, 3) points in the graph's frame."""
        codes = np.zeros(len(points), np.uint8)
        for first in range(0, len(points), BLOCK):
            claims = Claims(np.asarray(points[first : first + BLOCK], float), SLACK)
            for room, footprint in self._rooms:
                self._claim_surfaces(claims, room, footprint)
            for name, box in self._objects:
                self._claim_object(claims, name, box)
            for box in self._doors:
                if len(near := claims.around(box.centre, box.radius + SLACK)):
                    claims.offer(near[box.holds(claims.points[near])], SLACK * 0.8, self._codes["door"])
            codes[first : first + BLOCK] = claims.codes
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

    def _claim_surfaces(self, claims: Claims, room: Node, footprint: shapely.Polygon) -> None:
        floor, ceiling = room["floor_z"], room["floor_z"] + room["height"]
        if not len(near := claims.over(footprint, 2 * SLACK, floor - SLACK, ceiling + 0.5)):
            return
        x, y, z = claims.points[near].T
        # Three outlines give the distance to the wall as finely as is needed, far faster than measuring it.
        skin = shapely.contains_xy(footprint.buffer(-SKIN), x, y)
        outer, core = skin.copy(), skin.copy()
        outer[~skin] = shapely.contains_xy(footprint.buffer(2 * SLACK), x[~skin], y[~skin])
        core[skin] = shapely.contains_xy(footprint.buffer(-SLACK), x[skin], y[skin])
        level = np.maximum(z - floor, 0), np.where(z > ceiling + SLACK, np.inf, np.maximum(ceiling - z, 0))
        for name, gap in zip(("floor", "ceiling"), level, strict=True):
            # A wall's foot and head lie in the same few centimetres, so there the level must be closer still.
            cost = np.where(gap < np.where(skin, SKIN, SKIN / 3), -2.0, np.maximum(gap, SKIN))
            claims.offer(near[outer], cost[outer], self._codes[name])
        beside = outer & ~core & (z < ceiling + SLACK)
        claims.offer(near[beside], np.where(skin[beside], 1.5 * SKIN, -1.0), self._codes["wall"])

    def _claim_object(self, claims: Claims, name: str, box: Box) -> None:
        if not len(near := claims.around(box.centre, box.radius + SLACK)):
            return
        points, prior = claims.points[near], prior_of(name)
        gap = box.gaps(points).max(axis=1)
        cost = np.maximum(gap, 0)
        if prior.stands != "floor":
            # It outranks the wall that it hangs on, and yields to the top that it stands on.
            cost = np.where(gap < 0, -1.5, cost) if box.size[1] < SLACK else cost
            cost = np.where(points[:, 2] < box.bottom + min(0.015, box.size[2] / 4), cost + SKIN, cost - 0.03)
        elif name == "table":
            # Chairs stand in a table's box, and only its top is surely its own.
            cost = np.where((np.abs(points[:, 2] - box.top) < SKIN) & (gap < 0.02), -0.01, cost + 0.04)
        claims.offer(near, cost, self._codes.get(name, 0))


def _box(thing: Node) -> Box:
    return Box(thing.position, (thing["size_x"], thing["size_y"], thing["size_z"]), thing.props.get("yaw", 0.0))


def _swing(door: Node) -> Box:
    """The space in which the door's leaf can stand."""
    (x, y, z), width, height = door.position, door["width"], door["height"]
    return Box((x, y, z + height / 2), (width + 2 * SLACK, 2 * (width + SLACK), height), door.props.get("yaw", 0.0))
