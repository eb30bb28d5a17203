"""Grows pieces of floor until they meet, and joins those that too little parts. Divides run from 0 to 255."""

from __future__ import annotations

import heapq

import cv2
import numpy as np

from pix2g_kg.structure.grouping import distinct

FLOOD_LEVELS = (15, 64, 128, 192, 254, 255)
"""Pieces grow over weak divides first, so that they meet on the strongest line. The last level is off the floor."""
KEEP_APART = 84
"""Mean divide between two large pieces that makes them two rooms."""
NICHE, NICHE_AREA = 60, 2.0
"""A tiny piece needs this much more, and one of this many square metres half of it."""
SCRAP = 0.8
"""Square metres. A smaller piece joins its neighbour if it can, and is otherwise dropped."""
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))

Neighbours = dict[int, dict[int, np.ndarray]]
"""For each piece and neighbour: the summed divide between them, its cells, and those of them on the floor."""


def flood(seeds: np.ndarray, divide: np.ndarray, floor: np.ndarray, reach: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The piece of each cell in reach, and the highest divide crossed on the way there."""
    pieces, crests = _framed(seeds), _framed(divide)
    order = _framed(cv2.max(np.minimum(divide, 254), ~floor * np.uint8(255)))
    vacant = _framed((reach & (seeds == 0)).view(np.uint8))
    owned = (pieces > 0).view(np.uint8)
    numbers, heights = pieces.ravel(), crests.ravel()
    steps = np.array([[1], [-1], [pieces.shape[1]], [-pieces.shape[1]]])
    for level in FLOOD_LEVELS:
        still_open = ((vacant > owned) & (order <= level)).ravel()
        front = np.flatnonzero(still_open & cv2.dilate(owned, _CROSS).view(bool).ravel())
        while len(front):
            around = front + steps
            owners = numbers.take(around)
            owner = owners.max(0)
            crossed = np.where(owners == owner, heights.take(around), 255).min(0)
            numbers[front], heights[front] = owner, np.maximum(heights.take(front), crossed)
            still_open[front], owned.ravel()[front] = False, 1
            front = distinct(around[still_open.take(around)])
    return pieces[1:-1, 1:-1], crests[1:-1, 1:-1]


def _framed(image: np.ndarray) -> np.ndarray:
    return cv2.copyMakeBorder(image, 1, 1, 1, 1, cv2.BORDER_CONSTANT)


def contacts(pieces: np.ndarray, divide: np.ndarray, weight: np.ndarray, floor: np.ndarray) -> Neighbours:
    """`weight` is added to the divide."""
    found, is_piece = [], pieces > 0
    for here, there in ((np.s_[1:], np.s_[:-1]), (np.s_[:, 1:], np.s_[:, :-1])):
        one, other = pieces[here], pieces[there]
        differ = (one != other) & is_piece[here] & is_piece[there]
        at = np.divmod(np.flatnonzero(differ), max(one.shape[1], 1))
        strength = np.maximum(*(divide[side][at] + weight[side][at] for side in (here, there))).clip(0, 255)
        found.append([one[at], other[at], strength, floor[here][at] & floor[there][at]])
    one, other, strength, on_floor = np.hstack(found).astype(np.int64)
    pairs, index = np.unique(np.minimum(one, other) << 32 | np.maximum(one, other), return_inverse=True)
    totals = np.column_stack([np.bincount(index, weights) for weights in (strength, None, on_floor)])
    neighbours: Neighbours = {}
    for pair, total in zip(pairs.tolist(), totals, strict=True):
        a, b = divmod(pair, 1 << 32)
        neighbours.setdefault(a, {})[b] = neighbours.setdefault(b, {})[a] = total
    return neighbours


def join(neighbours: Neighbours, areas: np.ndarray) -> np.ndarray:
    """The room number of each piece, or 0. The weakest divides go first, then rooms too small to stand alone."""
    owner = np.arange(len(areas))

    def strength(a: int, b: int) -> float:
        total, cells, on_floor = neighbours[a][b].tolist()
        return total / cells - NICHE / (1 + min(areas[a], areas[b]) / NICHE_AREA) if on_floor else np.inf

    def absorb(piece: int, into: int) -> None:
        owner[piece] = into
        areas[into], areas[piece] = areas[into] + areas[piece], 0
        for other, total in neighbours.pop(piece).items():
            del neighbours[other][piece]
            if other != into:
                neighbours[into][other] = neighbours[other][into] = neighbours[into].get(other, 0) + total
                heapq.heappush(queue, (strength(into, other), into, other))

    queue = sorted((strength(a, b), a, b) for a in neighbours for b in neighbours[a] if a < b)
    while queue and queue[0][0] < KEEP_APART:
        queued, a, b = heapq.heappop(queue)
        if b not in neighbours.get(a, ()):
            continue
        if strength(a, b) > queued:
            heapq.heappush(queue, (strength(a, b), a, b))
        else:
            absorb(*sorted((a, b), key=lambda piece: areas[piece]))
    for piece in sorted(neighbours, key=lambda piece: areas[piece]):
        if areas[piece] < SCRAP:
            weakest, other = min(((strength(piece, other), other) for other in neighbours[piece]), default=(np.inf, 0))
            if weakest < np.inf:
                absorb(piece, other)
    while (owner != owner[owner]).any():
        owner = owner[owner]
    large = areas >= SCRAP
    large[0] = False
    return (np.cumsum(large) * large).astype(np.int32)[owner]
