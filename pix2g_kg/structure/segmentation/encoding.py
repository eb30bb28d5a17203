"""What the network sees of a `TopDown`. Training and inference share it, so they cannot drift apart."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from pix2g_kg.structure.bands import UP_TO_LINTEL
from pix2g_kg.structure.topdown import TopDown, band

HEIGHTS = (-0.85, -0.15, 0.15, 0.55, 1.05, 1.55, 1.95, 2.25, 2.65, 5.55)
"""Metres above the floor that part: sunken, floor, seats, desks and sills, shelves, cupboards, lintels, ceilings."""
WALL = band(0.15, 3.15)

OCCUPIED, FREE, FIRST_BAND = 1, 2, 4
FLAGS = 2 + len(HEIGHTS) - 1


def encode(view: TopDown) -> np.ndarray:
    """uint16 per cell: a bit each for occupied, free and every height band, then how full the column is."""
    code = (view.free & ~view.occupied) * np.uint16(FREE) | view.occupied
    if not view.is_cloud:
        return code
    seen = view.has_points()
    columns = view.columns[seen]
    bits = (np.bitwise_count(columns & WALL).astype(np.uint16) + 1) // 2 << FLAGS
    for index, (low, high) in enumerate(pairwise(HEIGHTS)):
        bits |= (columns & band(low, high) != 0) * np.uint16(FIRST_BAND << index)
    code[seen] = bits | code[seen] & np.where(columns & UP_TO_LINTEL, np.uint16(OCCUPIED), np.uint16(OCCUPIED | FREE))
    return code


def fold(cells: np.ndarray) -> np.ndarray:
    """(..., h, w) to (..., h / 2, w / 2, 4): the network works on squares of four cells."""
    return np.stack([cells[..., row::2, col::2] for row in (0, 1) for col in (0, 1)], axis=-1)


def bits_of(code: np.ndarray) -> np.ndarray:
    """(1, h / 2, w / 2, 4 * 16) uint8: the input of the shipped network."""
    return np.unpackbits(fold(code).view(np.uint8), bitorder="little").reshape(1, len(code) // 2, -1, 4 * 16)
