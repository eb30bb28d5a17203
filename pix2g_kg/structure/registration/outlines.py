"""A level of a map as its walls and its open floor, and how well two such outlines agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import cKDTree

from pix2g_kg.schema.transforms import moved_in_plan, yaw_of
from pix2g_kg.structure.topdown import CELL, TopDown, band

BODY, FLOOR_OR_CEILING = band(0.15, 1.85), band(-0.25, 0.15) | band(2.25, 5.55)
SCAN_GAP = 1.0
"""Metres."""
WALL_LAYERS, FURNITURE_LAYERS = 7, 2
"""Layers of `BODY` that are filled where something upright stands, and where there is more than a stray point."""
POST_SPACING, FLOOR_SPACING = 0.1, 0.2
"""Metres between the points that stand for walls, and for open floor."""
CLEARANCE = 0.35
"""Metres from walls and furniture, within which floor does not count as open. Two maps of one wall differ by less."""
SAME_WALL = 0.15
"""Metres."""
_DIRECTION_SPAN = 0.55
"""Metres of wall from which its direction is taken."""


@dataclass(frozen=True)
class Outline:
    """It can be either side of a registration."""

    elevation: float
    posts: np.ndarray
    """(n, 2) points along walls and tall furniture."""
    angles: np.ndarray
    floor: np.ndarray
    """(m, 2) points on open floor."""

    @property
    def points(self) -> np.ndarray:
        return self.posts

    @property
    def walls(self) -> float:
        """Metres."""
        return len(self.posts) * POST_SPACING

    @cached_property
    def weights(self) -> np.ndarray:
        return np.ones(len(self.posts))

    @cached_property
    def numbers(self) -> np.ndarray:
        """A map has no faces, so each square metre counts as one."""
        return np.unique(np.floor(self.posts) @ (1, 1j), return_inverse=True)[1]

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(self.posts)

    @cached_property
    def floor_tree(self) -> cKDTree:
        return cKDTree(self.floor)

    def moved(self, new_from_old: np.ndarray) -> Outline:
        posts, floor = (moved_in_plan(new_from_old, xy) for xy in (self.posts, self.floor))
        return Outline(self.elevation + new_from_old[2, 3], posts, self.angles + yaw_of(new_from_old), floor)

    def is_open_at(self, xy: np.ndarray) -> np.ndarray:
        return _is_near(self.floor_tree, xy, 0.71 * FLOOR_SPACING)


class Overlap(NamedTuple):
    agreeing: float = 0.0
    """Metres of wall that both maps have."""
    clashing: float = 0.0
    """Metres of wall that one map has where the other has open floor."""
    floor: float = 0.0
    """Square metres that are open in both."""

    @property
    def agreement(self) -> float:
        return self.agreeing / max(self.agreeing + self.clashing, POST_SPACING)


def outline_of(view: TopDown, core: tuple[slice, slice]) -> Outline:
    """Of the cells in `core`. Those around it give context."""
    body = view.columns & BODY
    # A thin cloud spreads the points of one wall over neighbouring cells.
    around = body | np.roll(body, 1, 0) | np.roll(body, -1, 0)
    around |= np.roll(around, 1, 1) | np.roll(around, -1, 1)
    upright = (body != 0) & (np.bitwise_count(around) >= WALL_LAYERS)
    # A 2-D map fills its walls, and only their rims were seen.
    walls = upright | (view.occupied & _grown(view.free, CELL))
    stands = view.occupied | ((body != 0) & (np.bitwise_count(around) >= FURNITURE_LAYERS))
    # Many clouds have little floor, so a ceiling stands in for it, and the gaps between scan lines are closed.
    measured = ~_grown(~_grown(view.has_points(FLOOR_OR_CEILING), SCAN_GAP / 2), SCAN_GAP / 2)
    is_open = (view.free | measured) & ~_grown(stands, CLEARANCE)
    in_core = np.zeros(walls.shape, bool)
    in_core[core] = True

    rows, cols = np.nonzero(walls & in_core)
    step = round(POST_SPACING / CELL)
    _, first, post_of = np.unique(rows // step * walls.shape[1] + cols // step, return_index=True, return_inverse=True)
    cells = np.column_stack([np.bincount(post_of, axis) / np.bincount(post_of) for axis in (cols, rows)])
    angles = _directions(walls, rows[first], cols[first])
    step = round(FLOOR_SPACING / CELL)
    floor = np.argwhere((is_open & in_core)[::step, ::step])[:, ::-1] * step
    return Outline(view.floor_z, view.origin + (cells + 0.5) * CELL, angles, view.origin + (floor + 0.5) * CELL)


def joined(parts: Sequence[Outline]) -> Outline:
    """Parts of one level."""
    posts, angles, floor = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("posts", "angles", "floor")
    )
    return Outline(parts[0].elevation, posts, angles, floor)


def overlap(pairs: Sequence[tuple[Outline, Outline]], site_from_visit: np.ndarray) -> Overlap:
    """Each pair is a level of a visit, and the level of the site that it lies on."""
    agreeing = clashing = floor = 0.0
    visit_from_site = np.linalg.inv(site_from_visit)
    for visit, site in pairs:
        posts = moved_in_plan(site_from_visit, visit.posts)
        agrees = _is_near(site.tree, posts, SAME_WALL)
        agreeing += _count(agrees)
        clashing += _count(site.is_open_at(posts[~agrees]))
        clashing += _count(visit.is_open_at(moved_in_plan(visit_from_site, site.posts)))
        floor += 5 * _count(site.is_open_at(moved_in_plan(site_from_visit, visit.floor[::5])))
    return Overlap(agreeing * POST_SPACING, clashing * POST_SPACING, floor * FLOOR_SPACING**2)


def _count(holds: np.ndarray) -> int:
    return int(np.count_nonzero(holds))


def _is_near(tree: cKDTree, xy: np.ndarray, metres: float) -> np.ndarray:
    return np.isfinite(tree.query(xy, distance_upper_bound=metres)[0])


def _grown(cells: np.ndarray, metres: float) -> np.ndarray:
    side = 2 * round(metres / CELL) + 1
    return cv2.dilate(cells.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))).view(bool)


def _directions(walls: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """Along the wall at those cells, from the main direction of the slopes around them."""
    smooth = cv2.GaussianBlur(walls.astype(np.float32), (0, 0), 1.2)
    dx, dy = cv2.Scharr(smooth, -1, 1, 0), cv2.Scharr(smooth, -1, 0, 1)
    side = round(_DIRECTION_SPAN / CELL)
    cos, sin = (cv2.blur(part, (side, side))[rows, cols] for part in (dx * dx - dy * dy, 2 * dx * dy))
    return np.arctan2(sin, cos) / 2 + np.pi / 2
