"""Whether a door stood open or shut when it was mapped."""

from __future__ import annotations

import numpy as np

from pix2g_kg.schema.model import UNKNOWN
from pix2g_kg.structure.bands import BODY
from pix2g_kg.structure.openings.proposals import Gap
from pix2g_kg.structure.raster import sample
from pix2g_kg.structure.topdown import CELL, TopDown

HALF_WALL = 0.2
"""Metres before and behind the middle of a threshold in which a shut leaf lies."""
FRAME = 0.12
"""Metres inside each jamb that hold the frame, and the edge of an open leaf."""
BESIDE = 0.4
"""Metres of wall beside each jamb that show how densely a shut leaf would have been hit."""
OPEN, SHUT = 0.35, 0.5
"""A doorway with under the first share of those points is open, and one with over the second is shut.
A leaf has fewer points than a wall, which shows two faces."""
FEWEST_EXPECTED = 6
"""Points. If a leaf would have returned fewer, their absence says nothing."""


def door_state(gap: Gap, view: TopDown) -> str:
    half = gap.width / 2
    within = np.arange(FRAME - half, half - FRAME, CELL)
    if not len(within):
        return UNKNOWN
    if gap.seen_free:
        return "open"
    across = np.arange(-HALF_WALL, HALF_WALL + CELL / 2, CELL)
    if sample(view.occupied, *gap.grid(within, across)).any(axis=0).mean() > SHUT:
        return "shut"

    def layers_hit(along: np.ndarray) -> float:
        columns = np.bitwise_or.reduce(sample(view.columns, *gap.grid(along, across)))
        return float(np.bitwise_count(columns & BODY).mean())

    beside = np.arange(half - CELL, half + BESIDE, CELL)
    leaf, wall = layers_hit(within), max(layers_hit(beside), layers_hit(-beside))
    if wall * len(within) < FEWEST_EXPECTED:
        return UNKNOWN
    return "open" if leaf < OPEN * wall else "shut" if leaf > SHUT * wall else UNKNOWN
