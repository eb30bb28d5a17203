"""Parts a hall from the corridors that run into it. A 2-D map shows no lintel there, and often no jambs."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np

from pix2g_kg.structure.raster import clearance, label_boxes
from pix2g_kg.structure.topdown import CELL

HALL = 5.0
"""Metres. A hall is at least this wide somewhere."""
CORRIDOR = (1.0, 2.8)
"""Metres: the least and greatest width of a corridor."""
SHORTEST = 3.0
"""Metres that a corridor leads away from its hall. A shorter one is an alcove."""
LARGEST_OBSTACLE = 2.0
"""Square metres. Pillars do not make corridors of the floor between them."""


def part_halls(rooms: np.ndarray, doorways: np.ndarray) -> None:
    """Draws a doorway across each such mouth, and numbers the rooms that it makes, in place."""
    number = rooms.max(initial=0) + 1
    for room, window in label_boxes(rooms).items():
        narrow, long = sorted(np.multiply(rooms[window].shape, CELL))
        if narrow < HALL or long < HALL + SHORTEST:
            continue
        cells = rooms[window] == room
        floor = without_pillars(np.pad(cells, 1).view(np.uint8))
        cuts = np.zeros_like(floor)
        for start, end in mouths(floor):
            cv2.line(cuts, start, end, 1, 2)
        if cuts.any():
            count, parts, stats, _ = cv2.connectedComponentsWithStats(floor & ~cuts, connectivity=4)
            kept = np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] * CELL**2 >= CORRIDOR[0] * SHORTEST) + 1
            if len(kept) > 1:
                numbers = np.zeros(count, np.int32)
                numbers[kept] = [room, *range(number, number + len(kept) - 1)]
                number += len(kept) - 1
                rooms[window][cells] = numbers[parts[1:-1, 1:-1][cells]]
                doorways[window] |= cells & (cuts[1:-1, 1:-1] > 0)


def without_pillars(floor: np.ndarray) -> np.ndarray:
    outlines = cv2.findContours(floor, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.fillPoly(floor, [line for line in outlines if cv2.contourArea(line) * CELL**2 < LARGEST_OBSTACLE], 1)


def mouths(floor: np.ndarray) -> Iterator[list[list[int]]]:
    """Rolls a disc that fits no corridor around each hall, and yields a line across each corridor that it meets."""
    clear = clearance(floor)
    if clear.max() < HALL / 2:
        return
    radius = CORRIDOR[1] * 0.65
    _, cores = cv2.connectedComponents((clear > radius).view(np.uint8))
    from_hall = clearance(np.isin(cores, np.unique(cores[clear >= HALL / 2]), invert=True)) - radius
    _, parts, stats, _ = cv2.connectedComponentsWithStats(floor & (from_hall > 2 * CELL), connectivity=4)
    for part in np.flatnonzero(stats[1:, cv2.CC_STAT_AREA] * CELL**2 > CORRIDOR[0] * SHORTEST) + 1:
        left, top, width, height, _ = stats[part]
        box = np.s_[top : top + height, left : left + width]
        mask = parts[box] == part
        if from_hall[box][mask].max() > SHORTEST and CORRIDOR[0] < 2 * np.quantile(clear[box][mask], 0.9) < CORRIDOR[1]:
            rims = (mask & (from_hall[box] < 5 * CELL)).view(np.uint8)
            for rim in cv2.findContours(rims, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE, offset=(left, top))[0]:
                points = rim[:, 0]
                yield shortest_crossing(floor, points[clear[points[:, 1], points[:, 0]].argmax()])


def shortest_crossing(floor: np.ndarray, point: np.ndarray) -> list[list[int]]:
    """The ends, as x and y, of the shortest line from wall to wall through a cell."""
    angles = np.radians(np.arange(0, 360, 3))
    steps = np.arange(round(HALL / CELL))[:, None, None]
    rays = np.rint(point + steps * np.column_stack([np.cos(angles), np.sin(angles)])).astype(int)
    rays = rays.clip(0, np.array(floor.shape[::-1]) - 1)
    lengths = np.logical_and.accumulate(floor[rays[..., 1], rays[..., 0]]).sum(0).clip(max=len(steps) - 1)
    best = lengths.reshape(2, -1).sum(0).argmin()
    return [rays[lengths[way], way].tolist() for way in (best, best + len(angles) // 2)]
