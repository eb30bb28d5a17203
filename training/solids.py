"""A building as a bit per 10 cm of height in each cell, and the rays that are cast into it."""

from __future__ import annotations

import numpy as np
from numba import njit

from pix2g_kg.structure.topdown import BASE, CELL, LAYER, LAYERS

BOTTOM = BASE - LAYER / 2
"""Solids start half a layer under the map's columns, so that the floor's surface is at height 0."""
FULL = np.uint64(2**64 - 1)


@njit(cache=True)
def span(low: float, high: float) -> np.uint64:
    """Bits of a solid between two heights."""
    first = min(max(round((low - BOTTOM) / LAYER), 0), LAYERS - 1)
    last = min(max(round((high - BOTTOM) / LAYER) - 1, first), LAYERS - 1)
    return (FULL << np.uint64(first)) & (FULL >> np.uint64(LAYERS - 1 - last))


@njit(cache=True)
def stamp(
    target: np.ndarray,
    value: np.uint64,
    zones: np.ndarray,
    zone: int,
    centre: np.ndarray,
    along: np.ndarray,
    length: float,
    depth: float,
    oval: bool = False,
) -> None:
    """ORs a value into the cells of a turned box or ellipse, where `zones` holds `zone`."""
    half_length, half_depth = max(length, CELL * 1.1) / 2, max(depth, CELL * 1.1) / 2
    wide = abs(along[0]) * half_length + abs(along[1]) * half_depth
    tall = abs(along[1]) * half_length + abs(along[0]) * half_depth
    for row in range(max(int((centre[1] - tall) / CELL), 0), min(int((centre[1] + tall) / CELL) + 1, len(target))):
        for col in range(
            max(int((centre[0] - wide) / CELL), 0), min(int((centre[0] + wide) / CELL) + 1, target.shape[1])
        ):
            x, y = (col + 0.5) * CELL - centre[0], (row + 0.5) * CELL - centre[1]
            u, v = (x * along[0] + y * along[1]) / half_length, (y * along[0] - x * along[1]) / half_depth
            if (u * u + v * v if oval else max(abs(u), abs(v))) <= 1 and zones[row, col] == zone:
                target[row, col] |= value


@njit(cache=True, fastmath=True)
def cast_planar(
    blocked: np.ndarray, poses: np.ndarray, beams: int, view: float, reach: float, noise: float, stray: float, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Hits, passes and true view per cell of a 2-D laser. A pose is x, y, heading and the errors of the three.

    `blocked` is the chance that a cell stops a beam; a share `stray` of the beams overshoot, as reflections do.
    """
    np.random.seed(seed)
    height, width = blocked.shape
    hits, passes = np.zeros((height, width), np.int32), np.zeros((height, width), np.int32)
    seen = np.zeros((height, width), np.bool_)
    for x, y, heading, error_x, error_y, error_heading in poses:
        for beam in range(beams):
            angle = heading + view * (beam / beams - 0.5)
            dx, dy = np.cos(angle), np.sin(angle)
            distance, struck = np.random.random() * 0.7, False
            while distance < reach / CELL and not struck:
                distance += 0.7
                col, row = x / CELL + distance * dx, y / CELL + distance * dy
                if not (0 <= col < width and 0 <= row < height):
                    break
                chance = blocked[int(row), int(col)]
                seen[int(row), int(col)] = True
                struck = chance > 0 and np.random.random() < chance
            distance += np.random.normal(0, noise / CELL) - 0.2
            if np.random.random() < stray:
                distance += np.random.random() * 6 / CELL
            dx, dy = np.cos(angle + error_heading), np.sin(angle + error_heading)
            stride = 1 / max(abs(dx), abs(dy))
            for step in range(int(distance / stride)):
                back = distance - step * stride
                col, row = (x + error_x) / CELL + back * dx, (y + error_y) / CELL + back * dy
                if 0 <= col < width and 0 <= row < height:
                    if step == 0 and struck:
                        hits[int(row), int(col)] += 1
                    else:
                        passes[int(row), int(col)] += 1
    return hits, passes, seen


@njit(cache=True, fastmath=True)
def cast_spatial(
    solid: np.ndarray,
    poses: np.ndarray,
    beams: int,
    slopes: np.ndarray,
    scatter: float,
    eye: float,
    noise: float,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Columns of points, and the cells that level rays passed, for a spinning LiDAR (poses as above).

    Each bearing tilts all its rings by up to `scatter`, as a sensor without fixed rings does.
    Each bearing is walked once, noting where the column changes; every ring then only visits those changes.
    """
    np.random.seed(seed)
    height, width = solid.shape
    columns, passed = np.zeros((height, width), np.uint64), np.zeros((height, width), np.bool_)
    starts, runs = np.zeros(2048), np.zeros(2048, np.uint64)
    jitter, drawn = np.random.normal(0, noise, 4096), 0
    for x, y, heading, error_x, error_y, error_heading in poses:
        lean = np.random.normal(0, 0.015)
        for beam in range(beams):
            angle = heading + 2 * np.pi * beam / beams
            dx, dy = np.cos(angle), np.sin(angle)
            distance, count = np.random.random() * 0.7 * CELL, 0
            while count == 0 or runs[count - 1] != FULL:
                col, row = (x + distance * dx) / CELL, (y + distance * dy) / CELL
                if not (0 <= col < width and 0 <= row < height):
                    break
                if count == 0 or solid[int(row), int(col)] != runs[count - 1]:
                    starts[count], runs[count] = distance - 0.35 * CELL, solid[int(row), int(col)]
                    count += 1
                distance += 0.7 * CELL
            starts[count] = distance
            tilt, farthest = lean * np.cos(angle - heading) + scatter * np.random.random(), 0.0
            dx, dy = np.cos(angle + error_heading), np.sin(angle + error_heading)
            for ring in slopes:
                slope = ring + tilt
                distance = first_hit(starts, runs, count, eye, slope)
                if distance < 0.4:
                    continue
                farthest = max(farthest, distance if abs(slope) < 0.12 else 0.0)
                drawn = (drawn + 1) % len(jitter)
                distance += jitter[drawn]
                col, row = (x + error_x + distance * dx) / CELL, (y + error_y + distance * dy) / CELL
                layer = (eye + slope * distance + jitter[drawn - 1] - BASE) / LAYER
                if 0 <= col < width and 0 <= row < height and 0 <= layer < LAYERS:
                    columns[int(row), int(col)] |= np.uint64(1) << np.uint64(layer)
            for step in range(int(farthest / CELL) - 1 if beam % 2 else 0):
                col, row = (x + error_x) / CELL + step * dx, (y + error_y) / CELL + step * dy
                if 0 <= col < width and 0 <= row < height:
                    passed[int(row), int(col)] = True
    return columns, passed


@njit(cache=True, fastmath=True, inline="always")
def first_hit(starts: np.ndarray, runs: np.ndarray, count: int, eye: float, slope: float) -> float:
    """Level distance at which a ring meets a solid, or -1."""
    step = 1 if slope > 0 else -1
    layer = int((eye - BOTTOM) / LAYER)
    for run in range(count):
        last = int(np.floor((eye + slope * starts[run + 1] - BOTTOM) / LAYER))
        if runs[run] >> np.uint64(layer) & np.uint64(1):
            return starts[run]
        while (last - layer) * step > 0:
            layer += step
            if not 0 <= layer < LAYERS:
                return -1.0
            if runs[run] >> np.uint64(layer) & np.uint64(1):
                return (BOTTOM + (layer + (slope < 0)) * LAYER - eye) / slope
    return -1.0
