"""Brings a rough fit to the centimetre, and scores it. The design is whatever is fitted to, be it a model or a site."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from scipy.spatial import cKDTree

from pix2g_kg.schema.transforms import moved_in_plan, planar_pose, yaw_of
from pix2g_kg.structure.topdown import CELL

ON_FACE = 0.05
"""Metres from a design face within which a post agrees with it."""
NUDGES = np.arange(-0.4, 0.41, 0.05)
"""Metres by which a few long walls that were built out of place may have dragged a fit."""
MOST_POSTS = 6000
LONGEST_FACE = 3.0
"""Metres of one face that count towards support; more adds no new evidence of where it stands."""


class Fit(NamedTuple):
    design_from_site: np.ndarray
    pairs: tuple[tuple[int, int], ...]
    """Index of each mapped level, and of the design's level that it lies on."""
    support: float
    """Ranks fits. Many faces that agree are worth more than a few long ones."""
    agreement: float = 0.0
    """Share of the mapped upright surface that lies on the design's walls."""

    @property
    def degrees(self) -> float:
        return math.degrees(yaw_of(self.design_from_site))


class Surfaces(Protocol):
    """What was measured of one level. A post is a map cell in which something upright stands."""

    @property
    def elevation(self) -> float: ...
    @property
    def posts(self) -> np.ndarray: ...
    @property
    def angles(self) -> np.ndarray: ...
    @property
    def weights(self) -> np.ndarray: ...


class Faces(Protocol):
    """One level of what is fitted to: points along walls, their directions, and the number of each one's face."""

    @property
    def elevation(self) -> float: ...
    @property
    def points(self) -> np.ndarray: ...
    @property
    def angles(self) -> np.ndarray: ...
    @property
    def numbers(self) -> np.ndarray: ...
    @property
    def tree(self) -> cKDTree: ...


class _Matches(NamedTuple):
    """The posts that lie along a face."""

    xy: np.ndarray
    normals: np.ndarray
    misses: np.ndarray
    weights: np.ndarray
    faces: np.ndarray

    def support(self, stride: int) -> float:
        seen = np.bincount(self.faces, self.weights * (1 - (self.misses / ON_FACE) ** 2)) * stride * CELL
        return float(np.sqrt(np.minimum(seen, LONGEST_FACE)).sum())


def refined(
    guess: Fit, mapped: Sequence[Surfaces], faces: Sequence[Faces], reaches: Sequence[float] = (0.2, 0.15, 0.1, 0.1)
) -> Fit:
    """Point-to-line ICP, with a reach that shrinks."""
    stride, fit = _stride(mapped), guess
    for reach in (*reaches, ON_FACE, ON_FACE, ON_FACE):
        xy, normals, misses, weights, _ = _matches(fit, mapped, faces, stride, reach)
        if len(xy) < 3:
            return guess._replace(support=0.0, agreement=0.0)
        pivot = xy.mean(axis=0)
        levers = ((xy - pivot)[:, ::-1] * (-1, 1) * normals).sum(axis=1)
        trust = np.sqrt(weights) * (1 - (misses / reach) ** 2)
        slopes = np.column_stack([normals, levers]) * trust[:, None]
        x, y, turn = np.linalg.solve(slopes.T @ slopes + np.eye(3) * 1e-3, slopes.T @ (misses * trust))
        fit = _moved(fit, planar_pose(pivot[0] + x, pivot[1] + y, turn) @ planar_pose(-pivot[0], -pivot[1], 0))
    final = _matches(fit, mapped, faces, stride, ON_FACE)
    total = sum(level.weights[::stride].sum() for level in mapped)
    return fit._replace(support=final.support(stride), agreement=float(final.weights.sum() / total))


def voted(fit: Fit, mapped: Sequence[Surfaces], faces: Sequence[Faces]) -> Fit:
    """Slides the fit along and across the main walls to where most faces, not most metres, agree."""
    stride = _stride(mapped)
    main = np.angle(sum(np.exp(4j * level.angles).sum() for level in faces)) / 4
    for angle in (main, main + math.pi / 2):
        slid = [_moved(fit, planar_pose(step * math.cos(angle), step * math.sin(angle), 0)) for step in NUDGES]
        fit = max(slid, key=lambda each: _matches(each, mapped, faces, stride, ON_FACE).support(stride))
    return refined(fit, mapped, faces, ())


def _stride(mapped: Sequence[Surfaces]) -> int:
    return sum(len(level.posts) for level in mapped) // MOST_POSTS + 1


def _moved(fit: Fit, step: np.ndarray) -> Fit:
    return fit._replace(design_from_site=step @ fit.design_from_site)


def _matches(fit: Fit, mapped: Sequence[Surfaces], faces: Sequence[Faces], stride: int, reach: float) -> _Matches:
    pose, rows = fit.design_from_site, []
    for level, drawn, index in ((mapped[i], faces[j], j) for i, j in fit.pairs):
        xy = moved_in_plan(pose, level.posts[::stride])
        distances, nearest = drawn.tree.query(xy, distance_upper_bound=reach + CELL)
        found = np.flatnonzero(np.isfinite(distances))
        xy, nearest, posts = xy[found], nearest[found], found * stride
        normals = np.column_stack([-np.sin(drawn.angles[nearest]), np.cos(drawn.angles[nearest])])
        misses = ((drawn.points[nearest] - xy) * normals).sum(axis=1)
        alike = np.abs(np.sin(level.angles[posts] + yaw_of(pose) - drawn.angles[nearest])) < 0.7
        columns = xy, normals, misses, level.weights[posts], drawn.numbers[nearest] * len(faces) + index
        rows.append([column[alike & (np.abs(misses) < reach)] for column in columns])
    return _Matches(*(np.concatenate(column) for column in zip(*rows, strict=True)))
