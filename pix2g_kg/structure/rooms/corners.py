"""Straight sides made into a polygon: blemishes go, and neighbours are lengthened to meet in a corner."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from shapely import Polygon

from pix2g_kg.schema.shapes import largest_polygon, valid
from pix2g_kg.structure.plan import Point2
from pix2g_kg.structure.rooms.probes import Sides
from pix2g_kg.structure.topdown import CELL

SMALLEST_STEP = 0.08
"""Metres. Parallel sides closer than this are one."""
BLEMISH_AREA = 0.07
"""Square metres. A rounded corner or a bump smaller than this is noise in the cells, not architecture."""
CORNER_REACH = 0.45
"""Metres that two sides may be lengthened to meet."""


@dataclass(slots=True)
class Side:
    """A stretch of outline, with the room on its left. `start` and `end` are where the cells begin and end it."""

    start: Point2
    end: Point2
    x: float
    y: float
    dx: float
    dy: float
    """The line runs through (x, y) along the unit vector (dx, dy)."""
    square: bool = False

    @property
    def length(self) -> float:
        return abs((self.end[0] - self.start[0]) * self.dx + (self.end[1] - self.start[1]) * self.dy)

    def offset(self, x: float, y: float) -> float:
        """How far a point lies outside the line."""
        return (x - self.x) * self.dy - (y - self.y) * self.dx

    def foot(self, point: Point2) -> Point2:
        out = self.offset(*point)
        return point[0] - out * self.dy, point[1] + out * self.dx

    def shift(self, outwards: float) -> None:
        x, y = outwards * self.dy, -outwards * self.dx
        self.x, self.y = self.x + x, self.y + y
        self.start, self.end = (self.start[0] + x, self.start[1] + y), (self.end[0] + x, self.end[1] + y)

    def crossing(self, other: Side) -> Point2 | None:
        sine = self.dx * other.dy - self.dy * other.dx
        if abs(sine) < 0.02:
            return None
        along = -other.offset(self.x, self.y) / sine
        return self.x + along * self.dx, self.y + along * self.dy


def lines_of(sides: Sequence[Side]) -> Sides:
    ends = np.array([(side.foot(side.start), side.foot(side.end)) for side in sides])
    return Sides.between(ends[:, 0], ends[:, 1])


def polygon(rings: list[list[Side]]) -> Polygon:
    shell, *holes = (_corners(ring) for ring in rings)
    if len(shell) < 3:
        return Polygon()
    return largest_polygon(valid(Polygon(shell, [hole for hole in holes if len(hole) > 2])))


def tidied(ring: list[Side]) -> list[Side]:
    """Drops runs of short sides that only round a corner or dent a straight wall."""
    return shortened(ring, _bridged, range(4))


def shortened(ring: list[Side], bridge: Callable[[list[Side]], list[Side] | None], skips: range) -> list[Side]:
    """Offers `bridge` every run of two sides with some between them, shortest runs first, and takes what it returns."""
    changed = True
    while changed:
        changed = False
        for skipped in skips:
            at = 0
            while at < len(ring) and len(ring) - skipped > 3:
                run = [ring[(at + step) % len(ring)] for step in range(skipped + 2)]
                kept = bridge(run)
                if kept is None or len(ring) - len(run) + len(kept) < 4:
                    at += 1
                    continue
                wrapped = max(at + len(run) - len(ring), 0)
                ring = ring[wrapped:at] + kept + ring[at + len(run) :]
                changed = True
    return ring


def _bridged(run: list[Side]) -> list[Side] | None:
    """The first and last sides made to meet without those between, if that changes the shape by only a blemish."""
    before, *between, after = run
    if between and sum(side.length for side in between) > min(1.5, before.length + after.length):
        return None
    path = [before.foot(before.end), *(side.end for side in between[:-1]), after.foot(after.start)]
    if before.dx * after.dx + before.dy * after.dy > 0.997:
        wall = joined(before, after)
        if wall is None:
            return None
        dent = sum(abs(wall.offset(side.x, side.y)) * math.dist(side.start, side.end) for side in between)
        forwards = (after.start[0] - before.end[0]) * wall.dx + (after.start[1] - before.end[1]) * wall.dy > -CELL
        return [wall] if dent <= 2 * BLEMISH_AREA and forwards else None
    corner = before.crossing(after)
    if not between or corner is None or max(math.dist(corner, point) for point in path) > CORNER_REACH:
        return None
    x, y = corner
    lost = sum(abs((a[0] - x) * (b[1] - y) - (a[1] - y) * (b[0] - x)) for a, b in pairwise(path)) / 2
    if lost > BLEMISH_AREA or max(side.length for side in between) > min(before.length, after.length) + CELL:
        return None
    before.end = after.start = corner
    return [before, after]


def joined(before: Side, after: Side) -> Side | None:
    share = after.length / max(before.length + after.length, CELL)
    x, y = before.x + share * (after.x - before.x), before.y + share * (after.y - before.y)
    if before.square and after.square:
        if abs(before.offset(after.x, after.y)) > SMALLEST_STEP:
            return None
        return Side(before.start, after.end, x, y, before.dx, before.dy, square=True)
    ends = [side.foot(point) for side in (before, after) for point in (side.start, side.end)]
    span = max(math.dist(ends[0], ends[3]), CELL)
    longer = after if share > 0.5 else before
    dx, dy = (
        (longer.dx, longer.dy)
        if longer.square
        else ((ends[3][0] - ends[0][0]) / span, (ends[3][1] - ends[0][1]) / span)
    )
    wall = Side(before.start, after.end, x, y, dx, dy, longer.square)
    return wall if max(abs(wall.offset(*point)) for point in ends) <= SMALLEST_STEP else None


def _corners(ring: list[Side]) -> list[Point2]:
    corners = []
    for before, after in zip(ring, ring[1:] + ring[:1], strict=True):
        corner = before.crossing(after)
        if corner is not None and min(math.dist(corner, before.end), math.dist(corner, after.start)) <= CORNER_REACH:
            corners.append(corner)
        else:
            corners += [before.foot(before.end), after.foot(after.start)]
    return corners
