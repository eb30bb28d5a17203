"""Brings a rough fit of map and design to the centimetre, and scores it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import cKDTree

from pix2g_kg.design.comparing.surfaces import Surfaces
from pix2g_kg.exporters.shapes import opening_outline
from pix2g_kg.exporters.wall_joints import join_walls
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.transforms import planar_pose, yaw_of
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


class Faces:
    """Points along the faces of one design level's walls, the reveals of doors and windows included."""

    def __init__(self, design: Graph, level: dict[str, list[Node]]) -> None:
        self.elevation: float = level["Storey"][0]["elevation"]
        outlines = [wall.outline() for wall in join_walls(level["Wall"])]
        solid = shapely.union_all(shapely.buffer(outlines, 0.002, join_style="mitre"))
        doors, windows = ([opening_outline(design, n, CELL) for n in level[label]] for label in ("Door", "Window"))
        solid = solid.difference(shapely.union_all(doors)).simplify(0.005)
        edges = [solid.boundary, *(window.boundary.intersection(solid) for window in windows)] if outlines else []
        corners, line = shapely.get_coordinates(shapely.get_parts(edges), return_index=True)
        starts, steps = (values[line[1:] == line[:-1]] for values in (corners[:-1], np.diff(corners, axis=0)))
        counts = np.ceil(np.hypot(*steps.T) / CELL).astype(int)
        self.numbers = np.repeat(np.arange(len(counts)), counts)
        """Of the straight face that each point lies on."""
        shares = (np.arange(len(self.numbers)) - (np.cumsum(counts) - counts)[self.numbers] + 0.5) / counts[
            self.numbers
        ]
        self.points = starts[self.numbers] + steps[self.numbers] * shares[:, None]
        self.angles = np.arctan2(*steps[self.numbers].T[::-1])
        self.tree = cKDTree(self.points)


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
        xy = level.posts[::stride] @ pose[:2, :2].T + pose[:2, 3]
        distances, nearest = drawn.tree.query(xy, distance_upper_bound=reach + CELL)
        found = np.flatnonzero(np.isfinite(distances))
        xy, nearest, posts = xy[found], nearest[found], found * stride
        normals = np.column_stack([-np.sin(drawn.angles[nearest]), np.cos(drawn.angles[nearest])])
        misses = ((drawn.points[nearest] - xy) * normals).sum(axis=1)
        alike = np.abs(np.sin(level.angles[posts] + yaw_of(pose) - drawn.angles[nearest])) < 0.7
        columns = xy, normals, misses, level.weights[posts], drawn.numbers[nearest] * len(faces) + index
        rows.append([column[alike & (np.abs(misses) < reach)] for column in columns])
    return _Matches(*(np.concatenate(column) for column in zip(*rows, strict=True)))
