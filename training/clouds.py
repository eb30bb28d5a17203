"""A building as a 3-D map that somebody saved: scanned, with the faults of real sensors, and then thinned."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numba import int64, njit
from numba.typed import Dict

from pix2g_kg.structure.topdown import BASE, CELL, LAYER, LAYERS, TopDown, band
from training.building import Building
from training.layouts import rotation
from training.solids import cast_spatial
from training.walks import walk

SAVES = 3
"""Maps that are saved from one scan, since casting the rays costs more than thinning the points."""


def scan_spatial(building: Building) -> Iterator[tuple[TopDown, np.ndarray]]:
    """Several maps of one scan, each with the cells that the scanner saw."""
    rng = building.rng
    columns, passed = cast(building)
    points, seen = points_of(columns, rng.integers(2**31)), passed | (columns != 0)
    for _ in range(SAVES):
        view = saved(points, passed, rng) if rng.random() < 0.2 else saved(faulty(points, building), passed, rng)
        yield view, seen


def cast(building: Building) -> tuple[np.ndarray, np.ndarray]:
    """Columns of points, and the cells that rays passed."""
    rng, luck = building.rng, building.rng.random()
    if luck < 0.45:  # 16 rings
        rings, eye, density, beams = np.linspace(-15, 15, 16), rng.uniform(0.25, 1.3), rng.uniform(0.2, 1.0), 720
    elif luck < 0.7:  # A Livox Mid-360, which looks up
        rings, eye, density, beams = np.linspace(-7, 52, 24), rng.uniform(0.25, 1.3), rng.uniform(0.1, 0.5), 400
    elif luck < 0.75:  # The same, upside down
        rings, eye, density, beams = np.linspace(-52, 7, 24), rng.uniform(0.25, 1.0), rng.uniform(0.1, 0.5), 400
    elif luck < 0.85:
        rings = np.linspace(rng.uniform(-45, -7), rng.uniform(10, 55), 32)
        eye, density, beams = rng.uniform(0.3, 1.6), rng.uniform(0.1, 0.4), 400
    else:  # A tripod
        rings, eye, density, beams = np.linspace(-60, 80, 110), rng.uniform(1.0, 1.7), rng.uniform(0.02, 0.1), 600
    if rng.random() < 0.25:
        # A map of a few points from each scan grows thin with distance.
        beams, density = int(beams * rng.uniform(0.1, 0.4)), density * rng.uniform(0.2, 1)
    scatter = np.radians(rings[1] - rings[0]) * (luck > 0.45 or rng.random() < 0.3)
    visited, error = rng.choice([0, 0.15, 0.5, 0.9, 1, 1, 1]), rng.choice([0, 0.01, 0.025, 0.04])
    poses = rng.permutation(walk(building, density, visited, error))
    solid, slopes, noise = building.solid | building.things, np.tan(np.radians(rings)), rng.uniform(0.005, 0.025)
    early, late = np.split(poses, [int(len(poses) * rng.uniform(0.3, 0.7))])
    (columns, passed), (more_columns, more_passed) = (
        cast_spatial(standing, some, beams, slopes, scatter, eye, noise, rng.integers(2**31))
        for standing, some in ((solid, early), (solid | building.shut_at_times, late))
    )
    return columns | more_columns, passed | more_passed


def faulty(points: np.ndarray, building: Building) -> np.ndarray:
    """With trails, mirror images and stray returns, and cut off above or below."""
    rng, parts = building.rng, [points]
    if rng.random() < 0.45:
        parts += [trail(building) for _ in range(rng.integers(2, 9))]
    if rng.random() < 0.4:
        parts += [mirror_image(points, building) for _ in range(rng.integers(1, 4))]
    if rng.random() < 0.12:
        # A polished floor mirrors what stands on it.
        parts.append(some_of(points, rng.uniform(0.02, 0.4), rng) * (1, 1, -1))
    if rng.random() < 0.4:
        strays = some_of(points, rng.choice([0.001, 0.004, 0.015]), rng)
        parts.append(strays + rng.normal(0, rng.uniform(0.1, 1.5), strays.shape) * (1, 1, 0.3))
    points = np.concatenate(parts)
    if rng.random() < 0.15:
        points = points[points[:, 2] < rng.uniform(1.2, 2.6)]
    if rng.random() < 0.2:
        lowest, floor_share = rng.choice([0.12, rng.uniform(0.12, 0.9)]), rng.choice([0, 0, 0.05])
        points = points[(points[:, 2] > lowest) | (rng.random(len(points)) < floor_share)]
        # Where the floor does not show, its height is a guess.
        points[:, 2] += rng.normal(0, 0.15 * (floor_share == 0))
    if rng.random() < 0.3:
        points[:, 2] += rng.uniform(0, 0.08) * np.sin(points[:, :2] @ rng.normal(0, 0.3, 2) + rng.uniform(0, 7))
    return points


def trail(building: Building) -> np.ndarray:
    """What a person or a robot left in the map on the way through a door, or across a room."""
    rng = building.rng
    floor = building.inside[::4, ::4]

    def spot_in(room: int) -> np.ndarray:
        spots = np.argwhere(floor == room)[:, ::-1] * 4 * CELL
        return rng.choice(spots) if len(spots) else np.zeros(2)

    if building.doors and rng.random() < 0.6:
        wall, middle = building.doors[rng.integers(len(building.doors))]
        corners = [spot_in(wall.room), wall.at(middle, 0.8), wall.at(middle, -0.8), spot_in(wall.other)]
    else:
        room = rng.choice(floor[floor > 0])
        corners = [spot_in(room) for _ in range(3)]
    stride, height = rng.choice([0.05, rng.uniform(0.1, 1.3)]), rng.choice([rng.uniform(0.4, 1.1), 1.75, 1.75])
    steps = np.vstack([np.linspace(a, b, int(np.hypot(*(b - a)) / stride) + 2) for a, b in pairwise(corners)])
    cols, rows = (steps / CELL).astype(int).clip(0, np.array(building.wall.shape[::-1]) - 1).T
    steps = steps[~building.wall[rows, cols] & (building.things[rows, cols] == 0)]
    per_step = max(round(np.exp(rng.uniform(2.3, 6)) * stride), 1)
    xy = steps.repeat(per_step, 0) + rng.normal(0, rng.uniform(0.05, 0.13), (len(steps) * per_step, 2))
    return np.column_stack([xy, rng.uniform(rng.uniform(0, 0.5) * height, height, len(xy))])


def mirror_image(points: np.ndarray, building: Building) -> np.ndarray:
    """What a window or a mirror in an outer wall shows of the rooms, out in the open air."""
    rng = building.rng
    outer = [wall for wall in building.stretches if wall.other == 0]
    if not outer:
        return points[:0]
    wall = outer[rng.integers(len(outer))]
    points = some_of(points, np.exp(rng.uniform(-4, -0.4)), rng)
    offsets = points[:, :2] - wall.at(wall.length / 2)
    along, depth = offsets @ wall.along, offsets @ wall.inward
    in_view = np.abs(along - depth * rng.normal(0, 0.5)) < rng.uniform(0.1, 0.5) * wall.length + 0.4 * depth
    in_view &= (depth > rng.uniform(0.3, 2)) & (depth < rng.uniform(3, 10))
    in_view &= points[:, 2] > rng.choice([-1, 0.3, 0.9])
    image = points[in_view]
    image[:, :2] -= 2 * depth[in_view, None] * wall.inward
    cols, rows = (image[:, :2] / CELL).astype(int).clip(0, np.array(building.spaces.shape[::-1]) - 1).T
    return image[building.spaces[rows, cols] == 0]


def saved(points: np.ndarray, passed: np.ndarray, rng: np.random.Generator) -> TopDown:
    """As they are, or as the centroids of a voxel filter, a random sample, or the cubes of an OctoMap."""
    luck, knows_free = rng.random(), False
    if luck < 0.42:
        edge = rng.choice([0.1, 0.15, 0.2, 0.2, 0.25, 0.3, 0.4], p=[0.25, 0.12, 0.2, 0.2, 0.08, 0.09, 0.06])
        points = voxel_centroids(points, edge, rotation(rng.choice([0, rng.uniform(0, 7)])), rng.random(3))
    elif luck < 0.55:
        points = some_of(points, max(np.exp(rng.uniform(-3.7, -1)), 6000 / max(len(points), 1)), rng)
    elif luck < 0.62:
        edge, knows_free = rng.choice([0.08, 0.1, 0.15, 0.2]), rng.random() < 0.7
        cubes = (np.floor(voxel_centroids(points, edge, np.eye(2), np.zeros(3)) / edge) + 0.5) * edge
        across = np.linspace(-0.5, 0.5, 2 * int(np.ceil(edge / CELL)) + 1)[1::2] * edge
        points = np.concatenate([cubes + np.array([x, y, 0]) for x in across for y in across])
    else:
        knows_free = rng.random() < 0.4
    columns = columns_of(points, *passed.shape)
    with_laser = knows_free and rng.random() < 0.2
    return TopDown((0, 0), 0.0, (columns & band(0.25, 0.45) != 0) & with_laser, passed & knows_free, columns)


def some_of(points: np.ndarray, share: float, rng: np.random.Generator) -> np.ndarray:
    return points[rng.choice(len(points), int(min(share, 1) * len(points)), replace=False, shuffle=False)]


@njit(cache=True)
def points_of(columns: np.ndarray, seed: int) -> np.ndarray:
    """(n, 3): a point somewhere in each filled layer of each column."""
    np.random.seed(seed)
    points = []
    for (row, col), column in np.ndenumerate(columns):
        for layer in range(LAYERS if column else 0):
            if column >> np.uint64(layer) & np.uint64(1):
                x, y, z = col + np.random.random(), row + np.random.random(), layer + np.random.uniform(0.2, 0.8)
                points.append((x * CELL, y * CELL, BASE + z * LAYER))
    return np.array(points).reshape(-1, 3) if points else np.empty((0, 3))


@njit(cache=True)
def columns_of(points: np.ndarray, height: int, width: int) -> np.ndarray:
    columns = np.zeros((height, width), np.uint64)
    for x, y, z in points:
        row, col, layer = y / CELL, x / CELL, (z - BASE) / LAYER
        if 0 <= row < height and 0 <= col < width and 0 <= layer < LAYERS:
            columns[int(row), int(col)] |= np.uint64(1) << np.uint64(layer)
    return columns


@njit(cache=True)
def voxel_centroids(points: np.ndarray, edge: float, turn: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """The mean of the points in each cube of a grid that is turned about z, and shifted by a share of a cube."""
    slots, sums = Dict.empty(int64, int64), np.zeros((len(points), 4))
    for x, y, z in points:
        u, v = x * turn[0, 0] + y * turn[0, 1], x * turn[1, 0] + y * turn[1, 1]
        i, j, k = np.floor(u / edge + shift[0]), np.floor(v / edge + shift[1]), np.floor(z / edge + shift[2])
        cube = int((i * 1009 + j) * 211 + k)
        if cube not in slots:
            slots[cube] = len(slots)
        slot = slots[cube]
        for axis, value in enumerate((x, y, z, 1.0)):
            sums[slot, axis] += value
    return sums[: len(slots), :3] / sums[: len(slots), 3:]
