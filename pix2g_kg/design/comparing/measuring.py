"""Finds the upright surfaces and the open floor of a mapped level in the site's points."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import cKDTree

from pix2g_kg.exporters.shapes import LevelNodes
from pix2g_kg.schema.shapes import footprint, polygons
from pix2g_kg.structure.registration.wall_points import WallPoints, as_complex
from pix2g_kg.structure.topdown import CELL, LAYER

ANKLE, HEAD = 0.15, 1.85
"""Metres above the floor: over skirting and thresholds, and under lintels."""
LEAST_LAYERS, FULL_LAYERS = 3, 10
"""Filled layers between those heights. Fewer than the first is a table top or a slope; the second is a whole wall."""
NEIGHBOURHOOD = 0.11
"""Metres around a wall point that give its direction: too few to reach a thin wall's other face."""
NEAR_ROOMS = 1.0
"""Metres. What lies further from every room was seen through a window."""
LEAST_FLOOR = 0.02
"""Share of the rooms' area. If less floor was seen, the map is taken to have none."""
_NEXT_COLUMN = 2**32
"""A cell's key is its column times this, plus its row."""
_ONE, _TWO = np.uint64(1), np.uint64(2)


@dataclass(frozen=True, kw_only=True)
class Scan(WallPoints):
    """A level as it was measured. It has a wall point in each map cell where points stand above each other."""

    tops: np.ndarray
    """(n,) metres above the floor up to which the surface runs; infinite in a 2-D map."""


def scan_of(level: LevelNodes, cloud: np.ndarray) -> Scan:
    """`cloud` is the (n, 3) points of the whole site."""
    rooms, storey = level["Room"], level["Storey"][0]
    outlines = shapely.union_all([footprint(room) for room in rooms])
    floors = np.array([room["floor_z"] for room in rooms])
    cloud = cloud[(cloud[:, 2] > floors.min() - ANKLE) & (cloud[:, 2] < floors.max() + 2 * HEAD)]

    cells = np.floor(cloud[:, :2] / CELL).astype(np.int64)
    keys, first, cell_of = np.unique(cells[:, 0] * _NEXT_COLUMN + cells[:, 1], return_index=True, return_inverse=True)
    cell_xy = cloud[first, :2]
    near_rooms = shapely.contains_xy(outlines.buffer(NEAR_ROOMS), *cell_xy.T)
    _, nearest_room = cKDTree([room.position[:2] for room in rooms]).query(cell_xy)
    heights = cloud[:, 2] - floors[nearest_room][cell_of]

    layers = _filled_layers(heights, cell_of, len(keys), max(storey["height"] - 2 * LAYER, HEAD))
    below_head = np.uint64(2 ** round((HEAD - ANKLE) / LAYER) - 1)
    counts = np.bitwise_count(layers & below_head)
    if counts.max(initial=0) >= LEAST_LAYERS:
        upright = near_rooms & (counts >= LEAST_LAYERS)
        weights, tops = np.minimum(counts[upright] / FULL_LAYERS, 1), _tops(layers[upright])
    else:
        # A 2-D map fills its walls, and only their rims beside a room are surfaces.
        upright = _rims(keys, near_rooms & (counts > 0)) & shapely.contains_xy(outlines.buffer(3 * CELL), *cell_xy.T)
        weights, tops = np.ones(upright.sum()), np.full(upright.sum(), np.inf)
    at_body_height = (heights > ANKLE) & (heights < HEAD)
    points = _means(cloud[at_body_height, :2], cell_of[at_body_height], len(keys))[upright]

    has_floor = np.bincount(cell_of[np.abs(heights) < LAYER], minlength=len(keys)) > 0
    floor = cell_xy[near_rooms & has_floor & (counts == 0)]
    if len(floor) <= LEAST_FLOOR * outlines.area / CELL**2:
        floor = _points_within(outlines)
    return Scan(storey["elevation"], points, _directions(points), weights, floor, tops=tops)


def _filled_layers(heights: np.ndarray, cell_of: np.ndarray, cell_count: int, ceiling: float) -> np.ndarray:
    """For each cell, bit k is set if it has a point in the k-th layer above `ANKLE`."""
    between = (heights > ANKLE) & (heights < ceiling)
    layer_of = ((heights[between] - ANKLE) / LAYER).astype(np.uint64)
    layers = np.zeros(cell_count, np.uint64)
    np.bitwise_or.at(layers, cell_of[between], _ONE << layer_of)
    return layers


def _rims(keys: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """The filled cells that are not surrounded by filled cells."""
    neighbours = [np.isin(keys + step, keys[filled]) for step in (1, -1, _NEXT_COLUMN, -_NEXT_COLUMN)]
    return filled & ~np.all(neighbours, axis=0)


def _means(xy: np.ndarray, cell_of: np.ndarray, cell_count: int) -> np.ndarray:
    sums = np.column_stack([np.bincount(cell_of, values, cell_count) for values in xy.T])
    return sums / np.maximum(np.bincount(cell_of, minlength=cell_count), 1)[:, None]


def _tops(layers: np.ndarray) -> np.ndarray:
    """The highest layer that has others close under it, so that a ceiling above a cupboard does not count."""
    supported = layers
    for _ in range(2):
        supported = supported & (supported << _ONE | supported << _TWO)
    highest = np.floor(np.log2(supported.astype(float) + 1))
    return ANKLE + LAYER * highest


def _directions(points: np.ndarray) -> np.ndarray:
    """The mean direction from each point to its neighbours."""
    pairs = cKDTree(points).query_pairs(NEIGHBOURHOOD, output_type="ndarray")
    steps = as_complex(points[pairs[:, 1]] - points[pairs[:, 0]])
    # Squaring doubles each angle, so that opposite steps add up.
    doubled = np.zeros(len(points), complex)
    np.add.at(doubled, pairs.ravel(), np.repeat(steps**2, 2))
    return np.angle(doubled) / 2


def _points_within(rooms: shapely.Geometry) -> np.ndarray:
    """A grid of points in the rooms, to stand in for the floor of a map that shows none."""
    found = [np.empty((0, 2))]
    for part in polygons(rooms.buffer(-CELL)):
        left, bottom, right, top = part.bounds
        grid = np.mgrid[left : right : 2 * CELL, bottom : top : 2 * CELL].reshape(2, -1)
        found.append(grid.T[shapely.contains_xy(part, *grid)])
    return np.vstack(found)
