"""How far each room is known to be closed in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pix2g_kg.structure.openings.jambs import DEEPEST
from pix2g_kg.structure.openings.proposals import Gap
from pix2g_kg.structure.raster import morph
from pix2g_kg.structure.rooms.probes import WallProbes
from pix2g_kg.structure.topdown import CELL, Segmentation, TopDown, band

WALL_HEIGHTS = band(0.25, 2.25)
SHORTEST_FRONTIER = 0.8
"""Metres. A shorter stretch without points is a shadow on a wall."""


@dataclass(frozen=True)
class Enclosure:
    """Each field has one entry per room."""

    frontiers: list[list[np.ndarray]]
    """(2, 2) stretches of outline where the map just ends."""
    seen: np.ndarray
    """Share of the outline that was seen to be wall or doorway."""


def enclose(
    view: TopDown,
    segmentation: Segmentation,
    labels: np.ndarray,
    probes: WallProbes,
    gaps: Sequence[Gap],
) -> Enclosure:
    """`labels` number the rooms of `probes` from 1."""
    room = probes.sides.room[probes.side]
    count = int(room.max()) + 1
    points = morph(view.has_points(WALL_HEIGHTS), cv2.MORPH_DILATE, view.spacing - CELL)
    evidence = (view.occupied | points).view(np.uint8) * np.uint8(2)
    evidence |= (segmentation.walls | segmentation.doorways).view(np.uint8)
    wall = probes.sample(evidence, -2 * CELL, 4 * CELL).max(0)
    beyond = probes.sample(labels, CELL, 11 * CELL, step=3 * CELL)
    shared = ((beyond > 0) & (beyond != room + 1)).any(0)
    unseen = np.flatnonzero((wall < 2) & ~shared & ~probes.beside([gap.ends for gap in gaps], DEEPEST))

    bare = np.zeros(len(room), bool)
    bare[unseen[wall[unseen] == 0]] = True
    frontiers: list[list[np.ndarray]] = [[] for _ in range(count)]
    for run in probes.runs(bare, 3 * CELL):
        side = probes.sides.length[probes.side[run.start]]
        if (run.stop - run.start) * CELL >= min(SHORTEST_FRONTIER, 0.6 * side):
            frontiers[room[run.start]].append(probes.ends(run))

    seen = 1 - np.bincount(room[unseen], minlength=count) / np.bincount(room)
    return Enclosure(frontiers, seen)
