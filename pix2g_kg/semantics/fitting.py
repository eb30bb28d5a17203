"""The box that best explains several sightings of one object."""

from __future__ import annotations

import math
from collections.abc import Sequence
from statistics import median

import cv2
import numpy as np

from pix2g_kg.schema.vocabulary import ObjectClass
from pix2g_kg.semantics.boxes import Box
from pix2g_kg.semantics.lifting import Sighting
from pix2g_kg.semantics.priors import UNLISTED

_YAWS = np.radians(np.arange(0, 180, 5))
_DIRECTIONS = np.stack([np.cos(_YAWS), np.sin(_YAWS)], axis=1).astype(np.float32)
_QUARTER = len(_YAWS) // 2
BODY_CELL = 0.12
"""Metres. Points in touching cells of this size are one body."""
SURFACE_AREA = 0.7
"""Square metres. A body this large in plan is a top that the LiDAR looks down on, and not a leg or an edge."""
BOX_SLACK = 0.04
"""Metres by which a point may lie outside a detection's box and still agree with it."""


def agreed_points(sightings: Sequence[Sighting]) -> np.ndarray:
    """The sightings' points, less those that fall outside the box in most views. That carves away the background."""
    points = np.concatenate([sighting.points for sighting in sightings])
    if len(sightings) < 3:
        return points
    origin = points[0]
    sides = np.concatenate([sighting.sides for sighting in sightings])
    eyes = np.repeat([sighting.eye - origin for sighting in sightings], 4, axis=0)
    limits = ((sides * eyes).sum(axis=1) - BOX_SLACK).astype(np.float32)
    outside = sides @ (points - origin).T.astype(np.float32) < limits[:, None]
    against = outside.reshape(len(sightings), 4, -1).any(axis=1).mean(axis=0)
    return points[against <= max(0.4, float(np.median(against)))]


def own_points(points: np.ndarray, prior: ObjectClass, neighbours: Sequence[Box], dense: bool) -> np.ndarray:
    """A table's points less those of the chairs round it, and a chair's less those too far out to be part of it."""
    if prior.stretches:
        own = np.ones(len(points), bool)
        for box in neighbours:
            own &= ~box.holds(points, BOX_SLACK)
        own[own] = _main_body(points[own], dense)
    elif prior is UNLISTED:
        return points
    else:
        middle = np.sort(points[:, :2], axis=0)[len(points) // 2]
        own = np.hypot(*(points[:, :2] - middle).T) < 0.85 * math.hypot(*prior.size[:2]) + BOX_SLACK
    return points[own] if own.mean() > 0.2 else points


def _main_body(points: np.ndarray, dense: bool) -> np.ndarray:
    """Which points hang together in plan. All count unless one piece has most, as a LiDAR may see only legs."""
    if not len(points):
        return np.zeros(0, bool)
    column, row = ((points[:, :2] - points[:, :2].min(axis=0)) / BODY_CELL).astype(np.intp).T
    plan = np.zeros((row.max() + 1, column.max() + 1), np.uint8)
    plan[row, column] = 1
    pieces = cv2.connectedComponents(plan)[1]
    main = np.bincount(pieces[row, column]).argmax()
    largest = pieces[row, column] == main
    is_surface = dense or np.count_nonzero(pieces == main) * BODY_CELL**2 > SURFACE_AREA
    return largest | (largest.mean() < (0.7 if is_surface else 0.92))


def fit_box(sightings: Sequence[Sighting], points: np.ndarray, prior: ObjectClass, faces: Sequence[Box] = ()) -> Box:
    """Sensors see the near side only, so a side that comes out too short is extended away from them.

    The exception is a thing that `faces` another, as a chair does a table: there the table hides its seat.
    """
    origin = points[0, :2]
    spans = _DIRECTIONS @ (points[:, :2] - origin).T.astype(np.float32)
    ordered, trim = np.sort(spans, axis=1), len(points) // 50
    low, high = ordered[:, trim], ordered[:, -1 - trim]
    # The best yaw has a small rectangle with the points close to its sides; area alone would cut across an L.
    inset = np.abs(np.minimum(spans - low[:, None], high[:, None] - spans))
    looseness = np.minimum(inset[:_QUARTER], inset[_QUARTER:]).mean(axis=1)
    extents = high - low
    turn = int(np.argmin((looseness + 0.08) * (extents[:_QUARTER] + 0.2) * (extents[_QUARTER:] + 0.2)))
    axes = sorted((turn, turn + _QUARTER), key=lambda axis: -extents[axis])
    eyes = (np.array([sighting.eye[:2] for sighting in sightings]) - origin) @ _DIRECTIONS.T
    centre, size = origin.copy(), []
    for axis, usual in zip(axes, prior.size[:2], strict=True):
        start, end = float(low[axis]), float(high[axis])
        lacking = 0.0 if prior is UNLISTED or end - start > 0.7 * usual else 0.9 * usual - (end - start)
        away = float(np.mean((eyes[:, axis] < start) * 1.0 - (eyes[:, axis] > end)))
        for box in faces:
            if box.gaps(points.mean(axis=0, keepdims=True))[0, :2].max() < usual + 0.2 and axis == axes[1]:
                away = math.copysign(1, _DIRECTIONS[axis] @ (box.centre[:2] - origin) - (start + end) / 2)
        centre += _DIRECTIONS[axis] * ((start + end + away * lacking) / 2)
        size.append(max(end - start + lacking, 0.02))
    bottom, top = _heights(sightings, prior)
    x, y = centre.tolist()
    return Box((x, y, (bottom + top) / 2), (size[0], size[1], top - bottom), float(_YAWS[axes[0]]))


def _heights(sightings: Sequence[Sighting], prior: ObjectClass) -> tuple[float, float]:
    """Views that the image's edge cuts short count only if there are no others, and then the usual height helps."""
    top = median(s.eye[2] + s.top for s in [s for s in sightings if s.sides[1].any()] or sightings)
    bottom = median(s.eye[2] + s.bottom for s in [s for s in sightings if s.sides[3].any()] or sightings)
    floors = [s.eye[2] + s.floor for s in sightings if not math.isnan(s.floor)]
    if floors:
        floor = median(floors)
        bottom = floor if prior.stands == "floor" or bottom < floor + 0.2 else bottom
    if prior.stands == "floor" and not any(s.sides[1].any() for s in sightings):
        top = max(top, bottom + 0.9 * prior.size[2])
    return float(bottom), float(max(top, bottom + 0.02))
