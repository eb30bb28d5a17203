"""Upright, oriented 3-D boxes."""

from __future__ import annotations

import math

import numpy as np
from msgspec import Struct

from pix2g_kg.semantics.nearby import Point3

_CORNERS = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
_LATTICE = np.stack(np.meshgrid(*[np.arange(-0.4, 0.5, 0.2)] * 3), axis=-1).reshape(-1, 3)


class Box(Struct, frozen=True):
    centre: Point3
    size: Point3
    """Along yaw, across it, and up."""
    yaw: float

    @property
    def bottom(self) -> float:
        return self.centre[2] - self.size[2] / 2

    @property
    def top(self) -> float:
        return self.centre[2] + self.size[2] / 2

    @property
    def radius(self) -> float:
        return math.hypot(*self.size) / 2

    @property
    def axes(self) -> np.ndarray:
        """Its own x, y and z, as rows."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])

    def corners(self) -> np.ndarray:
        return (_CORNERS * self.size) @ self.axes + self.centre

    def gaps(self, points: np.ndarray) -> np.ndarray:
        """(n, 3) how far each point lies outside, along each of the box's axes. Negative is inside."""
        return np.abs((points - self.centre) @ self.axes.T) - np.multiply(self.size, 0.5)

    def holds(self, points: np.ndarray, margin: float = 0.0) -> np.ndarray:
        within = self.gaps(points) <= margin
        return within[:, 0] & within[:, 1] & within[:, 2]

    def holds_point(self, point: Point3, margin: float) -> bool:
        x, y, z = (value - middle for value, middle in zip(point, self.centre, strict=True))
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        offsets = x * cos + y * sin, y * cos - x * sin, z
        return all(abs(offset) <= size / 2 + margin for offset, size in zip(offsets, self.size, strict=True))

    def share_of(self, points: np.ndarray, margin: float) -> float:
        return int(np.count_nonzero(self.holds(points, margin))) / len(points)

    def share_within(self, other: Box, margin: float = 0.0) -> float:
        """The fraction of this box's volume that lies in the other."""
        return other.share_of((_LATTICE * self.size) @ self.axes + self.centre, margin)


def rests_on(upper: Box, lower: Box, *, shelved: bool = False) -> bool:
    """With `shelved`, the lower one has surfaces at every height."""
    slack = 0.15  # metres: either box may be this wrong
    level = lower.bottom < upper.bottom < lower.top + slack if shelved else abs(upper.bottom - lower.top) < slack
    larger = lower.size[0] * lower.size[1] > upper.size[0] * upper.size[1]
    return level and larger and bool(lower.gaps(np.array([upper.centre]))[0, :2].max() < slack)
