"""How far each cell lies from the nearest thing in a robot's way, in pieces that can be worked out apart."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from shapely import Geometry

from pix2g_kg.queries.routes.ground import BLOCKED, Ground, seen_floor
from pix2g_kg.structure import raster
from pix2g_kg.structure.fusion.voxels import TILE_CELLS
from pix2g_kg.structure.fusion.windows import Box, outline_of
from pix2g_kg.structure.topdown import CELL

COMFORT = 0.4
"""Metres from the robot's middle that a path keeps from things where there is room."""
LEAST_RADIUS = 0.05
"""Metres. A gap of under twice this is noise in a wall, not a way through."""
SHADOW = 0.3
"""Metres. The body may overhang an unseen patch in which no disc of this radius fits; its middle may not."""
_SUBCELL_BITS = 4


class Body(NamedTuple):
    radius: float
    optimistic: bool
    """Takes floor that was not seen for free."""


class Piece(NamedTuple):
    """All that the clearance in `box` depends on, but for the map. Shapes are WKB."""

    box: Box
    window: Box
    elevation: float
    body: Body
    inside: bytes
    """Where the robot's middle may be."""
    around: bytes
    """Where its body may be."""


def pieces_of(inside: Geometry, around: Geometry, elevation: float, body: Body) -> list[Piece]:
    """A large area is cut along the map's tiles, so that a change at one end of a corridor leaves the rest alone."""
    # Filling takes in each cell that an edge touches, which this takes back.
    around = around.buffer(-CELL / 2, join_style="mitre")
    if inside.is_empty or around.is_empty:
        return []
    margin = math.ceil(max(body.radius, COMFORT, 2 * SHADOW) / CELL) + 1
    limits = box_of(around, 2)
    shapely.prepare(inside)
    result = []
    for box in _cut(box_of(inside, 0)):
        if inside.intersects(outline_of(box)):
            window = _overlap((box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin), limits)
            box, frame = _overlap(box, window), outline_of(window).buffer(2 * CELL, join_style="mitre")
            if box[0] < box[2] and box[1] < box[3]:
                result.append(Piece(box, window, elevation, body, (inside & frame).wkb, (around & frame).wkb))
    return result


def box_of(shape: Geometry, margin: int) -> Box:
    left, bottom, right, top = (math.floor(value / CELL) for value in shape.bounds)
    return bottom - margin, left - margin, top + 1 + margin, right + 1 + margin


def clearance_of(piece: Piece, ground: Ground) -> np.ndarray:
    """uint8 centimetres within the piece's box, and 0 where the robot's middle may not be."""
    box, window = piece.box, piece.window
    roomy, standing = _filled(piece.around, window), _filled(piece.inside, window)
    if ground.is_mapped:
        cells = ground.cells(piece.elevation, window)
        blocked = cells & BLOCKED > 0
        if not piece.body.optimistic:
            seen = seen_floor(cells)
            if (roomy & ~(seen | blocked)).any():
                standing &= seen
                roomy &= raster.closed(seen | blocked | ~roomy, SHADOW)
        roomy &= ~blocked
    gap = np.minimum(raster.clearance(roomy) - CELL / 2, max(piece.body.radius, COMFORT))
    standing &= gap >= piece.body.radius - 1e-3
    centimetres = (np.minimum(gap * 100 + 0.5, 255) * standing).astype(np.uint8)
    return centimetres[box[0] - window[0] : box[2] - window[0], box[1] - window[1] : box[3] - window[1]]


def _cut(box: Box) -> Iterator[Box]:
    if max(box[2] - box[0], box[3] - box[1]) <= 2 * TILE_CELLS:
        yield box
        return
    for row in range(box[0] // TILE_CELLS * TILE_CELLS, box[2], TILE_CELLS):
        for col in range(box[1] // TILE_CELLS * TILE_CELLS, box[3], TILE_CELLS):
            yield _overlap((row, col, row + TILE_CELLS, col + TILE_CELLS), box)


def _overlap(a: Box, b: Box) -> Box:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def _filled(shape: bytes, window: Box) -> np.ndarray:
    mask = np.zeros((window[2] - window[0], window[3] - window[1]), np.uint8)
    rings = [
        np.rint((shapely.get_coordinates(ring) / CELL - (window[1] + 0.5, window[0] + 0.5)) * (1 << _SUBCELL_BITS))
        for ring in shapely.get_rings(shapely.get_parts(shapely.from_wkb(shape)))
    ]
    if rings:
        cv2.fillPoly(mask, [ring.astype(np.int32) for ring in rings], 1, shift=_SUBCELL_BITS)
    return mask.view(bool)
