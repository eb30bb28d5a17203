"""Thins an observation to what the mapper would use, and rounds it so that it compresses."""

from __future__ import annotations

import numpy as np
from msgspec.structs import replace

from pix2g_kg.schema.observations import Cloud, Frame, Observation, Scan
from pix2g_kg.semantics.colours import without_image
from pix2g_kg.structure.fusion.voxels import voxel_filtered

SPACING_M = 0.03
"""Between the points that are kept. The map's cells are 5 cm."""
GRAIN_M = 1 / 256
"""A power of two, so that rounding to it leaves most bits of a float at zero. Sensors' noise is several times this."""


def compact(observation: Observation) -> Observation:
    match observation:
        case Scan(points=points, planar=False):
            return replace(observation, points=_rounded(voxel_filtered(points, SPACING_M).astype(np.float32)))
        case Cloud(points=points, replaces=True, voxel=0) if len(points):
            return replace(observation, points=_rounded(voxel_filtered(points, SPACING_M)))
        case Frame(depth=depth, detections=detections):
            frame = observation if detections is None else without_image(observation)
            return replace(frame, depth=None if depth is None else _rounded(depth.astype(np.float32)))
    return observation


def _rounded(lengths: np.ndarray) -> np.ndarray:
    return np.round(lengths / GRAIN_M) * GRAIN_M
