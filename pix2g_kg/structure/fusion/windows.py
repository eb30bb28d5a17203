"""Which part of the map to segment next, and that part as a `TopDown`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np
import shapely

from pix2g_kg.structure.fusion.sparse_map import TileKey
from pix2g_kg.structure.fusion.tiles import TileView
from pix2g_kg.structure.fusion.voxels import TILE_CELLS, Place
from pix2g_kg.structure.topdown import CELL, TopDown

LIVE_CORE = 6
"""Most tiles along each side of what one live update decides, which bounds its time."""
WIDE_CORE = 16
"""Tiles along each side of what is segmented in one piece when settling: about 100 m, which bounds memory."""
MARGIN = 6.4
"""Metres of context around what a window decides. The network hardly responds to anything farther away."""
URGENT = 8000.0
"""Changed cells, or 20 square metres, that are worth a live update."""
AGEING = 3.0
"""A change that had to wait counts this much more at the next update, so a few cells do not wait long either."""

Box = tuple[int, int, int, int]
"""First row, first column, and the row and column past the last, in cells."""


@dataclass(frozen=True)
class Window:
    """Segmentation sees all of `box`, and is trusted in `core`."""

    level: int
    core: Box
    box: Box

    def tiles(self, box: Box | None = None) -> list[TileKey]:
        top, left, bottom, right = box or self.box
        rows, cols = (range(a // TILE_CELLS, (b - 1) // TILE_CELLS + 1) for a, b in ((top, bottom), (left, right)))
        return [(self.level, row, col) for row in rows for col in cols]


def outline_of(box: Box) -> shapely.Polygon:
    return shapely.box(box[1] * CELL, box[0] * CELL, box[3] * CELL, box[2] * CELL)


def covering(keys: Iterable[TileKey]) -> Iterator[Window]:
    """Few, wide windows whose cores cover the tiles."""
    for level, places in _clusters(set(keys)):
        first = np.min(places, axis=0)
        extent = np.max(places, axis=0) - first + 1
        side = np.ceil(extent / np.ceil(extent / WIDE_CORE))
        parts: dict[tuple[float, ...], list[Place]] = {}
        for place in places:
            parts.setdefault(tuple((place - first) // side), []).append(place)
        yield from (_window(level, part) for part in parts.values())


def most_urgent(changes: Mapping[TileKey, float]) -> Window | None:
    """The live window that holds the most changed cells, unless they are too few to be worth its time."""
    blocks: dict[TileKey, dict[TileKey, float]] = defaultdict(dict)
    for key in sorted(changes):
        level, row, col = key
        for down, left in product(range(LIVE_CORE), repeat=2):
            blocks[level, row - down, col - left][key] = changes[key]
    best = max(blocks.values(), key=lambda block: sum(block.values()), default={})
    if sum(best.values()) < URGENT:
        return None
    return _window(min(best)[0], [key[1:] for key in best])


def settling(unsettled: set[TileKey], mapped: Iterable[TileKey]) -> Iterator[Window]:
    """Windows that decide the unsettled tiles, and see what they would if the whole map were segmented now."""
    for wide in covering({*mapped, *unsettled}):
        if places := [key[1:] for key in wide.tiles(wide.core) if key in unsettled]:
            yield Window(wide.level, _window(wide.level, places).core, wide.box)


def assemble(views: Mapping[Place, TileView], box: Box, floor_z: float) -> TopDown:
    shape = box[2] - box[0], box[3] - box[1]
    blank = TopDown.blank(box[:2], shape, floor_z)
    threshold = np.zeros(shape, np.float32) if any(view.threshold for view in views.values()) else None
    for (row, col), view in views.items():
        top, left = row * TILE_CELLS - box[0], col * TILE_CELLS - box[1]
        if top < shape[0] and left < shape[1] and min(top, left) > -TILE_CELLS:
            into = np.s_[max(top, 0) : top + TILE_CELLS, max(left, 0) : left + TILE_CELLS]
            part = np.s_[max(-top, 0) : shape[0] - top, max(-left, 0) : shape[1] - left]
            blank.occupied[into], blank.free[into] = view.occupied[part], view.free[part]
            if np.count_nonzero(view.columns):  # Zeros that are never written take no memory.
                blank.columns[into] = view.columns[part]
            if threshold is not None:
                threshold[into] = view.threshold
    return TopDown(blank.corner, floor_z, blank.occupied, blank.free, blank.columns, threshold)


def trimmed(views: Mapping[Place, TileView], box: Box) -> Box | None:
    """`box` without its empty rim, on the grid of a segmenter's coarsest stride. None if all of it is empty."""
    stride, rim = 32, 16
    spans = []
    for (row, col), view in views.items():
        seen = view.occupied | view.free | (view.columns != 0)
        rows, cols = np.flatnonzero(seen.any(1)) + row * TILE_CELLS, np.flatnonzero(seen.any(0)) + col * TILE_CELLS
        if len(rows):
            spans.append((rows[0], cols[0], rows[-1], cols[-1]))
    if not spans:
        return None
    top, left = np.maximum((np.min(spans, axis=0)[:2] - rim) // stride * stride, box[:2]).tolist()
    bottom, right = np.minimum(((np.max(spans, axis=0)[2:] + rim) // stride + 1) * stride, box[2:]).tolist()
    return (top, left, bottom, right) if bottom > top and right > left else None


def _window(level: int, places: list[Place]) -> Window:
    top, left = (np.min(places, axis=0) * TILE_CELLS).tolist()
    bottom, right = ((np.max(places, axis=0) + 1) * TILE_CELLS).tolist()
    cells = round(MARGIN / CELL)
    return Window(level, (top, left, bottom, right), (top - cells, left - cells, bottom + cells, right + cells))


def _clusters(keys: set[TileKey]) -> Iterator[tuple[int, list[Place]]]:
    for seed in sorted(keys):
        if seed in keys:
            keys.remove(seed)
            cluster = [seed]
            for level, row, col in cluster:
                around = {(level, row + r, col + c) for r in (-1, 0, 1) for c in (-1, 0, 1)} & keys
                keys -= around
                cluster += around
            yield seed[0], sorted(key[1:] for key in cluster)
