"""Lifts 2-D detections into 3-D through the range points behind them.

A box holds its object, and also floor, wall and whatever stands in front. Floor and wall points are set aside, and
of the rest the band of range is taken that best fills the box and makes it a believable size.
"""

from __future__ import annotations

import math

import numpy as np
from msgspec import Struct

from pix2g_kg.schema.observations import Detection
from pix2g_kg.schema.vocabulary import ALIVE, ObjectClass, object_type
from pix2g_kg.semantics.priors import UNLISTED, prior_of
from pix2g_kg.semantics.view import FAR, View

MIN_SCORE = 0.3
MAX_DETECTIONS = 100
"""A frame's best. Detectors seldom give more, and the cost of a frame stays bounded."""
FLOOR_CLEARANCE = 0.08
"""Metres; lower points are floor."""
COLUMN = 0.1
"""Metres. Points that share a column this wide with something above the box belong to that taller thing."""
RANGE_STEP = 0.05
KEPT_POINTS = 40
_TILES = 6
"""A box is cut into this many tiles each way, to see how well a band of range fills it."""
_TILE_WEIGHTS = np.outer([2, 3, 3, 3, 3, 2], [1, 2, 3, 3, 2, 1]).ravel() / 192


class Sighting(Struct, frozen=True, array_like=True):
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

    @property
    def points(self) -> np.ndarray:
        return self.offsets + self.eye


def lift(view: View, floor_z: float) -> list[tuple[Detection, Sighting]]:
    """Small things claim their points first, since they stand on large ones or in front of them."""
    floor = floor_z - float(view.eye[2])
    free = ~(view.offsets[:, 2] < floor + FLOOR_CLEARANCE)
    lifted = []
    for detection in sorted(_usable(view), key=lambda d: (prior_of(d.label).stretches, _area(d.box))):
        chosen = _foreground(view, detection, free, floor)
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


def _usable(view: View) -> list[Detection]:
    """In the vocabulary's words, and without the second box that some detectors draw round the same thing."""
    kept: list[Detection] = []
    sound = [d for d in view.frame.detections or () if d.score >= MIN_SCORE and 0 < _area(d.box) < math.inf]
    for found in sorted(sound, key=lambda d: -d.score)[:MAX_DETECTIONS]:
        label = object_type(found.label)
        if label and not any(overlap(found.box, k.box) > (0.7 if k.label == label else 0.9) for k in kept):
            kept.append(Detection(label=label, score=min(found.score, 1.0), box=found.box, mask=found.mask))
    return kept


def _foreground(view: View, detection: Detection, free: np.ndarray, floor: float) -> np.ndarray:
    """Indices of the view's points that lie on the object."""
    left, top, right, bottom = detection.box
    prior = prior_of(detection.label)
    strip = np.flatnonzero(free & (view.u >= left) & (view.u < right) & (view.v < bottom))
    rows = (view.v[strip] - top) / (bottom - top)
    inside = strip[rows >= 0]
    if detection.mask is not None and detection.mask.size:
        inside = inside[
            detection.mask.ravel()[_tile_of(view, inside, detection.box, *detection.mask.shape)].astype(bool)
        ]
    else:
        taller = strip[rows < -0.12]
        if len(taller) and len(inside):
            apart = inside[~np.isin(_column_of(view, inside), _column_of(view, taller))]
            hangs = prior.stands != "floor" and len(apart) < 0.3 * len(inside) and prior.size[1] < 0.12
            inside = inside if hangs else apart
    if prior.stands == "floor" and not math.isnan(floor):
        inside = inside[view.offsets[inside, 2] < floor + 1.35 * prior.size[2] + 0.1]
    if not len(inside):
        return inside
    start, end = _best_band(view, detection, inside, prior, floor)
    return inside[(view.reach[inside] >= start) & (view.reach[inside] < end)]


def _column_of(view: View, points: np.ndarray) -> np.ndarray:
    cells = ((view.offsets[points, :2] + 3 * FAR) / COLUMN).astype(np.int32)
    return cells[:, 0] * 1024 + cells[:, 1]


def _tile_of(view: View, points: np.ndarray, box: tuple[float, ...], rows: int, columns: int) -> np.ndarray:
    row = ((view.v[points] - box[1]) * (0.9999 * rows / (box[3] - box[1]))).astype(np.intp)
    return row * columns + ((view.u[points] - box[0]) * (0.9999 * columns / (box[2] - box[0]))).astype(np.intp)


def _best_band(
    view: View, detection: Detection, inside: np.ndarray, prior: ObjectClass, floor: float
) -> tuple[float, float]:
    """From and to, in range. Empty if the box cannot hold such an object at any range where there are points."""
    steps = (view.reach[inside] / RANGE_STEP).astype(np.intp)
    count = steps.max() + 1
    tiles = np.bincount(
        steps * _TILES**2 + _tile_of(view, inside, detection.box, _TILES, _TILES), None, count * _TILES**2
    )
    before = np.vstack([np.zeros(_TILES**2), tiles.reshape(count, -1).cumsum(axis=0)])
    starts = np.flatnonzero(np.bincount(steps))
    reach = (starts + 0.5) * RANGE_STEP
    across, upper, lower = _box_per_metre(view, detection.box)
    length, width, height = prior.size
    extent = np.full(len(starts), 1.1 * math.hypot(length, width) if prior.stretches else 1.1 * length)
    if prior is UNLISTED or detection.label in ALIVE:
        extent = across * reach
    elif prior.stretches:
        extent = np.maximum(extent, across * reach)
    ends = np.minimum(starts + np.ceil(extent / RANGE_STEP + 1).astype(np.intp), count)
    # Where two bands fill the box equally, the one whose front holds the points wins.
    fronts = np.minimum(starts + (ends - starts + 2) // 3, count)
    fill = sum(((before[to] > before[starts]) @ _TILE_WEIGHTS) for to in (ends, fronts)) / 2
    surprise = np.zeros(len(starts))
    if prior is not UNLISTED:
        whole_across, whole_up = (not (a or b) for a, b in np.reshape(_cut_edges(view, detection.box), (2, 2)).T)
        widest = math.hypot(length, width) * (4 if prior.stretches else 1.3)
        surprise += _misfit(across * reach, width * 0.7 * whole_across, widest)
        tallest = 1.3 * height + max(0.0, -upper) * extent
        surprise += _misfit((upper - lower) * reach, height * 0.6 * whole_up, tallest)
    if not math.isnan(floor):
        surprise += (np.maximum(floor - lower * reach - 0.15, 0) / 0.2) ** 2
    best = int(np.argmax(np.log(fill) - surprise / 2 - 0.5 * np.log(reach)))
    return (0.0, 0.0) if surprise[best] > 9 else (starts[best] * RANGE_STEP, ends[best] * RANGE_STEP)


def _misfit(size: np.ndarray, least: float, most: np.ndarray | float) -> np.ndarray:
    """Squared sigmas. Too small is the lesser surprise, as part of the object may be hidden."""
    size = np.maximum(size, 1e-3)
    return (np.log(np.maximum(size / most, 1)) / 0.25) ** 2 + (np.log(np.maximum(least / size, 1)) / 0.6) ** 2


def _box_per_metre(view: View, box: tuple[float, ...]) -> tuple[float, float, float]:
    """Width of the box, and height of its top and bottom above the eye, for each metre of range in plan."""
    left, top, right, bottom = box
    u, v = (left + right) / 2, (top + bottom) / 2
    rays = view.offset_from_pixels @ [[left, right, u, u], [v, v, top, bottom], [1, 1, 1, 1]]
    flat = np.maximum(np.hypot(rays[0], rays[1]), 1e-3)
    rays = rays / np.array([flat[0], flat[1], flat[2], flat[3]])
    # Sorted out by direction, because the camera may be rolled.
    bearings = np.arctan2(rays[0, 2] * rays[1] - rays[1, 2] * rays[0], rays[0, 2] * rays[0] + rays[1, 2] * rays[1])
    return float(np.ptp(bearings)), float(rays[2].max()), float(rays[2].min())


def _cut_edges(view: View, box: tuple[float, ...]) -> list[bool]:
    """Left, top, right and bottom: whether the object may go on beyond the image."""
    width, height = view.frame.size
    slack_x, slack_y = 0.01 * width + 0.05 * (box[2] - box[0]), 0.01 * height + 0.05 * (box[3] - box[1])
    return [box[0] < slack_x, box[1] < slack_y, box[2] > width - slack_x, box[3] > height - slack_y]


def _sighting(view: View, detection: Detection, chosen: np.ndarray, floor: float) -> Sighting:
    left, top, right, bottom = detection.box
    sides = np.array([[1, 0, -left], [0, 1, -top], [-1, 0, right], [0, -1, bottom]]) @ view.pixels_from_offset
    sides *= (np.logical_not(_cut_edges(view, detection.box)) / np.linalg.norm(sides, axis=1))[:, None]
    heights, reach = np.sort(view.offsets[chosen, 2]), np.sort(view.reach[chosen])
    trim = len(chosen) // 50
    low, high, near, far = heights[trim], heights[-1 - trim], reach[trim], reach[-1 - trim]
    if not view.dense:
        # A LiDAR's beams seldom cover the whole height of a thing, so the box's edges give that.
        _, upper, lower = _box_per_metre(view, detection.box)
        low, high = max(lower * near, lower * far), min(upper * near, upper * far)
    kept = chosen[np.linspace(0, len(chosen) - 1, min(len(chosen), KEPT_POINTS)).astype(np.intp)]
    frame = view.frame
    shape = view.eye.copy(), view.offsets[kept], sides.astype(np.float32), float(low), float(high), floor
    return Sighting(frame.robot, frame.time, detection.label, float(detection.score), *shape, _colours(view, chosen))


def _colours(view: View, chosen: np.ndarray) -> np.ndarray | None:
    """Chromaticity holds up under the changes of light and exposure between views."""
    image, (width, height) = view.frame.colour, view.frame.size
    if image is None:
        return None
    rows, columns = view.v[chosen] * (image.shape[0] - 1) / height, view.u[chosen] * (image.shape[1] - 1) / width
    rgb = image[rows.astype(np.intp), columns.astype(np.intp)] + 10.0
    bins = np.clip((rgb[:, :2] / rgb.sum(axis=1, keepdims=True) - 1 / 3) * 8 + 2.5, 0, 4).astype(np.intp)
    return (np.bincount(bins[:, 0] * 5 + bins[:, 1], minlength=25) / len(chosen)).astype(np.float32)
