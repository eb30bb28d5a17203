"""Invented floor layouts: spaces as polygons that meet on the walls' centre lines, in metres."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import shapely

OUTDOORS, CORRIDOR = 0, 1
Box = tuple[float, float, float, float]


@dataclass
class Layout:
    """Polygons are painted in order. Those with one number are one space wherever they touch."""

    polygons: list[tuple[int, np.ndarray]] = field(default_factory=list)
    halls: set[int] = field(default_factory=lambda: {CORRIDOR})
    """Spaces that the others open onto."""
    outline: np.ndarray | None = None

    def add(self, polygon: np.ndarray, number: int | None = None, *, hall: bool = False) -> int:
        number = len(self.polygons) + 2 if number is None else number
        self.polygons.append((number, polygon))
        if hall:
            self.halls.add(number)
        return number


def corners(box: Box, turned: bool = False) -> np.ndarray:
    left, bottom, right, top = box
    points = np.array([[left, bottom], [right, bottom], [right, top], [left, top]])
    return points[:, ::-1] if turned else points


def ellipse(centre: np.ndarray, radii: np.ndarray | float, sides: int, phase: float = 0.0) -> np.ndarray:
    angles = phase + np.arange(sides) * 2 * np.pi / sides
    return centre + radii * np.column_stack([np.cos(angles), np.sin(angles)])


class Architect:
    """Cuts a block into corridors, rows of rooms, cubicles, halls and courtyards."""

    def __init__(self, rng: np.random.Generator, booths: bool) -> None:
        self.rng, self.layout = rng, Layout()
        self.booths = booths
        """Whether cubicles are rooms, as on a drawn plan. Otherwise they are left to the furnisher."""
        self.depth = rng.uniform(3.4, 7.5)
        self.corridor = rng.uniform(1.3, 3.0)
        self.open_plan = rng.choice([0.03, 0.12, 0.35])
        self.module = rng.uniform(2.3, 5) if rng.random() < 0.55 else None
        """A structural grid lines up the walls on both sides of a corridor."""
        self.fire_doors = rng.choice([0.0, 0.1, 0.5])

    def block(self, box: Box, turned: bool = False, level: int = 0) -> None:
        rng = self.rng
        left, bottom, right, top = box
        length, depth = right - left, top - bottom
        if depth > length * (1.0 if length < 2 * self.depth else rng.uniform(0.7, 1.4)):
            left, bottom, right, top, length, depth, turned = bottom, left, top, right, depth, length, not turned
            box = left, bottom, right, top
        width = self.corridor * rng.uniform(0.75, 1.25)
        if level and rng.random() < 0.06:
            return
        if level and rng.random() < self.open_plan * (1 if length < 22 else 0.4):
            self.open_space(box, turned, cubicles=rng.random() < 0.4)
        elif depth < max(1.6 * self.depth, width + 5):
            self.row(box, turned)
        elif depth > 2 * (self.depth + width) + 3 and rng.random() < 0.3:
            self.ring(box, turned, width, level)
        else:
            low = bottom + rng.uniform(min(0.8 * self.depth, (depth - width) / 2), depth - width - 2.4)
            if depth < 3 * self.depth:
                low = bottom + (depth - width) * rng.uniform(0.42, 0.58)
            self.passage((left, low, right, low + width), turned)
            self.block((left, bottom, right, low), turned, level + 1)
            self.block((left, low + width, right, top), turned, level + 1)

    def passage(self, box: Box, turned: bool) -> None:
        left, bottom, right, top = box
        self.layout.add(corners(box, turned), None if self.rng.random() < self.fire_doors else CORRIDOR, hall=True)
        if right - left > 10 and self.rng.random() < self.fire_doors + 0.15:
            cut = self.rng.uniform(left + 4, right - 4)
            self.layout.add(corners((cut, bottom, right, top), turned), hall=True)

    def ring(self, box: Box, turned: bool, width: float, level: int) -> None:
        left, bottom, right, top = box
        inner = np.add(box, np.array([1, 1, -1, -1]) * self.depth)
        self.layout.add(corners(box, turned), CORRIDOR)
        self.row((left, bottom, right, inner[1]), turned)
        self.row((left, inner[3], right, top), turned)
        self.row((inner[1], left, inner[3], inner[0]), not turned)
        self.row((inner[1], inner[2], inner[3], right), not turned)
        core = tuple(inner + np.array([1, 1, -1, -1]) * width)
        self.layout.add(corners(core, turned), OUTDOORS)
        self.block(core, turned, level + 1)

    def open_space(self, box: Box, turned: bool, *, cubicles: bool) -> None:
        """A hall, often with islands of cubicles."""
        rng = self.rng
        left, bottom, right, top = box
        self.layout.add(corners(box, turned), CORRIDOR if cubicles and rng.random() < 0.5 else None, hall=cubicles)
        if not (cubicles and self.booths):
            return
        size, aisle, count = rng.uniform(1.9, 3.2), rng.uniform(1.0, 2.2), rng.integers(2, 6)
        for y in np.arange(bottom + aisle, top - 2 * size - 1, 2 * size + aisle):
            for index, x in enumerate(np.arange(left + aisle, right - size - 1, size)):
                for low in (y, y + size) if index % (count + 1) < count else ():
                    self.layout.add(corners((x, low, x + size, low + size), turned))

    def row(self, box: Box, turned: bool) -> None:
        rng = self.rng
        left, bottom, right, top = box
        pitch, regular, depth = rng.uniform(2.3, 5.5), rng.random() < 0.5, top - bottom
        pitch, regular = self.module or pitch, regular or self.module is not None
        cuts = [left]
        while True:
            step = pitch * (rng.choice([1, 1, 1, 1, 1, 1, 2, 2, 3]) if regular else np.exp(rng.normal(0.05, 0.4)))
            if cuts[-1] + max(step, 1.4) > right - 1.8:
                break
            cuts.append(cuts[-1] + max(step, 1.4))
        previous = None
        for start, end in pairwise([*cuts, right]):
            luck = rng.random()
            number = CORRIDOR if luck < 0.04 else OUTDOORS if luck < 0.07 else None
            number = self.layout.add(corners((start, bottom, end, top), turned), number)
            if depth > 3.6 and rng.random() < 0.17:
                # A closet, an alcove of the corridor, or a leg of the room next door.
                bite = rng.uniform(1.2, depth / 2)
                low = bottom if rng.random() < 0.5 else top - bite
                stop = end if end - start < 3 or rng.random() < 0.4 else rng.uniform(start + 1.4, end - 1.3)
                owner = (None, None, previous, CORRIDOR, OUTDOORS)[rng.integers(5)]
                self.layout.add(corners((start, low, stop, low + bite), turned), owner)
            previous = number


def pavilions(architect: Architect) -> Layout:
    """A hall of any shape, with wings that lead away from it to further halls."""
    rng, layout = architect.rng, architect.layout
    radius, half = rng.uniform(3, 7), min(architect.corridor, 2.8) / 2
    wings = int(rng.integers(2, 5))
    hub = [ellipse(np.zeros(2), radius, rng.choice([4, 4, 6, 8, 24]), rng.choice([0, np.pi / 4]))]
    for quarter in rng.permutation(4)[:wings]:
        turn = rotation(quarter * np.pi / 2 + rng.choice([0, 0, rng.uniform(-0.4, 0.4)]))
        start, first = radius * rng.uniform(1, 1.1), len(layout.polygons)
        end, side = start + rng.uniform(3, 14), rng.uniform(4.5, 11)
        for low in (half, -half - architect.depth):
            if end - start > 5 and rng.random() < 0.7:
                architect.row((start + rng.choice([0, 1.5]), low, end, low + architect.depth), False)
        layout.add(corners((start, -half, end, half)), hall=True)
        low = -half - rng.choice([0, rng.random()]) * max(side - 2 * half, 0)
        layout.add(corners((end, low, end + rng.uniform(4.5, 10), low + side)))
        layout.polygons[first:] = [(number, polygon @ turn) for number, polygon in layout.polygons[first:]]
        hub.append(np.array([[start, -half], [start, half]]) @ turn)
    layout.add(shapely.get_coordinates(shapely.multipoints(np.vstack(hub)).convex_hull), hall=True)
    return layout


def great_hall(architect: Architect) -> Layout:
    """A garage, warehouse or open-plan floor, often far wider than a crop, with a few rooms beside it and in it."""
    rng, layout, depth = architect.rng, architect.layout, architect.depth
    length, width = rng.uniform(12, 50), rng.uniform(9, 36)
    layout.add(corners((0, 0, length, width)), hall=True)
    for corner in rng.random((rng.integers(3), 2)) * (length, width):
        core = (*corner, *(corner + rng.uniform(3, 9, 2)))
        layout.add(corners(core), OUTDOORS if rng.random() < 0.6 else None)
    if rng.random() < 0.7:
        architect.row((0, -depth, rng.uniform(6, length), 0), False)
    if rng.random() < 0.5:
        layout.add(corners((-rng.uniform(0, 8), width, length, width + architect.corridor)), CORRIDOR)
        architect.row((0, width + architect.corridor, length, width + architect.corridor + depth), False)
    return layout


def invent(rng: np.random.Generator, *, booths: bool) -> Layout:
    architect = Architect(rng, booths)
    if rng.random() < (0.1 if booths else 0.24):
        return great_hall(architect)
    layout, luck = architect.layout, rng.random()
    size = np.array([rng.uniform(18, 45), rng.uniform(12, 36)])
    if 0.8 < luck < 0.97:
        return pavilions(architect)
    if 0.72 < luck < 0.8:
        architect.open_space((0, 0, *size.clip(0, 24)), False, cubicles=True)
        architect.row((0, -architect.depth, min(size[0], 24), 0), False)
        return layout
    if luck < 0.3:
        size[1] = 2 * architect.depth + architect.corridor
    if luck > 0.97:
        layout.add(corners((0, 0, *size)), CORRIDOR)
        architect.row((0, 0, rng.uniform(6, size[0]), architect.depth), False)
    else:
        architect.block((0, 0, *size))
    if rng.random() < 0.08:
        centre, angle = size * rng.uniform(0.3, 0.7, 2), rng.uniform(0.4, 1.2) * rng.choice([-1, 1])
        strip = corners((-14, 0, 14, architect.corridor))
        layout.add(centre + strip @ rotation(angle), CORRIDOR)
    for _ in range(rng.choice([0, 1, 3], p=[0.82, 0.12, 0.06])):
        shape = ellipse(size * rng.random(2), rng.uniform(2, 6), rng.choice([4, 5, 6, 8, 32, 32]), rng.uniform(0, 6))
        layout.add(shape, hall=rng.random() < 0.5)
    if rng.random() < 0.15:
        layout.outline = ellipse(size / 2, size * rng.uniform(0.5, 0.65), rng.choice([5, 6, 8, 48]), rng.uniform(0, 6))
    return layout


def rotation(angle: float) -> np.ndarray:
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
