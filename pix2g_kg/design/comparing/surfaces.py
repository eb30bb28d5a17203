"""The upright surfaces and the open floor of each mapped level, seen from above."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from scipy.spatial import cKDTree

from pix2g_kg.schema.graph import Node
from pix2g_kg.schema.shapes import footprint, polygons
from pix2g_kg.structure.topdown import CELL, LAYER

ANKLE, HEAD = 0.15, 1.85
"""Metres above the floor: over skirting and thresholds, and under lintels."""
LEAST_LAYERS, FULL_LAYERS = 3, 10
"""Of `LAYER` metres each. Fewer than the first is a table top or a slope; the second counts as a whole wall."""
NEIGHBOURHOOD = 0.11
"""Metres around a post that give its direction: too few to reach a thin wall's other face."""
NEAR_ROOMS = 1.0
"""Metres. What lies further from every room was seen through a window."""


@dataclass(frozen=True)
class Surfaces:
    """A post is a map cell in which points stand above each other."""

    elevation: float
    posts: np.ndarray
    """(n, 2)."""
    angles: np.ndarray
    """(n,) direction along the surface."""
    weights: np.ndarray
    """(n,) 0 to 1, by the height that was seen."""
    tops: np.ndarray
    """(n,) metres above the floor up to which the surface runs; infinite in a 2-D map."""
    floor: np.ndarray
    """(m, 2) places where floor was seen."""

    def moved(self, new_from_old: np.ndarray) -> Surfaces:
        turn, shift = new_from_old[:2, :2].T, new_from_old[:2, 3]
        angles = self.angles + np.arctan2(turn[0, 1], turn[0, 0])
        return replace(self, posts=self.posts @ turn + shift, angles=angles, floor=self.floor @ turn + shift)

    @cached_property
    def post_tree(self) -> cKDTree:
        return cKDTree(self.posts)

    @cached_property
    def floor_tree(self) -> cKDTree:
        return cKDTree(self.floor)


def find_surfaces(levels: list[dict[str, list[Node]]], chunks: Iterable[np.ndarray]) -> list[Surfaces]:
    points = np.vstack([np.empty((0, 3)), *chunks])
    return [_level(level, points) for level in levels]


def _level(level: dict[str, list[Node]], points: np.ndarray) -> Surfaces:
    rooms, storey = level["Room"], level["Storey"][0]
    floors = np.array([room["floor_z"] for room in rooms])
    points = points[(points[:, 2] > floors.min() - ANKLE) & (points[:, 2] < floors.max() + 2 * HEAD)]
    cells = np.floor(points[:, :2] / CELL).astype(np.int64)
    keys, first, cell_of = np.unique(cells[:, 0] * 2**32 + cells[:, 1], return_index=True, return_inverse=True)
    outlines = shapely.union_all([footprint(room) for room in rooms])
    inside = shapely.contains_xy(outlines.buffer(NEAR_ROOMS), *points[first, :2].T)
    spots = cKDTree([room.position[:2] for room in rooms])
    heights = points[:, 2] - floors[spots.query(points[first, :2])[1]][cell_of]

    layers = np.zeros(len(keys), np.uint64)
    standing = (heights > ANKLE) & (heights < max(storey["height"] - 2 * LAYER, HEAD))
    np.bitwise_or.at(layers, cell_of[standing], np.uint64(1) << ((heights[standing] - ANKLE) / LAYER).astype(np.uint64))
    count = np.bitwise_count(layers & np.uint64(2 ** round((HEAD - ANKLE) / LAYER) - 1))
    flat = count.max(initial=0) < LEAST_LAYERS
    upright = inside & (count >= (1 if flat else LEAST_LAYERS))
    if flat:  # A 2-D map fills its walls, and only their rims beside a room are surfaces.
        upright &= ~np.all([np.isin(keys + step, keys[upright]) for step in (1, -1, 2**32, -(2**32))], axis=0)
        upright &= shapely.contains_xy(outlines.buffer(3 * CELL), *points[first, :2].T)
    body = (heights > ANKLE) & (heights < HEAD)
    sums = [np.bincount(cell_of[body], values, len(keys))[upright] for values in (*points[body, :2].T, None)]
    posts = np.column_stack(sums[:2]) / np.maximum(sums[2], 1)[:, None]

    bare = inside & (count == 0) & (np.bincount(cell_of[np.abs(heights) < LAYER], minlength=len(keys)) > 0)
    floor = points[first[bare], :2] if bare.sum() > 0.02 * outlines.area / CELL**2 else _lattice(outlines)
    tops = np.full(len(posts), np.inf) if flat else _tops(layers[upright])
    weights = np.ones(len(posts)) if flat else np.minimum(count[upright] / FULL_LAYERS, 1)
    return Surfaces(storey["elevation"], posts, _angles(posts), weights, tops, floor)


def _tops(layers: np.ndarray) -> np.ndarray:
    """The highest layer with another close under it, so that a ceiling above a cupboard does not count."""
    supported = layers & (layers << np.uint64(1) | layers << np.uint64(2))
    supported &= supported << np.uint64(1) | supported << np.uint64(2)
    return ANKLE + LAYER * np.floor(np.log2(supported.astype(float) + 1))


def _angles(posts: np.ndarray) -> np.ndarray:
    pairs = cKDTree(posts).query_pairs(NEIGHBOURHOOD, output_type="ndarray")
    steps = (posts[pairs[:, 1]] - posts[pairs[:, 0]]) @ np.array([1, 1j])
    # Squaring doubles each angle, so that opposite steps add up.
    doubled = np.zeros(len(posts), complex)
    np.add.at(doubled, pairs.ravel(), np.repeat(steps**2, 2))
    return np.angle(doubled) / 2


def _lattice(outlines: shapely.Geometry) -> np.ndarray:
    """Where a map shows no floor, its rooms stand in."""
    found = []
    for part in polygons(outlines.buffer(-CELL)):
        left, bottom, right, top = part.bounds
        grid = np.mgrid[left : right : 2 * CELL, bottom : top : 2 * CELL].reshape(2, -1)
        found.append(grid.T[shapely.contains_xy(part, *grid)])
    return np.vstack([np.empty((0, 2)), *found])
