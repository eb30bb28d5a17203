"""Doors, wide openings and windows: proposed by the segmenter or by holes in the walls, then measured."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from pix2g_kg.structure.apertures import Aperture, lintel
from pix2g_kg.structure.buildings import OUTER_WALL
from pix2g_kg.structure.interiors import BODY
from pix2g_kg.structure.raster import sample
from pix2g_kg.structure.stations import Sides, dot
from pix2g_kg.structure.topdown import CELL, TopDown

NARROWEST_DOOR = 0.45
"""Metres. A 2-D map draws jambs too thick, so this is less than any real door."""
WIDEST_DOOR = 2.0
"""Metres, for a double door. Anything wider is an opening."""
OUTER_DOOR = (0.7, 2.3)
"""Metres: the least width of an outer door, and the greatest height that is usual."""
DEEPEST = 0.6
"""Metres from the middle of a threshold to the face of a room that it opens into."""
JAMB_SEARCH = 0.35
"""Metres beyond a proposal's ends."""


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

    @property
    def across(self) -> np.ndarray:
        return self.along[::-1] * (1, -1)

    def overlaps(self, other: Gap) -> bool:
        apart = other.centre - self.centre
        return (
            abs(dot(apart, self.along)) < max(self.width, other.width) / 2
            and abs(dot(apart, self.across)) < DEEPEST
            and (abs(dot(self.along, other.along)) > 0.7 or math.hypot(*apart) < NARROWEST_DOOR / 2)
            and bool(set(self.rooms) & set(other.rooms))
        )


def find_gaps(
    view: TopDown, labels: np.ndarray, doorways: np.ndarray, sides: Sides, apertures: Sequence[Aperture]
) -> list[Gap]:
    """`labels` number the rooms of `sides` from 1."""
    blocked = view.occupied | (np.bitwise_count(view.columns & BODY) >= 3)
    tree = shapely.STRtree(sides.lines)
    gaps: list[Gap] = []
    for gap in _proposals(labels, doorways):
        _seat(gap, sides, tree)
        if gap.rooms and _measure(gap, blocked, view.columns):
            _add(gaps, gap)
    for aperture in apertures:
        (first, last), width = aperture.ends, math.dist(*aperture.ends)
        gap = Gap(
            (first + last) / 2, (last - first) / width, width + CELL, (aperture.room,), aperture.sill, aperture.head
        )
        if any(other.overlaps(gap) for other in gaps):
            continue
        gap.centre += gap.across * CELL
        _seat(gap, sides, tree)
        inner = len(gap.rooms) == 2
        gap.window = aperture.sill > 0 or not (inner or _leads_out(aperture, gap.width))
        framed = aperture.sill > 0 or aperture.head is not None or not gap.window
        if gap.rooms and framed and not (inner and aperture.backed):
            _add(gaps, gap)
    return gaps


def _leads_out(aperture: Aperture, width: float) -> bool:
    """Whether a hole down to the floor in an outer wall is a door, rather than glazing."""
    if aperture.head is None or aperture.backed or not OUTER_DOOR[0] <= width <= WIDEST_DOOR:
        return False
    return aperture.head <= OUTER_DOOR[1] or aperture.floor_beyond


def _add(gaps: list[Gap], gap: Gap) -> None:
    if not any(other.overlaps(gap) for other in gaps):
        gaps.append(gap)


def _proposals(labels: np.ndarray, doorways: np.ndarray) -> Iterator[Gap]:
    """A box around each doorway, and around each place where two rooms touch. Longest first."""
    rooms, square = labels.astype(np.uint16), np.ones((3, 3), np.uint8)
    touching = (cv2.dilate(rooms, square) > rooms) & (rooms > 0)
    marks = (doorways | touching).view(np.uint8)
    pieces = []
    for contour in cv2.findContours(marks, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        pieces += _straight_pieces(contour[:, 0].astype(np.float32))
    for centre, size, angle in sorted(pieces, key=lambda piece: -max(piece[1])):
        yaw = math.radians(angle + 90 * (size[1] > size[0]))
        yield Gap((np.array(centre) + 0.5) * CELL, np.array([math.cos(yaw), math.sin(yaw)]), (max(size) + 1) * CELL)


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


def _seat(gap: Gap, sides: Sides, tree: shapely.STRtree) -> None:
    """Finds the rooms on either hand, and puts the gap midway between their faces and in line with them."""
    near = tree.query(shapely.points(gap.centre), "dwithin", DEEPEST)
    facing = sides.out[near] @ gap.across
    ahead = dot(gap.centre - sides.start[near], sides.out[near])
    at = dot(gap.centre - sides.start[near], sides.along[near])
    shared = np.minimum(at + gap.width / 2, sides.length[near]) - np.maximum(at - gap.width / 2, 0)
    merit = np.where((ahead > -0.2) & (shared > 0), shared / gap.width * np.abs(facing) - np.abs(ahead), -np.inf)
    faces = []
    for hand in (facing > 0.6, facing < -0.6):
        if (merit[hand] > -np.inf).any():
            faces.append(np.flatnonzero(hand)[merit[hand].argmax()])
    gap.rooms = tuple(sides.room[near[faces]].tolist())
    if len(set(gap.rooms)) < len(gap.rooms):
        gap.rooms = ()
    if not gap.rooms:
        return
    best = max(faces, key=lambda face: sides.length[near[face]])
    if abs(facing[best]) > math.cos(math.radians(25)):
        gap.along = sides.along[near[best]]
    middle = ahead[faces] - (OUTER_WALL / 2 if len(faces) == 1 else 0)
    gap.centre = gap.centre - middle @ sides.out[near[faces]] / len(faces)


def _measure(gap: Gap, blocked: np.ndarray, columns: np.ndarray) -> bool:
    """Moves the gap's ends onto its jambs and looks for a lintel. False if nothing could pass."""
    step = CELL / 2
    half = round((gap.width / 2 + JAMB_SEARCH) / step)
    at = np.arange(-half, half + 1) * step
    offsets = np.arange(-2, 3)[:, None] * CELL
    x, y = (gap.centre[axis] + at * gap.along[axis] + offsets * gap.across[axis] for axis in (0, 1))
    shut = sample(blocked, x, y).any(0)
    edges = np.flatnonzero(np.diff(np.concatenate([[True], shut, [True]])))
    if not len(edges):
        return False
    low, high = at[edges[::2]] - step / 2, at[edges[1::2] - 1] + step / 2
    low[edges[::2] == 0], high[edges[1::2] == len(at)] = -gap.width / 2, gap.width / 2
    # A post or a chair may stand in the way, so every clear stretch that a walker fits through counts.
    clear = (np.minimum(high, gap.width / 2) - np.maximum(low, -gap.width / 2) > 0.2) & (
        high - low >= NARROWEST_DOOR - CELL
    )
    if not clear.any():
        return False
    first, last = low[clear][0], high[clear][-1]
    within = (at > first + 2 * CELL) & (at < last - 2 * CELL)
    gap.head = lintel(np.bitwise_or.reduce(sample(columns, x[:, within], y[:, within])))
    # A jamb's face lies, on average, half way through the cell that it fills.
    gap.centre, gap.width = gap.centre + gap.along * (first + last) / 2, float(last - first + CELL)
    return True
