"""Gives stalls, niches and other parts that no wall cuts off back to the room that they belong to."""

from __future__ import annotations

import cv2
import numpy as np

from pix2g_kg.structure.grouping import components
from pix2g_kg.structure.raster import clearance, morph
from pix2g_kg.structure.topdown import CELL, band

LARGEST_STALL = 8.0
"""Square metres."""
FOOT, HIP, SHOULDER, LINTEL, OVERHEAD = (
    band(0.05, 0.35),
    band(0.55, 1.45),
    band(1.05, 1.45),
    band(1.95, 2.25),
    band(1.95, 3.5),
)
"""A wall has a foot, which a stall's partition lacks. It rises above a counter, and it runs on over a door."""
NEXT_DOOR = 0.4
"""Metres between rooms that share a border."""
OPEN_BORDER = 1.15
"""Metres without wall or lintel: more than a door whose lintel was not seen."""
WELL_SEEN = 0.8
"""Share of its other walls that a room must show, for a missing one to mean anything."""


def without_stalls(labels: np.ndarray, columns: np.ndarray) -> np.ndarray:
    rooms, count = labels.astype(np.uint16), int(labels.max()) + 1
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    rim = np.flatnonzero((rooms > 0) & (cv2.morphologyEx(rooms, cv2.MORPH_GRADIENT, cross) > 0))
    square = np.ones((2 * round(NEXT_DOOR / CELL) + 1,) * 2, np.uint8)
    # Subtracting one wraps "no room" round to the highest number.
    highest, lowest = cv2.dilate(rooms, square).take(rim), cv2.erode(rooms - np.uint16(1), square).take(rim) + 1
    room = labels.take(rim).astype(np.int64)
    neighbour = np.where(highest != room, highest, lowest * (lowest != room))

    def near(mask: np.ndarray) -> np.ndarray:
        return morph(mask, cv2.MORPH_DILATE, 7 * CELL).take(rim)

    lintel = near((columns & LINTEL != 0) | (np.bitwise_count(columns & OVERHEAD) > 2))
    bare, seen = (
        ~(near(columns & FOOT != 0) & near(columns & SHOULDER != 0)) & ~lintel,
        near(columns & HIP != 0) | lintel,
    )
    pairs, pair = np.unique(room * count + neighbour, return_inverse=True)
    border, open_border, seen_border = (np.bincount(pair, weights) for weights in (None, bare, seen))
    outline, seen_outline = np.bincount(room), np.bincount(room, seen)
    links = []
    for index in np.flatnonzero((open_border * CELL >= OPEN_BORDER) & (pairs % count > 0)).tolist():
        part, host = divmod(int(pairs[index]), count)
        well_seen = seen_outline[part] - seen_border[index] > WELL_SEEN * (outline[part] - border[index])
        if well_seen and _is_part(labels == part, open_border[index] * CELL, open_border[index] / border[index]):
            links.append((part, host))
    for group in components(count, np.array(links)) if links else ():
        if len(group) > 1:
            both = np.isin(labels, group)
            seam = (
                morph(both, cv2.MORPH_CLOSE, NEXT_DOOR)
                & (labels == 0)
                & ~morph(columns & FOOT != 0, cv2.MORPH_DILATE, 3 * CELL)
            )
            labels = np.where(both | seam, np.int32(group[0]), labels)
    return labels


def _is_part(mask: np.ndarray, open_length: float, open_share: float) -> bool:
    """Two proper rooms with a wide opening have wall beside it, and are both wider than it is."""
    small = np.count_nonzero(mask) * CELL**2 <= LARGEST_STALL
    return open_share > (0.45 if small else 0.85) or open_length > 1.2 * 2 * clearance(mask).max()
