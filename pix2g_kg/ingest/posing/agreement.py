"""How well two views of a place agree, once one is moved into the other's frame."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from pix2g_kg.schema.pinhole import depth_points, project

DEPTH_TOLERANCE = 0.03
"""Share of its depth by which two depth images of one surface may differ."""
RANGE_TOLERANCE_M = 0.1
"""The same for two scans. It covers noise, a SLAM system's error, and motion during a sweep."""
TURN_TOLERANCE_RAD = 0.03
"""A pose's error in angle, which moves far points most."""
BEAMS, PROBES = 8000, 600
"""How many of a scan's points stand for it, and how many are looked for in another scan."""
NEARBY_BEAMS = 4
FEWEST_POINTS = 50
JUMP = 0.2
"""Share of a cloud's radius by which neighbouring beams differ when they end on different things."""
CLEARLY_SMOOTHER = 0.6


class Fit(NamedTuple):
    """Shares of the points that both views see. Where they hardly overlap, both are small."""

    agreement: float
    conflict: float


class View(Protocol):
    points: np.ndarray
    """(n, 3) in the sensor's frame: a sample to look for in another view."""

    def fit(self, points: np.ndarray) -> Fit:
        """Of another view's points, in this one's frame."""


class DepthView:
    def __init__(self, depth: np.ndarray, intrinsics: np.ndarray) -> None:
        self._depth, self._intrinsics = depth, intrinsics
        points = depth_points(depth, intrinsics, max(1, depth.shape[1] // 40))
        self.points = points[points[..., 2] > 0]

    def fit(self, points: np.ndarray) -> Fit:
        """Nearby frames hide little from each other, so any point that its pixel does not confirm is in conflict."""
        depth, ahead = self._depth, points[points[:, 2] > 1e-3]
        columns, rows = project(self._intrinsics, ahead).round().T
        inside = (columns >= 0) & (columns < depth.shape[1]) & (rows >= 0) & (rows < depth.shape[0])
        seen = depth[rows[inside].astype(int), columns[inside].astype(int)]
        confirmed = np.count_nonzero(abs(seen - ahead[inside, 2]) < DEPTH_TOLERANCE * seen)
        return _fit(confirmed, np.count_nonzero(seen) - confirmed, len(points) / 2)


class ScanView:
    """A scan as a range in each direction, whatever its pattern of beams."""

    def __init__(self, points: np.ndarray) -> None:
        from scipy.spatial import KDTree

        beams = sampled(points, BEAMS)
        self.points = beams[:PROBES]
        directions, self._ranges = _polar(beams)
        self._directions, self._ends = KDTree(directions), KDTree(beams)
        self._spacing = np.median(self._directions.query(directions[:PROBES], NEARBY_BEAMS + 1)[0][:, -1])

    def fit(self, points: np.ndarray) -> Fit:
        """A point is confirmed where the beams around it ended, and refuted where they passed on and none ended near
        it. One behind their ends is hidden, and counts for nothing."""
        directions, ranges = _polar(points)
        angles, beams = self._directions.query(directions, NEARBY_BEAMS)
        in_view, measured = angles[:, 0] <= self._spacing, self._ranges[beams]
        passed = in_view & (ranges < measured.min(axis=1) - RANGE_TOLERANCE_M)
        confirmed = in_view & ~passed & (ranges < measured.max(axis=1) + RANGE_TOLERANCE_M)
        gaps = self._ends.query(points[passed])[0]
        refuted = gaps > RANGE_TOLERANCE_M + TURN_TOLERANCE_RAD * ranges[passed]
        return _fit(confirmed.sum(), refuted.sum(), len(points) / 5)

    def roughness(self, jump: float) -> float:
        """The share of beams whose range differs from a neighbour's by `jump`. It is lowest where the scanner stood."""
        beams = self._directions.query(self._directions.data[:PROBES], NEARBY_BEAMS)[1]
        return float(np.mean(np.ptp(self._ranges[beams], axis=1) > jump))


def lie_nearer(points: np.ndarray, place: np.ndarray, *, than: np.ndarray) -> bool:
    """Whether the points are much nearer to one place than to another."""
    return 3 * _median_range(points - place) < _median_range(points - than)


def is_seen_from(place: np.ndarray, points: np.ndarray) -> bool:
    """Whether the points were scanned from this place, and not from their own origin."""
    points = sampled(points, BEAMS)
    if len(points) < FEWEST_POINTS or lie_nearer(points, np.zeros(3), than=place):
        return False
    jump = JUMP * _median_range(points - np.median(points, axis=0))
    from_place, from_origin = ScanView(points - place).roughness(jump), ScanView(points).roughness(jump)
    if min(from_place, from_origin) < CLEARLY_SMOOTHER * max(from_place, from_origin):
        return from_place < from_origin
    # A map of many scans is rough from everywhere. But a sensor stands inside it, clear of the floor.
    low, high = np.quantile(points, [0.01, 0.99], axis=0)
    place_inside, origin_inside = (abs([place, np.zeros(3)] - (low + high) / 2) < 0.45 * (high - low)).all(axis=1)
    return bool(place_inside and not origin_inside)


def sampled(points: np.ndarray, most: int) -> np.ndarray:
    """Shuffled, and the same each time. A regular stride would keep only some of a LiDAR's rings."""
    return points[np.random.default_rng(0).choice(len(points), min(most, len(points)), replace=False)]


def _fit(confirmed: np.integer, refuted: np.integer, full_overlap: float) -> Fit:
    overlap = max(float(confirmed + refuted), full_overlap)
    return Fit(float(confirmed / overlap), float(refuted / overlap))


def _median_range(points: np.ndarray) -> float:
    return float(np.median(np.linalg.norm(points, axis=1)))


def _polar(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    ranges = np.linalg.norm(points, axis=1)
    return points / np.maximum(ranges, 1e-9)[:, None], ranges
