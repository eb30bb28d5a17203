"""Fills a building with what hides its walls or looks like them. Lengths are metres."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from pix2g_kg.structure.topdown import CELL
from training.building import CLOUD, LASER, Building
from training.layouts import rotation
from training.partition import Stretch
from training.solids import FULL, span, stamp

CORNERS = np.array([[-0.5, -0.5], [-0.5, 0.5], [0.5, -0.5], [0.5, 0.5]])


class Furnisher:
    def __init__(self, building: Building, density: float) -> None:
        self.building, self.rng, self.density = building, building.rng, density
        self.leg = self.rng.uniform(0.05, 0.2 if building.drawn else 0.09)
        self.pilasters = self.rng.choice([0, 0.2, 0.7])
        self.mess = self.rng.choice([0, 0.5, 1.5])
        self.room = 0

    def furnish(self) -> None:
        building, rng = self.building, self.rng
        walls = defaultdict(list)
        for stretch in building.stretches:
            walls[stretch.room].append(stretch)
        for self.room in range(building.count):
            spots = (np.argwhere(building.inside[::4, ::4] == self.room)[:, ::-1] * 4 + 0.5) * CELL
            if not len(spots):
                continue
            area = len(spots) * (4 * CELL) ** 2
            if self.room == 0:
                for spot in rng.choice(spots, rng.poisson(area * rng.choice([0, 0.02, 0.08]))):
                    self.outdoors(spot)
                continue
            clear = building.from_line[::4, ::4][building.inside[::4, ::4] == self.room]
            width = 2 * clear.max()
            corridor = self.room in building.halls and np.quantile(clear, 0.9) < 1.7
            density = self.density * rng.uniform(0.4, 1.4) * (0.2 if corridor else 1)
            if corridor:
                width = 2 * np.quantile(clear, 0.93)
            for stretch in walls[self.room]:
                self.build_in(stretch, width, corridor)
                self.line_wall(stretch, density, width)
            along = max(walls[self.room], key=lambda s: s.length).along if walls[self.room] else self.any_way()
            if area > 45 and not corridor and rng.random() < (0.8 if area > 120 else 0.3):
                self.pillars(spots[clear > 1], along)
            if area > 30 and not corridor and self.density and rng.random() < (0.35 if building.drawn else 0.65):
                density *= rng.uniform(0, 0.6)
                self.rows(spots[clear > rng.choice([0.2, 1.0])], along)
            elif area > 120:
                density *= rng.choice([0, 0.2, 1])
            if building.kind == CLOUD and area > 80 and walls[self.room] and not corridor and rng.random() < 0.15:
                self.tiers(max(walls[self.room], key=lambda stretch: stretch.length), width)
            for spot in rng.choice(spots, rng.poisson(area * 0.22 * density)):
                self.stand(spot, along if rng.random() < 0.75 else self.any_way(), width)
            if walls[self.room] and width > 2 and not building.drawn and rng.random() < 0.1:
                self.stair(walls[self.room][rng.integers(len(walls[self.room]))])
            if building.kind == CLOUD and walls[self.room] and 2.2 < width < 5 and not corridor and rng.random() < 0.1:
                self.stalls(max(walls[self.room], key=lambda stretch: stretch.length))
            if building.kind == LASER:
                self.litter(rng.choice(spots, rng.poisson(min(area, 80) * density * self.mess)))
            self.hang(spots, along, area)

    def any_way(self) -> np.ndarray:
        return rotation(self.rng.uniform(0, 7))[0]

    def box(
        self,
        at: np.ndarray,
        along: np.ndarray,
        length: float,
        depth: float,
        low: float,
        high: float,
        oval: bool = False,
    ) -> None:
        building, bits = self.building, np.uint64(span(float(low), float(high)))
        zones = building.inside if low > 1.9 else building.zones
        stamp(building.things, bits, zones, self.room, at, along, float(length), float(depth), oval)

    def outdoors(self, at: np.ndarray) -> None:
        """A bush or a tree, a parked car, or a fence or the wall of another building."""
        rng, luck, way = self.rng, self.rng.random(), self.any_way()
        if luck < 0.6:
            self.box(at, way, *rng.uniform(0.2, 2.5, 2), -1, rng.uniform(0.5, 4), oval=True)
        elif luck < 0.8:
            self.box(at, way, 4.3, 1.8, 0.2, 0.9)
            self.box(at, way, 2.3, 1.6, 0.9, 1.5)
        else:
            self.box(at, way, rng.uniform(3, 14), 0.2, -1, rng.choice([1.0, 1.9, 5.5]))

    def masonry(self, at: np.ndarray, along: np.ndarray, length: float, depth: float, oval: bool = False) -> None:
        building = self.building
        stamp(building.solid, FULL, building.zones, self.room, at, along, length, depth, oval)
        stamp(building.wall, True, building.zones, self.room, at, along, length, depth, oval)

    def table(self, at: np.ndarray, along: np.ndarray, length: float, depth: float, chairs: float) -> None:
        axes = np.array([along, [-along[1], along[0]]])
        self.box(at, along, length, depth, 0.7, 0.8)
        for leg in at + CORNERS * (length - 0.1, depth - 0.1) @ axes:
            self.box(leg, along, self.leg, self.leg, 0, 0.7, oval=self.leg > 0.12)
        pitch = self.rng.uniform(0.6, 1.0)
        for offset in np.arange(0.4 - length / 2, length / 2 - 0.2, pitch):
            for side in (-1, 1):
                if self.rng.random() < chairs:
                    self.chair(at + np.array([offset, side * (depth / 2 + 0.25)]) @ axes, side * axes)

    def chair(self, at: np.ndarray, axes: np.ndarray) -> None:
        self.box(at, axes[0], 0.45, 0.45, 0.4, 0.5)
        self.box(at + 0.22 * axes[1], axes[0], 0.45, 0.06, 0.5, 0.95)
        leg = max(self.leg * 0.55, 0.05)
        for foot in at + CORNERS * 0.38 @ axes:
            self.box(foot, axes[0], leg, leg, 0, 0.4)

    def build_in(self, wall: Stretch, width: float, corridor: bool) -> None:
        """Pilasters, shafts, and dividers that do not make a room of their own, as between garages or toilets."""
        rng, inset = self.rng, self.building.inset[self.room]
        if rng.random() < self.pilasters * 0.5:
            size = rng.uniform(0.15, 0.6 if corridor else min(1.6, max(width / 2.5, 0.3)))
            depth = (
                rng.uniform(0.08, max(0.1, min(0.3, width / 8)))
                if corridor
                else rng.uniform(0.1, max(min(0.9, width / 4), 0.15))
            )
            pitch, facing = rng.uniform(2.5, 7), rng.random() < 0.7
            for offset in np.arange(
                rng.choice([0 if corridor else size / 2, rng.uniform(0, pitch)]), wall.length, pitch
            ):
                self.masonry(wall.at(offset, inset), wall.along, size, 2 * depth)
                if corridor and facing:
                    self.masonry(wall.at(offset, width - inset), wall.along, size, 2 * depth)
        if not corridor and width > 2 and wall.length > 2.5 and rng.random() < (0.07 if width < 3.5 else 0.02):
            depth, pitch = (
                min(rng.uniform(0.25, 0.65) * width, 5),
                rng.choice([1.0, 1.3, 2.7, 99] if width > 3.5 else [0.9, 1.1, 1.3]),
            )
            thickness = rng.uniform(0.07, 0.22)
            for offset in np.arange(rng.uniform(1, max(wall.length / 2, 1.1)), wall.length - 0.8, pitch):
                self.masonry(wall.at(offset, depth / 2), wall.along, thickness, depth)

    def stalls(self, wall: Stretch) -> None:
        """Toilet cubicles, which stop short of floor and ceiling."""
        rng = self.rng
        depth, pitch, low, high = rng.uniform((1.3, 0.9, 0, 1.7), (1.7, 1.5, 0.35, 2.1))
        for offset in np.arange(pitch, min(wall.length - 0.5, 6), pitch):
            self.box(wall.at(offset, depth / 2), wall.along, 0.06, depth, low, high)
            front = pitch - rng.choice([0, 0.65, 0.65])
            self.box(wall.at(offset - front / 2, depth), wall.along, front, 0.06, low, high)
            self.box(wall.at(offset - pitch / 2, 0.45), wall.along, 0.4, 0.65, 0, 0.45, oval=True)

    def litter(self, spots: np.ndarray) -> None:
        """Bags, cables, chair bases and passers-by, as a laser near the floor sees them."""
        for spot, length, depth in zip(spots, *self.rng.uniform(0.05, 0.35, (2, len(spots))), strict=True):
            self.box(spot, self.any_way(), length, depth / 2, 0, 0.9)

    def line_wall(self, wall: Stretch, density: float, width: float) -> None:
        rng, offset = self.rng, 0.0
        while offset < wall.length - 0.4:
            length, luck = min(rng.uniform(0.4, 2.4), wall.length - offset), rng.random()
            depth = min(rng.uniform(0.3, 0.7) if luck < 0.85 else rng.uniform(0.8, 2.0), width * 0.35)
            at = wall.at(offset + length / 2, self.building.inset[self.room] + depth / 2 + rng.choice([0, 0, 0.1]))
            offset += length + rng.choice([0, rng.uniform(0, 0.8)])
            if rng.random() > density * (0.3 if self.building.drawn else 0.6):
                continue
            if not self.building.drawn and width > 3 and rng.random() < 0.12:
                # A desk or shelf that stands out from the wall.
                reach = rng.uniform(0.9, min(width * 0.45, 2.6))
                height = rng.choice([0.8, 1.2, 1.6, 2.0])
                self.box(at + wall.inward * (reach - depth) / 2, wall.inward, reach, rng.uniform(0.1, 0.8), 0, height)
                if rng.random() < 0.3:
                    self.box(at + wall.inward * (reach - depth / 2), wall.along, rng.uniform(1, 2.2), 0.5, 0, 0.8)
            elif luck < 0.25 or (self.building.drawn and luck < 0.7):
                self.table(at, wall.along, length, depth + 0.2, 0.5)
            elif luck < 0.55:
                self.box(at, wall.along, length, depth, 0, rng.uniform(1.5, 2.3))
            elif luck < 0.85:
                self.box(at, wall.along, length, depth, 0, rng.uniform(0.5, 1.3))
                if rng.random() < 0.25:
                    self.box(at - wall.inward * depth / 4, wall.along, length, depth / 2, 1.4, 2.2)
            else:
                self.box(at, wall.along, length, depth, 0, rng.uniform(0.4, 0.9))

    def stand(self, at: np.ndarray, along: np.ndarray, width: float) -> None:
        rng, luck = self.rng, self.rng.random()
        along = along if rng.random() < 0.5 else np.array([-along[1], along[0]])
        if luck < (0.5 if self.building.drawn else 0.25):
            self.table(at, along, rng.uniform(0.9, 2.2), rng.uniform(0.6, 1.1), rng.choice([0, 0.5, 1]))
        elif luck < 0.55 and width > 4 and rng.random() < 0.2:
            self.table(at, along, rng.uniform(2.5, min(width, 7)), rng.uniform(1, 2.2), 1)
        elif luck < 0.55:
            self.chair(at, rotation(rng.uniform(0, 7)))
        elif luck < 0.7:
            size = rng.uniform(0.15, 0.7)
            self.box(at, along, size, size, 0, rng.uniform(0.4, 1.9), oval=True)
        elif luck < 0.9 and not (self.building.drawn and rng.random() < 0.7):
            length = min(rng.uniform(0.5, 2.0), width / 2)
            self.box(at, along, length, rng.uniform(0.3, 0.9), 0, rng.choice([0.5, 0.8, 1.1, 1.8, 2.1]))
        elif luck > 0.93 and width > 3 and self.building.kind == LASER:
            self.box(at, along, rng.uniform(1.2, width / 2), rng.uniform(0.06, 0.5), 0, 1)
        elif luck > 0.96 and not self.building.drawn:
            self.box(at, along, min(rng.uniform(0.8, 2.5), width / 2.5), 0.06, 0, rng.uniform(0.8, 1.8))
        elif not self.building.drawn:
            for bit in at + rng.normal(0, 0.25, (rng.integers(2, 9), 2)):
                self.box(bit, self.any_way(), *rng.uniform(0.05, 0.3, 2), 0, rng.uniform(0.3, 1.2))

    def lattice(self, spots: np.ndarray, axes: np.ndarray, size: np.ndarray, pitch: np.ndarray) -> list[np.ndarray]:
        """The middles of boxes of one size, in rows and columns over these spots."""
        if len(spots) < 2:
            return []
        local = spots @ axes.T
        firsts, lasts = local.min(0) + size / 2, local.max(0) - size / 2 + 0.01
        us, vs = (np.arange(*steps) for steps in zip(firsts, lasts, pitch, strict=True))
        return [np.array([u, v]) @ axes for u in us for v in vs]

    def pillars(self, spots: np.ndarray, along: np.ndarray) -> None:
        rng, axes = self.rng, np.array([along, [-along[1], along[0]]])
        size, oval = np.full(2, rng.uniform(0.2, 0.9)) * (rng.choice([1, 1, 1.6]), 1), rng.random() < 0.3
        for at in self.lattice(spots, axes, size + rng.uniform(0, 4, 2), rng.uniform(3.5, 8.5, 2)):
            self.masonry(at, along, *size, oval=oval)

    def rows(self, spots: np.ndarray, along: np.ndarray) -> None:
        """Racks, pallets, benches, rows of desks or islands of cubicles."""
        rng, luck = self.rng, self.rng.random()
        along = along if rng.random() < 0.5 else np.array([-along[1], along[0]])
        axes = np.array([along, [-along[1], along[0]]])
        cubicles = luck < 0.35 and not self.building.drawn
        length = rng.uniform(1.0, 2.0) if rng.random() < 0.25 and not cubicles else rng.uniform(2.5, 8)
        size = np.array([length, rng.uniform(2.2, 4.4) if cubicles else rng.uniform(0.4, 1.8)])
        height = rng.choice([0.8, 1.2, 1.6, 1.9] if cubicles or len(spots) < 2500 else [0.8, 1.2, 2.1, 3.0])
        bay, screen = rng.uniform(1.4, 2.6), rng.choice([0.06, 0.06, 0.3, 0.65])
        for at in self.lattice(spots, axes, size, size + rng.uniform(0.8, 2.2, 2)):
            if rng.random() < 0.1:
                continue
            if cubicles:
                self.cubicles(at, axes, size, bay, screen, height)
            elif luck < 0.7:
                self.box(at, along, *size, 0, height)
                if height < 1 and not self.building.drawn:
                    self.table(at, along, *size, 0.6)
            else:
                self.table(at, along, *size, 0.8)

    def cubicles(
        self, at: np.ndarray, axes: np.ndarray, size: np.ndarray, bay: float, screen: float, height: float
    ) -> None:
        """Desks on both sides of a spine, with a screen between each two."""
        along, across = axes
        self.box(at, along, size[0], screen, 0, height)
        self.table(at, along, size[0], 1.4, 0.4)
        for offset in np.linspace(-size[0] / 2, size[0] / 2, max(round(size[0] / bay), 1) + 1):
            self.box(at + offset * along, across, size[1], screen, 0, height if screen < 0.5 else 0.8)
            for side in (-1, 1) if size[1] > 3.6 else ():
                self.box(at + offset * along + side * size[1] / 2 * across, along, bay * 0.4, 0.06, 0, height)

    def tiers(self, wall: Stretch, width: float) -> None:
        """A stage, or seating that rises towards a wall."""
        rng = self.rng
        depth, steps = rng.uniform(0.25, 0.6) * width, rng.choice([1, 6, 10])
        rise = rng.uniform(0.5, 1.2) if steps == 1 else rng.uniform(0.12, 0.3)
        for step in range(steps):
            reach = depth * (1 - step / steps)
            self.box(wall.at(wall.length / 2, reach / 2), wall.along, wall.length, reach, 0, rise * (step + 1))

    def stair(self, wall: Stretch) -> None:
        rng, building = self.rng, self.building
        width, down, open_below = rng.uniform(0.8, 1.3), rng.random() < 0.4, rng.random() < 0.5
        middle, hole = building.inset[self.room] + width / 2, np.zeros_like(building.solid)
        steps = min(int((wall.length - 0.8) / 0.27), 16)
        for step in range(steps):
            at, top = wall.at(0.8 + 0.27 * step, middle), 0.18 * (step + 1) * (-1 if down else 1)
            bits = np.uint64(span(-1.0, 0.0) if down else span(2.0, 9.0))
            stamp(hole, bits, building.zones, self.room, at, wall.along, 0.3, width)
            if top > -0.8:
                self.box(at, wall.along, 0.3, width, top - 0.2 if open_below or down else 0, top)
            rail = max(top, 0)
            self.box(at + wall.inward * width / 2, wall.along, 0.3, 0.05, rail + 0.8 * open_below, rail + 0.95)
        building.solid &= ~(hole * ~building.wall)

    def hang(self, spots: np.ndarray, along: np.ndarray, area: float) -> None:
        """Lamps, ducts and beams."""
        rng, ceiling = self.rng, self.building.ceiling[self.room]
        for spot in rng.choice(spots, rng.poisson(area * rng.choice([0, 0, 0.1]))):
            self.box(spot, along, *rng.uniform(0.2, 1.2, 2), max(ceiling - rng.uniform(0.1, 0.7), 2), ceiling)
        for spot in rng.choice(spots, rng.poisson(rng.choice([0, 0, 0, 1.5]))):
            way = along if rng.random() < 0.5 else np.array([-along[1], along[0]])
            self.box(spot, way, 20, rng.uniform(0.15, 0.6), max(ceiling - rng.uniform(0.15, 0.5), 2.25), ceiling)
