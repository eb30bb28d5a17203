"""Which rooms an opening, a wall or the end of a stair belongs to, in a mapped site and in a design model alike."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import shapely
from shapely import Geometry, LineString

from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.mapping.shapes import ShapeIndex
from pix2g_kg.schema.graph import Node

THROUGH_WALL = 0.9
"""Metres from the middle of a door within which its rooms begin."""
STAIR_REACH = 1.5
"""Metres from the end of a stair to the room that it serves."""
FINISH = 0.1
"""Metres between a wall and a room that it bounds: linings, and outlines drawn loosely."""
_PROBES = 5


def rooms_through(
    index: ShapeIndex,
    level: int,
    centre: Sequence[float],
    yaw: float,
    near: float = THROUGH_WALL / _PROBES,
    far: float = THROUGH_WALL,
) -> Iterator[tuple[str, tuple[float, float]]]:
    """The first room in each direction through an opening, between `near` and `far` metres, and a point in it."""
    rooms = index.near("Room", level, shapely.Point(centre[:2]), far)
    steps = np.outer((1, -1), np.linspace(near, far, _PROBES))
    xs, ys, uids = centre[0] - math.sin(yaw) * steps, centre[1] + math.cos(yaw) * steps, list(rooms)
    inside = shapely.contains_xy(np.array(list(rooms.values()), object), xs[..., None], ys[..., None])
    for side in (0, 1):
        for step, room in np.argwhere(inside[side])[:1].tolist():
            yield uids[room], (float(xs[side, step]), float(ys[side, step]))


def rooms_beside(index: ShapeIndex, level: int, axis: LineString, thickness: float) -> list[list[str]]:
    """The rooms along the left face of a wall, and those along its right."""
    reach = thickness / 2 + FINISH
    near = index.near("Room", level, axis, reach)
    least = FINISH * min(axis.length / 3, 0.2)
    strips = [axis.buffer(side * reach, single_sided=True) for side in (1, -1)]
    return [[uid for uid, room in near.items() if room.intersection(strip).area > least] for strip in strips]


def nearest_room(index: ShapeIndex, level: int, point: Geometry, reach: float) -> str | None:
    rooms = index.near("Room", level, point, reach)
    return min(rooms, key=lambda uid: rooms[uid].distance(point), default=None)


def host_wall(axes: Mapping[str, Geometry], opening: Geometry, fits: Callable[[str, float], bool]) -> str | None:
    """The nearest of the walls that `fits`, given its uid and how far the opening's points lie from its axis."""
    points = shapely.points(shapely.get_coordinates(opening))
    distances = {uid: shapely.distance(points, axis).max() for uid, axis in axes.items()}
    return min((uid for uid in axes if fits(uid, distances[uid])), key=distances.__getitem__, default=None)


def link_opening(draft: GraphDraft, opening: Node, rooms: Sequence[str]) -> None:
    draft.link(opening.uid, "WINDOW_OF" if opening.label == "Window" else "CONNECTS", rooms)
