"""Ends a room at its glazing. Glass returns nothing, so the floor seems to run on into the thickness of the wall."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pix2g_kg.structure.openings.apertures import LINTEL_HEIGHTS, common_layers
from pix2g_kg.structure.rooms.corners import Side, lines_of
from pix2g_kg.structure.rooms.probes import WallProbes
from pix2g_kg.structure.topdown import CELL, band

DEEPEST = 0.65
"""Metres. How far inside a glazed side its lintel or kerb is looked for."""
NARROWEST_GLAZING = 0.7
"""Metres."""
UPRIGHT = band(0.55, 1.75)
LINTEL_OR_KERB = band(*LINTEL_HEIGHTS) | band(0.05, 0.25)
SPANNED = 0.5
"""Share of a glazed side that a lintel or a kerb must be seen along."""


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
