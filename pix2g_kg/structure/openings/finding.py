"""Doors, wide openings and windows: proposed by the segmenter or by holes in the walls, then measured."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pix2g_kg.structure.openings.apertures import Aperture, find_apertures
from pix2g_kg.structure.openings.jambs import DEEPEST, JambFinder, seat
from pix2g_kg.structure.openings.proposals import NARROWEST_DOOR, Gap
from pix2g_kg.structure.rooms.probes import WallProbes
from pix2g_kg.structure.topdown import CELL, Segmentation, TopDown

WIDEST_DOOR = 2.0
"""Metres, for a double door. Anything wider is an opening."""
USUAL_DOOR = (0.7, 2.3)
"""Metres: the least width and the greatest height that are usual for a door."""
OUTER_DOOR = 0.8
"""Metres. A narrower hole in an outer wall is a window that reaches the floor."""
SLIT = 0.6
"""Metres: the narrowest door that is made."""
BARE_DOOR = 0.78
"""Metres. Between two rooms, a narrower gap without a lintel is a stretch of wall that the sensor missed."""
OBSTRUCTED = 0.3
"""Metres. A way that measures this much narrower than the segmenter's doorway has something in it."""
KERB = 0.25
"""Metres. Between two rooms, a lower sill is a threshold or a thick floor."""


def find_gaps(
    view: TopDown,
    segmentation: Segmentation,
    labels: np.ndarray,
    jamb_finder: JambFinder,
    probes: WallProbes,
    proposals: Sequence[Gap],
) -> list[Gap]:
    """`labels` number the rooms of `probes` from 1. Of two gaps in one place, the first that is found stays."""
    seat(proposals, probes.sides)
    proposals = sorted(proposals, key=lambda gap: not gap.marked)
    is_cloud = view.is_cloud
    measured = partial(_measured_in_cloud, segmentation) if is_cloud else _measured_in_grid
    inner = [found for gap in proposals if len(gap.rooms) == 2 and (found := measured(gap, jamb_finder))]
    outer = [found for gap in proposals if len(gap.rooms) == 1 and gap.marked and (found := measured(gap, jamb_finder))]
    untried = ~probes.beside([gap.ends for gap in inner], DEEPEST)
    if is_cloud:
        holes = _holes(find_apertures(probes, view.columns, untried), segmentation, jamb_finder, probes)
    else:
        ways = _clear_ways(view, labels, probes, untried)
        holes = [found for gap in ways if gap.rooms and (found := measured(gap, jamb_finder))]
    # Outer doors come last, because the points tell them from low windows better than the segmenter does.
    return _without_repeats([*inner, *holes, *outer])


def _measured_in_grid(gap: Gap, jamb_finder: JambFinder) -> Gap | None:
    jambs = jamb_finder.measure(gap)
    if len(gap.rooms) == 1:
        return gap if jambs else None  # Without jambs, a way out of the only room is just where the map ends.
    shut_door = gap.marked and gap.width >= USUAL_DOOR[0]
    return gap if jambs is not None or shut_door else None


def _measured_in_cloud(segmentation: Segmentation, proposal: Gap, jamb_finder: JambFinder) -> Gap | None:
    """An unseen wall is as empty as a doorway, so a door needs the segmenter's mark, a lintel or wide open floor."""
    gap = replace(proposal)
    jambs = jamb_finder.measure(gap)
    if not gap.marked:
        return gap if jambs == 2 and (_is_door_sized(gap) or _is_open_floor(gap, segmentation)) else None
    if len(gap.rooms) == 1:
        too_high = gap.head is not None and gap.head > USUAL_DOOR[1]
        return gap if jambs and gap.width >= OUTER_DOOR and not too_high else None
    if jambs is None or gap.width < max(SLIT, proposal.width - OBSTRUCTED):
        # A leaf, a passer-by or coarse voxels hide the jambs.
        gap = replace(proposal, head=gap.head)
    return gap if gap.width >= (SLIT if gap.head else BARE_DOOR) else None


def _is_door_sized(gap: Gap) -> bool:
    return gap.head is not None and gap.head <= USUAL_DOOR[1] and gap.width >= USUAL_DOOR[0]


def _is_open_floor(gap: Gap, segmentation: Segmentation) -> bool:
    return gap.width > WIDEST_DOOR and gap.share_of(segmentation.walls | segmentation.glazing) < 0.3


def _holes(
    apertures: list[Aperture], segmentation: Segmentation, jamb_finder: JambFinder, probes: WallProbes
) -> list[Gap]:
    """The apertures that are windows or doors, by their frames and by what the segmenter makes of them."""
    gaps = [_gap_at(probes, aperture.run) for aperture in apertures]
    seat(gaps, probes.sides)
    holes = []
    for aperture, gap in zip(apertures, gaps, strict=True):
        inner = len(gap.rooms) == 2
        if not gap.rooms or (inner and aperture.backed):
            continue
        gap.sill, gap.head = 0.0 if inner and aperture.sill <= KERB else aperture.sill, aperture.head
        gap.window = gap.sill > 0 or not (inner or _leads_out(aperture, gap.width))
        if gap.window:
            if _is_window(aperture, gap) and gap.share_of(segmentation.glazing) > 0.5:
                holes.append(gap)
        elif gap.share_of(segmentation.walls) < 0.5:
            jamb_finder.measure(gap)
            if gap.head is not None and gap.width >= USUAL_DOOR[0]:
                holes.append(gap)
    return holes


def _without_repeats(gaps: Sequence[Gap]) -> list[Gap]:
    kept: list[Gap] = []
    of_room: dict[int, list[Gap]] = defaultdict(list)
    for gap in gaps:
        if not any(_same(other, gap) for room in gap.rooms for other in of_room[room]):
            kept.append(gap)
            for room in gap.rooms:
                of_room[room].append(gap)
    return kept


def _clear_ways(view: TopDown, labels: np.ndarray, probes: WallProbes, untried: np.ndarray) -> list[Gap]:
    """Where a 2-D map is free all the way from one room into another, whatever the segmenter made of it."""
    some = np.flatnonzero(untried & probes.sample(view.free, -CELL, CELL).all(0))
    reached = probes.sample(labels, CELL, DEEPEST, some)
    clear = np.logical_and.accumulate(probes.sample(view.free, CELL, DEEPEST, some))
    through = np.zeros(len(untried), bool)
    through[some] = (clear & (reached > 0) & (reached != probes.sides.room[probes.side[some]] + 1)).any(0)
    gaps = [_gap_at(probes, run) for run in probes.runs(through, NARROWEST_DOOR)]
    seat(gaps, probes.sides)
    return gaps


def _gap_at(probes: WallProbes, run: slice) -> Gap:
    (first, last), side = probes.ends(run), probes.side[run.start]
    centre = (first + last) / 2 + probes.sides.out[side] * CELL
    return Gap(centre, probes.sides.along[side], math.dist(first, last) + CELL)


def _is_window(aperture: Aperture, gap: Gap) -> bool:
    """Between two rooms windows are rare and shadows are common, so there the whole frame must show."""
    if len(gap.rooms) == 2:
        return aperture.head is not None and gap.width >= USUAL_DOOR[0] and aperture.sill_seen
    return aperture.head is not None or aperture.sill > 0


def _leads_out(aperture: Aperture, width: float) -> bool:
    """Whether a hole down to the floor in an outer wall is a door, rather than glazing."""
    usual = aperture.head is not None and aperture.head <= USUAL_DOOR[1] and OUTER_DOOR <= width <= WIDEST_DOOR
    return usual and not aperture.backed


def _same(one: Gap, other: Gap) -> bool:
    (x, y), (dx, dy) = (other.centre - one.centre).tolist(), one.along.tolist()
    return (
        abs(x * dx + y * dy) < max(one.width, other.width) / 2
        and abs(x * dy - y * dx) < DEEPEST
        and (abs(one.along @ other.along) > 0.7 or math.hypot(x, y) < NARROWEST_DOOR / 2)
    )
