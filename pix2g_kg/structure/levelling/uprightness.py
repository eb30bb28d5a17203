"""Whether a levelled cloud is the right way up. Each cue gives log-odds for upright against upside down."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pix2g_kg.structure.grouping import distinct
from pix2g_kg.structure.levelling.lintels import count_doors
from pix2g_kg.structure.levelling.strays import subsample

HEADROOM = (2.0, 4.5)
"""Metres from floor to ceiling in all but halls."""
SLAB = 0.6
"""Metres. Planes closer than this are the two faces of a slab, or a ceiling and its beams."""
SENSOR_OVER_FLOOR = ((-0.5, -0.2, 1.0, 1.7, 2.1), (0.03, 1, 1, 0.45, 0.03))
"""Metres, and how usual each is. SLAM puts the origin at the sensor, or on the floor under it."""
SENSOR_UNDER_CEILING = ((0.5, 1.0, 1.6), (0.03, 0.25, 1))
SENSOR_UNDER_HIGHEST_POINTS = ((0.2, 1.0), (0.1, 1))
"""The same, where no ceiling was seen."""
STARTED_NEAR = 8.0
"""Metres. If no point lies this near the origin in plan, the origin is not where a sensor stood."""
LEGS, TOPS = (0.15, 0.5), (0.6, 1.1)
"""Metres above a floor that furniture fills. Under a ceiling, beams fill only the first and ducts only the second."""
COLUMN = 0.2
"""Metres, in a dense cloud."""
LINTEL_REACH = 0.6
"""Metres. What hangs this near a wall may be the lintel of a door."""
PER_DOOR = 1.5
"""Log-odds."""


class Cues(NamedTuple):
    origin: float
    furniture: float
    doors: float


STRONGEST = Cues(origin=6.0, furniture=3.0, doors=3.5)
"""Each cue can mislead: a survey's origin lies anywhere, deep beams pass for cupboards, and benches for lintels."""


def upright_cues(levelled: np.ndarray, planes: np.ndarray, spacing: float, origin: np.ndarray | None) -> Cues:
    """`planes` are the heights of the large level planes, and `origin` is the input's, in the same frame."""
    bounds = storey_bounds(levelled, planes)
    cues = (
        0.0 if origin is None else origin_cue(levelled, planes, bounds, origin),
        furniture_cue(levelled, bounds, spacing),
        door_cue(levelled, bounds),
    )
    return Cues(*np.clip(cues, np.negative(STRONGEST), STRONGEST).tolist())


def storey_bounds(levelled: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Heights of floors and ceilings, rising. Where the cloud goes on past the last plane, its end is one too."""
    low, high = np.quantile(subsample(levelled[:, 2], 50_000), [0.015, 0.985])
    ends = [end for end in (low, high) if np.abs(planes - end).min(initial=np.inf) > SLAB]
    return np.unique([*planes, *ends])


def origin_cue(levelled: np.ndarray, planes: np.ndarray, bounds: np.ndarray, origin: np.ndarray) -> float:
    """A sensor is carried nearer to the floor than to the ceiling."""
    if len(bounds) < 2 or np.abs(subsample(levelled, 50_000) - origin)[:, :2].max(axis=1).min() > STARTED_NEAR:
        return 0.0
    z = float(origin[2])
    # The origin's own storey ends at the nearest bounds. An origin on an outer plane belongs to the storey inside.
    above = int(np.clip(np.searchsorted(bounds, z), 1, len(bounds) - 1))
    bottom, top = bounds[above - 1 : above + 1]
    if top - bottom < HEADROOM[0]:  # One of them is a stage or the tops of desks.
        bottom, top = (bottom, bounds[-1]) if bounds[-1] - top > bottom - bounds[0] else (bounds[0], top)
    between_storeys = bounds[0] < z - HEADROOM[0] and bounds[-1] > z + HEADROOM[0]
    if not bottom - SLAB < z < top + SLAB or (between_storeys and min(z - bottom, top - z) < SLAB / 2):
        return 0.0

    def likelihood(to_floor: float, to_ceiling: float, ceiling_seen: bool) -> float:
        under = SENSOR_UNDER_CEILING if ceiling_seen else SENSOR_UNDER_HIGHEST_POINTS
        return float(np.interp(to_floor, *SENSOR_OVER_FLOOR) * np.interp(to_ceiling, *under))

    return math.log(likelihood(z - bottom, top - z, top in planes) / likelihood(top - z, z - bottom, bottom in planes))


def furniture_cue(levelled: np.ndarray, bounds: np.ndarray, spacing: float) -> float:
    """Away from the walls, more stands on a floor than hangs from a ceiling."""
    z, edge = levelled[:, 2].copy(), max(COLUMN, spacing)
    cells = np.floor(levelled[:, :2] / edge).astype(np.int64)
    column = (cells[:, 0] << 20) + cells[:, 1]
    steps = np.arange(-round(LINTEL_REACH / edge), round(LINTEL_REACH / edge) + 1)
    around = (steps[:, None] << 20) + steps

    def filled(height: np.ndarray, low: float, high: float) -> np.ndarray:
        return distinct(column[(height > low) & (height < high)])

    attached, wall_columns = np.zeros(2), 0
    for floor, ceiling in pairwise(bounds):
        if ceiling - floor < HEADROOM[0]:
            continue
        heights = z - floor, ceiling - z
        tops = [filled(height, *TOPS) for height in heights]
        walls = np.intersect1d(tops[0], tops[1], assume_unique=True)
        by_walls = distinct(np.add.outer(walls, around).ravel())
        wall_columns += len(walls)
        for end, height in enumerate(heights):
            things = np.intersect1d(tops[end], filled(height, *LEGS), assume_unique=True)
            attached[end] += np.isin(things, by_walls, assume_unique=True, invert=True).sum()
    by_chance = 3 + wall_columns / 100
    return math.log((attached[0] + by_chance) / (attached[1] + by_chance))


def door_cue(levelled: np.ndarray, bounds: np.ndarray) -> float:
    """A doorway reaches the floor, and has a lintel. The best-seen storey speaks for all."""
    storeys = [pair for pair in pairwise(bounds) if pair[1] - pair[0] > HEADROOM[0]]
    if not storeys:
        return 0.0
    z = levelled[:, 2]
    floor, ceiling = max(storeys, key=lambda ends: np.count_nonzero((z > ends[0]) & (z < ends[1])))
    points = levelled[(z > floor) & (z < ceiling)]
    upright, overturned = points - (0, 0, floor), (points - (0, 0, ceiling)) * (1, 1, -1)
    return PER_DOOR * (count_doors(upright) - count_doors(overturned))
