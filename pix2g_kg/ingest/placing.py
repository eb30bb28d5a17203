"""Moves a robot's observations from its own map frame into the site's."""

from __future__ import annotations

import numpy as np
from msgspec.structs import replace

from pix2g_kg.ingest.poses import rigid
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import Cloud, Frame, Grid, Observation, PoseCorrection, Scan
from pix2g_kg.schema.settings import Settings
from pix2g_kg.schema.transforms import moved, planar_pose


def site_from_robot(settings: Settings, robot: str) -> np.ndarray | None:
    if (numbers := settings.transforms.get(robot)) is None:
        return None
    return given_pose(numbers, f"transforms.{robot}")


def given_pose(numbers: tuple[float, ...], setting: str) -> np.ndarray:
    if np.isfinite(numbers).all():
        if len(numbers) == 4:
            x, y, z, yaw = numbers
            return planar_pose(x, y, np.radians(yaw), z)
        if len(numbers) == 7 and any(numbers[3:]):
            return rigid(np.array(numbers))
    raise InputError(f"The setting {setting} must be [x, y, z, yaw in degrees] or [x, y, z, qx, qy, qz, qw].")


def placed(observation: Observation, site_from_map: np.ndarray) -> Observation:
    match observation:
        case Cloud(points=points, free=free):
            free = None if free is None else moved(site_from_map, free)
            return replace(observation, points=moved(site_from_map, points), free=free)
        case Grid():
            return replace(observation, map_from_grid=site_from_map @ observation.map_from_grid)
        case Frame():
            return replace(observation, map_from_camera=site_from_map @ observation.map_from_camera)
        case Scan() | PoseCorrection():
            return replace(observation, map_from_sensor=site_from_map @ observation.map_from_sensor)
    return observation
