"""What the stored map says about each cell of a floor: blocked, seen free, or not seen."""

from __future__ import annotations

import itertools
import json
from collections.abc import Sequence

import cv2
import numpy as np
from cachetools import LRUCache

from pix2g_kg.mapping.stored import StoredMap
from pix2g_kg.store.folder import SiteFolder
from pix2g_kg.structure.bands import UNDERFOOT
from pix2g_kg.structure.fusion.sparse_map import TileKey, tile_name
from pix2g_kg.structure.fusion.tiles import TileView
from pix2g_kg.structure.fusion.voxels import TILE_CELLS
from pix2g_kg.structure.fusion.windows import Box
from pix2g_kg.structure.raster import closed, morph
from pix2g_kg.structure.storeys.shapes import nearest_level
from pix2g_kg.structure.topdown import CELL, band

BLOCKED, FREE, FLOOR = 1, 2, 4
"""Bits of a cell: something stands there; a ray passed or a map says free; the floor itself was measured."""
_POINTS_SHIFT = 3
"""Above those bits, a blocked cell of a saved cloud holds one more than the number of its points."""
_BODY = band(0.15, 1.55)
"""Metres above the floor at which a thing is in the way: over sills and noise, and up to a tall robot's head."""
FLOOR_GAP = 0.2
"""Metres: half the widest gap between measured floor points that still counts as floor."""
_POINT_GAP = 0.25
"""Metres. In a thinned cloud, points this close together lie on one obstacle."""
MOST_SPECKS, MOST_STRAYS = 4, 15
"""So few points together, or so few scattered ones, are noise or are left of someone who walked by."""
_OF_THE_WALL = 0.175
"""Metres from a room's outline within which points are never strays."""
_AROUND_A_STRAY = 0.1
"""Metres within which a stray has few other points."""
_ON_THE_FLOOR = band(0.15, 0.45)
"""A cell with points all the way through this band holds something real, however thin."""
_TILES_KEPT = 2400
"""A floor of 300 m square, in 40 MB."""


def seen_floor(cells: np.ndarray) -> np.ndarray:
    """bool: which of `Ground.cells` were seen free, or lie between measured points of the floor."""
    floor = cells & FLOOR > 0
    return (cells & FREE > 0) | (closed(floor, FLOOR_GAP) if floor.any() else floor)


def strays(cells: np.ndarray, floor: np.ndarray | None = None) -> np.ndarray | None:
    """bool: which of `Ground.cells` are blocked only by stray points. None if there are none.

    Given the `floor` of a room, points that lie near its walls are not counted together with the walls.
    """
    if cells.max() >> _POINTS_SHIFT == 0:
        return None
    blocked, counts = cells & BLOCKED > 0, cells >> _POINTS_SHIFT
    points = np.where(counts > 0, counts - 1, np.uint8(MOST_STRAYS + 1)) * blocked
    if floor is not None:
        blocked &= morph(floor, cv2.MORPH_ERODE, 2 * _OF_THE_WALL)
    blob_count, blobs = cv2.connectedComponents(blocked.view(np.uint8))
    blob_points = np.bincount(blobs[blocked], points[blocked], blob_count)
    # A surface has a point in each of its cells, and scattered points do not.
    is_scattered = (blob_points <= MOST_STRAYS) & (blob_points < np.bincount(blobs[blocked], minlength=blob_count))
    is_stray = is_scattered | (blob_points <= MOST_SPECKS)
    # Nor is the corner of something solid a stray, where it juts out from a wall.
    side = 2 * round(_AROUND_A_STRAY / CELL) + 1
    is_lone = cv2.boxFilter(points, -1, (side, side), normalize=False) <= MOST_STRAYS // 2
    found = blocked & is_stray[blobs] & is_lone
    return found if found.any() else None


class Ground:
    """Tiles are decoded once, and again only when the mapper has changed them. For one thread at a time."""

    def __init__(self, folder: SiteFolder) -> None:
        self._folder, self._stored = folder, StoredMap(folder)
        self.version: object = None
        """Changes with every commit."""
        self.is_mapped = False
        self._elevations: list[float] = []
        self._stamps: dict[TileKey, int] = {}
        self._tiles: LRUCache[TileKey, tuple[int, np.ndarray]] = LRUCache(_TILES_KEPT)

    def refresh(self) -> None:
        with self._folder.steady() as db:
            # A commit may change the map and no node, so the number of the last delta would not do.
            version = self._folder.head(), db.execute("PRAGMA data_version").fetchone()
        if version != self.version:
            self.version, self._stamps = version, {}
            self._elevations = self._stored.elevations()
            self.is_mapped = bool(self._elevations) and not self._stored.is_empty()

    def stamps(self, elevation: float, box: Box) -> tuple[int, ...]:
        """Equal as long as the map inside the box stays the same."""
        return self.stamps_of_each(elevation, [box])[0]

    def stamps_of_each(self, elevation: float, boxes: Sequence[Box]) -> list[tuple[int, ...]]:
        keys = [self._keys(elevation, box) for box in boxes]
        if unread := [key for own in keys for key in own if key not in self._stamps]:
            self._stamps |= self._read_stamps(unread)
        return [tuple(self._stamps[key] for key in own) for own in keys]

    def cells(self, elevation: float, box: Box) -> np.ndarray:
        """(rows, columns) uint8 of the bits above."""
        result = np.zeros((box[2] - box[0], box[3] - box[1]), np.uint8)
        for key, stamp in zip(self._keys(elevation, box), self.stamps(elevation, box), strict=True):
            if stamp:
                if key not in self._tiles or self._tiles[key][0] != stamp:
                    self._tiles[key] = stamp, _bits_of(self._stored.view(key))
                top, left = key[1] * TILE_CELLS - box[0], key[2] * TILE_CELLS - box[1]
                into = result[max(top, 0) : top + TILE_CELLS, max(left, 0) : left + TILE_CELLS]
                into[:] = self._tiles[key][1][max(-top, 0) :, max(-left, 0) :][: into.shape[0], : into.shape[1]]
        return result

    def _read_stamps(self, keys: list[TileKey]) -> dict[TileKey, int]:
        """0 where there is no tile. While a robot maps, each route checks dozens, so they are read in one query."""
        names = {tile_name("view", key): key for key in keys}
        with self._folder.steady() as db:
            query = "SELECT key, value FROM state WHERE key IN (SELECT value FROM json_each(?))"
            stamps = {names[name]: hash(view) for name, view in db.execute(query, (json.dumps(list(names)),))}
        return dict.fromkeys(keys, 0) | stamps

    def _keys(self, elevation: float, box: Box) -> list[TileKey]:
        if not self.is_mapped:
            return []
        rows, cols = (range(box[i] // TILE_CELLS, (box[i + 2] - 1) // TILE_CELLS + 1) for i in (0, 1))
        return list(itertools.product([nearest_level(self._elevations, elevation)], rows, cols))


def _bits_of(view: TileView | None) -> np.ndarray:
    if view is None:
        return np.zeros((TILE_CELLS, TILE_CELLS), np.uint8)
    bits = view.occupied.view(np.uint8) * np.uint8(BLOCKED) | view.free.view(np.uint8) * np.uint8(FREE)
    if view.trails is not None and view.floor is not None:  # A saved cloud.
        points = np.bitwise_count(view.columns & _BODY) * ~view.trails
        standing = morph(points > 0, cv2.MORPH_CLOSE, _POINT_GAP)
        is_sure = view.occupied | (view.columns & _ON_THE_FLOOR == _ON_THE_FLOOR)
        bits |= standing * np.uint8(BLOCKED) | view.floor * np.uint8(FLOOR)
        bits |= ((points + 1) << _POINTS_SHIFT) * (standing & ~is_sure)
    elif view.columns.max():
        bits |= (view.columns & _BODY != 0) * np.uint8(BLOCKED) | (view.columns & UNDERFOOT != 0) * np.uint8(FLOOR)
    return bits
