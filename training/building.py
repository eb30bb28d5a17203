"""Raises walls, floors and ceilings on numbered spaces, and cuts doors and windows into them. Lengths are metres."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from pix2g_kg.structure.topdown import CELL
from training.partition import Stretch, borders, distance_to, find_stretches
from training.solids import FULL, span, stamp

UP = np.array([span(0.1 * level, 9.0) for level in range(56)], np.uint64)
"""A ceiling at each tenth of a metre."""


DRAWING, LASER, CLOUD = KINDS = range(3)
"""What the building will be seen as. A drawing has no glass, no door leaves and no way out."""


class Building:
    def __init__(self, spaces: np.ndarray, halls: set[int], rng: np.random.Generator, kind: int) -> None:
        self.spaces, self.halls, self.rng, self.kind = spaces, halls, rng, kind
        self.drawn = drawn = kind == DRAWING
        self.count = spaces.max() + 1
        self.room_of = np.arange(self.count)
        """Spaces joined by a gap that is no doorway are one room."""
        self.stretches = find_stretches(spaces)
        half = rng.choice([0.03, 0.07, 0.11, 0.16, 0.24], p=[0.25, 0.34, 0.25, 0.12, 0.04])
        self.inset = (half * np.exp(rng.normal(0, rng.choice([0.05, 0.4]), self.count)).clip(0.6, 1.9)).clip(0.03)
        # Pipes make the walls of small rooms thick.
        small = np.bincount(spaces.ravel()) * CELL**2 < 9
        self.inset[rng.random(self.count) < 0.03 + 0.15 * small * (kind == CLOUD)] = rng.uniform(0.15, 0.35)
        self.inset[0] = rng.uniform(0.08, 0.4)
        self.from_line = distance_to(borders(spaces)) + CELL / 2
        self.shell = self.from_line < self.inset[spaces]
        self.shell |= (self.from_line < CELL) & (spaces == 0)
        if drawn and half < 0.05 and rng.random() < 0.4:
            # The thinnest walls are one cell.
            self.shell &= (spaces == 0) | (spaces != np.roll(spaces, 1, 0)) | (spaces != np.roll(spaces, 1, 1))
        self.wall = self.shell.copy()
        self.inside = np.where(self.shell, -1, spaces).astype(np.int32)
        self.zones = self.inside.copy()
        """Where furniture may stand: `inside`, less the way through each door."""
        self.ceiling = np.full(self.count, rng.uniform(2.3, 3.2) if rng.random() < 0.8 else rng.uniform(3.2, 5.5))
        if rng.random() < 0.4:
            self.ceiling = (self.ceiling + rng.normal(0, 0.3, self.count)).clip(2.25, 5.5)
        self.solid = self.raise_shell()
        self.things = np.zeros_like(self.solid)
        """Furniture and door leaves."""
        self.shut_at_times = np.zeros_like(self.solid)
        """Leaves that fill their doorways in some scans only."""
        self.doorway, self.closed, self.glass = (np.zeros(spaces.shape, bool) for _ in range(3))
        self.doors: list[tuple[Stretch, float]] = []
        self.anywhere = np.zeros(spaces.shape, np.int32)
        self.leaves = 0 if drawn else rng.choice([0, 0.5, 0.95])
        self.shut = 0 if drawn else rng.choice([0, 0, 0.1, 0.35])
        self.swinging = rng.choice([0, 0, 0.4]) if kind == CLOUD else 0
        self.door_width = rng.uniform(0.7, rng.choice([1.1, 1.8]) if drawn else 1.1)
        self.paired = rng.random() < 0.35
        """Doors stand hard by the cross walls, next to and opposite each other."""
        self.open_fronts = drawn and rng.random() < 0.4
        """Narrow rooms are booths, with most of their front missing."""
        if not drawn:
            self.cut_windows()
        self.cut_doors()

    def raise_shell(self) -> np.ndarray:
        rng = self.rng
        floors = np.full(self.count, span(-1.0, 0.0), np.uint64)
        for room in np.flatnonzero(rng.random(self.count) < 0.03):
            floors[room] = span(-1.0, rng.uniform(-0.7, 0.1))
        floors[0] = span(-1.0, rng.choice([0.0, rng.uniform(-0.6, 0)])) if rng.random() < 0.55 else 0
        levels = (self.ceiling * 10).astype(int)[self.spaces]
        if rng.random() < 0.12 and self.stretches:
            across = max(self.stretches, key=lambda stretch: stretch.length).inward
            rows, cols = np.indices(self.spaces.shape)
            offset = (cols * across[0] + rows * across[1]) * CELL
            indoors = offset[self.spaces > 0]
            rise = np.minimum(offset - indoors.min(), indoors.max() - offset) * rng.uniform(0.4, 1.1)
            levels = ((rng.uniform(0.3, 1.5) + rise) * 10).astype(int).clip(3, rng.integers(24, 56))
        roofed = (self.spaces > 0) | (self.from_line < rng.choice([0, 0, 0.9]))
        return np.where(self.shell, FULL, floors[self.spaces] | UP[levels] * roofed)

    def gap(self, stretch: Stretch, middle: float, width: float) -> tuple[tuple[slice, slice], np.ndarray]:
        """A window on the grid, and its cells that lie in this part of the wall."""
        centre = stretch.at(middle)
        corner = np.maximum((centre - width / 2 - 0.6) // CELL, 0).astype(int)
        size = int((width + 1.2) / CELL) + 2
        near = np.s_[corner[1] : corner[1] + size, corner[0] : corner[0] + size]
        spaces = self.spaces[near]
        cells = np.zeros(spaces.shape, bool)
        depth = 2 * max(self.inset[stretch.room], self.inset[stretch.other]) + 0.2
        stamp(cells, True, self.anywhere, 0, centre - corner * CELL, stretch.along, width, depth)
        across = self.shell[near] | (self.from_line[near] < 1.6 * CELL)
        return near, cells & across & ((spaces == stretch.room) | (spaces == stretch.other))

    def cut_windows(self) -> None:
        rng = self.rng
        sill, head = rng.choice([0.0, rng.uniform(0.5, 1.1)], p=[0.35, 0.65]), rng.uniform(1.9, 2.6)
        width, pier = rng.uniform(0.7, 2.4), rng.choice([0.1, rng.uniform(0.3, 2.5)], p=[0.3, 0.7])
        outer, inner = rng.choice([0, 0.5, 0.9]), rng.choice([0, 0.25, 0.7], p=[0.8, 0.12, 0.08])
        for stretch in self.stretches:
            partition = stretch.other in self.halls
            if rng.random() > (inner if partition else outer * (stretch.other == 0)):
                continue
            pane, post = (min(width, 1.4), 0.1) if partition else (width, pier)
            if not partition and 2 < stretch.length < 7 and rng.random() < (0.4 if sill == 0 else 0.1):
                pane = stretch.length - 0.7
            for middle in np.arange(0.35 + pane / 2, stretch.length - pane / 2 - 0.3, pane + post):
                near, cells = self.gap(stretch, middle, pane)
                cells &= self.shell[near]
                self.solid[near][cells] &= ~np.uint64(span(sill, head))
                self.glass[near] |= cells

    def cut_doors(self) -> None:
        rng = self.rng
        options: dict[int, dict[int, list[Stretch]]] = defaultdict(lambda: defaultdict(list))
        for stretch in self.stretches:
            if stretch.length > 0.65 + 2 * self.inset[stretch.room]:
                options[stretch.room][stretch.other].append(stretch)
        joined: set[frozenset[int]] = set()
        extra, wide = rng.choice([0.03, 0.2, 0.7], p=[0.5, 0.38, 0.12]), rng.choice([0.02, 0.06, 0.25])
        for room, neighbours in sorted(options.items(), key=lambda option: option[0] in self.halls):
            indoors = [other for other in neighbours if other]
            halls = [other for other in indoors if other in self.halls]
            chosen = [other for other in indoors if rng.random() < (0.5 if other in halls else extra / 2)]
            if indoors:
                chosen += halls if room in self.halls else [rng.choice(halls or indoors)]
            if 0 in neighbours and not self.drawn and rng.random() < (0.5 if room in self.halls else 0.07):
                chosen.append(0)
            for other in chosen:
                if frozenset((room, other)) not in joined:
                    joined.add(frozenset((room, other)))
                    stretches = neighbours[other]
                    for index in rng.permutation(len(stretches))[: 1 + (rng.random() < 0.2)]:
                        self.cut_doors_along(stretches[index], wide)

    def cut_doors_along(self, stretch: Stretch, wide: float) -> None:
        rng = self.rng
        margin = max(self.inset[stretch.room], self.inset[stretch.other] * (stretch.other > 0)) + 0.02
        room = stretch.length - 2 * margin
        width = self.door_width * rng.uniform(0.88, 1.15)
        if self.is_mouth(stretch) and rng.random() < 0.85:
            cut = self.cut_through if self.kind == CLOUD else self.cut_door
            return cut(stretch, stretch.length / 2, room + 0.04)
        if self.kind == CLOUD and stretch.other and room > 1.2 and rng.random() < 0.07 + wide / 2:
            width = min(room, rng.uniform(1.0, 4.5))
            share = rng.choice([0, 1, rng.random()]) if width > 3.9 else rng.choice([0, 1])
            return self.cut_through(stretch, margin + width / 2 + share * (room - width), width + 0.04)
        if self.kind == CLOUD and stretch.other and room > 3.8 and rng.random() < 0.12:
            # A wide opening parts two rooms even without a lintel, if a good piece of wall stands on both sides.
            width = rng.uniform(1.6, min(3.3, room - 1.8))
            middle = margin + width / 2 + rng.uniform(0.9, room - width - 0.9)
            return self.cut_door(stretch, middle, width, lintel=rng.random() < 0.25)
        if {stretch.room, stretch.other} <= self.halls:
            width = min(room - rng.uniform(0.7, 1.3), rng.choice([width, rng.uniform(1.3, 2.6)]))
            width = max(width, min(0.75, room - 0.3))
        elif rng.random() < wide:
            width = max(width, min(rng.uniform(1.2, 3.4), room * 0.7))
        width = min(width, room - 0.15, max(0.6 * room, 0.85) if width < 1.9 and stretch.room not in self.halls else 9)
        booth = self.open_fronts and stretch.other in self.halls and stretch.room not in self.halls and 1.6 < room < 3.6
        if booth:
            width = room * rng.uniform(0.55, 0.8)
        if width < 0.55:
            return None
        slack = room - width
        share = rng.choice([rng.random(), min(rng.uniform(0, 0.3) / slack, 1), 0.5], p=[0.45, 0.4, 0.15])
        if stretch.length < 3.3 and width > 1.2:
            share = rng.uniform(0.3, 0.7)
        share = share if rng.random() < 0.5 else 1 - share
        if (self.paired or booth) and self.doors and stretch.room not in self.halls:
            doors = np.array([other.at(middle) for other, middle in self.doors])
            first, last = (np.linalg.norm(doors - stretch.at(end), axis=1).min() for end in (0, stretch.length))
            share = abs(float(last < first) - min(rng.choice([0, 0.1]) / slack, 1))
        twice = slack * abs(1 - 2 * share) > width + 0.6 and rng.random() < 0.2
        for part in (share, 1 - share) if twice else (share,):
            self.cut_door(stretch, margin + width / 2 + slack * part, width)
        return None

    def cut_through(self, stretch: Stretch, middle: float, width: float) -> None:
        """A wall that just ends, with no jamb opposite and no lintel. In 3-D that shows, and it parts no rooms."""
        near, cells = self.gap(stretch, middle, width)
        cells &= self.shell[near]
        self.solid[near][cells] = span(-1.0, 0.0) | span(self.ceiling[stretch.room], 9.0)
        self.wall[near] &= ~cells
        self.glass[near] &= ~cells
        self.inside[near][cells] = self.spaces[near][cells]
        self.room_of[self.room_of == self.room_of[stretch.other]] = self.room_of[stretch.room]

    def is_mouth(self, stretch: Stretch) -> bool:
        """Whether a corridor ends here in a much wider space, which parts the two even with no wall left."""
        if stretch.length > 3.4 or not stretch.other:
            return False
        limit = np.array(self.spaces.shape[::-1]) - 1

        def holds(room: int, *points: np.ndarray) -> bool:
            cols, rows = np.clip(np.array(points) / CELL, 0, limit).astype(int).T
            return bool((self.spaces[rows, cols] == room).all())

        middle, side = stretch.length / 2, stretch.length / 2 + 0.4
        for corridor, hall, way in ((stretch.room, stretch.other, 1), (stretch.other, stretch.room, -1)):
            narrow = not any(holds(corridor, stretch.at(middle + hand * side, way)) for hand in (-1, 1))
            if corridor in self.halls and narrow and holds(corridor, stretch.at(middle, 2.5 * way)):
                for shift in (-side, 0, side):
                    probes = (stretch.at(middle + shift + u, -way * v) for u in (-1.8, 0, 1.8) for v in (1.5, 3.8))
                    if holds(hall, *probes):
                        return True
        return False

    def cut_door(self, stretch: Stretch, middle: float, width: float, lintel: bool = True) -> None:
        rng = self.rng
        near, cells = self.gap(stretch, middle, width)
        head = rng.uniform(1.98, 2.2) if rng.random() < (0.9 if width < 1.3 else 0.7) else rng.uniform(2.2, 2.8)
        ceiling = int(self.ceiling[stretch.room] * 10) / 10
        head = min(head, ceiling - 0.15) if lintel else ceiling
        self.solid[near][cells & self.shell[near]] = ~np.uint64(span(0.0, head))
        self.wall[near] &= ~cells
        self.glass[near] &= ~cells
        self.doorway[near] |= cells
        way = np.zeros_like(cells)
        centre = stretch.at(middle) - np.array([near[1].start, near[0].start]) * CELL
        stamp(way, True, self.anywhere, 0, centre, stretch.along, width + 0.1, rng.choice([1.0, 1.9, 1.9]))
        self.zones[near][way] = -1
        leaf = np.uint64(span(0.0, head))
        centre = stretch.at(middle, rng.uniform(-1, 1) * self.inset[stretch.room])
        if width < 1.9 and rng.random() < self.swinging:
            stamp(self.shut_at_times, leaf, self.anywhere, 0, centre, stretch.along, width + 0.1, 0.07)
        elif width < 1.9 and rng.random() < (self.shut if stretch.other else 0.5):
            stamp(self.things, leaf, self.anywhere, 0, centre, stretch.along, width + 0.1, 0.07)
            self.closed[near] |= cells
            return
        self.doors.append((stretch, middle))
        if width < 1.9 and rng.random() < self.leaves:
            for side in (-1, 1) if width > 1.3 else (rng.choice([-1, 1]),):
                size, angle = width / (1 + (width > 1.3)), rng.choice([rng.uniform(0.8, 2.9), rng.normal(1.6, 0.15)])
                swing = -side * np.cos(angle) * stretch.along + np.sin(angle) * stretch.inward
                hinge = stretch.at(middle + side * width / 2, self.inset[stretch.room])
                stamp(self.things, leaf, self.inside, stretch.room, hinge + swing * size / 2, swing, size, 0.06)
