"""The length unit of a cloud, from the height of its rooms and the size of its doors."""

from __future__ import annotations

import numpy as np

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import METRES
from pix2g_kg.structure.levelling.facets import FACET, find_facets
from pix2g_kg.structure.levelling.lintels import count_doors
from pix2g_kg.structure.levelling.strays import subsample
from pix2g_kg.structure.levelling.uprightness import HEADROOM
from pix2g_kg.structure.levelling.vertical import ranked_directions, told_up, turn_to_z

TALLEST = 70.0
"""Metres that a building's thinnest extent, be it height or width, is taken not to exceed."""


def guess_scale(points: np.ndarray, up: str) -> float:
    """The unit in which the floors and ceilings lie a room's height apart."""
    sample = subsample(points, 20_000)
    axes = np.linalg.eigh(np.cov(sample.T))[1]
    thinnest, middle, _ = np.sort(np.ptp(np.quantile(sample @ axes, [0.005, 0.995], axis=0), axis=0))
    if thinnest < HEADROOM[0] / METRES["ft"] or thinnest < middle / 1000:
        return 1.0
    if thinnest < TALLEST:
        return 1.0 if _storeys(points) else _feet_or_halls(points, thinnest, up)
    units = [unit for unit in ("mm", "cm", "in") if 1.5 < thinnest * METRES[unit] < TALLEST]
    fitting = [unit for unit in units if _storeys(points * METRES[unit])]
    fitting = fitting or [
        unit for unit in units if unit != "in" and HEADROOM[0] < thinnest * METRES[unit] < HEADROOM[1]
    ]
    if len(fitting) == 1:
        return METRES[fitting[0]]
    raise InputError(
        f"The cloud is {thinnest:.0f} units across at its thinnest, so its unit is unclear. "
        "Give --units (m, cm, mm, ft or in)."
    )


def _feet_or_halls(points: np.ndarray, thinnest: float, up_axis: str) -> float:
    """Rooms in feet have the floors and ceilings of halls in metres, so only their doors can tell."""
    points = points * METRES["ft"]
    stacked = thinnest * METRES["ft"] > 2 * HEADROOM[0] and _storeys(points) > 1
    doors = count_doors(_on_the_floor(points, up_axis))
    if stacked and doors:
        return METRES["ft"]
    if stacked or doors:
        raise InputError(
            f"The cloud may be in feet: in metres, its {'doors' if doors else 'storeys'} would be 7 m high or more. "
            "Give --units (ft or m)."
        )
    return 1.0


def _on_the_floor(points: np.ndarray, up_axis: str) -> np.ndarray:
    """Roughly levelled, with the lowest floor at z = 0."""
    facets = find_facets(points)
    if up_axis == "auto":
        up = facets.refined(ranked_directions(facets)[0][1])
        up *= np.sign(up[np.abs(up).argmax()])
    else:
        up = told_up(facets, up_axis)
    levelled = points @ turn_to_z(up).T
    lowest, planes = np.quantile(levelled[:, 2], 0.005), facets.planes(up)[0]
    levelled[:, 2] -= planes[0] if len(planes) and planes[0] < lowest + FACET else lowest
    return levelled


def _storeys(points: np.ndarray) -> int:
    """How many storeys of a usual height the cloud is, or 0 if any is not."""
    facets = find_facets(points)
    gaps = np.diff(facets.planes(ranked_directions(facets)[0][1])[0])
    return int((gaps > HEADROOM[0]).sum()) if gaps.max(initial=0) < HEADROOM[1] else 0
