"""Compares the gaps in a wall with the doors and windows that were designed there."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import shapely

from pix2g_kg.design.comparing.strips import BIN, LARGEST_SHIFT, NARROWEST_GAP, NOISE, TOLERANCE, Gap, Strip
from pix2g_kg.schema.graph import Node

WIDEST_DOOR = 2.6
"""Metres. A wider gap is a missing stretch of wall."""
BESIDE_OPENING = LARGEST_SHIFT / 2
"""Metres on each side of a designed opening in which a gap still belongs to it."""
MOSTLY_OPEN = 0.7
"""Share of a wall that must be open floor for the whole wall to be missing."""
LEAST_OPEN = 0.3
"""Share of a designed door's width that a gap must overlap for the door to be there."""


class Finding(NamedTuple):
    change: Literal["missing", "extra", "displaced"]
    """Missing: designed but not built. Extra: built but not designed."""
    element: Literal["wall", "door"]
    outline: shapely.Polygon
    """In the design's frame: where it was built or, if it is missing, designed."""
    metres: float
    """How far it is displaced, or else its length."""
    designed: Node | None = None


class _Unexplained(NamedTuple):
    """The part of a gap in which no door or window was designed."""

    gap: Gap
    start: float
    end: float


def check_gaps(strip: Strip, shift: float, wall: Node | None, openings: Sequence[Node]) -> Iterator[Finding]:
    """`wall` is None for a wall that was built and not designed."""
    spans = [strip.span(node) for node in openings]
    gaps = list(strip.gaps(shift))
    unexplained = _unexplained(strip, gaps, spans)
    if wall and _is_all_missing(strip, unexplained, spans):
        yield Finding("missing", "wall", strip.outline(), strip.length, wall)
        return
    for gap, start, end in unexplained:
        has_wall_on_both_sides = gap.start > -LARGEST_SHIFT and gap.end < strip.length + LARGEST_SHIFT
        is_real = gap.open_floor or (wall and gap.reveals == 2)
        if is_real and has_wall_on_both_sides and end - start < WIDEST_DOOR:
            yield Finding("extra", "door", strip.stretch(start, end, shift), end - start)
        elif gap.open_floor and wall:
            yield Finding("missing", "wall", strip.stretch(start, end), end - start, wall)
    for node in openings:
        if wall and node.label == "Door" and (finding := _check_door(strip, shift, node, gaps)):
            yield finding


def _unexplained(strip: Strip, gaps: list[Gap], spans: list[tuple[float, float]]) -> list[_Unexplained]:
    designed = shapely.union_all([_interval(start - BESIDE_OPENING, end + BESIDE_OPENING) for start, end in spans])
    found = []
    for gap in gaps:
        within_wall = _interval(max(gap.start, 0), min(gap.end, strip.length))
        for part in shapely.get_parts(within_wall.difference(designed)):
            if part.length > NARROWEST_GAP:
                start, _, end, _ = part.bounds
                found.append(_Unexplained(gap, start, end))
    return found


def _interval(start: float, end: float) -> shapely.LineString:
    """As a line on the x axis, so that shapely can join and subtract intervals."""
    return shapely.LineString([(start, 0), (max(start, end), 0)])


def _is_all_missing(strip: Strip, unexplained: list[_Unexplained], spans: list[tuple[float, float]]) -> bool:
    open_metres = sum(end - start for gap, start, end in unexplained if gap.open_floor)
    solid_metres = strip.length - sum(end - start + 2 * BESIDE_OPENING for start, end in spans)
    # A short wall may be little more than a doorway, and then its reveals show that it is there.
    widest = min(WIDEST_DOOR, strip.length - BIN)
    has_doorway = any(gap.reveals == 2 and gap.width < widest for gap, _, _ in unexplained)
    return open_metres > max(MOSTLY_OPEN * solid_metres, 0) and not has_doorway


def _check_door(strip: Strip, shift: float, door: Node, gaps: list[Gap]) -> Finding | None:
    start, end = strip.span(door)

    def overlap(gap: Gap) -> float:
        return min(gap.end, end) - max(gap.start, start)

    gap = max(gaps, key=overlap, default=None)
    if gap is None or overlap(gap) < LEAST_OPEN * (end - start):
        return Finding("missing", "door", strip.stretch(start, end), end - start, door)
    # Both jambs must have gone the same way: a frame narrows the gap, and a shadow widens it.
    lesser, greater = sorted((gap.start - start, gap.end - end), key=abs)
    if lesser * greater <= 0 or abs(lesser) <= TOLERANCE:
        return None
    jambs_agree = abs(greater - lesser) < TOLERANCE + 2 * NOISE
    move = (lesser + greater) / 2 if jambs_agree else lesser
    return Finding("displaced", "door", strip.stretch(start + move, end + move, shift), abs(move), door)
