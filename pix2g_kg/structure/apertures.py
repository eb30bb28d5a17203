"""Holes in the walls of a 3-D map. Seen from inside its room, a wall is an image of stations by layers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pix2g_kg.structure.interiors import BODY
from pix2g_kg.structure.stations import Stations
from pix2g_kg.structure.topdown import BASE, CELL, LAYER, LAYERS, band

EYE_LEVEL = band(1.25, 1.75)
"""Doors and nearly all windows are open here."""
KNEE_LEVEL = band(0.25, 0.95)
USUAL_SILL = 0.9
"""Metres."""
FLOOR = band(-0.15, 0.05)
NARROWEST = 0.45
"""Metres."""
LINTEL_HEIGHTS = (1.75, 3.2)
REVEAL = (0.1, 0.4)
"""Metres behind a face where the sides, sill and soffit of a hole through the wall are seen."""
SHADOW = 0.7
"""Metres. Furniture this near a wall may hide it from every place where the sensor stood."""


@dataclass(frozen=True)
class Aperture:
    room: int
    ends: np.ndarray
    """(2, 2) on the room's face, with the room on the left."""
    sill: float
    """Metres above the floor; 0 for a hole that one could walk through."""
    head: float | None
    floor_beyond: bool
    backed: bool
    """Something closes it from behind: blinds, or the far face of a wall whose near face was in shadow."""


def find_apertures(stations: Stations, columns: np.ndarray) -> list[Aperture]:
    face = np.bitwise_or.reduce(stations.probe(columns, -CELL, CELL))
    hit = np.bitwise_count(face & EYE_LEVEL)
    hole = (hit == 0) | ((hit == 1) & (np.roll(hit, 1) == 0) & (np.roll(hit, -1) == 0))
    found = []
    for run in stations.runs(hole, NARROWEST):
        wider = np.arange(run.start - 3, run.stop + 3) % len(face)
        if hit[wider[:3]].sum() < 3 or hit[wider[-3:]].sum() < 3:
            continue
        depths = stations.probe(columns, -SHADOW, SHADOW, wider)
        middle = len(depths) // 2
        inner = np.s_[5:-5]
        front = np.bitwise_or.reduce(depths[: middle - 2, inner])
        if np.mean((front & EYE_LEVEL) != 0) > 0.4:
            continue
        behind = np.bitwise_or.reduce(depths[middle + round(REVEAL[0] / CELL) : middle + round(REVEAL[1] / CELL)])
        sill, head = _sill(face[wider[inner]]), lintel(face[wider[inner]] | behind[inner])
        jambs = sum(bool((behind[end] & EYE_LEVEL).any()) for end in (np.s_[:5], np.s_[-5:]))
        beyond = np.bitwise_or.reduce(depths[middle + 2 :, inner])
        floor_beyond = bool(np.mean((beyond & FLOOR) != 0) > 0.3 and np.mean((behind[inner] & BODY) != 0) < 0.3)
        backed = bool(np.mean((behind[inner] & EYE_LEVEL) != 0) > 0.5)
        if not sill and not floor_beyond and np.mean((front & KNEE_LEVEL) != 0) > 0.5:
            sill = USUAL_SILL  # a sofa stands here, so this is no door
        if jambs + (head is not None) + (sill > 0 or floor_beyond) >= 2:
            room = int(stations.sides.room[stations.side[run.start]])
            found.append(Aperture(room, stations.ends(run), sill, head, floor_beyond, backed))
    return found


def lintel(columns: np.ndarray) -> float | None:
    """Height of the underside of what spans these columns, if anything does."""
    filled = _filled(columns & band(*LINTEL_HEIGHTS))
    layers = np.flatnonzero(filled > max(0.15, 0.4 * filled.max()))
    return round(BASE + (layers[0] + 0.5) * LAYER, 2) if len(layers) else None


def common_layers(columns: np.ndarray) -> np.uint64:
    """The layers in which more than a stray few of these columns have points: a floor, a ceiling, a table."""
    return np.packbits(_filled(columns.ravel()) > 0.03, bitorder="little").view(np.uint64)[0]


def _sill(columns: np.ndarray) -> float:
    layers = np.flatnonzero(_filled(columns & band(0.05, 1.25)) > 0.3)
    return round(BASE + (layers[-1] + 0.5) * LAYER, 2) if len(layers) else 0.0


def _filled(columns: np.ndarray) -> np.ndarray:
    """Per layer, the share of the columns that have a point in it."""
    return np.unpackbits(columns.view(np.uint8), bitorder="little").reshape(-1, LAYERS).sum(0) / max(len(columns), 1)
