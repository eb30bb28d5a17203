"""Which floor a robot is on, from its sweeps and its own height, and the stairs that it takes between floors."""

from __future__ import annotations

import math

import numpy as np
from msgspec import Struct, field

from pix2g_kg.schema.transforms import moved
from pix2g_kg.structure.plan import StairShape
from pix2g_kg.structure.storeys.shapes import LANDING, LOWEST_STOREY, SAME_LEVEL, lift, stair_along

MEZZANINE = 8.0
"""Metres of level travel that prove a new floor less than a storey from a known one."""
DRIFT_STEP = 0.15
"""Metres by which the floor may seem to move between sweeps. A stair's step is more."""
HEADROOM = 2.4
"""Metres. A sensor that still sees its floor from less than this above it has not left the storey."""
SHAFT = 1.5
"""Metres in plan within which a robot that changes floors has taken a lift."""
_NEAR = 8.0
"""Metres. Beyond this, a degree of tilt smears the floor over more than a step."""
_BIN = 0.04
_REMEMBERED = 150
"""Sweeps remembered: several flights of stairs."""


def surfaces_below(offsets: np.ndarray) -> list[float]:
    """Heights, relative to the sensor, of the level surfaces under it. Lowest first."""
    x, y, z = offsets.T
    z = z.compress((x * x + y * y < _NEAR**2) & (z > -5) & (z < 0.5))
    counts = np.convolve(np.bincount(((z + 5) / _BIN).astype(int), minlength=140), np.ones(3), "same")
    wrapped = np.concatenate([counts[-3:], counts, counts[:3]])
    beside = np.maximum(wrapped[:-6], wrapped[6:])
    peaks = np.flatnonzero((counts > max(40, 0.02 * len(z))) & (counts > 2.5 * beside))
    heights = []
    for run in np.split(peaks, np.flatnonzero(np.diff(peaks) > 1) + 1) if len(peaks) else ():
        middle = (int(run[counts[run].argmax()]) + 0.5) * _BIN - 5
        near = np.sort(z.compress(np.abs(z - middle) < 2 * _BIN))
        heights.append(float(near[len(near) // 2]))
    return [height for height in heights if height < -DRIFT_STEP]


class FloorTracker(Struct):
    """One sensor's place among the floors."""

    level: int | None = None
    floor_z: float = 0.0
    """Of the floor last stood on, following drift."""
    mount: float | None = None
    """The sensor's usual height above the floor, once a floor has been found."""
    lowest_surface: float | None = None
    lowest_point: float | None = None
    trajectory: list[tuple[float, float, float]] = field(default_factory=list, name="trail")

    def step(self, position: np.ndarray, offsets: np.ndarray, elevations: list[float], patience: int) -> float | None:
        """Takes a sweep. Returns the z of a floor that the robot has just reached, for the caller to `arrive` at.

        The first floor is chosen after `patience` sweeps, as the first surface in view may be a table.
        """
        z = self._extend_trajectory(position)
        surfaces = [z + height for height in surfaces_below(offsets)]
        if self.mount is None:
            self.lowest_surface = _least(self.lowest_surface, *surfaces)
            self.lowest_point = _least(self.lowest_point, z + float(np.percentile(offsets[:, 2], 1)))
            return self.first_floor(elevations) if len(self.trajectory) >= patience else None
        if self.level is not None:
            seen = _nearest(surfaces, self.floor_z, DRIFT_STEP)
            if seen is not None and z - seen < max(HEADROOM, self.mount + DRIFT_STEP):
                self.floor_z += (seen - self.floor_z) / 2
            elif abs(z - self.mount - self.floor_z) > SAME_LEVEL:
                self.level = None
            return None
        seen = _nearest(surfaces, z - self.mount, DRIFT_STEP)
        return self._reached(z - self.mount if seen is None else seen, elevations)

    def step_blind(self, position: np.ndarray, elevations: list[float]) -> float | None:
        """The same for a sensor that cannot see the floor, once it has arrived at its first."""
        assert self.mount is not None
        floor_z = self._extend_trajectory(position) - self.mount
        if self.level is not None and abs(floor_z - self.floor_z) >= LOWEST_STOREY:
            self.level = None
        return self._reached(floor_z, elevations) if self.level is None else None

    def _reached(self, floor_z: float, elevations: list[float]) -> float | None:
        gap = min(abs(floor_z - elevation) for elevation in elevations)
        needed = 1.0 if gap < SAME_LEVEL else LANDING if gap > LOWEST_STOREY else MEZZANINE
        return floor_z if self._level_travel() >= needed else None

    def _extend_trajectory(self, position: np.ndarray) -> float:
        """A wait, as for a lift's doors, does not push the way there out of the trajectory."""
        x, y, z = position.tolist()
        if self.mount is None or not self.trajectory or math.dist(self.trajectory[-1], (x, y, z)) > _BIN:
            self.trajectory = [*self.trajectory[-_REMEMBERED:], (x, y, z)]
        return z

    def first_floor(self, elevations: list[float]) -> float:
        z = self.trajectory[-1][2]
        if self.lowest_surface is not None:
            return self.lowest_surface
        below = [elevation for elevation in elevations if 0 < z - elevation < HEADROOM]
        return max(below) if below else min(z, z if self.lowest_point is None else self.lowest_point)

    def arrive(self, level: int, floor_z: float) -> StairShape | None:
        """Returns the stair just taken, if the robot came from another floor."""
        stair = None
        if self.mount is None:
            self.mount = self.trajectory[-1][2] - floor_z
        elif abs(floor_z - self.floor_z) > SAME_LEVEL:
            stair = _stair(np.array(self.trajectory) - (0, 0, self.mount), self.floor_z, floor_z)
        self.level, self.floor_z = level, floor_z
        return stair

    def shift(self, new_from_old: np.ndarray) -> None:
        """Follows a loop closure, so that the jump in height is not taken for a stair."""
        if self.trajectory:
            trajectory = moved(new_from_old, np.array(self.trajectory))
            self.floor_z += float(trajectory[-1, 2]) - self.trajectory[-1][2]
            self.trajectory = [(x, y, z) for x, y, z in trajectory.tolist()]

    def _level_travel(self) -> float:
        trajectory = np.array(self.trajectory[::-1])
        level = trajectory[np.logical_and.accumulate(np.abs(trajectory[:, 2] - trajectory[0, 2]) < DRIFT_STEP * 2 / 3)]
        return float(np.linalg.norm(np.diff(level[:, :2], axis=0), axis=1).sum())


def _stair(trajectory: np.ndarray, from_z: float, to_z: float) -> StairShape | None:
    before = np.flatnonzero(np.abs(trajectory[:, 2] - from_z) < DRIFT_STEP / 2)
    if not len(before):
        return None
    climb = trajectory[before[-1] :]
    path = climb[: np.argmax(np.abs(climb[:, 2] - climb[-1, 2]) < DRIFT_STEP / 2) + 1]
    if len(path) < 2:
        return None
    path[0, 2], path[-1, 2] = from_z, to_z
    if np.ptp(path[:, :2], axis=0).max() < min(SHAFT, abs(to_z - from_z) / 4):
        return lift(path[0], path[-1])
    return stair_along(path)


def _nearest(values: list[float], target: float, within: float) -> float | None:
    return min((v for v in values if abs(v - target) < within), key=lambda v: abs(v - target), default=None)


def _least(*values: float | None) -> float | None:
    return min((value for value in values if value is not None), default=None)
