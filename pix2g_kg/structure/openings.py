"""Doors, wide openings and windows: proposed by the segmenter or by holes in the walls, then measured."""

from __future__ import annotations

import math
from collections.abc import Sequence

import shapely

from pix2g_kg.structure.apertures import Aperture
from pix2g_kg.structure.doorways import NARROWEST_DOOR, Gap
from pix2g_kg.structure.stations import Sides
from pix2g_kg.structure.thresholds import DEEPEST, Thresholds, seat
from pix2g_kg.structure.topdown import CELL

WIDEST_DOOR = 2.0
"""Metres, for a double door. Anything wider is an opening."""
USUAL_DOOR = (0.7, 2.3)
"""Metres: the least width and the greatest height that are usual for a door."""
KERB = 0.25
"""Metres. Between two rooms, a lower sill is a threshold or a thick floor."""


def find_gaps(
    thresholds: Thresholds, sides: Sides, proposals: Sequence[Gap], apertures: Sequence[Aperture]
) -> list[Gap]:
    tree = shapely.STRtree(sides.lines)
    gaps: list[Gap] = []
    for gap in sorted(proposals, key=lambda gap: not gap.marked):
        seat(gap, sides, tree)
        if not gap.rooms:
            continue
        jambs, inner = thresholds.measure(gap), len(gap.rooms) == 2
        closed_door = gap.marked and inner and gap.width >= USUAL_DOOR[0]
        # Without jambs, a way out of the only room is just where the map ends.
        if closed_door if jambs is None else (inner or jambs > 0):
            _add(gaps, gap)
    for aperture in apertures:
        (first, last), width = aperture.ends, math.dist(*aperture.ends)
        gap = Gap(
            (first + last) / 2, (last - first) / width, width + CELL, (aperture.room,), aperture.sill, aperture.head
        )
        if any(_same(other, gap) for other in gaps):
            continue
        gap.centre += gap.across * CELL
        seat(gap, sides, tree)
        inner = len(gap.rooms) == 2
        if inner and gap.sill <= KERB:
            gap.sill = 0.0
        gap.window = gap.sill > 0 or not (inner or _leads_out(aperture, gap.width))
        if gap.rooms and not (inner and aperture.backed) and (not gap.window or _is_window(aperture, gap)):
            if not gap.window:
                thresholds.measure(gap)
            _add(gaps, gap)
    return gaps


def _is_window(aperture: Aperture, gap: Gap) -> bool:
    """Between two rooms windows are rare and shadows are common, so there the whole frame must show."""
    if len(gap.rooms) == 2:
        return aperture.head is not None and gap.width >= USUAL_DOOR[0] and aperture.sill_seen
    return aperture.head is not None or aperture.sill > 0


def _leads_out(aperture: Aperture, width: float) -> bool:
    """Whether a hole down to the floor in an outer wall is a door, rather than glazing."""
    if aperture.head is None or aperture.backed or not USUAL_DOOR[0] <= width <= WIDEST_DOOR:
        return False
    return aperture.head <= USUAL_DOOR[1] or aperture.floor_beyond


def _same(one: Gap, other: Gap) -> bool:
    if not any(room in other.rooms for room in one.rooms):
        return False
    apart = other.centre - one.centre
    return (
        abs(apart @ one.along) < max(one.width, other.width) / 2
        and abs(apart @ one.across) < DEEPEST
        and (abs(one.along @ other.along) > 0.7 or math.hypot(*apart) < NARROWEST_DOOR / 2)
    )


def _add(gaps: list[Gap], gap: Gap) -> None:
    """Rooms that have a way between them get another only on good evidence, as an unseen wall looks like one."""
    if any(_same(other, gap) for other in gaps):
        return
    lintel = gap.head is not None and gap.head <= USUAL_DOOR[1] and gap.width >= USUAL_DOOR[0]
    doubtful = not (gap.marked or gap.window or gap.seen_free or lintel)
    if not doubtful or not any(set(other.rooms) == set(gap.rooms) and not other.window for other in gaps):
        gaps.append(gap)
