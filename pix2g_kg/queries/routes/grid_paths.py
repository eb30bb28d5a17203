"""Shortest paths on a grid. Cells are (row, column), and lengths are in cells."""

from __future__ import annotations

import math

import numpy as np

Cell = tuple[int, int]


class Lattice:
    """The passable cells of a grid, each joined to its eight neighbours, though never across a blocked corner.

    Its cost follows the passable cells, not the grid. `cells` lists them as (n, 2) in the order of `np.argwhere`, and
    `costs` (n,) multiplies the length of steps there.
    """

    def __init__(self, cells: np.ndarray, costs: np.ndarray | None = None) -> None:
        from scipy.sparse import csr_array  # Slow to import, and a straight route never needs it.

        self.cells = cells
        self._width = int(cells[:, 1].max(initial=0)) + 2
        self._keys = cells[:, 0] * self._width + cells[:, 1]
        north, south, east, west = (self._index(self._keys + step) for step in (self._width, -self._width, 1, -1))
        corners = [
            np.where((along >= 0) & (across >= 0), beside[along], -1)
            for along in (north, south)
            for across, beside in ((east, east), (west, west))
        ]
        ends = np.column_stack([north, south, east, west, *corners])
        costs = np.ones(len(cells)) if costs is None else costs
        weights = (costs[:, None] + costs[ends]) * np.repeat([0.5, math.sqrt(0.5)], 4)
        joined = ends >= 0
        starts = np.concatenate([[0], joined.sum(1).cumsum()]).astype(np.int32)
        self._steps = csr_array((weights[joined], ends[joined].astype(np.int32), starts), (len(cells), len(cells)))

    def index_of(self, cells: np.ndarray) -> np.ndarray:
        """For (n, 2) cells, their rows in `self.cells`, or -1 where they are not passable."""
        within = (cells[:, 1] >= 0) & (cells[:, 1] < self._width)
        return np.where(within, self._index(cells[:, 0] * self._width + cells[:, 1]), -1)

    def spread(self, start: int) -> tuple[np.ndarray, np.ndarray]:
        """From one row of `cells`: the cost to each, infinite if cut off, and the row that comes before each."""
        from scipy.sparse.csgraph import dijkstra

        return dijkstra(self._steps, indices=start, return_predecessors=True)

    def trace(self, before: np.ndarray, goal: int) -> np.ndarray:
        """(n, 2) cells from the start of a `spread` to a row that it reached."""
        rows = [goal]
        while (row := before.item(rows[-1])) >= 0:
            rows.append(row)
        return self.cells[rows[::-1]]

    def _index(self, keys: np.ndarray) -> np.ndarray:
        if not len(self._keys):
            return np.full(len(keys), -1)
        rows = np.searchsorted(self._keys, keys).clip(max=len(self._keys) - 1)
        return np.where(self._keys[rows] == keys, rows, -1)


def least_along(values: np.ndarray, start: Cell | np.ndarray, end: Cell | np.ndarray) -> float:
    """The least value in the cells that the straight line from one cell's middle to another's runs through."""
    (row, col), (last_row, last_col) = (int(start[0]), int(start[1])), (int(end[0]), int(end[1]))
    steps = max(abs(last_row - row), abs(last_col - col), 1)
    # The line is in at most two cells of each row or column that it crosses: where it enters, and where it leaves.
    shares = (np.arange(0.5, steps) + np.array([[-1e-6], [1e-6]])).ravel() / steps
    rows, cols = row + 0.5 + shares * (last_row - row), col + 0.5 + shares * (last_col - col)
    return values[rows.astype(np.intp), cols.astype(np.intp)].min().item()


def straightened(path: np.ndarray, clearance: np.ndarray, enough: float) -> np.ndarray:
    """A few cells of the path, joined by lines that come no nearer to things than it did, or than `enough`."""
    along = np.minimum(clearance[path[:, 0], path[:, 1]], enough)
    kept, last = [0], len(path) - 1
    while (start := kept[-1]) < last:
        good, bad, trial = start + 1, last + 1, last
        while trial > good:
            if least_along(clearance, path[start], path[trial]) >= 0.9 * along[start : trial + 1].min():
                good = trial
            else:
                bad = trial
            trial = (good + bad) // 2
        kept.append(good)
    return path[kept]
