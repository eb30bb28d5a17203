"""How far each room is known to be closed in, and which "rooms" are only glimpses of somewhere else."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pix2g_kg.structure.openings.jambs import DEEPEST
from pix2g_kg.structure.openings.proposals import Gap
from pix2g_kg.structure.rooms.probes import WallProbes
from pix2g_kg.structure.topdown import CELL, Segmentation, TopDown, band

SHORTEST_FRONTIER = 0.8
"""Metres. A shorter stretch without points is a shadow on a wall."""
UNWALLED = 0.15
"""A place beside a room, with walls along less than this share of its own outline, is a terrace or a porch."""
GLIMPSE_AREA = 4.0
"""Square metres. A smaller place with no way in and mostly unseen walls was glimpsed through a hatch."""


@dataclass(frozen=True)
class Enclosure:
    """Each field has one entry per room."""

    frontiers: list[list[np.ndarray]]
    """(2, 2) stretches of outline where the map just ends."""
    seen: np.ndarray
    """Share of the outline that was seen to be wall or doorway."""
    phantom: np.ndarray


def enclose(
    view: TopDown,
    segmentation: Segmentation,
    labels: np.ndarray,
    probes: WallProbes,
    gaps: Sequence[Gap],
    areas: np.ndarray,
) -> Enclosure:
    """`labels` number the rooms of `probes` from 1."""
    room = probes.sides.room[probes.side]
    evidence = (view.occupied | (view.columns & band(0.25, 2.25) != 0)).view(np.uint8) * np.uint8(2)
    evidence |= (segmentation.walls | segmentation.doorways).view(np.uint8)
    wall = probes.sample(evidence, -2 * CELL, 4 * CELL).max(0)
    beyond = probes.sample(labels, CELL, 11 * CELL, step=3 * CELL)
    shared = ((beyond > 0) & (beyond != room + 1)).any(0)
    unseen = np.flatnonzero((wall < 2) & ~shared & ~probes.beside([gap.ends for gap in gaps], DEEPEST))

    bare = np.zeros(len(room), bool)
    bare[unseen[wall[unseen] == 0]] = True
    frontiers: list[list[np.ndarray]] = [[] for _ in areas]
    for run in probes.runs(bare, 3 * CELL):
        side = probes.sides.length[probes.side[run.start]]
        if (run.stop - run.start) * CELL >= min(SHORTEST_FRONTIER, 0.6 * side):
            frontiers[room[run.start]].append(probes.ends(run))

    def count(which: np.ndarray) -> np.ndarray:
        return np.bincount(room[which], minlength=len(areas))

    seen, own = 1 - count(unseen) / np.bincount(room), count(~shared)
    phantom = np.zeros(len(areas), bool)
    if len(areas) > 1 and view.columns.any():
        size = np.array(labels.shape[::-1]) * CELL
        cut = count((np.minimum(probes.xy, size - probes.xy) < 2 * CELL).any(1)) > 0
        outdoors = (count(unseen) > (1 - UNWALLED) * own) & (own > count(shared))
        entered = np.isin(
            np.arange(len(areas)), [room for gap in gaps if len(gap.rooms) > 1 and not gap.window for room in gap.rooms]
        )
        phantom = ~cut & (outdoors | ((areas < GLIMPSE_AREA) & ~entered & (count((wall < 2) & ~shared) > own / 2)))
        phantom[seen.argmax()] = False
    return Enclosure(frontiers, seen, phantom)
