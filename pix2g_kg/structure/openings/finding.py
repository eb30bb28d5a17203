"""Doors, wide openings and windows: proposed by the segmenter or by holes in the walls, then measured."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pix2g_kg.structure.grouping import components
from pix2g_kg.structure.openings.apertures import Aperture, find_apertures
from pix2g_kg.structure.openings.jambs import DEEPEST, JambFinder, seat
from pix2g_kg.structure.openings.proposals import NARROWEST_DOOR, Gap
from pix2g_kg.structure.rooms.probes import WallProbes
from pix2g_kg.structure.topdown import CELL, TopDown

WIDEST_DOOR = 2.0
"""Metres, for a double door. Anything wider is an opening."""
USUAL_DOOR = (0.7, 2.3)
"""Metres: the least width and the greatest height that are usual for a door."""
SLIT = 0.6
"""Metres: the narrowest door that is made."""
KERB = 0.25
"""Metres. Between two rooms, a lower sill is a threshold or a thick floor."""


def find_gaps(
    view: TopDown, labels: np.ndarray, jamb_finder: JambFinder, probes: WallProbes, proposals: Sequence[Gap]
) -> list[Gap]:
    """`labels` number the rooms of `probes` from 1."""
    found = _Found()
    seat(proposals, probes.sides)
    proposals = sorted(proposals, key=lambda gap: not gap.marked)
    inner = [gap for gap in proposals if len(gap.rooms) == 2]
    as_marked = [replace(gap) for gap in inner if gap.marked and gap.width >= SLIT]
    _try(inner, jamb_finder, found)
    untried = ~probes.beside([gap.ends for gap in found.gaps], DEEPEST)
    if view.columns.any():
        _try_apertures(find_apertures(probes, view.columns, untried), jamb_finder, probes, found)
    else:
        _try(_clear_ways(view, labels, probes, untried), jamb_finder, found)
    # Last, because the points tell an outer door from a low window better than the segmenter does.
    _try([gap for gap in proposals if len(gap.rooms) == 1 and gap.marked], jamb_finder, found)
    # Points place jambs truly, so in 3-D a slit that is narrower than any door is a joint between two walls.
    narrowest = SLIT if view.columns.any() else 0.0
    gaps = [gap for gap in found.gaps if gap.window or gap.width >= narrowest]
    return gaps + _only_ways_in(as_marked, gaps, int(labels.max()))


def _only_ways_in(marked: Sequence[Gap], gaps: list[Gap], rooms: int) -> list[Gap]:
    """Every room has a way in. So a doorway that measured too tight, as coarse voxels or a leaf that stands ajar
    make it, still counts where nothing else joins its two sides. The widest is taken first."""
    ways = [gap.rooms for gap in gaps if len(gap.rooms) == 2 and not gap.window]
    group, added = np.empty(rooms, int), []
    for number, members in enumerate(components(rooms, np.array(ways, int).reshape(-1, 2))):
        group[members] = number
    for gap in marked:
        first, second = group[list(gap.rooms)]
        if first != second and not any(_same(other, gap) for other in gaps):
            group[group == second] = first
            added.append(gap)
    return added


def _try_apertures(apertures: list[Aperture], jamb_finder: JambFinder, probes: WallProbes, found: _Found) -> None:
    gaps = [_gap_at(probes, aperture.run) for aperture in apertures]
    seat(gaps, probes.sides)
    for aperture, gap in zip(apertures, gaps, strict=True):
        inner = len(gap.rooms) == 2
        gap.sill, gap.head = 0.0 if inner and aperture.sill <= KERB else aperture.sill, aperture.head
        gap.window = gap.sill > 0 or not (inner or _leads_out(aperture, gap.width))
        if gap.rooms and not (inner and aperture.backed) and (not gap.window or _is_window(aperture, gap)):
            if not gap.window:
                jamb_finder.measure(gap)
            found.add(gap)


class _Found:
    def __init__(self) -> None:
        self.gaps: list[Gap] = []
        self._of_room: dict[int, list[Gap]] = defaultdict(list)

    def add(self, gap: Gap) -> None:
        """Rooms with a way between them get another only on good evidence, as an unseen wall looks like one."""
        others = [other for room in gap.rooms for other in self._of_room[room]]
        lintel = gap.head is not None and gap.head <= USUAL_DOOR[1] and gap.width >= USUAL_DOOR[0]
        doubtful = not (gap.marked or gap.window or gap.seen_free or lintel)
        if doubtful and any(set(other.rooms) == set(gap.rooms) and not other.window for other in others):
            return
        if not any(_same(other, gap) for other in others):
            self.gaps.append(gap)
            for room in gap.rooms:
                self._of_room[room].append(gap)


def _try(proposals: Sequence[Gap], jamb_finder: JambFinder, found: _Found) -> None:
    for gap in (gap for gap in proposals if gap.rooms):
        jambs, inner = jamb_finder.measure(gap), len(gap.rooms) == 2
        closed_door = gap.marked and inner and gap.width >= USUAL_DOOR[0]
        # Without jambs, a way out of the only room is just where the map ends.
        if not (closed_door if jambs is None else (inner or jambs > 0)):
            continue
        gap.window = not inner and gap.head is not None and gap.head > USUAL_DOOR[1]
        if (gap.marked and inner) or gap.seen_free or gap.width >= USUAL_DOOR[0]:
            found.add(gap)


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
    usual = aperture.head is not None and aperture.head <= USUAL_DOOR[1] and USUAL_DOOR[0] <= width <= WIDEST_DOOR
    return usual and not aperture.backed


def _same(one: Gap, other: Gap) -> bool:
    (x, y), (dx, dy) = (other.centre - one.centre).tolist(), one.along.tolist()
    return (
        abs(x * dx + y * dy) < max(one.width, other.width) / 2
        and abs(x * dy - y * dx) < DEEPEST
        and (abs(one.along @ other.along) > 0.7 or math.hypot(x, y) < NARROWEST_DOOR / 2)
    )
