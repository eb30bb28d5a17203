"""The floor of one room or doorway as a robot of one width finds it, and walks across it."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from pix2g_kg.queries.routes.clearance import COMFORT, Piece, clearance_of
from pix2g_kg.queries.routes.grid_paths import Lattice, least_along, straightened
from pix2g_kg.queries.routes.ground import Ground
from pix2g_kg.structure.topdown import CELL

_COMFORT_CM = round(100 * COMFORT)
_SQUEEZE = 4.0
"""A metre that brushes past things costs this many metres more."""
_STRIDE = round(0.2 / CELL)
"""Blocks of 20 cm find most walks at a sixteenth of the cost. Single cells find the rest."""
_STARTS_TRIED = 3
_WORTH_KEEPING = 40.0
"""Square metres of floor. A smaller lattice is quickly made again, and takes more memory than its room."""
_CELLS_PER_WALK = 128
"""A small room keeps some fifty walks, and a long corridor those between most of its doors."""
_numbers = itertools.count()


class Spots(NamedTuple):
    """Where one end of a walk may be: (n, 2) cells of a `Space`, and how unwelcome each is, in metres."""

    cells: np.ndarray
    penalties: np.ndarray

    def best(self) -> Spots:
        first = [self.penalties.argmin()] if len(self.cells) else []
        return Spots(self.cells[first], self.penalties[first])


class Space:
    def __init__(self, pieces: Sequence[Piece], ground: Ground, earlier: Space | None = None) -> None:
        """Takes over the pieces of its `earlier` self that have not changed."""
        boxes = np.array([piece.box for piece in pieces] or [(0, 0, 1, 1)])
        self._corner = boxes[:, :2].min(0)
        shape = boxes[:, 2:].max(0) - self._corner
        self.clearance = np.zeros(shape + -shape % _STRIDE, np.uint8)
        """Centimetres, and 0 where the robot's middle may not be."""
        self._parts: dict[object, np.ndarray] = {}
        for piece, (top, left, bottom, right) in zip(pieces, boxes - np.tile(self._corner, 2), strict=False):
            key = _key(piece, ground)
            part = self._parts[key] = self.clearance[top:bottom, left:right]
            part[:] = earlier._parts[key] if earlier and key in earlier._parts else clearance_of(piece, ground)
        self.walks: LRUCache[object, np.ndarray | None] = LRUCache(1 + self.clearance.size // _CELLS_PER_WALK)
        """Those asked for lately. They go with the space, so a changing map leaves none behind."""
        self.number = next(_numbers)
        """Tells this space from every other, so that what is worked out from it need not keep it alive."""
        self._coarse: Lattice | None = None

    def is_current(self, pieces: Sequence[Piece], ground: Ground) -> bool:
        return list(self._parts) == [_key(piece, ground) for piece in pieces]

    def xy(self, cells: np.ndarray) -> np.ndarray:
        return ((cells + self._corner + 0.5) * CELL)[..., ::-1]

    def cells(self, xy: np.ndarray | Sequence[float]) -> np.ndarray:
        return np.floor(np.asarray(xy)[..., ::-1] / CELL).astype(np.int64) - self._corner

    def allows(self, xy: np.ndarray) -> np.ndarray:
        """For (n, 2) points, whether the robot's middle may be there."""
        cells = self.cells(xy)
        inside = ((cells >= 0) & (cells < self.clearance.shape)).all(1)
        return inside & (self.clearance[tuple((cells * inside[:, None]).T)] > 0)

    def near(self, xy: Sequence[float] | np.ndarray, reach: float, *, roomy: bool = False) -> Spots:
        """The cells within reach of a point, the nearer the better, and with `roomy` the clearer too."""
        middle, cells_out = self.cells(xy), round(reach / CELL) + 1
        low, high = np.maximum(middle - cells_out, 0), np.maximum(middle + cells_out + 1, 0)
        cells = np.argwhere(self.clearance[low[0] : high[0], low[1] : high[1]]) + low
        distances = np.hypot(*(self.xy(cells) - xy).T)
        cells, distances = cells[distances <= reach], distances[distances <= reach]
        return Spots(cells, distances + self.cramp(cells) if roomy else distances)

    def cramp(self, cells: np.ndarray) -> np.ndarray:
        """Twice the metres by which each cell falls short of a comfortable clearance."""
        return np.maximum(_COMFORT_CM - self.clearance[cells[:, 0], cells[:, 1]].astype(float), 0) / 50

    def walk(self, starts: Spots, goals: Spots) -> np.ndarray | None:
        """(n, 2) points from one of the starts to the most welcome goal that can be reached from there."""
        if not (len(starts.cells) and len(goals.cells)):
            return None
        if len(starts.cells) > len(goals.cells):
            back = self.walk(goals, starts)
            return None if back is None else back[::-1]
        start, goal = starts.best().cells[0], goals.best().cells[0]
        ends = np.array([start, goal])
        if least_along(self.clearance, start, goal) >= 0.9 * min(*self.clearance[tuple(ends.T)], _COMFORT_CM):
            return self.xy(ends)
        path = self._coarse_path(start, goal)
        path = self._fine_path(starts, goals) if path is None else path
        return None if path is None else self.xy(straightened(path, self.clearance, _COMFORT_CM))

    def _coarse_path(self, start: np.ndarray, goal: np.ndarray) -> np.ndarray | None:
        stride = _STRIDE
        lattice = self._coarse or self._lattice(stride)
        if len(lattice.cells) * (stride * CELL) ** 2 > _WORTH_KEEPING:
            self._coarse = lattice
        around = np.argwhere(np.ones((5, 5))) - 2
        rows: list[int] = []
        for end in (start, goal):
            near = lattice.index_of(around + end // stride)
            near = near[near >= 0]
            middles = lattice.cells[near] * stride + stride // 2
            order = np.argsort(np.hypot(*(middles - end).T))
            row = next((near[i] for i in order if least_along(self.clearance, end, middles[i])), None)
            if row is None:
                return None
            rows.append(row)
        costs, before = lattice.spread(rows[0])
        if np.isinf(costs[rows[1]]):
            return None
        return np.vstack([start, lattice.trace(before, rows[1]) * stride + stride // 2, goal])

    def _fine_path(self, starts: Spots, goals: Spots) -> np.ndarray | None:
        lattice = self._lattice(1)
        firsts, lasts = lattice.index_of(starts.cells), lattice.index_of(goals.cells)
        firsts = firsts[np.argsort(starts.penalties)]
        for _ in range(_STARTS_TRIED):
            costs, before = lattice.spread(firsts[0])
            if (reached := np.isfinite(costs[lasts])).any():
                return lattice.trace(before, lasts[reached][goals.penalties[reached].argmin()])
            if not len(firsts := firsts[np.isinf(costs[firsts])]):
                break
        return None

    def _lattice(self, stride: int) -> Lattice:
        """Of the blocks whose every cell is passable."""
        sampled = self.clearance[::stride, ::stride] > 0
        cells = np.column_stack(np.divmod(np.flatnonzero(sampled), sampled.shape[1]))
        blocks = self.clearance.reshape(sampled.shape[0], stride, sampled.shape[1], stride)[cells[:, 0], :, cells[:, 1]]
        least = blocks.min((1, 2))
        short = np.maximum(1 - least[least > 0] / _COMFORT_CM, 0)
        return Lattice(cells[least > 0], 1 + _SQUEEZE * short**2)


def _key(piece: Piece, ground: Ground) -> object:
    return piece, ground.stamps(piece.elevation, piece.window)
