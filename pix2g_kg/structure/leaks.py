"""Stops a room of a 3-D map where the points show that it ends: at a wall that was seen, or at the open sky."""

from __future__ import annotations

import cv2
import numpy as np

from pix2g_kg.structure.interiors import BODY, UNDERFOOT
from pix2g_kg.structure.raster import clearance, label_boxes, morph
from pix2g_kg.structure.topdown import CELL, band

BLOCK = 4
"""Cells along a block. Open sky is a matter of metres, so it is found on a coarser grid."""
ABOVE_RAILINGS = band(1.45, 5.5)
SKY_RADIUS = 1.2
"""Metres. Open sky is where a disc of this radius can be slid in from outside without touching anything high."""
ROOFED = 0.5
"""Share of the rest of a room over which a ceiling must have been seen, for the lack of one to mean anything."""
SMALLEST_TERRACE = 3.0
"""Square metres."""
WALL_HEIGHTS, WALL_LAYERS = band(0.15, 1.75), 6
"""A wall fills this many of these layers, and reaches above a counter. In a small room a LiDAR sees no higher."""
ABOVE_COUNTERS = band(1.05, 1.75)
ABOVE_CUPBOARDS = band(2.05, 2.25)
SHORTEST_SPUR, THICKEST_SPUR = 0.8, 0.45
"""Metres."""
SMALLEST_ROOM, NARROWEST_ROOM = 1.5, 0.9
"""Square metres and metres. A smaller space between walls is the inside of a wall or a cupboard."""


def without_terraces(labels: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Glass returns nothing, so the floor outside it seems to belong to the room."""
    rim = round(SKY_RADIUS / CELL / BLOCK) + 2
    away = clearance(np.pad(~_blocks(columns, ABOVE_RAILINGS), rim, constant_values=True)) * BLOCK
    _, open_spaces = cv2.connectedComponents((away > SKY_RADIUS).view(np.uint8))
    sky = (clearance(open_spaces != open_spaces[0, 0]) * BLOCK < SKY_RADIUS)[rim:-rim, rim:-rim]
    rooms, count = labels[::BLOCK, ::BLOCK], labels.max() + 1
    roofed = np.bincount(rooms[away[rim:-rim, rim:-rim] <= 1.5 * BLOCK * CELL], minlength=count)
    outside, inside = (np.bincount(rooms[part], minlength=count) for part in (sky, ~sky))
    leaking = (outside * (BLOCK * CELL) ** 2 >= SMALLEST_TERRACE) & (roofed > ROOFED * inside) & (inside > outside / 4)
    # Nothing high is seen under a low roof either, nor straight above a LiDAR. But a terrace is a bare floor.
    filled, paved = (
        np.bincount(rooms[sky & _blocks(columns, layers)], minlength=count) for layers in (BODY, UNDERFOOT)
    )
    leaking &= (filled < outside / 8) & (paved > outside / 3)
    # A room that the window cuts is open to its edge, not to the sky.
    leaking[np.concatenate([[0], labels[0], labels[-1], labels[:, 0], labels[:, -1]])] = False
    if not leaking.any():
        return labels
    sky = sky.repeat(BLOCK, 0).repeat(BLOCK, 1)[: labels.shape[0], : labels.shape[1]]
    return labels * ~(sky & leaking[labels])


def _blocks(columns: np.ndarray, layers: np.uint64) -> np.ndarray:
    cells = ((columns & layers) != 0).view(np.uint8)
    return cv2.dilate(cells, np.ones((BLOCK, BLOCK), np.uint8), anchor=(0, 0))[::BLOCK, ::BLOCK] > 0


def split_at_walls(labels: np.ndarray, doorways: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Parts of a room that a wall cuts off from each other, each with its own floor or door, are rooms themselves."""
    wall = np.bitwise_count(columns & WALL_HEIGHTS) >= WALL_LAYERS
    wall &= morph((columns & ABOVE_COUNTERS) != 0, cv2.MORPH_DILATE, 3 * CELL)
    wall = morph(wall, cv2.MORPH_DILATE, 3 * CELL)
    entered = morph(doorways, cv2.MORPH_DILATE, 5 * CELL) | ((columns & UNDERFOOT) != 0)
    result, number = labels, int(labels.max())
    for room, box in label_boxes(labels).items():
        mask = labels[box] == room
        count, parts, stats, _ = cv2.connectedComponentsWithStats((mask & ~wall[box]).view(np.uint8), connectivity=4)
        large = stats[:, cv2.CC_STAT_AREA] * CELL**2 >= SMALLEST_ROOM
        if large[1:].sum() < 2:
            continue
        wide = np.bincount(parts[clearance(np.pad(parts > 0, 1))[1:-1, 1:-1] > NARROWEST_ROOM / 2], minlength=count) > 0
        lived_in = np.flatnonzero(large & wide & (np.bincount(parts[entered[box]], minlength=count) > 10))
        if len(lived_in) > 1:
            result = result.copy()
            result[box][mask] = 0
            for part in lived_in:
                number += 1
                result[box][mask & _filled(parts == part)] = number
    return result


def without_spur_walls(labels: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Takes out of the rooms the walls that jut into them: both faces seen, and higher than any cupboard."""
    tall = (np.bitwise_count(columns & WALL_HEIGHTS) >= WALL_LAYERS) & ((columns & ABOVE_CUPBOARDS) != 0)
    deep = morph(labels > 0, cv2.MORPH_ERODE, 0.45)
    if np.count_nonzero(tall & deep) * CELL < SHORTEST_SPUR:
        return labels
    body = morph(tall, cv2.MORPH_CLOSE, 0.3)
    thin = morph(body, cv2.MORPH_OPEN, 2 * CELL) & ~morph(body, cv2.MORPH_OPEN, THICKEST_SPUR)
    _, spurs, stats, _ = cv2.connectedComponentsWithStats(morph(thin & deep, cv2.MORPH_DILATE, 0.55).view(np.uint8))
    long = np.hypot(stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT]) * CELL > SHORTEST_SPUR + 0.7
    attached = np.bincount(spurs[(labels == 0) & (spurs > 0)], minlength=len(long)) > 0
    return labels * ~((long & attached)[spurs] & body)


def _filled(part: np.ndarray) -> np.ndarray:
    """With its islands of furniture, and out to the faces of its walls."""
    mask = morph(part, cv2.MORPH_DILATE, 3 * CELL).view(np.uint8)
    cv2.drawContours(mask, cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], -1, (1,), cv2.FILLED)
    return mask.view(bool)
