"""Holes in the walls of a 3-D map. Seen from inside its room, a wall is an image of probes by layers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pix2g_kg.structure.bands import BODY, EYE_LEVEL
from pix2g_kg.structure.rooms.probes import WallProbes
from pix2g_kg.structure.topdown import BASE, CELL, LAYER, LAYERS, band

KNEE_LEVEL = band(0.25, 0.95)
USUAL_SILL = 0.9
"""Metres."""
FLOOR = band(-0.15, 0.05)
NARROWEST = 0.45
"""Metres."""
GLAZING = 1.2
"""Metres. A wider hole may run from corner to corner."""
LOWEST_CEILING = 2.25
"""Metres. What is level and lower is the top of a cupboard, or a lamp."""
LINTEL_HEIGHTS = (1.75, 3.2)
REVEAL = (0.1, 0.4)
"""Metres behind a face where the sides, sill and soffit of a hole through the wall are seen."""
SHADOW = 0.7
"""Metres. Furniture this near a wall may hide it from every place where the sensor stood."""


@dataclass(frozen=True)
class Aperture:
    run: slice
    """Of probes."""
    sill: float
    """Metres above the floor; 0 for a hole that one could walk through."""
    sill_seen: bool
    head: float | None
    backed: bool
    """Something closes it from behind: blinds, or the far face of a wall whose near face was in shadow."""


def find_apertures(probes: WallProbes, columns: np.ndarray, among: np.ndarray) -> list[Aperture]:
    face = np.bitwise_or.reduce(probes.sample(columns, -CELL, CELL))
    hit = np.bitwise_count(face & EYE_LEVEL)
    hole = (hit == 0) | ((hit == 1) & (np.roll(hit, 1) == 0) & (np.roll(hit, -1) == 0))
    found = (_aperture(probes, run, columns, face) for run in probes.runs(hole & among, NARROWEST))
    return [aperture for aperture in found if aperture]


def _aperture(probes: WallProbes, run: slice, columns: np.ndarray, face: np.ndarray) -> Aperture | None:
    """A stretch without points is a hole, rather than a shadow or the end of the map, if enough of a frame shows."""
    wider = np.arange(run.start - 3, run.stop + 3) % len(face)
    depths, face = probes.sample(columns, -SHADOW, SHADOW, wider), face[wider]
    middle, inner, ends = len(depths) // 2, np.s_[5:-5], (np.s_[:5], np.s_[-5:])
    in_front = depths[: middle - 2, inner]
    front = np.bitwise_or.reduce(in_front)
    if _share(front, EYE_LEVEL) > 0.4:
        return None
    behind = np.bitwise_or.reduce(depths[middle + round(REVEAL[0] / CELL) : middle + round(REVEAL[1] / CELL)])
    parapet = np.flatnonzero(_filled(face[inner] & band(0.05, 1.25)) > 0.3)
    sill, head = (
        _height(parapet[-1]) if len(parapet) else 0.0,
        lintel((face[inner] | behind[inner]) & under_ceiling(in_front)),
    )
    floor_beyond = _share(np.bitwise_or.reduce(depths[middle + 2 :, inner]), FLOOR) > 0.3 > _share(behind[inner], BODY)
    flanks = sum(int(np.bitwise_count(face[end] & EYE_LEVEL).sum()) >= 3 for end in ends)
    jambs = sum(bool((behind[end] & EYE_LEVEL).any()) for end in ends)
    # One of a LiDAR's rings is no parapet.
    sill_seen = sill > 0 and len(parapet) >= 0.5 * sill / LAYER
    frame = jambs + (head is not None) + (sill_seen or floor_beyond)
    if frame < 2 or (flanks < 2 and (head is None or not jambs or (run.stop - run.start) * CELL < GLAZING)):
        return None
    if not sill and not floor_beyond and _share(front, KNEE_LEVEL) > 0.5:
        sill = USUAL_SILL  # a sofa stands here, so this is no door
    return Aperture(run, sill, sill_seen, head, _share(behind[inner], EYE_LEVEL) > 0.5)


def _share(columns: np.ndarray, layers: np.uint64) -> float:
    return np.count_nonzero(columns & layers) / max(len(columns), 1)


def under_ceiling(columns: np.ndarray) -> np.uint64:
    """The layers below the ceiling that these columns show; all of them if they show none."""
    ceiling = int(common_layers(columns) & band(LOWEST_CEILING, 5.5))
    return np.uint64(((ceiling & -ceiling) - 1) % (1 << LAYERS))


def lintel(columns: np.ndarray) -> float | None:
    """Height of the underside of what spans these columns, if anything does."""
    filled = _filled(columns & band(*LINTEL_HEIGHTS))
    layers = np.flatnonzero(filled > max(0.15, 0.4 * filled.max()))
    return _height(layers[0]) if len(layers) else None


def common_layers(columns: np.ndarray) -> np.uint64:
    """The layers in which more than a stray few of these columns have points: a floor, a ceiling, a table."""
    return np.packbits(_filled(columns.ravel()) > 0.03, bitorder="little").view(np.uint64)[0]


def _height(layer: int) -> float:
    return round(BASE + (int(layer) + 0.5) * LAYER, 2)


def _filled(columns: np.ndarray) -> np.ndarray:
    """Per layer, the share of the columns that have a point in it."""
    return np.unpackbits(columns.view(np.uint8), bitorder="little").reshape(-1, LAYERS).sum(0, np.uint16) / max(
        len(columns), 1
    )
