"""Where each wall of a level was built: at its designed place, a little to one side, or not to be seen."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely

from pix2g_kg.design.comparing.strips import NOISE, SEARCH, STATION, TOLERANCE, Strip

STEP = 0.02
SHIFTS = np.arange(-22, 23) * STEP
"""Metres to the left, up to `SEARCH`."""
LEAST_SEEN, PLENTY_SEEN = 0.25, 1.5
"""Metres of full-height face that show where a short wall stands, and a long one."""
OUTER_FACE = 0.5
"""Worth of a face with no room before it, which a robot indoors seldom sees."""
CLASH = 0.5
"""Cost, in metres of face, of a metre of wall that stands wholly in a room or in another wall."""
BACKED = 0.75
"""Worth of a face that lies against another wall, as a lining does."""
ROOM_AHEAD = 0.3
"""Metres before a face within which a room makes it an inner face."""


def place_walls(
    strips: Sequence[Strip], standing: Sequence[np.ndarray], rooms: shapely.Geometry, furnished: np.ndarray
) -> list[float | None]:
    """Each wall's shift to the left. `standing` marks its stations outside doors, `furnished` the posts of furniture.

    A face can be only one wall's. So the wall that gains most by moving goes first, and the others are judged again.
    """
    bodies = [strip.outline(0, strip.length) for strip in strips]
    index = shapely.STRtree(bodies)
    claimed = [strip.on_faces(0.0) for strip in strips]
    claims = np.bincount(np.concatenate([np.empty(0, int), *claimed]), minlength=len(furnished))

    def judge(number: int) -> tuple[float | None, float]:
        strip = strips[number]
        others = [bodies[n] for n in index.query(bodies[number], "dwithin", 2 * SEARCH) if n != number]
        own = claims[strip.indices] == np.isin(strip.indices, claimed[number])
        return _best_shift(strip, standing[number], rooms, shapely.union_all(others), own, furnished[strip.indices])

    verdicts = [judge(number) for number in range(len(strips))]
    shifts = [shift for shift, _ in verdicts]
    for number in sorted((n for n, (_, gain) in enumerate(verdicts) if gain), key=lambda n: -verdicts[n][1]):
        shifts[number], _ = judge(number)
        strip, shift = strips[number], shifts[number] or 0.0
        claims[claimed[number]] -= 1
        bodies[number], claimed[number] = strip.outline(0, strip.length, shift), strip.on_faces(shift)
        claims[claimed[number]] += 1
    return shifts


def _best_shift(
    strip: Strip,
    standing: np.ndarray,
    rooms: shapely.Geometry,
    others: shapely.Geometry,
    own: np.ndarray,
    furnished: np.ndarray,
) -> tuple[float | None, float]:
    """The shift and, if it is past the tolerance, what it gains. No other wall claims the `own` posts."""
    shapely.prepare(others)
    count = int((strip.half + SEARCH + ROOM_AHEAD) / STEP) + 2
    grid = np.stack([strip.at(strip.middles, offset).T for offset in np.arange(-count, count + 1) * STEP], axis=1)
    in_wall, in_room = shapely.contains_xy(others, *grid), shapely.contains_xy(rooms, *grid)

    def share(mask: np.ndarray, one: float, other: float) -> np.ndarray:
        """(shifts, stations) share of the mask between two offsets from the shifted axis."""
        low, high = (np.rint((SHIFTS + offset) / STEP).astype(int) + count for offset in sorted((one, other)))
        sums = np.vstack([np.zeros(mask.shape[1]), np.cumsum(mask, axis=0)])
        return (sums[high + 1] - sums[low]) / (high + 1 - low)[:, None]

    near, lengths = np.abs(SHIFTS) <= TOLERANCE * 0.7, standing * STATION
    clash = share(in_wall | in_room, STEP - strip.half, strip.half - STEP)
    evidence, scores = -strip.floor_under(SHIFTS) @ lengths, -CLASH * clash @ lengths
    shown, expected = [], []
    for side, face in ((-1, -strip.half), (1, strip.half)):
        hidden = share(in_wall, face + side * STEP, face + side * 3 * STEP) > 0.5
        worth = np.where(share(in_room, face, face + side * ROOM_AHEAD) > 0, 1, OUTER_FACE) * ~hidden
        seen = np.where(near[:, None], strip.faces(SHIFTS + face, own), strip.faces(SHIFTS + face, own & ~furnished))
        evidence += (seen * worth) @ lengths
        scores += BACKED * (hidden & (share(in_wall, face - side * STEP, face - side * 2 * STEP) == 0)) @ lengths
        shown.append((seen * ~hidden) @ lengths)
        expected.append(worth @ lengths)
    faces, scores = np.array(shown), np.convolve(np.pad(scores + evidence, 1, "edge"), [0.25, 0.5, 0.25], "valid")
    enough = evidence > np.clip(0.15 * np.max(expected, axis=0), LEAST_SEEN, PLENTY_SEEN)
    here = int(np.where(near, scores, -np.inf).argmax())
    away = np.where(enough & (np.abs(SHIFTS) > TOLERANCE + STEP / 2), scores, -np.inf)
    there = int(away.argmax())
    # A cupboard before a wall adds a face, but leaves the wall's other face, and the rest of this one, in place.
    swapped = abs(abs(SHIFTS[there] - SHIFTS[here]) - 2 * strip.half) < NOISE + STEP
    left_behind = (faces[:, there] < 0.5 * faces[:, here]).any() and evidence[here] > 0.3 * evidence[there]
    if away[there] - scores[here] > 0.3 * evidence[there] and (swapped or not left_behind):
        return float(SHIFTS[there]), float(scores[there] - scores[here])
    return (float(SHIFTS[here]) if evidence[here] > min(LEAST_SEEN, 0.3 * strip.length) else None), 0.0
