"""Walls that the points plainly show, inside what the segmenter took for one room."""

from __future__ import annotations

import cv2
import numpy as np

from pix2g_kg.structure.raster import clearance, morph
from pix2g_kg.structure.rooms.interiors import UNDERFOOT
from pix2g_kg.structure.rooms.stalls import FOOT
from pix2g_kg.structure.topdown import CELL, band

WALL_HEIGHTS, WALL_LAYERS = band(0.15, 1.75), 6
"""A wall fills this many of these layers, and reaches above a counter. In a small room a LiDAR sees no higher."""
ABOVE_COUNTERS, ABOVE_SCREENS = band(1.05, 1.75), band(1.75, 2.25)
SMALLEST_ROOM, NARROWEST_ROOM = 1.5, 0.9
"""Square metres and metres. A smaller space between walls is the inside of a wall or a cupboard."""
SHORTEST_SPUR = 1.0
"""Metres."""
SPUR_THICKNESS = (0.135, 0.4)
"""Metres of cells that a wall with both its faces fills. One face of a cupboard fills less, and all of it more."""


def with_seen_walls(labels: np.ndarray, doorways: np.ndarray, columns: np.ndarray) -> np.ndarray:
    solid = np.bitwise_count(columns & WALL_HEIGHTS) >= WALL_LAYERS
    walls, tall = (
        solid & morph(columns & top != 0, cv2.MORPH_DILATE, 3 * CELL) for top in (ABOVE_COUNTERS, ABOVE_SCREENS)
    )
    floor = columns & UNDERFOOT != 0
    # The floor runs on under the partition of a stall.
    walls &= morph(columns & FOOT != 0, cv2.MORPH_DILATE, 0.35) | ~morph(floor, cv2.MORPH_DILATE, 0.25)
    entered = morph(doorways, cv2.MORPH_DILATE, 5 * CELL) | floor
    return _without_spurs(_split(labels, morph(walls, cv2.MORPH_DILATE, 3 * CELL), entered), tall)


def _split(labels: np.ndarray, walls: np.ndarray, entered: np.ndarray) -> np.ndarray:
    """Parts of a room that walls cut off from each other, each with its own floor or door, are rooms themselves."""
    floor = (labels > 0) & ~walls
    floor[1:] &= labels[1:] == labels[:-1]
    floor[:, 1:] &= labels[:, 1:] == labels[:, :-1]
    _, parts, stats, _ = cv2.connectedComponentsWithStats(floor.view(np.uint8), connectivity=4)
    of_room: dict[int, list[tuple[tuple[slice, slice], np.ndarray]]] = {}
    for part in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] * CELL**2 >= SMALLEST_ROOM) + 1:
        left, top, width, height = stats[part, :4].tolist()
        box = np.s_[max(top - 1, 0) : top + height + 1, max(left - 1, 0) : left + width + 1]
        mask = parts[box] == part
        of_room.setdefault(int(labels[box].flat[mask.argmax()]), []).append((box, mask))
    result = labels
    for room, found in (item for item in of_room.items() if len(item[1]) > 1):
        lived_in = [
            (box, m) for box, m in found if entered[box][m].sum() > 10 and 2 * clearance(m).max() > NARROWEST_ROOM
        ]
        if len(lived_in) > 1:
            result, last = result * (labels != room), int(result.max())
            for number, (box, mask) in enumerate(lived_in, last + 1):
                result[box][(labels[box] == room) & _filled(mask)] = number
    return result


def _filled(part: np.ndarray) -> np.ndarray:
    """With its islands of furniture, and out to the faces of its walls."""
    mask = morph(part, cv2.MORPH_DILATE, 3 * CELL).view(np.uint8)
    cv2.drawContours(mask, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, (1,), cv2.FILLED)
    return mask.view(bool)


def _without_spurs(labels: np.ndarray, tall: np.ndarray) -> np.ndarray:
    """Takes out of the rooms the straight walls that jut into them."""
    body = morph(tall, cv2.MORPH_CLOSE, 0.25)
    inside = body & morph(morph(labels > 0, cv2.MORPH_CLOSE, 2 * CELL), cv2.MORPH_ERODE, 0.35)
    for contour in cv2.findContours(inside.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        centre, size, angle = cv2.minAreaRect(contour)
        length = max(size) * CELL
        if length < SHORTEST_SPUR or min(size) * CELL > SPUR_THICKNESS[1]:
            continue
        if (cv2.contourArea(contour) + cv2.arcLength(contour, True) / 2) * CELL**2 > SPUR_THICKNESS[0] * length:
            # Lengthened, to reach the wall that it juts from.
            longer = [extent + (0.8 / CELL if extent == max(size) else 2) for extent in size]
            spur = np.zeros(labels.shape, np.uint8)
            cv2.fillConvexPoly(spur, np.rint(cv2.boxPoints((centre, longer, angle))).astype(np.int32), (1,))
            labels = labels * ~(spur.view(bool) & body)
    return labels
