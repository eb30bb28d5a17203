"""How well two views of a place agree, once one is moved into the other's frame."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from pix2g_kg.schema.pinhole import depth_points, project

DEPTH_TOLERANCE = 0.03
"""Share of its depth by which two depth images of one surface may differ."""
RANGE_TOLERANCE_M = 0.1
"""The same for two scans. It covers noise, a SLAM system's error, and motion during a sweep."""
BEAMS, PROBES = 8000, 600
"""How many of a scan's points stand for it, and how many are looked for in another scan."""
NEARBY_BEAMS = 4
FEWEST_POINTS = 50


class View(Protocol):
    points: np.ndarray
    """(n, 3) in the sensor's frame: a sample to look for in another view."""

    def agreement(self, points: np.ndarray) -> float:
        """From 0 to 1, for another view's points in this one's frame."""


class DepthView:
    def __init__(self, depth: np.ndarray, intrinsics: np.ndarray) -> None:
        self._depth, self._intrinsics = depth, intrinsics
        points = depth_points(depth, intrinsics, max(1, depth.shape[1] // 40))
        self.points = points[points[..., 2] > 0]

    def agreement(self, points: np.ndarray) -> float:
        """Of the points that land on a reading, the share that it confirms. A sliver of overlap counts for less."""
        depth, ahead = self._depth, points[points[:, 2] > 1e-3]
        columns, rows = project(self._intrinsics, ahead).round().T
        inside = (columns >= 0) & (columns < depth.shape[1]) & (rows >= 0) & (rows < depth.shape[0])
        seen = depth[rows[inside].astype(int), columns[inside].astype(int)]
        confirmed = np.count_nonzero(abs(seen - ahead[inside, 2]) < DEPTH_TOLERANCE * seen)
        return float(confirmed / max(int(np.count_nonzero(seen)), len(points) / 2))


class ScanView:
    """A scan as a range in each direction, whatever its pattern of beams."""

    def __init__(self, points: np.ndarray) -> None:
        from scipy.spatial import KDTree

        beams = sampled(points, BEAMS)
        self.points = beams[:PROBES]
        directions, self._ranges = _polar(beams)
        self._directions = KDTree(directions)
        self._spacing = np.median(self._directions.query(directions[:PROBES], NEARBY_BEAMS + 1)[0][:, -1])

    def agreement(self, points: np.ndarray) -> float:
        """A point is confirmed where the beams around it ended, and refuted where they passed on. One behind their
        ends is hidden, and counts for nothing. A sliver of overlap counts for less."""
        directions, ranges = _polar(points)
        angles, beams = self._directions.query(directions, NEARBY_BEAMS)
        in_view, measured = angles[:, 0] <= self._spacing, self._ranges[beams]
        refuted = in_view & (ranges < measured.min(axis=1) - RANGE_TOLERANCE_M)
        confirmed = in_view & ~refuted & (ranges < measured.max(axis=1) + RANGE_TOLERANCE_M)
        return float(confirmed.sum() / max(confirmed.sum() + refuted.sum(), len(points) / 5))

    def roughness(self) -> float:
        """The share of beams that end far from their neighbours. It is lowest where the scanner stood."""
        beams = self._directions.query(self._directions.data[:PROBES], NEARBY_BEAMS)[1]
        measured = self._ranges[beams]
        return float(np.mean(np.ptp(measured, axis=1) > 0.2 * measured.min(axis=1)))


def is_seen_from(place: np.ndarray, points: np.ndarray) -> bool:
    """Whether the points were clearly scanned from this place, and not from their own origin."""
    if len(points) < FEWEST_POINTS:
        return False
    return ScanView(points - place).roughness() < 0.75 * ScanView(points).roughness()


def sampled(points: np.ndarray, most: int) -> np.ndarray:
    """Shuffled, and the same each time. A regular stride would keep only some of a LiDAR's rings."""
    return points[np.random.default_rng(0).choice(len(points), min(most, len(points)), replace=False)]


def _polar(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ranges = np.linalg.norm(points, axis=1)
    return points / np.maximum(ranges, 1e-9)[:, None], ranges
