"""Lines colour up with depth where the two come from separate lenses, as in raw Kinect recordings."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from pix2g_kg.schema.observations import Frame

WIDTH = 160
"""Pixels across the images that are compared."""
ZOOMS = np.linspace(0.8, 1.2, 21)
MAX_SHIFT = 8
"""Pixels at `WIDTH`: a twentieth of the view."""
DEPTH_STEP = 0.04
"""A change of this share of the depth from one pixel to the next is an outline."""
CLEAR_GAIN, MIN_MATCH = 1.5, 0.1
"""Outlines must correlate this many times better, and at least this well, before colour is moved."""
FEWEST_FRAMES = 5


def find_registration(frames: Sequence[Frame]) -> np.ndarray | None:
    """The (2, 3) map from colour pixels to depth pixels, or None where they already agree."""
    pairs = [_outlines(f.colour, f.depth) for f in frames if f.colour is not None and f.depth is not None]
    if len(pairs) < FEWEST_FRAMES:
        return None
    height = len(pairs[0][0])
    matches = np.zeros((len(ZOOMS), 2 * MAX_SHIFT + 1, 2 * MAX_SHIFT + 1))
    for match, zoom in zip(matches, ZOOMS, strict=True):
        warp = _zoomed(zoom, (WIDTH, height), np.zeros(2))
        for in_colour, in_depth in pairs:
            zoomed = cv2.warpAffine(in_colour, warp, (WIDTH, height), borderMode=cv2.BORDER_REFLECT)
            if (middle := in_depth[MAX_SHIFT:-MAX_SHIFT, MAX_SHIFT:-MAX_SHIFT]).any():
                match += cv2.matchTemplate(zoomed, middle, cv2.TM_CCOEFF_NORMED) / len(pairs)
    as_given = matches[len(ZOOMS) // 2, MAX_SHIFT, MAX_SHIFT]
    if matches.max() < max(MIN_MATCH, CLEAR_GAIN * as_given):
        return None
    best, down, across = np.unravel_index(matches.argmax(), matches.shape)
    size = frames[0].size
    return _zoomed(ZOOMS[best], size, (MAX_SHIFT - np.array([across, down])) * size[0] / WIDTH)


def registered(colour: np.ndarray, depth_from_colour: np.ndarray) -> np.ndarray:
    return cv2.warpAffine(colour, depth_from_colour, colour.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


def _zoomed(zoom: float, size: tuple[int, int], shift: np.ndarray) -> np.ndarray:
    return np.column_stack([zoom * np.eye(2), (1 - zoom) * (np.array(size) - 1) / 2 + shift])


def _outlines(colour: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size = WIDTH, max(round(WIDTH * depth.shape[0] / depth.shape[1]), 4 * MAX_SHIFT)
    around = np.ones((3, 3), np.uint8)
    in_colour = cv2.morphologyEx(cv2.resize(colour, size, interpolation=cv2.INTER_AREA), cv2.MORPH_GRADIENT, around)
    # Holes are mostly shadows on the background, so they take its depth.
    filled = np.where(depth > 0, depth, cv2.dilate(depth, around, iterations=4))
    steps = (cv2.morphologyEx(filled, cv2.MORPH_GRADIENT, around) > DEPTH_STEP * filled) & (
        cv2.erode(filled, around) > 0
    )
    in_depth = cv2.resize(steps.astype(np.float32), size, interpolation=cv2.INTER_AREA)
    return np.sqrt(in_colour.max(axis=2), dtype=np.float32), in_depth
