"""Cuts the reveals of doors and windows out of a room's outline. They are holes in the wall, not floor."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pix2g_kg.structure.openings.apertures import LINTEL_HEIGHTS, common_layers
from pix2g_kg.structure.raster import sample
from pix2g_kg.structure.rooms.corners import Side, joined, lines_of, shortened
from pix2g_kg.structure.rooms.probes import WallProbes
from pix2g_kg.structure.topdown import CELL, band

DEEPEST = 0.65
"""Metres. A deeper bay is an alcove."""
NARROWEST_GLAZING = 0.7
"""Metres."""
UPRIGHT = band(0.55, 1.75)
LINTEL_OR_KERB = band(*LINTEL_HEIGHTS) | band(0.05, 0.25)
SPANNED = 0.5
"""Share of a bay's mouth that a lintel or a sill was seen across."""


def pull_in_to_lintels(sides: Sequence[Side], columns: np.ndarray) -> set[int]:
    """Where glazing fills a side, the room ends at the inner edge of its lintel or kerb, and not at the glass.

    Returns the `id` of each side that moved.
    """
    probes, moved = WallProbes.along(lines_of(sides), 2 * CELL), set()
    solid = (np.bitwise_or.reduce(probes.sample(columns, -CELL, 2 * CELL)) & UPRIGHT) != 0
    glazed = np.bincount(probes.side, solid) < 0.4 * np.bincount(probes.side)
    for index in np.flatnonzero(glazed & (probes.sides.length > NARROWEST_GLAZING)).tolist():
        found = probes.sample(columns, -DEEPEST - 6 * CELL, 0, np.flatnonzero(probes.side == index)[2:-2])
        frame = found[6:] & ~common_layers(found[:5]) & LINTEL_OR_KERB != 0
        frame &= (found[6:] & UPRIGHT == 0) | (found[6:] & band(*LINTEL_HEIGHTS) != 0)  # not the foot of a cabinet
        spanned = np.flatnonzero(((frame[:-1] | frame[1:]).mean(1) >= SPANNED) & (frame[:-1].mean(1) > 0.2))
        if len(spanned):
            sides[index].shift(spanned[0] * CELL - DEEPEST)
            moved.add(id(sides[index]))
    return moved


def without_reveals(ring: list[Side], columns: np.ndarray) -> list[Side]:
    return shortened(ring, lambda run: _wall_across(run, columns), range(1, 6))


def _wall_across(run: list[Side], columns: np.ndarray) -> list[Side] | None:
    before, *bay, after = run
    if before.dx * after.dx + before.dy * after.dy < 0.997 or (wall := joined(before, after)) is None:
        return None
    depths = [wall.offset(side.x, side.y) for side in bay]
    width = (after.start[0] - before.end[0]) * wall.dx + (after.start[1] - before.end[1]) * wall.dy
    if min(depths) < -CELL or max(depths) > DEEPEST or width < 6 * CELL:
        return None
    along, out = np.arange(2 * CELL, width - CELL, CELL), np.array([-7, -6, -5, -1, 0, 1, 2, 3])[:, None] * CELL
    x, y = wall.foot(before.end)
    found = sample(columns, x + along * wall.dx + out * wall.dy, y + along * wall.dy - out * wall.dx)
    # Only what the room itself lacks at that height counts, which leaves out its floor and ceiling.
    mouth = np.bitwise_or.reduce(found[3:]) & ~common_layers(found[:3]) & band(0.05, 3.2)
    return [wall] if np.mean(mouth != 0) >= SPANNED else None
