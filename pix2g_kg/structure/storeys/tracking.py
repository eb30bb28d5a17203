"""Which floor a robot is on, from its sweeps and its own height, and the stairs that it takes between floors."""

from __future__ import annotations

import math

import numpy as np
import shapely
from msgspec import Struct

from pix2g_kg.schema.transforms import moved
from pix2g_kg.structure.plan import StairShape

SAME_LEVEL = 0.9
"""Metres. Floors closer than this are one storey, with drift or a few steps between them."""
STOREY_RISE = 2.0
"""Metres. Nearer than this to a known floor, a short level stretch is a landing."""
LANDING, MEZZANINE = 3.0, 8.0
"""Metres of level travel that prove a new floor, a full storey away or less than that."""
DRIFT_STEP = 0.15
"""Metres by which the floor may seem to move between sweeps. A stair's step is more."""
HEADROOM = 2.4
"""Metres. A sensor that still sees its floor from less than this above it has not left the storey."""
SHAFT = 1.5
"""Metres in plan within which a robot that changes floors has taken a lift."""
STAIR_WIDTH = 1.0
"""Metres, assumed: a robot's path does not show it."""
_NEAR = 8.0
"""Metres. Beyond this, a degree of tilt smears the floor over more than a step."""
_BIN = 0.04
_TRAIL = 150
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
    trail: list[tuple[float, float, float]] = []

    def step(self, position: np.ndarray, offsets: np.ndarray, elevations: list[float], patience: int) -> float | None:
        """Takes a sweep. Returns the z of a floor that the robot has just reached, for the caller to `arrive` at.

        The first floor is chosen after `patience` sweeps, as the first surface in view may be a table.
        """
        z = self._extend_trail(position)
        surfaces = [z + height for height in surfaces_below(offsets)]
        if self.mount is None:
            self.lowest_surface = _least(self.lowest_surface, *surfaces)
            self.lowest_point = _least(self.lowest_point, z + float(np.percentile(offsets[:, 2], 1)))
            return self.first_floor(elevations) if len(self.trail) >= patience else None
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
        floor_z = self._extend_trail(position) - self.mount
        if self.level is not None and abs(floor_z - self.floor_z) >= STOREY_RISE:
            self.level = None
        return self._reached(floor_z, elevations) if self.level is None else None

    def _reached(self, floor_z: float, elevations: list[float]) -> float | None:
        gap = min(abs(floor_z - elevation) for elevation in elevations)
        needed = 1.0 if gap < SAME_LEVEL else LANDING if gap > STOREY_RISE else MEZZANINE
        return floor_z if self._level_travel() >= needed else None

    def _extend_trail(self, position: np.ndarray) -> float:
        """A wait, as for a lift's doors, does not push the way there out of the trail."""
        x, y, z = position.tolist()
        if self.mount is None or not self.trail or math.dist(self.trail[-1], (x, y, z)) > _BIN:
            self.trail = [*self.trail[-_TRAIL:], (x, y, z)]
        return z

    def first_floor(self, elevations: list[float]) -> float:
        z = self.trail[-1][2]
        if self.lowest_surface is not None:
            return self.lowest_surface
        below = [elevation for elevation in elevations if 0 < z - elevation < HEADROOM]
        return max(below) if below else min(z, z if self.lowest_point is None else self.lowest_point)

    def arrive(self, level: int, floor_z: float) -> StairShape | None:
        """Returns the stair just taken, if the robot came from another floor."""
        stair = None
        if self.mount is None:
            self.mount = self.trail[-1][2] - floor_z
        elif abs(floor_z - self.floor_z) > SAME_LEVEL:
            stair = _stair(np.array(self.trail) - (0, 0, self.mount), self.floor_z, floor_z)
        self.level, self.floor_z = level, floor_z
        return stair

    def shift(self, new_from_old: np.ndarray) -> None:
        """Follows a loop closure, so that the jump in height is not taken for a stair."""
        if self.trail:
            trail = moved(new_from_old, np.array(self.trail))
            self.floor_z += float(trail[-1, 2]) - self.trail[-1][2]
            self.trail = [(x, y, z) for x, y, z in trail.tolist()]

    def _level_travel(self) -> float:
        trail = np.array(self.trail[::-1])
        level = trail[np.logical_and.accumulate(np.abs(trail[:, 2] - trail[0, 2]) < DRIFT_STEP * 2 / 3)]
        return float(np.linalg.norm(np.diff(level[:, :2], axis=0), axis=1).sum())


def lift(one_end: np.ndarray, other_end: np.ndarray) -> StairShape:
    """Between two points on floors."""
    path = np.array(sorted([one_end, other_end], key=lambda end: end[2]), float)
    return StairShape(shapely.Point(path[0, :2]).buffer(STAIR_WIDTH / 2, cap_style="square"), path, STAIR_WIDTH)


def _stair(trail: np.ndarray, from_z: float, to_z: float) -> StairShape | None:
    before = np.flatnonzero(np.abs(trail[:, 2] - from_z) < DRIFT_STEP / 2)
    if not len(before):
        return None
    climb = trail[before[-1] :]
    path = climb[: np.argmax(np.abs(climb[:, 2] - climb[-1, 2]) < DRIFT_STEP / 2) + 1]
    if len(path) < 2:
        return None
    path[0, 2], path[-1, 2] = from_z, to_z
    if np.ptp(path[:, :2], axis=0).max() < min(SHAFT, abs(to_z - from_z) / 4):
        return lift(path[0], path[-1])
    footprint = shapely.LineString(path[:, :2]).buffer(
        STAIR_WIDTH / 2, cap_style="flat", join_style="mitre", mitre_limit=1.2
    )
    return StairShape(footprint.simplify(0.1), path if to_z > from_z else path[::-1], STAIR_WIDTH)


def _nearest(values: list[float], target: float, within: float) -> float | None:
    return min((v for v in values if abs(v - target) < within), key=lambda v: abs(v - target), default=None)


def _least(*values: float | None) -> float | None:
    return min((value for value in values if value is not None), default=None)
