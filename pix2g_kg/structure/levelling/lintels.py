"""Counts open doors of the usual size in a levelled cloud. Doors are alike everywhere, so they show its unit."""

from __future__ import annotations

import cv2
import numpy as np

CELL = 0.1
"""Metres."""
REACH = 60.0
"""Metres from the middle of the cloud within which doors are looked for."""
PASSAGE = (0.4, 1.9)
"""Metres above the floor at which a doorway is empty and a wall is not."""
LINTEL = (2.0, 2.3)
"""Metres above the floor at which the wall goes on over a door, under even a low ceiling."""
WIDTH = (0.5, 1.2)
"""Metres between the jambs, less what the cells round off."""
THICKEST = 0.45
"""Metres, of a wall between rooms."""
WALL_BESIDE = 0.8
"""Metres for which a wall runs on in line with its door. A duct across an aisle ends at racks that run crosswise."""


def count_doors(points: np.ndarray) -> int:
    """`points` are in metres, near the origin, with the floor at z = 0."""
    points = points[(np.abs(points[:, :2]) < REACH).all(axis=1)]
    halfway = sum(PASSAGE) / 2
    low, high, above = (_marked(points, *band) for band in ((PASSAGE[0], halfway), (halfway, PASSAGE[1]), LINTEL))
    around = np.ones((3, 3), np.uint8)
    wall = np.minimum.reduce([cv2.dilate(marked, around) for marked in (low, high, above)])
    # Only the faces of a lintel may be seen, so they are joined before it is measured.
    spans = cv2.subtract(cv2.morphologyEx(above, cv2.MORPH_CLOSE, around), cv2.dilate(low | high, around))
    outlines = cv2.findContours(spans, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return sum(_is_lintel(outline, wall) for outline in outlines)


def _marked(points: np.ndarray, low: float, high: float) -> np.ndarray:
    image = np.zeros((round(2 * REACH / CELL) + 1,) * 2, np.uint8)
    columns, rows = ((points[(points[:, 2] > low) & (points[:, 2] < high), :2] + REACH) / CELL).astype(int).T
    image[rows, columns] = 1
    return image


def _is_lintel(outline: np.ndarray, wall: np.ndarray) -> bool:
    centre, (length, depth), degrees = cv2.minAreaRect(outline)
    if length < depth:
        length, depth, degrees = depth, length, degrees + 90
    half = length / 2 + 2  # To the jambs: one cell was taken off beside each, and an outline runs through centres.
    if not WIDTH[0] <= 2 * half * CELL - CELL <= WIDTH[1] or (depth + 1) * CELL > THICKEST or length < depth + 2:
        return False
    along = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    steps = np.multiply.outer((1, -1), half + np.arange(round(WALL_BESIDE / CELL) + 2))
    columns, rows = np.moveaxis((centre + steps[..., None] * along).round().astype(int).clip(0, len(wall) - 1), -1, 0)
    beside = wall[rows, columns]
    return bool(beside[:, :2].all() and beside.all(axis=1).any())
