"""Casts fans of rays at upright boxes.

A column of rays shares one direction in plan, so each box is cut once per column that points at it, and only the
cheap test of height is done for each ray.
"""

from __future__ import annotations

import numpy as np

_INDEX_BITS = 13
_MISS = np.iinfo(np.int32).max


def cast(
    solids: np.ndarray, origin: np.ndarray, yaw: float, azimuths: np.ndarray, slopes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Distance in plan, to the millimetre, and index of the solid that each ray meets: infinite and -1 for none.

    `azimuths` (columns,) rise within [-pi, pi] about `yaw`. `slopes` (columns, rows) are rise over run.
    """
    cos, sin = np.cos(solids["yaw"]), np.sin(solids["yaw"])
    dx, dy = origin[0] - solids["x"], origin[1] - solids["y"]
    x, y = cos * dx + sin * dy, cos * dy - sin * dx
    half_x, half_y, turn = solids["half_x"], solids["half_y"], yaw - solids["yaw"]
    solid, column = _facing(x, y, half_x, half_y, turn, azimuths)

    heading = (azimuths[column] + turn[solid]).astype(np.float32)
    enter_x, leave_x = _slab((-half_x - x)[solid], (half_x - x)[solid], _inverse(np.cos(heading)))
    enter_y, leave_y = _slab((-half_y - y)[solid], (half_y - y)[solid], _inverse(np.sin(heading)))
    enter, leave = np.maximum(np.maximum(enter_x, enter_y), 0), np.minimum(leave_x, leave_y)

    bottom, top = solids["bottom"] - origin[2], solids["top"] - origin[2]
    blocks = (solids["full_height"] & (bottom <= 0) & (top > 0))[solid] & (enter < leave)
    horizon = np.full(len(azimuths), np.inf, np.float32)
    np.minimum.at(horizon, column[blocks], enter[blocks])
    keep = np.flatnonzero((enter < leave) & (enter <= horizon[column] + 0.02))
    solid, column = solid[keep], column[keep]

    # From here on arrays are (rows, pairs), so that NumPy's inner loops are long.
    run_per_rise = _inverse(slopes.T.astype(np.float32)).take(column, axis=1)
    enter_z, leave_z = _slab(bottom[solid], top[solid], run_per_rise)
    np.maximum(enter_z, enter[keep], out=enter_z)
    np.minimum(leave_z, leave[keep], out=leave_z)
    hits = np.flatnonzero(enter_z < leave_z)
    row = hits // max(len(keep), 1)
    pair = hits - row * len(keep)
    # One integer holds distance and solid, so that one minimum finds both.
    millimetres = (np.minimum(enter_z.take(hits), 250) * 1000 + 0.5).astype(np.int32)
    keys = millimetres << _INDEX_BITS | solid.astype(np.int32).take(pair)
    nearest = np.full(slopes.shape, _MISS, np.int32)
    np.minimum.at(nearest.ravel(), (column * slopes.shape[1]).take(pair) + row, keys)
    hit = nearest != _MISS
    distance = (nearest >> _INDEX_BITS).astype(np.float32) * np.float32(0.001)
    return np.where(hit, distance, np.float32(np.inf)), np.where(hit, nearest & (1 << _INDEX_BITS) - 1, -1)


def _facing(
    x: np.ndarray, y: np.ndarray, half_x: np.ndarray, half_y: np.ndarray, turn: np.ndarray, azimuths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of a solid and a column that points at it. `x` and `y` are the origin, in each solid's frame."""
    to_x, to_y = np.outer([1, 1, -1, -1], half_x) - x, np.outer([1, -1, 1, -1], half_y) - y
    spread = np.arctan2(y * to_x - x * to_y, -x * to_x - y * to_y)
    middle = (np.arctan2(-y, -x) - turn + np.pi) % (2 * np.pi) - np.pi
    three_turns = np.concatenate([azimuths - 2 * np.pi, azimuths, azimuths + 2 * np.pi])
    first = np.searchsorted(three_turns, middle + spread.min(axis=0))
    counts = np.searchsorted(three_turns, middle + spread.max(axis=0)) - first
    counts[(np.abs(x) < half_x) & (np.abs(y) < half_y)] = len(azimuths)
    solid = np.repeat(np.arange(len(x)), counts)
    column = np.arange(len(solid)) + (first - np.cumsum(counts) + counts)[solid]
    return solid, column % len(azimuths)


def _inverse(step: np.ndarray) -> np.ndarray:
    return 1 / (step + np.float32(1e-12))


def _slab(low: np.ndarray, high: np.ndarray, inverse_step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far along each ray it enters and leaves the space between two planes."""
    first, second = low.astype(np.float32) * inverse_step, high.astype(np.float32) * inverse_step
    return np.minimum(first, second), np.maximum(first, second, out=second)
