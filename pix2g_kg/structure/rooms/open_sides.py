"""Joins a room of a dense cloud to its neighbour where one of its sides stands wide open, with no wall or lintel."""

from __future__ import annotations

import cv2
import numpy as np

from pix2g_kg.structure.grouping import components
from pix2g_kg.structure.raster import clearance, grown, morph
from pix2g_kg.structure.topdown import CELL, band

SMALLEST_PART = 8.0
"""Square metres. The sensor sees too little of a smaller room's walls for a missing one to mean anything."""
FOOT, HIP, SHOULDER, OVERHEAD = band(0.05, 0.35), band(0.55, 1.45), band(1.05, 1.45), band(1.95, 3.5)
"""A wall has a foot, it rises above a counter, and it runs on over a door."""
BLUR = 0.35
"""Metres. Evidence counts over this width, so a gap in it seems this much shorter."""
WALKER = 0.35
"""Metres of radius."""
NEXT_DOOR = 0.4
"""Metres between rooms that share a border."""
OPEN_BORDER = 1.15
"""Metres without wall or lintel: more than a door whose lintel was not seen."""
MOSTLY = 0.85
"""An opening that takes this share of a border, or of a room's width, parts nothing."""
ALONGSIDE = 2.0
"""A border this many times a room's width is its side, so a double door off a narrow corridor is no open end."""
WIDE_OPENING = 2.6
"""Metres. In a room's side, a gap well under this is a door, however narrow the room."""
WELL_SEEN = np.array([0.8, 0.65])
"""Share of their other walls that a part and its host must show, for a missing one to mean anything."""


def join_open_sides(labels: np.ndarray, columns: np.ndarray) -> np.ndarray:
    # Specks in the hollow of a wall are no border.
    rooms, count = labels.astype(np.uint16) * morph(labels > 0, cv2.MORPH_OPEN, 0.25), int(labels.max()) + 1
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    rim = np.flatnonzero((rooms > 0) & (cv2.morphologyEx(rooms, cv2.MORPH_GRADIENT, cross) > 0))
    square = np.ones((2 * round(NEXT_DOOR / CELL) + 1,) * 2, np.uint8)
    # Subtracting one wraps "no room" round to the highest number.
    highest, lowest = cv2.dilate(rooms, square).take(rim), cv2.erode(rooms - np.uint16(1), square).take(rim) + 1
    room = labels.take(rim).astype(np.int64)
    neighbour = np.where(highest != room, highest, lowest * (lowest != room))

    def near(mask: np.ndarray) -> np.ndarray:
        return morph(mask, cv2.MORPH_DILATE, BLUR).take(rim)

    high = columns & OVERHEAD
    lintel = near(high & high >> np.uint64(1) & high >> np.uint64(2) != 0)  # three layers deep, unlike a lamp
    foot, hip, shoulder = (near(columns & layers != 0) | lintel for layers in (FOOT, HIP, SHOULDER))
    pairs, pair = np.unique(room * count + neighbour, return_inverse=True)
    border, seen, bare, screened = (
        np.bincount(pair, which) * CELL for which in (None, hip, ~shoulder, ~(foot & shoulder))
    )
    outline, seen_outline = np.bincount(room) * CELL, np.bincount(room, hip) * CELL
    hosts = {}  # one each, the most open, or a cupboard would join the rooms on both its sides
    for index in sorted(np.flatnonzero((screened >= OPEN_BORDER) & (pairs % count > 0)), key=screened.take):
        part, host = divmod(int(pairs[index]), count)
        known = seen_outline[[part, host]] - seen[index] > WELL_SEEN * (outline[[part, host]] - border[index])
        mask = labels == part
        if not known.all() or np.count_nonzero(mask) * CELL**2 <= SMALLEST_PART:
            continue
        # Two proper rooms with a wide opening have wall beside it, and are both wider than it is.
        width = 2 * clearance(mask).max()
        span = min(border[index], max(width, WIDE_OPENING) if border[index] > ALONGSIDE * width else width)
        joins = bare[index] > max(OPEN_BORDER, MOSTLY * span - BLUR)
        if joins and _walkable(labels, columns, rim[pair == index]) >= OPEN_BORDER / 2:
            hosts[part] = host
    for group in components(count, np.array(list(hosts.items()))) if hosts else ():
        if len(group) > 1:
            both = np.isin(labels, group)
            seam = (
                morph(both, cv2.MORPH_CLOSE, NEXT_DOOR)
                & (labels == 0)
                & ~morph(columns & FOOT != 0, cv2.MORPH_DILATE, 3 * CELL)
            )
            labels = np.where(both | seam, np.int32(group[0]), labels)
    return labels


def _walkable(labels: np.ndarray, columns: np.ndarray, border: np.ndarray) -> float:
    """Metres of a border, given as flat indices, that lie in the open and not in the hollow of a wall."""
    rows, cols = np.divmod(border, labels.shape[1])
    pad = round(3 * WALKER / CELL)
    top, left = max(rows.min() - pad, 0), max(cols.min() - pad, 0)
    box = np.s_[top : rows.max() + pad, left : cols.max() + pad]
    walls = morph(columns[box] & FOOT != 0, cv2.MORPH_DILATE, 5 * CELL) & (columns[box] & SHOULDER != 0)
    roomy = clearance(morph(labels[box] > 0, cv2.MORPH_CLOSE, NEXT_DOOR) & ~walls) > WALKER
    return float(grown(roomy, WALKER)[rows - top, cols - left].sum()) * CELL
