"""Which way is up in a cloud, and in what unit it is measured."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import Settings
from pix2g_kg.structure.facets import Facets, find_facets
from pix2g_kg.structure.grouping import distinct
from pix2g_kg.structure.strays import thinned, without_strays

METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "ft": 0.3048, "in": 0.0254}
LEVEL_ENOUGH = math.radians(1)
"""A cloud this level keeps its coordinates."""
HEADROOM = (2.0, 4.5)
"""Metres from floor to ceiling in all but halls."""
FURNITURE = (0.45, 1.15)
"""Metres above a floor where desks and chairs are. As far under a ceiling there is little, even with beams."""
UPSIDE_DOWN = 1.2
"""The cloud is turned over only if this many times more hangs from its ceilings than stands on its floors."""


def find_frame(points: np.ndarray, settings: Settings) -> np.ndarray:
    """`map_from_input`, scale included: the identity for a metric, z-up cloud that is level within a degree."""
    if len(points) < 100:
        raise InputError(f"The cloud has only {len(points)} points, too few to show a room. Give the whole map.")
    points = without_strays(thinned(points, 400_000))
    centre = np.median(thinned(points, 10_000), axis=0)
    points = points - centre
    scale = METRES[settings.units] if settings.units != "auto" else _guess_scale(points)
    points *= scale
    facets = find_facets(points)
    up = _find_up(facets, settings.up)
    if settings.up == "auto" and _upside_down(points, facets, up):
        up = -up
    frame = np.eye(4)
    frame[:3, :3] = scale * _turn_to_z(up)
    if up[2] > math.cos(math.radians(45)) and np.abs(centre).max() * scale > 1000:
        # Surveyed coordinates stay where they are, which turning about a far origin would not do.
        frame[:3, 3] = scale * centre - frame[:3, :3] @ centre
    return frame


def _turn_to_z(up: np.ndarray) -> np.ndarray:
    """The smallest rotation that levels, after an exact quarter or half turn where another axis is up."""
    axis = int(np.abs(up).argmax())
    z = np.eye(3)[axis] * np.sign(up[axis])
    x = np.eye(3)[1 if axis == 0 else 0]
    square = np.array([x, np.cross(z, x), z])
    up = square @ up
    if up[2] >= math.cos(LEVEL_ENOUGH):
        return square
    skew = np.array([[0, 0, -up[0]], [0, 0, -up[1]], [up[0], up[1], 0]])
    return (np.eye(3) + skew + skew @ skew / (1 + up[2])) @ square


def _guess_scale(points: np.ndarray) -> float:
    """From the cloud's thinnest extent, which is at least a room's height and at most a tower's."""
    sample = thinned(points, 20_000)
    axes = np.linalg.eigh(np.cov(sample.T))[1]
    thinnest, middle, _ = np.sort(np.ptp(np.quantile(sample @ axes, [0.005, 0.995], axis=0), axis=0))
    if thinnest < 70 and (middle < 1500 or thinnest > 1):
        return 1.0
    for unit in ("mm", "cm"):
        if thinnest * METRES[unit] < 1.5:
            continue
        scaled = points * METRES[unit]
        facets = find_facets(scaled)
        gaps = np.diff(facets.planes(_find_up(facets, "auto"))[0])
        if ((gaps > HEADROOM[0]) & (gaps < HEADROOM[1])).any() or (unit == "mm" and 2.0 < thinnest / 1000 < 15):
            return METRES[unit]
    raise InputError(
        f"The cloud is {thinnest:.0f} units across at its thinnest, so its unit is unclear. "
        "Give --units (m, cm, mm, ft or in)."
    )


def _find_up(facets: Facets, hint: str) -> np.ndarray:
    directions = facets.directions()
    if hint != "auto":
        told = np.eye(3)["xyz".index(hint[-1])] * (-1 if hint[0] == "-" else 1)
        best = max(directions, key=lambda direction: abs(direction @ told), default=told)
        return facets.refined(best * np.sign(best @ told)) if abs(best @ told) > math.cos(math.radians(45)) else told
    if not directions:
        return np.array([0.0, 0.0, 1.0])
    up = facets.refined(max(directions, key=lambda direction: _likeness_to_up(facets, direction)))
    return up * np.sign(up[np.abs(up).argmax()])


def _likeness_to_up(facets: Facets, direction: np.ndarray) -> float:
    """Floors and ceilings are the largest planes, lie a room's height apart, and everything else is upright."""
    heights, areas = facets.planes(direction)
    cosines = np.abs(facets.normals @ direction)
    # Where neither floor nor ceiling was seen, the direction that no surface faces is up.
    size = math.sqrt((cosines > 0.97).sum() * areas.max()) if len(areas) else 0.0
    size = max(size, len(cosines) * (0.5 if (cosines > 0.97).mean() < 0.03 else 0.05))
    tidy = ((cosines > 0.97) | (cosines < 0.17)).mean() ** 3
    gap = np.diff(heights).max() if len(heights) > 1 else None
    fit = 1.0 if gap is None else float(np.interp(gap, [1.9, 2.3, 3.2, 4.5], [0.2, 2.0, 2.0, 0.7]))
    habit = float(np.interp(abs(direction[2]), [0.5, 0.9], [1.0, 2.0]))
    return size * tidy * fit * habit


def _upside_down(points: np.ndarray, facets: Facets, up: np.ndarray) -> bool:
    levelled = points @ _turn_to_z(up).T
    voxels = np.floor(levelled / (0.2, 0.2, 0.1)).astype(np.int64)
    low = voxels[:, 2].min()
    layers = distinct((voxels[:, 0] << 40) + (voxels[:, 1] << 20) + voxels[:, 2] - low) & (1 << 20) - 1
    z = (layers + low + 0.5) * 0.1
    bottom, top = np.quantile(z, [0.005, 0.995])
    bounds = np.unique([bottom, *facets.planes(up)[0], top])
    standing = hanging = 0
    for floor, ceiling in pairwise(bounds):
        if HEADROOM[0] < ceiling - floor < HEADROOM[1]:
            standing += int(((z > floor + FURNITURE[0]) & (z < floor + FURNITURE[1])).sum())
            hanging += int(((z < ceiling - FURNITURE[0]) & (z > ceiling - FURNITURE[1])).sum())
    return hanging > UPSIDE_DOWN * standing
