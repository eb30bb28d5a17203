"""The floors of a cloud as surfaces that follow drift and split levels, and the points that belong to each."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from msgspec import Struct

from pix2g_kg.schema.errors import InputError
from pix2g_kg.structure.levelling.strays import subsample, without_strays
from pix2g_kg.structure.storeys.levels import SAME_FLOOR, Level, find_levels
from pix2g_kg.structure.storeys.sheets import SLICE, TILE, profile
from pix2g_kg.structure.topdown import BASE

UNDER_FLOOR = 0.13
"""Metres below an upper floor that still belong to it: more than noise, less than a slab."""
FLAT = 0.03
"""Metres. A floor that strays less from its elevation is flat."""


class Floor(Struct, frozen=True, eq=False):
    elevation: float
    corner: tuple[float, float] = (0.0, 0.0)
    heights: np.ndarray | None = None
    """True z at the middle of each tile from `corner`, as (rows, columns). None for a flat floor."""
    reach: np.ndarray | None = None
    """bool: the tiles that this floor extends over. None for all."""

    @staticmethod
    def flat(z: float) -> Floor:
        return Floor(float(z))

    def height_at(self, xy: np.ndarray) -> np.ndarray:
        """True z of the floor under (n, 2 or 3) positions."""
        if self.heights is None:
            return np.full(len(xy), self.elevation)
        rows, cols = self.heights.shape
        x = ((xy[:, 0] - self.corner[0]) / TILE - 0.5).clip(0, cols - 1.001)
        y = ((xy[:, 1] - self.corner[1]) / TILE - 0.5).clip(0, rows - 1.001)
        col, row = x.astype(np.intp), y.astype(np.intp)
        x, y, at, z = x - col, y - row, row * cols + col, self.heights.ravel()
        return (z[at] * (1 - x) + z[at + 1] * x) * (1 - y) + (z[at + cols] * (1 - x) + z[at + cols + 1] * x) * y

    def covers(self, xy: np.ndarray) -> np.ndarray:
        if self.reach is None:
            return np.ones(len(xy), bool)
        col, row = (((xy[:, axis] - self.corner[axis]) / TILE).astype(np.intp) for axis in (0, 1))
        return self.reach.take(np.ravel_multi_index((row, col), self.reach.shape, mode="clip"))


def split_by_floor(points: np.ndarray, floors: Sequence[Floor]) -> list[np.ndarray]:
    """Each floor's points, with z shifted so that the floor lies at its elevation."""
    owner = np.full(len(points), -1, np.int16)
    z = np.ascontiguousarray(points[:, 2])
    for number, floor in enumerate(floors):
        low = floor.elevation if floor.heights is None else floor.heights.min()
        near = np.flatnonzero((z >= low - UNDER_FLOOR) | ((owner < 0) & (z >= low + BASE)))
        if floor.reach is not None:
            near = near[floor.covers(points.take(near, axis=0))]
        if floor.heights is not None:
            near = near[
                z[near] - floor.height_at(points.take(near, axis=0)) >= np.where(owner[near] < 0, BASE, -UNDER_FLOOR)
            ]
        owner[near] = number
    parts = [points.compress(owner == number, axis=0) for number in range(len(floors))]
    for part, floor in zip(parts, floors, strict=True):
        if floor.heights is not None:
            part[:, 2] -= floor.height_at(part) - floor.elevation
    return parts


def find_floors(points: np.ndarray) -> list[Floor]:
    """The floors of a levelled, metric cloud, lowest first."""
    points = without_strays(subsample(points, 1_500_000))
    profiles = profile(points)
    if not profiles.upright.any():
        raise InputError(
            f"The cloud's {len(points)} points show no walls, so it has no rooms. "
            "Give a denser cloud of the inside of a building, or check --units and --up."
        )
    sample = subsample(points, 200_000)
    return sorted((_floor(level, sample) for level in find_levels(profiles)), key=lambda floor: floor.elevation)


def _floor(level: Level, points: np.ndarray) -> Floor:
    corner = (float(level.profiles.corner[0]), float(level.profiles.corner[1]))
    seen = level.z[level.away == 0]
    elevation = float(np.median(seen))
    heights = cv2.medianBlur(np.pad(level.z - elevation, (0, 1), mode="edge").astype(np.float32), 3)
    smooth = cv2.bilateralFilter(heights, 7, SAME_FLOOR / 2, 2).astype(float) + elevation
    flat = np.quantile(np.abs(smooth[:-1, :-1][level.away == 0] - elevation), 0.9) < FLAT
    rough = Floor(elevation, corner, None if flat else smooth)
    # Slices place a floor to a few centimetres; its own points do better.
    above = points[:, 2] - rough.height_at(points)
    above = above[np.abs(above) < 1.5 * SLICE]
    lift = float(np.median(above)) if len(above) and level.sheets[0].area else 0.0
    return Floor(round(elevation + lift, 3), corner, None if flat else smooth + lift, level.reach)
