"""The holes in a wall, held against the doors and windows that were designed there."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import shapely

from pix2g_kg.design.comparing.strips import NARROWEST, NOISE, SEARCH, STATION, TOLERANCE, Gap, Strip
from pix2g_kg.schema.graph import Node

WIDEST_DOOR = 2.6
"""Metres. A wider hole is a missing stretch of wall."""


class Finding(NamedTuple):
    change: Literal["missing", "extra", "displaced"]
    """Missing: designed but not built. Extra: built but not designed."""
    element: Literal["wall", "door"]
    outline: shapely.Polygon
    """In the design's frame: where it was built or, if it is missing, designed."""
    metres: float
    """How far it is displaced, or else its length."""
    designed: Node | None = None


def check_gaps(strip: Strip, shift: float, wall: Node | None, openings: Sequence[Node]) -> Iterator[Finding]:
    """Compares the holes in a wall with the doors and windows designed there."""
    spans = [strip.span(node) for node in openings]
    gaps = list(strip.gaps(shift))
    rest: list[tuple[Gap, float, float]] = []
    for gap in gaps:
        covered = shapely.union_all([_line(start - SEARCH / 2, end + SEARCH / 2) for start, end in spans])
        parts = shapely.get_parts(_line(max(gap.start, 0), min(gap.end, strip.length)).difference(covered))
        rest += [(gap, part.bounds[0], part.bounds[2]) for part in parts if part.length > NARROWEST]
    absent = sum(end - start for gap, start, end in rest if gap.open_floor)
    solid = strip.length - sum(end - start + SEARCH for start, end in spans)
    has_jambs = any(gap.reveals == 2 and gap.width < min(WIDEST_DOOR, strip.length - STATION) for gap, _, _ in rest)
    if wall and absent > max(0.7 * solid, 0) and not has_jambs:
        yield Finding("missing", "wall", strip.outline(0, strip.length), strip.length, wall)
        return
    for gap, start, end in rest:
        framed = gap.start > -SEARCH and gap.end < strip.length + SEARCH and end - start < WIDEST_DOOR
        if framed and (gap.open_floor or (wall and gap.reveals == 2)):
            yield Finding("extra", "door", strip.outline(start, end, shift), end - start)
        elif gap.open_floor and wall:
            yield Finding("missing", "wall", strip.outline(start, end), end - start, wall)
    for node, (start, end) in zip(openings, spans, strict=True):
        if node.label == "Door" and wall:
            yield from _check_door(strip, shift, node, start, end, gaps)


def _line(start: float, end: float) -> shapely.LineString:
    return shapely.LineString([(start, 0), (max(start, end), 0)])


def _check_door(strip: Strip, shift: float, door: Node, start: float, end: float, gaps: list[Gap]) -> Iterator[Finding]:
    gap = max(gaps, key=lambda gap: min(gap.end, end) - max(gap.start, start), default=None)
    if gap is None or min(gap.end, end) - max(gap.start, start) < 0.3 * (end - start):
        yield Finding("missing", "door", strip.outline(start, end), end - start, door)
        return
    # Both jambs must have gone the same way: a frame narrows the gap, and a shadow widens it.
    moves = sorted((gap.start - start, gap.end - end), key=abs)
    if moves[0] * moves[1] > 0 and abs(moves[0]) > TOLERANCE:
        move = sum(moves) / 2 if abs(moves[1] - moves[0]) < TOLERANCE + 2 * NOISE else moves[0]
        yield Finding("displaced", "door", strip.outline(start + move, end + move, shift), abs(move), door)
