"""Small flat pieces of a cloud, and the directions and planes that they share."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from pix2g_kg.structure.density import point_spacing
from pix2g_kg.structure.grouping import cube_keys, grouped
from pix2g_kg.structure.levelling.strays import subsample

FACET = 0.48
"""Metres. Large enough to hold two of a LiDAR's rings, small enough to lie on one surface."""
POINTS_ACROSS = 3.3
"""In a thin cloud, a facet grows until it is this many points wide."""
ALIKE = math.cos(math.radians(8))
PLANE_BIN = 0.1
"""Metres."""


@dataclass(frozen=True)
class Facets:
    centres: np.ndarray
    normals: np.ndarray
    """Unit vectors of either sign."""
    spacing: float
    """Metres between the points that they were fitted to."""

    def directions(self) -> list[np.ndarray]:
        """The commonest normals, and the direction square to the first two, which a cloud of walls alone lacks."""
        normals = subsample(self.normals, 1200)
        found: list[np.ndarray] = []
        least = max(0.03 * len(normals), 3)
        while len(normals) and len(found) < 5:
            alike = np.abs(normals @ normals.T) > ALIKE
            members = normals[alike[alike.sum(1).argmax()]]
            if len(members) < least:
                break
            found.append(np.linalg.eigh(members.T @ members)[1][:, -1])
            normals = normals[np.abs(normals @ found[-1]) < math.cos(math.radians(20))]
        if len(found) > 1:
            third = np.cross(found[0], found[1])
            third /= np.linalg.norm(third)
            if all(abs(third @ direction) < ALIKE for direction in found):
                found.append(third)
        return found

    def refined(self, up: np.ndarray) -> np.ndarray:
        """The direction near `up` that floors face and walls are square to."""
        for slack in np.radians([8, 8, 4, 4]):
            cosines = np.abs(self.normals @ up)
            level, upright = self.normals[cosines > math.cos(slack)], self.normals[cosines < math.sin(slack)]
            best = np.linalg.eigh(level.T @ level - upright.T @ upright + np.outer(up, up))[1][:, -1]
            up = best * np.sign(best @ up)
        return up

    def planes(self, direction: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions along `direction`, ascending, and sizes in facets of the large planes that face it."""
        along = self.centres[np.abs(self.normals @ direction) > ALIKE] @ direction
        if not len(along):
            return along, along
        bins = ((along - along.min()) / PLANE_BIN).astype(int) + 2
        size, total = (
            np.convolve(np.bincount(bins, weights, bins.max() + 3), [1, 1, 1], "same") for weights in (None, along)
        )
        peak = (size >= np.roll(size, 1)) & (size > np.roll(size, -1)) & (size >= 0.3 * size.max())
        return total[peak] / size[peak], size[peak]


def find_facets(points: np.ndarray) -> Facets:
    """`points` are in metres, near the origin."""
    # Both faces of a slab may fall in one cube, so a second grid lies half a cube along from the first.
    points = subsample(points, 250_000)
    spacing = point_spacing(points)
    grids = [_flat_cubes(points, max(FACET, POINTS_ACROSS * spacing), shift) for shift in (0.37, 0.87)]
    centres, normals = (np.vstack(arrays) for arrays in zip(*grids, strict=True))
    return Facets(centres, normals, spacing)


def _flat_cubes(points: np.ndarray, edge: float, shift: float) -> tuple[np.ndarray, np.ndarray]:
    _, cube = grouped(cube_keys(points, edge, shift))
    count = np.bincount(cube)
    axes = np.ascontiguousarray(points.T)
    centres = np.column_stack([np.bincount(cube, axis) for axis in axes]) / count[:, None]
    spread = np.empty((len(count), 3, 3))
    for i in range(3):
        for j in range(i + 1):
            spread[:, i, j] = np.bincount(cube, axes[i] * axes[j]) / count - centres[:, i] * centres[:, j]
    chosen = subsample(np.flatnonzero(count >= 6), 10_000)
    variances, vectors = np.linalg.eigh(spread[chosen])
    flat = (variances[:, 0] < 0.12 * variances[:, 1]) & (variances[:, 1] > (edge / 8) ** 2)
    return centres[chosen[flat]], vectors[flat, :, 0]
