"""The vertical of a cloud: the direction that floors and ceilings face, and that walls stand along."""

from __future__ import annotations

import math

import numpy as np

from pix2g_kg.schema.errors import InputError
from pix2g_kg.structure.levelling.facets import ALIKE, FACET, Facets
from pix2g_kg.structure.levelling.uprightness import HEADROOM, upright_cues

LEVEL_ENOUGH = math.radians(1)
"""A cloud this level keeps its coordinates."""
Z_PRIOR, AXIS_PRIOR = 2.6, 1.6
"""Odds, before looking, for a direction near z, and for a slanted z or x or y exactly, against any other."""
SURE = 1.3
"""If another direction beats z by less than this factor, the user is asked."""
CONTESTED = 2.5
"""Directions that score within this factor of the best are looked at more closely."""
CUE_WEIGHT = 0.2
FEWEST_RACK_FACES = 4
"""Two rows. One may be a mezzanine."""
AISLE = 1.5
"""Metres. A pallet truck needs no less."""


def axis_named(name: str) -> np.ndarray:
    return np.eye(3)["xyz".index(name[-1])] * (-1 if name[0] == "-" else 1)


def turn_to_z(up: np.ndarray) -> np.ndarray:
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


def told_up(facets: Facets, axis: str) -> np.ndarray:
    told = axis_named(axis)
    near = [
        direction for _, direction in ranked_directions(facets) if abs(direction @ told) > math.cos(math.radians(50))
    ]
    return facets.refined(near[0] * np.sign(near[0] @ told)) if near else told


def find_vertical(points: np.ndarray, facets: Facets) -> np.ndarray:
    """A unit vector that points up or down, with its largest part positive."""
    ranked = ranked_directions(facets)
    rivals = [(score, direction) for score, direction in ranked if score * CONTESTED > ranked[0][0]]
    if len(rivals) > 1:
        # A narrow tower has the planes of a long building on its side. Only furniture and doors tell them apart.
        rivals = [(score * _lived_in(points, facets, direction), direction) for score, direction in rivals]
        ranked = sorted(rivals, key=lambda pair: -pair[0]) + ranked[len(rivals) :]
    best, up = ranked[0]
    for score, z in [pair for pair in ranked if abs(up[2]) < 0.5 and abs(pair[1][2]) > 0.7][:1]:
        gaps = _gaps_around_planes(facets, up, z)
        # One storey without floor or ceiling has only walls, any two of which could pass for those.
        walls_only = _extent(facets, z) < HEADROOM[0] + FACET < HEADROOM[1] < _extent(facets, up)
        if all(gaps) or walls_only:
            up = z
        elif score * SURE > best or any(gaps):
            other = "xy"[np.abs(up[:2]).argmax()]
            raise InputError(f"The cloud looks as if {other} is up, but z may be. Give --up (z, y, -y, x or -x).")
    up = facets.refined(up)
    return up * np.sign(up[np.abs(up).argmax()])


def _lived_in(points: np.ndarray, facets: Facets, direction: np.ndarray) -> float:
    """A factor from 1 up: how plainly furniture and doors stand on one end of this direction."""
    direction = facets.refined(direction)
    cues = upright_cues(points @ turn_to_z(direction).T, facets.planes(direction)[0], facets.spacing, None)
    return math.exp(CUE_WEIGHT * abs(sum(cues)))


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


def ranked_directions(facets: Facets) -> list[tuple[float, np.ndarray]]:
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
    is_level, is_upright = cosines > 0.97, cosines < 0.17
    floor_size = max(math.sqrt(is_level.sum() * areas.max(initial=0)), 0.1 * len(cosines))
    share_square = (is_level | is_upright).mean()
    gaps = np.diff(heights)
    widest_gap = gaps.max(initial=0)
    room_like = np.interp(widest_gap, [1.9, 2.3, 3.5, 5.0], [0.5, 1.3, 1.3, 0.6]) if widest_gap > 1 else 1.0
    storeys = max(((gaps > HEADROOM[0]) & (gaps < HEADROOM[1])).sum(), 1)
    storey_height = np.clip(extent / storeys, 3.7, 10)
    # The powers weigh the cues against each other.
    for_it = floor_size**0.8 * share_square**3 * room_like
    against_it = storey_height**1.5
    return float(_prior_odds(direction) * for_it / against_it)


def _prior_odds(direction: np.ndarray) -> float:
    """That this direction is up, before looking at the cloud."""
    off_x, off_y, off_z = np.degrees(np.arccos(np.abs(direction).clip(max=1)))
    if min(off_x, off_y) < 2:
        return AXIS_PRIOR
    return float(np.interp(off_z, [6, 12, 40, 55], [Z_PRIOR, AXIS_PRIOR, AXIS_PRIOR, 1]))
