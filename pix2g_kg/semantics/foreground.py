"""Which of the points in a detection's box lie on its object.

A box also holds floor, wall, table top and whatever stands in front. Those surfaces are set aside, and of the rest
the band of range is taken that fills the box, stops at its edges, and gives the object a believable size.
"""

from __future__ import annotations

import math

import numpy as np

from pix2g_kg.schema.observations import Detection
from pix2g_kg.schema.vocabulary import ObjectClass
from pix2g_kg.semantics.priors import UNLISTED, prior_of
from pix2g_kg.semantics.view import View

WORKTOP, WORKTOP_ROUGHNESS = (0.62, 1.1), 0.06
"""Metres above the floor, which is higher than a seat; and the thickness of a top with the sensor's noise."""
UNBROKEN = 0.2
"""Metres. A long thing seen from its end goes on for as long as its points leave no wider gap."""
RANGE_STEP = 0.05
MAX_SURPRISE = 9.0
"""Three sigmas: a box that makes its object this odd a size at every range is a false detection."""

# Tiles: six each way inside the box, a band of doubt along its edges, and a ring beyond that.
_EDGES = np.array([-0.1, 0, 1 / 6, 2 / 6, 3 / 6, 4 / 6, 5 / 6, 1, 1.1])
_RING = 0.3
_SIDE = len(_EDGES) + 1
_FILL = np.pad(np.outer([2, 3, 3, 3, 3, 2], [1, 2, 3, 3, 2, 1]) / 192, 2)
_TOP = np.pad(np.outer([1, 0, 0, 0, 0, 0], np.ones(6)) / 6, 2)
_BEYOND = np.pad(np.zeros((_SIDE - 2, _SIDE - 2)), 1, constant_values=1 / (4 * _SIDE - 4))
_WEIGHTS = np.stack([_FILL, _TOP, _BEYOND]).reshape(3, -1).T


def worktops(view: View, floor: float) -> np.ndarray:
    """Which points lie on a flat surface at about a table's height, with nothing standing over them."""
    heights = view.offsets[:, 2]
    raised = np.flatnonzero((heights > floor + WORKTOP[0]) & (heights < floor + WORKTOP[1] + 0.1))
    column = view.columns[raised]
    low, high = np.full((2, view.column_count), [[np.inf], [-np.inf]], np.float32)
    np.minimum.at(low, column, heights[raised])
    np.maximum.at(high, column, heights[raised])
    flat = np.zeros(len(heights), bool)
    flat[raised] = ((high[column] - low[column]) < WORKTOP_ROUGHNESS) & (heights[raised] < min(0, floor + WORKTOP[1]))
    return flat


def foreground(view: View, detection: Detection, free: np.ndarray, flat: np.ndarray, floor: float) -> np.ndarray:
    """Indices of the object's points among those that are `free`.

    `flat` marks the worktops. `floor` is a height above the eye, or NaN.
    """
    left, top, right, bottom = detection.box
    prior = prior_of(detection.label)
    slack_x, slack_y = _RING * (right - left), _RING * (bottom - top)
    near = np.flatnonzero(free & (view.u > left - slack_x) & (view.u < right + slack_x) & (view.v < bottom + slack_y))
    across, down = (view.u[near] - left) / (right - left), (view.v[near] - top) / (bottom - top)
    between = (across >= 0) & (across < 1)
    boxed = between & (down >= 0) & (down < 1)
    # A LiDAR may cross a low thing with one beam, which looks the same as a flat surface.
    aside = flat[near] & (not prior.stretches and prior.size[2] > (0.1 if view.dense else 0.2))
    base = aside & boxed & (down < 0.9) & (prior.stands == "furniture")
    boxed &= ~aside
    inside = boxed.copy()
    if detection.mask is not None and detection.mask.size:
        rows, columns = detection.mask.shape[:2]
        inside[boxed] = detection.mask[(down[boxed] * rows).astype(int), (across[boxed] * columns).astype(int)]
    else:
        # Points under something that rises above the box belong to that taller thing, unless ours hangs on it.
        is_taller = np.zeros(view.column_count, bool)
        is_taller[view.columns[near[between & (down < -0.12)]]] = True
        inside &= ~is_taller[view.columns[near]]
        hangs = prior.stands != "floor" and prior.size[1] < 0.2 and prior.size[2] > 0.25
        inside = boxed if (hangs or prior is UNLISTED) and inside.sum() < 0.3 * boxed.sum() else inside
    if prior.stands == "floor":
        inside = inside & ~(view.offsets[near, 2] > floor + 1.35 * prior.size[2] + 0.1)
    if not inside.any():
        return near[inside]
    counted = inside | (~boxed & ~aside & (down > -_RING))
    tiles = np.searchsorted(_EDGES, down[counted], "right") * _SIDE + np.searchsorted(_EDGES, across[counted], "right")
    steps = (view.reach[near] / RANGE_STEP).astype(np.intp)
    count = steps.max() + 1
    # For each step and tile, the first step from there on that has a point in that tile.
    next_hit = np.full((count + 1, _SIDE**2), count, np.int32)
    next_hit[steps[counted], tiles] = steps[counted]
    next_hit = np.minimum.accumulate(next_hit[::-1])[::-1]
    start, end = _best_band(view, detection, np.flatnonzero(np.bincount(steps[inside])), next_hit[:-1], floor)
    # Flat points just in front, and well inside the box, are the object's own base, such as a laptop's keys.
    base &= (steps >= start - prior.size[1] / RANGE_STEP) & (steps < start)
    return near[base | (inside & (steps >= start) & (steps < end))]


def _best_band(
    view: View, detection: Detection, starts: np.ndarray, next_hit: np.ndarray, floor: float
) -> tuple[int, int]:
    """From and to, in steps of range. `starts` are the steps worth trying."""
    prior = prior_of(detection.label)
    reach = (starts + 0.5) * RANGE_STEP
    per_metre = view.box_per_metre(detection.box)
    width = per_metre[0] * reach
    extent = np.full(len(starts), 1.1 * prior.size[0])
    if prior is UNLISTED or prior.stretches:
        extent = np.maximum(width, extent * prior.stretches)
    ends = np.minimum(starts + np.ceil(extent / RANGE_STEP + 1).astype(np.intp), len(next_hit))
    fronts = starts + (ends - starts + 2) // 3
    whole, front = (((next_hit[starts] < to[:, None]) @ _WEIGHTS).T for to in (ends, fronts))
    # Of two bands that fill the box equally, the one whose front holds the points wins, and then the nearer.
    score = np.log(whole[0] + front[0]) + np.log(0.25 + np.minimum(whole[1], 0.5)) - 3 * front[2] - 0.5 * np.log(reach)
    surprise = _surprise(per_metre, view.cut_edges(detection.box), prior, reach, extent, floor)
    best = int(np.argmax(score - surprise / 2))
    if surprise[best] > MAX_SURPRISE:
        return 0, 0
    end = ends[best]
    if prior.stretches:
        further = starts[np.searchsorted(starts, end) - 1 :]
        end = further[np.argmax(np.diff(further, append=np.inf) * RANGE_STEP > UNBROKEN)] + 1
    return starts[best], end


def _surprise(
    per_metre: tuple[float, float, float],
    cut_edges: list[bool],
    prior: ObjectClass,
    reach: np.ndarray,
    extent: np.ndarray,
    floor: float,
) -> np.ndarray:
    """Squared sigmas by which the box, at each range, is the wrong size or reaches under the floor."""
    across, upper, lower = per_metre
    surprise = (np.fmax(floor - lower * reach - 0.15, 0) / 0.2) ** 2
    if prior is UNLISTED:
        return surprise
    length, width, height = prior.size
    cut_left, cut_top, cut_right, cut_bottom = cut_edges
    widest = math.hypot(length, width) * (4 if prior.stretches else 1.3)
    surprise += _misfit(across * reach, 0.0 if cut_left or cut_right else 0.7 * width, widest)
    tallest = 1.3 * height + max(0.0, -upper) * extent
    return surprise + _misfit((upper - lower) * reach, 0.0 if cut_top or cut_bottom else 0.6 * height, tallest)


def _misfit(size: np.ndarray, least: float, most: np.ndarray | float) -> np.ndarray:
    """Too small is the lesser surprise, as part of the object may be hidden."""
    size = np.maximum(size, 1e-3)
    return (np.log(np.maximum(size / most, 1)) / 0.25) ** 2 + (np.log(np.maximum(least / size, 1)) / 0.6) ** 2
