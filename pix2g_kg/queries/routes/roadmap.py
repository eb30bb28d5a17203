"""A sparse graph over a grid of clearances, which joins exactly the cells that the grid does.

The grid is cut into square blocks. A region is a connected part of the passable cells of one block, and a gate is the
clearest cell of a stretch along which two regions touch. The graph's nodes are the gates, and any two gates of a region
are joined. This is the abstraction of HPA* (Botea, Mueller and Schaeffer, 2004).
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

BLOCK_SIDES = 8, 16, 32
"""In cells. The smallest is used that keeps to `_MOST_BLOCKS`."""
_MOST_BLOCKS = 5000


class Roadmap:
    """Cells are (row, column), and lengths are in cells."""

    def __init__(self, clearance: np.ndarray, cost_at: Callable[[np.ndarray], np.ndarray]) -> None:
        """`clearance` is uint8, 0 where impassable, and a whole number of the largest blocks in size.

        `cost_at` gives, for clearances, the factor on the length of a step there.
        """
        passable = cv2.countNonZero(clearance)
        side = self.side = next((side for side in BLOCK_SIDES if passable <= _MOST_BLOCKS * side**2), BLOCK_SIDES[-1])
        rows, cols = clearance.shape[0] // side, clearance.shape[1] // side
        in_use = clearance.reshape(rows, side, -1).max(1).reshape(rows, cols, side).any(2)
        places = np.argwhere(in_use)
        blocks = clearance.reshape(rows, side, cols, side)[places[:, 0], :, places[:, 1]]
        self._block_at = np.full((rows + 1, cols + 1), -1, np.int32)
        self._block_at[:-1, :-1][in_use] = np.arange(len(places))
        region_count, self._labels, self._label_offsets = _regions_of(blocks)

        firsts, seconds = (np.vstack(cells) for cells in zip(*self._touching_cells(blocks, places), strict=True))
        self.gates = firsts
        """(n, 2) cells."""
        regions = np.column_stack([self.regions(firsts), self.regions(seconds)]).ravel()
        starts = np.arange(0, len(regions) + 1, 2)
        regions_of_gate = csr_array((np.ones(len(regions)), regions, starts), (len(self.gates), region_count))
        self._gates_of_region = regions_of_gate.T.tocsr()

        self._steps = regions_of_gate @ self._gates_of_region
        here, there = np.repeat(np.arange(len(self.gates)), np.diff(self._steps.indptr)), self._steps.indices
        costs = cost_at(clearance[*self.gates.T])
        lengths = np.hypot(*(axis[here] - axis[there] for axis in self.gates.T.astype(np.float32)))
        self._steps.data = lengths * (costs[here] + costs[there]) / 2

    def regions(self, cells: np.ndarray) -> np.ndarray:
        """Of (n, 2) passable cells."""
        places, within = np.divmod(cells.T, self.side)
        blocks = self._block_at[*places]
        return self._labels[blocks, *within] + self._label_offsets[blocks]

    def parts(self, cells: np.ndarray) -> np.ndarray:
        """For (n, 2) passable cells, numbers that are equal where one can walk from one to the other."""
        return self._part_of_region[self.regions(cells)]

    def gates_beside(self, cell: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The gates of the cell's region, and the straight distance to each."""
        region, table = int(self.regions(cell[None])[0]), self._gates_of_region
        gates = table.indices[table.indptr[region] : table.indptr[region + 1]]
        return gates, np.hypot(*(self.gates[gates] - cell).T)

    def costs_from(self, gates: list[int]) -> np.ndarray:
        """To each gate from the nearest of these, and infinite where there is no way."""
        return dijkstra(self._steps, indices=gates, min_only=True).astype(np.float32)

    def path(self, start: np.ndarray, goal: np.ndarray) -> np.ndarray:
        """(n, 2) cells between two of one part. Each shares a region with the next, but may not see it."""
        if np.equal(*self.regions(np.array([start, goal]))):
            return np.array([start, goal])
        costs, before, _ = dijkstra(self._steps, True, self.gates_beside(goal)[0], True, min_only=True)
        firsts, distances = self.gates_beside(start)
        gates = [firsts[(costs[firsts] + distances).argmin()]]
        while (gate := before.item(gates[-1])) >= 0:
            gates.append(gate)
        return np.vstack([start, self.gates[gates], goal])

    @cached_property
    def _part_of_region(self) -> np.ndarray:
        table = self._gates_of_region
        # A region with no gate is a part by itself.
        parts = -1 - np.arange(table.shape[0])
        has_gates = np.diff(table.indptr) > 0
        if has_gates.any():
            part_of_gate = connected_components(self._steps, connection="strong")[1]
            parts[has_gates] = part_of_gate[table.indices[table.indptr[:-1][has_gates]]]
        return parts

    def _touching_cells(self, blocks: np.ndarray, places: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """The two cells of each gate: first between rows of blocks, then between columns."""
        found = []
        for step, turned in (((1, 0), blocks), ((0, 1), blocks.transpose(0, 2, 1))):
            neighbours = self._block_at[*(places + step).T]
            own = np.flatnonzero(neighbours >= 0)
            borders, along = _clearest_of_each_run(np.minimum(turned[own, -1], turned[neighbours[own], 0]))
            cells = places[own[borders]] * self.side + np.multiply(step, self.side - 1) + np.outer(along, step[::-1])
            found.append((cells, cells + step))
        return found


def _regions_of(blocks: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
    """Labels (n, side, side) blocks many at a time, by stacking them with an impassable row between.

    Returns the number of labels, uint16 labels, and for each block what to add to those.
    """
    count, side, _ = blocks.shape
    stack = np.zeros((count, side + 1, side), np.uint8)
    stack[:, :side] = blocks
    labels, offsets, total = np.empty(stack.shape, np.uint16), np.empty(count, np.int32), 0
    at_once = np.iinfo(np.uint16).max // side**2
    for first in range(0, count, at_once):
        some = slice(first, first + at_once)
        found, image = cv2.connectedComponents(stack[some].reshape(-1, side), connectivity=4, ltype=cv2.CV_16U)
        labels[some], offsets[some] = image.reshape(-1, side + 1, side), total
        total += found
    return total, labels, offsets


def _clearest_of_each_run(borders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Row and column of the highest value in each run of non-zeros along a row. Ties go to the row's middle."""
    side = borders.shape[1]
    is_start = borders > 0
    is_start[:, 1:] &= borders[:, :-1] == 0
    starts = np.flatnonzero(is_start)
    if not len(starts):
        return starts, starts
    # Each score ends in the rank of its column, so the highest score of a run also says where it lies.
    columns_by_rank = np.argsort(-np.abs(np.arange(side) - side // 2), kind="stable")
    scores = borders.astype(np.int16) * side + np.argsort(columns_by_rank).astype(np.int16)
    return starts // side, columns_by_rank[np.maximum.reduceat(scores.ravel(), starts) % side]
