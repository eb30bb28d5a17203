"""Which way is up in a cloud, and in what unit it is measured."""

from __future__ import annotations

import math

import numpy as np

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import METRES, Settings
from pix2g_kg.structure.levelling.facets import ALIKE, FACET, Facets, find_facets
from pix2g_kg.structure.levelling.lintels import count_doors
from pix2g_kg.structure.levelling.strays import thinned, without_strays
from pix2g_kg.structure.levelling.uprightness import HEADROOM, Load, loads

LEVEL_ENOUGH = math.radians(1)
"""A cloud this level keeps its coordinates."""
TALLEST = 70.0
"""Metres that a building's thinnest extent, be it height or width, is taken not to exceed."""
Z_HABIT, AXIS_HABIT = 2.6, 1.6
"""Odds, before looking, for a direction near z, and for a slanted z or x or y exactly, against any other."""
SURE = 1.3
"""If another direction beats z by less than this factor, the user is asked."""
FEWEST_RACK_FACES = 4
"""Two rows. One may be a mezzanine."""
AISLE = 1.5
"""Metres. A pallet truck needs no less."""


def find_frame(points: np.ndarray, settings: Settings) -> np.ndarray:
    """`map_from_input`, scale included: the identity for a metric, z-up cloud that is level within a degree."""
    if len(points) < 100:
        raise InputError(f"The cloud has only {len(points)} points, too few to show a room. Give the whole map.")
    points = without_strays(thinned(points, 400_000))
    centre = np.median(thinned(points, 10_000), axis=0)
    points = points - centre
    scale = METRES[settings.units] if settings.units != "auto" else _guess_scale(points, settings.up)
    points *= scale
    facets = find_facets(points)
    up = _find_up(points, facets) if settings.up == "auto" else _told_up(facets, settings.up)
    frame = np.eye(4)
    frame[:3, :3] = scale * _turn_to_z(up)
    if up[2] > math.cos(math.radians(45)) and np.abs(centre).max() * scale > 1000:
        # Surveyed coordinates stay where they are, which turning about a far origin would not do.
        frame[:3, 3] = scale * centre - frame[:3, :3] @ centre
    return frame


def axis_named(name: str) -> np.ndarray:
    return np.eye(3)["xyz".index(name[-1])] * (-1 if name[0] == "-" else 1)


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


def _guess_scale(points: np.ndarray, up: str) -> float:
    """The unit in which the floors and ceilings lie a room's height apart."""
    sample = thinned(points, 20_000)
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


def _feet_or_halls(points: np.ndarray, thinnest: float, told_up: str) -> float:
    """Rooms in feet have the floors and ceilings of halls in metres, so only their doors can tell."""
    points = points * METRES["ft"]
    stacked = thinnest * METRES["ft"] > 2 * HEADROOM[0] and _storeys(points) > 1
    doors = count_doors(_on_the_floor(points, told_up))
    if stacked and doors:
        return METRES["ft"]
    if stacked or doors:
        raise InputError(
            f"The cloud may be in feet: in metres, its {'doors' if doors else 'storeys'} would be 7 m high or more. "
            "Give --units (ft or m)."
        )
    return 1.0


def _on_the_floor(points: np.ndarray, told_up: str) -> np.ndarray:
    """Roughly levelled, with the lowest floor at z = 0."""
    facets = find_facets(points)
    if told_up == "auto":
        up = facets.refined(_ranked(facets)[0][1])
        up *= np.sign(up[np.abs(up).argmax()])
    else:
        up = _told_up(facets, told_up)
    levelled = points @ _turn_to_z(up).T
    lowest, planes = np.quantile(levelled[:, 2], 0.005), facets.planes(up)[0]
    levelled[:, 2] -= planes[0] if len(planes) and planes[0] < lowest + FACET else lowest
    return levelled


def _storeys(points: np.ndarray) -> int:
    """How many storeys of a usual height the cloud is, or 0 if any is not."""
    facets = find_facets(points)
    gaps = np.diff(facets.planes(_ranked(facets)[0][1])[0])
    return int((gaps > HEADROOM[0]).sum()) if gaps.max(initial=0) < HEADROOM[1] else 0


def _told_up(facets: Facets, axis: str) -> np.ndarray:
    told = axis_named(axis)
    near = [direction for _, direction in _ranked(facets) if abs(direction @ told) > math.cos(math.radians(50))]
    return facets.refined(near[0] * np.sign(near[0] @ told)) if near else told


def _find_up(points: np.ndarray, facets: Facets) -> np.ndarray:
    ranked = _ranked(facets)
    best, up = ranked[0]
    for score, z in [pair for pair in ranked if abs(up[2]) < 0.5 and abs(pair[1][2]) > 0.7][:1]:
        # A narrow tower has the planes of a long building on its side; only the furniture tells them apart.
        # And one storey without floor or ceiling has only walls, any two of which could pass for those.
        furnished = _lopsided(*_loads(points, facets, z)) and not _lopsided(*_loads(points, facets, up))
        gaps = _gaps_around_planes(facets, up, z)
        if furnished or all(gaps) or _extent(facets, z) < HEADROOM[0] + FACET < HEADROOM[1] < _extent(facets, up):
            up = z
        elif score * SURE > best or any(gaps):
            other = "xy"[np.abs(up[:2]).argmax()]
            raise InputError(f"The cloud looks as if {other} is up, but z may be. Give --up (z, y, -y, x or -x).")
    up = facets.refined(up)
    up *= np.sign(up[np.abs(up).argmax()])
    standing, hanging = _loads(points, facets, up)
    return -up if hanging.outweighs(standing) else up


def _gaps_around_planes(facets: Facets, up: np.ndarray, z: np.ndarray) -> tuple[bool, bool]:
    """Whether the inner planes that face `up` stop short of the outer two at the top of z, and at an end.

    A warehouse on its side has the planes of a block of storeys, but slabs reach the walls, and racks leave room
    under the roof and for a cross aisle.
    """
    heights = facets.planes(up)[0]
    if len(heights) < 2 + FEWEST_RACK_FACES:
        return False, False
    z = z * np.sign(z[2])
    centres = facets.centres[np.abs(facets.normals @ up) > ALIKE]
    on = np.abs((centres @ up)[:, None] - heights) < FACET / 2
    outward = np.array([z, np.cross(up, z), -np.cross(up, z)])
    first, inner, last = (
        np.quantile(centres[part] @ outward.T, 0.99, axis=0) for part in (on[:, 0], on[:, 1:-1].any(axis=1), on[:, -1])
    )
    short = np.minimum(first, last) - inner
    return bool(short[0] > FACET), bool(short[1:].max() > AISLE)


def _extent(facets: Facets, direction: np.ndarray) -> float:
    return float(np.ptp(np.quantile(facets.centres @ direction, [0.01, 0.99]))) + FACET


def _lopsided(one: Load, other: Load) -> bool:
    return one.outweighs(other) or other.outweighs(one)


def _ranked(facets: Facets) -> list[tuple[float, np.ndarray]]:
    """The directions that may be up, likeliest first."""
    directions = facets.directions()
    extents = [_extent(facets, direction) for direction in directions]
    # Few buildings are over three times as high as they are wide.
    scored = [
        (_likeness_to_up(facets, direction, extent) * min(3 * min(extents) / extent, 1), direction)
        for direction, extent in zip(directions, extents, strict=True)
    ]
    return sorted(scored, key=lambda pair: -pair[0]) or [(1.0, np.array([0.0, 0.0, 1.0]))]


def _likeness_to_up(facets: Facets, direction: np.ndarray, extent: float) -> float:
    """Floors and ceilings are large, lie a room's height apart all the way up, and everything else is upright."""
    heights, areas = facets.planes(direction)
    cosines = np.abs(facets.normals @ direction)
    # The least size stands in for a floor and a ceiling that were not seen.
    size = max(math.sqrt((cosines > 0.97).sum() * areas.max(initial=0)), 0.1 * len(cosines))
    tidy = ((cosines > 0.97) | (cosines < 0.17)).mean()
    gaps = np.diff(heights)
    fit = np.interp(gaps.max(), [1.9, 2.3, 3.5, 5.0], [0.5, 1.3, 1.3, 0.6]) if gaps.max(initial=0) > 1 else 1.0
    storeys = max(((gaps > HEADROOM[0]) & (gaps < HEADROOM[1])).sum(), 1)
    storey = np.clip(extent / storeys, 3.7, 10)
    off_x, off_y, off_z = np.degrees(np.arccos(np.abs(direction).clip(max=1)))
    habit = (
        AXIS_HABIT if min(off_x, off_y) < 2 else np.interp(off_z, [6, 12, 40, 55], [Z_HABIT, AXIS_HABIT, AXIS_HABIT, 1])
    )
    return float(size**0.8 * tidy**3 * fit * habit / storey**1.5)


def _loads(points: np.ndarray, facets: Facets, up: np.ndarray) -> tuple[Load, Load]:
    return loads(points @ _turn_to_z(up).T, facets.planes(up)[0])
