"""Rooms without learning: a watershed of the distance to the walls, cut where the way narrows."""

from __future__ import annotations

import cv2
import numpy as np

from pix2g_kg.structure.raster import clearance, closed, grown, nearest_label
from pix2g_kg.structure.segmentation.birdseye import birds_eye
from pix2g_kg.structure.topdown import CELL, Segmentation, TopDown

CLUTTER_SPAN = 1.2
"""Metres. A free-standing obstacle shorter than this is furniture or a pillar."""
UNSEEN_RADIUS = 1.2
"""Metres. A LiDAR leaves gaps this wide between its rings on a floor."""
CRACK_RADIUS = 0.15
"""Metres. Closes the hollow between a wall's two faces, and holes that nothing could pass."""
NECK = 0.8
"""Two basins are separate rooms where the way between them is under this share of the narrower one's width."""
NARROWEST_BASIN = 0.9
"""Metres."""
SMALLEST_BASIN = 1.8
"""Square metres."""
WALLED_SHARE = 0.4
"""An area with less of its outline on walls was seen through a window or a door, and is no room."""


def segment(view: TopDown) -> Segmentation:
    walls = closed(_without_clutter(birds_eye(view)), CRACK_RADIUS)
    space = _known_space(view, walls) & ~walls
    distance = clearance(space)
    rooms = _walled(_merged(_basins(distance), distance), walls)
    touching = cv2.dilate(rooms.astype(np.float32), np.ones((3, 3), np.uint8)) > rooms
    doorways = touching & (rooms > 0)
    return Segmentation(rooms, walls, doorways, glazing=~walls, trails=np.zeros_like(walls))


def _without_clutter(obstacles: np.ndarray) -> np.ndarray:
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(grown(obstacles, 2 * CELL).astype(np.uint8))
    span = np.hypot(stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT]) * CELL - 4 * CELL
    return obstacles & (span >= CLUTTER_SPAN)[pieces.astype(np.intp)]


def _known_space(view: TopDown, walls: np.ndarray) -> np.ndarray:
    """What was seen, and the unseen pockets within it."""
    if view.is_cloud:
        seen = closed(view.free | view.occupied | view.has_points(), UNSEEN_RADIUS)
        largest_pocket = np.inf
    else:
        seen = closed(view.free, CRACK_RADIUS) | (view.occupied & ~walls)
        largest_pocket = CLUTTER_SPAN**2
    _, pockets, stats, _ = cv2.connectedComponentsWithStats(
        np.pad(~seen, 1, constant_values=True).astype(np.uint8), connectivity=4
    )
    filled = stats[:, cv2.CC_STAT_AREA] * CELL**2 < largest_pocket
    filled[pockets[0, 0]] = False
    return seen | filled[pockets[1:-1, 1:-1].astype(np.intp)]


def _basins(distance: np.ndarray) -> np.ndarray:
    """Labels each cell with the summit that it reaches by walking away from the walls."""
    height = np.pad(distance, 1)
    width, flat = height.shape[1], height.ravel()
    cells = np.flatnonzero(flat)
    best, slope = cells.copy(), np.zeros(len(cells), np.float32)
    for rows, cols in ((0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)):
        neighbour = cells + rows * width + cols
        rise = (flat[neighbour] - flat[cells]) / np.float32(np.hypot(rows, cols))
        steeper = rise > slope
        best[steeper], slope[steeper] = neighbour[steeper], rise[steeper]
    uphill = np.arange(flat.size)
    uphill[cells] = best
    summits = (uphill == np.arange(flat.size)) & (flat > 0)
    while not np.array_equal(further := uphill[best], best):
        uphill[cells] = best = further
    _, numbers = cv2.connectedComponents(summits.reshape(height.shape).astype(np.uint8))
    return numbers.ravel()[uphill].reshape(height.shape)[1:-1, 1:-1]


def _merged(basins: np.ndarray, distance: np.ndarray) -> np.ndarray:
    """Joins basins, widest passage first, unless the passage is a neck between two proper rooms."""
    count = int(basins.max()) + 1
    summit = np.zeros(count, np.float32)
    np.maximum.at(summit, basins.ravel(), distance.ravel())
    peaks, areas = summit.tolist(), (np.bincount(basins.ravel(), minlength=count) * CELL**2).tolist()
    parent = list(range(count))

    def root(basin: int) -> int:
        while parent[basin] != basin:
            parent[basin] = parent[parent[basin]]
            basin = parent[basin]
        return basin

    def is_room(basin: int) -> bool:
        return 2 * peaks[basin] >= NARROWEST_BASIN and areas[basin] >= SMALLEST_BASIN

    passes = _passes(basins, distance)
    for scraps in (False, True):
        for first, second, saddle in passes:
            low, high = sorted((root(first), root(second)), key=peaks.__getitem__)
            wide = saddle >= min(NECK * peaks[low], peaks[low] - 2 * CELL)
            if low != high and (wide or (scraps and not (is_room(low) and is_room(high)))):
                parent[low] = high
                areas[high] += areas[low]
    roots = [root(basin) if basin and is_room(root(basin)) else 0 for basin in range(count)]
    return np.unique(roots, return_inverse=True)[1].astype(np.int32)[basins]


def _passes(basins: np.ndarray, distance: np.ndarray) -> list[tuple[int, int, float]]:
    """Each pair of touching basins with the clearance of the best way between them, widest first."""
    found = []
    for here, there in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        a, b = basins[here], basins[there]
        border = (a != b) & (a > 0) & (b > 0)
        found.append((a[border], b[border], np.minimum(distance[here][border], distance[there][border])))
    a, b, saddle = map(np.concatenate, zip(*found, strict=True))
    order = np.argsort(-saddle, kind="stable")
    pairs = np.minimum(a, b).astype(np.int64) << 32 | np.maximum(a, b)
    best = order[np.sort(np.unique(pairs[order], return_index=True)[1])]
    return list(zip(a[best].tolist(), b[best].tolist(), saddle[best].tolist(), strict=True))


def _walled(rooms: np.ndarray, walls: np.ndarray) -> np.ndarray:
    nearest, cells_away = nearest_label(rooms)
    rim = (cells_away > 0) & (cells_away < 1.5)
    outline = np.bincount(nearest[rim], minlength=rooms.max() + 1)
    on_wall = np.bincount(nearest[rim & grown(walls, 2 * CELL)], minlength=len(outline))
    return rooms * (on_wall >= WALLED_SHARE * outline)[rooms]
