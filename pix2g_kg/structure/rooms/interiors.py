"""What lies inside each room's outline: its floor, its ceiling, how much of it was seen and where to stand."""

from __future__ import annotations

import cv2
import numpy as np
import shapely
from shapely import Polygon

from pix2g_kg.structure.bands import BODY, UNDERFOOT
from pix2g_kg.structure.plan import Point2
from pix2g_kg.structure.raster import clearance, morph
from pix2g_kg.structure.topdown import BASE, CELL, LAYER, LAYERS, TopDown

FLOOR_RANGE = 0.45
"""Metres above the storey's floor up to which a room's floor may lie. Beds and desks are higher."""
LOWEST_CEILING = 1.9
"""Metres."""
AMPLE = 1.0
"""Metres of clearance. A spot gains nothing from more."""
RING_GAP = 0.9
"""Metres. Space between two of a LiDAR's rings counts as seen."""


def floors_and_ceilings(labels: np.ndarray, points: np.ndarray, areas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per label, the height of its floor and its ceiling above the storey's floor; NaN for a ceiling not seen.

    `points` are (3, n) from the window's corner on the floor. `areas` are square metres per label.
    """
    if not points.size:
        return np.zeros(len(areas)), np.full(len(areas), np.nan)
    away_from_walls = cv2.erode(labels.astype(np.uint16), np.ones((5, 5), np.uint8))
    x, y, z = points[:, ::2]
    room = away_from_walls[(y * (1 / CELL)).astype(np.intp), (x * (1 / CELL)).astype(np.intp)].astype(np.intp)
    bins = room * LAYERS + ((z - BASE) * (1 / LAYER)).astype(np.intp).clip(0, LAYERS - 1)
    count, total = (np.bincount(bins, weights, len(areas) * LAYERS).reshape(-1, LAYERS) for weights in (None, z))
    pair, pair_total = count + np.roll(count, -1, 1), total + np.roll(total, -1, 1)
    heights = pair_total / np.maximum(pair, 1)
    share = 2 * pair * CELL**2 / np.maximum(areas, CELL)[:, None]
    level = (pair > 2.5 * np.minimum(np.roll(pair, 2, 1), np.roll(pair, -2, 1))) & (pair >= 10)
    level &= (pair >= np.roll(pair, 1, 1)) & (pair >= np.roll(pair, -1, 1))

    def chosen(allowed: np.ndarray, order: int) -> np.ndarray:
        size = pair * (allowed & level)
        good = ((size > 0) & (size >= 0.35 * size.max(1, keepdims=True)))[:, ::order]
        return np.where(good.any(1), heights[:, ::order][np.arange(len(areas)), good.argmax(1)], np.nan)

    floors = chosen((heights < FLOOR_RANGE) & (share > np.where(np.abs(heights) < LAYER, 0.005, 0.1)), 1)
    ceilings = chosen((heights > LOWEST_CEILING) & (share > 0.03), -1)
    # A pitched or vaulted ceiling has no one level, so its mean height stands for it.
    high = BASE + np.arange(LAYERS) * LAYER > LOWEST_CEILING
    vaulted = np.isnan(ceilings) & (2 * count[:, high].sum(1) * CELL**2 > 0.25 * areas)
    ceilings[vaulted] = total[vaulted][:, high].sum(1) / count[vaulted][:, high].sum(1)
    return np.nan_to_num(floors), ceilings


def seen_cells(view: TopDown) -> np.ndarray:
    return morph(
        view.free | view.occupied | view.has_points(), cv2.MORPH_CLOSE, RING_GAP if view.is_cloud else 3 * CELL
    )


def standing_room(view: TopDown, labels: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Metres from each cell to the nearest obstacle, unseen cell or other room."""
    clear = (labels > 0) & seen & ~view.occupied & ~view.has_points(BODY)
    clear[1:] &= labels[1:] == labels[:-1]
    clear[:, 1:] &= labels[:, 1:] == labels[:, :-1]
    clear[[0, -1]] = clear[:, [0, -1]] = False
    room = clearance(clear)
    if view.is_cloud:  # a stairwell or a void is clear too, but has no floor
        room *= np.where(morph(view.has_points(UNDERFOOT), cv2.MORPH_CLOSE, RING_GAP), np.float32(1), np.float32(0.2))
    return room


def free_spot(room: np.ndarray, corner: np.ndarray, footprint: Polygon) -> Point2:
    """Of the places with about the most standing `room`, the nearest to the middle."""
    rows, cols = np.nonzero(room[::2, ::2] >= max(min(0.8 * room.max(), AMPLE), CELL / 10))
    if len(rows):
        x, y, middle = corner[0] + (2 * cols + 0.5) * CELL, corner[1] + (2 * rows + 0.5) * CELL, footprint.centroid
        best = np.argmin((x - middle.x) ** 2 + (y - middle.y) ** 2)
        if shapely.contains_xy(footprint, x[best], y[best]):
            return round(float(x[best]), 3), round(float(y[best]), 3)
    return footprint.representative_point().coords[0]
