"""The floor of one room or doorway as a robot of one width finds it, and walks across it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from cachetools import LRUCache

from pix2g_kg.queries.routes.clearance import BRUSHES_STRAYS, COMFORT, Piece, clearance_of
from pix2g_kg.queries.routes.grid_paths import Lattice, least_along, straightened
from pix2g_kg.queries.routes.ground import Ground
from pix2g_kg.schema import deadline
from pix2g_kg.structure.topdown import CELL

if TYPE_CHECKING:
    from pix2g_kg.queries.routes.roadmap import Roadmap

Point = Sequence[float]

_COMFORT_CM = round(100 * COMFORT)
_SQUEEZE = 4.0
"""A metre that brushes past things costs this many metres more."""
_THROUGH_STRAYS = 20.0
"""Likewise for a metre through stray points."""
_WHOLE_BLOCKS = 32
"""Cells. The grid's sides are multiples of the roadmap's largest block."""
_ROUGHLY_THERE = 2.0
"""Metres from a point within which an estimate takes the walk to have arrived."""
_CELLS_PER_WALK = 128
"""A small room keeps some fifty walks, and a long corridor those between most of its doors."""
_LANDING = np.dtype([("target", np.intp), ("gate", np.intp), ("metres", float)])
_numbers = itertools.count()


class Spots(NamedTuple):
    """Where one end of a walk may be: (n, 2) cells of a `Space`, and how unwelcome each is, in metres."""

    cells: np.ndarray
    penalties: np.ndarray

    def best(self) -> np.ndarray:
        return self.cells[self.penalties.argmin()]


class Path(NamedTuple):
    xy: np.ndarray
    """(n, 2) corners."""
    brushes_strays: bool


class Space:
    """For one thread at a time."""

    def __init__(self, pieces: Sequence[Piece], ground: Ground, earlier: Space | None = None) -> None:
        """Takes over the pieces of its `earlier` self that have not changed."""
        boxes = np.array([piece.box for piece in pieces] or [(0, 0, 1, 1)])
        self._corner = boxes[:, :2].min(0)
        shape = boxes[:, 2:].max(0) - self._corner
        self.clearance = np.zeros(shape + -shape % _WHOLE_BLOCKS, np.uint8)
        """Centimetres, and 0 where the robot's middle may not be."""
        self._parts: dict[object, np.ndarray] = {}
        places = boxes - np.tile(self._corner, 2)
        for piece, key, (top, left, bottom, right) in zip(pieces, _keys(pieces, ground), places, strict=False):
            deadline.check()
            part = self._parts[key] = self.clearance[top:bottom, left:right]
            part[:] = earlier._parts[key] if earlier and key in earlier._parts else clearance_of(piece, ground)
        self.number = next(_numbers)
        """Tells this space from every other, so that what is worked out from it need not keep it alive."""
        self.walks: LRUCache[object, Path | None] = LRUCache(self.clearance.size // _CELLS_PER_WALK)
        """Those asked for lately. They go with the space, so a changing map leaves none behind."""
        self._landings: LRUCache[Point, dict[int, float]] = LRUCache(self.walks.maxsize)
        self._landings_of_all: LRUCache[object, np.ndarray] = LRUCache(
            self.walks.maxsize, lambda rows: len(rows) // 16 + 1
        )
        self._costs: LRUCache[Point, np.ndarray] = LRUCache(self.clearance.nbytes, lambda costs: costs.nbytes)

    def is_current(self, pieces: Sequence[Piece], ground: Ground) -> bool:
        return list(self._parts) == _keys(pieces, ground)

    def xy(self, cells: np.ndarray) -> np.ndarray:
        return ((cells + self._corner + 0.5) * CELL)[..., ::-1]

    def cells(self, xy: np.ndarray | Point) -> np.ndarray:
        return np.floor(np.asarray(xy)[..., ::-1] / CELL).astype(np.int64) - self._corner

    def allows(self, xy: np.ndarray) -> np.ndarray:
        """For (n, 2) points, whether the robot's middle may be there."""
        rows, cols = self.cells(xy).T
        height, width = self.clearance.shape
        inside = (rows >= 0) & (rows < height) & (cols >= 0) & (cols < width)
        return inside & (self.clearance.take(rows * width + cols, mode="clip") > 0)

    def near(self, point: Point, reach: float, *, every: int = 1) -> Spots:
        """The cells within reach of a point, the nearer the better. `every` thins out the rows and columns."""
        row, col = point[1] / CELL - self._corner[0] - 0.5, point[0] / CELL - self._corner[1] - 0.5
        top, left = (max(math.ceil(middle - reach / CELL), 0) for middle in (row, col))
        bottom, right = (max(math.floor(middle + reach / CELL) + 1, 0) for middle in (row, col))
        rows, cols = np.nonzero(self.clearance[top:bottom:every, left:right:every])
        rows, cols = rows * every + top, cols * every + left
        distances = np.sqrt((rows - row) ** 2 + (cols - col) ** 2) * CELL
        within = distances <= reach
        return Spots(np.column_stack([rows[within], cols[within]]), distances[within])

    def cramp(self, cells: np.ndarray) -> np.ndarray:
        """Twice the metres by which each cell falls short of a comfortable clearance."""
        return np.maximum(_COMFORT_CM - self.clearance[cells[:, 0], cells[:, 1]].astype(float), 0) / 50

    def largest_part(self, spots: Spots) -> Spots:
        """The most spots that are joined to each other."""
        if not len(spots.cells):
            return spots
        parts = self._roadmap.parts(spots.cells)
        numbers, counts = np.unique(parts, return_counts=True)
        in_it = parts == numbers[counts.argmax()]
        return Spots(spots.cells[in_it], spots.penalties[in_it])

    def straight_walk(self, starts: Spots, goals: Spots) -> Path | None:
        """From the most welcome start to the most welcome goal, if the line between them is clear."""
        if not (len(starts.cells) and len(goals.cells)):
            return None
        ends = np.array([starts.best(), goals.best()])
        least = least_along(self.clearance, *ends)
        if least < 0.9 * min(*self.clearance[*ends.T], _COMFORT_CM):
            return None
        return Path(self.xy(ends), least == BRUSHES_STRAYS)

    def walk(self, starts: Spots, goals: Spots) -> Path | None:
        """Between the most welcome start and goal that are joined at all."""
        if not (len(starts.cells) and len(goals.cells)):
            return None
        if straight := self.straight_walk(starts, goals):
            return straight
        firsts, lasts = self._best_of_each_part(starts), self._best_of_each_part(goals)
        if not (shared := firsts.keys() & lasts.keys()):
            return None
        part = min(shared, key=lambda part: starts.penalties[firsts[part]] + goals.penalties[lasts[part]])
        gates = self._roadmap.path(starts.cells[firsts[part]], goals.cells[lasts[part]])
        corners = straightened(gates, self.clearance, _COMFORT_CM)
        steps = [step for ends in itertools.pairwise(corners) for step in self._way_round(*ends)]
        corners = np.array([corners[0], *(end for end, _ in steps)])
        return Path(self.xy(corners), min(least for _, least in steps) == BRUSHES_STRAYS)

    def estimates(self, origin: Point, targets: tuple[Point, ...]) -> list[float]:
        """Roughly the metres of walk from one point to others, at the cost of one search."""
        straight = [math.dist(origin, target) for target in targets]
        if not (firsts := self._landings_at(origin)):
            return straight
        if (costs := self._costs.get(origin)) is None:
            costs = self._costs[origin] = self._roadmap.costs_from(list(firsts)) * np.float32(CELL)
        if (landings := self._landings_of_all.get(targets)) is None:
            rows = [(i, *landing) for i, target in enumerate(targets) for landing in self._landings_at(target).items()]
            landings = self._landings_of_all[targets] = np.array(rows, _LANDING)
        walks = np.zeros(len(targets))
        walks[landings["target"]] = np.inf
        np.minimum.at(walks, landings["target"], min(firsts.values()) + costs[landings["gate"]] + landings["metres"])
        return np.maximum(walks, straight).tolist()

    @cached_property
    def _roadmap(self) -> Roadmap:
        from pix2g_kg.queries.routes.roadmap import Roadmap  # SciPy is slow to import, and a straight walk needs none.

        return Roadmap(self.clearance, _cost_at)

    def _landings_at(self, point: Point) -> dict[int, float]:
        """The gate nearest to the point in each part of the floor around it, with the metres to it."""
        if (landings := self._landings.get(point)) is None:
            spots, landings = self.near(point, _ROUGHLY_THERE, every=2), {}
            for index in self._best_of_each_part(spots).values():
                gates, _ = self._roadmap.gates_beside(spots.cells[index])
                if len(gates):
                    distances = np.hypot(*(self.xy(self._roadmap.gates[gates]) - point[:2]).T)
                    landings[int(gates[distances.argmin()])] = float(distances.min())
            self._landings[point] = landings
        return landings

    def _best_of_each_part(self, spots: Spots) -> dict[int, int]:
        """By the number of the part, the index of its most welcome spot."""
        parts = self._roadmap.parts(spots.cells)
        return {part: int(np.where(parts == part, spots.penalties, np.inf).argmin()) for part in set(parts.tolist())}

    def _way_round(self, start: np.ndarray, end: np.ndarray) -> list[tuple[np.ndarray, float]]:
        """The corners after `start`, each with the least clearance on the way there.

        Mostly that is `end` alone, but two gates of a region may have something between them.
        """
        ends, least = np.array([start, end]), least_along(self.clearance, start, end)
        if least >= 0.75 * min(*self.clearance[*ends.T], _COMFORT_CM):
            return [(end, least)]
        side = self._roadmap.side
        low, high = ends.min(0) // side * side, (ends.max(0) + 1) // side * side + side
        cells = np.argwhere(self.clearance[low[0] : high[0], low[1] : high[1]]) + low
        lattice = Lattice(cells, _cost_at(self.clearance[*cells.T]))
        first, last = lattice.index_of(ends)
        corners = straightened(lattice.trace(lattice.spread(first)[1], last), self.clearance, _COMFORT_CM)
        return [(step[1], least_along(self.clearance, *step)) for step in itertools.pairwise(corners)]


def _cost_at(clearance: np.ndarray) -> np.ndarray:
    shortfall = np.maximum(1 - clearance / _COMFORT_CM, 0)
    return 1 + _SQUEEZE * shortfall**2 + _THROUGH_STRAYS * (clearance == BRUSHES_STRAYS)


def _keys(pieces: Sequence[Piece], ground: Ground) -> list[object]:
    """For each piece, all that its clearance depends on."""
    stamps = ground.stamps_of_each(pieces[0].elevation, [piece.window for piece in pieces]) if pieces else []
    return list(zip(pieces, stamps, strict=True))
