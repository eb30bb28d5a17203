"""Lifts 2-D detections into 3-D through the range points behind them."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from pix2g_kg.schema.observations import SWATCH_SIDE, Detection
from pix2g_kg.schema.vocabulary import ALIVE, object_type
from pix2g_kg.semantics.colours import chromaticities, colour_shares, swatch_of
from pix2g_kg.semantics.foreground import foreground, worktops
from pix2g_kg.semantics.priors import prior_of
from pix2g_kg.semantics.view import View

MIN_SCORE = 0.3
MAX_DETECTIONS = 100
"""A frame's best. Detectors seldom give more, and the cost of a frame stays bounded."""
FLOOR_CLEARANCE = 0.08
"""Metres; lower points are floor."""
KEPT_POINTS = 40


class Sighting(Struct, frozen=True):
    """One detection in 3-D. It keeps its robot and time so that a loop closure can move it."""

    robot: str
    time: float
    label: str
    score: float
    eye: np.ndarray
    offsets: np.ndarray
    """(n, 3) float32, from the eye to some of the object's points."""
    sides: np.ndarray
    """(4, 3) inward normals of the planes through the eye and the box's edges; zero where the image cuts it off."""
    bottom: float
    top: float
    floor: float
    """These three are heights above the eye. The floor is NaN if it has not been seen."""
    colours: np.ndarray | None
    """Histogram of chromaticity, summing to 1."""
    dense: bool
    """From a depth image, which covers whole surfaces."""
    colour_shares: np.ndarray | None = None
    """Of its pixels, for each of `COLOURS`."""

    @property
    def points(self) -> np.ndarray:
        return self.offsets + self.eye


def lift(view: View, floor_z: float) -> list[tuple[Detection, Sighting]]:
    """Each detection claims its points in turn, so that none goes to two objects."""
    floor = floor_z - float(view.eye[2])
    free = ~(view.offsets[:, 2] < floor + FLOOR_CLEARANCE)
    lifted = []
    detections = sorted(_usable(view), key=_turn)
    flat = worktops(view, floor) if detections else free
    for detection in detections:
        chosen = foreground(view, detection, free, flat, floor)
        if len(chosen):
            free[chosen] = False
            if detection.label not in ALIVE:
                lifted.append((detection, _sighting(view, detection, chosen, floor)))
    return lifted


def overlap(first: tuple[float, ...], second: tuple[float, ...]) -> float:
    """Intersection over union of two pixel boxes."""
    shared = _area((*map(max, first[:2], second[:2]), *map(min, first[2:], second[2:])))
    return shared / (_area(first) + _area(second) - shared + 1e-9)


def _area(box: tuple[float, ...]) -> float:
    return max(box[2] - box[0], 0) * max(box[3] - box[1], 0)


def _turn(detection: Detection) -> tuple[int, float]:
    """Small things first, as they stand on large ones. Then furniture from the nearest, and long things last."""
    prior = prior_of(detection.label)
    if prior.stands != "floor":
        return 0, _area(detection.box)
    return 1 + prior.stretches, -detection.box[3]


def distinct(detections: Iterable[Detection]) -> list[Detection]:
    """In the vocabulary's words, and without the second box that some detectors draw round the same thing."""
    kept: list[Detection] = []
    for found in sorted(detections, key=lambda d: -d.score)[:MAX_DETECTIONS]:
        label = object_type(found.label)
        if label and not any(overlap(found.box, k.box) > (0.7 if k.label == label else 0.9) for k in kept):
            kept.append(replace(found, label=label, score=min(found.score, 1.0)))
    return kept


def _usable(view: View) -> list[Detection]:
    largest = 4 * math.prod(view.frame.size)
    return distinct(d for d in view.frame.detections or () if d.score >= MIN_SCORE and 0 < _area(d.box) < largest)


def _sighting(view: View, detection: Detection, chosen: np.ndarray, floor: float) -> Sighting:
    left, top, right, bottom = detection.box
    sides = np.array([[1, 0, -left], [0, 1, -top], [-1, 0, right], [0, -1, bottom]]) @ view.pixels_from_offset
    sides *= (np.logical_not(view.cut_edges(detection.box)) / np.linalg.norm(sides, axis=1))[:, None]
    heights, reach = np.sort(view.offsets[chosen, 2]), np.sort(view.reach[chosen])
    trim = len(chosen) // 50
    low, high, near, far = heights[trim], heights[-1 - trim], reach[trim], reach[-1 - trim]
    if not view.dense:
        # A LiDAR's beams seldom cover the whole height of a thing, so the box's edges give that.
        _, upper, lower = view.box_per_metre(detection.box)
        low, high = max(lower * near, lower * far), max(min(upper * near, upper * far), np.median(heights))
    # One point a column, or the near end of a long thing would crowd out the far end.
    kept = chosen
    if prior_of(detection.label).stretches:
        kept = chosen[np.unique(view.columns[chosen], return_index=True)[1]]
    if len(kept) > KEPT_POINTS:
        kept = kept[np.arange(KEPT_POINTS) * (len(kept) - 1) // (KEPT_POINTS - 1)]
    frame = view.frame
    shape = view.eye.copy(), view.offsets[kept], sides.astype(np.float32), float(low), float(high), floor
    pixels = _pixels(view, detection, chosen)
    colours, shares = (None, None) if pixels is None else (chromaticities(pixels), colour_shares(pixels))
    return Sighting(
        frame.robot, frame.time, detection.label, float(detection.score), *shape, colours, view.dense, shares
    )


def _pixels(view: View, detection: Detection, chosen: np.ndarray) -> np.ndarray | None:
    """(n, 3) colours of the cells of the swatch that the object's own points fall in."""
    if (swatch := swatch_of(detection, view.frame)) is None:
        return None
    left, top, right, bottom = detection.box
    across, down = (view.u[chosen] - left) / (right - left), (view.v[chosen] - top) / (bottom - top)
    rows, columns = np.clip(np.array([down, across]) * SWATCH_SIDE, 0, SWATCH_SIDE - 1).astype(np.intp)
    return swatch.reshape(-1, 3)[np.unique(rows * SWATCH_SIDE + columns)]
