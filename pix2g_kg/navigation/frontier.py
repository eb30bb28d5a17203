"""Search with no prior: push back the edge of what the camera has checked, where that gains most for the walk."""

from __future__ import annotations

import numpy as np

from pix2g_kg.navigation.chart import FREE, Chart, frontier
from pix2g_kg.navigation.sight import STEP
from pix2g_kg.navigation.ways import Move, Ways

NEARBY = 7.0
"""Metres around the robot that are tried first, so that a decision costs no more in a large building."""
LOOK_AHEAD = 2.5
"""Metres of walk beyond the nearest unchecked floor within which camera spots are compared."""
STOP = 1.0
"""Metres of walk that stopping for the camera is worth."""


def frontier_move(chart: Chart, robot: np.ndarray) -> Move | None:
    """None once all floor that the robot can reach is checked, and none of it borders on the unseen."""
    radius = round(NEARBY / STEP)
    for corner, shape in ((robot - radius, np.full(2, 2 * radius + 1)), chart.extent()):
        # The rim lets `frontier` tell where the chart ends from where the window does.
        rimmed = chart.crop(corner - 1, shape + 2)
        window = rimmed[1:-1, 1:-1]
        ways = Ways(window, corner, robot)
        if (unchecked := ways.at_spots(window == FREE)).any():
            return ways.move(best_view(ways, unchecked), camera=True)
        if (edge := ways.at_spots(frontier(rimmed)[1:-1, 1:-1])).any():
            return ways.move(ways.nearest(edge), camera=False)
    return None


def best_view(ways: Ways, wanted: np.ndarray) -> int:
    """The spot that has most of the wanted spots in view for each metre of the way there."""
    nearest = ways.nearest(wanted)
    near = ways.sparse & (np.abs(ways.metres - ways.metres[nearest]) <= LOOK_AHEAD)
    spots = np.append(np.flatnonzero(near), nearest)
    return int(spots[(ways.in_view(wanted, spots) / (ways.metres[spots] + STOP)).argmax()])
