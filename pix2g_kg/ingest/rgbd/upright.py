"""Finds up and the floor from a few depth frames, for poses whose frame is that of the first camera, or any other."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np

from pix2g_kg.schema.observations import Frame
from pix2g_kg.schema.pinhole import depth_points
from pix2g_kg.schema.transforms import moved

SAMPLE_FRAMES = 16
"""Spread over a recording, these are enough to find up."""
SAMPLES_ACROSS = 40
SAME_DIRECTION = np.cos(np.radians(10))
"""Normals from a depth camera scatter by about this much."""
MIN_SURFACE_SHARE = 0.02
LEVEL = np.cos(np.radians(1))
"""Input that is level within a degree keeps its coordinates."""
MAX_ROLL = 0.3
"""Sine of the angle by which people and robots let a camera's x axis leave the horizontal."""
MIN_PAN = 0.15
"""Radians, as a standard deviation. Less is a camera that shakes."""
FLOOR_BAND_M = 0.04


def find_upright(frames: Sequence[Frame], stated_up: str = "auto") -> np.ndarray | None:
    """map_from_input with the floor at z = 0, or None for input that is already level or shows no surfaces."""
    points, normals = (np.concatenate(parts) for parts in zip(*map(_surfaces, frames), strict=True))
    if not len(points):
        return None
    directions = _main_directions(normals)
    if stated_up == "auto":
        up = _guess_up(directions, np.array([frame.map_from_camera[:3, :3] for frame in frames]))
    else:
        up = np.eye(3)["xyz".index(stated_up[-1])] * (-1 if stated_up[0] == "-" else 1)
        up = max([up / np.sqrt(2), *directions], key=up.dot)  # a surface within 45 degrees, if there is one
    for _ in range(3):
        up = _square_up(up / np.linalg.norm(up), normals)
    if up[2] > LEVEL:
        return None

    map_from_input = np.eye(4)
    axis = np.array([up[1], -up[0], 0]) if abs(up[2]) < 1 - 1e-12 else np.array([1.0, 0, 0])
    map_from_input[:3, :3] = cv2.Rodrigues(axis / np.linalg.norm(axis) * np.arccos(np.clip(up[2], -1, 1)))[0]
    heights = points @ up
    facing_up = heights[normals @ up > SAME_DIRECTION]
    lowest = np.quantile(facing_up if len(facing_up) else heights, MIN_SURFACE_SHARE, method="nearest")
    near_floor = facing_up[facing_up < lowest + 2 * FLOOR_BAND_M]
    map_from_input[2, 3] = -(np.median(near_floor) if len(near_floor) else lowest)
    return map_from_input


def _surfaces(frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """Points on flat surfaces, and their normals towards the camera, in the input's frame."""
    assert frame.depth is not None
    grid = depth_points(frame.depth, frame.intrinsics, max(1, frame.size[0] // SAMPLES_ACROSS))
    middle = grid[1:-1, 1:-1]
    left, right, above, below = (
        side - middle for side in (grid[1:-1, :-2], grid[1:-1, 2:], grid[:-2, 1:-1], grid[2:, 1:-1])
    )
    normals = np.cross(below - above, right - left)
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True) + 1e-12
    flat = cv2.erode((grid[..., 2] > 0).astype(np.uint8), np.ones((3, 3), np.uint8))[1:-1, 1:-1] > 0
    for side in (left, above):
        flat &= abs((side * normals).sum(-1)) < 0.15 * np.linalg.norm(side, axis=-1)
    return moved(frame.map_from_camera, middle[flat]), normals[flat] @ frame.map_from_camera[:3, :3].T


def _main_directions(normals: np.ndarray) -> list[np.ndarray]:
    """The ways that floors, walls and other large surfaces face, the largest first."""
    left = normals[:: len(normals) // 1500 + 1]
    fewest, directions = MIN_SURFACE_SHARE * len(left), []
    while len(left):
        alike = left @ left.T > SAME_DIRECTION
        members = alike[alike.sum(axis=1).argmax()]
        if members.sum() < fewest:
            break
        total = left[members].sum(axis=0)
        directions.append(total / np.linalg.norm(total))
        left = left[left @ directions[-1] < np.cos(np.radians(30))]
    return directions


def _guess_up(directions: list[np.ndarray], cameras: np.ndarray) -> np.ndarray:
    """A floor looks just like a wall, so the way that the camera was held decides."""
    across, held_up, z = cameras[:, :, 0], -cameras[:, :, 1].mean(axis=0), np.array([0, 0, 1.0])
    # A ceiling looks just like a wall, too. But a camera that faces +z and pans about it faces the ceiling.
    tilting, panning = (np.linalg.norm(cameras[:, axis].std(axis=0)) for axis in (2, 0))
    if cameras[:, 2, 2].mean() > 0.5 and panning > max(MIN_PAN, 3 * tilting):
        return z
    # Two walls tell up where no floor is seen.
    corners = [np.cross(a, b) for a, b in combinations(directions[:4], 2) if abs(a @ b) < 0.5]
    candidates = [*directions, *(corner / np.linalg.norm(corner) * np.sign(corner @ held_up) for corner in corners)]
    unrolled = [up for up in candidates if np.sqrt(np.mean((across @ up) ** 2)) < MAX_ROLL and up @ held_up > 0.1]
    if unrolled:
        return max(unrolled, key=lambda up: (up[2] > SAME_DIRECTION, up @ held_up))
    on_its_side = any(up[2] > SAME_DIRECTION for up in directions)
    return z if on_its_side or held_up[2] > 0.5 or not held_up.any() else held_up


def _square_up(up: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """The direction most nearly along the normals of floors and tables, and across those of walls."""
    along = normals @ up
    lying, standing = normals[abs(along) > SAME_DIRECTION], normals[along**2 < 1 - SAME_DIRECTION**2]
    best = np.linalg.eigh(lying.T @ lying - standing.T @ standing + 0.01 * len(normals) * np.outer(up, up))[1][:, -1]
    return best * np.sign(best @ up)
