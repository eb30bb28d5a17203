"""Checks an observation that comes from outside, before anything is built on it."""

from __future__ import annotations

import math
from numbers import Integral, Real
from typing import get_args

import numpy as np

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.observations import (
    FREE,
    MAX_FRAME_PIXELS,
    MAX_GRID_AREA_M2,
    MAX_GRID_CELLS,
    MAX_LEVEL,
    OCCUPIED,
    SWATCH_SIDE,
    UNSEEN,
    Cloud,
    Detection,
    Frame,
    Grid,
    Observation,
    Photo,
    PoseCorrection,
    Scan,
)

MAX_NAME_CHARACTERS = 200
MAX_COORDINATE_M = 1e10
"""Beyond any projected coordinate system, even in millimetres."""
MAX_RANGE_M = 10_000.0
MAX_TIME_S = 1e11
"""A larger time is in milli- or nanoseconds."""
MAX_DETECTIONS = 1000
MAX_PLACES = MAX_CLASSES = 2000
MAX_PHOTO_BYTES = 200_000
MAX_EMBEDDING = 4096
RIGID_TOLERANCE = 0.01


def check(observation: Observation) -> None:
    """Raises `InputError`, naming the field and what it must be."""
    if not isinstance(observation, Observation):
        kinds = ", ".join(kind.__name__ for kind in get_args(Observation))
        raise InputError(f"A {type(observation).__name__} is not an observation. Send one of {kinds}.")
    try:
        _check(observation)
    except _Wrong as wrong:
        raise InputError(f"{type(observation).__name__}.{wrong}.") from None


class _Wrong(Exception):
    pass


def _require(holds: object, field: str, rule: str) -> None:
    if not holds:
        raise _Wrong(f"{field} must be {rule}")


def _check(observation: Observation) -> None:
    _text(observation.robot, "robot")
    _text(observation.stream, "stream", may_be_empty=True)
    _require(isinstance(observation.seq, Integral) and 0 <= observation.seq < 2**62, "seq", "a whole number from 0")
    _require(_between(observation.time, 0, MAX_TIME_S), "time", "in seconds since 1970")
    level = observation.level or 0
    _require(
        isinstance(level, Integral) and abs(level) <= MAX_LEVEL, "level", f"a whole number within {MAX_LEVEL} of 0"
    )
    applied = observation.site_from_robot
    is_pose = len(applied) in (0, 4, 7) and all(_between(n, -MAX_COORDINATE_M, MAX_COORDINATE_M) for n in applied)
    _require(is_pose, "site_from_robot", "empty, or 4 or 7 numbers as in the setting `transforms`")
    match observation:
        case Cloud():
            _points(observation.points, "points", MAX_COORDINATE_M)
            if observation.free is not None:
                _points(observation.free, "free", MAX_COORDINATE_M)
            _require(_between(observation.voxel, 0, 1), "voxel", "0, or an edge of up to 1 m")
            _text(observation.crs, "crs", may_be_empty=True)
        case Grid(cells=cells):
            _array(cells, "cells", (None, None), "i")
            _require(0 < cells.size <= MAX_GRID_CELLS, "cells", f"1 to {MAX_GRID_CELLS:,} in number")
            _require(((cells == FREE) | (cells == OCCUPIED) | (cells == UNSEEN)).all(), "cells", "0, 100 or -1")
            _require(_between(observation.resolution, 0.001, 10), "resolution", "from 0.001 to 10 m")
            area = np.count_nonzero(cells != UNSEEN) * observation.resolution**2
            rule = f"metres for each cell. This grid maps {area:,.0f} square metres; the limit is {MAX_GRID_AREA_M2:,}"
            _require(area <= MAX_GRID_AREA_M2, "resolution", rule)
            _poses(observation.map_from_grid, "map_from_grid")
        case Scan():
            _points(observation.points, "points", MAX_RANGE_M)
            _poses(observation.map_from_sensor, "map_from_sensor")
        case Frame():
            _frame(observation)
        case PoseCorrection(times=times):
            _array(times, "times", (None,), "f")
            rising = len(times) and times[0] >= 0 and times[-1] <= MAX_TIME_S and (times[1:] > times[:-1]).all()
            _require(rising, "times", "one or more, rising, in seconds since 1970")
            _poses(observation.map_from_sensor, "map_from_sensor", len(times))


def _frame(frame: Frame) -> None:
    _poses(frame.map_from_camera, "map_from_camera")
    sized = len(frame.size) == 2 and all(isinstance(side, Integral) and side > 0 for side in frame.size)
    _require(sized and math.prod(frame.size) <= MAX_FRAME_PIXELS, "size", "(width, height), of 50 megapixels at most")
    width, height = frame.size
    _array(matrix := frame.intrinsics, "intrinsics", (3, 3), "fi")
    pinhole = (abs(matrix) < 1e6).all() and min(matrix[0, 0], matrix[1, 1]) >= 1 and matrix[2].tolist() == [0, 0, 1]
    _require(pinhole, "intrinsics", "[[fx, 0, cx], [0, fy, cy], [0, 0, 1]] in pixels")
    if frame.colour is not None:
        _array(frame.colour, "colour", (height, width, 3), "u")
        _require(frame.colour.itemsize == 1, "colour", "uint8")
    if frame.depth is not None:
        _array(frame.depth, "depth", (height, width), "f")
        _require(frame.depth.min() >= 0 and frame.depth.max() <= MAX_RANGE_M, "depth", "metres, with 0 for no reading")
    if frame.ground is not None:
        _points(frame.ground, "ground", 1 + RIGID_TOLERANCE)
    _require(len(frame.detections or ()) <= MAX_DETECTIONS, "detections", f"{MAX_DETECTIONS} at most")
    for detection in frame.detections or ():
        _detection(detection, max(frame.size))
    is_list = isinstance(frame.classes, tuple | list) and len(frame.classes) <= MAX_CLASSES
    _require(is_list, "classes", f"a tuple of {MAX_CLASSES} names at most")
    for name in frame.classes:
        _text(name, "classes")
    _require(len(frame.place or ()) <= MAX_PLACES, "place", f"{MAX_PLACES} kinds at most")
    for kind, probability in (frame.place or {}).items():
        _text(kind, "place")
        _require(_between(probability, 0, 1 + RIGID_TOLERANCE), "place", "probabilities from 0 to 1")


def _detection(detection: Detection, side: int) -> None:
    _require(isinstance(detection, Detection), "detections", "Detection objects")
    _text(detection.label, "detections.label")
    _require(_between(detection.score, 0, 1), "detections.score", "from 0 to 1")
    box = detection.box
    near = len(box) == 4 and all(_between(edge, -2 * side, 3 * side) for edge in box)
    _require(near and box[0] <= box[2] and box[1] <= box[3], "detections.box", "left, top, right, bottom in pixels")
    if detection.mask is not None:
        _array(detection.mask, "detections.mask", (None, None), "b")
        _require(detection.mask.size, "detections.mask", "an image that covers the box")
    if detection.swatch is not None:
        _array(detection.swatch, "detections.swatch", (SWATCH_SIDE, SWATCH_SIDE, 3), "u")
        _require(detection.swatch.itemsize == 1, "detections.swatch", "uint8")
    if detection.photo is not None:
        _photo(detection.photo)


def _photo(photo: Photo) -> None:
    field = "detections.photo"
    _require(isinstance(photo, Photo), field, "a Photo")
    is_jpeg = isinstance(photo.jpeg, bytes) and photo.jpeg.startswith(b"\xff\xd8\xff")
    _require(
        is_jpeg and len(photo.jpeg) <= MAX_PHOTO_BYTES, f"{field}.jpeg", f"a JPEG of {MAX_PHOTO_BYTES:,} bytes at most"
    )
    _require(_between(photo.quality, 1e-6, 1e6), f"{field}.quality", "above 0, and a million at most")
    _array(photo.embedding, f"{field}.embedding", (None,), "f")
    is_unit = abs(np.linalg.norm(photo.embedding) - 1) < RIGID_TOLERANCE
    _require(
        is_unit and len(photo.embedding) <= MAX_EMBEDDING,
        f"{field}.embedding",
        f"of unit length, with {MAX_EMBEDDING} numbers at most",
    )
    _text(photo.model, f"{field}.model")


def _between(value: object, low: float, high: float) -> bool:
    return isinstance(value, Real) and low <= float(value) <= high


def _text(value: object, field: str, *, may_be_empty: bool = False) -> None:
    fits = isinstance(value, str) and value.isprintable() and (not may_be_empty) <= len(value) <= MAX_NAME_CHARACTERS
    _require(fits, field, f"one line of text, of {MAX_NAME_CHARACTERS} characters at most")


def _array(value: object, field: str, shape: tuple[int | None, ...], kinds: str) -> None:
    fits = False
    if isinstance(value, np.ndarray) and value.dtype.kind in kinds and value.ndim == len(shape):
        fits = all(wanted in (None, size) for wanted, size in zip(shape, value.shape, strict=True))
        # Libraries further on take no half or extended precision, and no foreign byte order.
        fits = fits and value.dtype.isnative and (value.dtype.kind != "f" or value.itemsize in (4, 8))
    if not fits:
        kind = {"f": "float32 or float64", "i": "signed integers", "u": "uint8", "b": "booleans"}[kinds[0]]
        _require(False, field, f"a numpy array of {kind} with shape {shape}".replace("None", "n"))


def _points(points: np.ndarray, field: str, reach: float) -> None:
    _array(points, field, (None, 3), "f")
    within = points.min(initial=0) >= -reach and points.max(initial=0) <= reach
    _require(within, field, f"finite, and within {reach:,.0f} m of their frame's origin")


def _poses(poses: np.ndarray, field: str, *count: int) -> None:
    _array(poses, field, (*count, 4, 4), "fi")
    _require((abs(poses) <= MAX_COORDINATE_M).all(), field, "finite, and in metres")
    turns = poses[..., :3, :3]
    skew = max(abs(turns @ turns.mT - np.eye(3)).max(), abs(poses[..., 3, :] - (0, 0, 0, 1)).max())
    rigid = skew <= RIGID_TOLERANCE and (np.linalg.det(turns) > 0).all()
    _require(rigid, field, "a rotation, with the position in the last column and 0, 0, 0, 1 in the last row")
