"""Where a robot stands once it is at a place: in a room, on a point, before a door, or facing an object."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
import shapely

from pix2g_kg.queries.places import Place
from pix2g_kg.queries.routes import doors
from pix2g_kg.queries.routes.space import Space, Spots
from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.shapes import footprint

NUDGE = 1.0
"""Metres by which a point may be moved to get it onto free floor."""
STAND_OFF = 0.4
"""Metres of air between the robot and an object or a door that it faces."""
FURTHEST_VIEW = 2.5
"""Metres from an object beyond which the robot has not reached it."""
_AROUND_THE_SPOT = (0.3, 2.0, 8.0)
"""Metres from a room's own spot within which free floor is looked for, nearest first."""
_AROUND_A_FREE_POINT = 0.3
"""Metres by which a point that is on free floor may be moved, if it is hemmed in there."""


def spots_at(place: Place, space: Space, radius: float, *, by_a_door: bool) -> Iterator[Spots]:
    """The best choice first, and then wider ones for when no walk leads to it.

    `by_a_door` says that the walk's other end is a door or stair, which may lead only into a corner of the room.
    """
    if place.kind == "room" and not by_a_door:
        cells, distances = space.largest_part(space.near(place.position, _AROUND_THE_SPOT[-1]))
        yield Spots(cells, distances + space.cramp(cells))
    elif place.kind == "room":
        for reach in _AROUND_THE_SPOT:
            cells, distances = space.near(place.position, reach)
            yield Spots(cells, distances + space.cramp(cells))
    elif place.kind == "point":
        is_free = space.allows(np.array([place.position[:2]]))[0]
        yield space.near(place.position, _AROUND_A_FREE_POINT if is_free else NUDGE + radius)
    else:
        assert place.node
        yield (_facing if place.kind == "object" else _before)(space, place.node, place.room, radius)


def _before(space: Space, opening: Node, room: Node, radius: float) -> Spots:
    """Spots about `STAND_OFF` from a door or window, and square to it."""
    cells, _ = space.near(opening.position, FURTHEST_VIEW + radius, every=2)
    ideal = doors.gap(opening, footprint(room)) + radius + STAND_OFF
    return Spots(cells, doors.from_the_front(opening, opening.position, space.xy(cells), ideal) + space.cramp(cells))


def _facing(space: Space, thing: Node, room: Node, radius: float) -> Spots:
    """Spots about `STAND_OFF` from the object's box, with no wall in between."""
    half_size = np.array([thing["size_x"], thing["size_y"]]) / 2
    reach = FURTHEST_VIEW + math.hypot(*half_size)
    cells, from_centre = space.near(thing.position, reach, every=2)
    xy = space.xy(cells)
    cos, sin = math.cos(yaw := thing.props.get("yaw", 0.0)), math.sin(yaw)
    along_the_box = (xy - thing.position[:2]) @ np.array([[cos, -sin], [sin, cos]])
    gaps = np.hypot(*np.maximum(np.abs(along_the_box) - half_size, 0).T) - radius
    good = (gaps > 0) & (gaps < FURTHEST_VIEW)
    x, y, _ = thing.position
    floor = shapely.intersection(footprint(room), shapely.box(x - reach, y - reach, x + reach, y + reach))
    if floor.area < 0.98 * floor.convex_hull.area:
        inside = shapely.get_coordinates(shapely.shortest_line(floor, shapely.Point(x, y)))[0]
        sights = shapely.linestrings(np.stack([xy[good], np.broadcast_to(inside, xy[good].shape)], 1))
        shapely.prepare(walls := floor.buffer(0.02, 1))
        good[good] = shapely.covers(walls, sights)
    return Spots(cells[good], (np.abs(gaps - STAND_OFF) + 0.2 * from_centre + space.cramp(cells))[good])
