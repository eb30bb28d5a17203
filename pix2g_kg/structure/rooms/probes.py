"""Probes at every cell's length along the rooms' sides, so that all the walls of a window are examined at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from shapely import Polygon

from pix2g_kg.structure.raster import sample
from pix2g_kg.structure.topdown import CELL


@dataclass(frozen=True)
class Sides:
    """Straight sides with their room on the left, as parallel arrays."""

    start: np.ndarray
    end: np.ndarray
    room: np.ndarray
    length: np.ndarray
    along: np.ndarray
    out: np.ndarray

    @staticmethod
    def between(start: np.ndarray, end: np.ndarray, room: np.ndarray | None = None) -> Sides:
        length = np.hypot(*(end - start).T)
        along = (end - start) / np.maximum(length, 1e-9)[:, None]
        return Sides(
            start, end, np.zeros(len(start), int) if room is None else room, length, along, along[:, ::-1] * (1, -1)
        )

    @staticmethod
    def of(footprints: Sequence[Polygon]) -> Sides:
        rings, room = shapely.get_rings(shapely.orient_polygons(footprints), return_index=True)
        xy, ring = shapely.get_coordinates(rings, return_index=True)
        linked = ring[1:] == ring[:-1]
        return Sides.between(xy[:-1][linked], xy[1:][linked], room[ring[1:][linked]])

    @cached_property
    def lines(self) -> np.ndarray:
        return shapely.linestrings(np.stack([self.start, self.end], 1))

    def near_pairs(self, distance: float) -> tuple[np.ndarray, np.ndarray]:
        """Each pair of sides within `distance` of each other, both ways round."""
        low, high = np.minimum(self.start, self.end) - distance, np.maximum(self.start, self.end) + distance
        i, j = shapely.STRtree(self.lines).query(shapely.box(*low.T, *high.T))
        i, j = i[i < j], j[i < j]
        near = shapely.distance(self.lines[i], self.lines[j]) <= distance
        i, j = np.append(i[near], j[near]), np.append(j[near], i[near])
        order = np.lexsort((j, i))
        return i[order], j[order]


@dataclass(frozen=True)
class WallProbes:
    sides: Sides
    side: np.ndarray
    xy: np.ndarray
    """(n, 2) metres from the window's corner."""
    out: np.ndarray

    @staticmethod
    def along(sides: Sides, spacing: float = CELL) -> WallProbes:
        counts = np.maximum(np.rint(sides.length / spacing).astype(np.intp), 1)
        side = np.repeat(np.arange(len(counts)), counts)
        share = (np.arange(len(side)) - (np.cumsum(counts) - counts)[side] + 0.5) / counts[side]
        return WallProbes(
            sides, side, sides.start[side] + (sides.end - sides.start)[side] * share[:, None], sides.out[side]
        )

    def sample(
        self, image: np.ndarray, near: float, far: float, which: slice | np.ndarray = np.s_[:], step: float = CELL
    ) -> np.ndarray:
        """(offsets, probes) values of the cells from `near` to `far` metres outside the sides."""
        offsets = np.arange(near, far + step / 2, step)[:, None]
        (x, y), (dx, dy) = self.xy[which].T, self.out[which].T
        return sample(image, x + offsets * dx, y + offsets * dy)

    def runs(self, marked: np.ndarray, shortest: float) -> list[slice]:
        """The stretches of marked probes that lie on one side and are at least `shortest` metres long."""
        goes_on = marked[1:] & marked[:-1] & (self.side[1:] == self.side[:-1])
        first, last = (
            np.flatnonzero(marked & np.append(True, ~goes_on)),
            np.flatnonzero(marked & np.append(~goes_on, True)),
        )
        long = (last - first + 1) * CELL >= shortest
        return [slice(a, b + 1) for a, b in zip(first[long].tolist(), last[long].tolist(), strict=True)]

    def beside(self, stretches: Sequence[np.ndarray], distance: float) -> np.ndarray:
        """bool: the probes that face one of the (2, 2) stretches from within `distance`."""
        result = np.zeros(len(self.side), bool)
        if not len(stretches):
            return result
        ends, sides = np.array(stretches), self.sides
        near, side = shapely.STRtree(sides.lines).query(shapely.points(ends.mean(1)), "dwithin", distance)
        at = np.sort(dot(ends[near] - sides.start[side, None], sides.along[side, None]))
        parallel = at[:, 1] - at[:, 0] > 0.7 * np.hypot(*(ends[near, 1] - ends[near, 0]).T)
        first, count = np.searchsorted(self.side, side)[:, None], np.bincount(self.side)[side, None]
        spans = first + np.rint((at / sides.length[side, None]).clip(0, 1) * count).astype(int)
        for low, high in spans[parallel].tolist():
            result[low:high] = True
        return result

    def ends(self, run: slice) -> np.ndarray:
        """(2, 2) where a stretch begins and ends."""
        return self.xy[[run.start, run.stop - 1]] + np.outer(
            (-CELL / 2, CELL / 2), self.sides.along[self.side[run.start]]
        )


def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of (..., 2) vectors."""
    return a[..., 0] * b[..., 0] + a[..., 1] * b[..., 1]
