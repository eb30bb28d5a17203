"""Partly explored flats, and what the exit prior should say about each."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from pix2g_kg.navigation.chart import BLOCKED, CHECKED, FREE, UNSEEN, Chart, crop, frontier
from pix2g_kg.navigation.prior import WINDOW, window_for
from pix2g_kg.navigation.sight import REACH, STEP, camera_disc, camera_views, laser_scan
from pix2g_kg.queries.routes.grid_paths import Lattice
from training.exit_flats import Flat, Plan, Style, draw

SCAN_EVERY = 5
"""Steps."""
KEPT_SCANS = (0, 2, 4, 7, 10, 14, 19, 26)
"""A walk gives a sample after each of these scans."""
CAMERA_SHARE = 0.04
GATE_SPREAD = 0.3
"""Metres of extra way to the exit over which a frontier cell's share of the target falls to 1 / e."""
CENTRE_RADIUS = 2
"""Cells marked around a room's centre."""
IS_WALL, IS_INDOORS, IS_CENTRE, IS_FRONTIER = 4, 8, 16, 32
"""Bits of `Sample.cells`, above the two that hold the chart's state."""


class Sample(NamedTuple):
    cells: np.ndarray
    gates: np.ndarray
    """uint8 weights of the frontier cells nearest to the exit; all 0 once the laser has seen the exit's floor."""
    exit: np.ndarray


def any_style(random: np.random.Generator) -> Style:
    return Style(
        stretch=tuple(np.exp(random.normal(0, 0.07, 2) + random.normal(0, 0.04))),
        shift=tuple(random.random(2)),
        turn=random.uniform(-0.8, 0.8) * (random.random() < 0.06),
        thickness=random.choice([1, 1, 2]),
        balconies=random.random() < 0.65,
        shut=random.choice([0, 0, 0, 0.15]),
        obstacles=random.integers(1, 16) * (random.random() < 0.5),
    )


def samples(plans: list[Plan], seed: int) -> Iterator[Sample]:
    """One walk through each plan."""
    random = np.random.default_rng(seed)
    for plan in plans:
        if flat := draw(plan, any_style(random), random):
            yield from _walk(flat, random)


def _walk(flat: Flat, random: np.random.Generator) -> Iterator[Sample]:
    """The walk heads for random places. One that headed for the exit would teach the network to trust its own way."""
    lattice = Lattice(np.argwhere(flat.floor))
    to_exit = np.full(flat.floor.shape, np.inf, np.float32)
    to_exit[flat.floor] = lattice.spread(lattice.index_of(flat.exit[None])[0])[0] * STEP
    path = random.choice(flat.starts, 1)
    while len(path) <= SCAN_EVERY * KEPT_SCANS[-1]:
        costs, before = lattice.spread(lattice.index_of(path[-1:])[0])
        goals = random.integers(len(costs), size=3)
        path = np.vstack([path, lattice.trace(before, goals[costs[goals].argmax()])])
    blocked, truth = np.pad(~flat.floor, REACH, constant_values=True), _truth(flat)
    chart = Chart(np.zeros(flat.floor.shape, np.uint8))
    for number, robot in enumerate(path[::SCAN_EVERY][: KEPT_SCANS[-1] + 1]):
        seen = tuple((robot + laser_scan(blocked, robot + REACH)).T)
        chart.cells[seen] = np.maximum(chart.cells[seen], np.where(flat.floor[seen], FREE, BLOCKED))
        if random.random() < CAMERA_SHARE:
            checked = robot + camera_disc()[camera_views(blocked, robot[None] + REACH)[0]]
            chart.cells[*checked.T] = CHECKED
            if chart.cells[*flat.exit] == CHECKED:
                return
        if number in KEPT_SCANS:
            yield _sample(chart, robot, flat.exit, to_exit, truth)


def _truth(flat: Flat) -> np.ndarray:
    centres = np.zeros(flat.floor.shape, np.uint8)
    _, _, stats, middles = cv2.connectedComponentsWithStats((flat.rooms > 0).view(np.uint8), connectivity=4)
    for middle in middles[1:][stats[1:, cv2.CC_STAT_AREA] * STEP**2 > 1]:
        cv2.circle(centres, np.rint(middle).astype(int).tolist(), CENTRE_RADIUS, (IS_CENTRE,), cv2.FILLED)
    return centres | flat.walls * np.uint8(IS_WALL) | ((flat.rooms > 0) | flat.floor) * np.uint8(IS_INDOORS)


def _sample(chart: Chart, robot: np.ndarray, exit_: np.ndarray, to_exit: np.ndarray, truth: np.ndarray) -> Sample:
    edge, gates = frontier(chart.cells), np.zeros(truth.shape, np.uint8)
    if chart.cells[*exit_] == UNSEEN:
        gates[edge] = 255 * np.exp((to_exit[edge].min() - to_exit[edge]) / GATE_SPREAD)
    corner, shape = window_for(chart, robot)
    cells, gates = (crop(part, corner, shape) for part in (chart.cells | truth | edge * np.uint8(IS_FRONTIER), gates))
    exit_ = np.clip(exit_ - corner, 0, shape - 1)
    return Sample(cells, gates, exit_) if cells.shape == WINDOW else Sample(cells.T, gates.T, exit_[::-1])
