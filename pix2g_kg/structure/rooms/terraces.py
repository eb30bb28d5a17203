"""Stops a room of a 3-D map at the open sky, where its floor runs on outdoors."""

from __future__ import annotations

import cv2
import numpy as np

from pix2g_kg.structure.raster import clearance
from pix2g_kg.structure.rooms.interiors import BODY, UNDERFOOT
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
