"""From the input's frame to the graph's, which is metric, z-up and level."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Cloud, Frame, Grid, Observation, PoseCorrection, Scan
from pix2g_kg.schema.pinhole import depth_points
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.transforms import moved
from pix2g_kg.structure.fusion.voxels import voxel_filtered
from pix2g_kg.structure.levelling.flat import grid_of, is_flat
from pix2g_kg.structure.levelling.frame import find_frame
from pix2g_kg.structure.plan import StairShape
from pix2g_kg.structure.storeys.floors import Floor, find_floors
from pix2g_kg.structure.storeys.stairs import find_stairs

FEWEST_POINTS = 100
FIRST_LOOK = 4.0
"""Seconds of a recording that are held back to find its tilt."""
_MOST_HELD = 200
_DEPTH_ROWS = 120
"""Rows of a depth image that are used: finer than the map's cells at a depth camera's range."""
DEPTH_RANGE = 6.0
"""Metres. Beyond this a depth camera's error exceeds a wall's thickness."""
GROUND_RANGE = 4.0
"""Metres. Beyond this a degree of pitch moves a floor pixel by half a metre."""


class CloudStudy(NamedTuple):
    """What a cloud as a whole shows, in the graph's frame."""

    map_from_input: np.ndarray
    floors: list[Floor]
    stairs: list[StairShape]
    grid: Grid | None = None
    """For a flat cloud, the 2-D map that it is."""


def study_cloud(points: np.ndarray, map_from_input: np.ndarray | None, settings: Settings) -> CloudStudy:
    """Finds the frame too, unless the site has one already."""
    if len(points) < FEWEST_POINTS:
        remedy = "Widen --crop, which is in the input's own frame and unit" if settings.crop else "Give the whole map"
        raise InputError(f"The cloud has only {len(points)} points, too few to show a room. {remedy}.")
    if map_from_input is None:
        map_from_input = find_frame(points, settings)
    if not np.array_equal(map_from_input, np.eye(4)):
        points = moved(map_from_input, points)
    if is_flat(points):
        return CloudStudy(map_from_input, [], [], grid_of(points))
    floors = find_floors(points)
    return CloudStudy(map_from_input, floors, find_stairs(points, floors))


def points_of_depth(frame: Frame) -> np.ndarray:
    """(n, 3) in the camera's frame."""
    assert frame.depth is not None
    stride = max(frame.depth.shape[0] // _DEPTH_ROWS, 1)
    points = depth_points(frame.depth, frame.intrinsics, stride).reshape(-1, 3)
    return points[(points[:, 2] > 0) & (points[:, 2] < DEPTH_RANGE)]


def points_of_ground(frame: Frame, height: float) -> np.ndarray:
    """(n, 3) in the camera's frame: where the rays through floor pixels meet a floor `height` below the camera."""
    assert frame.ground is not None
    descent = -(frame.ground @ frame.map_from_camera[2, :3])
    near = descent > max(height, 0.01) / GROUND_RANGE
    return frame.ground[near] * (height / descent[near])[:, None]


def has_seen_enough(held: Sequence[Observation]) -> bool:
    last = held[-1]
    flat = isinstance(last, Grid) or (isinstance(last, Scan) and last.planar and not any(map(_is_spatial, held)))
    return flat or len(held) >= _MOST_HELD or abs(last.time - held[0].time) >= FIRST_LOOK


def frame_of_sweeps(held: Sequence[Observation], settings: Settings) -> np.ndarray:
    """`map_from_input` from the start of a recording. Its poses are metric, and z is vertical unless `up` is set."""
    scans = [moved(o.map_from_sensor, o.points) for o in held if isinstance(o, Scan) and not o.planar]
    if not scans:
        return np.eye(4)
    points = np.concatenate(scans[:: len(scans) // 10 + 1])
    points = voxel_filtered(points, 0.03)
    metric = replace(settings, units="m")
    if len(points) < FEWEST_POINTS:
        return np.eye(4)
    try:
        return find_frame(points, metric, z_is_vertical=True)
    except InputError:  # A running robot cannot be asked, so in doubt z is up, as ROS has it.
        return find_frame(points, replace(metric, up="z"))


def in_graph_frame(observation: Observation, map_from_input: np.ndarray) -> Observation:
    if np.array_equal(map_from_input, np.eye(4)):
        return observation
    scale = float(np.linalg.norm(map_from_input[:3, 0]))
    rigid = np.diag([1 / scale] * 3 + [1]) @ map_from_input
    rigid[:3, 3] = map_from_input[:3, 3]
    match observation:
        case Cloud(points=points, free=free, voxel=voxel):
            free = None if free is None else moved(map_from_input, free)
            return replace(observation, points=moved(map_from_input, points), free=free, voxel=voxel * scale)
        case Scan() | PoseCorrection():
            return replace(observation, map_from_sensor=rigid @ observation.map_from_sensor)
        case Frame():
            return replace(observation, map_from_camera=rigid @ observation.map_from_camera)
        case Grid():
            return replace(observation, map_from_grid=rigid @ observation.map_from_grid)
    return observation


def _is_spatial(observation: Observation) -> bool:
    return isinstance(observation, Scan) and not observation.planar
