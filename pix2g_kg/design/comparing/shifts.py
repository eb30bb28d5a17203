"""Where each wall of a level was built: at its designed place, a little to one side, or nowhere that the scan shows.

Each possible shift of a wall gets a score in metres of face. Faces that the scan shows count for it. Floor, rooms and
other walls in the place where it would stand count against it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely

from pix2g_kg.design.comparing.strips import BIN, LARGEST_SHIFT, NOISE, TOLERANCE, Strip

STEP = 0.02
SHIFTS = np.arange(-int(LARGEST_SHIFT / STEP), int(LARGEST_SHIFT / STEP) + 1) * STEP
"""Metres to the left."""
IN_PLACE = np.abs(SHIFTS) <= 0.7 * TOLERANCE
DISPLACED = np.abs(SHIFTS) > TOLERANCE + STEP / 2
"""The shifts that are clearly within the tolerance, and those that are clearly past it."""
SEEN_SHARE, LEAST_SEEN, PLENTY_SEEN = 0.15, 0.25, 1.5
"""To be displaced, a wall must show this share of its faces, but at least and at most these metres."""
SHORT_WALL_SHARE = 0.3
"""Share of its length that a short wall must show to count as seen in its place."""
LEAST_GAIN = 0.3
"""Share of the evidence at a new place by which that place must score higher than the designed one."""
OUTER_FACE = 0.5
"""Worth of a face with no room before it, which a robot indoors seldom sees."""
CLASH = 0.5
"""Cost of a metre of wall that stands wholly in a room or in another wall."""
AGAINST_WALL = 0.75
"""Worth of a face that lies against another wall, as a lining does."""
ROOM_AHEAD = 0.3
"""Metres before a face within which a room makes it an inner face."""


class _Verdict(NamedTuple):
    shift: float | None
    """None if too little of the wall was seen."""
    gain: float = 0.0
    """By how much a displaced wall scores higher there than in its designed place."""


class _Scores(NamedTuple):
    """Metres of face, for each of `SHIFTS`."""

    total: np.ndarray
    evidence: np.ndarray
    """The part of the total that comes from the scan, and not from the design's rooms and other walls."""
    seen: np.ndarray
    """(2, shifts) what the scan shows of the right face, and of the left."""
    visible: np.ndarray
    """The most that a scan could show of one face."""


def wall_shifts(
    strips: Sequence[Strip], solid: Sequence[np.ndarray], rooms: shapely.Geometry, on_furniture: np.ndarray
) -> list[float | None]:
    """Each wall's shift to the left, or None if too little of it was seen.

    `solid` marks each wall's bins that lie outside its doors, and `on_furniture` the scan's points on furniture.
    A face can belong to only one wall. So the wall that gains most by moving goes first, and the rest are judged again.
    """
    outlines = [strip.outline() for strip in strips]
    index = shapely.STRtree(outlines)
    claimed = [strip.on_faces(0.0) for strip in strips]
    claim_counts = np.bincount(np.concatenate([np.empty(0, int), *claimed]), minlength=len(on_furniture))

    def judge(number: int) -> _Verdict:
        strip = strips[number]
        near = index.query(outlines[number], "dwithin", 2 * LARGEST_SHIFT)
        other_walls = shapely.union_all([outlines[other] for other in near if other != number])
        own_claims = np.isin(strip.indices, claimed[number])
        unclaimed = claim_counts[strip.indices] - own_claims == 0
        scores = _scores(strip, solid[number], rooms, other_walls, unclaimed, on_furniture[strip.indices])
        return _verdict(strip, scores)

    verdicts = [judge(number) for number in range(len(strips))]
    displaced = [number for number, verdict in enumerate(verdicts) if verdict.gain]
    for number in sorted(displaced, key=lambda number: -verdicts[number].gain):
        verdicts[number] = judge(number)
        shift = verdicts[number].shift or 0.0
        outlines[number] = strips[number].outline(shift)
        claim_counts[claimed[number]] -= 1
        claimed[number] = strips[number].on_faces(shift)
        claim_counts[claimed[number]] += 1
    return [verdict.shift for verdict in verdicts]


def _scores(
    strip: Strip,
    solid: np.ndarray,
    rooms: shapely.Geometry,
    other_walls: shapely.Geometry,
    unclaimed: np.ndarray,
    on_furniture: np.ndarray,
) -> _Scores:
    """`unclaimed` marks the strip's points that lie on no other wall's face."""
    half = strip.half_thickness
    steps = int((half + LARGEST_SHIFT + ROOM_AHEAD) / STEP) + 2
    places = strip.at(strip.bin_centres, np.arange(-steps, steps + 1)[:, None] * STEP)
    shapely.prepare(other_walls)
    in_wall = shapely.contains_xy(other_walls, places[..., 0], places[..., 1])
    in_room = shapely.contains_xy(rooms, places[..., 0], places[..., 1])

    metres = solid * BIN  # A product with this sums a table of (shifts, bins) along the wall.
    evidence = -strip.floor_seen(SHIFTS) @ metres
    prior = -CLASH * _share(in_wall | in_room, STEP - half, half - STEP) @ metres
    # Points on designed furniture may confirm a wall in its place, but not move it.
    usable = unclaimed & (IN_PLACE[:, None] | ~on_furniture)
    seen, visible = [], []
    for side in (-1, 1):
        face, outward = side * half, side * STEP
        is_hidden = _share(in_wall, face + outward, face + 3 * outward) > 0.5
        is_outside_others = _share(in_wall, face - outward, face - 2 * outward) == 0
        is_inner = _share(in_room, face, face + side * ROOM_AHEAD) > 0
        worth = np.where(is_inner, 1, OUTER_FACE) * ~is_hidden
        weights = strip.face_seen(SHIFTS + face, usable)
        evidence += (weights * worth) @ metres
        prior += AGAINST_WALL * (is_hidden & is_outside_others) @ metres
        seen.append((weights * ~is_hidden) @ metres)
        visible.append(worth @ metres)
    smoothed = np.convolve(np.pad(prior + evidence, 1, "edge"), [0.25, 0.5, 0.25], "valid")
    return _Scores(smoothed, evidence, np.array(seen), np.max(visible, axis=0))


def _share(mask: np.ndarray, one: float, other: float) -> np.ndarray:
    """(shifts, bins) the share of the mask that is set between two offsets from the shifted axis.

    The mask has a row for each `STEP` across the wall, and its middle row is the designed axis.
    """
    low, high = (np.rint((SHIFTS + offset) / STEP).astype(int) + len(mask) // 2 for offset in sorted((one, other)))
    sums = np.vstack([np.zeros(mask.shape[1]), np.cumsum(mask, axis=0)])
    return (sums[high + 1] - sums[low]) / (high + 1 - low)[:, None]


def _verdict(strip: Strip, scores: _Scores) -> _Verdict:
    """Weighs the best shift within the tolerance, `here`, against the best one past it, `there`."""
    total, evidence, seen, visible = scores
    is_seen = evidence > np.clip(SEEN_SHARE * visible, LEAST_SEEN, PLENTY_SEEN)
    displaced_total = np.where(is_seen & DISPLACED, total, -np.inf)
    here, there = int(np.where(IN_PLACE, total, -np.inf).argmax()), int(displaced_total.argmax())
    gain = float(displaced_total[there] - total[here])

    # A cupboard before a wall adds a face, but leaves the wall's other face, and the rest of this one, in place.
    loses_a_face = (seen[:, there] < 0.5 * seen[:, here]).any()
    may_be_a_cupboard = loses_a_face and evidence[here] > LEAST_GAIN * evidence[there]
    # But a wall that moved by its own thickness also has one face where the other was designed.
    moved_by_thickness = abs(abs(SHIFTS[there] - SHIFTS[here]) - 2 * strip.half_thickness) < NOISE + STEP
    if gain > LEAST_GAIN * evidence[there] and (moved_by_thickness or not may_be_a_cupboard):
        return _Verdict(float(SHIFTS[there]), gain)
    if evidence[here] > min(LEAST_SEEN, SHORT_WALL_SHARE * strip.length):
        return _Verdict(float(SHIFTS[here]))
    return _Verdict(None)
