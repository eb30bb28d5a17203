"""Where the site's metres fall on the paper, once the plan is turned to the building's axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.shapes import axis

_ALONG_AN_AXIS = math.radians(3)
"""Walls within this angle of a direction, or of its right angle, count for it."""
_SQUARE_ALREADY = math.radians(0.5)
_DIRECTIONS_TRIED = np.radians(np.arange(-45, 45))


def building_yaw(walls: Sequence[Node]) -> float:
    """The direction, within 45 degrees of the x axis, that the greatest length of wall runs along or across."""
    if not walls:
        return 0.0
    runs = np.array([end - start for start, end in map(axis, walls)])
    lengths, yaws = np.hypot(*runs.T), np.arctan2(runs[:, 1], runs[:, 0])
    offsets = (yaws - _DIRECTIONS_TRIED[:, None] + math.pi / 4) % (math.pi / 2) - math.pi / 4
    weights = lengths * (np.abs(offsets) < _ALONG_AN_AXIS)
    best = weights.sum(axis=1).argmax()
    if not weights[best].any():
        return 0.0
    yaw = math.remainder(_DIRECTIONS_TRIED[best] + np.average(offsets[best], weights=weights[best]), math.pi / 2)
    return yaw if abs(yaw) > _SQUARE_ALREADY else 0.0


class View(NamedTuple):
    """One panel of a drawing. Paper is in millimetres, from its top left corner."""

    yaw: float
    """The direction in the site that points to the right on the paper."""
    top_left: np.ndarray
    """Of the panel, in metres along the turned axes."""
    corner: np.ndarray
    """The same point on the paper."""
    size: np.ndarray
    per_metre: float

    @property
    def frame(self) -> shapely.Polygon:
        return shapely.box(*self.corner, *(self.corner + self.size))

    @property
    def directions(self) -> np.ndarray:
        """Of the site's x and y on the paper."""
        return _axes(self.yaw) * [1, -1]

    def on_paper(self, xy: np.ndarray) -> np.ndarray:
        return (xy @ _axes(self.yaw) - self.top_left) * [self.per_metre, -self.per_metre] + self.corner

    def in_site(self, on_paper: np.ndarray) -> np.ndarray:
        return ((on_paper - self.corner) / [self.per_metre, -self.per_metre] + self.top_left) @ _axes(self.yaw).T

    def __call__(self, geometry: shapely.Geometry) -> shapely.Geometry:
        return shapely.transform(geometry, self.on_paper)


def turned_bounds(geometries: Sequence[shapely.Geometry], yaw: float) -> tuple[np.ndarray, np.ndarray]:
    """The top left corner and the size of what holds them all, in metres along the turned axes."""
    points = shapely.get_coordinates(geometries) @ _axes(yaw)
    return np.array([points[:, 0].min(), points[:, 1].max()]), np.ptp(points, axis=0)


def _axes(yaw: float) -> np.ndarray:
    return np.array([[math.cos(yaw), -math.sin(yaw)], [math.sin(yaw), math.cos(yaw)]])
