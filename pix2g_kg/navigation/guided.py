"""Search that follows the prior: visit its likely places in the cheapest order, and spare the camera."""

from __future__ import annotations

from itertools import permutations
from typing import NamedTuple

import cv2
import numpy as np

from pix2g_kg.navigation.chart import CHECKED, FREE, Chart
from pix2g_kg.navigation.frontier import frontier_move
from pix2g_kg.navigation.prior import Prediction, predict
from pix2g_kg.navigation.sight import STEP, SURE_RANGE
from pix2g_kg.navigation.ways import Move, Ways

MOST_LEADS = 5
"""Every order of them is tried."""
FAINTEST_LEAD = 0.02
"""Of the strongest lead's chance."""
LEAD_RADIUS = 1.3
"""Metres of walk. About what one use of the camera checks."""
SMOOTHING = 0.3
"""Metres over which chances are blurred before a peak is looked for."""
MISS = 1.5
"""Metres of walk that using the camera in vain is worth."""
STAND_OFF = 0.7
"""Metres short of a lead on seen floor from which the camera can settle it."""
LOOK_FIRST = 0.3
"""The share of a lead that may be hidden from the laser before a closer look is worth more than the camera."""
DETOUR, APPROACH = 0.1, 0.05
"""The share of a lead that must come into view to be worth a metre aside, and a metre towards it."""
PATIENCE = 20.0
"""Square metres checked in vain after which the prior is trusted no more than an even spread over the floor."""


class Lead(NamedTuple):
    spot: int
    seen: float
    """The chance that the exit is on the floor around the spot."""
    hidden: float
    """The chance that the exit lies beyond the frontier there."""
    metres: np.ndarray
    """From the spot to every other."""


def guided_move(chart: Chart, robot: np.ndarray) -> Move | None:
    return follow(predict(chart, robot), robot) or frontier_move(chart, robot)


def follow(prediction: Prediction, robot: np.ndarray) -> Move | None:
    """None if the robot can reach nothing of interest within the prediction's window."""
    ways = Ways(prediction.cells, prediction.corner, robot)
    trust = PATIENCE / (PATIENCE + np.count_nonzero(prediction.cells == CHECKED) * STEP**2)
    unchecked = ways.at_spots(prediction.cells == FREE)
    seen = trust * ways.at_spots(prediction.exit) + (1 - trust) * unchecked / max(unchecked.sum(), 1)
    hidden = trust * ways.at_spots(prediction.gates)
    if not (leads := _leads(ways, seen, hidden)):
        return None
    lead = _first(ways, leads)
    if lead.hidden > LOOK_FIRST * (lead.seen + lead.hidden):
        return ways.move(_peak(ways, hidden * (lead.metres <= LEAD_RADIUS)), camera=False)
    spots = np.append(np.flatnonzero(ways.sparse & (lead.metres <= SURE_RANGE)), [lead.spot, ways.here])
    spots = np.append(spots, _peak(ways, seen * (lead.metres <= LEAD_RADIUS)))
    shares = ways.in_view(seen * (lead.metres <= 2 * SURE_RANGE), spots) / lead.seen
    worth = shares - DETOUR * (ways.metres[spots] + lead.metres[spots]) - APPROACH * ways.metres[spots]
    return ways.move(spots[np.where(shares > 0, worth, -np.inf).argmax()], camera=True)


def _leads(ways: Ways, seen: np.ndarray, hidden: np.ndarray) -> list[Lead]:
    leads: list[Lead] = []
    left = np.ones(len(seen), bool)
    while len(leads) < MOST_LEADS and (rest := (seen + hidden) * left).any():
        if leads and rest.sum() < FAINTEST_LEAD * (leads[0].seen + leads[0].hidden):
            break
        spot = _peak(ways, rest)
        metres = ways.metres_from(spot)
        members = left & (metres <= LEAD_RADIUS)
        leads.append(Lead(spot, float(seen[members].sum()), float(hidden[members].sum()), metres))
        left &= ~members
    return leads


def _peak(ways: Ways, chances: np.ndarray) -> int:
    blurred = cv2.GaussianBlur(ways.image(chances / chances.max()), (0, 0), SMOOTHING / STEP)
    return int((ways.at_spots(blurred) * (chances > 0)).argmax())


def _first(ways: Ways, leads: list[Lead]) -> Lead:
    """The first lead of the order that finds the exit after the least expected walk and camera use."""
    spots, chances = [lead.spot for lead in leads], np.array([lead.seen + lead.hidden for lead in leads])
    on_floor = np.array([lead.seen for lead in leads]) / chances
    short = STAND_OFF * on_floor
    between = np.maximum(np.array([lead.metres[spots] for lead in leads]) - short - short[:, None], 0)
    orders = np.array(list(permutations(range(len(leads)))))
    legs = between[orders[:, :-1], orders[:, 1:]] + MISS * on_floor[orders[:, :-1]]
    unfound = 1 - chances[orders[:, :-1]].cumsum(1) / chances.sum()
    costs = np.maximum(ways.metres[spots] - short, 0)[orders[:, 0]] + (legs * unfound).sum(1)
    return leads[orders[costs.argmin(), 0]]
