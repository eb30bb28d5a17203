"""What the scan shows in a strip along one wall, in that wall's own frame."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import cKDTree

from pix2g_kg.design.comparing.measuring import Scan
from pix2g_kg.schema.graph import Node

BIN = 0.1
"""Metres along the wall in which evidence counts once, however many points lie there."""
NOISE = 0.035
"""Metres by which a wall point may miss the face that it belongs to."""
TOLERANCE = 0.1
"""Metres by which a wall or door may be off before it is reported."""
LARGEST_SHIFT = 0.45
"""Metres that a wall may have moved. Further off, it is missing here and extra there."""
PARALLEL = 0.6
"""Sine of the angle up to which a wall point or an opening runs along a wall."""
NARROWEST_GAP = 0.5
"""Metres of gap that one can walk through."""
OPEN_SHARE = 0.3
"""Share of a gap's width in which floor must be seen for it to be more than a shadow."""


class Gap(NamedTuple):
    """A stretch of a wall in which the scan has no wall point, in metres along the axis."""

    start: float
    end: float
    open_floor: bool
    """Floor was seen in it."""
    reveals: int
    """How many of its two ends show the wall's depth, as the sides of a doorway do."""

    @property
    def width(self) -> float:
        return self.end - self.start


def wall_frame(ends: np.ndarray) -> np.ndarray:
    """(2, 2) unit vectors along a line and to its left."""
    x, y = (ends[1] - ends[0]) / math.dist(*ends)
    return np.array([[x, y], [-y, x]])


class Strip:
    """`along` is measured from the start of the wall's axis. `across` and every shift are to the left of the axis."""

    def __init__(self, scan: Scan, ends: np.ndarray, thickness: float) -> None:
        self.start, self.length, self.half_thickness = ends[0], math.dist(*ends), thickness / 2
        self.frame = wall_frame(ends)
        self.bin_centres = np.arange(BIN / 2, max(self.length, BIN), BIN)
        self.indices = self._near(scan.tree)
        """Of the scan's wall points that lie in the strip. The arrays below have an entry for each."""
        self._along, self._across = self._local(scan.points[self.indices]).T
        self._weights = scan.weights[self.indices]
        yaw = math.atan2(self.frame[0, 1], self.frame[0, 0])
        self._is_parallel = np.abs(np.sin(scan.angles[self.indices] - yaw)) < PARALLEL
        self._floor_along, self._floor_across = self._local(scan.floor[self._near(scan.floor_tree)]).T

    def span(self, opening: Node) -> tuple[float, float]:
        """Where a door or window starts and ends along the wall."""
        middle = float(self._local(np.array(opening.position[:2]))[0])
        return middle - opening["width"] / 2, middle + opening["width"] / 2

    def runs_along(self, opening: Node) -> bool:
        return bool(abs(self.frame[1] @ [np.cos(opening["yaw"]), np.sin(opening["yaw"])]) < PARALLEL)

    def at(self, along: np.ndarray, across: np.ndarray | float) -> np.ndarray:
        """(..., 2) places in the design's frame. The two arguments are broadcast against each other."""
        return self.start + np.multiply.outer(along, self.frame[0]) + np.multiply.outer(across, self.frame[1])

    def outline(self, shift: float = 0.0, margin: float = 0.0) -> shapely.Polygon:
        """Of the whole wall."""
        return self.stretch(0, self.length, shift, margin)

    def stretch(self, start: float, end: float, shift: float = 0.0, margin: float = 0.0) -> shapely.Polygon:
        """The outline of a part of the wall."""
        axis = shapely.LineString(self.at(np.array([start - margin, end + margin]), shift))
        return axis.buffer(self.half_thickness + margin, cap_style="flat")

    def face_seen(self, across: np.ndarray, usable: np.ndarray) -> np.ndarray:
        """(across, bins) the weight of the best usable wall point that shows a face there."""
        hits = (np.abs(self._across - across[:, None]) < NOISE) & self._is_parallel & usable
        return self._highest_by_bin(self._along, hits, self._weights)

    def floor_seen(self, shifts: np.ndarray) -> np.ndarray:
        """(shifts, bins) 1 where floor was seen inside the shifted wall, and otherwise 0."""
        hits = np.abs(self._floor_across - shifts[:, None]) < max(self.half_thickness - NOISE, NOISE)
        return self._highest_by_bin(self._floor_along, hits, np.ones(len(self._floor_along)))

    def on_faces(self, shift: float) -> np.ndarray:
        """Indices of the scan's wall points that lie on either face of the shifted wall."""
        alongside = (self._along > 0) & (self._along < self.length) & self._is_parallel
        from_face = np.abs(self._across - shift) - self.half_thickness
        return self.indices[alongside & (np.abs(from_face) < NOISE)]

    def gaps(self, shift: float) -> Iterator[Gap]:
        """The gaps in the shifted wall. One that runs past an end of the wall stops `LARGEST_SHIFT` beyond it."""
        first, last = -LARGEST_SHIFT, self.length + LARGEST_SHIFT
        from_axis = np.abs(self._across - shift)
        in_wall = (from_axis < self.half_thickness + NOISE) & (self._along > first) & (self._along < last)
        edges = np.concatenate([[first], np.sort(self._along[in_wall]), [last]])
        between_faces = self._along[from_axis < self.half_thickness - NOISE]
        floor = self._floor_along[np.abs(self._floor_across - shift) < max(self.half_thickness, BIN)]
        for index in np.flatnonzero(np.diff(edges) > NARROWEST_GAP):
            start, end = edges[index : index + 2]
            metres_of_floor = np.unique(floor[(floor > start) & (floor < end)] // BIN).size * BIN
            reveals = sum(bool((np.abs(between_faces - jamb) < 2 * NOISE).any()) for jamb in (start, end))
            yield Gap(float(start), float(end), metres_of_floor > OPEN_SHARE * (end - start), reveals)

    def _near(self, tree: cKDTree) -> np.ndarray:
        """Indices of the tree's points that lie in a row of overlapping circles, which covers the strip."""
        half_width = self.half_thickness + LARGEST_SHIFT + NOISE
        centres = self.at(np.arange(0, self.length + half_width, half_width), 0)
        return np.unique(np.concatenate([[], *tree.query_ball_point(centres, 1.5 * half_width)])).astype(int)

    def _local(self, xy: np.ndarray) -> np.ndarray:
        return (xy - self.start) @ self.frame.T

    def _highest_by_bin(self, along: np.ndarray, hits: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(rows, bins) the highest weight among the points that each row of `hits` marks."""
        bins = np.floor(along / BIN).astype(int)
        rows, points = np.nonzero(hits & (bins >= 0) & (bins < len(self.bin_centres)))
        table = np.zeros((len(hits), len(self.bin_centres)))
        np.maximum.at(table, (rows, bins[points]), weights[points])
        return table
