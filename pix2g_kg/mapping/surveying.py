"""From one window of the map to the rooms and openings in it."""

from __future__ import annotations

import numpy as np

from pix2g_kg.mapping.evidence import Evidence
from pix2g_kg.schema.settings import Settings
from pix2g_kg.structure.fusion.sparse_map import TileKey
from pix2g_kg.structure.fusion.voxels import TILE_CELLS
from pix2g_kg.structure.fusion.windows import Box, Window, assemble, outline_of, trimmed
from pix2g_kg.structure.plan import Plan
from pix2g_kg.structure.rooms.free_floor import free_floor, out_of_the_way
from pix2g_kg.structure.segmentation.birdseye import next_threshold
from pix2g_kg.structure.storeys import sheets
from pix2g_kg.structure.storeys.floors import Floor
from pix2g_kg.structure.storeys.shapes import LOWEST_STOREY
from pix2g_kg.structure.survey import survey
from pix2g_kg.structure.topdown import Segmentation, TopDown

FEWEST_CELLS = 60
"""A window with less evidence holds stray returns, and is not worth the network's time."""
NOTABLE_DRIFT = 0.1
"""Metres. A robot's floor that strays less from its level is taken as flat."""


def survey_window(window: Window, evidence: Evidence, settings: Settings) -> Plan:
    """Also saves each tile's view."""
    keys = [key for key in window.tiles() if key in evidence.map]
    views = {}
    for key, tile in evidence.map.tiles(keys).items():
        view = evidence.view(key)
        if view is None or key in evidence.changes:
            previous, view = view.threshold if view else None, tile.view()
            view.threshold = next_threshold(previous, view.columns) if len(tile.weights) else 0.0
            evidence.save_view(key, view)
        views[key[1:]] = view
    box = trimmed(views, window.box)
    if box is None:
        return Plan((), ())
    floor = _floor_in(window, evidence)
    top_down = assemble(views, box, floor.elevation)
    if np.count_nonzero(top_down.has_points() | top_down.free) < FEWEST_CELLS:
        return Plan((), ())
    points = evidence.map.points(keys, outline_of(box).bounds)
    points[:, 2] += floor.elevation
    segmentation = _segment(top_down, settings)
    plan = survey(top_down, segmentation, points if len(points) else None, floor)
    if len(points) and not top_down.free.any():
        on_the_ground = all(other.elevation > floor.elevation - LOWEST_STOREY for other in evidence.floors)
        trails = out_of_the_way(top_down, segmentation.trails, plan.openings)
        walkable = free_floor(top_down, on_the_ground=on_the_ground)
        for key in window.tiles(window.core):
            if view := views.get(key[1:]):
                view.trails, view.floor = (_tile_of(cells, key, box) for cells in (trails, walkable))
                evidence.save_view(key, view)
    return plan


def _tile_of(cells: np.ndarray, key: TileKey, box: Box) -> np.ndarray:
    """One tile's part of a raster that covers `box`."""
    tile = np.zeros((TILE_CELLS, TILE_CELLS), bool)
    top, left = key[1] * TILE_CELLS - box[0], key[2] * TILE_CELLS - box[1]
    part = cells[max(top, 0) : max(top + TILE_CELLS, 0), max(left, 0) : max(left + TILE_CELLS, 0)]
    tile[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]] = part
    return tile


def _segment(view: TopDown, settings: Settings) -> Segmentation:
    if settings.segmenter == "classical":
        from pix2g_kg.structure.segmentation import classical

        return classical.segment(view)
    from pix2g_kg.structure.segmentation import learned

    return learned.segment(view)


def _floor_in(window: Window, evidence: Evidence) -> Floor:
    """The level's floor or, where a robot's height has drifted, the floor as its sweeps found it."""
    floor = evidence.floors[window.level]
    sweeps = {sweep.number: sweep for key in window.tiles(window.core) for sweep in evidence.map.sweeps_in(key)}
    drifts = (sweep.map_from_sensor[2, 3] - sweep.height - floor.elevation for sweep in sweeps.values())
    if all(abs(drift) < NOTABLE_DRIFT for drift in drifts):
        return floor
    feet = np.array([sweep.map_from_sensor[:3, 3] - (0, 0, sweep.height) for _, sweep in sorted(sweeps.items())])
    feet = feet[:: len(feet) // 500 + 1]
    left, bottom, right, top = outline_of(window.box).bounds
    x, y = (
        np.arange(low, high + sheets.TILE, sheets.TILE) + sheets.TILE / 2
        for low, high in ((left, right), (bottom, top))
    )
    nearest = ((x[None, :, None] - feet[:, 0]) ** 2 + (y[:, None, None] - feet[:, 1]) ** 2).argmin(2)
    return Floor(floor.elevation, (left, bottom), feet[nearest, 2])
