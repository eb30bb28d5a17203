"""Joins rooms that a 3-D map shows to be one space: between them stands no frame, and above them hangs no wall."""

from __future__ import annotations

import numpy as np

from pix2g_kg.structure.bands import CEILING, EYE_LEVEL, UNDERFOOT
from pix2g_kg.structure.grouping import components
from pix2g_kg.structure.openings.apertures import under_ceiling
from pix2g_kg.structure.openings.finding import WIDEST_DOOR
from pix2g_kg.structure.openings.proposals import Gap
from pix2g_kg.structure.raster import relabelled, sample
from pix2g_kg.structure.topdown import CELL, band

SINGLE_DOOR = 1.15
"""Metres. A narrower way may be a door whose lintel was not seen."""
ALCOVE = 0.75
"""A space that is less deep than this share of its opening's width is part of what it opens onto."""
BESIDE = np.array([0.35, 0.45, 0.55])
"""Metres to either side of a way at which the rooms and their ceilings are sampled."""
OVERHEAD = band(1.85, 4.0)


def open_plan(labels: np.ndarray, proposals: list[Gap], columns: np.ndarray) -> tuple[np.ndarray, list[Gap]]:
    """The labels with such rooms joined, and the proposed ways that remain."""
    verdicts = [(gap, _one_space(gap, labels, columns)) for gap in proposals]
    links = [rooms for _, rooms in verdicts if rooms]
    if not links:
        return labels, proposals
    numbers = np.arange(labels.max() + 1, dtype=np.int32)
    for group in components(len(numbers), np.array(links)):
        numbers[group] = group[0]
    labels = relabelled(labels, numbers)
    for gap, rooms in verdicts:
        if rooms:
            x, y = gap.grid(np.arange(-gap.width / 2, gap.width / 2, CELL / 2), np.arange(-0.3, 0.3, CELL / 2))
            cells = (y / CELL).astype(int).clip(0, len(labels) - 1), (x / CELL).astype(int).clip(0, labels.shape[1] - 1)
            labels[cells] = np.where(labels[cells] == 0, numbers[rooms[0]], labels[cells])
    return labels, [gap for gap, rooms in verdicts if not rooms]


def _one_space(gap: Gap, labels: np.ndarray, columns: np.ndarray) -> tuple[int, int] | None:
    if gap.width < SINGLE_DOOR:
        return None
    within = np.arange(-gap.width / 2 + 4 * CELL, gap.width / 2 - 3 * CELL, CELL)
    hands = np.concatenate([-BESIDE, BESIDE])
    beside = sample(columns, *gap.grid(within, hands))
    line = np.bitwise_or.reduce(sample(columns, *gap.grid(within, np.arange(-3, 4) * CELL)))
    one_hand, other_hand = (np.bitwise_or.reduce(hand) for hand in np.split(beside, 2))
    # If the sensor saw this high around the way, it would have seen a lintel.
    seen_high = np.mean((one_hand | line | other_hand) & CEILING != 0) > 0.3
    seen_across = all(np.mean(strip & (CEILING | UNDERFOOT) != 0) > 0.4 for strip in (one_hand, line, other_hand))
    if not (seen_high and seen_across) or np.mean(line & EYE_LEVEL != 0) > 0.3:
        return None
    ends = np.array([-gap.width / 2 - 0.2, 0, gap.width / 2 + 0.2])
    rooms = sample(labels, *gap.grid(ends, hands[[0, 3]]))
    one, other = rooms[:, 1].tolist()
    if not one or not other or one == other:
        return None
    # Behind a jamb both rooms run on. Where only one does, the way is as wide as the other: a junction, not a frame.
    jambs = int((rooms[:, [0, 2]] == rooms[:, [1]]).all(0).sum())
    if np.mean((line & OVERHEAD & under_ceiling(beside)) != 0) > 0.4:
        beam = jambs == 1 and gap.width > WIDEST_DOOR  # it carries on a wall from its free end
        return (one, other) if beam else None
    further_in = sample(labels, *gap.grid(np.zeros(1), np.array([-ALCOVE, ALCOVE]) * gap.width))
    return None if jambs == 2 and (further_in == rooms[:, [1]]).all() else (one, other)
