"""Furnishes a rectangular room, in a frame with the room's corner at the origin and its floor at z = 0."""

from __future__ import annotations

import numpy as np
import shapely
from shapely import affinity

from pix2g_kg.schema.transforms import moved, planar_pose
from pix2g_kg.simulation.world import TrueObject

Group = list[TrueObject]
"""Things that belong together, about an origin of their own, with any wall towards +y."""

TRIES = 60


def furnish(
    kind: str, width: float, depth: float, keep_clear: shapely.Geometry, rng: np.random.Generator
) -> list[TrueObject]:
    """Groups that find no place are left out."""
    taken = keep_clear
    placed: list[TrueObject] = []
    for group, free_standing in _groups(kind, width, depth, rng):
        outline = shapely.union_all([_outline(thing) for thing in group]).envelope
        for _ in range(TRIES):
            x, y, yaw = _position(outline, width, depth, free_standing, rng)
            spot = affinity.translate(affinity.rotate(outline, yaw, (0, 0), use_radians=True), x, y)
            if shapely.box(0, 0, width, depth).contains(spot) and not spot.intersects(taken):
                taken = taken | spot.buffer(0.25, join_style="mitre")
                placed += [carried(thing, planar_pose(x, y, yaw), yaw) for thing in group]
                break
    return placed


def carried(thing: TrueObject, outer_from_own: np.ndarray, yaw: float, room: int = -1) -> TrueObject:
    x, y, z = moved(outer_from_own, np.array(thing.centre)).tolist()
    return TrueObject(thing.type, (x, y, z), thing.size, thing.yaw + yaw, room, thing.on_furniture)


def _outline(thing: TrueObject) -> shapely.Polygon:
    (x, y, _), (length, width, _) = thing.centre, thing.size
    box = shapely.box(x - length / 2, y - width / 2, x + length / 2, y + width / 2)
    return affinity.rotate(box, thing.yaw, use_radians=True)


def _position(
    outline: shapely.Geometry, width: float, depth: float, free_standing: bool, rng: np.random.Generator
) -> tuple[float, float, float]:
    side = int(rng.integers(4))
    back = outline.bounds[3] + (rng.uniform(0.3, 0.9) if free_standing else rng.uniform(0.02, 0.08))
    x, y = rng.uniform(0, width), rng.uniform(0, depth)
    x, y = [(x, depth - back), (back, y), (x, back), (width - back, y)][side]
    return x, y, side * np.pi / 2


def _groups(kind: str, width: float, depth: float, rng: np.random.Generator) -> list[tuple[Group, bool]]:
    def one(
        name: str, *size: float, x: float = 0, y: float = 0, z: float = 0, yaw: float = 0, on: bool = False
    ) -> Group:
        length, breadth, height = (np.array(size) * rng.uniform(0.88, 1.12, 3)).tolist()
        return [TrueObject(name, (x, y, z + height / 2), (length, breadth, height), yaw, -1, on)]

    def maybe(chance: float, group: Group) -> Group:
        return group if rng.random() < chance else []

    def chair(x: float, y: float, yaw: float) -> Group:
        return one("chair", 0.47, 0.49, 0.92, x=x, y=y, yaw=yaw + rng.normal(0, 0.15))

    def table(length: float, breadth: float) -> tuple[Group, float]:
        top = rng.uniform(0.72, 0.77)
        return [TrueObject("table", (0, 0, top / 2), (length, breadth, top), 0, -1)], top

    def desk(with_chair: bool) -> Group:
        length, breadth = rng.uniform(1.3, 1.8), rng.uniform(0.68, 0.85)
        group, top = table(length, breadth)
        hand = rng.choice([-1, 1])
        if rng.random() < 0.75:
            group += one("monitor", 0.55, 0.18, 0.45, x=hand * 0.3, y=0.18, z=top, yaw=rng.normal(0, 0.15), on=True)
        else:
            group += one("laptop", 0.34, 0.24, 0.23, x=hand * 0.35, z=top, yaw=rng.normal(0, 0.3), on=True)
        group += maybe(0.3, one("cup", 0.09, 0.09, 0.12, x=-hand * (length / 2 - 0.15), y=-0.15, z=top, on=True))
        if with_chair:
            group += chair(rng.uniform(-0.2, 0.2), -breadth / 2 - rng.uniform(0.1, 0.45), np.pi)
        return group

    def seated_table(seats_a_side: int, breadth: float) -> Group:
        pitch = rng.uniform(0.68, 0.8)
        group, top = table(pitch * seats_a_side + 0.25, breadth)
        for seat in range(seats_a_side):
            for side, yaw in ((1, 0), (-1, np.pi)):
                x = pitch * (seat - (seats_a_side - 1) / 2)
                group += chair(x, side * (breadth / 2 + rng.uniform(0.05, 0.25)), yaw)
        return group + maybe(0.4, one("bottle", 0.08, 0.08, 0.27, x=rng.uniform(-0.3, 0.3), z=top, on=True))

    def counter() -> Group:
        group = one("counter", 1.7, 0.6, 0.88)
        top = group[0].size[2]
        group += one("microwave", 0.5, 0.36, 0.3, x=-0.4, z=top, on=True)
        return group + maybe(0.6, one("bottle", 0.08, 0.08, 0.27, x=0.45, y=-0.1, z=top, on=True))

    plant, waste = one("plant", 0.5, 0.5, 1.1), one("bin", 0.3, 0.3, 0.5)
    loose: list[Group] = []
    if kind == "office":
        with_chairs = rng.random() < 0.7
        walled = [desk(with_chairs) for _ in range(1 + (width * depth > 19))]
        walled += [maybe(0.5, one("cabinet", 0.9, 0.45, 1.2)), maybe(0.3, one("shelf", 0.9, 0.35, 1.8))]
        walled += [maybe(0.3, plant), maybe(0.4, waste)]
    elif kind == "meeting room":
        loose = [seated_table(int(rng.integers(2, 4)) + (depth > 5.2), rng.uniform(0.9, 1.15))]
        walled = [maybe(0.7, one("tv", 1.2, 0.08, 0.7, z=1.05)), maybe(0.4, plant)]
    elif kind == "kitchen":
        walled = [counter(), one("refrigerator", 0.62, 0.65, 1.75), maybe(0.6, one("oven", 0.6, 0.6, 0.88))]
        walled += [maybe(0.7, waste)]
        loose = [maybe(0.7, seated_table(1, 0.8))]
    elif kind == "bathroom":
        walled = [one("toilet", 0.4, 0.66, 0.76) for _ in range(rng.integers(1, 3))]
        walled += [one("sink", 0.55, 0.44, 0.2, z=0.68), maybe(0.5, waste)]
    else:
        walled = [one("shelf", 1.1, 0.42, 1.85) for _ in range(rng.integers(2, 4))]
        walled += [one("box", 0.55, 0.42, 0.45, yaw=rng.normal(0, 0.2)) for _ in range(rng.integers(1, 3))]
        walled += [maybe(0.3, chair(0, 0, 0))]
    groups = [(group, True) for group in loose if group] + [(group, False) for group in walled if group]
    return groups if kind == "meeting room" else sorted(groups, key=lambda entry: entry[1])
