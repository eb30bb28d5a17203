"""Where the robot is at each moment: along the corridors, into each room for a look round, and up the stairs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pix2g_kg.schema.transforms import planar_pose
from pix2g_kg.simulation.world import Point3, World

SPEED = 1.0
"""Metres a second."""
TURN_RATE = 1.2
"""Radians a second."""


class Route:
    def __init__(self, world: World, rooms: Sequence[int] | None = None, share: tuple[int, int] = (0, 1)) -> None:
        """Visits `rooms`, or all. With `share=(i, n)` it takes the i-th of n stretches, which overlap by a room."""
        wanted = [world.rooms[index] for index in (range(len(world.rooms)) if rooms is None else rooms)]
        wanted = [room for room in wanted if room.visit]
        wanted.sort(key=lambda room: (room.storey, np.hypot(*room.visit[0][:2])))
        part, parts = share
        wanted = wanted[max(0, len(wanted) * part // parts - 1) : len(wanted) * (part + 1) // parts]
        storey = wanted[0].storey
        start = world.corridors[storey][0] if part == 0 else wanted[0].visit[0]
        self._keys = [(0.0, *start, 0.0)]
        for room in wanted:
            for flight in world.stairs[storey : room.storey]:
                self._walk(flight)
            storey = room.storey
            self._walk(room.visit)
            self._turn(2 * np.pi)
            self._walk(room.visit[::-1])
        self._table = np.array(self._keys).T
        self.duration = self._keys[-1][0]

    def map_from_body(self, elapsed: float) -> np.ndarray:
        """The body's origin is on the floor, and it stays level on stairs. From the end it retraces its steps."""
        if elapsed > self.duration:
            elapsed = abs((elapsed + self.duration) % (2 * self.duration) - self.duration)
        x, y, z, yaw = (float(np.interp(elapsed, self._table[0], values)) for values in self._table[1:])
        return planar_pose(x, y, yaw, z)

    def _walk(self, path: Sequence[Point3]) -> None:
        for goal in path:
            _, *here, yaw = self._keys[-1]
            step = np.subtract(goal, here)
            if (distance := float(np.linalg.norm(step))) > 0.01:
                self._turn((np.arctan2(step[1], step[0]) - yaw + np.pi) % (2 * np.pi) - np.pi)
                self._keys.append((self._keys[-1][0] + distance / SPEED, *goal, self._keys[-1][4]))

    def _turn(self, angle: float) -> None:
        time, x, y, z, yaw = self._keys[-1]
        self._keys.append((time + abs(angle) / TURN_RATE + 1e-3, x, y, z, yaw + angle))
