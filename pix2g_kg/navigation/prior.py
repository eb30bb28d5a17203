"""The network that guesses, from the part of a flat seen so far, where its exit is."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from pix2g_kg.navigation.chart import BLOCKED, CHECKED, FREE, UNSEEN, Chart, frontier
from pix2g_kg.structure.segmentation.learned import session

WEIGHTS = Path(__file__).parent / "weights" / "exits.onnx"
WINDOW = (96, 112)
"""Rows and columns that the network sees, 13 by 16 m. It is turned to lie along what has been seen."""
HEADS = EXIT, GATE, WALL, INDOORS, CENTRE = range(5)
CHANNELS = np.array([[state == BLOCKED, state >= FREE, state == CHECKED] for state in range(4)], np.float32)
"""For each state of a cell, the network's input: the laser's map in two channels, and the camera's in one."""
MIRRORS = ((), (0,), (1,), (0, 1))
"""The answers for these mirror images are averaged."""
TEMPERATURE = 1.3
"""Flattens the heat map, since a search pays most where the network is sure and wrong."""
_FAINTEST = -30.0
"""Logits under the highest. No open cell is ever ruled out, which keeps the search complete."""


class Prediction(NamedTuple):
    """Arrays over a window of the chart, whose first cell is `corner`."""

    corner: np.ndarray
    cells: np.ndarray
    exit: np.ndarray
    """The chance that each cell is the exit. It is 0 on walls and checked floor, and sums to 1."""
    gates: np.ndarray
    """The chance of all unseen cells, moved to the frontier cells that would lead to them."""
    walls: np.ndarray
    indoors: np.ndarray
    room_centres: np.ndarray

    def likeliest(self, share: float) -> np.ndarray:
        """The fewest cells that hold this share of the exit's chance."""
        chances = np.sort(self.exit, axis=None)[::-1]
        return (self.exit >= chances[(chances.cumsum() >= share).argmax()]) & (self.exit > 0)


def window_for(chart: Chart, robot: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Corner and shape. It is centred on what was seen or, where that does not fit, as near the robot as it can be."""
    low, seen = chart.extent()
    shape = np.array(WINDOW if seen[1] >= seen[0] else WINDOW[::-1])
    spare = seen - shape
    return np.where(spare <= 0, low + spare // 2, np.clip(robot - shape // 2, low, low + spare)), shape


def predict(chart: Chart, robot: np.ndarray) -> Prediction:
    corner, shape = window_for(chart, robot)
    cells = chart.crop(corner, shape)
    logits = _logits(cells) if cells.shape == WINDOW else _logits(cells.T).transpose(0, 2, 1)
    gates = _softmax(logits[GATE], frontier(cells))
    chances = _softmax(logits[EXIT], (cells == FREE) | ((cells == UNSEEN) & gates.any()))
    walls, indoors, centres = 0.5 + 0.5 * np.tanh(logits[WALL:] / 2)
    return Prediction(corner, cells, chances, gates * chances[cells == UNSEEN].sum(), walls, indoors, centres)


def _logits(cells: np.ndarray) -> np.ndarray:
    total = np.zeros((len(HEADS), *WINDOW), np.float32)
    for axes in MIRRORS:
        (logits,) = session(WEIGHTS).run(None, {"maps": CHANNELS.take(np.flip(cells, axes), axis=0)[None]})
        total += np.flip(logits[0], tuple(axis + 1 for axis in axes))
    return total / len(MIRRORS)


def _softmax(logits: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    chances = np.zeros(logits.shape, np.float32)
    if allowed.any():
        weights = np.exp(np.maximum(logits[allowed] - logits[allowed].max(), _FAINTEST) / TEMPERATURE)
        chances[allowed] = weights / weights.sum()
    return chances
