"""Seeded office buildings: on each storey a corridor between two rows of rooms, and a stairwell at one end."""

from __future__ import annotations

import numpy as np
import shapely

from pix2g_kg.schema.transforms import moved, planar_pose
from pix2g_kg.simulation.furniture import carried, furnish
from pix2g_kg.simulation.world import SHAFT, Point3, Solid, TrueObject, TrueOpening, TrueRoom, World

WIDTHS = {
    "office": (3.1, 4.8),
    "meeting room": (4.9, 6.0),
    "kitchen": (3.6, 4.6),
    "bathroom": (2.3, 2.9),
    "storage room": (2.5, 3.2),
}
SLAB, OUTER_WALL, DOOR_HEIGHT, SILL, WINDOW_HEIGHT = 0.25, 0.3, 2.05, 0.95, 1.25
STAIRWELL_WIDTH, LANDING, TREAD, RISERS_A_FLIGHT = 2.7, 1.5, 0.28, 9

Gap = tuple[float, float, float, float]
"""A hole in a wall: from and to along it, then from and to above the floor."""


def make_office(seed: int, storeys: int = 2, rooms_per_storey: int = 12, *, yaw: float | None = None) -> World:
    """`rooms_per_storey` counts the corridor and the stairwell, and is at least 4. `yaw` is random unless given."""
    office = _Office(np.random.default_rng(seed), storeys, max(rooms_per_storey, 4), yaw)
    for storey in range(storeys):
        office.add_storey(storey)
    return office.world()


class _Office:
    """Works in the building's frame: x along the corridor, whose centre line is y = 0."""

    def __init__(self, rng: np.random.Generator, storeys: int, rooms: int, yaw: float | None) -> None:
        self.rng, self.storeys, self.rooms_per_storey = rng, storeys, rooms
        turn = rng.uniform(-np.pi, np.pi)
        self.yaw = turn if yaw is None else yaw
        self.map_from_building = planar_pose(0, 0, self.yaw)
        self.rise, self.wall = rng.uniform(2.95, 3.35), rng.uniform(0.1, 0.2)
        self.front = rng.uniform(0.9, 1.25) + self.wall
        """From the centre line to the rooms."""
        self.depths = {-1: rng.uniform(5.3, 5.9), 1: rng.uniform(4.0, 5.4)}
        self.length = rooms // 2 * rng.uniform(3.9, 4.3)
        self.solids: list[Solid] = []
        self.rooms: list[TrueRoom] = []
        self.doors: list[TrueOpening] = []
        self.windows: list[TrueOpening] = []
        self.objects: list[TrueObject] = []
        self.stairs: list[tuple[Point3, ...]] = []

    def world(self) -> World:
        levels = tuple(storey * self.rise for storey in range(self.storeys))
        lines = tuple((self._at(STAIRWELL_WIDTH / 2, 0, z), self._at(self.length - 0.8, 0, z)) for z in levels)
        rooms, doors, windows = tuple(self.rooms), tuple(self.doors), tuple(self.windows)
        return World(levels, rooms, doors, windows, tuple(self.objects), tuple(self.solids), lines, tuple(self.stairs))

    def add_storey(self, storey: int) -> None:
        self.storey, self.floor_z = storey, storey * self.rise
        half = self.front - self.wall
        self.corridor = self._add_room("corridor", 0, self.length, -half, half)
        others = ["meeting room", "kitchen", "bathroom", "storage room"]
        count = self.rooms_per_storey - 2
        wanted = ["office" if i % 5 in (0, 2, 4) else others[(i * 2 // 5 + storey) % 4] for i in range(count)]
        kinds = self.rng.permutation(wanted).tolist()
        self._add_stairwell()
        self._add_row(-1, STAIRWELL_WIDTH + self.wall, kinds[: count // 2])
        self._add_row(1, 0, kinds[count // 2 :])
        south, north = -self.front - self.depths[-1] - OUTER_WALL, self.front + self.depths[1] + OUTER_WALL
        self._add_wall(-OUTER_WALL, 0, -self.front, north)
        self._add_wall(self.length, self.length + OUTER_WALL, south, north)
        ends = -OUTER_WALL, self.length + OUTER_WALL
        if storey == 0:
            self._add_solid(*ends, south, north, -SLAB, 0, "floor", SHAFT)
        top = self.rise - SLAB, self.rise
        if storey == self.storeys - 1:
            self._add_solid(*ends, south, north, *top, "floor", SHAFT)
        else:
            self._add_solid(*ends, -self.front - LANDING, north, *top, "floor", SHAFT)
            self._add_solid(STAIRWELL_WIDTH + 0.01, ends[1], south, -self.front - LANDING, *top, "floor", SHAFT)

    def _add_row(self, side: int, start: float, kinds: list[str]) -> None:
        widths = np.array([self.rng.uniform(*WIDTHS[kind]) for kind in kinds])
        widths *= (self.length - start - self.wall * (len(kinds) - 1)) / widths.sum()
        for kind, width in zip(kinds, widths.tolist(), strict=True):
            self._add_furnished_room(kind, side, start, width)
            start += width + self.wall

    def _add_furnished_room(self, kind: str, side: int, left: float, width: float) -> None:
        rng, depth, right = self.rng, self.depths[side], left + width
        near, far = side * self.front, side * (self.front + depth)
        wide = kind == "kitchen" and width > 3.4 and rng.random() < 0.5
        clear = rng.uniform(1.5, 1.8) if wide else rng.uniform(0.82, 1.0)
        inset = clear / 2 + rng.uniform(0.25, 0.6)
        hinge_side = rng.choice([-1, 1])
        x = left + inset if hinge_side < 0 else right - inset
        reach = depth * rng.uniform(0.5, 0.62)
        visit = self._at(x, 0, self.floor_z), self._at(x, near + side * reach, self.floor_z)
        room = self._add_room(kind, left, right, near, far, visit)
        self._add_door("opening" if wide else "door", room, side, left, right + self.wall, x, clear, self.storey)
        if not wide and rng.random() < 0.5:
            hinge = x + hinge_side * clear / 2
            self._add_solid(hinge, hinge + hinge_side * 0.04, near, near + side * clear, 0.01, DOOR_HEIGHT, "door")
        gaps: list[Gap] = []
        if kind not in ("bathroom", "storage room"):
            pane, middle = rng.uniform(1.0, max(1.0, min(2.2, width - 1.2))), left + width * rng.uniform(0.42, 0.58)
            gaps = [(middle - pane / 2, middle + pane / 2, SILL, SILL + WINDOW_HEIGHT)]
            sill = self._at(middle, far + side * OUTER_WALL / 2, self.floor_z + SILL)
            self.windows.append(TrueOpening("window", sill, self.yaw, pane, WINDOW_HEIGHT, (room,)))
        self._add_wall(left, right + self.wall, far, far + side * OUTER_WALL, gaps)
        self._add_wall(right, right + self.wall, near, far)

        turn = 0 if side > 0 else np.pi
        corner = planar_pose(left if side > 0 else right, near, turn, self.floor_z)
        u = x - left if side > 0 else right - x
        lane = shapely.box(u - clear / 2 - 0.1, 0, u + clear / 2 + 0.1, 1.1)
        lane |= shapely.box(u - 0.5, 0, u + 0.5, reach + 0.5)
        for thing in furnish(kind, width, depth, lane, rng):
            self.objects.append(carried(thing, self.map_from_building @ corner, self.yaw + turn, room))

    def _add_stairwell(self) -> None:
        near, far, width = -self.front, -self.front - self.depths[-1], STAIRWELL_WIDTH
        room = self._add_room("stairwell", 0, width, near, far)
        self._add_door("door", room, -1, 0, width + self.wall, width / 2, 1.1, SHAFT)
        self._add_wall(-OUTER_WALL, 0, near, far - OUTER_WALL, storey=SHAFT)
        self._add_wall(width, width + self.wall, near, far, storey=SHAFT)
        self._add_wall(0, width + self.wall, far, far - OUTER_WALL, storey=SHAFT)
        if self.storey == self.storeys - 1:
            return
        riser, foot = self.rise / 2 / RISERS_A_FLIGHT, near - LANDING
        head = foot - TREAD * (RISERS_A_FLIGHT - 1)
        for step in range(1, RISERS_A_FLIGHT):
            up, on = step * riser, self.rise / 2 + step * riser
            y = foot - step * TREAD
            self._add_solid(0, width / 2 - 0.05, y, y + TREAD, up - 2 * riser, up, "floor", SHAFT)
            y = head + step * TREAD
            self._add_solid(width / 2 + 0.05, width, y - TREAD, y, on - 2 * riser, on, "floor", SHAFT)
        self._add_solid(0, width, head, far, self.rise / 2 - SLAB, self.rise / 2, "floor", SHAFT)
        middle, rising, returning = width / 2, width / 4, width * 3 / 4
        lower: list[Point3] = [(middle, 0, 0), (middle, near - 0.6, 0), (rising, foot + TREAD, 0)]
        lower += [(rising, head, 0.5), (rising, head - 0.7, 0.5)]
        upper = [(returning, head - 0.7, 0.5), (returning, head - TREAD, 0.5), (returning, foot, 1)]
        upper += [(middle, near - 0.6, 1), (middle, 0, 1)]
        self.stairs.append(tuple(self._at(x, y, self.floor_z + up * self.rise) for x, y, up in lower + upper))

    def _add_room(self, kind: str, x0: float, x1: float, y0: float, y1: float, visit: tuple[Point3, ...] = ()) -> int:
        footprint = shapely.Polygon([self._at(x, y, 0)[:2] for x, y in ((x0, y0), (x1, y0), (x1, y1), (x0, y1))])
        self.rooms.append(TrueRoom(kind, self.storey, footprint, self.floor_z, self.rise - SLAB, visit))
        return len(self.rooms) - 1

    def _add_door(
        self, kind: str, room: int, side: int, left: float, right: float, x: float, clear: float, storey: int
    ) -> None:
        """Builds the room's wall on the corridor too."""
        face = side * self.front
        gap = x - clear / 2, x + clear / 2, 0, DOOR_HEIGHT
        self._add_wall(left, right, face, face - side * self.wall, [gap], storey)
        threshold = self._at(x, face - side * self.wall / 2, self.floor_z)
        self.doors.append(TrueOpening(kind, threshold, self.yaw, clear, DOOR_HEIGHT, (self.corridor, room)))

    def _add_wall(
        self, x0: float, x1: float, y0: float, y1: float, gaps: list[Gap] | None = None, storey: int | None = None
    ) -> None:
        for start, end, bottom, top in gaps or []:
            self._add_solid(x0, start, y0, y1, 0, self.rise, "wall", storey)
            self._add_solid(start, end, y0, y1, top, self.rise, "wall", storey)
            if bottom:
                self._add_solid(start, end, y0, y1, 0, bottom, "wall", storey)
            x0 = end
        self._add_solid(x0, x1, y0, y1, 0, self.rise, "wall", storey)

    def _add_solid(
        self, x0: float, x1: float, y0: float, y1: float, z0: float, z1: float, label: str, storey: int | None = None
    ) -> None:
        x, y, _ = self._at((x0 + x1) / 2, (y0 + y1) / 2, 0)
        box = x, y, abs(x1 - x0) / 2, abs(y1 - y0) / 2, self.yaw, self.floor_z + z0, self.floor_z + z1
        self.solids.append(Solid(*box, self.storey if storey is None else storey, label, z1 - z0 == self.rise))

    def _at(self, x: float, y: float, z: float) -> Point3:
        x, y, z = moved(self.map_from_building, np.array([x, y, z])).tolist()
        return x, y, z
