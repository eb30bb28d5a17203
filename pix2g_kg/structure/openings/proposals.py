"""Where a segmentation proposes a way from room to room, as straight thresholds."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from pix2g_kg.structure.raster import sample
from pix2g_kg.structure.topdown import CELL

NARROWEST_DOOR = 0.45
"""Metres. A 2-D map draws jambs too thick, so this is less than any real door."""


@dataclass
class Gap:
    """A way or a view through a wall, in metres from the window's corner."""

    centre: np.ndarray
    along: np.ndarray
    width: float
    rooms: tuple[int, ...] = ()
    sill: float = 0.0
    head: float | None = None
    window: bool = False
    shared: tuple[float, float] = (0.0, 0.0)
    """How far behind and ahead of the centre its two rooms go on facing each other."""
    marked: bool = False
    """The segmenter took it for a doorway."""
    seen_free: bool = False
    """A 2-D map shows the way to be clear."""

    @property
    def across(self) -> np.ndarray:
        return self.along[::-1] * (1, -1)

    @property
    def ends(self) -> np.ndarray:
        return self.centre + np.array([[-0.5], [0.5]]) * self.width * self.along

    def grid(self, along: np.ndarray, across: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """x and y, as (across, along), of places at these distances from the centre."""
        (x, y), (dx, dy) = self.centre, self.along
        return x + along * dx + across[:, None] * dy, y + along * dy - across[:, None] * dx

    def share_of(self, cells: np.ndarray, reach: int = 3) -> float:
        """Share of the width that has one of these cells within `reach` cells to either side: a wall's thickness."""
        along, across = np.linspace(-0.4, 0.4, 9) * self.width, np.arange(-reach, reach + 1) * CELL
        return float(sample(cells, *self.grid(along, across)).any(axis=0).mean())


def propose(labels: np.ndarray, doorways: np.ndarray) -> Iterator[Gap]:
    """A box around each doorway, and around each place where two rooms touch. Longest first."""
    rooms, square = labels.astype(np.uint16), np.ones((3, 3), np.uint8)
    touching = (cv2.dilate(rooms, square) > rooms) & (rooms > 0)
    marks = (doorways | touching).view(np.uint8)
    pieces = []
    for contour in cv2.findContours(marks, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        pieces += _straight_pieces(contour[:, 0].astype(np.float32))
    for centre, size, angle in sorted(pieces, key=lambda piece: -max(piece[1])):
        yaw = math.radians(angle + 90 * (size[1] > size[0]))
        gap = Gap((np.array(centre) + 0.5) * CELL, np.array([math.cos(yaw), math.sin(yaw)]), (max(size) + 1) * CELL)
        gap.marked = gap.share_of(doorways, reach=1) > 0.6
        yield gap


def _straight_pieces(cells: np.ndarray) -> list:
    """Two doors in one corner run together into an L, which is cut at its bend."""
    box = cv2.minAreaRect(cells)
    if max(box[1]) * CELL < NARROWEST_DOOR - 2 * CELL:
        return []
    if min(box[1]) * CELL < 0.45 or cv2.contourArea(cells) > 0.55 * box[1][0] * box[1][1]:
        return [box]
    first = cells[np.argmax(((cells - cells.mean(0)) ** 2).sum(1))]
    chord = cells[np.argmax(((cells - first) ** 2).sum(1))] - first
    at, aside = (cells - first) @ chord, np.abs((cells - first) @ (chord[::-1] * (1, -1)))
    before = at < at[aside.argmax()]
    if before.all() or not before.any():
        return [box]
    return _straight_pieces(cells[before]) + _straight_pieces(cells[~before])
