"""Finds what a recording's poses and depth values mean, by asking which reading makes its views agree."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from pix2g_kg.ingest.poses import LINK_FROM_OPTICAL
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.pinhole import depth_points, project
from pix2g_kg.schema.transforms import motion_between, moved

PAIRS = 12
BASELINE_M, BASELINE_RAD = 0.25, np.radians(12)
"""Views this far apart still overlap, and no longer agree by accident."""
MAX_TURN_RAD = np.radians(45)
TOLERANCE = 0.03
"""Share of its depth by which two views of one surface may differ."""
CLEAR_LEAD = 0.1
"""Another reading must win by this share of the pixels before it overrules the stated one."""
MIN_AGREEMENT = 0.25
MIN_PAIRS_TO_REFUSE = 4

CAMERA_AXES = {"optical": np.eye(4), "link": LINK_FROM_OPTICAL, "OpenGL": np.diag([1.0, -1, -1, 1])}
"""From the optical frame to the frame that the poses may be given for."""


@dataclass(frozen=True)
class Convention:
    depth_factor: float = 1.0
    inverted: bool = False
    axes: str = "optical"

    def map_from_camera(self, written: np.ndarray) -> np.ndarray:
        return (np.linalg.inv(written) if self.inverted else written) @ CAMERA_AXES[self.axes]


def find_convention(
    name: object,
    poses: Sequence[np.ndarray],
    depth_of: Callable[[int], np.ndarray],
    intrinsics: np.ndarray,
    depth_factors: Sequence[float] = (1.0,),
) -> Convention:
    """The plain reading, unless the depth images clearly ask for another. Raises if they fit none."""
    candidates = [Convention(*choice) for choice in product(depth_factors, (False, True), CAMERA_AXES)]
    votes = []
    for first, second in _pairs(poses):
        source, target = depth_of(first), depth_of(second)
        points = depth_points(source, intrinsics, max(1, source.shape[1] // 40))
        if len(points := points[points[..., 2] > 0]) and target.any():
            motions = (
                np.linalg.solve(c.map_from_camera(poses[second]), c.map_from_camera(poses[first])) for c in candidates
            )
            votes.append(
                [
                    _agreement(moved(motion, points * each.depth_factor) / each.depth_factor, target, intrinsics)
                    for each, motion in zip(candidates, motions, strict=True)
                ]
            )
    if not votes:
        return candidates[0]
    scores = np.mean(votes, axis=0)
    if scores.max() < MIN_AGREEMENT and len(votes) >= MIN_PAIRS_TO_REFUSE:
        raise InputError(
            f"The poses of {name} do not fit its depth images: under {MIN_AGREEMENT:.0%} of two nearby views agree. "
            "Check that positions are in metres and the settings intrinsics and depth_scale, "
            "or remove the poses to have them estimated."
        )
    return candidates[scores.argmax()] if scores.max() > scores[0] + CLEAR_LEAD else candidates[0]


def _pairs(poses: Sequence[np.ndarray]) -> list[tuple[int, int]]:
    pairs, first = [], 0
    for second, pose in enumerate(poses):
        distance, turn = motion_between(poses[first], pose)
        if distance > BASELINE_M or turn > BASELINE_RAD:
            if turn < MAX_TURN_RAD:
                pairs.append((first, second))
            first = second
    return pairs[:: max(1, len(pairs) // PAIRS)][:PAIRS]


def _agreement(points: np.ndarray, depth: np.ndarray, intrinsics: np.ndarray) -> float:
    """Of the points that land on a reading, the share that it confirms. A sliver of overlap counts for less."""
    ahead = points[points[:, 2] > 1e-3]
    columns, rows = project(intrinsics, ahead).round().T
    inside = (columns >= 0) & (columns < depth.shape[1]) & (rows >= 0) & (rows < depth.shape[0])
    seen = depth[rows[inside].astype(int), columns[inside].astype(int)]
    confirmed = np.count_nonzero(abs(seen - ahead[inside, 2]) < TOLERANCE * seen)
    return float(confirmed / max(int(np.count_nonzero(seen)), len(points) / 2))
