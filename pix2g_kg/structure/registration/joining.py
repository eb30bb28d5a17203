"""Checks a new visit against the site at the place where it claims to be, and searches for it if that is wrong."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from pix2g_kg.schema.transforms import moved_in_plan, planar_pose, yaw_of
from pix2g_kg.structure.registration.refining import Fit, Levels, refined
from pix2g_kg.structure.registration.search import SAME_FLOOR, distinct, guesses, level_pairs, likely_turns, median_rise
from pix2g_kg.structure.registration.wall_points import Overlap, overlap, wall_length
from pix2g_kg.structure.storeys.shapes import LOWEST_STOREY

GOOD_FIT, GOOD_SMALL_FIT = 0.92, 0.97
"""Least agreement of walls for a visit to be moved. Two floors of one building reach 0.86, and in a small part 0.92."""
SMALL_FLOOR = 50.0
"""Square metres. A visit that shares less floor with the site needs the higher agreement."""
LEAST_CLASH = 3.0
"""Metres of clashing wall below which two maps do not contradict each other."""
TOUCHING = 0.1
"""Share of the smaller map's walls up to which an agreement may be two outer walls that touch by chance."""
LEAST_FIT = Overlap(agreeing=20.0, floor=10.0)
"""What a visit must share with the site to be moved: more than one small room."""
RIVAL_WALLS, RIVAL_FLOOR, RIVAL_CLASH = 0.3, 0.03, 2.0
"""A second fit leaves the place in doubt if it has these shares of the best one's walls and floor, and clashes at most
this many times as often. It may be much smaller: a symmetric building fits its own mirror image best of all."""
NOISE = 0.01
"""Share of walls that clash in any case, as people and doors move."""
NUDGE = 0.6
"""Metres by which a fit may differ from the claimed place and still be that place."""
SQUARE = math.radians(0.4)
"""Within this of a right angle, two frames stand square to each other."""
TURNS, REFINED = 5, 30
"""How many turns are tried, and how many guesses refined."""
_TURN_ERRORS = np.radians([-2.4, -1.2, 1.2, 2.4])
"""By which the directions of walls can mislead, where a building has many."""
_REACHES = 0.8, 0.6, 0.45, 0.3, 0.2, 0.15, 0.1, 0.1
"""Metres within which ICP pairs points, round by round."""

Verdict = Literal["agrees", "apart", "contradicts"]


class Join(NamedTuple):
    site_from_visit: np.ndarray
    overlap: Overlap


def verdict(visit: Levels, site: Levels, least_agreement: float) -> Verdict:
    """What the site says of the visit where it lies. They are 'apart' if they share too little to tell."""
    pairs = [(visit[i], site[j]) for i, j in level_pairs(visit, site, LOWEST_STOREY)]
    shared = overlap(pairs, np.eye(4))
    if shared.agreement < least_agreement and shared.clashing > LEAST_CLASH:
        return "contradicts"
    is_at_wrong_height = all(abs(one.elevation - other.elevation) > SAME_FLOOR for one, other in pairs)
    if shared.floor > LEAST_FIT.floor and is_at_wrong_height:
        return "contradicts"
    walls = min(wall_length(visit), wall_length(site))
    return "agrees" if shared.agreeing > max(2 * LEAST_CLASH, TOUCHING * walls) else "apart"


def nudged(visit: Levels, site: Levels, least_agreement: float) -> Join | None:
    """A fit right beside the claimed place, which then needs no search."""
    if not (pairs := level_pairs(visit, site, LOWEST_STOREY)):
        return None
    rise = median_rise(visit, site, pairs)
    join = _joined(Fit(planar_pose(0, 0, 0, rise), pairs, 0.0), visit, site)
    points = np.concatenate([level.points for level in visit])
    is_near = np.abs(moved_in_plan(join.site_from_visit, points) - points).max() < NUDGE
    return join if is_near and _is_sound(join.overlap, least_agreement) else None


def best_fits(
    visit: Levels,
    site: Levels,
    least_agreement: float,
    *,
    unless_square: bool = False,
) -> list[Join]:
    """The best sound fit and then its rivals. Only a list of one says where the visit belongs.

    Twin buildings and the tiles of one survey stand square to each other, and the frames of two SLAM runs seldom do.
    With `unless_square`, such a visit has no fit.
    """
    if not visit or not site:
        return []
    turns = likely_turns(visit, site, TURNS)
    if unless_square and _is_square(turns[0]):
        return []
    joins = _joins(visit, site, turns)
    if not any(_is_sound(join.overlap, least_agreement) for join in joins):
        joins += _joins(visit, site, [turn + error for turn in turns for error in _TURN_ERRORS])
    sound = [join for join in joins if _is_sound(join.overlap, least_agreement)]
    best = max(sound, key=lambda join: _worth(join.overlap), default=None)
    if best is None or (unless_square and _is_square(yaw_of(best.site_from_visit))):
        return []
    points = np.concatenate([level.points for level in visit])
    return [best, *(join for join in joins if _is_rival(join, best, points))]


def _joins(visit: Levels, site: Levels, turns: Sequence[float]) -> list[Join]:
    rough = guesses(visit, site, turns, use_floor=True)
    likely = distinct([guess for guess in rough[: 4 * REFINED] if guess.support > 0], visit)
    return [_joined(guess, visit, site) for guess in likely[:REFINED]]


def _is_square(turn: float) -> bool:
    return abs(math.remainder(turn, math.pi / 2)) < SQUARE


def _joined(guess: Fit, visit: Levels, site: Levels) -> Join:
    site_from_visit = refined(guess, visit, site, _REACHES).target_from_source
    return Join(site_from_visit, overlap([(visit[i], site[j]) for i, j in guess.pairs], site_from_visit))


def _is_sound(shared: Overlap, least_agreement: float) -> bool:
    is_large = shared.agreeing >= LEAST_FIT.agreeing and shared.floor >= LEAST_FIT.floor
    return is_large and shared.agreement >= max(
        least_agreement, GOOD_SMALL_FIT if shared.floor < SMALL_FLOOR else GOOD_FIT
    )


def _worth(shared: Overlap) -> float:
    """Ranks fits by the metres of wall that agree, against the share that clashes."""
    return shared.agreeing / (1 - shared.agreement + NOISE)


def _is_rival(join: Join, best: Join, points: np.ndarray) -> bool:
    difference = join.site_from_visit - best.site_from_visit
    apart_in_plan = np.median(np.hypot(*moved_in_plan(difference, points).T))
    is_elsewhere = max(apart_in_plan, abs(difference[2, 3])) > NUDGE
    own, other = join.overlap, best.overlap
    is_large = own.agreeing > RIVAL_WALLS * other.agreeing and own.floor > RIVAL_FLOOR * other.floor
    is_clean = 1 - own.agreement < RIVAL_CLASH * (1 - other.agreement) + NOISE
    return is_elsewhere and is_large and is_clean
