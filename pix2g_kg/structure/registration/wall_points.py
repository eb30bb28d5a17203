"""One level as points along its walls and on its open floor, and how well two such levels agree."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np
from scipy.spatial import cKDTree

from pix2g_kg.schema.transforms import moved_in_plan, yaw_of
from pix2g_kg.structure.topdown import CELL, TopDown, band

BODY, FLOOR_OR_CEILING = band(0.15, 1.85), band(-0.25, 0.15) | band(2.25, 5.55)
SCAN_GAP = 1.0
"""Metres between scan lines on a floor or ceiling that still count as one surface."""
WALL_LAYERS, FURNITURE_LAYERS = 7, 2
"""Filled layers of `BODY` that show something upright, and that show more than a stray point."""
WALL_SPACING, FLOOR_SPACING = 0.1, 0.2
"""Metres between the points that `wall_points_of` puts on walls, and on open floor."""
CLEARANCE = 0.35
"""Metres from walls and furniture, within which floor does not count as open. Two maps of one wall differ by less."""
SAME_WALL = 0.15
"""Metres within which the wall points of two maps agree."""
_DIRECTION_SPAN = 0.55
"""Metres of wall from which its direction is taken."""
_FLOOR_STRIDE = 5
"""One floor point in this many is enough to measure the floor that two maps share."""


@dataclass(frozen=True)
class WallPoints:
    """A level seen from above, from a map or from a model. It can be either side of a registration."""

    elevation: float
    points: np.ndarray
    """(n, 2) along walls and, in a map, along tall furniture too."""
    angles: np.ndarray
    """(n,) direction of the wall at each point."""
    weights: np.ndarray
    """(n,) from 0 to 1: how much of a whole wall's height each point stands for."""
    floor: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    """(m, 2) points on open floor."""
    known_faces: np.ndarray | None = None
    """(n,) in a model, the number of the straight face that each point lies on."""

    @cached_property
    def faces(self) -> np.ndarray:
        """(n,) the number of each point's face. A map has no faces, so there each square metre counts as one."""
        if self.known_faces is not None:
            return self.known_faces
        return np.unique(as_complex(np.floor(self.points)), return_inverse=True)[1]

    @cached_property
    def tree(self) -> cKDTree:
        return cKDTree(self.points)

    @cached_property
    def floor_tree(self) -> cKDTree:
        return cKDTree(self.floor)

    def moved(self, new_from_old: np.ndarray) -> Self:
        return replace(
            self,
            elevation=self.elevation + new_from_old[2, 3],
            points=moved_in_plan(new_from_old, self.points),
            angles=self.angles + yaw_of(new_from_old),
            floor=moved_in_plan(new_from_old, self.floor),
        )


class Overlap(NamedTuple):
    agreeing: float = 0.0
    """Metres of wall that both maps have."""
    clashing: float = 0.0
    """Metres of wall that one map has where the other has open floor."""
    floor: float = 0.0
    """Square metres that are open in both."""

    @property
    def agreement(self) -> float:
        return self.agreeing / max(self.agreeing + self.clashing, WALL_SPACING)


def as_complex(xy: np.ndarray) -> np.ndarray:
    """(n, 2) points as n complex numbers, which a product turns about the origin."""
    return xy @ np.array([1, 1j])


def wall_points_of(view: TopDown, core: tuple[slice, slice]) -> WallPoints:
    """From the cells of the view that lie in `core`. The cells around those only give context."""
    walls, is_open = _walls_and_open_floor(view)
    in_core = np.zeros(walls.shape, bool)
    in_core[core] = True

    # Each square of `WALL_SPACING` gets one point, at the mean of its wall cells.
    rows, cols = np.nonzero(walls & in_core)
    step = round(WALL_SPACING / CELL)
    squares = rows // step * walls.shape[1] + cols // step
    _, first, square_of = np.unique(squares, return_index=True, return_inverse=True)
    means = np.column_stack([np.bincount(square_of, axis) / np.bincount(square_of) for axis in (cols, rows)])
    points = view.origin + (means + 0.5) * CELL
    angles = _directions(walls, rows[first], cols[first])

    step = round(FLOOR_SPACING / CELL)
    floor_cells = np.argwhere((is_open & in_core)[::step, ::step])[:, ::-1] * step
    return WallPoints(view.floor_z, points, angles, np.ones(len(points)), view.origin + (floor_cells + 0.5) * CELL)


def joined(parts: Sequence[WallPoints]) -> WallPoints:
    """Parts of one mapped level as a whole."""
    return WallPoints(
        parts[0].elevation,
        np.concatenate([part.points for part in parts]),
        np.concatenate([part.angles for part in parts]),
        np.concatenate([part.weights for part in parts]),
        np.concatenate([part.floor for part in parts]),
    )


def wall_length(levels: Sequence[WallPoints]) -> float:
    """Metres of wall in levels that `wall_points_of` made."""
    return sum(len(level.points) * WALL_SPACING for level in levels)


def overlap(pairs: Sequence[tuple[WallPoints, WallPoints]], site_from_visit: np.ndarray) -> Overlap:
    """Each pair is a level of a visit and the level of the site that it lies on, both from `wall_points_of`."""
    agreeing = clashing = floor = 0.0
    visit_from_site = np.linalg.inv(site_from_visit)
    for visit, site in pairs:
        points = moved_in_plan(site_from_visit, visit.points)
        agrees = _is_near(site.tree, points, SAME_WALL)
        agreeing += int(np.count_nonzero(agrees))
        clashing += _count_on_open_floor(site, points[~agrees])
        clashing += _count_on_open_floor(visit, moved_in_plan(visit_from_site, site.points))
        some_floor = moved_in_plan(site_from_visit, visit.floor[::_FLOOR_STRIDE])
        floor += _FLOOR_STRIDE * _count_on_open_floor(site, some_floor)
    return Overlap(agreeing * WALL_SPACING, clashing * WALL_SPACING, floor * FLOOR_SPACING**2)


def _walls_and_open_floor(view: TopDown) -> tuple[np.ndarray, np.ndarray]:
    body = view.columns & BODY
    # A thin cloud spreads the points of one wall over neighbouring cells, so their layers are counted together.
    around = body | np.roll(body, 1, 0) | np.roll(body, -1, 0)
    around |= np.roll(around, 1, 1) | np.roll(around, -1, 1)
    layers = np.bitwise_count(around) * (body != 0)
    # A 2-D map fills its walls, and only their rims were seen.
    walls = (layers >= WALL_LAYERS) | (view.occupied & _grown(view.free, CELL))
    obstacles = view.occupied | (layers >= FURNITURE_LAYERS)
    # Many clouds have little floor, so a ceiling stands in for it. Growing and shrinking closes gaps between scans.
    scanned = _grown(view.columns & FLOOR_OR_CEILING != 0, SCAN_GAP / 2)
    scanned = ~_grown(~scanned, SCAN_GAP / 2)
    return walls, (view.free | scanned) & ~_grown(obstacles, CLEARANCE)


def _count_on_open_floor(level: WallPoints, xy: np.ndarray) -> int:
    half_diagonal = 0.71 * FLOOR_SPACING
    return int(np.count_nonzero(_is_near(level.floor_tree, xy, half_diagonal)))


def _is_near(tree: cKDTree, xy: np.ndarray, metres: float) -> np.ndarray:
    return np.isfinite(tree.query(xy, distance_upper_bound=metres)[0])


def _grown(cells: np.ndarray, metres: float) -> np.ndarray:
    side = 2 * round(metres / CELL) + 1
    return cv2.dilate(cells.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))).view(bool)


def _directions(walls: np.ndarray, rows: np.ndarray, cols: np.ndarray) -> np.ndarray:
    """The direction of the wall at those cells, from the structure tensor of the image around them."""
    smooth = cv2.GaussianBlur(walls.astype(np.float32), (0, 0), 1.2)
    dx, dy = cv2.Scharr(smooth, -1, 1, 0), cv2.Scharr(smooth, -1, 0, 1)
    side = round(_DIRECTION_SPAN / CELL)
    cos, sin = (cv2.blur(part, (side, side))[rows, cols] for part in (dx * dx - dy * dy, 2 * dx * dy))
    return np.arctan2(sin, cos) / 2 + np.pi / 2
