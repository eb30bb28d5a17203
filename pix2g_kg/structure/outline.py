"""A room's cells as a few straight sides, square to each other wherever the cells allow it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
import shapely
from shapely import Polygon

from pix2g_kg.structure.plan import Point2
from pix2g_kg.structure.topdown import CELL

TOLERANCE = 0.07
"""Metres that a side may stray from the cells: just over the staircase that a slanted wall leaves in them."""
SQUARING = 0.13
"""Metres. A side is turned onto the room's main directions if its ends move less than this against each other."""
SMALLEST_STEP = 0.08
"""Metres. Parallel sides closer than this are one."""
BLEMISH_AREA = 0.07
"""Square metres. A rounded corner or a bump smaller than this is noise in the cells, not architecture."""
CORNER_REACH = 0.45
"""Metres that two sides may be lengthened to meet."""
SMALLEST_HOLE = 0.5
"""Square metres. A pillar smaller than this counts as part of the room."""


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
        self.x, self.y = self.x + outwards * self.dy, self.y - outwards * self.dx

    def crossing(self, other: Side) -> Point2 | None:
        sine = self.dx * other.dy - self.dy * other.dx
        if abs(sine) < 0.02:
            return None
        along = -other.offset(self.x, self.y) / sine
        return self.x + along * self.dx, self.y + along * self.dy


def trace(mask: np.ndarray, corner: Point2) -> list[list[Side]]:
    """The rings of the mask's largest piece, outer one first. `corner` is where the mask's first cell begins."""
    nodes = cv2.dilate(np.pad(mask, 1).view(np.uint8), np.ones((2, 2), np.uint8))
    contours, family = cv2.findContours(nodes, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    areas = [cv2.contourArea(contour) * CELL**2 for contour in contours]
    outer = int(np.argmax(areas))
    holes = [
        c for c, area, kin in zip(contours, areas, family[0], strict=True) if kin[3] == outer and area > SMALLEST_HOLE
    ]
    rings = [_fitted(contour[::-1], corner) for contour in (contours[outer], *holes)]
    heading = _main_direction([side for ring in rings for side in ring])
    return [_tidied([_squared(side, heading) for side in ring]) for ring in rings]


def polygon(rings: list[list[Side]]) -> Polygon:
    shell, *holes = (_corners(ring) for ring in rings)
    if len(shell) < 3:
        return Polygon()
    shape = Polygon(shell, [hole for hole in holes if len(hole) > 2])
    return shape if shape.is_valid else largest_part(shapely.make_valid(shape, method="structure"))


def largest_part(shape: shapely.Geometry) -> Polygon:
    parts = [part for part in shapely.get_parts(shape) if isinstance(part, Polygon)]
    return max(parts, key=lambda part: part.area, default=Polygon())


def _fitted(contour: np.ndarray, corner: Point2) -> list[Side]:
    """Splits a contour where it bends and fits a line to each stretch."""
    nodes = contour[:, 0]
    breaks = _breaks(nodes)
    if len(breaks) < 3:
        return []
    xy = (np.concatenate([nodes, nodes]) - 1) * CELL
    first, last = breaks, np.append(breaks[1:], breaks[0] + len(nodes))
    moments = np.zeros((len(xy) + 1, 5))
    np.cumsum(np.column_stack([xy, xy * xy, xy[:, 0] * xy[:, 1]]), axis=0, out=moments[1:])
    trim = np.minimum((last - first) // 5, 3)  # corners are rounded, and would pull the line inwards
    x, y, xx, yy, cross = (
        (moments[last - trim + 1] - moments[first + trim]) / (last - first - 2 * trim + 1)[:, None]
    ).T
    angle = np.arctan2(2 * (cross - x * y), xx - x * x - yy + y * y) / 2
    direction = np.column_stack([np.cos(angle), np.sin(angle)])
    direction[(direction * (xy[last] - xy[first])).sum(1) < 0] *= -1
    rows = np.column_stack([xy[first] + corner, xy[last] + corner, x + corner[0], y + corner[1], direction]).tolist()
    return [Side((row[0], row[1]), (row[2], row[3]), *row[4:]) for row in rows]


def _breaks(nodes: np.ndarray) -> np.ndarray:
    """Indices of the nodes that Douglas and Peucker keep. The index rides along as z."""
    first = int(np.argmax(((nodes - nodes.mean(0)) ** 2).sum(1)))
    order = np.arange(first, first + len(nodes) + 1) % len(nodes)
    line = shapely.linestrings(np.column_stack([nodes[order], order]))
    kept = shapely.get_coordinates(shapely.simplify(line, TOLERANCE / CELL, preserve_topology=False), include_z=True)
    return np.unique(kept[:, 2].astype(int))


def _main_direction(sides: list[Side]) -> float:
    """The heading, up to quarter turns, that the long sides share."""
    if not sides:
        return 0.0
    turns = np.array([complex(side.dx, side.dy) for side in sides]) ** 4
    weights = np.array([side.length for side in sides]) ** 2
    alike = (turns[:, None] * turns.conj()).real > math.cos(4 * math.radians(4))
    chosen = alike[np.argmax(alike @ weights)]
    return float(np.angle((turns * weights**1.5)[chosen].sum())) / 4


def _squared(side: Side, heading: float) -> Side:
    angle = math.atan2(side.dy, side.dx)
    nearest = heading + round((angle - heading) / (math.pi / 2)) * math.pi / 2
    if side.length * abs(math.sin(angle - nearest)) <= SQUARING and abs(angle - nearest) < math.radians(35):
        side.dx, side.dy, side.square = math.cos(nearest), math.sin(nearest), True
    return side


def _tidied(ring: list[Side]) -> list[Side]:
    """Drops runs of short sides that only round a corner or dent a straight wall, shortest runs first."""
    changed = True
    while changed:
        changed = False
        for skipped in (0, 1, 2, 3):
            at = 0
            while at < len(ring) and len(ring) - skipped > 3:
                run = [ring[(at + step) % len(ring)] for step in range(skipped + 2)]
                kept = _bridged(run)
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
        joined = _joined(before, after)
        if joined is None:
            return None
        dent = sum(abs(joined.offset(side.x, side.y)) * math.dist(side.start, side.end) for side in between)
        forwards = (after.start[0] - before.end[0]) * joined.dx + (after.start[1] - before.end[1]) * joined.dy > -CELL
        return [joined] if dent <= 2 * BLEMISH_AREA and forwards else None
    corner = before.crossing(after)
    if not between or corner is None or max(math.dist(corner, point) for point in path) > CORNER_REACH:
        return None
    x, y = corner
    lost = sum(abs((a[0] - x) * (b[1] - y) - (a[1] - y) * (b[0] - x)) for a, b in pairwise(path)) / 2
    if lost > BLEMISH_AREA or max(side.length for side in between) > min(before.length, after.length) + CELL:
        return None
    before.end = after.start = corner
    return [before, after]


def _joined(before: Side, after: Side) -> Side | None:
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
    joined = Side(before.start, after.end, x, y, dx, dy, longer.square)
    return joined if max(abs(joined.offset(*point)) for point in ends) <= SMALLEST_STEP else None


def _corners(ring: list[Side]) -> list[Point2]:
    corners = []
    for before, after in zip(ring, ring[1:] + ring[:1], strict=True):
        corner = before.crossing(after)
        if corner is not None and math.dist(corner, before.end) <= CORNER_REACH:
            corners.append(corner)
        else:
            corners += [before.foot(before.end), after.foot(after.start)]
    return corners
