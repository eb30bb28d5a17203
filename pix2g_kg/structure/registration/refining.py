"""Brings a rough fit to the centimetre with point-to-line ICP, and scores it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pix2g_kg.schema.transforms import moved_in_plan, planar_pose, yaw_of
from pix2g_kg.structure.registration.wall_points import WallPoints
from pix2g_kg.structure.topdown import CELL

ON_FACE = 0.05
"""Metres from a face of the target within which a point of the source agrees with it."""
SAME_DIRECTION = 0.7
"""Sine of the angle up to which a point's direction matches a face's."""
REACHES = 0.2, 0.15, 0.1, 0.1
"""Metres within which ICP pairs points, round by round. Three rounds at `ON_FACE` always follow."""
DAMPING = 1e-3
"""Keeps ICP's equations solvable in a bare corridor, along which a fit can slide."""
SLIDES = np.arange(-0.4, 0.41, 0.05)
"""Metres by which a few long walls that were built out of place may have dragged a fit."""
MOST_POINTS = 6000
"""A larger source is thinned to about this many."""
LONGEST_FACE = 3.0
"""Metres of one face that count towards support; more adds no new evidence of where it stands."""

Levels = Sequence[WallPoints]
LevelPairs = tuple[tuple[int, int], ...]
"""The index of each level of the source, with that of the target's level that it lies on."""


class Fit(NamedTuple):
    target_from_source: np.ndarray
    pairs: LevelPairs
    support: float
    """Ranks fits. Many faces that agree are worth more than a few long ones."""
    agreement: float = 0.0
    """Share of the source's walls that lies on the target's."""

    @property
    def degrees(self) -> float:
        return math.degrees(yaw_of(self.target_from_source))

    def followed_by(self, step: np.ndarray) -> Fit:
        return self._replace(target_from_source=step @ self.target_from_source)


class _Matches(NamedTuple):
    """The points of the source that lie along a face of the target."""

    xy: np.ndarray
    """In the target's frame."""
    normals: np.ndarray
    residuals: np.ndarray
    """Metres along the normal from the point to the face."""
    weights: np.ndarray
    faces: np.ndarray

    def closeness(self, reach: float) -> np.ndarray:
        """1 on the face, falling to 0 at `reach` metres from it."""
        return 1 - (self.residuals / reach) ** 2

    def support(self, stride: int) -> float:
        metres_by_face = np.bincount(self.faces, self.weights * self.closeness(ON_FACE)) * stride * CELL
        return float(np.sqrt(np.minimum(metres_by_face, LONGEST_FACE)).sum())


def refined(guess: Fit, source: Levels, target: Levels, reaches: Sequence[float] = REACHES) -> Fit:
    """The nearest good fit, with its support and agreement. Both are zero if the guess matches next to nothing."""
    stride, fit = _stride(source), guess
    for reach in (*reaches, ON_FACE, ON_FACE, ON_FACE):
        matches = _matches(fit, source, target, stride, reach)
        if len(matches.xy) < 3:
            return guess._replace(support=0.0, agreement=0.0)
        fit = fit.followed_by(_icp_step(matches, reach))
    matches = _matches(fit, source, target, stride, ON_FACE)
    total = sum(level.weights[::stride].sum() for level in source)
    return fit._replace(support=matches.support(stride), agreement=float(matches.weights.sum() / total))


def slid_to_most_faces(fit: Fit, source: Levels, target: Levels) -> Fit:
    """Slides the fit along and across the main walls to where most faces agree. ICP favours most metres instead."""
    stride = _stride(source)
    # At four times their angles, walls that are parallel or square to each other add up.
    main_direction = np.angle(sum(np.exp(4j * level.angles).sum() for level in target)) / 4
    for angle in (main_direction, main_direction + math.pi / 2):
        steps = [planar_pose(slide * math.cos(angle), slide * math.sin(angle), 0) for slide in SLIDES]
        candidates = [fit.followed_by(step) for step in steps]
        fit = max(candidates, key=lambda each: _matches(each, source, target, stride, ON_FACE).support(stride))
    return refined(fit, source, target, reaches=())


def _stride(source: Levels) -> int:
    return sum(len(level.points) for level in source) // MOST_POINTS + 1


def _icp_step(matches: _Matches, reach: float) -> np.ndarray:
    """One Gauss-Newton step with Tukey's weights: a shift, and a turn about the middle of the points."""
    pivot = matches.xy.mean(axis=0)
    motion_per_radian = (matches.xy - pivot)[:, ::-1] * (-1, 1)
    root_weights = np.sqrt(matches.weights) * matches.closeness(reach)
    jacobian = np.column_stack([matches.normals, (motion_per_radian * matches.normals).sum(axis=1)])
    jacobian *= root_weights[:, None]
    hessian = jacobian.T @ jacobian + np.eye(3) * DAMPING
    x, y, turn = np.linalg.solve(hessian, jacobian.T @ (matches.residuals * root_weights))
    return planar_pose(pivot[0] + x, pivot[1] + y, turn) @ planar_pose(-pivot[0], -pivot[1], 0)


def _matches(fit: Fit, source: Levels, target: Levels, stride: int, reach: float) -> _Matches:
    pose, by_level = fit.target_from_source, []
    for source_index, target_index in fit.pairs:
        level, walls = source[source_index], target[target_index]
        xy = moved_in_plan(pose, level.points[::stride])
        distances, nearest = walls.tree.query(xy, distance_upper_bound=reach + CELL)
        found = np.flatnonzero(np.isfinite(distances))
        xy, nearest, own = xy[found], nearest[found], found * stride
        angles = walls.angles[nearest]
        normals = np.column_stack([-np.sin(angles), np.cos(angles)])
        residuals = ((walls.points[nearest] - xy) * normals).sum(axis=1)
        faces = walls.faces[nearest] * len(target) + target_index  # Numbered so that levels share none.
        is_parallel = np.abs(np.sin(level.angles[own] + yaw_of(pose) - angles)) < SAME_DIRECTION
        kept = is_parallel & (np.abs(residuals) < reach)
        by_level.append(_Matches(xy[kept], normals[kept], residuals[kept], level.weights[own[kept]], faces[kept]))
    return _Matches(*map(np.concatenate, zip(*by_level, strict=True)))
