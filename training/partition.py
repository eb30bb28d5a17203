"""Lays a layout on the cell grid, bent and turned, and finds the straight stretches of its walls."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from skimage.measure import label

from pix2g_kg.structure.raster import clearance
from pix2g_kg.structure.topdown import CELL
from training.layouts import Layout, rotation

CANVAS = 512
"""Cells along the edge of the largest piece of a building that is simulated."""
MARGIN = 2.5
"""Metres of outdoors kept around a small building."""


@dataclass(frozen=True)
class Stretch:
    """A straight piece of the centre line between two spaces, in metres."""

    room: int
    other: int
    start: np.ndarray
    along: np.ndarray
    inward: np.ndarray
    length: float

    def at(self, distance: float, depth: float = 0.0) -> np.ndarray:
        return self.start + distance * self.along + depth * self.inward


def distance_to(mask: np.ndarray) -> np.ndarray:
    """Metres from each cell to the nearest True one."""
    return clearance(~mask)


def borders(spaces: np.ndarray) -> np.ndarray:
    """The cells on both sides of each line between spaces."""
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return cv2.morphologyEx(spaces.astype(np.uint16), cv2.MORPH_GRADIENT, cross) > 0


def paint(layout: Layout, scale: float, merging: float, rng: np.random.Generator) -> tuple[np.ndarray, set[int]]:
    """Numbered spaces (0 outdoors) of a random piece of the layout, and which of them are halls.

    A share `merging` of the spaces lose their wall to a hall.
    """
    every = np.vstack([polygon for _, polygon in layout.polygons])
    low, high = every.min(0), every.max(0)
    focus = layout.polygons[rng.integers(len(layout.polygons))][1].mean(0)
    reach = np.minimum(CANVAS * CELL / 2 / scale - MARGIN, (high - low) / 2)
    focus = np.clip(focus, low + reach, high - reach)
    luck, radius, slope = rng.random(), rng.uniform(16, 45), rng.uniform(-0.7, 0.7)
    turn = rotation(rng.choice([0, rng.normal(0, 0.03), rng.uniform(0, np.pi)], p=[0.3, 0.15, 0.55]))

    def place(polygon: np.ndarray) -> np.ndarray:
        if luck < 0.18:
            polygon = np.linspace(polygon, np.roll(polygon, -1, 0), 32, endpoint=False, axis=1).reshape(-1, 2)
        x, y = ((polygon - focus) * scale).T
        if luck < 0.1:
            angle, arm = np.clip(x / radius, -3, 3), np.maximum(radius + y, 0)
            x, y = arm * np.sin(angle), arm * np.cos(angle) - radius
        elif luck < 0.18:
            y = y + slope * np.maximum(x, 0)
        return np.column_stack([x, y]) @ turn / CELL

    placed = [(number, place(polygon)) for number, polygon in layout.polygons]
    every = np.vstack([polygon for _, polygon in placed])
    low = np.maximum(every.min(0) - MARGIN / CELL, -CANVAS / 2)
    width, height = (np.minimum(every.max(0) + MARGIN / CELL, CANVAS / 2) - low).astype(int)

    def fill(image: np.ndarray, polygon: np.ndarray, number: int) -> np.ndarray:
        return cv2.fillPoly(image, [((polygon - low) * 16).astype(np.int32)], int(number), shift=4)

    spaces = np.zeros((height, width), np.uint16)
    for number, polygon in placed:
        fill(spaces, polygon, max(layout.halls) if number and rng.random() < merging else number)
    if layout.outline is not None:
        spaces *= fill(np.zeros_like(spaces), place(layout.outline), 1)
    # Hand-drawn neighbours leave cracks between them.
    spaces = np.where(spaces, spaces, cv2.morphologyEx(spaces, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)))
    pieces = label(spaces, connectivity=1)
    roomy = np.unique(pieces[distance_to(borders(pieces)) > 0.45])
    roomy = roomy[roomy > 0]
    renumber = np.zeros(pieces.max() + 1, np.int32)
    renumber[roomy] = np.arange(1, len(roomy) + 1)
    pieces = renumber[pieces]
    source = np.zeros(len(roomy) + 1, int)
    source[pieces] = spaces
    return pieces, {room for room in range(1, len(source)) if source[room] in layout.halls}


def find_stretches(spaces: np.ndarray) -> list[Stretch]:
    """Every wall appears twice, once from each of its rooms."""
    stretches = []
    limit = np.array(spaces.shape[::-1]) - 1
    for room in range(1, spaces.max() + 1):
        for contour in cv2.findContours((spaces == room).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
            points = cv2.approxPolyDP(contour, 1.8, True)[:, 0].astype(float)
            for start, end in zip(points, np.roll(points, -1, 0), strict=True):
                length = np.hypot(*(end - start))
                if length * CELL < 0.7:
                    continue
                along = (end - start) / length
                inward = np.array([along[1], -along[0]])
                probes = start + np.arange(length)[:, None] * along - 3.5 * inward
                cols, rows = np.clip(np.rint(probes), 0, limit).astype(int).T
                others = spaces[rows, cols]
                cuts = [0, *np.flatnonzero(np.diff(others)) + 1, len(others)]
                for first, last in pairwise(cuts):
                    if (last - first) * CELL >= 0.7 and others[first] != room:
                        origin = (start + 0.5 + first * along - 0.5 * inward) * CELL
                        stretches.append(Stretch(room, others[first], origin, along, inward, (last - first) * CELL))
    return stretches
