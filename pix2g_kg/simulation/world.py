"""A generated building and the truth about it. Everything is in the map frame, in metres."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from shapely import Polygon

Point3 = tuple[float, float, float]
SHAFT = -1
"""In place of a storey, for solids that can be seen from more than one."""


class Solid(NamedTuple):
    """An upright box."""

    x: float
    y: float
    half_x: float
    half_y: float
    yaw: float
    bottom: float
    top: float
    storey: int
    label: str
    full_height: bool = False
    """Nothing of its storey can be seen beyond it."""
    owner: int = -1
    """Index of the object that it is a part of."""


SOLID = np.dtype(list(zip(Solid._fields, ["f8"] * 7 + ["i4", "U20", "?", "i4"], strict=True)))


@dataclass(frozen=True)
class TrueRoom:
    type: str
    storey: int
    footprint: Polygon
    floor_z: float
    height: float
    visit: tuple[Point3, ...]
    """A clear path over the floor, from the corridor to a spot with a good view. Empty for corridors and stairs."""


@dataclass(frozen=True)
class TrueOpening:
    type: str
    """'door', 'opening' or 'window'."""
    position: Point3
    """Middle of the threshold or sill."""
    yaw: float
    width: float
    height: float
    rooms: tuple[int, ...]


@dataclass(frozen=True)
class TrueObject:
    type: str
    centre: Point3
    size: Point3
    yaw: float
    """Its back is towards its own +y."""
    room: int
    on_furniture: bool = False


@dataclass(frozen=True)
class World:
    elevations: tuple[float, ...]
    rooms: tuple[TrueRoom, ...]
    doors: tuple[TrueOpening, ...]
    windows: tuple[TrueOpening, ...]
    objects: tuple[TrueObject, ...]
    structure: tuple[Solid, ...]
    corridors: tuple[tuple[Point3, Point3], ...]
    """Ends of each storey's centre line. The first is outside the stairwell."""
    stairs: tuple[tuple[Point3, ...], ...]
    """Walking line from the start of each corridor to the start of the one above."""

    @cached_property
    def solids(self) -> np.ndarray:
        """The structure and the parts of every object, as an array of `SOLID`."""
        parts = [
            part
            for owner, thing in enumerate(self.objects)
            for part in parts_of(thing, self.rooms[thing.room].storey, owner)
        ]
        return np.array([*self.structure, *parts], SOLID)

    def without(self, index: int) -> World:
        """The same building with one object taken away."""
        return replace(self, objects=self.objects[:index] + self.objects[index + 1 :])

    def with_moved(self, index: int, x: float, y: float) -> World:
        """The same building with one object put elsewhere in its room."""
        thing = replace(self.objects[index], centre=(x, y, self.objects[index].centre[2]))
        return replace(self, objects=(*self.objects[:index], thing, *self.objects[index + 1 :]))


# Parts as (x from, x to, y from, y to, z from, z to), in fractions of the object's box.
_LEGS = [(x, x + 0.04, y, y + 0.06, 0.0, 0.94) for x in (0.02, 0.94) for y in (0.04, 0.9)]
_SHAPES: dict[str, list[tuple[float, ...]]] = {
    "chair": [
        (0, 1, 0, 1, 0.45, 0.53),
        (0.03, 0.97, 0.88, 1, 0.53, 1),
        *[(x, x + 0.07, y, y + 0.07, 0, 0.45) for x in (0, 0.93) for y in (0, 0.93)],
    ],
    "table": [(0, 1, 0, 1, 0.94, 1), *_LEGS],
    "bench": [(0, 1, 0, 1, 0.85, 1), (0.05, 0.1, 0, 1, 0, 0.85), (0.9, 0.95, 0, 1, 0, 0.85)],
    "sofa": [(0, 1, 0, 1, 0, 0.5), (0, 1, 0.75, 1, 0.5, 1), (0, 0.1, 0, 1, 0.5, 0.7), (0.9, 1, 0, 1, 0.5, 0.7)],
    "shelf": [
        (0, 0.03, 0, 1, 0, 1),
        (0.97, 1, 0, 1, 0, 1),
        (0, 1, 0.92, 1, 0, 1),
        *[(0, 1, 0, 1, z, z + 0.04) for z in (0, 0.32, 0.64, 0.96)],
    ],
    "monitor": [(0, 1, 0.3, 0.6, 0.22, 1), (0.45, 0.55, 0.5, 0.8, 0, 0.22), (0.3, 0.7, 0, 1, 0, 0.04)],
    "laptop": [(0, 1, 0, 1, 0, 0.1), (0, 1, 0.92, 1, 0.1, 1)],
    "toilet": [(0.05, 0.95, 0, 0.75, 0, 0.55), (0, 1, 0.72, 1, 0, 1)],
    "plant": [(0.22, 0.78, 0.22, 0.78, 0, 0.35), (0, 1, 0.25, 0.75, 0.35, 0.85), (0.25, 0.75, 0, 1, 0.45, 1)],
}


def parts_of(thing: TrueObject, storey: int, owner: int) -> list[Solid]:
    (x, y, z), (length, width, height) = thing.centre, thing.size
    cos, sin = np.cos(thing.yaw), np.sin(thing.yaw)
    parts = []
    for x0, x1, y0, y1, z0, z1 in _SHAPES.get(thing.type, [(0, 1, 0, 1, 0, 1)]):
        along, across = (x0 + x1 - 1) / 2 * length, (y0 + y1 - 1) / 2 * width
        plan = x + cos * along - sin * across, y + sin * along + cos * across
        halves = (x1 - x0) * length / 2, (y1 - y0) * width / 2
        span = z + (z0 - 0.5) * height, z + (z1 - 0.5) * height
        parts.append(Solid(*plan, *halves, thing.yaw, *span, storey, thing.type, owner=owner))
    return parts
