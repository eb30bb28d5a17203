"""From the network's beliefs about each cell to numbered rooms.

The floor is first cut wherever the network has any doubt, and the pieces are then joined unless it believes in the
cut as a whole. One weak cell in a doorway therefore does not merge two rooms.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from pix2g_kg.structure.topdown import CELL, Segmentation

LIKELY = 128
"""Beliefs run from 0 to 255."""
DOUBT = 25
"""A belief in a divide above this cuts the floor into pieces."""
FLOOD_LEVELS = (64, 128, 192, 255)
"""Pieces grow back over weak divides first, so that they meet on the strongest line."""
KEEP_APART = 128
"""Mean belief in the divide between two pieces that makes them two rooms."""
SMALLEST_PIECE = 0.1
SMALLEST_ROOM = 0.8
"""Square metres. Anything smaller is a niche of its neighbour, or a cupboard."""


class Beliefs(NamedTuple):
    """uint8 per cell."""

    room: np.ndarray
    """Inside a room, furniture included."""
    divide: np.ndarray
    """On the line where a room ends, be it wall, glass or doorway. A wall that only juts into a room is none."""
    wall: np.ndarray
    doorway: np.ndarray


def decode(beliefs: Beliefs) -> Segmentation:
    floor = cv2.add(beliefs.room, beliefs.doorway) >= LIKELY
    count, pieces, stats, _ = cv2.connectedComponentsWithStats(
        (floor & (beliefs.divide < DOUBT)).view(np.uint8), connectivity=4
    )
    kept = np.arange(count, dtype=np.int32) * (stats[:, cv2.CC_STAT_AREA] * CELL**2 >= SMALLEST_PIECE)
    pieces = flood(kept.take(pieces), floor, beliefs.divide)
    rooms = join(pieces, count, beliefs.divide).take(pieces)
    doorways = (beliefs.doorway >= LIKELY) & ~within_one_room(rooms, beliefs.doorway >= LIKELY)
    rooms[doorways] = 0
    return Segmentation(rooms, (beliefs.wall >= LIKELY) & (rooms == 0) & ~doorways, doorways)


def flood(pieces: np.ndarray, floor: np.ndarray, divide: np.ndarray) -> np.ndarray:
    """Grows the pieces over the rest of the floor, never through a wall. Time follows the cells gained."""
    padded = np.pad(pieces, 1)
    numbers, heights = padded.ravel(), np.pad(divide, 1).ravel()
    vacant = np.pad(floor & (pieces == 0), 1).ravel()
    steps = np.array([[1], [-1], [padded.shape[1]], [-padded.shape[1]]])
    waiting = np.flatnonzero(vacant)
    for level in FLOOD_LEVELS:
        front = waiting = waiting[vacant[waiting]]
        while len(front := front[vacant[front] & (heights[front] <= level)]):
            nearest = numbers[front + steps].max(0)
            gained = front[nearest > 0]
            numbers[gained], vacant[gained] = nearest[nearest > 0], False
            front = (gained + steps).ravel()
            front = np.sort(front[vacant[front]])
            front = front[np.diff(front, prepend=-1) > 0]
    return padded[1:-1, 1:-1]


def contacts(pieces: np.ndarray, divide: np.ndarray) -> dict[int, dict[int, np.ndarray]]:
    """For each piece and each neighbour: the summed belief in the divide between them, and its length in cells."""
    found = []
    for here, there in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        one, other = pieces[here], pieces[there]
        touch = np.divmod(np.flatnonzero((one != other) & (one > 0) & (other > 0)), max(one.shape[1], 1))
        found.append([one[touch], other[touch], np.maximum(divide[here][touch], divide[there][touch])])
    one, other, strength = np.hstack(found).astype(np.int64)
    pairs, index = np.unique(np.minimum(one, other) << 32 | np.maximum(one, other), return_inverse=True)
    totals = np.column_stack([np.bincount(index, strength), np.bincount(index)])
    neighbours: dict[int, dict[int, np.ndarray]] = {}
    for pair, total in zip(pairs.tolist(), totals, strict=True):
        a, b = divmod(pair, 1 << 32)
        neighbours.setdefault(a, {})[b] = neighbours.setdefault(b, {})[a] = total
    return neighbours


def join(pieces: np.ndarray, count: int, divide: np.ndarray) -> np.ndarray:
    """The room number of each piece. The weakest divides go first, then rooms too small to stand alone."""
    neighbours = contacts(pieces, divide)
    areas = np.bincount(pieces.ravel(), minlength=count) * CELL**2
    owner = np.arange(count)

    def strength(a: int, b: int) -> float:
        return neighbours[a][b][0] / neighbours[a][b][1]

    def absorb(piece: int, into: int) -> None:
        owner[piece] = into
        areas[into], areas[piece] = areas[into] + areas[piece], 0
        for other, total in neighbours.pop(piece).items():
            del neighbours[other][piece]
            if other != into:
                neighbours[into][other] = neighbours[other][into] = neighbours[into].get(other, 0) + total

    for limit, largest in [*((KEEP_APART * share, np.inf) for share in (0.5, 0.75, 1, 1)), (256, SMALLEST_ROOM)]:
        for piece in sorted(neighbours, key=lambda piece: areas[piece]):
            weakest, other = min(((strength(piece, other), other) for other in neighbours[piece]), default=(256, 0))
            if weakest < limit and areas[piece] < largest:
                absorb(piece, other)
    while (owner != owner[owner]).any():
        owner = owner[owner]
    areas[0] = 0
    large = areas >= SMALLEST_ROOM
    return (np.cumsum(large) * large).astype(np.int32)[owner]


def within_one_room(rooms: np.ndarray, doorways: np.ndarray) -> np.ndarray:
    """The doorways that have the same room on both sides, which makes them part of its floor."""
    inner = np.zeros_like(doorways)
    for outline in cv2.findContours(doorways.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        centre, size, degrees = cv2.minAreaRect(outline)
        angle = np.radians(degrees + 90 * (size[0] > size[1]))
        reach = (min(size) / 2 + 0.2 / CELL) * np.array([np.cos(angle), np.sin(angle)])
        cols, rows = np.rint([centre - reach, centre + reach]).astype(int).T
        sides = rooms[rows.clip(0, len(rooms) - 1), cols.clip(0, rooms.shape[1] - 1)]
        if sides[0] == sides[1] != 0:
            cv2.drawContours(inner.view(np.uint8), [outline], 0, 1, cv2.FILLED)
    return inner
